"""A survey as a device sees it: questions, and the exact mechanisms that hide their answers."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from msgspec import json
from numpy.typing import ArrayLike

from client import limits
from client.chance import SYSTEM, Marks, Source, as_marks
from client.coins import Coins
from client.die import Die
from client.errors import Refusal, nearest
from client.grid import round_at_random
from client.linked import LinkedCoins
from client.question import Answer, Question, Text

Mechanism = Coins | Die | LinkedCoins


@dataclass(frozen=True)
class Part:
    """One mechanism and the questions that it hides. Parts are randomized independently."""

    questions: tuple[Question, ...]
    mechanism: Mechanism

    def __post_init__(self) -> None:
        kinds = {question.type for question in self.questions}
        alone, cells = len(self.questions) == 1, sum(len(q.cells) for q in self.questions)
        match self.mechanism:
            case Coins():
                fits = alone and kinds == {"yes_no"}
            case Die(options=options):
                fits = alone and self.questions[0].exclusive and options == cells
            case LinkedCoins(answers=answers):
                fits = answers == cells and (
                    kinds == {"yes_no"} or (alone and "checklist" in kinds)
                )
        if not fits:
            raise Refusal("A mechanism does not fit its questions.")

    def randomize(self, truths: Mapping[str, ArrayLike], source: Source = SYSTEM) -> Marks:
        """Noisy marks: a row a person, and a column for each cell of these questions."""
        first = self.questions[0]
        if isinstance(self.mechanism, Die):
            true = np.asarray(truths[first.id])
            if first.type == "number":
                true = true.astype(np.float64)
                if not first.optional and np.isnan(true).any():
                    raise Refusal(f"Question {first.id!r} needs an answer.")
                low, high = first.values[0], first.values[-1]
                true = round_at_random(true, low, high, len(first.options), source)
            return self.mechanism.randomize(true, source)
        columns = [as_marks(truths[q.id]).reshape(-1, len(q.cells)) for q in self.questions]
        return np.asarray(self.mechanism.randomize(np.hstack(columns), source))

    def describe(self) -> dict[str, Any]:
        """The part in the public definition. Exact numbers are strings, as JSON rounds big ones."""
        ids = [question.id for question in self.questions]
        match self.mechanism:
            case Coins(truth=truth, yes=yes):
                return {"kind": "coins", "questions": ids, "truth": str(truth), "yes": str(yes)}
            case Die(truth=truth, size=size):
                return {"kind": "die", "questions": ids, "truth": str(truth), "size": size}
            case LinkedCoins(weights=weights):
                return {"kind": "linked", "questions": ids, "weights": list(map(str, weights))}


@dataclass(frozen=True, kw_only=True)
class Survey:
    """Cannot be built unless every question has one mechanism and the total epsilon is 10 or less.

    Parts are independent, so their odds multiply and their epsilons add.
    """

    id: str
    title: Text
    questions: tuple[Question, ...]
    parts: tuple[Part, ...]
    description: Text = ""
    consent: Text = ""
    language: str = "en"
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    shared_device: bool = False

    def __post_init__(self) -> None:
        ids = sorted(question.id for question in self.questions)
        hidden = sorted(question.id for part in self.parts for question in part.questions)
        if not ids or ids != hidden or len(set(ids)) < len(ids):
            raise Refusal("Every question needs exactly one mechanism.")
        if math.prod(part.mechanism.total_odds for part in self.parts) > limits.ODDS:
            raise Refusal(
                f"The survey's total epsilon is over {limits.EPSILON:g}: "
                "its coins would not protect anyone."
            )

    @property
    def epsilon(self) -> float:
        """The most that a whole report reveals about one person."""
        return math.log(math.prod(part.mechanism.total_odds for part in self.parts))

    @cached_property
    def design(self) -> str:
        """The fingerprint of questions, options and coins. Wording is no part of it."""
        shapes = [[q.id, q.type, q.optional, [o.id for o in q.options]] for q in self.questions]
        coins = [list(part.describe().values()) for part in self.parts]
        return hashlib.sha256(json.encode([shapes, coins])).hexdigest()[:32]

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each question's cells lie in a row of marks."""
        ends = accumulate(len(question.cells) for question in self.questions)
        pairs = zip(self.questions, ends, strict=True)
        return {question.id: slice(end - len(question.cells), end) for question, end in pairs}

    @property
    def cells(self) -> int:
        return self.columns[self.questions[-1].id].stop  # type: ignore[no-any-return]

    @cached_property
    def languages(self) -> list[str]:
        """The survey's own language, then every other that some wording is given in."""
        texts = [self.title, self.description, self.consent]
        for question in self.questions:
            texts += [question.text, question.hint, *(option.text for option in question.options)]
        tags = [tag for text in texts if isinstance(text, dict) for tag in text]
        return list(dict.fromkeys([self.language, *tags]))

    def question(self, id: str) -> Question:
        for question in self.questions:
            if question.id == id:
                return question
        raise Refusal(f"Survey {self.id!r} has no question {id!r}. {nearest(id, self.columns)}")

    def part(self, id: str) -> Part:
        """The part that hides this question."""
        return self._parts[self.question(id).id]

    @cached_property
    def _parts(self) -> dict[str, Part]:
        return {question.id: part for part in self.parts for question in part.questions}

    def randomize(self, truths: Mapping[str, ArrayLike], source: Source = SYSTEM) -> Marks:
        """Noisy marks for many people: a row a person, laid out as `columns` says.

        `truths` has an array for each question, with an entry a person: a bool (yes/no), an option
        number (choice, scale), a row of bools (checklist) or a float (number).
        """
        blocks: dict[str, Marks] = {}
        for part in self.parts:
            marks = part.randomize(truths, source)
            pieces = np.hsplit(marks, len(part.questions))
            blocks |= {q.id: piece for q, piece in zip(part.questions, pieces, strict=True)}
        return np.hstack([blocks[question.id] for question in self.questions])

    def write(self, marks: Marks) -> dict[str, Answer]:
        """One row of noisy marks as the `answers` of a report."""
        row = marks.tolist()
        return {q.id: q.write(row[self.columns[q.id]]) for q in self.questions}

    def draw(self, answers: Mapping[str, Any], source: Source = SYSTEM) -> dict[str, Answer]:
        """One person's noisy answers, from their true ones as they would type them."""
        for id in answers:
            self.question(id)
        truths: dict[str, Any] = {q.id: [q.read(answers.get(q.id))] for q in self.questions}
        return self.write(self.randomize(truths, source)[0])
