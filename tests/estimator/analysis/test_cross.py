import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from client import LinkedCoins, Refusal, parse_survey
from client.survey import Part
from estimator.data.tally import Patterns
from tests.fieldwork import every_type_people, find, from_patterns, near, patterns, survey_of
from tests.support import EVERY_TYPE

SURVEY = parse_survey(EVERY_TYPE).survey
PATTERNS = np.array(list(itertools.product([False, True], repeat=3)))


def linked(weights, **more):
    survey = survey_of("budget = 10", x="", y="", z="", **more)
    part = Part(survey.questions[:3], LinkedCoins(weights))
    return replace(survey, parts=(part, *survey.parts[3:]))


def reports(n, seed=1):
    random = np.random.default_rng(seed)
    return SURVEY.randomize(every_type_people(random, n), random.bytes)


def test_every_type_within_a_yes_no_answer():
    marks = reports(100_000)
    results = from_patterns(SURVEY, [patterns(marks[:500]), patterns(marks[500:])], "cheated")
    for question, option, group, truth in [
        ("drinks", "daily", "yes", 0.4),
        ("drinks", "daily", "no", 0.1),
        ("lonely", "mean", "yes", 2.4),
        ("used", "cannabis", "no", 0.3),
        ("missed", "mean", "yes", 10),
        ("missed", "mean", "no", 4),
    ]:
        row = find(results, question, option, group)
        assert near(row, truth)
        assert row["se"] < truth / 20
        assert (row["n"], row["interval"]) == (100_000, "approximate")
    assert not results.warnings


@pytest.mark.parametrize(
    ("by", "question", "option", "group", "truth"),
    [
        ("drinks", "cheated", "yes", "daily", 0.12 / 0.19),
        ("drinks.daily", "cheated", "yes", "no", 0.18 / 0.81),
        ("used", "cheated", "yes", "cannabis", 0.3),
        ("used.cannabis", "used", "stimulants", "yes", 0.15),
        ("missed", "cheated", "yes", "20", 1),
    ],
)
def test_other_ways_to_split(by, question, option, group, truth):
    results = from_patterns(SURVEY, [patterns(reports(60_000))], by)
    assert near(find(results, question, option, group), truth)
    assert by not in {f"{row['question']}.{row['option']}" for row in results.rows}


@pytest.mark.parametrize("weights", [(16, 4, 1, 1), (20, 20, 5, 2), (9, 9, 9, 1)])
def test_linked_coins_are_undone_exactly(weights):
    survey, true = linked(weights), np.array([20, 5, 10, 5, 8, 2, 20, 30]) / 100
    coins = survey.parts[0].mechanism
    channel = np.array([[float(coins.chance(r, t)) for r in PATTERNS] for t in PATTERNS])
    expected = np.round(10**12 * true @ channel).astype(np.int64)
    results = from_patterns(survey, [Patterns({}, PATTERNS, expected)], "x")
    assert find(results, "y", group="yes")["estimate"] == pytest.approx(50 / 60)
    assert find(results, "z", group="no")["estimate"] == pytest.approx(10 / 40)


def test_a_singular_channel_is_refused():
    with pytest.raises(Refusal, match="erase how the first one"):
        from_patterns(linked((4, 4, 1, 1)), [patterns(PATTERNS)], "x")
    results = from_patterns(linked((4, 4, 1, 1), w=""), [], "x")
    assert {row["question"] for row in results.rows} == {"w"}
    assert any("'y' and 'z' erase" in warning for warning in results.warnings)


def test_a_nearly_singular_channel_is_named_as_the_cause_of_wide_intervals():
    warnings = from_patterns(linked((41, 40, 10, 10)), [], "x").warnings
    assert "keep little of how the first one" in warnings[-1]
    assert len(from_patterns(linked((64, 16, 4, 1)), [], "x").warnings) == 1


def test_a_subgroup_lost_in_the_noise_has_no_estimate():
    survey, random = survey_of(x="", y=""), np.random.default_rng(2)
    marks = survey.randomize({"x": np.arange(500) < 3, "y": np.arange(500) < 250}, random.bytes)
    results = from_patterns(survey, [patterns(marks)], "x")
    row = find(results, "y", group="yes")
    assert (row["estimate"], row["low"], row["high"]) == (None, 0, 1)
    assert near(find(results, "y", group="no"), 0.5)
    assert results.warnings == [
        "The subgroup 'x = yes' is too small to estimate 'y' through the noise."
    ]


@pytest.mark.parametrize("share", [0.06, 0.4])
def test_intervals_cover_with_linked_coins(share):
    survey, random, covered = linked((16, 4, 1, 1)), np.random.default_rng(3), []
    for _ in range(500):
        x = random.random(1500) < share
        y = random.random(1500) < np.where(x, 0.6, 0.2)
        marks = survey.randomize({"x": x, "y": y, "z": y}, random.bytes)
        row = find(from_patterns(survey, [patterns(marks)], "x"), "y", group="yes")
        covered.append(row["low"] <= 0.6 <= row["high"])
    assert 0.925 < np.mean(covered) < 0.99


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 400), st.sampled_from(list(SURVEY.columns)), st.booleans())
def test_rows_are_always_sound(n, by, anytime):
    rows = from_patterns(SURVEY, [patterns(reports(400, n)[:n])], by, anytime=anytime).rows
    json.dumps(rows, allow_nan=False)
    known = [row for row in rows if row["estimate"] is not None]
    assert all(row["low"] <= row["estimate"] <= row["high"] for row in known)
    for group in {row["group"] for row in known if row["question"] == "drinks"}:
        own = [r["estimate"] for r in known if (r["question"], r["group"]) == ("drinks", group)]
        assert sum(own) == pytest.approx(1)


def test_what_cannot_be_crossed_is_refused():
    with pytest.raises(Refusal, match="no other protected question"):
        from_patterns(survey_of(x=""), [], "x")
    with pytest.raises(Refusal, match="Did you mean 'daily'"):
        from_patterns(SURVEY, [], "drinks.dayly")


def test_a_table_past_the_limit_is_refused_before_it_is_worked_out():
    long = f'type = "choice"\noptions = {list(range(256))}'
    survey = survey_of(**{f"q{i}": long for i in range(17)})
    with pytest.raises(Refusal, match="1,048,576 rows"):
        from_patterns(survey, [], "q0")
    assert len(from_patterns(survey, [], "q0.7").rows) == 2 * 16 * 256
