import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from client import Die, Refusal, parse_survey
from estimator.collected import (
    cell_estimates,
    cell_shares,
    mean_score,
    score_moments,
    scores,
    unbiased_shares,
)
from estimator.data.tally import Tally
from estimator.inference.confidence import Confidence
from estimator.inference.simplex import nearest_shares
from estimator.output.rows import RESULT_COLUMNS
from tests.fieldwork import every_type_people, find, from_tallies, near, survey_of, tally
from tests.support import EVERY_TYPE

SURVEY = parse_survey(EVERY_TYPE).survey
RANKS = np.arange(1, 33)


def surveys(mechanism, true, n, runs, seed=1):
    random = np.random.default_rng(seed)
    marks = mechanism.randomize(random.choice(len(true), runs * n, p=true), random.bytes)
    return marks.reshape(runs, n, -1).sum(axis=1)


def test_every_type_is_recovered():
    random = np.random.default_rng(1)
    marks = SURVEY.randomize(every_type_people(random, 60_000), random.bytes)
    results = from_tallies(SURVEY, [tally(marks, site="north")])
    for question, option, truth in [
        ("cheated", "yes", 0.3),
        ("drinks", "never", 0.31),
        ("lonely", "4", 0.1),
        ("lonely", "mean", 2.4),
        ("used", "stimulants", 0.15),
        ("missed", "prefer_not_to_say", 0.2),
        ("missed", "mean", 5.8),
    ]:
        row = find(results, question, option)
        assert near(row, truth)
        assert row["se"] < truth / 20
        assert row["interval"] == ("approximate" if option == "mean" else "exact")
    assert len(results.rows) == 1 + 4 + 6 + 3 + 2
    assert not results.warnings
    assert any("share who said yes" in note for note in results.notes)


def test_a_yes_no_row_matches_the_published_figure():
    # Blair, Imai and Zhou (2015): 831 yes of 2,435.
    survey = survey_of(x='coins = { truth = "2/3", yes = 0.5 }')
    [row] = from_tallies(survey, [Tally({}, 2435, np.array([831]))]).rows
    assert tuple(row)[:9] == RESULT_COLUMNS
    assert (row["option"], row["group"], row["n"]) == ("yes", None, 2435)
    assert (row["estimate"], row["se"]) == pytest.approx((0.2619, 0.0144), abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("anytime", [False, True])
@pytest.mark.parametrize("n", [0, 1, 2, 5])
def test_figures_that_do_not_exist_are_none(n, anytime):
    survey = survey_of(x="", y='type = "scale"\nmin = 1\nmax = 20\noptional = true')
    marks = survey.randomize({"x": np.ones(5, bool), "y": np.arange(5)})[:n]
    results = from_tallies(survey, [tally(marks)], anytime=anytime)
    json.dumps(results.rows, allow_nan=False)
    row = find(results, "y", "3")
    assert (row["n"], row["estimate"] is None, row["se"] is None) == (n, n < 1, n < 2)
    assert ("no responses" in " ".join(results.warnings)) == (n == 0)


def test_groups_are_pooled_by_label():
    survey = survey_of('[groups]\nsite = ["n", "s"]\nyear = [1, 2]', x="")
    tallies = [
        Tally({"site": site, "year": year}, n, np.array([yes]))
        for site, year, n, yes in [("n", "1", 100, 50), ("n", "2", 300, 90), ("s", "1", 50, 25)]
    ]
    assert find(from_tallies(survey, tallies, by="site"), "x", group="n")["estimate"] == (
        pytest.approx(0.25)
    )
    both = from_tallies(survey, tallies, by="site,year")
    sizes = {row["group"]: row["n"] for row in both.rows}
    assert sizes == {"n / 1": 100, "n / 2": 300, "s / 1": 50, "s / 2": 0}
    assert both.warnings == ["There are no responses from 's / 2'."]
    with pytest.raises(Refusal, match="Did you mean 'site'"):
        from_tallies(survey, tallies, by="sit")


def test_too_few_yes_is_a_warning():
    results = from_tallies(survey_of(x=""), [Tally({}, 1000, np.array([120]))])
    assert "fewer than the coins" in results.warnings[0]
    assert results.rows[0]["estimate"] == 0 < results.rows[0]["high"]


@given(
    st.integers(2, 256), st.floats(0.01, 10), st.integers(1, 400), st.integers(0, 99), st.booleans()
)
def test_a_dies_shares_are_shares_inside_their_intervals(options, epsilon, n, seed, huge):
    die, scale = Die.within(epsilon, options=options), 10**6 if huge else 1
    true = np.random.default_rng(seed).dirichlet(np.full(options, 0.3))
    estimate, _, low, high, _ = cell_shares(die, surveys(die, true, n, 1, seed) * scale, n * scale)
    assert estimate.sum() == pytest.approx(1)
    assert np.all((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= 1))


@pytest.mark.parametrize("n", [3, 25])
def test_every_share_keeps_exact_coverage(n):
    die = Die.within(2.0, options=3)
    counts = np.array([(i, j, n - i - j) for i in range(n + 1) for j in range(n + 1 - i)])
    figures, (a, b) = cell_shares(die, counts, n), map(float, die.rates)
    for true in [(0, 0, 1), (0.02, 0.08, 0.9), (0.3, 0.3, 0.4)]:
        chance = stats.multinomial.pmf(counts, n, b + (a - b) * np.array(true))
        assert np.all(chance @ ((figures.low <= true) & (figures.high >= true)) >= 0.95)


def test_ordinary_shares_stay_unbiased():
    die = Die.within(math.log(4), options=4)
    figures = cell_shares(die, surveys(die, [0.4, 0.25, 0.2, 0.15], 1000, 50), 1000)
    assert figures.estimate == pytest.approx(figures.unbiased)


@pytest.mark.parametrize(
    ("weights", "epsilon", "most"),
    [
        (1 / RANKS, 1, 6.2e-4),  # multi-freq-ldpy 0.2.5 has 7.7e-4,
        (1 / RANKS, 2, 2.1e-4),  # and 2.4e-4.
        (np.ones(32), 1, 4e-4),
        (RANKS == 1, 1, 1.5e-4),
        ((RANKS <= 3) / RANKS, 2, 1e-4),
    ],
)
def test_long_lists_beat_the_nearest_shares(weights, epsilon, most):
    die, true = Die.within(epsilon, options=32), weights / weights.sum()
    counts = surveys(die, true, 2000, 200)
    ours = np.mean((cell_estimates(die.channel, counts, 2000) - true) ** 2)
    nearest = np.mean((nearest_shares(unbiased_shares(die.channel, counts, 2000)) - true) ** 2)
    assert ours < min(most, nearest)


def test_shrinking_fades_as_responses_grow():
    die, true = Die.within(1, options=32), 1 / RANKS / np.sum(1 / RANKS)
    a, b = map(float, die.rates)
    for n, error in [(10**6, 2e-3), (10**10, 1e-8)]:
        assert cell_estimates(die.channel, n * (b + (a - b) * true), n) == pytest.approx(
            true, abs=error
        )


@pytest.mark.parametrize("optional", ["true", "false"])
def test_a_means_variance_is_that_of_the_whole_channel(optional):
    keys = f'type = "scale"\nmin = 1\nmax = 7\nepsilon = 0.5\noptional = {optional}'
    [part] = survey_of(x=keys).parts
    die, [question] = part.mechanism, part.questions
    assert die.size > 1
    true = np.arange(1, die.options + 1) / math.comb(die.options + 1, 2)
    subsets = list(itertools.combinations(range(die.options), die.size))
    chance = (
        np.array([[float(die.chance(s, x)) for x in range(die.options)] for s in subsets]) @ true
    )
    marks = np.array([np.isin(range(die.options), subset) for subset in subsets])
    each = unbiased_shares(die.channel, marks, 1) @ np.array(scores(question)).T
    spread = np.cov(each.T, aweights=chance, bias=True)
    found = score_moments(question, die.channel, 10**12 * chance @ marks, 10**12)
    assert found == pytest.approx((*chance @ each, *spread[np.triu_indices(2)]), abs=1e-9)


@pytest.mark.parametrize(
    ("keys", "true", "mean"),
    [
        ("min = 1\nmax = 3\nepsilon = 5", [0.95, 0, 0.05], 1.1),
        ("options = [0, 10, 100]\noptional = true", [0.3, 0.2, 0.1, 0.4], 20),
    ],
)
def test_means_cover(keys, true, mean):
    [part] = survey_of(x=f'type = "scale"\n{keys}').parts
    found = mean_score(
        *part.questions, part.mechanism, surveys(part.mechanism, true, 400, 3000), 400
    )
    assert 0.935 < np.mean((found.low <= mean) & (mean <= found.high)) < 0.975


def test_an_anytime_mean_survives_peeking_and_a_fixed_one_does_not():
    [part] = survey_of(x='type = "scale"\nmin = 1\nmax = 3').parts
    batches = surveys(part.mechanism, [0.5, 0.3, 0.2], 20, 400 * 100).reshape(400, 100, 3)
    n = 20 * np.arange(1, 101)

    def always(anytime):
        level = Confidence(0.95, anytime).level_at(n)
        found = mean_score(*part.questions, part.mechanism, batches.cumsum(axis=1), n, level)
        return np.all((found.low <= 1.7) & (found.high >= 1.7), axis=1).mean()

    assert always(False) < 0.8 < 0.95 < always(True)


@pytest.mark.parametrize("level", [0, 1, 95, math.nan])
def test_a_bad_level_is_refused(level):
    with pytest.raises(Refusal, match="level"):
        from_tallies(SURVEY, [], level=level)
