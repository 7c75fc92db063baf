"""From a researcher's TOML file to a survey with exact mechanisms, within its budget."""

import math
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

from msgspec.structs import replace as replace_keys

from client import limits
from client.errors import Refusal, nearest
from client.mechanisms import Channel
from client.mistake import Mistake
from client.questionnaire import Questionnaire
from client.response import response_bytes
from client.survey import Survey
from client.surveyfile.allowance import Allowance, default_budget, own_total
from client.surveyfile.first_release import uncertain_coins
from client.surveyfile.fitting import fit
from client.surveyfile.fixed import request_of, with_fixed
from client.surveyfile.format import LinkedEntry, QuestionEntry, Settings, SurveyEntry
from client.surveyfile.joint_limits import with_joint_limits
from client.surveyfile.outline import check_cells, outline
from client.surveyfile.schema import convert, naming
from client.surveyfile.toml import parse, read_text
from client.surveyfile.wording import group_text, strings

_TABLES = ("groups", "sampling", "sections", "questions", "scores", "linked")
_ONLY_AT_THE_TOP = set(SurveyEntry.__struct_fields__) - {"id", "title", "description", *_TABLES}


@dataclass(frozen=True)
class SurveyFile:
    """A survey file that passed every check, as `load_survey` and `parse_survey` return it.

    Attributes
    ----------
    source : str
        The file's text.
    survey : Survey
        Its questions and exact coins, which are all that a device is told.
    settings : Settings
        What only the collector needs, such as the schedule and the sampling plan.
    entries : dict
        The keys of each question and score, by id.
    allowances : tuple
        The epsilons that the file asked for, before they were fitted to its budget.
    notes : tuple of str
        What fitting changed.
    """

    source: str
    survey: Survey
    settings: Settings
    entries: dict[str, QuestionEntry]
    allowances: tuple[Allowance, ...]
    notes: tuple[str, ...]

    @property
    def budget(self) -> float:
        """The most that the whole response may spend."""
        return self.settings.budget or max(default_budget(self.allowances), self.survey.epsilon)

    def channel(self, id: str) -> Channel:
        """One question's coins, which the analyses take as a design."""
        return self.survey.channel(id)


def load_survey(path: str | Path) -> SurveyFile:
    """Read and check a survey file.

    Parameters
    ----------
    path : str or Path
        A TOML file in UTF-8.

    Returns
    -------
    SurveyFile
        The survey with its exact coins, and its settings.

    Raises
    ------
    Refusal
        If the file is not a valid survey. Its `field` is the path to the key at fault.
    """
    with naming(str(path)):
        return parse_survey(read_text(path))


def read_allowances(source: str) -> tuple[SurveyEntry, list[Allowance]]:
    """What a survey file asks for, whether or not that fits its budget."""
    top = _top(source)
    return top, _allowances(top, *outline(top))


def parse_survey(source: str) -> SurveyFile:
    """Check the text of a survey file, and work out its exact design.

    Parameters
    ----------
    source : str
        The file's TOML text.

    Returns
    -------
    SurveyFile
        The survey with its exact coins, and its settings.

    Raises
    ------
    Refusal
        If the file is not a valid survey. Its `field` is the path to the key at fault.
    """
    top = _top(source)
    form, entries = outline(top)
    groups = {name: tuple(map(str, labels)) for name, labels in top.groups.items()}
    if top.sampling:
        direct = {name: labels for q in form.direct for name, labels in q.columns.items()}
        top.sampling.check(groups | direct)
    asked = _allowances(top, form, entries)
    fitted, notes = _fit(asked, top.budget or default_budget(asked))
    order = list(entries)
    fitted = sorted(fitted, key=lambda each: order.index(each.entries[0].id))
    parts = [each.build() for each in fitted]
    questions = {question.id: question for part in parts for question in part.questions}
    survey = Survey(
        id=top.id,
        title=top.title,
        description=top.description,
        consent=top.consent,
        language=top.language,
        groups=groups,
        shared_device=top.shared_device,
        group_text=group_text(top),
        strings=strings(top),
        asked=tuple(questions.get(question.id, question) for question in form.asked),
        scores=tuple(questions.get(score.id, score) for score in form.scores),
        sections=form.sections,
        grids=form.grids,
        parts=tuple(parts),
        uncertain_coins=uncertain_coins(
            list(zip(fitted, parts, strict=True)), top.budget, fitted=bool(notes)
        ),
    )
    if top.fixed and top.fixed.request == request_of(survey, asked, top.budget):
        with naming("fixed", "fixed"):
            survey, notes = with_fixed(survey, top.fixed), ()
    elif top.fixed:
        notes += ("A question or a limit has changed, so the coins under [fixed] no longer hold.",)
    check_cells(sum(len(question.cells) for question in (*survey.asked, *survey.scores)))
    if response_bytes(survey) > limits.RESPONSE_BYTES:
        raise Refusal(
            f"A response could be over the limit of {limits.RESPONSE_BYTES // 1000} kB. "
            "Give the options shorter ids."
        )
    settings = Settings(**{key: getattr(top, key) for key in Settings.__struct_fields__})
    return SurveyFile(source, survey, settings, entries, tuple(asked), notes)


def _top(source: str) -> SurveyEntry:
    data = parse(source)
    for name in _TABLES:
        tables = data.get(name, [])
        for table in tables if isinstance(tables, list) else [tables]:
            _check_placed(table, name)
    if isinstance(data.get("wave"), date):
        data["wave"] = data["wave"].isoformat()
    return convert(data, SurveyEntry)


def _check_placed(table: Any, name: str) -> None:
    """TOML gives a key to the table above it. A list may be a group, which can have any name."""
    for key, value in table.items() if isinstance(table, dict) else ():
        if key in _ONLY_AT_THE_TOP and not isinstance(value, list):
            raise Refusal(
                f"The key {key!r} is the survey's own, but stands under {name!r}. "
                "Move it above the first [table]."
            )


def _allowances(
    top: SurveyEntry, form: Questionnaire, entries: dict[str, QuestionEntry]
) -> list[Allowance]:
    entries, alone = dict(entries), {}
    for question in form.questions:
        entry = entries[question.id]
        alone[entry.id] = own = Allowance.of(entry, question)
        if top.answer_epsilon and entry.coins is None and entry.epsilon is None:
            entries[entry.id] = entry = replace_keys(entry, epsilon=top.answer_epsilon)
            alone[entry.id] = replace(Allowance.of(entry, question), written=own.written)
    linked = []
    for table in top.linked:
        with naming("linked", "linked"):
            linked.append(_linked(convert(table, LinkedEntry), alone, form))
    return with_joint_limits([*linked, *alone.values()], form, entries)


def _linked(table: LinkedEntry, alone: dict[str, Allowance], form: Questionnaire) -> Allowance:
    """Takes its questions out of `alone`. Its `epsilon` is a limit on each of them."""
    entries, asked, known = [], [], [question.id for question in form.questions]
    for id in table.questions:
        if id not in known:
            raise Refusal(f"there is no question {id!r} with coins. {nearest(id, known)}")
        if id not in alone:
            raise Refusal(f"question {id!r} is linked twice")
        [entry] = alone[id].entries
        if entry.coins is not None:
            raise Refusal(f"question {id!r} has coins of its own. Give it an epsilon instead")
        epsilon = min(filter(None, (entry.epsilon, table.epsilon)), default=None)
        entries.append(replace_keys(entry, epsilon=epsilon))
        asked.append(alone.pop(id).asked[0])
    total = min(table.total_epsilon, math.fsum(map(own_total, entries)))
    linked = Allowance(tuple(entries), tuple(asked), total, True, table.steps, table.sizes)
    linked.check_linking()
    return linked


def _fit(asked: list[Allowance], budget: float) -> tuple[list[Allowance], tuple[str, ...]]:
    """What is written stays. The other questions are fitted to the rest of the budget."""
    written = [allowance for allowance in asked if allowance.written]
    free = [allowance for allowance in asked if not allowance.written]
    spent, wanted = (math.fsum(each.total for each in side) for side in (written, free))
    if spent + wanted <= budget + 1e-12:
        return asked, ()
    if not free or budget - spent < limits.LEAST_EPSILON * len(free):
        names = ", ".join(repr(entry.id) for each in written for entry in each.entries)
        rest = " and leave too little for the other questions" if spent <= budget else ""
        cause = f"The coins and epsilons of {names} spend {spent:.4g}{rest}" if written else ""
        raise Mistake(
            f"{cause or 'There are too many questions'}: the budget is {budget:g}.",
            "These questions need more than the budget. Choose a level.",
            field="budget",
        )
    fitted = fit(free, budget - spent)
    note = (
        f"With default coins the survey would spend {spent + wanted:.2f}, so the questions that "
        f"set no coins or epsilon were fitted to the budget of {budget:.4g}"
    )
    if linked := [entry.type for each in fitted if len(each.entries) > 1 for entry in each.entries]:
        kind = "yes/no questions" if set(linked) == {"yes_no"} else "questions"
        note += f", by linking {len(linked)} {kind}"
    return written + fitted, (f"{note}.",)
