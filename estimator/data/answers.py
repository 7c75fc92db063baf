"""One question's noisy answers, with the coins that they went through."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks, Probability, exact
from client.condition import Branch, Condition, gates, holds
from client.errors import Refusal, names, nearest
from client.question import Question
from estimator.data.design import AnyDesign, rates_of
from estimator.data.factor import Indices, label_text
from estimator.data.sample import Column, Sample
from estimator.files.spelling import MISSING, spelling, yes_no
from estimator.inference.share import Floats

if TYPE_CHECKING:
    from client.mechanisms import Channel
    from client.survey import Part, Survey

Forced = Mapping[Any, Probability]
"""Each option's chance of replacing the true answer."""

_MET = Question("condition", "yes_no", "", direct=True)
"""Stands for several gates at once: its answer is whether their condition is met."""


@dataclass(frozen=True, kw_only=True)
class Answers:
    """`marks` has a row for each record and a column for each cell.

    It is the share of the record's responses that mark the cell. `a` and `b` are the chances of a
    mark where the cell is true and where it is not, and broadcast against `marks`. Answers to a
    twocoin survey also have their `question`, and its `channel`; if protected, the `part` that hid
    it; and if they follow up another question, the answers to that `gate`. One of several options
    that rule each other out names their question in `option_of`.
    """

    name: str | None
    marks: NDArray[Any]
    a: Floats
    b: Floats
    cells: tuple[str, ...] = ("yes",)
    exclusive: bool = False
    missing: Marks | None = None
    question: Question | None = None
    channel: "Channel | None" = None
    part: "Part | None" = None
    gate: "Answers | None" = None
    option_of: str | None = None

    @classmethod
    def of_question(
        cls, survey: "Survey", id: str, marks: NDArray[Any], missing: Marks | None = None
    ) -> Self:
        question, channel = survey.question(id), survey.channel(id)
        a, b = np.array(channel.rates, np.float64).reshape(2, 1, 1)
        return cls(
            name=id,
            marks=marks,
            a=a,
            b=b,
            cells=question.cells,
            exclusive=question.exclusive,
            missing=missing,
            question=question,
            channel=channel,
            part=None if question.direct else survey.part(id),
        )

    @classmethod
    def of_options(
        cls, name: str | None, forced: Forced, marks: NDArray[Any], missing: Marks | None = None
    ) -> Self:
        chances = [exact(chance, f"The chance of {option!r}") for option, chance in forced.items()]
        if len(chances) < 2 or sum(chances) >= 1:
            raise Refusal("Give two or more options, whose forced chances add up to less than 1.")
        b, cells = np.array([chances], np.float64), tuple(map(label_text, forced))
        a = b + float(1 - sum(chances))
        return cls(name=name, marks=marks, a=a, b=b, cells=cells, exclusive=True, missing=missing)

    @property
    def direct(self) -> bool:
        return bool(self.question and self.question.direct)

    @property
    def behind_coins(self) -> bool:
        """Whether it follows a protected gate, so that nobody knows who was asked."""
        return bool(self.gate and not self.gate.direct)

    @property
    def opening(self) -> list[int]:
        """The places, among its gate's options, of those that lead to this follow-up."""
        branch, gate = self.question and self.question.show_if, self.gate and self.gate.question
        if not (branch and gate):
            return []
        return (
            list(map(gate.gate_options.index, branch.options))
            if isinstance(branch, Branch)
            else [0]
        )

    @property
    def direct_branch(self) -> Condition | None:
        """The nearest condition above this question whose gates are direct."""
        if self.gate and self.behind_coins:
            return self.gate.direct_branch
        return self.question.show_if if self.gate and self.question else None

    @property
    def shown(self) -> Marks:
        """The records that may have been asked, for all that their direct answers say."""
        if not self.gate:
            return np.ones(len(self.marks), np.bool_)
        if self.behind_coins:
            return self.gate.shown
        return np.asarray(self.gate.marks[:, self.opening].any(axis=1))

    def repeated(self, rows: Indices) -> Self:
        return replace(self, marks=self.marks[rows], gate=self.gate and self.gate.repeated(rows))

    def behind(self, find: Callable[[str], "Answers"]) -> Self:
        """With the answers to its gates, which `find` gives by id, if it is a follow-up."""
        if not (self.question and (condition := self.question.show_if)):
            return self
        found = {id: find(id) for id in gates(condition)}
        every: list[Answers] = [self, *found.values()]
        gaps = [each.missing for each in every if each.missing is not None]
        if isinstance(condition, Branch):
            gate = found[condition.question]
        else:
            met = holds(condition, lambda each: found[each.question].among(each.options))
            marks, (a, b) = np.column_stack([met, ~met]), np.array([[[1.0]], [[0.0]]])
            layout: Any = {"cells": _MET.cells, "exclusive": True, "question": _MET}
            gate = Answers(name=repr(condition), marks=marks, a=a, b=b, **layout)
        return replace(self, gate=gate, missing=np.any(gaps, axis=0) if gaps else None)

    def among(self, options: Sequence[str]) -> Marks:
        """The records that mark one of these cells."""
        return np.asarray(self.marks[:, list(map(self.cells.index, options))].any(axis=1))

    @property
    def scored(self) -> Question | None:
        """The question, if these answers have a mean."""
        return self.question if self.exclusive and self.question and self.question.scored else None

    @property
    def varies(self) -> bool:
        """Whether the design differs between records."""
        return len(self.a) != 1

    @property
    def centre(self) -> float:
        """A cell's share where all the true answers are equally common."""
        return 1 / max(self.channel.cells, 2) if self.channel else 0.5

    def pair_signal(self, other: Self) -> float:
        """How much of two answers' association their coins keep, where separate coins keep 1."""
        if not (self.part and self.part is other.part and self.question and other.question):
            return 1.0
        if self.question == other.question and self.question.exclusive:
            raise Refusal("These are options of one question, so each rules the other out.")
        first, second = self.part.places[self.question.id], self.part.places[other.question.id]
        return float(self.part.mechanism.pair_signal(first[0], second[-1]))

    def option(self, option: str) -> Self:
        """One cell as a yes/no answer, named QUESTION.OPTION."""
        if option not in self.cells:
            known = nearest(option, self.cells)
            raise Refusal(f"Question {self.name!r} has no option {option!r}. {known}")
        cell = [self.cells.index(option)]
        a, b = (rate[:, cell] if rate.shape[1] > 1 else rate for rate in (self.a, self.b))
        layout: Any = {"cells": ("yes",), "exclusive": False, "marks": self.marks[:, cell]}
        option_of = self.name if self.exclusive else None
        return replace(self, name=f"{self.name}.{option}", option_of=option_of, a=a, b=b, **layout)

    def rates(self, rows: Indices, cell: int = 0) -> tuple[Floats, Floats]:
        """One cell's two chances: one pair, or where they vary a pair for each of these rows."""
        at = rows if self.varies else 0, cell if self.a.shape[1] > 1 else 0
        return np.asarray(self.a[at]), np.asarray(self.b[at])

    def unbiased(self, rows: Indices, cell: int = 0) -> Floats:
        """For each row, a number whose expected value is the true share of the cell."""
        a, b = self.rates(rows, cell)
        return np.asarray((self.marks[rows, cell] - b) / (a - b))

    def unbiased_cells(self, rows: Indices) -> Floats:
        """The same, with a column for each cell."""
        a, b = (rate[rows] if self.varies else rate for rate in (self.a, self.b))
        return np.asarray((self.marks[rows] - b) / (a - b))


def read_yes_no(sample: Sample, column: Column, design: AnyDesign) -> Answers:
    """A column of yes and no, whose design is one pair of chances or a pair for each row."""
    marks, missing = _yes_no(sample, column)
    a, b = (rate.reshape(-1, 1) for rate in rates_of(design, sample.size, "rows"))
    if np.isnan(a + b).any():
        sample.drop_missing(np.broadcast_to(np.isnan(a + b).ravel(), sample.size), "the design")
    return Answers(name=sample.name(column), marks=marks[:, None], a=a, b=b, missing=missing)


def read_options(sample: Sample, column: Column, forced: Forced) -> Answers:
    """A column that names each respondent's reported option, under forced response."""
    chosen = _chosen(sample, column, list(map(label_text, forced)))
    return Answers.of_options(sample.name(column), forced, *chosen)


def read_question(sample: Sample, survey: "Survey", id: str) -> Answers:
    """One of a survey's questions, from the columns that `twocoin export` writes."""

    @cache
    def read(id: str) -> Answers:
        return read_alone(sample, survey, id).behind(read)

    return read(id)


def with_gates(survey: "Survey", id: str) -> list[str]:
    """The question, its gates, the gates of those, and so on."""
    found = [id]
    for each in found:
        found += [gate for gate in gates(survey.question(each).show_if) if gate not in found]
    return found


def read_alone(sample: Sample, survey: "Survey", id: str) -> Answers:
    question, columns = survey.question(id), export_columns(survey, id)
    if question.exclusive and columns == [id]:
        return Answers.of_question(survey, id, *_chosen(sample, id, list(question.cells)))
    marks, gaps = zip(*(_yes_no(sample, column) for column in columns), strict=True)
    missing = [gap for gap in gaps if gap is not None]
    return Answers.of_question(
        survey, id, np.array(marks).T, np.any(missing, axis=0) if missing else None
    )


def export_columns(survey: "Survey", id: str) -> list[str]:
    """The columns of an export that hold this question's responses."""
    question = survey.question(id)
    spread = question.type == "checklist" or survey.channel(id).size > 1
    return [f"{id}.{cell}" for cell in question.cells] if spread else [id]


def _yes_no(sample: Sample, column: Column) -> tuple[Marks, Marks | None]:
    values = sample.column(column)
    if type(values) is np.ndarray and values.dtype == np.bool_:
        return values, None
    numbers = yes_no(values)
    missing = np.isnan(numbers)
    return numbers == 1, missing if missing.any() else None


def _chosen(sample: Sample, column: Column, options: list[str]) -> tuple[Marks, Marks | None]:
    """Who reported each option. Our own CSV puts an apostrophe before text like a formula."""
    codes, found = sample.labels(column, ordinary=False)
    known = dict.fromkeys(MISSING, -1) | {spelling(o): i for i, o in enumerate(options)}
    known |= {f"{mark}{option}": i for mark in ("'", "") for i, option in enumerate(options)}
    meanings = [known.get(str(value), known.get(spelling(value))) for value in found]
    if unknown := [value for value, place in zip(found, meanings, strict=True) if place is None]:
        raise Refusal(
            f"The answers hold {names(unknown)}, but the options are {names(options)}.",
            remedy="If that marks a missing answer, name it with {missing}.",
        )
    chosen = np.array([*meanings, -1])[codes]
    return (np.arange(len(options))[:, None] == chosen).T, chosen < 0 if -1 in chosen else None
