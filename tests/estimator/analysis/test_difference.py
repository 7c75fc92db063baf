import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from client import Coins, Refusal
from estimator import Design, compare, compare_counts

COINS = Coins(truth=0.6, yes=0.5)


def test_with_one_design_the_test_is_the_g_test_of_the_responses():
    table = stats.chi2_contingency([[412, 588], [280, 520]], False, "log-likelihood")
    assert compare_counts([412, 280], [1000, 800], COINS).p == pytest.approx(table.pvalue)


@given(*[st.integers(0, 60)] * 4, st.sampled_from([(0.8, 0.2), (0.25, 0.75), (1, 0)]))
def test_the_interval_and_the_test_agree(yes, no, other_yes, other_no, rates):
    n, design = (
        [yes + no + 1, other_yes + other_no + 1],
        Design(yes_given_yes=rates[0], yes_given_no=rates[1]),
    )
    result = compare_counts([yes, other_yes], n, design)
    assert -1 <= result.low <= result.estimate <= result.high <= 1
    assert (result.p < 0.05) == (result.low > 0 or result.high < 0)


def test_waves_with_different_coins_are_compared_by_their_true_shares():
    random = np.random.default_rng(1)
    design = Design(yes_given_yes=[0.8, 0.25], yes_given_no=[0.2, 0.75])
    counts = random.binomial(500, [0.2 + 0.6 * 0.3, 0.75 - 0.5 * 0.2], (200, 2))
    results = [compare_counts(pair, [500, 500], design) for pair in counts]
    assert np.mean([result.estimate for result in results]) == pytest.approx(0.1, abs=0.012)
    assert 0.91 < np.mean([result.low < 0.1 < result.high for result in results]) < 0.99


def test_groups_are_picked_and_ordered_by_name():
    reports, wave = [1, 1, 0, 1, 0, 0, 1], [1, 1, 1, 2, 2, 2, 3]
    result = compare(reports, COINS, by=wave, groups=[2, 1])
    assert [row["group"] for row in result.rows()] == ["2", "1", "2 minus 1"]
    assert result.p == compare_counts([1, 2], [3, 3], COINS).p
    assert result.estimate < 0
    for groups, cause in [(None, "Exactly two"), ([1, 1], "Exactly two"), ([1, 4], "no group '4'")]:
        with pytest.raises(Refusal, match=cause):
            compare(reports, COINS, by=wave, groups=groups)


def test_the_same_people_in_two_waves_are_clusters():
    random = np.random.default_rng(2)
    coins, true = Coins(truth=0.9, yes=0.5), np.tile(random.random(1000) < 0.5, 2)
    reports, wave = coins.randomize(true, random.bytes), np.repeat([1, 2], 1000)
    paired = compare(reports, coins, by=wave, clusters=np.tile(np.arange(1000), 2))
    assert paired.se == pytest.approx(np.sqrt(2 * 0.95 * 0.05 / 1000) / 0.9, rel=0.15)
    assert paired.se < compare(reports, coins, by=wave).se / 2


def test_a_group_of_one_cluster_has_no_interval():
    result = compare([1, 0, 1, 0, 0, 1], COINS, by=list("aabbbb"), clusters=list("xxyyzz"))
    assert (result.se, result.low, result.high, result.p) == (None,) * 4


def test_a_small_group_whose_responses_agree_is_not_known_exactly_under_a_plan():
    reports, small = np.r_[np.zeros(8), np.arange(400) % 4 == 0], np.arange(408) < 8
    planned = compare(reports, COINS, by=small, weights=np.ones(408))
    assert planned.se == pytest.approx(1 / 0.6 / 8, rel=1e-3)
    assert planned.p > 0.04


@given(st.integers(0, 60), st.integers(0, 60))
def test_under_a_plan_p_agrees_with_the_interval_even_below_the_coins(yes, other_yes):
    reports, by = np.arange(200) % 100 < np.repeat([yes, other_yes], 100), np.repeat([0, 1], 100)
    result = compare(reports, COINS, by=by, weights=1 + np.arange(200) % 2)
    assert result.low <= result.estimate <= result.high
    assert (result.p < 0.05) == (result.low > 0 or result.high < 0)
    assert result.p > 0.3 or max(yes, other_yes) > 22
