"""A follow-up's shares among those who were asked it.

Behind a direct gate they are known, and the other responses are set aside. Behind a protected one
they are not. For each option, a person then either stopped at one of the gates, or was asked and
chose it, or was asked and did not. The shares of those states are fitted by maximum likelihood.

`unbiased` and `se` are those of a ratio of two unbiased means, of choosing and of being asked.
"""

from typing import NamedTuple

import numpy as np

from estimator.analysis import joint
from estimator.analysis.grouped import Grouped
from estimator.data.answers import Answers
from estimator.data.factor import Indices, crossed
from estimator.inference.confidence import Confidence
from estimator.inference.profile import profile_ratio, share_covariance
from estimator.inference.share import Floats, Shares


class _Step(NamedTuple):
    """A question of the chain, with the true class of each thing that can happen there."""

    observed: joint.Observed
    missed: int
    chosen: int
    unasked: int


def ratios(grouped: Grouped, confidence: Confidence) -> Shares:
    """Behind a protected gate: a row for each group, and a column for each cell."""
    answers, size = grouped.answers, len(grouped.groups.labels)
    table = np.full((5, size, len(answers.cells)), np.nan)
    if not grouped.sample.usable.any():
        return Shares(*table)
    rows, _ = grouped.members
    asked, critical = asked_scores(answers, rows), []
    cells = _cells(answers)
    for cell in cells:
        chose = answers.unbiased(rows, cell)
        table[..., cell] = joint.moment_ratio(grouped, chose, asked, confidence)
        scores = np.column_stack([chose, asked, asked - chose])
        critical.append(joint.critical_deviance(grouped, scores, confidence))
    fitted = profile_ratio(*_model(grouped), np.concatenate(critical))
    estimate, low, high = (each.reshape(len(cells), size).T for each in fitted)
    unknown = np.isnan(table[4][:, cells]) & (low == 0) & (high == 1)
    table[[0, 2, 3], :, : len(cells)] = np.where(unknown, np.nan, estimate), low, high
    return Shares(*table)


def fitted_variances(grouped: Grouped) -> Floats:
    """The last three `Moments` of one response, for each cell, as one large group shows them."""
    table, counts, chose, asked = _model(grouped)
    covariances = np.array([share_covariance(table, each) for each in counts])
    pairs = (chose, chose), (chose, asked), (asked, asked)
    return np.array([one @ covariances @ other for one, other in pairs])


def _cells(answers: Answers) -> range:
    """All but "not asked"."""
    return range(len(answers.cells) - answers.exclusive)


def _model(grouped: Grouped) -> tuple[Floats, Floats, Floats, Floats]:
    """What `profile_ratio` takes, with each cell's groups in turn. The coins treat cells alike."""
    gates, answers = list[_Step](), grouped.answers
    while answers.gate and answers.behind_coins:
        always = not answers.gate.exclusive and len(answers.opening) == 2
        gates[:0] = [] if always else [_step(answers.gate, answers.opening)]
        answers = answers.gate
    nobody = np.zeros(grouped.sample.size, np.intp)
    patterns, examples = crossed(nobody, *(each.observed.codes for each in gates))
    counts = []
    for cell in _cells(grouped.answers):
        last = _step(grouped.answers, [cell])
        own = last.observed.terms.shape[1]
        counts.append(
            joint.counted(grouped, patterns * own + last.observed.codes, examples.size * own)
        )
    codes = [np.repeat(each.observed.codes[examples], own) for each in gates]
    steps = [*gates, last]
    states = [
        [
            s.chosen if at < stop else s.missed if at == stop else s.unasked
            for at, s in enumerate(steps)
        ]
        for stop in range(len(steps) + 1)
    ]
    codes.append(np.tile(np.arange(own), examples.size))
    table = joint.likelihoods([each.observed for each in steps], codes, np.array(states))
    possible = np.flatnonzero(np.isfinite(table[0]))
    chose, asked = (np.asarray(possible >= len(gates) + each, np.float64) for each in (1, 0))
    return table[:, possible], np.vstack(counts), chose, asked


def _step(answers: Answers, places: list[int]) -> _Step:
    """About choosing one of the options at these places."""
    if answers.exclusive and answers.channel:
        classes = [places, [-1]] if answers.gate else [places]
        counts = [answers.marks[:, each].sum(axis=1) for each in classes]
        sizes = list(map(len, classes))
        return _Step(joint.observed_options(answers, answers.channel, counts, sizes), 0, 1, 2)
    said_no = answers.cells == ("yes",) and places == [1]
    marks = answers.marks[:, 0 if said_no else places[0]]
    observed = joint.observed_yes_no(answers, marks, answers.a, answers.b)
    return _Step(observed, int(said_no), int(not said_no), 0)


def asked_scores(answers: Answers, rows: Indices) -> Floats:
    """Where a response can say "not asked", using that makes the other shares add up to 1."""
    return 1 - answers.unbiased(rows, -1) if answers.exclusive else _asked(answers, rows)


def _asked(answers: Answers, rows: Indices) -> Floats:
    """A hidden yes/no gate is sent as no, so its true noes are those who saw it less its yeses."""
    gate = answers.gate
    if not gate or gate.direct:
        return np.ones(rows.size)
    assert gate.question
    if gate.question.type != "yes_no":
        return np.asarray(sum(gate.unbiased(rows, cell) for cell in answers.opening))
    yes = gate.unbiased(rows)
    shares = yes, _asked(gate, rows) - yes
    return np.asarray(sum(shares[place] for place in answers.opening))
