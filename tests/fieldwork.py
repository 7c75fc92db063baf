"""Simulated people, put through the real randomizer and into tallies or a real store."""

import os
from collections import Counter

import numpy as np

from client import parse_survey
from collector.store import counts
from estimator import Responses, analyse
from estimator.data.tally import Patterns, Tally


def source_of(top="", id="s", **questions):
    """A survey file with a question for each keyword, whose value is its further keys."""
    tables = (f'[[questions]]\nid = "{q}"\ntext = "{q}?"\n{keys}' for q, keys in questions.items())
    return f'id = "{id}"\ntitle = "A survey"\n{top}\n' + "\n".join(tables)


def survey_of(top="", **questions):
    return parse_survey(source_of(top, **questions)).survey


def every_type_people(random, n, cheating=0.3):
    """True answers to examples/every-type.toml. Those who cheated drink more and skip more."""
    cheated = random.random(n) < cheating
    drinks = [random.choice(4, n, p=p) for p in ([0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1])]
    missed = random.uniform(0, 8, n) + 6 * cheated
    return {
        "cheated": cheated,
        "drinks": np.where(cheated, *drinks),
        "lonely": random.choice(5, n, p=[0.3, 0.3, 0.2, 0.1, 0.1]),
        "used": random.random((n, 3)) < [0.3, 0.15, 0.05],
        "missed": np.where(random.random(n) < 0.2, np.nan, missed),
    }


def tally(marks, **groups):
    return Tally(groups, len(marks), marks.sum(axis=0))


def patterns(marks, **groups):
    return Patterns(groups, marks, np.ones(len(marks), np.int64))


def from_tallies(survey, tallies, **options):
    return analyse(Responses.from_tallies(survey, tallies), **options)


def from_patterns(survey, patterns, by, **options):
    return analyse(Responses.from_patterns(survey, patterns), by=by, **options)


def collect(store, id, marks, **groups):
    """Count these noisy responses as the collector does."""
    stored, labels = store.surveys.get(id), counts.labels_key(groups)
    rows = Counter(map(bytes, marks))
    reports = [
        report
        for row, times in rows.items()
        for report in [(labels, tuple(i for i, mark in enumerate(row) if mark))] * times
    ]
    with store.database.writing() as connection:
        counts.add(connection, stored, [os.urandom(16)], reports)


def find(results, question, option="yes", group=None):
    rows = getattr(results, "rows", results)
    [row] = [
        r for r in rows if (r["question"], r["option"], r["group"]) == (question, option, group)
    ]
    return row


def near(row, truth):
    """Whether an estimate is within four standard errors of the truth."""
    return abs(row["estimate"] - truth) < 4 * row["se"]
