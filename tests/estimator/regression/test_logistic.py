import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from client import Coins, Refusal
from estimator import Design, estimate, regress

COINS, DIRECT = Coins(truth=0.6, yes=0.5), Design.coins(truth=1, yes=0)


def people(n, seed=1, intercept=-1.0):
    random = np.random.default_rng(seed)
    x, site = random.normal(size=n), random.choice(["north", "south"], n)
    true = random.random(n) < special.expit(intercept + 0.8 * x + 0.5 * (site == "south"))
    return pd.DataFrame({"y": COINS.randomize(true, random.bytes), "x": x, "site": site})


def plain(formula, data, design=COINS):
    return regress(formula, design, data=data, penalty="none")


def cost(values, data):
    share = special.expit(values[0] + values[1] * data.x.to_numpy())
    return -np.log(np.where(data.y.to_numpy(), 0.2 + 0.6 * share, 0.8 - 0.6 * share)).sum()


@pytest.mark.parametrize("errors", ["observed", "expected", "sandwich"])
def test_the_true_coefficients_come_back(errors):
    fit = regress("y ~ x + site", COINS, data=people(50_000), errors=errors)
    assert list(fit.coefficients.index) == ["Intercept", "x", "site[T.south]"]
    assert np.all(np.abs(fit.coefficients - [-1, 0.8, 0.5]) < 2.5 * fit.se)
    assert np.allclose(fit.se, regress("y ~ x + site", COINS, data=people(50_000)).se, 0.02)
    assert not fit.warnings


def test_the_fit_and_its_errors_are_those_of_the_plain_likelihood():
    data = people(800)
    fit = regress("y ~ x", COINS, data=data)
    found = optimize.minimize(cost, [0, 0], (data,), "Nelder-Mead", tol=1e-9)
    assert fit.coefficients.tolist() == pytest.approx(found.x, abs=1e-6)
    assert fit.loglik == pytest.approx(-found.fun)

    def slope(values):
        return optimize.approx_fprime(values, cost, 1e-4, data)

    assert np.allclose(
        np.linalg.inv(optimize.approx_fprime(found.x, slope, 1e-4)), fit.covariance, 5e-3
    )
    null = regress("y ~ 1", COINS, data=data).loglik
    assert fit.likelihood_ratios().rows()[1]["deviance"] == pytest.approx(2 * (fit.loglik - null))
    assert fit.odds_ratios().rows()[1]["low"] == pytest.approx(np.exp(fit.rows()[1]["low"]))


@pytest.mark.parametrize(("scale", "origin"), [(1e9, 0), (1e-9, 0), (3600, 1.7e9), (-1, 2020)])
def test_a_covariates_scale_and_origin_change_nothing(scale, origin):
    data = people(500)
    usual = regress("y ~ x + site", COINS, data=data)
    moved = regress("y ~ x + site", COINS, data=data.assign(x=data.x * scale + origin))
    assert moved.coefficients["x"] * scale == pytest.approx(usual.coefficients["x"])
    assert moved.rows()[2] == pytest.approx(usual.rows()[2])


def test_without_a_penalty_small_samples_give_modest_figures_or_say_why_not():
    fits = [plain("y ~ x + site", people(120, seed, -2.5)) for seed in range(12)]
    assert max(fit.coefficients.abs().fillna(0).max() for fit in fits) < 8
    assert 0 < sum(bool(fit.boundary) for fit in fits) < 12
    for fit in fits:
        lacking = [row["term"] for row in fit.rows() if row["se"] is None]
        assert lacking == list(fit.boundary)
        assert not lacking or "boundary" in fit.warnings[-1]


def highest_on_a_grid(data):
    """Over slopes from nearly flat to a step, centred between each two neighbours and beyond."""
    x, slopes = np.sort(data.x), np.geomspace(0.05, 3000, 40)
    centres = np.r_[(x[1:] + x[:-1]) / 2, np.linspace(-8, 8, 41)][:, None]
    odds = np.r_[-slopes, slopes][:, None, None] * (data.x.to_numpy() - centres)
    share = 0.2 + 0.6 * special.expit(odds)
    return np.log(np.where(data.y.to_numpy(), share, 1 - share)).sum(axis=-1).max()


def test_a_fit_warns_of_a_higher_likelihood_just_where_there_is_one():
    """In the last four samples a step is higher, and Newton's method alone does not reach it."""
    quiet = 0
    for data in (people(60, seed) for seed in [*range(12), 62, 78, 196, 274]):
        fit = plain("y ~ x", data)
        warned = any("fits better still" in warning for warning in fit.warnings)
        assert fit.boundary or warned == (highest_on_a_grid(data) > fit.loglik + 1e-6)
        quiet += not fit.warnings
    assert quiet >= 8


def test_a_square_is_written_as_in_r_or_python():
    data = people(2000)
    right = regress("y ~ x + z", COINS, data=data.assign(z=1 - data.x**2)).coefficients.tolist()
    for square in "I(1 - x^2)", "I(1 - x**2)":
        fit = regress(f"y ~ x + {square}", COINS, data=data)
        assert fit.coefficients.tolist() == pytest.approx(right)
    assert len(regress("y ~ (x + site)^2", COINS, data=data).rows()) == 4


def test_a_category_at_the_boundary_spoils_only_its_own_term():
    data = people(2000)
    extra = pd.DataFrame({"y": [False] * 9 + [True], "x": 0.0, "site": "west"})
    fit = plain("y ~ x + site", pd.concat([data, extra]))
    assert fit.boundary == ("site[T.west]",)
    alone = regress("y ~ x + site", COINS, data=data)
    assert np.allclose([fit.coefficients[:3], fit.se[:3]], [alone.coefficients, alone.se], 1e-4)


@pytest.mark.parametrize("design", [COINS, DIRECT])
@pytest.mark.parametrize("y", [np.arange(60) > 30, np.zeros(60, bool), np.ones(60, bool)])
def test_separation_is_reported_in_place_of_figures(design, y):
    fit = plain("y ~ x", {"y": y, "x": np.arange(60)}, design)
    assert fit.boundary == ("Intercept", "x")
    assert {row["odds_ratio"] for row in fit.odds_ratios().rows()} == {None}
    assert fit.predict()[0].se is None


def test_weights_and_clusters_give_the_linearised_share():
    data = people(900).assign(w=np.arange(900) % 7 + 1, cluster=np.arange(900) % 40)
    plan = {"data": data, "weights": "w", "clusters": "cluster", "strata": "site"}
    share, [predicted] = estimate("y", COINS, **plan), regress("y ~ 1", COINS, **plan).predict()
    assert (predicted.estimate, predicted.se) == pytest.approx((share.estimate, share.se))
    with pytest.raises(Refusal, match="only sandwich"):
        regress("y ~ x", COINS, errors="observed", **plan)


def test_predictions_set_covariates_for_everyone():
    data = people(1000)
    fit = regress("y ~ center(x) + site", COINS, data=data)
    [north] = fit.predict({"site": "north", "x": data.x.mean()})
    assert north.estimate == pytest.approx(special.expit(fit.coefficients["Intercept"]))
    assert north.low == pytest.approx(special.expit(fit.rows()[0]["low"]))
    assert fit.predict()[0].estimate == pytest.approx(fit.fitted.mean())
    with pytest.raises(Refusal, match="Did you mean 'north'"):
        fit.predict({"site": "nort"})


def test_formulas_take_dotted_names_transforms_and_mixed_categories():
    data = people(3000).rename(columns={"x": "cov.x"})
    data["level"] = np.resize(np.array([1.0, 2.0, "none", np.nan], object), 3000)
    data["age"] = pd.array(np.resize([20, 30, 45, 61, None], 3000), "Int64")
    fit = regress("y ~ cov.x * site + I(cov.x ** 2) + C(level) + np.log(age)", COINS, data=data)
    assert (fit.n, len(fit.rows())) == (1800, 8)
    assert fit.notes[0] == "750 rows are missing 'level' and left out."


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("x + site", "outcome and covariates"),
        ("y ~ x +", "cannot be worked out"),
        ("y ~ .", "Name each covariate"),
        ("y ~ x + x^2", "For a square, write I"),
        ("y ~ site + (x)**2", "For a square, write I"),
        ("y ~ np.exp(x)^2", "For a square, write I"),
        ("y ~ x + x:x", "For a square, write I"),
        ("y ~ 0", "outcome and covariates"),
        ("y ~ x | site", "outcome and covariates"),
        ("y ~ nothing(x)", "cannot be worked out"),
        ("y + x ~ site", "name of one column"),
        ("y ~ y", "both sides"),
        ("y ~ sight", "Did you mean 'site'"),
        ("y ~ x + I(2 * x)", "determine each other"),
        ("y ~ x + same", "'same' never varies"),
        ("y ~ np.log(x)", "not a finite number"),
        ("y ~ C(x)", "limit is 500"),
        ("y ~ dirty", "not 'unknown'"),
        ("x ~ site", "cannot be read as yes or no"),
    ],
)
def test_a_bad_formula_is_refused(formula, cause):
    data = people(600).assign(same=0.1, dirty=[1, 2, "unknown"] * 200)
    with pytest.raises(Refusal, match=cause):
        regress(formula, COINS, data=data)


def test_a_predicted_shares_error_is_its_linearisation_over_the_clusters():
    data = people(600).assign(cluster=np.arange(600) % 6, w=1 + np.arange(600) % 5)

    def predicted(weights):
        return regress("y ~ x", COINS, data=data, weights=weights, clusters="cluster").predict()[0]

    nudged = [predicted(data.w * (1 + 1e-4 * (data.cluster == c))).estimate for c in range(6)]
    assert predicted(data.w).se == pytest.approx(np.std(nudged, ddof=1) * 6**0.5 / 1e-4, rel=1e-2)


def added(letter, count):
    return f"({'+'.join(f'{letter}{i}' for i in range(count))})"


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        pytest.param(f"{added('a', 250)} * {added('b', 250)}", "limit is 500", id="product"),
        pytest.param(":".join(added(c, 40) for c in "abc"), "limit is 500", id="interaction"),
        pytest.param("*".join(added(c, 2) for c in "abcdefghij"), "limit is 500", id="brackets"),
        pytest.param(f"({added('a', 20)}**2)**2", "limit is 500", id="powers"),
        pytest.param(added("a", 2000), "limit is 500", id="sum"),
        pytest.param(added("a", 63_000), "limit is 500", id="long"),
        ("(x + site)**40", "limit is 500"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "limit is 500"),
        ("poly(x, 100000)", "limit is 500"),
        ("bs(x, df=3000)", "limit is 500"),
        ("C(`class`)", "rename it"),
    ],
)
def test_a_formula_that_cannot_be_fitted_is_refused_before_it_is_built(terms, message):
    with pytest.raises(Refusal, match=message):
        regress(f"y ~ {terms}", COINS, data=people(50))


def test_a_refit_for_a_likelihood_ratio_does_not_stop_at_a_lower_peak():
    data = people(100, seed=20, intercept=-2)
    fit = plain("y ~ x + site", data)
    starts = itertools.product([-20, -5, 0], [-10, 0, 10])
    best = min(optimize.minimize(cost, start, (data,), "Nelder-Mead").fun for start in starts)
    assert fit.likelihood_ratios()[2].deviance <= 2 * (fit.loglik + best) + 1e-6


def test_a_prediction_is_refused_where_new_values_would_change_a_term():
    data = people(500)
    usual, centred, moving = (
        regress(f"y ~ {term}", COINS, data=data) for term in ("x", "center(x)", "I(x - x.mean())")
    )
    assert centred.predict({"x": 2}).estimate == pytest.approx(usual.predict({"x": 2}).estimate)
    assert moving.predict().estimate == pytest.approx(usual.predict().estimate)
    with pytest.raises(Refusal, match="whole column"):
        moving.predict({"x": 2})


def test_clusters_that_agree_exactly_leave_no_standard_error():
    data = pd.DataFrame({"y": np.arange(40) % 4 == 0, "school": np.arange(40) // 4})
    design = Design(yes_given_yes=0.95, yes_given_no=0.05)
    fit = regress("y ~ I(school < 5)", design, data=data, clusters="school")
    assert [(row.se, row.p) for row in fit] == [(None, None)] * 2
    assert fit.predict().low is None


@pytest.mark.parametrize("penalty", [None, "none"])
def test_responses_that_are_all_alike_can_be_fitted(penalty):
    [row] = regress("y ~ 1", COINS, data={"y": np.ones(60, bool)}, penalty=penalty)
    assert row.low > 0
    assert (row.high is None) == (penalty == "none")
