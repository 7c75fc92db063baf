"""What a survey asks, before any coins: its pages, grids, branches and scores."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from client import limits
from client.chance import Marks
from client.condition import Branch, Condition, branches, gates, holds
from client.errors import Refusal, Remark, names, nearest
from client.mistake import Mistake, naming
from client.question import Question, Text

_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_SLACK = 1e-9  # So that 0.7 + 0.1 reaches 0.8.


class NotEligible(Refusal):
    """These answers end the survey early, so nothing is sent."""


class Section(msgspec.Struct, frozen=True):
    """A page. Whoever meets `end_if` once they have answered it is not eligible."""

    title: Text = ""
    text: Text = ""
    questions: tuple[str, ...] = ()
    end_if: Condition | None = None


class Grid(msgspec.Struct, frozen=True):
    """Neighbouring questions that share their options, and the wording above them."""

    id: str
    text: Text
    questions: tuple[str, ...]
    hint: Text = ""


@dataclass(frozen=True, kw_only=True)
class Questionnaire:
    """A question that is `asked` is direct, an item of a protected score, or protected by itself.

    A score is direct if its items are. It is then sent beside them, as one more direct answer.
    """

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
            if question.show_if is not None:
                with naming(f"Question {question.id!r}", "questions", question.id, "show_if"):
                    self._check_condition(question.show_if, self.asked[:place], question)
        self._check_layout()
        self._check_exits()
        if not self.asked:
            raise Refusal("A survey needs at least one question.")

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """What goes through the coins: the protected questions, then the scores."""
        every = (*self.asked, *self.scores)
        return tuple(q for q in every if not q.direct and q.id not in self.items)

    @cached_property
    def direct(self) -> tuple[Question, ...]:
        """What is recorded as given: the direct questions, then the scores of those."""
        return tuple(question for question in (*self.asked, *self.scores) if question.direct)

    @cached_property
    def reported(self) -> tuple[Question, ...]:
        """All that a response answers, in its order."""
        return (*self.questions, *self.direct)

    @cached_property
    def items(self) -> frozenset[str]:
        """The ids of the questions that only feed scores, and are never sent."""
        return frozenset(id for score in self.scores if not score.direct for id in score.items)

    def question(self, id: str) -> Question:
        """Any question or score."""
        if id not in self._by_id:
            raise Refusal(f"The survey has no question {id!r}. {nearest(id, self._by_id)}")
        return self._by_id[id]

    def reach(self, id: str) -> tuple[str, ...]:
        """The ids of all that goes through the coins and can change with this answer."""
        changed = {id}
        for follow_up, own in self._gates.items():
            if changed.intersection(own):
                changed.add(follow_up)
        changed |= {score.id for score in self.scores if changed.intersection(score.items)}
        return tuple(question.id for question in self.questions if question.id in changed)

    def points(self, id: str) -> dict[str, float | None]:
        """The points of a scale's options or an item's answers, by id. A missing one has None."""
        question = self.question(id)
        as_item = id in self.items or question.type == "yes_no"
        found = question.score_points if as_item else question.mean_points
        return dict(zip(question.choices, found, strict=True))

    def combines_direct(self, question: Question) -> bool:
        """Whether its value, or who is asked it, rests on several direct answers at once."""
        while isinstance(question.show_if, Branch):
            question = self._by_id[question.show_if.question]
        return bool(question.show_if or (question.direct and question.items))

    def meets(self, condition: Condition | None, resolved: Mapping[str, ArrayLike]) -> Marks:
        """Whose answers meet a condition. `resolved` has hidden follow-ups blanked."""

        def test(branch: Branch) -> Any:
            gate = self._by_id[branch.question]
            among = gate.among(resolved[gate.id], branch.options)
            # A hidden protected yes/no question is sent as no, which must open nothing.
            return among if gate.direct else among & self.meets(gate.show_if, resolved)

        return np.asarray(holds(condition, test) if condition else True)

    def eligible(self, resolved: Mapping[str, ArrayLike]) -> Marks:
        """Who is stopped by no section's `end_if`."""
        found: Any = np.True_
        for section in self.sections:
            if section.end_if:
                found = found & ~self.meets(section.end_if, resolved)
        return np.asarray(found)

    def walk(self, ask: Callable[[Question], Any]) -> dict[str, Any]:
        """Put to one person each question that they are shown. `resolve` takes what it gives.

        Raises `NotEligible` as soon as a section ends the survey for them.
        """
        given: dict[str, Any] = {}
        for section in self.sections or [Section(questions=tuple(q.id for q in self.asked))]:
            for question in map(self._by_id.__getitem__, section.questions):
                shown = self.meets(question.show_if, given).all()
                given[question.id] = [question.read(ask(question)) if shown else question.unasked]
            if section.end_if and self.meets(section.end_if, given).all():
                raise NotEligible("With these answers you cannot take part. Nothing was sent.")
        return given

    def resolve(self, truths: Mapping[str, ArrayLike]) -> dict[str, NDArray[Any]]:
        """From true answers to what is `asked`: hidden follow-ups blanked, and scores added."""
        found: dict[str, NDArray[Any]] = {}
        for question in self.asked:
            given = np.array(truths[question.id])
            if question.show_if:
                if question.type == "number" and not question.direct:
                    given = given.astype(float)  # Whole numbers could not hold `unasked`.
                given[~self.meets(question.show_if, found)] = question.unasked
            found[question.id] = given
        for score in self.scores:
            total = sum(self._by_id[id].added(found[id]) for id in score.items)
            found[score.id] = score_of(score, total)
        return found

    @cached_property
    def _by_id(self) -> dict[str, Question]:
        return {question.id: question for question in (*self.asked, *self.scores)}

    @cached_property
    def _gates(self) -> dict[str, list[str]]:
        return {question.id: gates(question.show_if) for question in self.asked if question.show_if}

    def _check_score(self, score: Question) -> None:
        def refuse(problem: str) -> Refusal:
            return Refusal(f"Score {score.id!r}: {problem}.", field=("scores", score.id, "sum_of"))

        if not score.items or len(set(score.items)) < len(score.items):
            raise refuse("it needs a list of items, each one once")
        plain = not (score.optional or score.show_if or score.reverse)
        if not plain or score.type != ("yes_no" if score.at_least else "number"):
            raise refuse("it must be a plain number, or a plain yes or no")
        if score.at_least and not _DECIMAL.fullmatch(score.at_least):
            raise refuse("at_least must be a plain number")
        for item in map(self.question, score.items):
            if item.direct != score.direct:
                raise Mistake(
                    f"Score {score.id!r} cannot mix direct and protected items: see {item.id!r}.",
                    "Tick only direct questions, or only protected ones.",
                    field=("scores", score.id, "sum_of"),
                )
            if item.items or item.type not in ("yes_no", "scale", "number"):
                raise refuse(f"its item {item.id!r} must be a scale, a number or a yes/no question")
            plain = all(
                _DECIMAL.fullmatch(option.id) for option in item.options if not option.missing
            )
            if item.type == "scale" and item.numbered and not plain:
                raise refuse(f"the options of {item.id!r} must be written as plain numbers")

    def _check_condition(
        self, condition: Condition, earlier: Sequence[Question], question: Question | None = None
    ) -> None:
        """`question` is the follow-up, if the condition shows one."""
        if not isinstance(condition, Branch) and not (condition and all(condition)):
            raise _mistake("Name at least one earlier question.")
        if len(branches(condition)) > limits.BRANCHES:
            raise _mistake(f"A condition has up to {limits.BRANCHES} parts.")
        for branch in branches(condition):
            gate = self._gate(branch.question, earlier)
            for option in branch.options or ("",):
                if option not in gate.gate_options:
                    unknown = f"It has no option {option!r}. {nearest(option, gate.gate_options)}"
                    raise _mistake("Choose among the answers to {gate}.", unknown, gate=gate.id)
            if not gate.direct:
                self._check_protected_gate(gate, condition, question)

    def _gate(self, id: str, earlier: Sequence[Question]) -> Question:
        items = [item for grid in self.grids if grid.id == id for item in grid.questions]
        if items and id not in self._by_id:
            said = "It cannot depend on the whole grid {gate}. Name one of {items}."
            raise _mistake(said, gate=id, items=items)
        if id not in self._by_id:
            known = nearest(id, self._by_id)
            raise _mistake("It depends on {gate}, which is no question.", known, gate=id)
        if not any(each.id == id for each in earlier):
            said = "It can depend only on a question that is asked before it, not {gate}."
            raise _mistake(said, gate=id)
        return self._by_id[id]

    def _check_protected_gate(
        self, gate: Question, condition: Condition, question: Question | None
    ) -> None:
        if not question or question.direct:
            said = (
                "A direct question cannot depend on the protected question {gate}: whether it "
                "was answered would give that answer away."
            )
        elif not isinstance(condition, Branch):
            said = "Several conditions need direct questions, and {gate} is protected."
        elif gate.type == "number":
            said = "It cannot depend on the protected number {gate}. Make that a scale or a choice."
        elif gate.id in self.items and question.id not in self.items:
            said = "{gate} is a score's item, so only other items can depend on it."
        elif gate.type == "checklist" and len(condition.options) > 1:
            said = "It can depend on one box of the protected checklist {gate}, not more."
        else:
            return
        raise _mistake(said, gate=gate.id)

    def _check_exits(self) -> None:
        """Nobody is stopped after a protected question, or not sending would tell of its answer."""
        earlier: list[Question] = []
        for number, section in enumerate(self.sections, 1):
            earlier += map(self._by_id.__getitem__, section.questions)
            if section.end_if is not None:
                with naming(f"Section {number}", "sections", str(number), "end_if"):
                    if protected := [each.id for each in earlier if not each.direct]:
                        said = "The survey can end early only before any protected question, "
                        raise _mistake(said + "so move {id} to a later page.", id=protected[0])
                    self._check_condition(section.end_if, earlier)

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


def score_of(score: Question, total: Any) -> NDArray[Any]:
    """A score's true answers, from the sums of its items. A direct one's are places of cells."""
    if score.at_least:
        reached = np.asarray(total + _SLACK >= float(score.at_least))
        return np.where(reached, 0, 1) if score.direct else reached
    if score.direct:
        return np.asarray(np.searchsorted(score.values[:-1], total - _SLACK))
    return np.asarray(total)


def _mistake(statement: str, more: str = "", **subjects: Any) -> Mistake:
    """`more` is only for the author of a file."""
    said = Remark(statement, **subjects)
    return Mistake(f"{said} {more}".strip(), said)
