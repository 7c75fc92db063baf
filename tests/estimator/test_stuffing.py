"""The bounds are the false-alarm rates that they claim to be, and small enough to be of use."""

import itertools

import numpy as np
import pytest
from scipy import stats

from client import parse_survey
from estimator.analysis.stuffing import beyond_the_coins, too_alike, unlike
from estimator.data.tally import Patterns, Tally
from tests.fieldwork import survey_of
from tests.support import EVERY_TYPE

ALARM = 2e-7
ONE = survey_of(x="")


def yes(count, n):
    return [Tally({}, n, np.array([count]))]


@pytest.mark.parametrize("n", [5, 80, 400])
@pytest.mark.parametrize("chance", [0.2, 0.8])
def test_the_exact_chance_of_calling_honest_coins_impossible(n, chance):
    alarms = [k for k in range(n + 1) if beyond_the_coins(ONE, yes(k, n)) < ALARM]
    assert stats.binom.pmf(alarms, n, chance).sum() < ALARM
    assert (0 in alarms and n in alarms) == (n >= 73)


def test_the_exact_chance_of_calling_like_responses_different():
    m, n = 40, 90
    grid = itertools.product(range(m + 1), range(n + 1))
    ours, theirs = np.array([c for c in grid if unlike(yes(c[0], m), yes(c[1], n)) < ALARM]).T
    for chance in (0.05, 0.26, 0.5):
        assert stats.binom.pmf(ours, m, chance) @ stats.binom.pmf(theirs, n, chance) < ALARM


@pytest.mark.parametrize("source", [EVERY_TYPE, None], ids=["every type", "linked"])
def test_the_bounds_are_for_a_whole_survey_even_when_everyone_answers_alike(source):
    """Of 100 surveys 5 may fall below 0.05. Testing each cell at 0.05 would flag nearly all."""
    linked = survey_of(x='type = "checklist"\noptions = ["a", "b", "c", "d", "e", "f", "g", "h"]')
    survey, random = parse_survey(source).survey if source else linked, np.random.default_rng(1)
    n, bounds = 600, []
    truths = {
        q.id: np.zeros(n, int) if q.exclusive else np.ones((n, len(q.cells)), bool)
        for q in survey.questions
    }
    for _ in range(100):
        marks = survey.randomize(truths, random.bytes)
        tallies = [Tally({}, len(part), part.sum(axis=0)) for part in np.split(marks, 6)]
        distinct, counts = np.unique(marks, axis=0, return_counts=True)
        top = np.argsort(counts)[-3:]
        alike = too_alike(survey, n, Patterns({}, distinct[top], counts[top]))
        bounds.append([beyond_the_coins(survey, tallies), alike, unlike(tallies[:3], tallies[3:])])
    assert (np.array(bounds) < 0.05).sum(axis=0).max() <= 5
    copies = Patterns({}, marks[:1], np.array([n // 4]))
    assert too_alike(survey, n, copies) < ALARM


def test_the_power_against_a_stuffer_who_flips_real_coins():
    """Beside 1,000 honest responses at 10%, a stuffer sends 100 from a true yes."""
    random = np.random.default_rng(1)
    draws = zip(random.binomial(100, 0.8, 200), random.binomial(1000, 0.26, 200), strict=True)
    assert all(unlike(yes(sent, 100), yes(rest, 1000)) < ALARM for sent, rest in draws)
