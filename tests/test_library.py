"""The public functions take what the others return, and their results are of one kind."""

import inspect
import json
import re
from collections.abc import Mapping

import pandas as pd
import pytest

import twocoin
from tests.support import ROOT

FILE = twocoin.load_survey(ROOT / "examples" / "campus.toml")
COINS = twocoin.Coins(truth=0.6, yes=0.5)
DATA = pd.DataFrame({"cheated": [1, 0, 0, 1, 1, 0, 0] * 20, "x": range(140), "g": ["a", "b"] * 70})
MARGIN = twocoin.Margin(prevalence=0.2, margin=0.05)
COLUMN, GROUPS = {"data": DATA}, {"data": DATA, "by": "g"}

TAKE_A_SURVEY = {
    "audit": lambda f, survey: f(survey, trials=1000, seed=1),
    "collector_tag": lambda f, survey: f(survey, "https://example.org"),
    "estimate_question": lambda f, survey: f("cheated", survey, data=DATA),
    "ethics_page": lambda f, survey: f(survey),
    "form_script": lambda f, survey: f(survey),
    "form_tag": lambda f, survey: f(survey, "campus.js"),
    "python_device": lambda f, survey: f(survey),
    "regress": lambda f, survey: f("cheated ~ x", survey, data=DATA),
    "simulate_survey": lambda f, survey: f(survey, n=500, runs=50),
    "tune_survey": lambda f, survey: f(survey, budget=3),
}
TAKE_COINS = {
    "cell_shares": lambda f, coins: pd.Series(f(coins, [40], 100)).explode().tolist(),
    "compare": lambda f, coins: f("cheated", coins, **GROUPS),
    "compare_counts": lambda f, coins: f([40, 30], [100, 100], coins),
    "correlate": lambda f, coins: f("cheated", coins, "x", **COLUMN),
    "estimate": lambda f, coins: f("cheated", coins, **COLUMN),
    "estimate_counts": lambda f, coins: f(40, 100, coins),
    "regress": lambda f, coins: f("cheated ~ x", coins, **COLUMN),
    "regress_linear": lambda f, coins: f("x ~ cheated", coins, noisy="cheated", **COLUMN),
    "sensitivity": lambda f, coins: f("cheated", coins, **COLUMN),
    "sensitivity_counts": lambda f, coins: f(40, 100, coins),
    "simulate": lambda f, coins: f(coins, n=500, prevalence=0.2, seed=1),
    "trend": lambda f, coins: f("cheated", coins, wave="g", **COLUMN),
    "tune": lambda f, coins: f(coins, MARGIN),
}
# The first two need a pair of designs, which only a Design can be. A mean has no yes/no coins.
TAKE_OTHER_COINS = {"dodgers", "dodgers_counts", "mean_score"}


def taking(*kinds):
    """The public functions that have a parameter of one of these types."""
    functions = inspect.getmembers(twocoin, inspect.isfunction)
    return {
        name
        for name, function in functions
        for parameter in inspect.signature(function).parameters.values()
        if set(re.findall(r"\w+", str(parameter.annotation))) & set(kinds)
    }


def test_the_lists_here_are_whole():
    assert {"audit", "tune"} <= taking("Survey", "Coins")
    assert taking("Survey", "SurveyFile") <= set(TAKE_A_SURVEY)
    coins = taking("Coins", "Design", "AnyDesign", "Channel", "Mechanism")
    assert coins <= set(TAKE_COINS) | TAKE_OTHER_COINS


@pytest.mark.parametrize("name", TAKE_A_SURVEY)
def test_a_function_takes_what_load_survey_returns(name):
    assert FILE.survey.survey is FILE.survey
    assert TAKE_A_SURVEY[name](getattr(twocoin, name), FILE)


@pytest.mark.parametrize("name", TAKE_COINS)
def test_a_design_or_a_surveys_channel_gives_the_figures_of_the_same_coins(name):
    designs = COINS, twocoin.Design.warner(statement=0.8), FILE.survey.channel("cheated")
    expected, *others = (TAKE_COINS[name](getattr(twocoin, name), each) for each in designs)
    for found in others:
        if isinstance(found, twocoin.Result):
            frame = found.to_frame().drop(
                columns=["yes_given_yes", "yes_given_no"], errors="ignore"
            )
            pd.testing.assert_frame_equal(frame, expected.to_frame()[frame.columns])
        else:
            assert found == pytest.approx(expected)


def test_planning_takes_a_design_in_which_the_trait_makes_no_likelier():
    crosswise, mirrored = (twocoin.Design.crosswise(innocuous=p) for p in (0.25, 0.75))
    for target in (
        twocoin.Detection(prevalence=0.2),
        twocoin.Comparison(prevalence=0.2, versus=0.4),
    ):
        assert twocoin.tune(crosswise, target).n == twocoin.tune(mirrored, target).n
    found = twocoin.simulate(crosswise, n=2000, prevalence=0.3, seed=1)
    assert found.mean == pytest.approx(0.3, abs=0.002)
    assert 0.94 < found.coverage < 0.97
    proving = twocoin.Design.forced_response(forced_yes=0.2, forced_no=0)
    assert twocoin.tune(proving, MARGIN).epsilon is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: twocoin.tune(COINS, MARGIN),
        lambda: twocoin.simulate(COINS, n=100, prevalence=0.2),
        lambda: twocoin.simulate([COINS, twocoin.Coins(truth=0.3)], n=100, prevalence=0.2),
        lambda: twocoin.simulate_survey(FILE, n=100, runs=50),
        lambda: twocoin.tune_survey(FILE),
        lambda: twocoin.audit(FILE, trials=1000, seed=1),
        lambda: twocoin.cadence(3, [12, 52]),
        lambda: twocoin.anonymity(DATA, ["g"], "cheated"),
    ],
)
def test_each_gives_the_one_result(make):
    result = make()
    assert isinstance(result, twocoin.Result)
    assert json.loads(json.dumps(result.rows())) == result.rows
    assert all(column in str(result) for column in result.to_frame())
    assert all(note in str(result) for note in result.notes + result.warnings)
    assert result.plot().axes[0].lines


def test_tune_is_also_its_row():
    tuned = twocoin.tune(COINS, MARGIN)
    assert isinstance(tuned, Mapping)
    assert dict(tuned) == {**tuned} == dict(tuned.items()) == tuned.rows[0] == tuned[0]
    assert ("n" in tuned, tuned["n"], tuned.get("power")) == (True, tuned.n, None)
