"""How often models' 95% intervals hold the truth: `python -m benchmarks.model_coverage`.

Every simulation is seeded. A run that gives no interval counts in `none`, not in the coverage.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from client import Coins, Survey, parse_survey
from collector.cli.common import emit
from estimator import Responses, analyse, regress
from estimator.data.tally import Patterns
from estimator.output.rows import Row

Trial = Iterator[tuple[str, Any, float]]
"""Each interval's name, its row, and the truth."""

COINS = Coins(truth=2 / 3, yes=0.5)
ACTS = ["a", "b", "c"]


def villages(random: np.random.Generator, count: int, size: int, sd: float, raked: bool) -> Trial:
    """One covariate differs between people, and one only between villages."""
    village = np.repeat(np.arange(count), random.integers(size // 2, size * 3 // 2 + 1, count))
    male, remote = random.random(village.size) < 0.4, village % 2
    odds = -1.2 + 0.6 * male + 0.5 * remote + random.normal(0, sd, count)[village]
    y = COINS.randomize(random.random(odds.size) < expit(odds), random.bytes)
    data = pd.DataFrame({"y": y, "sex": np.where(male, "m", "f"), "remote": remote, "v": village})
    margins = {"sex": {"f": 1, "m": 1}} if raked else None
    fit = regress("y ~ sex + remote + (1|v)", COINS, data=data, rake=margins)
    yield "within", fit["sex[T.m]"], 0.6
    yield "between", fit["remote"], 0.5
    yield "sd", fit["sd(v)"], sd
    weights = fit.model.sample.weighting.weights
    shares = np.bincount(village, weights * expit(odds)) / np.bincount(village, weights)
    for row in fit.clusters():
        yield "a cluster", row, shares[int(row.group)]


def survey_of(questions: int, total: float) -> Survey:
    """Three acts and an optional scale, among further questions. A low total links them."""
    text = f'id = "s"\ntitle = "S"\nbudget = {total}\n[groups]\nsex = ["f", "m"]\n'
    for id in [*ACTS, *(f"q{number}" for number in range(questions - 4))]:
        text += f'[[questions]]\nid = "{id}"\ntext = "?"\n'
    text += '[[questions]]\nid = "mood"\ntext = "?"\ntype = "scale"\noptional = true\n'
    return parse_survey(text + 'options = ["1", "2", "3", "4", "5"]').survey


def sheets(random: np.random.Generator, survey: Survey, n: int) -> Trial:
    """Which acts a person has, given any, depends on the covariate too. So does declining."""
    whole, means = [], []
    for male, sex in enumerate("fm"):
        truths = {id: random.random(n // 2) < 0.2 for id in survey.columns}
        acts = random.random((n // 2, 3)) < 0.2 + 0.4 * male
        acts[np.arange(n // 2), random.integers(0, 3, n // 2)] = True
        acts &= random.random((n // 2, 1)) < expit(-0.8 + 0.6 * male)
        chances, declining = softmax(np.arange(5) * (0.5 * male - 0.3)), 0.1 + 0.1 * male
        mood = random.choice(6, n // 2, p=[*chances * (1 - declining), declining])
        means.append(chances @ np.arange(5))
        marks = survey.randomize(
            truths | dict(zip(ACTS, acts.T, strict=True)) | {"mood": mood}, random.bytes
        )
        whole.append(Patterns({"sex": sex}, marks, np.ones(n // 2, np.int64)))
    responses = Responses.from_patterns(survey, whole)
    yield "share of any", analyse(responses, any_of=ACTS)[0], expit([-0.8, -0.2]).mean()
    yield "slope of any", regress("any_of(a, b, c) ~ sex", responses)[1], 0.6
    yield "slope of a mean", regress("mood ~ sex", responses)[1], means[1] - means[0]


def coverage(case: str, trial: Callable[[np.random.Generator], Trial], runs: int) -> Row:
    held: dict[str, list[bool | None]] = defaultdict(list)
    for seed in range(runs):
        for name, row, truth in trial(np.random.default_rng(seed)):
            held[name].append(None if row.low is None else row.low <= truth <= (row.high or np.inf))
    found = {"case": case}
    for name, outcomes in held.items():
        none = outcomes.count(None) / len(outcomes)
        found[name] = f"{np.mean([each for each in outcomes if each is not None]):.1%}"
        found[name] += f" ({none:.1%} none)" if none else ""
    return found


def main(runs: int) -> None:
    rows = []
    for count, size, sd, raked in (
        (40, 32, 1, False),
        (40, 32, 1, True),
        (40, 32, 0.3, False),
        (40, 32, 0, False),
        (8, 100, 0.7, False),
    ):
        case = f"{count} of about {size}, sd {sd}{', raked' if raked else ''}"
        trial = partial(villages, count=count, size=size, sd=sd, raked=raked)
        rows.append(coverage(case, trial, runs))
    emit(rows, "table")
    rows = []
    for questions, total, n in (4, 6, 1000), (4, 3, 2000), (10, 5, 5000):
        trial = partial(sheets, survey=survey_of(questions, total), n=n)
        rows.append(coverage(f"{questions} questions, total {total}, n = {n:,}", trial, runs))
    emit(rows, "table")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 500)
