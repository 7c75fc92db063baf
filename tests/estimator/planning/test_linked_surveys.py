"""Surveys whose questions are all linked, from true answers through the real analyses."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from client import LinkedCoins
from client.survey import Part
from estimator import Responses, analyse, estimate
from estimator.collected import cell_shares
from estimator.output.explanation import crossing_notes
from tests.estimator.test_audit import MIXED
from tests.fieldwork import every_type_people, find, near, patterns, survey_of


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


@pytest.mark.parametrize(
    ("weights", "note"), [((4, 4, 1, 1), "No cross-table"), ((41, 40, 10, 10), "times as wide")]
)
def test_stored_coins_that_spoil_cross_tables_are_pointed_out(weights, note):
    survey = survey_of(x="", y="", z="")
    stored = replace(survey, parts=(Part(survey.questions, LinkedCoins(weights)),))
    [said] = crossing_notes(stored)
    assert note in said


def test_a_questions_channel_is_its_design_for_estimate(answered):
    noisy = answered[1][:, MIXED.columns["cheated"]].ravel()
    assert estimate(noisy, MIXED.channel("cheated")).estimate == pytest.approx(0.3, abs=0.015)
