"""A survey's file as the form sees it: pages of questions, and the references between them."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any, NamedTuple, get_type_hints

import msgspec

from client import limits
from client.errors import Refusal, names
from client.surveyfile.editing import Data, put
from client.surveyfile.format import OptionEntry, QuestionEntry, SurveyEntry
from client.surveyfile.schema import keys
from client.surveyfile.toml import parse
from client.surveyfile.translation import languages, wordings
from collector.web.dashboard import typed
from collector.web.dashboard.builder import conditions, option_fields
from collector.web.dashboard.builder.conditions import Term
from collector.web.dashboard.builder.fields import applies, keep
from collector.web.dashboard.builder.form_language import Language, option_table

Renamed = Mapping[str, str | None]
"""The new id for each old one, or None where it is gone."""

_LISTS = ("questions", "sections", "scores")
_NAMES = ("id", "type", "language", "cluster", "strata")
_types_without_limits = cache(get_type_hints)


def _check_shape(table: Any, shape: type[msgspec.Struct]) -> None:
    """The form needs lists, tables and names to be such. Any other mistake it can show."""
    types = _types_without_limits(shape)
    for name, value in msgspec.convert(table, Data).items():
        key = keys(shape).get(name.removeprefix("_"))
        if key and (key.kind == "structure" or name in _NAMES):
            msgspec.convert(value, Data if name in ("sampling", "fixed") else types[key.name])
        if key and key.table:
            inner = [*value.values()] if name == "group_text" else value
            for each in inner if isinstance(inner, list) else [inner]:
                _check_shape(option_table(each) if name == "options" else each, key.table)


class Card(NamedTuple):
    """A question or a grid: its `place` in the file, and its `number` in the order of asking."""

    question: Data
    place: int
    number: int

    @property
    def name(self) -> str:
        return f"q{self.place}"

    @property
    def id(self) -> str:
        return self.ids[0]

    @property
    def type(self) -> str:
        return str(self.question.get("type", "yes_no"))

    @property
    def ids(self) -> list[str]:
        """Its own, then its items'."""
        return [each.get("id", "") for each in (self.question, *self.question.get("items", ()))]

    @property
    def kind(self) -> str:
        return f"{self.type}_grid" if "items" in self.question else self.type


@dataclass
class Draft:
    """A file's data, with wording shown and written in one `language` (by default its own).

    Changing a question's type or protection erases nothing, so that changing it back restores all.
    Keys that no longer apply stay, or are set aside under a leading _, until it is `finished`.
    """

    data: Data
    language: str = ""

    @classmethod
    def read(cls, source: str, language: str = "") -> "Draft":
        data = parse(source)
        try:
            _check_shape(data, SurveyEntry)
        except msgspec.ValidationError as error:
            raise Refusal(f"The form cannot show this file: {error}.") from None
        draft = cls(data, "" if language == data.get("language", "en") else language)
        draft.check_size()
        return draft

    def finished(self) -> "Draft":
        """A copy without what the questions' present types and protection have no use for."""
        draft = Draft(deepcopy(self.data), self.language)
        for card in draft.cards():
            question, direct = card.question, card.question.get("direct")
            draft.follow(dict.fromkeys(item.get("id", "") for item in question.get("_items", ())))
            unfit = [
                name for name, key in keys(QuestionEntry).items() if not applies(key, question)
            ]
            for table in (*question.get("items", ()), question):
                for key in [key for key in table if key in unfit or key.startswith("_")]:
                    del table[key]
            for option in filter(lambda each: isinstance(each, dict), question.get("options", ())):
                for name, key in keys(OptionEntry).items():
                    if not key.applies(question):
                        option.pop(name, None)
            if direct:
                draft.relink(dict.fromkeys(card.ids))
            if not direct or card.type == "checklist":
                draft.resample(dict.fromkeys(card.ids))
        return draft

    def check_size(self) -> None:
        if any(len(self.tables(key)) > limits.QUESTIONS for key in _LISTS):
            raise Refusal(f"A survey has up to {limits.QUESTIONS} questions, pages and scores.")

    @property
    def main(self) -> Language:
        own = self.data.get("language", "en")
        return Language(own, own)

    @property
    def shown(self) -> Language:
        return Language(self.main.main, self.language or self.main.main)

    @property
    def languages(self) -> list[str]:
        return [tag for tag in dict.fromkeys([*languages(self.data), self.language]) if tag]

    def tables(self, key: str) -> list[Data]:
        return list(self.data.get(key, []))

    def pages(self) -> list[list[Card]]:
        """The questions of each section. Any that no section holds are shown in the last."""
        sections = self.tables("sections")
        listed = [(id, n) for n, each in enumerate(sections) for id in each.get("questions", ())]
        where = {id: (page, order) for order, (id, page) in enumerate(listed)}
        last = (max(len(sections) - 1, 0), len(listed))

        def position(card: Card) -> tuple[int, int]:
            return next((where[id] for id in card.ids if id in where), last)

        cards = [Card(each, place, 0) for place, each in enumerate(self.tables("questions"))]
        pages: list[list[Card]] = [[] for _ in range(last[0] + 1)]
        for number, card in enumerate(sorted(cards, key=position), 1):
            pages[position(card)[0]].append(card._replace(number=number))
        return pages

    def cards(self) -> list[Card]:
        return [card for page in self.pages() for card in page]

    def wordings(self) -> dict[str, str]:
        """What to call each question, item and score, by id."""
        found = {}
        for card in self.cards():
            for table in (card.question, *card.question.get("items", ())):
                found[table.get("id", "")] = self._called(table, f"Question {card.number}")
        for number, score in enumerate(self.tables("scores"), 1):
            found[score.get("id", "")] = self._called(score, f"Score {number}")
        return found

    def quoted(self, ids: Sequence[str]) -> str:
        """Questions or scores as a sentence lists them, by their wording."""
        wordings = self.wordings()
        return names(ids, most=3, naming=lambda id: f"“{wordings.get(id, id)}”")

    def quoted_texts(self, paths: Sequence[str]) -> str:
        """The same for any texts, given by their keys in the file."""
        texts = {each.key: each.original(self.main.main) for each in wordings(self.data)}
        return names(
            paths, most=3, naming=lambda key: f"“{self._called({'text': texts[key]}, '')}”"
        )

    def answers(self, question: Data) -> dict[str, str]:
        """The wording of each answer that can be picked, by id."""
        if question.get("type", "yes_no") == "yes_no":
            return {"yes": "Yes", "no": "No"}
        if question.get("type") == "scale" and "options" not in question:
            return {str(point): str(point) for point in option_fields.points(question)}
        options = map(option_table, question.get("options", ()))
        return {str(each.get("id")): self.main.read(each.get("text", "")) for each in options}

    def group_name(self, name: str) -> str:
        return self.main.read(self.data.get("group_text", {}).get(name, {}).get("name", name))

    def gates(self, earlier: list[Card], *, direct: bool) -> dict[str, Data]:
        """Those of these questions that a condition may read. An item stands with its grid."""
        return {
            id: card.question
            for card in earlier
            if card.question.get("direct") or not (direct or card.type == "number")
            for id in card.ids[1:] or card.ids
        }

    def conditions(self) -> Iterator[tuple[Data, str, list[Term]]]:
        """Each table and key that holds a condition, with its terms."""
        for name, key in (("questions", "show_if"), ("sections", "end_if")):
            yield from ((table, key, conditions.terms(table, key)) for table in self.tables(name))

    def free_id(self, stem: str, start: int = 1) -> str:
        """An id that the file does not mention, not even as the gate that a follow-up has lost."""
        mentioned = repr(self.data)
        return next(id for n in count(start) if f"'{(id := f'{stem}{n}')}'" not in mentioned)

    def survey_ids(self) -> Iterator[str]:
        """Ever more ids that read like the title."""
        stem = "-".join(typed.words(self.main.read(self.data.get("title", "")))[:4])[:56]
        yield (stem := stem or "survey")
        yield from (f"{stem}-{number}" for number in count(2))

    def follow(self, renamed: Renamed) -> None:
        """Carry changes of questions' and groups' ids into all that names them.

        A follow-up keeps a gate that is gone, and cannot be saved until someone says who is asked.
        """
        if not renamed:
            return
        for table in (*self.tables("sections"), *self.tables("scores")):
            _rename_lists(table, renamed)
        for table, key, terms in self.conditions():
            moved = [term._replace(gate=renamed.get(term.gate) or term.gate) for term in terms]
            conditions.write(table, key, moved)
        keep(self.data, "kept_points", _renamed_list(self.data.get("kept_points", []), renamed))
        keep(self.data, "group_text", _renamed_keys(self.data.get("group_text", {}), renamed))
        self.relink(renamed)
        self.resample(renamed)

    def relink(self, renamed: Renamed) -> None:
        for table in self.tables("linked"):
            _rename_lists(table, renamed)
            for key in ("steps", "sizes"):
                keep(table, key, _renamed_keys(table.get(key, {}), renamed))
        linked = [table for table in self.tables("linked") if len(table.get("questions", ())) > 1]
        keep(self.data, "linked", linked)

    def resample(self, renamed: Renamed) -> None:
        if plan := self.data.get("sampling"):
            for key in plan.keys() & {"cluster", "strata"}:
                put(plan, key, renamed.get(plan[key], plan[key]))
            keep(plan, "population", _renamed_keys(plan.get("population", {}), renamed))
            put(self.data, "sampling", plan or None)

    def follow_options(self, ids: list[str], renamed: Renamed) -> None:
        """The same for the answers to these questions, or the labels of this group."""
        for table, key, terms in self.conditions():
            moved = [
                term.with_answers(_renamed_list(term.ticked, renamed)) if term.gate in ids else term
                for term in terms
            ]
            conditions.write(table, key, moved)
        plan = self.data.get("sampling", {})
        for id in ids:
            margins = plan.get("population", {})
            keep(margins, id, _renamed_keys(margins.get(id, {}), renamed))
            if plan.get("strata") == id and isinstance(plan.get("fpc"), dict):
                keep(plan, "fpc", _renamed_keys(plan["fpc"], renamed))

    def _called(self, table: Data, otherwise: str) -> str:
        text = " ".join(self.main.read(table.get("text", "")).split()) or otherwise
        return text if len(text) <= 70 else f"{text[:69]}…"


def _renamed_list(ids: list[str], renamed: Renamed) -> list[str]:
    return [new for id in ids if (new := renamed.get(id, id)) is not None]


def _renamed_keys(table: Data, renamed: Renamed) -> Data:
    return {new: value for id, value in table.items() if (new := renamed.get(id, id)) is not None}


def _rename_lists(table: Data, renamed: Renamed) -> None:
    for key in table.keys() & {"questions", "sum_of", "any_of"}:
        table[key] = _renamed_list(table[key], renamed)
