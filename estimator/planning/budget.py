"""Fitting a survey to a budget as `tune` does: for its assumed truth, written coins included."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from msgspec.structs import replace as replace_keys

from client import limits
from client.mechanisms.aim import Aim
from client.mechanisms.coins import Coins
from client.question import Question
from client.surveyfile.allowance import DEFAULT_BUDGET, Allowance, own_total
from client.surveyfile.fitting import fit
from client.surveyfile.format import QuestionEntry
from estimator.planning.population import truth_of
from estimator.planning.tuning import lopsided


def within(
    asked: Sequence[Allowance],
    budget: float | None,
    divide: Callable[[Sequence[Allowance], float], list[Allowance]],
) -> list[Allowance]:
    """`divide` the budget. With none, what sets no coins first shares 3, and then all share 10."""
    if budget is not None:
        return divide(asked, budget)
    shared = divide([each for each in asked if not each.written], DEFAULT_BUDGET)
    return divide([*(each for each in asked if each.written), *shared], limits.EPSILON)


def tuned(
    asked: Sequence[Allowance],
    budget: float,
    prevalence: float,
    inflation: Mapping[str, float],
    *,
    link: bool,
) -> list[Allowance]:
    """The best allowances within those asked for, with the steps and sizes of linked sets."""
    known: dict[tuple[str, int], Aim] = {}

    def aims(question: Question, entry: QuestionEntry) -> Aim:
        key = question.id, len(question.cells)
        if key not in known:
            aim = truth_of(question, entry, prevalence).aim
            known[key] = replace(aim, inflation=inflation.get(question.id, 1))
        return known[key]

    fitted = fit(asked, budget, aims, narrowed, link=link)
    return [each.chosen(aims) if len(each.entries) > 1 else each for each in fitted]


def narrowed(allowance: Allowance, total: float) -> Allowance:
    """The allowance with no more than `total` to spend. Lopsided coins keep both their limits."""
    first = allowance.entries[0]
    if total >= allowance.total or first.coins is None:
        return allowance.narrowed(total)
    a, b = allowance.build().mechanism.rates
    most = Coins.within(total).odds
    coins = lopsided(min(a / b, most), min((1 - b) / (1 - a), most))
    written = {"truth": float(coins.truth), "yes": float(coins.yes)}
    return replace(allowance, entries=(replace_keys(first, coins=written),), total=total)


def even_split(asked: Sequence[Allowance], budget: float) -> list[Allowance]:
    """Separate coins and equal epsilons. What one question may not take goes to the others."""
    alone = []
    for each in asked:
        share = max(each.total / len(each.entries), limits.LEAST_EPSILON)
        for entry, question in zip(each.entries, each.asked, strict=True):
            alone.append(Allowance((entry,), (question,), min(own_total(entry), share)))
    shared: list[Allowance] = []
    for each in sorted(alone, key=lambda each: each.total):
        rest = (budget - math.fsum(done.total for done in shared)) / (len(alone) - len(shared))
        shared.append(narrowed(each, max(rest, limits.LEAST_EPSILON)))
    return shared
