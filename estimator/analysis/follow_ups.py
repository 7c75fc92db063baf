"""A follow-up's shares among those who were asked it.

Behind a direct gate they are known, and the other reports are set aside. Behind a protected one
they are not. Each report then gives an unbiased score of having been asked, and a share is the
ratio of two means. Each mean rests on single answers, so it holds whether or not coins are linked.
"""

import numpy as np

from estimator.analysis.pooling import Pooled
from estimator.data.answers import Answers
from estimator.data.factor import Indices
from estimator.inference.confidence import Confidence
from estimator.inference.ratio import Moments, fieller, pseudo_variances
from estimator.inference.share import Floats, Shares


def ratios(pooled: Pooled, confidence: Confidence) -> Shares:
    """Behind a protected gate: a row for each group, and a column for each cell."""
    answers, size = pooled.answers, len(pooled.groups.labels)
    table = np.full((5, size, len(answers.cells)), np.nan)
    if not pooled.sample.usable.any():
        return Shares(*table)
    weighting = pooled.sample.weighting
    domains = weighting.domains(pooled.groups, finite=False)
    rows, groups = pooled.groups.members(pooled.sample.rows)
    weights = weighting.totals(rows)
    totals = np.bincount(groups, weights, size)[groups]
    asked = asked_scores(answers, rows)
    for cell in range(len(answers.cells)):
        values = np.column_stack([answers.unbiased(rows, cell), asked])
        sums = [np.bincount(groups, each * weights / totals, size) for each in values.T]
        means = np.array(sums, np.float64).T
        influence = (values - means[groups]) / totals[:, None]
        spread = domains.covariances(influence, *np.triu_indices(2))
        spread += pseudo_variances(means, np.maximum(pooled.n, 1))
        level = confidence.level_at(pooled.n)
        table[..., cell] = fieller(Moments(*means.T, *spread.T), domains.degrees_of_freedom, level)
    return Shares(*table)


def asked_scores(answers: Answers, rows: Indices) -> Floats:
    """Where a report can say "not asked", using that makes the other shares add up to 1."""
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
