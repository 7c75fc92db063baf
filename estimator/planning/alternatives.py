"""Changes to a survey that needs too many respondents, ranked by the people that each saves.

Each change is made to a copy of the survey file, which is then read and planned like any other.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from client.errors import Refusal, names
from client.survey import Survey
from client.surveyfile.editing import Data
from client.surveyfile.reading import SurveyFile
from estimator.planning.feasibility import Feasibility
from estimator.planning.levels import PRIVACY_LEVELS, respondents_after

_LEAST_SAVING = 0.05
_COIN_KEYS = ("coins", "epsilon", "total_epsilon")
_WORDING = {
    "level": "Use the {} level of privacy, in place of the present coins",
    "score": "Send {} as one score, and learn nothing of each alone",
    "direct": "Ask {} directly, with no protection",
    "drop": "Drop the follow-up {}",
}


class Alternative(NamedTuple):
    """`kind` is "level", "score", "direct" or "drop". `ids` are a level's name, or questions."""

    kind: str
    ids: tuple[str, ...]
    needed: int
    saved: int

    def in_words(self, name: Callable[[Sequence[str]], str] = names) -> str:
        """`name` lists questions, by default by their ids."""
        change = _WORDING[self.kind].format(self.ids[0] if self.kind == "level" else name(self.ids))
        return f"{change}: {self.needed:,} respondents, or {self.saved:,} fewer."

    def __str__(self) -> str:
        return self.in_words()


def alternatives(file: SurveyFile, plan: Feasibility) -> list[Alternative]:
    """The changes that the survey allows and that save a twentieth or more, from the best down."""
    found = []
    for kind, ids, edit in _candidates(file.survey, plan):
        with suppress(Refusal):
            needed = respondents_after(file.source, edit)
            if 0 < needed <= (1 - _LEAST_SAVING) * plan.most_needed:
                found.append(Alternative(kind, tuple(ids), needed, plan.most_needed - needed))
    return sorted(found, key=lambda each: each.needed)


def _candidates(
    survey: Survey, plan: Feasibility
) -> Iterator[tuple[str, Sequence[str], Callable[[Data], None]]]:
    for name, level in PRIVACY_LEVELS.items():
        yield "level", [name], level.apply
    # Questions that need nearly the same are changed together, as one alone would save nothing.
    hardest = [id for id, n in plan.needed.items() if n > (1 - _LEAST_SAVING) * plan.most_needed]
    gates = [q.id for q in survey.questions if set(hardest) & (set(survey.reach(q.id)) - {q.id})]
    if follow_ups := [id for id in hardest if survey.question(id).show_if]:
        ids = list(dict.fromkeys(each for id in follow_ups for each in survey.reach(id)))
        yield "drop", ids, partial(_drop, ids)
    for ids in filter(None, (gates, list(dict.fromkeys([*gates, *hardest])))):
        yield "direct", ids, partial(_ask_directly, ids)
    plain = [
        q for q in survey.questions if not (q.show_if or q.items) and len(survey.reach(q.id)) == 1
    ]
    for kind, key in (("yes_no", "any_of"), ("scale", "sum_of")):
        if len(ids := [question.id for question in plain if question.type == kind]) > 1:
            yield "score", ids, partial(_add_score, ids, key)


def _ask_directly(ids: Sequence[str], data: Data) -> None:
    for table in _remove_coins(ids, data):
        table["direct"] = True


def _add_score(ids: Sequence[str], key: str, data: Data) -> None:
    _remove_coins(ids, data)
    data.setdefault("scores", []).append({"id": "suggested_score", key: list(ids)})


def _drop(ids: Sequence[str], data: Data) -> None:
    dropped = _remove_coins(ids, data)
    data["questions"] = [table for table in data["questions"] if table not in dropped]
    data.pop("sections", None)  # Pages change no figure.


def _remove_coins(ids: Sequence[str], data: Data) -> list[Data]:
    """Take these questions' limits and links out of the file. Returns their tables, or grids."""
    tables = []
    for table in data["questions"]:
        own = [table, *table.get("items", ())]
        if any(each["id"] in ids for each in own):
            tables.append(table)
            for each in own:
                for key in _COIN_KEYS:
                    each.pop(key, None)
    for linked in data.get("linked", ()):
        linked["questions"] = [id for id in linked["questions"] if id not in ids]
        linked["steps"] = linked["sizes"] = {}
    data["linked"] = [each for each in data.get("linked", ()) if len(each["questions"]) > 1]
    return tables
