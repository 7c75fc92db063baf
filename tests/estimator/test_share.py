"""The interval's promises, by exact enumeration."""

import numpy as np
import pytest
from scipy import stats

from estimator.inference.share import outside_the_coins, shares

RATES = [(0.8, 0.2), (0.75, 0.25), (0.95, 0.05), (0.25, 0.75), (0.37, 0.07), (0.6, 0.4), (1, 0)]
SIZES = [*range(1, 41), 50, 75, 100, 200, 333, 500, 1000, 2500, 5000]
TRUTHS = np.linspace(0, 1, 401)


def figures(n, a, b):
    """The least coverage, and the mean width as a share of clipped Clopper-Pearson's."""
    k = np.arange(n + 1)
    ours = shares(k, n, a, b)
    # Coverage is lowest just past an interval's end.
    ends = np.concatenate([ours.low - 1e-9, ours.high + 1e-9])[:: 1 + n // 200]
    truths = np.concatenate([TRUTHS, ends[(ends >= 0) & (ends <= 1)]])[:, None]
    chances = stats.binom.pmf(k, n, b + (a - b) * truths)
    coverage = (chances * ((ours.low <= truths) & (truths <= ours.high))).sum(axis=1)
    least = np.nan_to_num(stats.beta.ppf(0.025, k, n - k + 1), nan=0)
    most = np.nan_to_num(stats.beta.ppf(0.975, k + 1, n - k), nan=1)
    clipped = np.abs(np.clip((most - b) / (a - b), 0, 1) - np.clip((least - b) / (a - b), 0, 1))
    weights = chances[: TRUTHS.size].mean(axis=0)
    return coverage.min(), weights @ (ours.high - ours.low) / (weights @ clipped)


@pytest.mark.parametrize(("a", "b"), RATES)
def test_the_interval_covers_and_is_no_wider_than_it_must_be(a, b):
    coverage, width = np.array([figures(n, a, b) for n in SIZES]).T
    assert coverage.min() >= 0.95
    assert 0.999 < width.min() <= width.max() < 1.05


def test_nearly_useless_coins_pay_a_little_more_for_never_having_an_empty_interval():
    coverage, width = np.array([figures(n, 0.55, 0.45) for n in SIZES]).T
    assert coverage.min() >= 0.95
    assert width.max() < 1.051


@pytest.mark.parametrize(("a", "b"), RATES)
def test_the_interval_holds_the_estimate_and_is_never_narrower_than_the_standard_error(a, b):
    for n in SIZES[1:]:
        result = shares(np.arange(n + 1), n, a, b)
        assert (result.high - result.low >= np.minimum(result.se, 1)).all()
        assert (result.low >= 0).all()
        assert (result.high <= 1).all()
        assert ((result.low <= result.estimate) & (result.estimate <= result.high)).all()


def test_fewer_yes_than_the_coins_give_is_zero_with_a_real_interval():
    result = shares(45, 200, 0.75, 0.25)
    assert (result.estimate, result.low) == (0, 0)
    assert result.unbiased == pytest.approx(-0.05)
    assert result.se == pytest.approx((0.25 * 0.75 / 199) ** 0.5 / 0.5)
    assert result.high == pytest.approx(2 * stats.binomtest(45, 200).proportion_ci().high - 0.5)


def test_figures_that_need_more_responses_do_not_exist():
    assert np.isnan(shares(0, 0, 0.8, 0.2).estimate)
    assert np.isnan(shares(1, 1, 0.8, 0.2).se)


def test_only_a_count_that_no_share_explains_is_flagged():
    assert "fewer" in outside_the_coins(150, 1000, 0.8, 0.2)
    assert "more" in outside_the_coins(850, 1000, 0.8, 0.2)
    assert "fewer" in outside_the_coins(0, 100, 0.25, 0.75)
    for count, n in [(0, 0), (0, 3), (3, 3), (190, 1000), (500, 1000)]:
        assert outside_the_coins(count, n, 0.8, 0.2) is None
