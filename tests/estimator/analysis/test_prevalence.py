import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from client import Coins, Refusal
from estimator import Design, estimate, estimate_counts, regress
from estimator.inference import binomials
from estimator.inference.binomials import Binomials
from estimator.inference.confidence import Confidence
from estimator.output.rows import RESULT_COLUMNS

COINS = Coins(truth=0.6, yes=0.5)


def test_randomized_answers_give_back_their_share():
    random = np.random.default_rng(1)
    reports = COINS.randomize(random.random(100_000) < 0.3, random.bytes)
    result = estimate(reports, COINS)
    assert result.low < 0.3 < result.high < result.low + 0.011
    assert result == estimate_counts(reports.sum(), 100_000, COINS)
    assert not result.approximate


def test_a_count_below_the_coins_gives_zero_with_an_honest_error():
    result = estimate_counts(45, 200, Coins(truth=0.5, yes=0.5))
    assert (result.estimate, result.unbiased) == (0, pytest.approx(-0.05))
    assert result.high > result.se > 0.06
    assert not result.warnings
    assert "dodging" in estimate_counts(20, 200, Coins(truth=0.5, yes=0.5)).warnings[0]


@pytest.mark.parametrize("design", [COINS, Design.warner(statement=[])])
def test_figures_that_do_not_exist_are_none(design):
    none, one = estimate([], design), estimate([True], COINS)
    assert (none.n, none.estimate, none.se, none.unbiased) == (0, None, None, None)
    assert (one.estimate, one.se, one.low, one.high) == (1, None, 0, 1)


@pytest.mark.parametrize(
    ("count", "n"), [(5, 4), (-1, 4), (1.5, 4), ("1", 4), (np.nan, 4), (1, 10**400)]
)
def test_impossible_counts_are_refused(count, n):
    with pytest.raises(Refusal, match=r"count|n must"):
        estimate_counts(count, n, COINS)


@pytest.mark.parametrize("level", [95, 0.05, 1, np.nan])
def test_an_impossible_level_is_refused(level):
    with pytest.raises(Refusal, match="level"):
        estimate_counts(1, 2, COINS, level=level)


@given(
    st.integers(0, 10**9), st.integers(2, 10**9), st.floats(0, 1), st.floats(0, 1), st.booleans()
)
def test_the_interval_holds_the_estimate(yes, no, a, b, anytime):
    if abs(a - b) > 1e-3:
        design = Design(yes_given_yes=[a], yes_given_no=[b])
        result = estimate_counts(yes, yes + no, design, anytime=anytime)
        assert 0 <= result.low <= result.estimate <= result.high <= 1


def test_groups_are_estimated_apart_in_their_natural_order():
    data = pd.DataFrame({"q": [1, 0, 0, 1, 1, None, 0], "year": [10, 10, 9, 9, 9, 11, None]})
    result = estimate("q", COINS, data=data, by="year")
    assert [(item.group, item.n) for item in result] == [("9", 3), ("10", 2), ("11", 0)]
    assert result["9"].high == estimate_counts(2, 3, COINS).high
    assert result.notes == ["1 row is in no group.", "1 answer is missing and left out."]
    assert tuple(result.to_frame()) == RESULT_COLUMNS
    assert "Exact 95% confidence interval" in repr(result)
    assert "0.7778" in repr(result)


def test_a_data_frame_gives_a_share_for_each_column():
    result = estimate(pd.DataFrame({"a": [1, 0, 0], "b": ["yes", "no", None]}), COINS)
    assert [(item.question, item.n) for item in result] == [("a", 3), ("b", 2)]
    assert result.notes == ["For 'b': 1 answer is missing and left out."]


def test_columns_that_do_not_line_up_are_refused():
    reports = pd.Series([1, 0, 1])
    with pytest.raises(Refusal, match="differ in length"):
        estimate(reports, COINS, by=[1, 2])
    with pytest.raises(Refusal, match="different indexes"):
        estimate(reports, COINS, weights=pd.Series([1, 2, 3], index=[2, 1, 0]))
    with pytest.raises(Refusal, match="limit of 1,000"):
        estimate([1] * 1001, COINS, by=range(1001))
    with pytest.raises(TypeError, match="weight"):
        estimate(reports, COINS, weight=[1, 2, 3])


def test_designs_that_vary_by_row_share_the_likelihood_of_regression():
    random = np.random.default_rng(2)
    a, b = random.choice([(1, 0), (0.25, 0.75), (0.8, 0.2)], 5000).T
    reports = random.random(5000) < np.where(random.random(5000) < 0.2, a, b)
    design = Design(yes_given_yes=a, yes_given_no=b)
    result, [fit] = (
        estimate(reports, design),
        regress("y ~ 1", design, data={"y": reports}).predict(),
    )
    assert result.estimate == pytest.approx(fit.estimate, abs=1e-7)
    assert result.low < 0.2 < result.high < result.low + 4.4 * result.se
    assert not result.approximate


@pytest.mark.parametrize("work", [binomials._MOST_WORK, 0], ids=["weighted", "pooled"])
@pytest.mark.parametrize(
    ("n", "a", "b"),
    [
        ([1, 1], [1, 0.6], [0, 0.4]),
        ([12, 18], [1, 0.25], [0, 0.75]),
        ([3, 5, 6], [0.9, 0.8, 0.55], [0.1, 0.2, 0.05]),
    ],
)
def test_with_several_designs_the_interval_covers_every_share(n, a, b, work, monkeypatch):
    monkeypatch.setattr(binomials, "_MOST_WORK", work)
    n, a, b = np.array([n, a, b], float)
    counts = np.array(list(itertools.product(*(np.arange(size + 1) for size in n))))
    low, high = np.array([Binomials(k, n, a, b).shares(Confidence())[2:4] for k in counts]).T
    true = np.linspace(0, 1, 401)[:, None]
    chances = stats.binom.pmf(counts, n, (b + (a - b) * true)[:, None]).prod(axis=2)
    assert (chances * ((low <= true) & (true <= high))).sum(axis=1).min() >= 0.95


def test_many_responses_under_two_designs_get_nearly_the_normal_interval():
    counts = Binomials(*np.array([[38_000, 40_000], [10**5] * 2, [0.8, 0.75], [0.2, 0.25]]))
    found = counts.shares(Confidence())
    assert np.allclose([found.low, found.high], 0.3 + np.array([-1.96, 1.96]) * found.se, atol=2e-5)
