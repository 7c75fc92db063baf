"""What R's packages compute from published data. Each entry of expected.json names its R call."""

import json

import numpy as np
import pandas as pd
import pytest

import estimator
from estimator import Design

NIGERIA = "rr.q1 ~ cov.asset.index + cov.married + age10 + age10_sq + cov.education + cov.female"
FORCED = Design.forced_response(forced_yes="1/6", forced_no="1/6")
STUDENTS = ["copied", "fought", "bullied", "bullying", "drug", "sex"]


@pytest.fixture(scope="module")
def entries(reference):
    return json.loads((reference / "expected.json").read_text())


@pytest.fixture
def expected(entries):
    return {name: entry["result"] for name, entry in entries.items()}


@pytest.fixture
def read(reference):
    return lambda name: pd.read_csv(reference / f"{name}.csv")


@pytest.fixture
def complete(read):
    return read("nigeria").drop(columns="civic").dropna()


def design_of(rates):
    return Design(
        yes_given_yes=rates["p_yes_given_true_yes"], yes_given_no=rates["p_yes_given_true_no"]
    )


def test_shares_match_r(entries, read):
    plagiarism = read("plagiarism").groupby("question")["response"]
    columns = {f"students_{name}": read("students")[name] for name in STUDENTS}
    columns |= {f"plagiarism_question_{q}": plagiarism.get_group(q) for q in (3, 4)}
    for name, column in (columns | {"nigeria_prevalence": read("nigeria")["rr.q1"]}).items():
        ours, theirs = (
            estimator.estimate(column, design_of(entries[name]["design"])),
            entries[name]["result"],
        )
        figures = [np.ravel(theirs[key])[-1] for key in ("n", "pi", "piSE")]
        assert [ours.n, ours.estimate, ours.se] == pytest.approx(figures, rel=1e-9)


def test_shares_of_four_options_match_r(entries):
    design, theirs = (entries["four_options"][key] for key in ("design", "result"))
    counts, forced = (dict(enumerate(design[key])) for key in ("counts", "p_forced"))
    ours = estimator.estimate_option_counts(counts, forced=forced).to_frame()
    assert np.allclose([ours.estimate, ours.se], [theirs["pi"], theirs["piSE"]], rtol=1e-9)


def test_a_clustered_share_matches_r(expected, read):
    data, theirs = read("clustered"), expected["clustered_prevalence"]
    plan = {"weights": 1 / data.Pi, "strata": data.ST, "clusters": data.CL}
    ours = estimator.estimate(data.z, Design.coins(truth=0.6, yes=0.5), **plan)
    assert (ours.estimate, ours.se) == pytest.approx((theirs["estimate"], theirs["se"]), rel=1e-9)
    assert 0 < theirs["ci95"][0] - ours.low < 0.01
    assert 0 < ours.high - theirs["ci95"][1] < 0.012


def test_logistic_regression_matches_r(expected, read):
    ours, theirs = (
        estimator.regress(NIGERIA, FORCED, data=read("nigeria")),
        expected["nigeria_logit"],
    )
    assert ours.coefficients.tolist() == pytest.approx(list(theirs["coef"].values()), abs=1e-4)
    assert ours.se.tolist() == pytest.approx(list(theirs["se"].values()), rel=0.005)
    assert 0 <= ours.loglik - theirs["loglik"] < 1e-6
    deviances = ours.likelihood_ratios().to_frame().deviance.tolist()
    assert deviances == pytest.approx(list(theirs["lr_deltaG2"].values()), abs=1e-3)


def test_the_mean_prediction_and_the_random_draws_that_rr_averages_instead(expected, complete):
    fit, theirs = (
        estimator.regress(NIGERIA, FORCED, data=complete),
        expected["nigeria_mean_predicted"],
    )
    [ours] = fit.predict()
    figures = [ours.estimate, ours.se, ours.low, ours.high]
    assert figures == pytest.approx(list(theirs.values()), abs=0.0025)
    draws = np.random.default_rng(1).multivariate_normal(fit.coefficients, fit.covariance, 4000)
    matrix = complete.assign(Intercept=1)[fit.coefficients.index].to_numpy()
    assert np.mean(1 / (1 + np.exp(-matrix @ draws.T))) == pytest.approx(theirs["est"], abs=6e-4)


def test_regression_with_mixed_designs(expected, read):
    data, theirs = read("plagiarism"), expected["plagiarism_logit_mixed_designs"]
    design = Design(yes_given_yes=data.p_yes_given_yes, yes_given_no=data.p_yes_given_no)
    formula = "response ~ Gender + RR + pp + age"
    ours = estimator.regress(formula, design, data=data, errors="expected")
    assert ours.coefficients.tolist() == pytest.approx(list(theirs["coef"].values()), abs=1e-3)
    assert ours.se.tolist() == pytest.approx(list(theirs["se"].values()), rel=0.005)
    assert 0 < ours.loglik - theirs["loglik"] < 1e-5


def test_a_noisy_predictor(expected, complete):
    formula, theirs = "cov.asset.index ~ rr.q1 + cov.female", expected["nigeria_noisy_predictor"]
    ours = estimator.regress_linear(
        formula, FORCED, noisy="rr.q1", data=complete, method="likelihood"
    )
    assert ours.coefficients.tolist() == pytest.approx(list(theirs["beta"].values()), abs=1e-4)
    assert ours.se.tolist() == pytest.approx(list(theirs["se"].values())[:3], rel=0.005)
    others = theirs["sigma"], theirs["pi"][1], theirs["loglik"]
    assert (ours.sigma, ours.prevalence, ours.loglik) == pytest.approx(others, abs=2e-4)
    assert ours.loglik > theirs["loglik"]


def test_correlations_match_r(entries, expected, complete, read):
    ours = estimator.correlate("rr.q1", FORCED, "cov.asset.index", data=complete)
    theirs = expected["nigeria_correlation"]
    assert ours.estimate == pytest.approx(theirs["r"], rel=1e-9)
    assert ours.se == pytest.approx(theirs["se_nonparametric_bootstrap"], rel=0.03)
    fought, sex = map(design_of, entries["students_correlation"]["design"].values())
    ours = estimator.correlate("fought", fought, "sex", sex, data=read("students"))
    assert ours.estimate == pytest.approx(expected["students_correlation"]["r"], rel=1e-9)


def test_the_share_of_dodgers_matches_r(expected, read):
    data, theirs = read("minarets").query("condition > 0"), expected["minarets_dodging"]
    forced_yes = np.where(data.condition == 1, 10 / 12, 2 / 12)
    design = Design.forced_response(forced_yes=forced_yes, forced_no=0)
    ours = estimator.dodgers("rrt", design, by="condition", data=data)
    for item, name in zip(ours, ["pi", "beta", "gamma"], strict=True):
        assert (item.estimate, item.se) == pytest.approx(
            (theirs[name], theirs[f"{name}SE"]), abs=1e-6
        )
