import numpy as np
import pytest
from scipy import integrate, stats

from estimator.inference.sequence import anytime_shares
from estimator.inference.share import shares


def chance_of_ever_missing(interval, true, a, b, reports=250):
    """Exact: the counts' distribution is carried forward, less those that have missed."""
    n, k = np.tril_indices(reports + 1)
    found = interval(k, n, a, b)
    held = np.zeros((len(true), reports + 1, reports + 1), bool)
    held[:, n, k] = (found.low <= true[:, None]) & (true[:, None] <= found.high)
    rate, alive = (b + (a - b) * true)[:, None], np.eye(1, reports + 1)
    for size in range(1, reports + 1):
        alive = (alive * (1 - rate) + np.roll(alive, 1, axis=1) * rate) * held[:, size]
    return 1 - alive.sum(axis=1)


@pytest.mark.parametrize(("a", "b"), [(0.8, 0.2), (0.25, 0.75), (1, 0), (0.95, 0.05)])
def test_an_anytime_interval_covers_under_peeking_where_the_ordinary_one_does_not(a, b):
    true = np.linspace(0, 1, 51)
    assert chance_of_ever_missing(anytime_shares, true, a, b).max() <= 0.05
    assert chance_of_ever_missing(shares, true, a, b).max() > 0.2


def test_an_anytime_interval_ends_where_the_mixture_reaches_twenty():
    found = anytime_shares(80, 200, 0.8, 0.2)
    mixture = integrate.quad(lambda share: stats.binom.pmf(80, 200, 0.2 + 0.6 * share), 0, 1)[0]
    ends = stats.binom.pmf(80, 200, 0.2 + 0.6 * np.array([found.low, found.high]))
    assert mixture / ends == pytest.approx(20, rel=1e-6)


def test_an_anytime_interval_exists_for_no_responses_and_for_impossible_counts():
    found = anytime_shares([0, 0, 10**6, 4 * 10**11], [0, 10**6, 10**6, 10**12], 0.8, 0.2)
    assert (found.low[0], found.high[0]) == (0, 1)
    assert np.all((found.low[1:] <= found.estimate[1:]) & (found.estimate[1:] <= found.high[1:]))
    assert 0 < found.high[3] - found.low[3] < 1e-4
