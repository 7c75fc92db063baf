"""A survey as a device sees it: questions, and the exact mechanisms that hide their answers."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from msgspec import Struct, json
from numpy.typing import ArrayLike, NDArray

from client import limits
from client.chance import SYSTEM, Marks, Source, as_marks
from client.condition import Branch, Condition, clauses
from client.errors import Refusal, check_type
from client.mechanisms import Channel, Mechanism, restore
from client.mechanisms.rounding import round_at_random
from client.question import NOT_ASKED, SKIP, Answer, Question, Text, in_language
from client.questionnaire import Questionnaire


def spans(lengths: Iterable[tuple[str, int]]) -> dict[str, range]:
    """Where each lies when they are laid end to end."""
    found, end = {}, 0
    for id, length in lengths:
        found[id] = range(end, end + length)
        end += length
    return found


@dataclass(frozen=True)
class Part:
    """One mechanism and the questions that it hides. Parts are randomized independently."""

    questions: tuple[Question, ...]
    mechanism: Mechanism

    def __post_init__(self) -> None:
        asked = [cells for question in self.questions for cells in question.answers]
        channels = self.mechanism.channels
        if asked != [channel.cells for channel in channels] or any(
            channels[place] != channels[places[0]]
            for places in self.places.values()
            for place in places
        ):
            raise Refusal("A mechanism does not fit its questions.")

    @classmethod
    def restore(cls, questions: Sequence[Question], fields: Mapping[str, Any]) -> Self:
        """From what `describe` gave, which is not trusted."""
        cells = [count for question in questions for count in question.answers]
        return cls(tuple(questions), restore(fields, cells))

    @cached_property
    def places(self) -> dict[str, range]:
        """Which of the mechanism's answers are each question's."""
        return spans((question.id, len(question.answers)) for question in self.questions)

    def channel(self, id: str) -> Channel:
        return self.mechanism.channels[self.places[id][0]]

    def randomize(self, truths: Mapping[str, ArrayLike], source: Source = SYSTEM) -> Marks:
        """Noisy marks: a row a person, and a column for each cell of these questions."""
        answers = [each for q in self.questions for each in _answers(q, truths[q.id], source)]
        return self.mechanism.sample(answers, source)

    def describe(self) -> dict[str, Any]:
        """The part in the public definition."""
        return {"kind": self.mechanism.kind, "questions": [*self.places], **self.mechanism.fields()}


def _answers(question: Question, truths: ArrayLike, source: Source) -> list[NDArray[Any]]:
    """A question's true answers as a mechanism takes them. A number is first rounded at random."""
    if not question.exclusive:
        return list(as_marks(truths).reshape(-1, len(question.cells)).T)
    if question.type != "number":
        return [np.ravel(truths)]
    numbers = np.ravel(truths).astype(np.float64)
    if not question.optional and np.isnan(numbers).any():
        raise Refusal(f"Question {question.id!r} needs an answer.")
    low, high = question.values[0], question.values[-1]
    points = round_at_random(numbers, low, high, len(question.options), source)
    if question.show_if:
        points[numbers == question.unasked] = len(question.cells) - 1
    return [points]


class GroupText(Struct, frozen=True):
    """How a group's name and labels are shown."""

    name: Text = ""
    labels: dict[str, Text] = {}


@dataclass(frozen=True, kw_only=True)
class Survey(Questionnaire):
    """A survey's questions and their exact coins. Get one from `load_survey` or `load_coins`.

    It cannot be built unless each protected question has one mechanism, within an epsilon of 10.
    Parts are independent, so their odds multiply and their epsilons add.

    Attributes
    ----------
    asked : tuple of Question
        Every question that a respondent may be shown, in order.
    questions : tuple of Question
        The questions and scores that go through the coins.
    direct : tuple of Question
        Those that are recorded as given.
    epsilon : float
        The most that a whole response reveals about one person.
    design : str
        The fingerprint of the questions and coins, which every response carries.
    """

    id: str
    title: Text
    parts: tuple[Part, ...]
    description: Text = ""
    consent: Text = ""
    language: str = "en"
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    shared_device: bool = False
    group_text: Mapping[str, GroupText] = field(default_factory=dict)
    strings: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    uncertain_coins: Mapping[str, str] = field(default_factory=dict, compare=False)
    """By question, why a file's coins may not be those of an export that has no fingerprint."""

    def __post_init__(self) -> None:
        super().__post_init__()
        ids = sorted(question.id for question in self.questions)
        hidden = sorted(question.id for part in self.parts for question in part.questions)
        if ids != hidden:
            raise Refusal("Every protected question needs exactly one mechanism, and no other any.")
        if self.odds > limits.ODDS:
            raise Refusal(
                f"The survey's total epsilon is over {limits.EPSILON:g}: "
                "its coins would not protect anyone."
            )

    @cached_property
    def odds(self) -> Fraction:
        """The most that a whole response can multiply the odds between two sets of answers."""
        return math.prod((part.mechanism.total_odds for part in self.parts), start=Fraction(1))

    @property
    def epsilon(self) -> float:
        """The most that a whole response reveals about one person."""
        return math.log(self.odds)

    @property
    def stated_epsilon(self) -> float | None:
        """For readers. A control arm has none: its 0 would read as perfect privacy."""
        return self.epsilon if self.questions else None

    def answer_odds(self, id: str) -> Fraction:
        """The same for one answer or box, with all that it changes: follow-ups and scores."""
        boxes = self.question(id).boxes_per_tick
        if self.question(id).direct or (self.reach(id) == (id,) and boxes == 1):
            return self.channel(id).odds
        changed, odds = self.reach(id), Fraction(1)
        for part in self.parts:
            places: list[int] = []
            for each, own in part.places.items():
                if each in changed:
                    places += own[:boxes] if each == id else own
            if places:
                odds *= part.mechanism.joint_odds(places)
        return odds

    @cached_property
    def worst_answer_odds(self) -> Fraction:
        """The highest `answer_odds` of any protected answer or score."""
        protected = (q.id for q in (*self.asked, *self.scores) if not q.direct)
        return max(map(self.answer_odds, protected), default=Fraction(1))

    def answer_epsilon(self, id: str) -> float:
        """The limit to state for one answer."""
        return math.log(self.answer_odds(id))

    @cached_property
    def design(self) -> str:
        """The fingerprint of questions, options, coins and structure. Wording is no part of it."""
        every = (*self.asked, *self.scores)
        shapes = [[q.id, q.type, q.optional, [o.id for o in q.options]] for q in every]
        coins = [list(part.describe().values()) for part in self.parts]
        structure = [
            [q.id for q in self.direct],
            [[q.id, *_facts(q.show_if)] for q in self.asked if q.show_if],
            [[score.id, score.items, score.at_least] for score in self.scores],
            [section.questions for section in self.sections],
            [grid.questions for grid in self.grids],
            [q.id for q in self.asked if q.shuffle],
        ]
        rules = [
            [[q.id, o.id, *o.flags] for q in self.asked for o in q.options if any(o.flags)],
            [q.id for q in self.asked if q.reverse],
            [[at, *_facts(each.end_if)] for at, each in enumerate(self.sections) if each.end_if],
        ]
        # Parts that a survey does not use are left out, so that earlier fingerprints stand.
        used = 4 if any(rules) else 3 if any(structure) else 2
        return _digest([shapes, coins, structure, rules][:used])

    @cached_property
    def pin(self) -> str:
        """What an embed holds a collector to: the design, and all wording that no coins cover."""
        direct = {question.id for question in self.direct}
        if not direct and not self.strings:
            return self.design
        wording = [
            [[q.text, q.hint, [option.text for option in q.options]] for q in self.direct],
            [[s.title, s.text] for s in self.sections if direct.intersection(s.questions)],
            [[g.text, g.hint] for g in self.grids if direct.intersection(g.questions)],
        ]
        return _digest([self.design, self.language, *wording, self.strings])

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each question's cells lie in a row of marks. The direct ones come last."""
        found = spans((question.id, len(question.cells)) for question in self.reported)
        return {id: slice(span.start, span.stop) for id, span in found.items()}

    @cached_property
    def cells(self) -> int:
        return sum(len(question.cells) for question in self.reported)

    @cached_property
    def languages(self) -> list[str]:
        """The survey's own language, then every other that some wording is given in."""
        texts = [self.title, self.description, self.consent]
        for question in self.asked:
            texts += [question.text, question.hint, *(option.text for option in question.options)]
        texts += [text for section in self.sections for text in (section.title, section.text)]
        texts += [text for grid in self.grids for text in (grid.text, grid.hint)]
        tags = [tag for text in texts if isinstance(text, dict) for tag in text]
        return list(dict.fromkeys([self.language, *tags, *self.strings]))

    @property
    def survey(self) -> "Survey":
        """Itself, so that whatever takes a survey also takes what `load_survey` returns."""
        return self

    def wording(self, id: str) -> str:
        """A question's text in the survey's own language. An item's follows that of its grid."""
        grids = [grid.text for grid in self.grids if id in grid.questions]
        return " ".join(in_language(t, self.language) for t in (*grids, self.question(id).text))

    def labels(self, id: str) -> dict[str, str]:
        """The words for each answer that a question may get, by its id."""
        own = {each.id: in_language(each.text, self.language) for each in self.question(id).options}
        return {"yes": "Yes", "no": "No", SKIP: "Prefer not to say", NOT_ASKED: "Not asked"} | own

    def in_words(self, condition: Condition, *, by_id: bool = False) -> str:
        """A condition, such as: role is staff or guest, and age is 18 to 99."""

        def word(branch: Branch) -> str:
            gate, labels = self.question(branch.question), self.labels(branch.question)
            answers = [
                id if by_id or gate.type == "number" else f"“{labels[id]}”" for id in branch.options
            ]
            start = gate.gate_options.index(branch.options[0])
            run = gate.choices[start : start + len(answers)] == branch.options
            if gate.scored and run and len(answers) > 3:
                answers = [f"{answers[0]} to {answers[-1]}"]
            return f"{gate.id if by_id else f'“{self.wording(gate.id)}”'} is {' or '.join(answers)}"

        return "; or ".join(", and ".join(map(word, clause)) for clause in clauses(condition))

    def part(self, id: str) -> Part:
        """The part that hides this question."""
        if id in self._parts:
            return self._parts[id]
        if self.question(id).direct:
            raise Refusal(f"Question {id!r} is direct, so it has no coins.")
        raise Refusal(f"Question {id!r} is an item of a score. It never leaves the device.")

    def channel(self, id: str) -> Channel:
        """What becomes of this question's answer, or of each of its boxes, taken alone."""
        if self.question(id).direct:
            return Channel.direct(self.question(id).answers[0])
        return self.part(id).channel(id)

    def pair_signal(self, one: str, other: str) -> float:
        """`Mechanism.pair_signal` of two questions, or of two boxes of one checklist."""
        part = self.part(one)
        if part is not self.part(other):
            return 1.0
        return float(part.mechanism.pair_signal(part.places[one][0], part.places[other][-1]))

    @cached_property
    def _parts(self) -> dict[str, Part]:
        return {question.id: part for part in self.parts for question in part.questions}

    def randomize(self, truths: Mapping[str, ArrayLike], source: Source = SYSTEM) -> Marks:
        """Noisy marks for many people: a row a person, laid out as `columns` says.

        `truths` has an array for each of `reported`, with an entry a person: a bool (yes/no), an
        option number (choice, scale), a row of bools (checklist) or a float (number).
        """
        blocks = {question.id: question.mark(truths[question.id]) for question in self.direct}
        for part in self.parts:
            marks = part.randomize(truths, source)
            for id, span in spans((q.id, len(q.cells)) for q in part.questions).items():
                blocks[id] = marks[:, span.start : span.stop]
        return np.hstack([blocks[question.id] for question in self.reported])

    def write(self, marks: Marks) -> dict[str, Answer]:
        """One row of noisy marks as the `answers` of a response."""
        row = marks.tolist()
        return {q.id: q.write(row[self.columns[q.id]]) for q in self.reported}

    def draw(self, answers: Mapping[str, Any], source: Source = SYSTEM) -> dict[str, Answer]:
        """One person's response, from their true answers as they would type them.

        An answer to a follow-up that they are not shown is ignored. Raises `NotEligible` if their
        answers end the survey early.
        """
        for id in answers:
            if self.question(id).items:
                raise Refusal(f"{id!r} is a score, which is worked out from its items.")
        given = self.walk(lambda question: answers.get(question.id))
        return self.write(self.randomize(self.resolve(given), source)[0])


def survey_of(given: Any) -> Survey:
    """The survey itself, from it or from what `load_survey` returns."""
    survey: Survey = getattr(given, "survey", given)
    check_type(survey, Survey, "survey", "what load_survey returns")
    return survey


def _facts(condition: Condition) -> list[Any]:
    if isinstance(condition, Branch):
        return [condition.question, condition.options]
    return [[list(map(_facts, clause)) for clause in clauses(condition)]]


def _digest(facts: list[Any]) -> str:
    return hashlib.sha256(json.encode(facts)).hexdigest()[:32]
