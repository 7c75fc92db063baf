from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

from client import Coins, Refusal
from estimator import regress

COINS, MODEL = Coins(truth=2 / 3, yes=0.5), "y ~ x + (1|village)"
VILLAGES = Path(__file__).parents[3] / "examples" / "villages.csv"


def people(villages=30, size=25, sd=1.0, seed=1, intercept=-1.0):
    random = np.random.default_rng(seed)
    village, x = np.repeat(np.arange(villages), size), random.normal(size=villages * size)
    odds = intercept + 0.5 * x + random.normal(0, sd, villages)[village]
    true = random.random(x.size) < special.expit(odds)
    return pd.DataFrame({"y": COINS.randomize(true, random.bytes), "x": x, "village": village})


def loglik(data, intercept, slope, sd):
    """On one fine grid that is the same for every village."""
    z, total = np.linspace(-9, 9, 3001), 0
    for _, own in data.groupby("village"):
        yes = 1 / 6 + 2 / 3 * special.expit(intercept + slope * own.x.to_numpy()[:, None] + sd * z)
        logs = np.log(np.where(own.y.to_numpy()[:, None], yes, 1 - yes)).sum(axis=0)
        area = integrate.simpson(np.exp(logs - logs.max()) * stats.norm.pdf(z), x=z)
        total += logs.max() + np.log(area)
    return total


def test_the_villages_are_fitted_as_120_gauss_hermite_nodes_fit_them():
    fit = regress("hunted ~ sex + age + (1 | village)", COINS, data=pd.read_csv(VILLAGES))
    assert [row.term for row in fit] == ["Intercept", "sex[T.m]", "age", "sd(village)"]
    found = [[row.coefficient, row.se] for row in fit]
    right = [
        [-0.953320, 0.394621],
        [0.593231, 0.222667],
        [-0.00718, 0.007528],
        [1.025314, 0.209127],
    ]
    assert np.allclose(found, right, rtol=0, atol=2e-6)
    assert fit.loglik == pytest.approx(-815.61357, abs=1e-5)
    assert fit.icc == pytest.approx(0.2422, abs=1e-4)
    assert not fit.warnings


@pytest.mark.parametrize(("villages", "size", "sd"), [(6, 1500, 1), (12, 200, 3), (60, 3, 2)])
def test_the_quadrature_holds_for_large_clusters_and_wide_spreads(villages, size, sd):
    data = people(villages, size, sd, intercept=-2)
    fit = regress(MODEL, COINS, data=data)
    assert fit.loglik == pytest.approx(loglik(data, *fit.coefficients, fit.sd), abs=1e-4)
    assert abs(fit.coefficients["x"] - 0.5) < 3 * fit.se["x"]


def test_repeated_rows_in_clusters_of_very_uneven_sizes_each_count():
    data = people(300, 10).assign(x=lambda d: d.x.round(), village=lambda d: d.village**4 // 10**8)
    data.loc[:1200, "x"] += np.linspace(0, 0.1, 1201)
    data.loc[:1200, "village"] = 0
    fit = regress(MODEL, COINS, data=data)
    assert fit.loglik == pytest.approx(loglik(data, *fit.coefficients, fit.sd), abs=1e-6)


def test_derivatives_are_those_of_the_likelihood():
    likelihood = regress(MODEL, COINS, data=people())._likelihood
    values, steps = np.array([0.3, -0.8, 0.6]), 1e-5 * np.eye(3)
    point, ends = (
        likelihood.at(values),
        [[likelihood.at(values + s * h) for h in steps] for s in (1, -1)],
    )
    assert point.slope == pytest.approx(
        [(a.value - b.value) / 2e-5 for a, b in zip(*ends, strict=True)]
    )
    assert np.allclose(
        point.information, [(b.slope - a.slope) / 2e-5 for a, b in zip(*ends, strict=True)]
    )


@pytest.mark.parametrize(
    ("villages", "sd", "seed"), [(30, 1, 1), (30, 0, 2), (30, 0.4, 3), (5, 1, 4)]
)
def test_the_interval_of_the_sd_is_the_profile_likelihoods(villages, sd, seed):
    fit = regress(MODEL, COINS, data=people(villages, sd=sd, seed=seed))

    def deviance(sd):
        found = optimize.minimize(
            lambda b: -fit._likelihood.at(np.r_[b, sd]).value, [0, 0], tol=1e-2
        )
        return 2 * (fit.loglik + found.fun)

    row, cut = fit["sd(village)"], stats.t.ppf(0.975, villages - 1) ** 2
    stretch = np.sqrt(villages / (villages - 1))
    assert deviance(row.high / stretch) == pytest.approx(cut, abs=0.04)
    assert deviance(row.low) == pytest.approx(cut, abs=0.04) if row.low else deviance(0) < cut


def test_with_no_spread_the_fit_is_the_plain_one_and_says_so():
    data = pd.concat([people(1, 60, 0).assign(village=village) for village in range(12)])
    fit, plain = regress(MODEL, COINS, data=data), regress("y ~ x", COINS, data=data)
    assert np.allclose([fit.coefficients, fit.se], [plain.coefficients, plain.se])
    row = fit["sd(village)"]
    assert (row.coefficient, row.se, row.low, row.p, fit.icc) == (0, None, 0, 1, 0)
    assert row.high > 0.1
    assert "estimated as 0" in fit.warnings[0]


def test_clusters_that_are_all_or_nothing_leave_no_figures():
    data = pd.DataFrame({"y": np.arange(200) < 100, "village": np.arange(200) // 20})
    fit = regress("y ~ (1|village)", COINS, data=data)
    assert [row.coefficient for row in fit] == [None, None]
    assert "sd(village)" in fit.warnings[0]
    assert fit.clusters()[0].low is None


def test_each_cluster_leans_on_the_rest_as_far_as_it_is_small():
    data = people(20, 300, 1.5).assign(x=0)
    data = data[(data.village > 0) | (data.index < 3)]
    fit = regress("y ~ 1 + (1|village)", COINS, data=data)
    small, *large = fit.clusters()
    own = ((data.groupby("village").y.mean() - 1 / 6) * 1.5).clip(0.03)[1:]
    assert [row.estimate for row in large] == pytest.approx(own.tolist(), abs=0.03)
    assert (small.group, small.n) == ("0", 3)
    assert small.high - small.low > 3 * max(row.high - row.low for row in large)
    assert fit.predict()[0].estimate == pytest.approx(own.mean(), abs=0.03)


def test_a_plan_of_the_same_clusters_changes_nothing_and_weights_count():
    data = people(40).assign(w=lambda d: 1 + d.village % 2, region=lambda d: d.village % 4)
    fit = regress(MODEL, COINS, data=data)
    assert regress(MODEL, COINS, data=data, clusters="village").rows == fit.rows
    weighted = regress(MODEL, COINS, data=data, weights="w", strata="region")
    twice = pd.concat([data, data[data.w == 2].assign(village=lambda d: d.village + 100)])
    doubled = regress(MODEL, COINS, data=twice)
    assert [*weighted.coefficients, weighted.sd] == pytest.approx(
        [*doubled.coefficients, doubled.sd]
    )
    assert "sandwich" in weighted.notes[0]


def test_the_sandwich_is_the_linearisation_over_the_clusters():
    data = people(8, 40, 1.5).assign(w=lambda d: 1.0 + d.index % 3)
    fit = regress(MODEL, COINS, data=data, weights="w")
    nudged = (
        regress(MODEL, COINS, data=data, weights=data.w * (1 + 1e-3 * (data.village == v)))
        for v in range(8)
    )
    spread = np.std([[row.coefficient for row in each] for each in nudged], axis=0, ddof=1)
    assert [row.se for row in fit] == pytest.approx(spread * 8**0.5 / 1e-3, rel=1e-2)
    assert "only 8 clusters" in fit.warnings[-1]


def test_a_likelihood_ratio_keeps_the_random_intercept():
    data = people()
    fit, null = regress(MODEL, COINS, data=data), regress("y ~ (1|village)", COINS, data=data)
    assert fit.likelihood_ratios()["x"].deviance == pytest.approx(2 * (fit.loglik - null.loglik))
    assert [row.term for row in fit.odds_ratios()] == ["Intercept", "x"]


def test_a_likelihood_ratio_finds_an_sd_of_zero_with_no_term_left():
    data = pd.DataFrame({"y": np.arange(600) % 2, "village": np.arange(600) // 20})
    [row] = regress("y ~ (1|village)", COINS, data=data).likelihood_ratios()
    assert (row.coefficient, row.deviance) == pytest.approx((0, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("formula", "plan", "cause"),
    [
        ("y ~ (x|village)", {}, "one random intercept"),
        ("y ~ (1|village) + (1|half)", {}, "one random intercept"),
        ("y ~ x + (1|person)", {}, "has one response"),
        ("y ~ C(village) + (1|village)", {}, "more clusters than terms"),
        ("y ~ x + (1|town)", {}, "no column 'town'"),
        (MODEL, {"clusters": "half"}, "must lie within"),
    ],
)
def test_what_cannot_be_fitted_is_refused(formula, plan, cause):
    data = people(10).assign(person=lambda d: d.index, half=lambda d: d.index % 2)
    with pytest.raises(Refusal, match=cause):
        regress(formula, COINS, data=data, **plan)


def test_weights_that_vary_within_clusters_are_not_taken_for_a_spread():
    data = people(300, 20, sd=0).assign(w=np.random.default_rng(2).lognormal(0, 0.7, 6000))
    row = regress(MODEL, COINS, data=data, weights="w")["sd(village)"]
    assert row.low == 0
    assert row.p > 0.05


def test_under_a_plan_the_test_of_the_sd_agrees_with_its_interval():
    data = people(12, 60).assign(district=lambda d: d.village // 3)
    p = regress(MODEL, COINS, data=data, clusters="district")["sd(village)"].p
    lows = [
        regress(MODEL, COINS, data=data, clusters="district", level=1 - 2 * p * times)[-1].low
        for times in (0.9, 1.1)
    ]
    assert lows[0] == 0 < lows[1]


def test_a_cluster_that_rests_on_a_boundary_has_no_interval():
    data = people(12).assign(dry=lambda d: d.village < 2, y=lambda d: d.y & (d.village >= 2))
    rows = regress("y ~ dry + (1|village)", COINS, data=data, penalty="none").clusters()
    assert [row.low is None for row in rows] == [True] * 2 + [False] * 10
    penalised = regress("y ~ dry + (1|village)", COINS, data=data)
    assert penalised["dry"].high < 0
    assert None not in [row.low for row in penalised.clusters()]


def test_neither_the_coding_of_terms_nor_a_plan_of_its_own_clusters_changes_a_fit():
    data = people(6, 100).assign(band=lambda d: d.index % 7, lone=lambda d: d.village == 0)
    fit = regress("y ~ C(band) + lone + (1|village)", COINS, data=data)
    recoded = regress("y ~ 0 + C(band) + lone + (1|village)", COINS, data=data, clusters="village")
    for term in ("lone", "sd(village)"):
        assert recoded[term].high == pytest.approx(fit[term].high, rel=1e-3)
