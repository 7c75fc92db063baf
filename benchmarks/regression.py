"""Logistic regression beside statsmodels, and start-up: `python -m benchmarks.regression`.

Ours starts from a formula and a DataFrame and allows for the noise. statsmodels fits an ordinary
logit to the same reports, from a ready matrix, which is its quickest route.
"""

import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.special import expit

from client import Coins
from collector.cli.common import emit
from estimator import regress
from estimator.output.rows import Row

COINS, COVARIATES = Coins(truth=0.6, yes=0.5), 10
ESTIMATE = "estimate --count 412 --n 1000 --truth 0.6 --yes 0.5"


def seconds(job: Callable[[], object], repeat: int) -> float:
    """The best of several runs, the first of which also warms up."""
    return min(timeit.repeat(job, number=1, repeat=repeat))


def both_fits(rows: int, repeat: int, intercept: float = -1) -> tuple[float, float]:
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, COVARIATES))
    true = random.random(rows) < expit(intercept + x @ np.linspace(-0.5, 0.5, COVARIATES))
    y = COINS.randomize(true, random.bytes).astype(float)
    data = pd.DataFrame(x).add_prefix("x")
    formula, matrix = f"y ~ {' + '.join(data)}", sm.add_constant(x)
    ours = seconds(partial(regress, formula, COINS, data=data.assign(y=y)), repeat)
    return ours, seconds(lambda: sm.GLM(y, matrix, sm.families.Binomial()).fit(), repeat)


def random_intercept(copies: int, repeat: int) -> float:
    """The example's 1,277 people in 40 villages, or copies of them in further villages."""
    data = pd.read_csv(Path(__file__).parents[1] / "examples" / "villages.csv")
    data = pd.concat(data.assign(village=data.village + f"-{copy}") for copy in range(copies))
    coins = Coins(truth=2 / 3, yes=0.5)
    return seconds(partial(regress, "hunted ~ sex + age + (1|village)", coins, data=data), repeat)


def row(job: str, ours: float, peer: float | None, target: str, met: bool) -> Row:
    return {"job": job, "ours (s)": ours, "statsmodels (s)": peer, "target": target, "met": met}


def main() -> None:
    (small, small_peer), (large, large_peer) = both_fits(10**5, 7), both_fits(10**6, 3)
    (common, _), (rare, _) = both_fits(3000, 3), both_fits(3000, 3, -3.5)
    scarce, scarce_peer = both_fits(10**5, 3, -3.5)
    command = [sys.executable, "-m", "collector.cli", *ESTIMATE.split()]
    start = seconds(partial(subprocess.run, command, check=True, capture_output=True), 7)
    one, some, many = random_intercept(1, 7), random_intercept(8, 3), random_intercept(80, 2)
    rows = [
        row("100,000 by 10", small, small_peer, "half the peer's", small <= small_peer / 2),
        row("the same, a rare trait", scarce, scarce_peer, "the peer's", scarce <= scarce_peer),
        row("1,000,000 by 10", large, large_peer, "12 times the above", large <= 12 * small),
        row("3,000 by 10", common, None, "1 s", common < 1),
        row("the same, a rare trait", rare, None, "1 s", rare < 1),
        row("random intercept, 1,277 rows", one, None, "0.22 s", one <= 0.22),
        row("the same, 10,216 rows", some, None, "10 times the above", some <= 10 * one),
        row("the same, 102,160 rows", many, None, "12 times the above", many <= 12 * some),
        row("twocoin estimate --count", start, None, "0.5 s", start < 0.5),
    ]
    emit(rows, "table")


if __name__ == "__main__":
    main()
