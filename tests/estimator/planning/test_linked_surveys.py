"""Surveys whose questions are all linked, from true answers through the real analyses."""

import numpy as np
import pytest
from scipy import stats

from estimator import Responses, analyse
from estimator.collected import cell_shares
from tests.estimator.test_audit import MIXED
from tests.fieldwork import every_type_people, find, near, patterns


@pytest.fixture(scope="module")
def answered():
    random = np.random.default_rng(1)
    people = every_type_people(random, 150_000)
    marks = MIXED.randomize(people, random.bytes)
    return Responses.from_patterns(MIXED, [patterns(marks)]), marks


def test_shares_and_means_are_recovered(answered):
    results = analyse(answered[0])
    assert near(find(results, "cheated"), 0.3)
    assert near(find(results, "drinks", "never"), 0.31)
    assert near(find(results, "lonely", "mean"), 2.4)
    assert near(find(results, "used", "sedatives"), 0.05)
    assert near(find(results, "missed", "mean"), 5.8)


def test_cross_tables_are_recovered(answered):
    results = analyse(answered[0], by="cheated")
    assert near(find(results, "drinks", "daily", "yes"), 0.4)
    assert near(find(results, "drinks", "daily", "no"), 0.1)
    assert near(find(results, "missed", "mean", "yes"), 10)
    assert near(find(results, "used", "cannabis", "yes"), 0.3)


def test_a_count_is_binomial_however_answers_go_together_so_intervals_are_exact(answered):
    n, channel, true = 30, MIXED.channel("drinks"), np.array([0.31, 0.27, 0.23, 0.19])
    counts = answered[1][:, MIXED.columns["drinks"]].reshape(-1, n, 4).sum(axis=1)
    a, b = map(float, channel.rates)
    expected = stats.binom(n, b + (a - b) * true[0]).cdf(range(n + 1))
    seen = np.bincount(counts[:, 0], minlength=n + 1).cumsum() / len(counts)
    assert seen == pytest.approx(expected, abs=0.025)
    found = cell_shares(channel, counts, n)
    assert ((found.low <= true) & (true <= found.high)).mean(axis=0).min() >= 0.95
