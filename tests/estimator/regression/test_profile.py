"""Likelihood-ratio tests, profile intervals, the penalty, and the tables that use them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from client import Refusal
from estimator import compare, regress
from estimator.regression.newton import Likelihood
from estimator.regression.targets import Contrast
from tests.estimator.regression.test_logistic import COINS, cost, people

CUT = stats.chi2.ppf(0.95, 1)


def counted(**yeses):
    rows = [(i < yes, label) for label, yes in yeses.items() for i in range(500)]
    return pd.DataFrame(rows, columns=["y", "g"])


def test_an_interval_ends_where_the_profile_likelihood_falls_by_chi_squared():
    fit = regress("y ~ x", COINS, data=(data := people(800)))

    def deviance(slope):
        return 2 * (fit.loglik + optimize.minimize_scalar(lambda a: cost([a, slope], data)).fun)

    assert not fit.penalised
    assert [deviance(fit["x"].low), deviance(fit["x"].high)] == pytest.approx([CUT] * 2, abs=1e-4)
    assert fit["x"].p == pytest.approx(stats.chi2.sf(deviance(0), 1))


def test_a_rare_trait_is_as_significant_as_compare_finds_it():
    data = counted(a=104, b=162)
    theirs = compare("y", COINS, by="g", data=data)[-1].p
    fit, plain = (regress("y ~ g", COINS, data=data, penalty=each) for each in (None, "none"))
    assert plain[1].p == pytest.approx(theirs)
    assert plain[1].low > 0
    assert plain[1].high is None
    assert theirs < fit[1].p < 2 * theirs
    assert 0 < fit[1].low < fit[1].coefficient < fit[1].high
    assert "weak penalty" in fit.notes[-1]
    assert fit.rows == regress("y ~ g", COINS, data=data, penalty="weak").rows


def test_the_penalty_is_the_documented_one():
    data = people(300, intercept=-3)
    x, south, y = data.x.to_numpy(), (data.site == "south").to_numpy(), data.y.to_numpy()

    def loss(b):
        odds = b[0] + b[1] * x + b[2] * south
        yes, mean = 0.2 + 0.6 * special.expit(odds), special.expit(odds.mean())
        penalty = (b[1] * x.std()) ** 2 / 4 + 2 * (b[2] / 2) ** 2 / 16
        return penalty - np.log(mean * (1 - mean)) / 2 - np.log(np.where(y, yes, 1 - yes)).sum()

    fit = regress("y ~ x + site", COINS, data=data, penalty="weak")
    assert fit.coefficients.tolist() == pytest.approx(optimize.minimize(loss, [0] * 3).x, abs=1e-3)


def test_a_penalised_fit_does_not_depend_on_origins_or_on_the_reference():
    data = people(400, intercept=-3)
    moved = data.assign(x=2020 + 10 * data.x, site=np.where(data.site == "north", "z", "a"))
    one, other = (
        regress("y ~ x * site + I(x**2)", COINS, data=each, penalty="weak")
        for each in (data, moved)
    )
    assert one.fitted == pytest.approx(other.fitted, rel=1e-4)


@pytest.mark.parametrize("penalty", [None, "none"])
@pytest.mark.parametrize("plan", [{}, {"clusters": np.arange(250) ** 2 // 4000}])
def test_p_and_the_interval_always_agree(penalty, plan):
    seen = set()
    for seed in range(8):
        fit = regress("y ~ x + site", COINS, data=people(250, seed, -2), penalty=penalty, **plan)
        assert penalty or all(None not in row.values() for row in fit)
        for row in (row for row in [*fit, *fit.differences()] if row.p is not None):
            seen.add(row.p < 0.05)
            assert (row.p < 0.05) == ((row.low or -1) > 0 or (row.high or 1) < 0)
    assert seen == {True, False}


def test_with_very_many_rows_the_series_gives_the_profile_interval():
    fit = regress("y ~ x + site", COINS, data=people(30_000))
    assert fit.model.profile.skewness
    exact = replace(fit.model.profile, skewness=None).tests(
        [*map(Contrast, fit.model.contrasts)], 0.95
    )
    for row, (low, high, p) in zip(fit, exact, strict=True):
        assert (row.low, row.high) == pytest.approx((low, high), abs=row.se / 500)
        assert p < 1e-100 or np.log(row.p) == pytest.approx(np.log(p), rel=0.02)


def test_a_whole_factor_is_tested_with_its_interactions():
    data = people(3000).assign(g=np.resize(list("abc"), 3000))
    full, without = (regress(f"y ~ {terms}", COINS, data=data) for terms in ("x * g", "x"))
    row, deviance = full.joint_tests()["g"], 2 * (full.loglik - without.loglik)
    assert (row.df, row.statistic) == (4, pytest.approx(deviance))
    assert row.p == pytest.approx(stats.chi2.sf(deviance, 4))


def test_differences_between_two_groups_are_those_of_compare():
    data = counted(a=150, b=190)
    fit = regress("y ~ g", COINS, data=data)
    [ours], theirs = (
        fit.differences(),
        compare("y", COINS, by="g", groups=["b", "a"], data=data)[-1],
    )
    for column in "estimate", "low", "high", "p":
        assert ours[column] == pytest.approx(theirs[column], rel=1e-4)
    assert (ours.term, ours.group, ours.group.parts) == ("g", "b minus a", ("b", "a"))
    assert fit.differences({"g": "b"}, {"g": "a"})[0].low == pytest.approx(-ours.high, rel=1e-4)
    with pytest.raises(Refusal, match="two settings"):
        fit.differences({"g": "a"})


def test_a_difference_per_unit_holds_the_other_covariates_as_they_are():
    fit = regress("y ~ x + site", COINS, data=people(2000))
    raised = special.expit(special.logit(fit.fitted) + fit.coefficients["x"])
    row = fit.differences()["x"]
    assert (row.group, row.estimate) == ("per unit", pytest.approx(np.mean(raised - fit.fitted)))
    assert (row.high - row.low) / 3.92 == pytest.approx(row.se, rel=0.02)


def test_predictions_have_a_row_and_a_count_for_each_point_of_a_scale():
    data = people(900).assign(stress=np.arange(900) ** 2 // 200_000 + 1)
    fit = regress("y ~ stress + x", COINS, data=data)
    rows = fit.predict(*fit.model.covariates.categories)
    counts = data.stress.value_counts().sort_index()
    assert [(row.group, row.n) for row in rows] == [(f"stress={k}", n) for k, n in counts.items()]


@pytest.mark.parametrize("plan", [{"errors": "sandwich"}, {"weights": 1 + np.arange(505) % 3}])
def test_a_few_responses_that_agree_are_not_significant(plan):
    few = pd.DataFrame({"y": [False] * 5, "g": "b"})
    fit = regress("y ~ g", COINS, data=pd.concat([counted(a=180), few], ignore_index=True), **plan)
    assert fit[1].p > 0.2


def test_a_model_of_many_labels_has_the_likelihood_of_its_plain_rows():
    data = people(1100).assign(team=(np.arange(1100) % 21).astype(str), x=lambda d: d.x + 2000)
    fit = regress("y ~ team + x", COINS, data=data, penalty="weak")
    sparse, basis, values = (
        fit.model.profile.surface.surface,
        fit.model.covariates.basis,
        fit.model.values,
    )
    plain = Likelihood.of(basis, data.y.to_numpy(), 0.8, 0.2, np.ones(1100))
    assert not isinstance(sparse, Likelihood)
    for ours, right in zip(sparse.at(values), plain.at(values), strict=True):
        assert ours == pytest.approx(right, abs=1e-7)


def test_ill_determined_other_terms_deflate_a_penalised_likelihood_ratio():
    data = people(600, intercept=-3.5).assign(g=np.resize(list("abcde"), 600))
    for terms, factor in ("x", 1), ("x + site + g", 1.15):
        fit = regress(f"y ~ {terms}", COINS, data=data, penalty="weak")
        row = fit.likelihood_ratios()["x"]
        assert row.p == pytest.approx(stats.chi2.sf(row.deviance / factor, 1))
        assert fit.joint_tests()["x"].p == pytest.approx(row.p)
