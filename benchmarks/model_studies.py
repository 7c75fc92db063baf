"""Simulated studies with a known truth, and a count of what models conclude from them."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from client import Coins, Survey, parse_survey
from estimator import Responses
from estimator.data.tally import Patterns

Random = np.random.Generator
Outcomes = Iterator[tuple[str, bool | float | None]]
"""By name: whether something happened, an estimate's error, or None for want of a figure."""
Cases = Mapping[str, Callable[[Random], Outcomes]]

COINS = Coins(truth=0.6, yes=0.5)


def noisy(random: Random, shares: Any) -> Any:
    return COINS.randomize(random.random(len(shares)) < shares, random.bytes)


def two_groups(random: Random, first: float, second: float, n: int, small: int = 0) -> pd.DataFrame:
    """The groups are equal, unless the second has the size `small`."""
    later = np.arange(n) < (small or n // 2)
    y = noisy(random, np.where(later, second, first))
    return pd.DataFrame({"y": y, "g": np.where(later, "b", "a")})


def clustered(random: Random, arms: list[int], spread: float, share: float, icc: float) -> Any:
    """Arms of so many clusters of about 50, whose log sizes have the sd `spread`."""
    arm = np.repeat(list("abcd")[: len(arms)], arms)
    sizes = np.ceil(50 * random.lognormal(-(spread**2) / 2, spread, arm.size)).astype(int)
    school, total = np.repeat(np.arange(arm.size), sizes), 1 / max(icc, 1e-9) - 1
    shares = random.beta(share * total, (1 - share) * total, arm.size)[school]
    return pd.DataFrame({"y": noisy(random, shares), "g": arm[school], "school": school})


@cache
def survey_of(questions: int, budget: float, follow_up: bool = False) -> Survey:
    """Yes/no questions q0, q1 and so on, and an optional scale. A low budget links them."""
    text = f'id = "s"\ntitle = "S"\nbudget = {budget}\n[groups]\nsex = ["f", "m"]\n'
    for number in range(questions - 1):
        text += f'[[questions]]\nid = "q{number}"\ntext = "?"\n'
        text += 'show_if = { q0 = "yes" }\n' * (follow_up and number == 1)
    text += '[[questions]]\nid = "mood"\ntext = "?"\ntype = "scale"\noptional = true\n'
    return parse_survey(text + 'options = ["1", "2", "3", "4", "5"]').survey


def responses_of(random: Random, survey: Survey, truths: list[dict[str, Any]]) -> Responses:
    """From some true answers of women and of men. The other answers are unrelated to those."""
    groups = []
    for sex, own in zip("fm", truths, strict=True):
        n = len(next(iter(own.values())))
        others = {id: random.random(n) < 0.2 for id in survey.columns}
        marks = survey.randomize(others | {"mood": random.integers(0, 5, n)} | own, random.bytes)
        groups.append(Patterns({"sex": sex}, marks, np.ones(n, np.int64)))
    return Responses.from_patterns(survey, groups)


def significant(row: Any) -> bool | None:
    return None if row["p"] is None else row["p"] < 0.05


def covers(row: Any, truth: float) -> bool | None:
    if row["low"] is None and row["high"] is None:
        return None
    low, high = (math.nan if row[end] is None else row[end] for end in ("low", "high"))
    return not (truth < low or truth > high)


def summary(case: str, trial: Callable[[Random], Outcomes], runs: int) -> Iterator[str]:
    """How often each thing happened, or its root mean squared error, among runs with a figure."""
    outcomes: dict[str, list[Any]] = defaultdict(list)
    for seed in range(runs):
        for name, outcome in trial(np.random.default_rng([seed, *case.encode()])):
            outcomes[name].append(outcome)
    for name, each in outcomes.items():
        given = np.array([outcome for outcome in each if outcome is not None])
        rate = given.dtype == np.bool_
        figure = f"{given.mean():.1%}" if rate else f"{np.sqrt(np.mean(given**2)):.3f}"
        none = 1 - given.size / len(each)
        yield f"{name} {figure}" + f" ({none:.1%} none)" * (none > 0)


def run(tables: Mapping[str, Cases]) -> None:
    """The command's arguments are the number of runs, and words that choose tables or cases."""
    runs, *chosen = sys.argv[1:] or ["1000"]
    for name, cases in tables.items():
        for case, trial in cases.items():
            if not chosen or any(words in f"{name}: {case}" for words in chosen):
                figures = "; ".join(summary(case, trial, int(runs)))
                print(f"{name}: {case}\n    {figures}", flush=True)
