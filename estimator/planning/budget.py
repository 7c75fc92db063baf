"""Dividing a survey's budget so that it needs as few respondents as possible.

A survey needs as many people as its least precise question. So the aim is the lowest ceiling on
importance times variance. Under a given ceiling each part spends the least that gets it there, or
all that its own limit allows; bisection finds the ceiling at which that uses up the budget.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import pairwise

import numpy as np
from msgspec.structs import replace as replace_keys

from client import limits
from client.errors import Refusal
from client.mechanisms.coins import Coins
from client.survey import Part
from client.surveyfile.reading import Allowance
from estimator.planning.population import Truth, truth_of
from estimator.planning.precision import variance
from estimator.planning.tuning import lopsided

_TICKS = 10_000  # Epsilon is handed out in whole ticks, so that the tuned file reads well.
_LEAST = round(limits.LEAST_EPSILON * _TICKS)
_ROUNDS = 7
_BLOCKS = 6  # Kinds of yes/no question that the search for linked sets tells apart.


def narrowed(allowance: Allowance, total: float) -> Allowance:
    """The allowance with no more than `total` to spend. Lopsided coins keep both their limits."""
    if total >= allowance.total:
        return allowance
    first = allowance.entries[0]
    if first.coins is None:
        return replace(allowance, total=total)
    a, b = allowance.build().mechanism.rates
    most = Coins.within(total).odds
    coins = lopsided(min(a / b, most), min((1 - b) / (1 - a), most))
    written = {"truth": float(coins.truth), "yes": float(coins.yes)}
    return replace(allowance, entries=(replace_keys(first, coins=written),), total=total)


def truths_of(part: Part, allowance: Allowance, prevalence: float) -> list[Truth]:
    pairs = zip(part.questions, allowance.entries, strict=True)
    return [truth_of(question, entry.assume, prevalence) for question, entry in pairs]


class Claim:
    """One part's call on the budget, up to the allowance `most`.

    Its score, importance times variance, is close to a power of what it spends. So it is worked
    out from real mechanisms at a few points, and interpolated between their logarithms.
    """

    def __init__(self, most: Allowance, prevalence: float, budget: float) -> None:
        self.most, self.prevalence = narrowed(most, budget), prevalence
        self.ticks = math.ceil(self.most.total * _TICKS)
        self.scores: dict[int, float] = {}
        self.ticks_for = lru_cache(maxsize=1)(self._ticks_for)
        self.learn(0, self.ticks / 16, self.ticks / 3, self.ticks)

    def spend(self, ticks: int) -> float:
        return min(ticks / _TICKS, self.most.total)

    def learn(self, *points: float) -> None:
        for ticks in {min(max(round(each), _LEAST), self.ticks) for each in points} - {
            *self.scores
        }:
            allowance = narrowed(self.most, self.spend(ticks))
            part = allowance.build()
            pairs = zip(allowance.entries, truths_of(part, allowance, self.prevalence), strict=True)
            self.scores[ticks] = max(each.importance * variance(part, true) for each, true in pairs)
        known, scores = np.log(sorted(self.scores.items())).T
        self._curve = np.maximum.accumulate(-scores), known
        self.ticks_for.cache_clear()

    def _ticks_for(self, ceiling: float) -> int:
        """The fewest that bring the score under the ceiling, or else all that it may have."""
        return round(math.exp(np.interp(-math.log(ceiling), *self._curve)))


def divide(
    asked: Sequence[Allowance], budget: float, prevalence: float, *, link: bool
) -> list[Allowance]:
    """The best allowances within those asked for. Only single yes/no questions are newly linked."""
    if math.fsum(each.total for each in asked) <= budget:
        return list(asked)
    claim = partial(Claim, prevalence=prevalence, budget=budget)
    fixed = [claim(each) for each in asked if not (link and _linkable(each))]
    sheets = _Sheets([each for each in asked if link and _linkable(each)], claim)
    for step in range(_ROUNDS):
        ceiling = _lowest(lambda ceiling: fixed + sheets.cheapest(ceiling), budget)
        chosen = fixed + sheets.cheapest(ceiling)
        for each in chosen + (sheets.tried if step < 2 else []):
            near, doubt = each.ticks_for(ceiling), 0.1 / 2**step
            each.learn(near * (1 - doubt), near * (1 + doubt))
    ceiling = _lowest(lambda _: chosen, budget)
    ticks = {each: each.ticks_for(ceiling) for each in chosen}
    for each in sorted(ticks, key=lambda each: -len(each.most.entries)):
        others = math.fsum(other.spend(ticks[other]) for other in ticks if other is not each)
        ticks[each] = max(ticks[each], math.floor((budget - others) * _TICKS + 1e-9))
    return [narrowed(each.most, each.spend(given)) for each, given in ticks.items()]


def _lowest(claims: Callable[[float], list[Claim]], budget: float) -> float:
    """The lowest ceiling that the budget pays for."""
    low, high = 1e-12, 1e24
    if _cost(claims(high), high) > budget:
        raise Refusal(f"A budget of {budget:g} is too little for this many questions.")
    while high > low * (1 + 1e-5):
        middle = math.sqrt(low * high)
        low, high = (low, middle) if _cost(claims(middle), middle) <= budget else (middle, high)
    return high


def even_split(asked: Sequence[Allowance], budget: float) -> list[Allowance]:
    """Separate coins and equal epsilons. What one question may not take goes to the others."""
    alone = sorted(unlinked(asked, sharing=True), key=lambda each: each.total)
    shared: list[Allowance] = []
    for each in alone:
        rest = (budget - math.fsum(done.total for done in shared)) / (len(alone) - len(shared))
        shared.append(narrowed(each, max(rest, limits.LEAST_EPSILON)))
    return shared


def unlinked(asked: Sequence[Allowance], *, sharing: bool = False) -> list[Allowance]:
    """An allowance a question: its own answer's limit, or if `sharing`, its part of a set's."""
    alone = [each for each in asked if len(each.entries) == 1]
    for sheet in (each for each in asked if len(each.entries) > 1):
        total = sheet.total / len(sheet.entries) if sharing else sheet.total
        limit = max(min(sheet.epsilon, total), limits.LEAST_EPSILON)
        alone += [Allowance((entry,), limit, limit) for entry in sheet.entries]
    return alone


def _cost(claims: Sequence[Claim], ceiling: float) -> float:
    return math.fsum(each.spend(each.ticks_for(ceiling)) for each in claims)


def _linkable(allowance: Allowance) -> bool:
    first, *others = allowance.entries
    if others or first.type != "yes_no" or allowance.total < limits.LEAST_EPSILON:
        return False
    return first.coins is None or sum(allowance.build().mechanism.rates) == 1


class _Sheets:
    """The ways to link yes/no questions.

    Linked answers share one limit and one precision, so it pays to link like with like. Questions
    are put in order of importance and of their limit, and every run of neighbours is considered.
    """

    def __init__(self, free: list[Allowance], claim: Callable[[Allowance], Claim]) -> None:
        self._alone = {each.entries[0].id: claim(each) for each in free}
        self._claim, self._linked = claim, cache(self._link)
        self.tried = list(self._alone.values())
        self._orders = {self._blocks(free, axes) for axes in ((0, 1), (1, 0))}

    def cheapest(self, ceiling: float) -> list[Claim]:
        """By dynamic programming over where the runs end. Separate coins win a tie."""
        cost, plans = partial(_cost, ceiling=ceiling), []
        for blocks in sorted(self._orders):
            best: list[list[Claim]] = [[]]
            for end, block in enumerate(blocks, 1):
                ways = [best[-1] + [self._alone[id] for id in block]]
                for start in range(end):
                    run = self._linked(tuple(sorted(sum(blocks[start:end], ()))))
                    if run and all(each.scores[each.ticks] <= ceiling for each in run):
                        ways.append(best[start] + run)
                best.append(min(ways, key=cost))
            plans.append(best[-1])
        return min(plans, key=cost)

    def _link(self, ids: tuple[str, ...]) -> list[Claim]:
        members = [each.most for id, each in self._alone.items() if id in ids]
        if len(members) < 2:
            return []
        count, claims = math.ceil(len(members) / limits.LINKED), []
        for sheet in (members[start::count] for start in range(count)):
            limit = min(each.total for each in sheet)
            entries = tuple(replace_keys(each.entries[0], coins=None) for each in sheet)
            claims.append(self._claim(Allowance(entries, limit, limit * len(sheet))))
        self.tried += claims
        return claims

    @staticmethod
    def _blocks(free: list[Allowance], axes: tuple[int, int]) -> tuple[tuple[str, ...], ...]:
        """The ids in order, cut where neighbours differ most. Variance goes as 1 / epsilon**2."""
        place = {
            each.entries[0].id: (math.log(each.entries[0].importance), 2 * math.log(each.total))
            for each in free
        }
        ids = sorted(place, key=lambda id: [place[id][axis] for axis in axes])
        gaps = [(math.dist(place[a], place[b]), i) for i, (a, b) in enumerate(pairwise(ids), 1)]
        cuts = sorted(i for gap, i in sorted(gaps, reverse=True)[: _BLOCKS - 1] if gap > 1e-9)
        return tuple(tuple(ids[start:end]) for start, end in pairwise([0, *cuts, len(ids)]))
