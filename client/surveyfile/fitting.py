"""Fitting questions to a budget, so that they need as few respondents as possible.

As a rule they are all linked, and share the whole budget. What cannot join them, or does better
apart, keeps a part of its own. The budget is then divided so that the highest importance times
variance is as low as it can be: bisection finds the ceiling that it just pays for.
"""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from client import limits
from client.errors import Refusal
from client.mechanisms.search import GAIN, cost
from client.surveyfile.allowance import Aims, Allowance, own_epsilon, usual_aim
from client.surveyfile.entries import coins_of
from client.surveyfile.format import QuestionEntry

Narrowing = Callable[[Allowance, float], Allowance]

_TICKS = 10_000  # Epsilon is handed out in whole ticks, so that a tuned file reads well.
_LEAST = round(limits.LEAST_EPSILON * _TICKS)
_ROUNDS = 4
_FEW = 4  # Up to this many parts, separate coins can be as good as linked ones.


def fit(
    asked: Sequence[Allowance],
    budget: float,
    aims: Aims = usual_aim,
    narrowed: Narrowing = Allowance.narrowed,
    *,
    link: bool = True,
) -> list[Allowance]:
    """The best allowances within those asked for. Without `link`, nothing is newly linked."""
    if math.fsum(each.total for each in asked) <= budget:
        return list(asked)
    if budget < limits.LEAST_EPSILON * len(asked):
        raise Refusal(f"A budget of {budget:g} is too little for this many questions.")
    if sum(each.answers for each in asked) > limits.LINKED:
        return _scaled(next(_linkings(asked, budget)) if link else asked, budget, narrowed)
    plans = [list(asked)] if len(asked) <= _FEW or not link else []
    for plan in _linkings(asked, budget) if link else ():
        if plan not in plans:
            plans.append(plan)
    divided = [_divided(plan, budget, aims, narrowed) for plan in plans]
    costs = [cost([score for each in plan for score in each.scores(aims)]) for plan in divided]
    return next(plan for plan, own in zip(divided, costs, strict=True) if own < min(costs) + GAIN)


def _linkings(asked: Sequence[Allowance], budget: float) -> Iterator[list[Allowance]]:
    """Ways to link. Some checklists and linked sets have a total of their own below the budget.

    A checklist or a branch can join on shorter steps. Any can stay apart, or join and hold all to
    its total.
    """
    free = [each for each in asked if not each.apart and all(map(_can_link, each.entries))]
    held = [each for each in free if each.total < min(budget, _most(each))]
    sets = [each for each in held if len(each.entries) > 1 and (each.written or not each.joint)]
    least = min((each.total for each in held), default=math.inf)
    for apart, total in ((sets, math.inf), (held, math.inf), ([], least)):
        joining = [each for each in free if each not in apart]
        yield [each for each in asked if each not in joining] + _linked_sets(joining, total)


def _can_link(entry: QuestionEntry) -> bool:
    """Lopsided coins have two limits, which a linked answer cannot keep."""
    fair = entry.coins is None or sum(coins_of(entry).rates) == 1
    return fair and own_epsilon(entry) >= limits.LEAST_EPSILON


def _most(allowance: Allowance) -> float:
    """What it would spend with no limit on its total."""
    pairs = zip(allowance.entries, allowance.asked, strict=True)
    return math.fsum(own_epsilon(entry) * len(question.answers) for entry, question in pairs)


def _linked_sets(joining: Sequence[Allowance], total: float) -> list[Allowance]:
    """As few linked sets as hold them all, of about the same size."""
    count = math.ceil(sum(each.answers for each in joining) / limits.LINKED)
    linked: list[list[Allowance]] = [[] for _ in range(count)]
    room = [limits.LINKED] * count
    for each in joining:
        if max(room) < each.answers:
            linked.append([])
            room.append(limits.LINKED)
        place = room.index(max(room))
        linked[place].append(each)
        room[place] -= each.answers
    return [members[0] if len(members) == 1 else _joined(members, total) for members in linked]


def _joined(members: Sequence[Allowance], total: float) -> Allowance:
    return Allowance.joining(members, min(total, math.fsum(each.total for each in members)))


def _scaled(plan: Sequence[Allowance], budget: float, narrowed: Narrowing) -> list[Allowance]:
    """In proportion to what each asks for, where there are too many answers for a search."""
    least = limits.LEAST_EPSILON
    scale = (budget - least * len(plan)) / math.fsum(each.total for each in plan)
    return [narrowed(a, (_LEAST + math.floor(scale * a.total * _TICKS)) / _TICKS) for a in plan]


class _Claim:
    """One part's call on the budget, up to the allowance `most`.

    Its highest score is close to a power of what it spends. So that is worked out at a few points,
    and interpolated between their logarithms.
    """

    def __init__(self, most: Allowance, aims: Aims, narrowed: Narrowing) -> None:
        self.most, self._aims, self._narrowed = most, aims, narrowed
        self._ticks = math.ceil(most.total * _TICKS)
        self._scores: dict[int, float] = {}
        for ticks in (_LEAST, self._ticks // 4, self._ticks):
            self.learn(ticks)

    def spend(self, ticks: int) -> float:
        return min(ticks / _TICKS, self.most.total)

    def learn(self, ticks: int) -> None:
        ticks = max(ticks, _LEAST)
        if ticks not in self._scores:
            allowance = self._narrowed(self.most, self.spend(ticks))
            self._scores[ticks] = max(allowance.scores(self._aims))
            known, scores = np.log(sorted(self._scores.items())).T
            self._curve = np.maximum.accumulate(-scores) + GAIN * known, known

    def ticks_for(self, ceiling: float) -> int:
        """The fewest that bring the score under the ceiling, or else all that it may have."""
        return round(math.exp(np.interp(-math.log(ceiling), *self._curve)))


def _divided(
    plan: Sequence[Allowance], budget: float, aims: Aims, narrowed: Narrowing
) -> list[Allowance]:
    plan = [narrowed(each, budget) for each in plan]
    if math.fsum(each.total for each in plan) <= budget:
        return plan
    claims = [_Claim(each, aims, narrowed) for each in plan]
    for _ in range(_ROUNDS):
        for claim, ticks in _shares(claims, budget).items():
            claim.learn(ticks)
    shares = _shares(claims, budget)
    for claim in sorted(claims, key=lambda claim: -claim.most.answers):
        others = math.fsum(other.spend(shares[other]) for other in claims if other is not claim)
        shares[claim] = max(shares[claim], math.floor((budget - others) * _TICKS + 1e-9))
    return [narrowed(claim.most, claim.spend(ticks)) for claim, ticks in shares.items()]


def _shares(claims: Sequence[_Claim], budget: float) -> dict[_Claim, int]:
    """Each claim's ticks, under the lowest ceiling that the budget pays for."""
    low, high = 1e-12, 1e24
    while high > low * (1 + 1e-5):
        middle = math.sqrt(low * high)
        spent = math.fsum(claim.spend(claim.ticks_for(middle)) for claim in claims)
        low, high = (low, middle) if spent <= budget else (middle, high)
    return {claim: claim.ticks_for(high) for claim in claims}
