"""Models' power, and their false positives: `python -m benchmarks.model_power [RUNS [WORDS...]]`.

Every simulation is seeded. A test is significant at 5%, and the coins are the default ones.
"""

from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from benchmarks.model_studies import (
    COINS,
    Outcomes,
    Random,
    clustered,
    covers,
    noisy,
    responses_of,
    run,
    significant,
    survey_of,
    two_groups,
)
from client import Refusal
from estimator import Design, compare, correlate, regress, regress_linear
from estimator.regression import penalty


def power(random: Random, first: float, second: float, n: int = 1000) -> Outcomes:
    """Plain maximum likelihood has Wald's test, or as in RRreg the likelihood ratio."""
    data, truth = two_groups(random, first, second, n), logit(second) - logit(first)
    fit, plain = (regress("y ~ g", COINS, data=data, penalty=each) for each in (None, "none"))
    ours, theirs = fit[1], plain[1]
    yield "compare", significant(compare("y", COINS, by="g", data=data)[-1])
    yield "regress", significant(ours)
    yield "plain, Wald", theirs.se is not None and abs(theirs.coefficient) > 1.96 * theirs.se
    yield "plain, likelihood ratio", significant(theirs)
    yield "error", ours.coefficient - truth
    yield "plain error", None if theirs.coefficient is None else theirs.coefficient - truth
    yield "penalised", fit.penalised
    yield "p and interval disagree", significant(ours) == covers(ours, 0)


def no_effect(random: Random, share: float, n: int) -> Outcomes:
    columns = {"sex": random.choice(["f", "m"], n), "age": random.normal(40, 12, n)}
    columns["faculty"] = random.choice(list("abcde"), n, p=[0.35, 0.25, 0.2, 0.15, 0.05])
    data = pd.DataFrame({"y": noisy(random, np.full(n, share)), **columns})
    fit = regress("y ~ sex + age + faculty", COINS, data=data)
    yield "sex", significant(fit["sex[T.m]"])
    yield "age", significant(fit["age"])
    yield "the smallest faculty", significant(fit["faculty[T.e]"])
    yield "all of faculty", significant(fit.joint_tests()["faculty"])
    yield "age alone", significant(regress("y ~ age", COINS, data=data)["age"])
    yield "lacks a figure", any(None in row.values() for row in fit)


def constants(random: Random, share: float, slope: float, n: int) -> Outcomes:
    """By the variance that the penalty allows a standardised number."""
    x, noise = random.normal(size=(2, n))
    data = {"y": noisy(random, expit(logit(share) + slope * x)), "x": x, "noise": noise}
    for variance in 1, 2, 4:
        with patch.object(penalty, "NUMBER_VARIANCE", variance):
            fit = regress("y ~ x + noise", COINS, data=data)
        yield f"{variance}: covers", covers(fit["x"], slope)
        yield f"{variance}: power", significant(fit["x"])
        yield f"{variance}: noise", significant(fit["noise"])


def levels(random: Random, first: float, second: float, n: int, small: int = 0) -> Outcomes:
    """By the variance that it allows a factor's levels."""
    data = two_groups(random, first, second, n, small)
    for variance in 4, 8, 16:
        with patch.object(penalty, "LEVEL_VARIANCE", variance):
            row = regress("y ~ g", COINS, data=data)[1]
        yield f"{variance}: covers", covers(row, logit(second) - logit(first))
        yield f"{variance}: significant", significant(row)


def follow_up(
    random: Random, gates: list[float], shares: list[float], budget: float, n: int = 2000
) -> Outcomes:
    """q1 follows a yes to q0. Each share is that of women, and then that of men."""
    asked = random.random((2, n // 2)) < np.c_[gates]
    yes = asked & (random.random((2, n // 2)) < np.c_[shares])
    truths = [{"q0": gate, "q1": own} for gate, own in zip(asked, yes, strict=True)]
    fit = regress("q1 ~ sex", responses_of(random, survey_of(4, budget, True), truths))
    yield "significant", significant(fit[1])
    yield "covers", covers(fit[1], logit(shares[1]) - logit(shares[0]))
    yield "lacks a figure", any(None in row.values() for row in fit)


def predictor(random: Random, share: float, effect: float, budget: float, n: int) -> Outcomes:
    """Both answers depend on sex. q1 has this `share` among women, and `effect` on q0."""
    male = np.c_[[0, 1]]
    cause = random.random((2, n // 2)) < expit(logit(share) + 0.8 * male)
    yes = random.random((2, n // 2)) < expit(-1.5 + 0.8 * male + effect * cause)
    truths = [{"q0": y, "q1": x} for y, x in zip(yes, cause, strict=True)]
    fit = regress("q0 ~ q1 + sex", responses_of(random, survey_of(4, budget), truths))
    yield "significant", significant(fit["q1"])
    yield "covers", covers(fit["q1"], effect)
    yield "covers that of sex", covers(fit["sex[T.m]"], 0.8)


def number(random: Random, share: float, effect: float, n: int) -> Outcomes:
    true = random.random(n) < share
    data = {"y": effect * true + random.normal(size=n), "z": COINS.randomize(true, random.bytes)}
    try:
        row = regress_linear("y ~ z", COINS, noisy="z", data=data)["z"]
        found = significant(row), significant(correlate("z", COINS, "y", data=data)[0])
    except Refusal:  # The estimated share is 0.
        found = False, False
    yield from zip(["--noisy", "correlate"], found, strict=True)


def clusters(random: Random, arms: list[int], spread: float, share: float, icc: float) -> Outcomes:
    plan = {"data": clustered(random, arms, spread, share, icc), "clusters": "school"}
    fit = regress("y ~ g", COINS, **plan)
    yield "compare", significant(compare("y", COINS, by="g", groups=["a", "b"], **plan)[-1])
    yield "regress", significant(fit[1])
    yield "whole factor", significant(fit.joint_tests()[0])


def small_group(random: Random, share: float, small: int, direct: bool) -> Outcomes:
    """A few responses often all agree."""
    data, design = two_groups(random, share, share, 400, small), COINS
    if direct:
        data["y"], design = random.random(400) < share, Design.coins(truth=1, yes=0)
    plans = {"no plan": {}, "sandwich": {"errors": "sandwich"}}
    plans |= {"weights": {"weights": random.lognormal(0, 0.7, 400)}}
    for name, plan in plans.items():
        yield name, significant(regress("y ~ g", design, data=data, **plan)[1])


def intercepts(random: Random, share: float, count: int, weighted: bool) -> Outcomes:
    """Villages of about 40 with an sd of 0.7. Neither sex nor being remote matters."""
    village = np.repeat(np.arange(count), np.ceil(random.lognormal(3.5, 0.6, count)).astype(int))
    y = noisy(random, expit(logit(share) + random.normal(0, 0.7, count)[village]))
    data = {"y": y, "male": random.random(y.size) < 0.5, "remote": village % 2, "v": village}
    weights = random.lognormal(0, 0.6, y.size) if weighted else None
    fit = regress("y ~ male + remote + (1|v)", COINS, data=data, weights=weights)
    yield "within", significant(fit["male"])
    yield "between", significant(fit["remote"])


TABLES = {
    "power": {
        f"{a:.0%} against {b:.0%}": partial(power, first=a, second=b)
        for a, b in [(0.02, 0.1), (0.03, 0.15), (0.05, 0.2), (0.03, 0.03), (0.1, 0.1)]
    },
    "no-effect": {
        f"{share:.1%}, n = {n:,}": partial(no_effect, share=share, n=n)
        for share, n in [(0.005, 1000), (0.03, 1000), (0.03, 3000), (0.1, 1000), (0.3, 200)]
    },
    "number-constants": {
        f"{share:.0%}, slope {slope}, n = {n:,}": partial(constants, share=share, slope=slope, n=n)
        for share, slope, n in [(0.03, 1, 1000), (0.01, 0.5, 2000), (0.08, 1.5, 400)]
    },
    "level-constants": {
        "1% against 12%, n = 600": partial(levels, first=0.01, second=0.12, n=600),
        "4% against 40% in 60 of 1,500": partial(levels, first=0.04, second=0.4, n=1500, small=60),
        "6% in both, 100 of 800": partial(levels, first=0.06, second=0.06, n=800, small=100),
    },
    "follow-up": {
        f"gate {gates}, follow-up {shares}, budget {budget}": partial(
            follow_up, gates=gates, shares=shares, budget=budget
        )
        for gates, shares, budget in [
            ([0.4, 0.1], [0.5, 0.5], 6),
            ([0.4, 0.1], [0.5, 0.5], 3),
            ([0.12, 0.04], [0.2, 0.2], 6),
            ([0.4, 0.3], [0.2, 0.7], 6),
        ]
    },
    "predictor": {
        f"{share:.0%}, effect {effect}, budget {budget}": partial(
            predictor, share=share, effect=effect, budget=budget, n=3000
        )
        for share, effect, budget in [
            (0.2, 0, 6),
            (0.04, 0, 6),
            (0.2, 0, 3),
            (0.2, 1.5, 6),
            (0.2, 1.5, 3),
        ]
    },
    "noisy": {
        f"3%, effect {effect}, n = 3,000": partial(number, share=0.03, effect=effect, n=3000)
        for effect in (0, 1)
    },
    "clusters": {
        f"{arms}, spread {spread}, {share:.0%}, icc {icc}": partial(
            clusters, arms=arms, spread=spread, share=share, icc=icc
        )
        for arms, spread, share, icc in [
            ([10, 10], 0.9, 0.3, 0.1),
            ([10, 10], 0.9, 0.3, 0),
            ([10, 10], 0.9, 0.05, 0.1),
            ([10, 10], 0, 0.3, 0.1),
            ([4, 16], 0.9, 0.3, 0.2),
            ([6, 6, 6, 6], 0.9, 0.3, 0.1),
        ]
    },
    "small-group": {
        f"{small} of 400, {share:.0%}{', direct' * direct}": partial(
            small_group, share=share, small=small, direct=direct
        )
        for share, small, direct in [
            (0.3, 6, False),
            (0.3, 15, False),
            (0.05, 15, False),
            (0.3, 8, True),
        ]
    },
    "intercepts": {
        f"{count} villages, {share:.0%}{', weighted' * weighted}": partial(
            intercepts, share=share, count=count, weighted=weighted
        )
        for share, count, weighted in [(0.25, 20, True), (0.05, 20, False), (0.05, 20, True)]
    },
}

if __name__ == "__main__":
    run(TABLES)
