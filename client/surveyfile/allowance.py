"""What a part of a survey may spend, and the best mechanism within that."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from msgspec import structs

from client import limits
from client.errors import Refusal
from client.mechanisms import Coins, Die, Mechanism
from client.mechanisms.aim import Aim
from client.mechanisms.members import Member
from client.mechanisms.search import Choice, Demand, Limit, choose, link
from client.question import Question
from client.survey import Part, spans
from client.surveyfile.entries import DEFAULT_EPSILON as DEFAULT_EPSILON
from client.surveyfile.entries import coins_of, number_options
from client.surveyfile.format import QuestionEntry
from client.surveyfile.schema import naming

DEFAULT_CHECKLIST_TOTAL = 3.0
DEFAULT_BUDGET = 3.0  # Shared by the questions that set no coins, in a file that sets no budget.
DEFAULT_PREVALENCE = 0.2

Aims = Callable[[Question, QuestionEntry], Aim]


def for_mean(entry: QuestionEntry) -> bool:
    return entry.type == "number" or entry.target == "mean"


def usual_aim(question: Question, entry: QuestionEntry) -> Aim:
    """With the default truth, so that no guess in a file can change its coins."""
    if not question.exclusive:
        return Aim((DEFAULT_PREVALENCE,))
    parts = [1.0] * len(question.options) + [0.0] * (len(question.cells) - len(question.options))
    if question.type == "number":
        parts[0] = parts[len(question.options) - 1] = 0.5
    whole = sum(parts)
    return Aim(
        tuple(part / whole for part in parts), question.mean_points if for_mean(entry) else ()
    )


def own_epsilon(entry: QuestionEntry) -> float:
    """The limit for one answer to a question, or one box."""
    if entry.coins is not None:
        return coins_of(entry).epsilon
    return entry.epsilon or DEFAULT_EPSILON


def own_total(entry: QuestionEntry) -> float:
    """The limit for the whole of a question."""
    if entry.type != "checklist":
        return own_epsilon(entry)
    boxes = len(entry.options or ())
    return min(boxes * own_epsilon(entry), entry.total_epsilon or DEFAULT_CHECKLIST_TOTAL)


class JointLimit(NamedTuple):
    """The answer to `source` changes all these questions, so its `epsilon` limits them together.

    With `one_box` the source is a checklist, and only one of its boxes changes.
    It also changes those `with_coins`, whose share of its limit is already taken off `epsilon`.
    """

    source: str
    questions: tuple[str, ...]
    epsilon: float
    with_coins: tuple[str, ...] = ()
    one_box: bool = False


@dataclass(frozen=True)
class Allowance:
    """These questions may spend `total` together, and each no more than its entry allows.

    `steps` and `sizes` are by question. Where there are no steps, both are chosen.
    One that stays `apart` is never linked with others.
    """

    entries: tuple[QuestionEntry, ...]
    asked: tuple[Question, ...]
    total: float
    written: bool = False
    steps: Mapping[str, int] = field(default_factory=dict)
    sizes: Mapping[str, int] = field(default_factory=dict)
    joint: tuple[JointLimit, ...] = ()
    apart: bool = False

    @classmethod
    def of(cls, entry: QuestionEntry, question: Question) -> Self:
        """What one question asks for."""
        with naming(f"Question {entry.id!r}", "questions", entry.id):
            total = own_total(entry)
        written = (entry.coins, entry.epsilon, entry.total_epsilon) != (None, None, None)
        return cls((entry,), (question,), total, written)

    @classmethod
    def joining(cls, parts: Sequence[Self], total: float) -> Self:
        """One linked set of them all."""
        entries = tuple(_without_coins(entry) for each in parts for entry in each.entries)
        asked = tuple(question for each in parts for question in each.asked)
        return cls(
            entries, asked, total, joint=tuple(limit for each in parts for limit in each.joint)
        )

    @property
    def epsilon(self) -> float:
        """The limit for any one answer."""
        return max(map(own_epsilon, self.entries))

    @property
    def answers(self) -> int:
        return sum(len(question.answers) for question in self.asked)

    @property
    def linked(self) -> bool:
        return len(self.entries) > 1 or self.entries[0].type == "checklist"

    @cached_property
    def questions(self) -> tuple[Question, ...]:
        """With each number on its grid. Linked answers share a total as its square root."""
        share = self.total / math.sqrt(self.answers)
        return tuple(
            structs.replace(asked, options=number_options(entry, min(own_epsilon(entry), share)))
            if entry.type == "number"
            else asked
            for entry, asked in zip(self.entries, self.asked, strict=True)
        )

    def narrowed(self, total: float) -> Self:
        return replace(self, total=total) if total < self.total else self

    def chosen(self, aims: Aims = usual_aim) -> Self:
        """With the best steps and sizes for these aims."""
        members = self._choice(aims).members
        firsts = {id: members[places[0]] for id, places in self._places.items()}
        steps = {id: member.step for id, member in firsts.items()}
        sizes = {id: member.size for id, member in firsts.items() if member.size > 1}
        return replace(self, steps=steps, sizes=sizes)

    def scores(self, aims: Aims) -> Sequence[float]:
        """Each answer's importance times its variance, at best."""
        if self.linked:
            return self._choice(aims).scores
        [entry], [question], channel = self.entries, self.questions, self._alone().channel
        a, b = map(float, channel.rates)
        return [entry.weight * aims(question, entry).variance(a, b, channel.size)]

    def build(self) -> Part:
        """The most accurate part within this allowance. Coins in the file stay as written."""
        if not self.linked:
            return Part(self.questions, self._alone())
        design = self if self.steps else self.chosen()
        members = [
            Member(cells, design.sizes.get(question.id, 1), design.steps[question.id])
            for question in self.questions
            for cells in question.answers
        ]
        return Part(self.questions, link(members, self._limits, self.total))

    def check_linking(self) -> None:
        """Refuse what cannot be linked, before any work is spent on it."""
        if self.answers > limits.LINKED:
            raise Refusal(f"up to {limits.LINKED} answers can be linked, and each box counts")
        if sum(self.steps.get(q.id, 1) * len(q.answers) for q in self.asked) > limits.DISTANCE:
            raise Refusal(f"the steps of all answers may add up to {limits.DISTANCE:,} at most")
        for question in self.asked:
            most = len(question.cells) - 1 if question.type in ("choice", "scale") else 1
            if self.sizes.get(question.id, 1) > most:
                raise Refusal(f"in sizes, question {question.id!r} can have {most} at most")

    def _alone(self) -> Mechanism:
        [entry], [question] = self.entries, self.questions
        if entry.coins is not None:
            return coins_of(entry)
        if not question.exclusive:
            return Coins.within(self.total)
        size = 1 if entry.type == "number" else None
        return Die.within(self.total, options=len(question.cells), size=size)

    def _choice(self, aims: Aims) -> Choice:
        demands: list[Demand] = []
        for entry, question in zip(self.entries, self.questions, strict=True):
            aim, sets = aims(question, entry), entry.type in ("choice", "scale")
            demands += [Demand(cells, aim, entry.weight, sets) for cells in question.answers]
        return choose(tuple(demands), self._limits, self.total)

    @property
    def _places(self) -> dict[str, range]:
        return spans((question.id, len(question.answers)) for question in self.asked)

    @property
    def _limits(self) -> tuple[Limit, ...]:
        """One for each answer, and one for each set of answers that is limited as a whole."""
        found: list[Limit] = []
        where = self._places
        tick = {
            question.id: where[question.id][: question.boxes_per_tick] for question in self.asked
        }
        for entry in self.entries:
            places = where[entry.id]
            alone = [limit for limit in self.joint if limit.questions == (entry.id,)]
            each = min([own_epsilon(entry), *(limit.epsilon for limit in alone)])
            whole = min(
                [own_total(entry), *(limit.epsilon for limit in alone if not limit.one_box)]
            )
            found += [Limit((place,), each if len(places) > 1 else whole) for place in places]
            if len(tick[entry.id]) > 1:
                found.append(Limit(tuple(tick[entry.id]), each))
            if len(places) > 1 and whole < each * len(places):
                found.append(Limit(tuple(places), whole))
        for source, ids, epsilon, _, one_box in self.joint:
            own = (tick[id] if one_box and id == source else where[id] for id in ids)
            if len(ids) > 1:
                found.append(Limit(tuple(place for each in own for place in each), epsilon))
        return tuple(found)


def default_budget(asked: Sequence[Allowance]) -> float:
    """The most that a file with no budget spends: what it writes, and 3 for all the rest."""
    written = [each.total for each in asked if each.written]
    shared = DEFAULT_BUDGET if len(written) < len(asked) else 0
    return min(math.fsum(written) + shared, limits.EPSILON)


def _without_coins(entry: QuestionEntry) -> QuestionEntry:
    if entry.coins is None:
        return entry
    epsilon = min(own_epsilon(entry), limits.EPSILON)
    return structs.replace(
        entry, coins=None, epsilon=None if epsilon == DEFAULT_EPSILON else epsilon
    )
