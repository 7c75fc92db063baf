"""How often models' 95% intervals cover: `python -m benchmarks.model_coverage [RUNS [WORDS...]]`.

Every simulation is seeded. A run that gives no interval counts in `none`, not in the coverage.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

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
)
from client import Refusal
from estimator import analyse, estimate, regress, regress_linear


def rare(random: Random, share: float, effect: float, slope: float, n: int) -> Outcomes:
    """`share` is that of women with an average x."""
    male, x = random.random(n) < 0.5, random.normal(size=n)
    women, men = (expit(logit(share) + slope * x + each) for each in (0, effect))
    data = {"y": noisy(random, np.where(male, men, women)), "sex": np.where(male, "m", "f"), "x": x}
    fit = regress("y ~ sex + x", COINS, data=data)
    yield "a label", covers(fit["sex[T.m]"], effect)
    yield "a slope", covers(fit["x"], slope)
    yield "intercept", covers(fit["Intercept"], logit(share))
    yield "prediction", covers(fit.predict({"sex": "f"})[0], women.mean())
    yield "difference", covers(fit.differences({"sex": "f"}, {"sex": "m"})[0], np.mean(men - women))


def unequal(random: Random, arms: list[int], share: float, icc: float) -> Outcomes:
    plan = {"data": clustered(random, arms, 0.9, share, icc), "clusters": "school"}
    fit = regress("y ~ g", COINS, **plan)
    yield "share", covers(estimate("y", COINS, **plan)[0], share)
    yield "an arm's share", covers(estimate("y", COINS, by="g", **plan)[0], share)
    yield "its prediction", covers(fit.predict({"g": "a"})[0], share)
    yield "coefficient", covers(fit[1], 0)


def villages(random: Random, count: int, size: int, sd: float, raked: bool) -> Outcomes:
    """One covariate differs between people, and one only between villages."""
    village = np.repeat(np.arange(count), random.integers(size // 2, size * 3 // 2 + 1, count))
    male, remote = random.random(village.size) < 0.4, village % 2
    true = expit(-1.2 + 0.6 * male + 0.5 * remote + random.normal(0, sd, count)[village])
    columns = {"sex": np.where(male, "m", "f"), "remote": remote, "v": village}
    data, margins = pd.DataFrame({"y": noisy(random, true), **columns}), {"sex": {"f": 1, "m": 1}}
    fit = regress("y ~ sex + remote + (1|v)", COINS, data=data, rake=margins if raked else None)
    yield "within", covers(fit["sex[T.m]"], 0.6)
    yield "between", covers(fit["remote"], 0.5)
    yield "sd", covers(fit["sd(v)"], sd)
    weights = fit.model.sample.weighting.weights
    shares = np.bincount(village, weights * true) / np.bincount(village, weights)
    for row in fit.clusters():
        yield "a cluster", covers(row, shares[int(row.group)])


def any_of(
    random: Random, questions: int, budget: float, n: int, share: float, effect: float
) -> Outcomes:
    """Men who have any of three acts have more of them than such women do."""
    truths = []
    for male in 0, 1:
        acts = random.random((3, n // 2)) < 0.2 + 0.4 * male
        acts[random.integers(0, 3, n // 2), np.arange(n // 2)] = True
        acts &= random.random(n // 2) < expit(logit(share) + effect * male)
        truths.append(dict(zip(["q0", "q1", "q2"], acts, strict=True)))
    responses = responses_of(random, survey_of(questions, budget), truths)
    row = regress("any_of(q0, q1, q2) ~ sex", responses)[1]
    yield "slope", covers(row, effect)
    yield "significant", significant(row)


def means(random: Random, sizes: list[int]) -> Outcomes:
    """Of a scale from 1 to 5, which men both decline more often and answer higher."""
    truths, true = [], []
    for male, n in enumerate(sizes):
        chances, declining = softmax(np.arange(5) * (0.5 * male - 0.3)), 0.1 + 0.1 * male
        truths.append({"mood": random.choice(6, n, p=[*chances * (1 - declining), declining])})
        true.append(1 + chances @ np.arange(5))
    responses = responses_of(random, survey_of(2, 6), truths)
    try:
        slope = covers(regress("mood ~ sex", responses)[1], true[1] - true[0])
    except Refusal:  # Nobody in a group seems to have answered.
        slope = None
    yield "slope", slope
    result = analyse(responses, rake={"sex": {"f": 0.45 / 0.9, "m": 0.45 / 0.8}})
    yield "post-stratified mean", covers(result["mean"], np.mean(true))


def noisy_predictor(random: Random, share: float, effect: float, n: int) -> Outcomes:
    true, x = random.random(n) < share, random.normal(size=n)
    y = effect * true + x + random.normal(size=n)
    data = {"y": y, "x": x, "z": COINS.randomize(true, random.bytes)}
    for method in "moments", "likelihood":
        try:
            found = covers(
                regress_linear("y ~ z + x", COINS, noisy="z", data=data, method=method)["z"], effect
            )
        except Refusal:  # The estimated share is 0 or 1.
            found = None
        yield method, found


TABLES = {
    "rare": {
        f"{share:.1%}, effect {effect}, slope {slope}, n = {n:,}": partial(
            rare, share=share, effect=effect, slope=slope, n=n
        )
        for share, effect, slope, n in [
            (0.005, 1, 0.3, 1000),
            (0.03, 1.7, 0.5, 1000),
            (0.03, 0, 1, 1000),
            (0.1, 0.8, 0.5, 1000),
            (0.3, 0.8, 0.8, 100),
        ]
    },
    "unequal": {
        f"{arms}, {share:.0%}, icc {icc}": partial(unequal, arms=arms, share=share, icc=icc)
        for arms, share, icc in [([10, 10], 0.3, 0.1), ([10, 10], 0.04, 0.1), ([5, 15], 0.3, 0.2)]
    },
    "villages": {
        f"{count} of about {size}, sd {sd}{', raked' * raked}": partial(
            villages, count=count, size=size, sd=sd, raked=raked
        )
        for count, size, sd, raked in [
            (40, 32, 1, False),
            (40, 32, 1, True),
            (40, 32, 0, False),
            (8, 100, 0.7, False),
        ]
    },
    "any-of": {
        f"{questions} questions, budget {budget}, n = {n:,}, {share:.0%}, effect {effect}": partial(
            any_of, questions=questions, budget=budget, n=n, share=share, effect=effect
        )
        for questions, budget, n, share, effect in [
            (4, 6, 1000, 0.3, 0.6),
            (4, 3, 2000, 0.3, 0),
            (10, 5, 3000, 0.3, 0),
            (6, 4, 3000, 0.08, 1),
        ]
    },
    "means": {
        f"{sizes[0]} women, {sizes[1]} men": partial(means, sizes=sizes)
        for sizes in ([500, 500], [300, 8], [20, 10])
    },
    "noisy": {
        f"{share:.0%}, effect {effect}, n = {n:,}": partial(
            noisy_predictor, share=share, effect=effect, n=n
        )
        for share, effect, n in [(0.3, 0.5, 100), (0.3, 2, 100), (0.3, 0.5, 1000), (0.03, 1, 3000)]
    },
}

if __name__ == "__main__":
    run(TABLES)
