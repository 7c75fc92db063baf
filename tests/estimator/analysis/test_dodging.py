import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from client import Coins, Refusal
from estimator import Design, dodgers, dodgers_counts, sensitivity, sensitivity_counts

ARMS = Design.coins(truth=0.5, yes=[0.9, 0.1])


def reports_with_dodgers(design, n):
    """30% have the trait, and 20% always say no."""
    random = np.random.default_rng(1)
    honest = random.random(n) < np.where(random.random(n) < 0.3, *np.array(design.rates, float))
    return honest & (random.random(n) > 0.2)


def test_assuming_the_right_share_of_dodgers_gives_back_the_truth():
    reports = reports_with_dodgers(Coins(), 50_000)
    ignored, allowed = sensitivity(reports, Coins(), dodging=[0, 0.2]).rows()
    assert ignored["high"] < allowed["low"] < 0.3 < allowed["high"]
    assert (allowed["least"], allowed["most"]) == pytest.approx((0.24, 0.44), abs=0.01)
    assert sensitivity_counts(reports.sum(), 50_000, Coins(), dodging=[0.2]).rows() == [allowed]


def test_two_arms_give_the_share_who_dodge():
    arm = np.arange(50_000) % 2
    design = Design.coins(truth=0.5, yes=np.where(arm, 0.1, 0.9))
    result = dodgers(reports_with_dodgers(design, arm.size), design, by=arm)
    for item, truth in zip(result, [0.24, 0.56, 0.2], strict=True):
        assert item.low < truth < item.high < item.low + 0.08
        assert item.estimate == pytest.approx(item.unbiased, abs=1e-6)
    assert result.p < 1e-9


def test_the_test_keeps_its_size_when_nobody_dodges():
    counts = np.random.default_rng(2).binomial(500, [0.6, 0.2], (200, 2))
    alarms = [dodgers_counts(pair, [500, 500], ARMS).p < 0.05 for pair in counts]
    assert 0.015 < np.mean(alarms) < 0.09


@given(st.integers(0, 40), st.integers(0, 40))
def test_the_three_shares_are_always_possible(first, second):
    result = dodgers_counts([first, second], [40, 40], ARMS)
    assert sum(item.estimate for item in result) == pytest.approx(1)
    assert all(0 <= item.low <= item.estimate <= item.high <= 1 for item in result)


def test_equal_coins_and_impossible_shares_are_refused():
    with pytest.raises(Refusal, match="different coins"):
        dodgers_counts([30, 40], [100, 100], Coins())
    with pytest.raises(Refusal, match="below 1"):
        sensitivity_counts(30, 100, Coins(), dodging=[10])
