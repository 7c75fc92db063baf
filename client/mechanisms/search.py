"""Choosing the steps and sizes of linked answers, so that the fewest respondents are needed.

A survey needs as many people as its least precise question, so the search lowers the highest
importance times variance. It moves among whole numbers, does a bounded amount of work, and takes a
move only for a gain far above rounding noise, so every platform makes the same choice.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from client import limits
from client.chance import odds_within
from client.mechanisms.aim import Aim
from client.mechanisms.linked import Linked
from client.mechanisms.linked_coins import LinkedCoins
from client.mechanisms.linked_dice import LinkedDice
from client.mechanisms.members import Member
from client.mechanisms.protocol import FAINT_SIGNAL
from client.mechanisms.ramps import Ramp, root

Members = tuple[Member, ...]

GAIN = 1e-6
_OTHERS = 0.02  # The least precise question may lose 1% where the others' variance falls by 40%.
_TRIES, _WORK = 160, 600_000  # Designs, and their kinds of answer times their greatest distance.
_SET_SHARES = (0.2, 0.3, 0.4, 0.5)


class Limit(NamedTuple):
    """The most epsilon for the answers at these places, changing together."""

    places: tuple[int, ...]
    epsilon: float


@dataclass(frozen=True)
class Demand:
    """One answer's call on the budget. Without `sets`, it is reported as one of its cells."""

    cells: int
    aim: Aim
    importance: float = 1.0
    sets: bool = True


class Choice(NamedTuple):
    """Each answer's step and size, and its score: its importance times its variance."""

    members: Members
    scores: tuple[float, ...]


def link(members: Sequence[Member], within: Sequence[Limit], total: float) -> Linked:
    """The best weights for these steps and sizes. Every answer needs a limit of its own."""
    members = _reduced(members)
    within = [each for each in within if len(each.places) == 1 or each.epsilon < total]
    spans = {(sum(members[i].step for i in places), epsilon) for places, epsilon in within}
    plain = set(members) == {Member()} and len(members) <= limits.BOXES
    slope = min(epsilon / span for span, epsilon in spans)
    if plain and slope >= limits.LEAST_EPSILON:
        coins = LinkedCoins.within(slope, total=total, answers=len(members))
        if len(members) == 1 or abs(coins.pair_signal(0, 1)) >= FAINT_SIGNAL:
            return coins
    steepest = [(span, epsilon) for span, epsilon in spans if epsilon / span < 1.01 * slope]
    growth = min(root(odds_within(epsilon), span) for span, epsilon in steepest)
    weights = Ramp(Counter(members), slope, total).weights(growth, odds_within(total))
    return LinkedCoins(tuple(weights)) if plain else LinkedDice.weighted(members, weights)


@lru_cache(maxsize=256)  # A server reads the same files again and again.
def choose(demands: tuple[Demand, ...], within: tuple[Limit, ...], total: float) -> Choice:
    """Answers alike in demand and limits get the same step and size."""
    own = {places[0]: epsilon for places, epsilon in within if len(places) == 1}
    joint = [each for each in within if len(each.places) > 1 and each.epsilon < total]
    keys = [
        (demand, own[place], tuple(place in each.places for each in joint))
        for place, demand in enumerate(demands)
    ]
    counts = Counter(keys)
    kinds = [_Kind(demand, epsilon, count) for (demand, epsilon, _), count in counts.items()]
    sums = [
        Limit(tuple(i for i, key in enumerate(counts) if key[2][j]), each.epsilon)
        for j, each in enumerate(joint)
    ]
    search = _Search(kinds, sums, total)
    best, numbers = search.run(), {key: number for number, key in enumerate(counts)}
    scores = search.known[_reduced(best)]
    return Choice(
        _reduced([best[numbers[key]] for key in keys]), tuple(scores[numbers[key]] for key in keys)
    )


def cost(scores: Sequence[float]) -> float:
    """What is minimised: the logarithm of the highest score, and a little of all the others'."""
    return math.log(max(scores)) + _OTHERS * sum(map(math.log, scores)) / len(scores)


def _reduced(members: Sequence[Member]) -> Members:
    unit = math.gcd(*(member.step for member in members))
    return tuple(Member(cells, size, step // unit) for cells, size, step in members)


class _Kind(NamedTuple):
    demand: Demand
    epsilon: float
    answers: int

    def size(self, share: float) -> int:
        return max(1, math.floor(share * self.demand.cells + 0.4) if self.demand.sets else 1)


class _Search:
    """Steps are balanced for a few sizes of set, and the best design is then nudged.

    A design has a member for each kind of answer. `sums` are limits on whole kinds together.
    """

    def __init__(self, kinds: list[_Kind], sums: list[Limit], total: float) -> None:
        self.kinds, self.sums, self.total = kinds, sums, total
        answers = sum(kind.answers for kind in kinds)
        self.longest = min(48, max(8, 1024 // answers))
        self.tries = min(_TRIES, _WORK // (len(kinds) * answers * self.longest))
        self.known: dict[Members, list[float]] = {}
        self.best, self.least = Members(), math.inf

    def run(self) -> Members:
        shares = (1 / (1 + math.exp(self.total)), *_SET_SHARES)
        for sizes in dict.fromkeys(tuple(k.size(share) for k in self.kinds) for share in shares):
            self._balance(sizes)
        self._fill()
        before = None
        while before != self.best:
            before = self.best
            for place in range(len(self.kinds)):
                for design in self._neighbours(place):
                    if len(self.known) >= self.tries:
                        return self.best
                    self._try(design)
        return self.best

    def _balance(self, sizes: Sequence[int]) -> None:
        """Variance goes roughly as 1 / step**2, so a few corrections bring the kinds level."""
        wanted = [kind.epsilon for kind in self.kinds]
        for turn in range(4):
            scores = self._try(self._design(sizes, wanted))
            wanted = [w * s ** (0.4 if turn else 0.45) for w, s in zip(wanted, scores, strict=True)]
            scale = min(kind.epsilon / w for kind, w in zip(self.kinds, wanted, strict=True))
            wanted = [scale * each for each in wanted]

    def _fill(self) -> None:
        """Where a tight limit holds one kind back, the others may have more at little cost."""
        sizes, slope = [each.size for each in self.best], self._slope(self.best)
        wanted = [slope * each.step for each in self.best]
        for factor in (1.2, 1.5, 2, 3, 5, 8, 16, 32, 128):
            raised = [min(factor * w, k.epsilon) for k, w in zip(self.kinds, wanted, strict=True)]
            for places, epsilon in self.sums:
                if sum(raised[i] * self.kinds[i].answers for i in places) > epsilon:
                    raised = [wanted[i] if i in places else r for i, r in enumerate(raised)]
            self._try(self._design(sizes, raised))

    def _neighbours(self, place: int) -> Iterator[Members]:
        """The best design with one kind changed. A new size keeps that kind's precision."""
        (cells, size, step), demand = self.best[place], self.kinds[place].demand
        moves = [(size, step + by) for by in (-1, 1, -2, 2, -4, 4) if len(self.kinds) > 1]
        stride = max(1, size // 8)
        for other in (size - stride, size + stride) if demand.sets else ():
            if 1 <= other <= cells / 2:
                ratio = size * (cells - size) / (other * (cells - other))
                moves += [(other, step), (other, math.floor(step * math.sqrt(ratio) + 0.4))]
        for move in moves:
            design = (*self.best[:place], Member(cells, *move), *self.best[place + 1 :])
            if move[1] >= 1 and self._distance(design) <= limits.DISTANCE:
                yield design

    def _design(self, sizes: Sequence[int], wanted: Sequence[float]) -> Members:
        """Whole steps in about these proportions, which are epsilons within each kind's limit."""
        spent = sum(w * kind.answers for kind, w in zip(self.kinds, wanted, strict=True))
        unit = min(max(wanted) / self.longest, *wanted)
        unit = max(unit, spent / (limits.DISTANCE / 2))
        steps = [
            max(1, math.floor(min(w / unit + 0.6, kind.epsilon / unit) + GAIN))
            for kind, w in zip(self.kinds, wanted, strict=True)
        ]
        return tuple(map(Member, (kind.demand.cells for kind in self.kinds), sizes, steps))

    def _distance(self, design: Members) -> int:
        return sum(each.step * kind.answers for each, kind in zip(design, self.kinds, strict=True))

    def _slope(self, design: Members) -> float:
        """The most that the logarithm of the weights may fall in one step."""
        steps = [each.step * kind.answers for each, kind in zip(design, self.kinds, strict=True)]
        return min(
            *(kind.epsilon / each.step for each, kind in zip(design, self.kinds, strict=True)),
            *(epsilon / sum(steps[i] for i in places) for places, epsilon in self.sums),
            math.inf,
        )

    def _try(self, design: Members) -> list[float]:
        """Each kind's importance times variance. The design is kept if it is the best so far."""
        reduced = _reduced(design)
        if reduced not in self.known:
            members = Counter[Member]()
            for member, kind in zip(reduced, self.kinds, strict=True):
                members[member] += kind.answers
            hits = Ramp(members, self._slope(reduced), self.total).hits
            scores = self.known[reduced] = [
                demand.importance * demand.aim.variance(*each.rates(hits[each]), each.size)
                for each, (demand, _, _) in zip(reduced, self.kinds, strict=True)
            ]
            if cost(scores) < self.least - GAIN:
                self.best, self.least = design, cost(scores)
        return self.known[reduced]
