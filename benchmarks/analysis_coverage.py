"""How often each analysis's 95% interval covers the truth, from a fixed seed.

Run `python -m benchmarks.analysis_coverage`. Runs in which an analysis gives no interval are
counted apart.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import estimator
from client import Refusal
from collector.cli.common import emit
from estimator import Design
from estimator.inference.sequence import anytime_shares
from estimator.inference.share import shares

SIZES, A, B = (100, 1000), 0.8, 0.2
COINS = Design(yes_given_yes=A, yes_given_no=B)

Random = np.random.Generator
Trial = tuple[Mapping[str, Any], float]
"""A result row, and the truth that its interval should hold."""


def noisy(random: Random, true: Any) -> Any:
    return random.random(len(true)) < np.where(true, A, B)


def count(random: Random, n: Any, share: Any) -> Any:
    return random.binomial(n, B + (A - B) * share)


def weights(random: Random, n: int) -> Trial:
    heavy = random.random(n) < 0.2
    reports = noisy(random, random.random(n) < np.where(heavy, 0.04, 0))
    return estimator.estimate(reports, COINS, weights=np.where(heavy, 4, 1))[-1], 0.02


def clusters(random: Random, n: int) -> Trial:
    cluster = np.arange(n) % 20
    reports = noisy(random, random.random(n) < random.beta(2, 6, 20)[cluster])
    return estimator.estimate(reports, COINS, clusters=cluster, strata=cluster % 4)[-1], 0.25


def post_strata(random: Random, n: int) -> Trial:
    sizes, true = np.array([7, 2, 1]) * n // 10, np.array([0.05, 0.2, 0.4])
    stratum = np.repeat(np.arange(3), sizes)
    reports = noisy(random, random.random(len(stratum)) < true[stratum])
    found = estimator.estimate(reports, COINS, post_strata=stratum, population={0: 1, 1: 1, 2: 1})
    return found.rows[-1], true.mean()


def villages(planned: bool) -> Callable[[Random, int], Trial]:
    """Forty villages, whose true shares have a mean of 30% and an intraclass correlation of 1/6."""

    def trial(random: Random, n: int) -> Trial:
        village = np.arange(n) % 40
        reports = noisy(random, random.random(n) < random.beta(1.5, 3.5, 40)[village])
        return estimator.estimate(reports, COINS, clusters=village if planned else None)[-1], 0.3

    return trial


def raked(clustered: bool, **options: Any) -> Callable[[Random, int], Trial]:
    """Men and the old answer too seldom, and have the trait more often."""
    margins = {"male": {0: 50, 1: 50}, "old": {0: 60, 1: 40}}

    def trial(random: Random, n: int) -> Trial:
        village = np.arange(n) % 40
        data = {"male": (random.random(n) < 0.3) * 1, "old": (random.random(n) < 0.2) * 1}
        share = 0.15 + 0.2 * data["male"] + 0.2 * data["old"]
        if clustered:
            share = share + random.uniform(-0.15, 0.15, 40)[village]
        reports = noisy(random, random.random(n) < share)
        plan = {"rake": margins, "clusters": village if clustered else None, **options}
        return estimator.estimate(reports, COINS, data=data, **plan)[-1], 0.33

    return trial


def most_of_a_school(random: Random, n: int) -> Trial:
    school = np.arange(n * 10 // 9) % 10 < 3
    reports = noisy(random, random.permutation(school)[:n])
    return estimator.estimate(reports, COINS, fpc=school.size)[-1], school.mean()


def difference(first: float, second: float) -> Callable[[Random, int], Trial]:
    def trial(random: Random, n: int) -> Trial:
        counts = [count(random, n // 2, share) for share in (first, second)]
        return estimator.compare_counts(counts, [n // 2] * 2, COINS)[-1], first - second

    return trial


def weighted_difference(random: Random, n: int) -> Trial:
    small = np.arange(n) % 5 == 0
    reports = noisy(random, random.random(n) < np.where(small, 0.1, 0.3))
    result = estimator.compare(reports, COINS, by=small, weights=random.uniform(1, 4, n))
    return result[-1], 0.2


def correlation(both_noisy: bool) -> Callable[[Random, int], Trial]:
    def trial(random: Random, n: int) -> Trial:
        true = random.random(n) < 0.3
        other = np.where(random.random(n) < 0.4, true, random.random(n) < 0.3)
        second = (noisy(random, other), COINS) if both_noisy else (other,)
        return estimator.correlate(noisy(random, true), COINS, *second)[-1], 0.4

    return trial


def dodgers(random: Random, n: int) -> Trial:
    arms = Design.coins(truth=0.5, yes=[0.9, 0.1])
    counts = random.binomial(n // 2, 0.9 * (arms.yes_given_no + 0.5 * 0.2))
    return estimator.dodgers_counts(counts, [n // 2] * 2, arms)["dodging"], 0.1


CASES: dict[str, tuple[Callable[[Random, int], Trial], int]] = {
    "share of 2%, weights": (weights, 2000),
    "share, 20 clusters in 4 strata": (clusters, 2000),
    "share, post-stratified": (post_strata, 4000),
    "share, 40 villages": (villages(True), 2000),
    "share, 40 villages, with no plan": (villages(False), 2000),
    "share, raked to two margins": (raked(False), 2000),
    "share, raked and trimmed at 3": (raked(False, trim=3), 2000),
    "share, raked, 40 villages": (raked(True), 2000),
    "share, 90% of a school": (most_of_a_school, 2000),
    "difference, 30% and 20%": (difference(0.3, 0.2), 500),
    "difference, 2% and 2%": (difference(0.02, 0.02), 500),
    "difference, weights": (weighted_difference, 1000),
    "correlation, one noisy": (correlation(False), 1000),
    "correlation, both noisy": (correlation(True), 1000),
    "share who dodge": (dodgers, 500),
}


def coverage(trial: Callable[[Random, int], Trial], runs: int, n: int) -> str:
    random, held = np.random.default_rng(n), []
    for _ in range(runs):
        try:
            row, truth = trial(random, n)
        except Refusal:
            continue
        if row["low"] is not None:
            held.append(row["low"] <= truth <= row["high"])
    declined = f" ({1 - len(held) / runs:.1%} none)" if len(held) < runs else ""
    return f"{np.mean(held):.1%}{declined}"


def peeking(interval: Callable[..., Any], runs: int, n: int, share: float = 0.2) -> str:
    """The share of surveys whose interval held the truth after every single response."""
    reports = count(np.random.default_rng(n), np.ones((runs, n), int), share)
    states, which = np.unique(
        reports.cumsum(axis=1) + 1j * np.arange(1, n + 1), return_inverse=True
    )
    found = interval(states.real, states.imag, A, B)
    held = ((found.low <= share) & (share <= found.high))[which.reshape(runs, n)]
    return f"{held.all(axis=1).mean():.1%}"


def main() -> None:
    rows = [
        {"interval": name, "runs": runs} | {f"n = {n}": coverage(trial, runs, n) for n in SIZES}
        for name, (trial, runs) in CASES.items()
    ]
    for name, interval in (("anytime", anytime_shares), ("ordinary", shares)):
        row = {"interval": f"{name}, checked after every report", "runs": 2000}
        rows.append(row | {f"n = {n}": peeking(interval, 2000, n) for n in SIZES})
    emit(rows, "table")


if __name__ == "__main__":
    main()
