"""What a survey asks, before any coins: its pages, grids, branches and scores."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from client.chance import Marks
from client.errors import Refusal, Remark, names, nearest
from client.mistake import Mistake
from client.question import Branch, Question, Text

_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_SLACK = 1e-9  # So that 0.7 + 0.1 reaches 0.8.


class Section(msgspec.Struct, frozen=True):
    """A page."""

    title: Text = ""
    text: Text = ""
    questions: tuple[str, ...] = ()


class Grid(msgspec.Struct, frozen=True):
    """Neighbouring questions that share their options, and the wording above them."""

    id: str
    text: Text
    questions: tuple[str, ...]
    hint: Text = ""


@dataclass(frozen=True, kw_only=True)
class Questionnaire:
    """Each question that is `asked` is direct, a score's item, or protected and sent by itself."""

    asked: tuple[Question, ...]
    scores: tuple[Question, ...] = ()
    sections: tuple[Section, ...] = ()
    grids: tuple[Grid, ...] = ()

    def __post_init__(self) -> None:
        if len(self._by_id) < len(self.asked) + len(self.scores):
            raise Refusal("Two questions or scores have the same id.")
        if any(question.items for question in self.asked):
            raise Refusal("Only a score has items.")
        for score in self.scores:
            self._check_score(score)
        for place, question in enumerate(self.asked):
            if question.show_if:
                self._check_branch(question, self.asked[:place])
        self._check_layout()
        if not self.questions:
            raise Refusal("A survey needs at least one protected question.")

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """What goes through the coins: the protected questions, then the scores."""
        return (*(q for q in self.asked if not q.direct and q.id not in self.items), *self.scores)

    @cached_property
    def direct(self) -> tuple[Question, ...]:
        """The questions whose answers are recorded as given."""
        return tuple(question for question in self.asked if question.direct)

    @cached_property
    def reported(self) -> tuple[Question, ...]:
        """All that a report answers, in its order."""
        return (*self.questions, *self.direct)

    @cached_property
    def items(self) -> frozenset[str]:
        """The ids of the questions that only feed scores, and are never sent."""
        return frozenset(id for score in self.scores for id in score.items)

    def question(self, id: str) -> Question:
        """Any question or score."""
        if id not in self._by_id:
            raise Refusal(f"The survey has no question {id!r}. {nearest(id, self._by_id)}")
        return self._by_id[id]

    def reach(self, id: str) -> tuple[str, ...]:
        """The ids of all that goes through the coins and can change with this answer."""
        changed = {id}
        for question in self.asked:
            if question.show_if and question.show_if.question in changed:
                changed.add(question.id)
        changed |= {score.id for score in self.scores if changed.intersection(score.items)}
        return tuple(question.id for question in self.questions if question.id in changed)

    def direct_gate(self, question: Question) -> Branch | None:
        """The nearest branch above this question whose gate is direct."""
        while question.show_if and not self._by_id[question.show_if.question].direct:
            question = self._by_id[question.show_if.question]
        return question.show_if

    def shown(self, question: Question, truths: Mapping[str, ArrayLike]) -> Marks:
        """Who is asked this: those who are asked its gate, and give one of the answers."""
        shown: Any = np.True_
        while branch := question.show_if:
            question = self._by_id[branch.question]
            shown = shown & question.among(truths[question.id], branch.options)
        return np.asarray(shown)

    def walk(self, ask: Callable[[Question], Any]) -> dict[str, Any]:
        """Puts to one person each question that they are shown. `resolve` takes what it gives."""
        given: dict[str, Any] = {}
        for question in self.asked:
            shown = self.shown(question, given).all()
            given[question.id] = [question.read(ask(question)) if shown else question.unasked]
        return given

    def resolve(self, truths: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """From true answers to what is `asked`: hidden follow-ups blanked, and scores added."""
        found = {}
        for question in self.asked:
            given = np.array(truths[question.id])
            if question.show_if:
                if question.type == "number" and not question.direct:
                    given = given.astype(float)  # Whole numbers could not hold `unasked`.
                given[~self.shown(question, truths)] = question.unasked
            found[question.id] = given
        for score in self.scores:
            total: Any = sum(self._by_id[id].points(found[id]) for id in score.items)
            if score.at_least:
                total = total + _SLACK >= float(score.at_least)
            found[score.id] = np.asarray(total)
        return found

    @cached_property
    def _by_id(self) -> dict[str, Question]:
        return {question.id: question for question in (*self.asked, *self.scores)}

    def _check_score(self, score: Question) -> None:
        def refuse(problem: str) -> Refusal:
            return Refusal(f"Score {score.id!r}: {problem}.", field=("scores", score.id, "sum_of"))

        if not score.items or len(set(score.items)) < len(score.items):
            raise refuse("it needs a list of items, each one once")
        plain = not (score.direct or score.optional or score.show_if)
        if not plain or score.type != ("yes_no" if score.at_least else "number"):
            raise refuse("it must be a protected number, or a protected yes or no")
        if score.at_least and not _DECIMAL.fullmatch(score.at_least):
            raise refuse("at_least must be a plain number")
        for item in map(self.question, score.items):
            if item.direct:
                raise refuse(f"a score's items are never sent, so {item.id!r} cannot be direct")
            if item.items or item.type not in ("yes_no", "scale", "number"):
                raise refuse(f"its item {item.id!r} must be a scale, a number or a yes/no question")
            plain = all(_DECIMAL.fullmatch(option.id) for option in item.options)
            if item.type == "scale" and item.numbered and not plain:
                raise refuse(f"the options of {item.id!r} must be written as plain numbers")

    def _check_branch(self, question: Question, earlier: tuple[Question, ...]) -> None:
        assert question.show_if
        id, options = question.show_if.question, question.show_if.options

        def refuse(statement: str, more: str = "", **subjects: Any) -> Refusal:
            said = Remark(statement, gate=id, **subjects)
            problem = f"Question {question.id!r}: {said} {more}".strip()
            return Mistake(problem, said, field=("questions", question.id, "show_if"))

        items = [item for grid in self.grids if grid.id == id for item in grid.questions]
        if items and id not in self._by_id:
            raise refuse("It cannot depend on the whole grid {gate}. Name one of {ids}.", ids=items)
        if id not in self._by_id:
            raise refuse("It depends on {gate}, which is no question.", nearest(id, self._by_id))
        gate = self._by_id[id]
        if not any(each is gate for each in earlier):
            raise refuse("It can depend only on a question that is asked before it, not {gate}.")
        if question.direct and not gate.direct:
            raise refuse(
                "A direct question cannot depend on the protected question {gate}: whether it "
                "was answered would give that answer away."
            )
        if gate.type == "number":
            raise refuse("It cannot depend on the number {gate}. Make that a scale or a choice.")
        if id in self.items and question.id not in self.items:
            raise refuse("{gate} is a score's item, so only other items can depend on it.")
        for option in options or ("",):
            if option not in gate.choices:
                unknown = f"It has no option {option!r}. {nearest(option, gate.choices)}"
                raise refuse("Choose among the answers to {gate}.", unknown)
        if gate.type == "checklist" and not gate.direct and len(options) > 1:
            raise refuse("It can depend on one box of the protected checklist {gate}, not more.")

    def _check_layout(self) -> None:
        order = [question.id for question in self.asked]
        paged = [id for section in self.sections for id in section.questions]
        if self.sections and paged != order:
            raise Refusal("The sections must hold every question once, in order.", field="sections")
        gridded = [id for grid in self.grids for id in grid.questions]
        if gridded != [id for id in order if id in set(gridded)]:
            raise Refusal("The grids must hold questions once each, in order.")
        pages = [section.questions for section in self.sections] or [tuple(order)]
        for grid in self.grids:
            size = len(grid.questions)
            runs = (page[start : start + size] for page in pages for start in range(len(page)))
            if not size or grid.questions not in runs:
                raise Refusal(
                    f"The items of the grid {grid.id!r} must stay together in one section: "
                    f"{names(grid.questions)}.",
                    field="sections",
                )
            items = [self._by_id[id] for id in grid.questions]
            if len({(q.type, q.direct, q.optional, q.choices, q.show_if) for q in items}) > 1:
                raise Refusal(f"The items of the grid {grid.id!r} must be alike but for wording.")
