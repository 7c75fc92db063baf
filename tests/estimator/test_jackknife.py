"""Intervals under a plan take the jackknife, and Bell and McCaffrey's degrees of freedom."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from client import Coins
from estimator import compare, estimate, regress
from estimator.data.sample import Sample

COINS = Coins(truth=0.6, yes=0.5)


def schools(sizes):
    random, school = np.random.default_rng(1), np.repeat(np.arange(len(sizes)), sizes)
    y = random.random(school.size) < random.uniform(0.3, 0.6, len(sizes))[school]
    return pd.DataFrame({"y": y, "school": school, "arm": np.where(school < 6, "a", "b")})


UNEQUAL = schools([200, 20, 35, 60, 12, 90, 15, 150, 40, 25, 70, 30])


def test_a_difference_takes_the_jackknife_within_each_arm():
    variances, degrees = [], []
    for _, arm in UNEQUAL.groupby("arm"):
        without = [arm.y[arm.school != school].mean() / 0.6 for school in arm.school.unique()]
        variances.append(5 * np.mean((np.array(without) - arm.y.mean() / 0.6) ** 2))
        share = arm.school.value_counts(normalize=True).to_numpy()
        spread = (np.diag(share) - np.outer(share, share)) / np.outer(1 - share, 1 - share)
        degrees.append(np.trace(spread) ** 2 / np.sum(spread**2))
    row = compare("y", COINS, by="arm", data=UNEQUAL, clusters="school")[-1]
    welch = sum(variances) ** 2 / np.sum(np.square(variances) / degrees)
    margin = stats.t.ppf(0.975, welch) * np.sqrt(sum(variances))
    assert (row.high - row.low) / 2 == pytest.approx(margin, rel=0.02)
    assert row.se < 0.9 * np.sqrt(sum(variances))


def test_a_regressions_jackknife_is_that_of_refitting_without_each_cluster():
    random, n = np.random.default_rng(2), len(UNEQUAL)
    x = np.c_[np.ones(n), UNEQUAL.arm == "b", random.normal(size=n)]
    y = UNEQUAL.y.to_numpy() * 1.0

    def slope(rows):
        return np.linalg.lstsq(x[rows], y[rows])[0][1]

    changes = [slope(UNEQUAL.school != school) - slope(slice(None)) for school in range(12)]
    weighting = Sample("y", UNEQUAL, clusters="school").weighting
    direction, residuals = np.linalg.inv(x.T @ x)[:, [1]], y - x @ np.linalg.lstsq(x, y)[0]
    [[variance]], [degrees] = weighting.jackknife(x, residuals, direction)
    assert variance == pytest.approx(5 / 6 * 12 * np.var(changes), rel=0.01)
    assert 2 < degrees < 6


def test_shares_and_regressions_agree_and_equal_clusters_change_nothing():
    for data in UNEQUAL, schools([40] * 12):
        sample, ones = Sample("y", data, clusters="school"), np.ones((len(data), 1))
        residuals = (data.y - data.y.mean()).to_numpy() / len(data)
        [[variance]], [degrees] = sample.weighting.jackknife(ones, residuals, np.eye(1))
        domains, every = sample.weighting.domains(sample.groups(None), False), slice(None)
        influence = (residuals * domains.jackknife)[:, None]
        assert domains.covariances(influence, every, every) == pytest.approx(variance)
        assert domains.jackknife_degrees == pytest.approx(degrees)
    assert degrees == pytest.approx(11)
    assert np.sqrt(variance) / 0.6 == pytest.approx(
        estimate("y", COINS, data=data, clusters="school").se
    )


def test_regress_and_compare_agree_under_unequal_clusters():
    plan = {"data": UNEQUAL, "clusters": "school"}
    ours, theirs = regress("y ~ arm", COINS, **plan), compare("y", COINS, by="arm", **plan)[-1]
    assert ours[1].p == pytest.approx(theirs.p, abs=0.05)
    assert ours.joint_tests()[0].p == pytest.approx(ours[1].p)
    assert ours.likelihood_ratios()[1].p == ours[1].p
