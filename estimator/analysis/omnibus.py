"""One test that a share or mean is the same in every label of a breakdown.

It is a score test: under that hypothesis each label's residuals from the common figure sum to 0.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import special

from client.errors import Refusal
from estimator.analysis.follow_ups import asked_scores
from estimator.analysis.shares import MEAN, Estimates
from estimator.collected import scores
from estimator.data.answers import Answers
from estimator.data.factor import Factor, Indices
from estimator.data.sample import Sample
from estimator.data.suppression import Table
from estimator.inference.share import Floats
from estimator.output.result import Row, figures

NOTE = (
    "A test of any difference asks if a figure is the same in every label. Its p is that of "
    "a score test, with Rao and Scott's correction under a sampling plan or by a protected answer."
)

_MOST_ENTRIES = 50_000_000


def omnibus_rows(found: Estimates, table: Table) -> Iterator[Row]:
    """One for each option. The merged cell of suppressed labels counts as a label."""
    answers, sample = found.grouped.answers, found.grouped.sample
    if sample.usable.any():
        sample.settle()
    rows, codes = table.cells.members(sample.rows)
    _, codes = np.unique(codes, return_inverse=True)
    labels, times = codes.max(initial=-1) + 1, sample.times(rows)
    if sample.sampling and rows.size * labels > _MOST_ENTRIES:
        raise Refusal(f"Under a sampling plan, {labels:,} labels are too many for one test.")
    testable = labels > 1
    if testable and sample.sampling:  # Labels of one cluster each leave no variation to judge by.
        testable = sample.weighting.domains(table.cells, finite=False).degrees_of_freedom.any()
    for option in found.options:
        p = np.nan
        if testable:
            top, bottom = option_scores(answers, option, rows)
            if sample.sampling:
                p = rao_scott(sample, rows, np.eye(labels)[codes], top, bottom)
            else:
                p = _permutation(codes, times, _residuals(times, top, bottom)[0])
        yield omnibus_row(answers, option, int(times.sum()) if labels > 1 else None, p)


def omnibus_row(answers: Answers, option: str, n: int | None, p: float) -> Row:
    named = {"question": answers.name, "option": option, "group": None, "n": n}
    blank = dict.fromkeys(("estimate", "se", "low", "high", "unbiased"))
    return named | blank | {"interval": "approximate"} | figures(p=p) | {"kind": "test"}


def rao_scott(
    sample: Sample,
    rows: Indices,
    membership: Floats,
    top: Floats,
    bottom: Floats,
    offsets: tuple[Any, Any] = (0.0, 0.0),
) -> float:
    """The p of Rao and Scott's (1984) second-order F test, for the ratio of two scores.

    `membership` has a column for each label. Under linked coins its product with each score is
    unbiased only once these `offsets` are added.
    """
    weighting, everyone = sample.weighting, np.full(sample.size, -1)
    everyone[rows] = 0
    domains = weighting.domains(Factor([None], everyone), finite=False)
    residuals, common = _residuals(weighting.totals(rows), top, bottom)
    own = membership * residuals[:, None] + offsets[0] - common * offsets[1]
    sizes = weighting.totals(rows) @ (membership * bottom[:, None] + offsets[1])
    sums, influence = weighting.mean(
        own - np.outer(residuals, sizes / (weighting.totals(rows) @ bottom)), rows
    )
    scale = np.sqrt(weighting.mean(membership**2, rows)[0])
    covariance = domains.matrix(influence / scale * domains.jackknife[:, None])
    total, [degrees] = np.trace(covariance), domains.jackknife_degrees
    if not (total > 1e-20 and degrees > 0):
        return np.nan
    first = total**2 / np.sum(covariance**2)
    return float(special.fdtrc(first, first * degrees, np.sum((sums / scale) ** 2) / total))


def _permutation(codes: Indices, times: Floats, residuals: Floats) -> float:
    """Pearson's statistic, widened to its variance over permutations where answers are rare."""
    sizes, n = np.bincount(codes, times), times.sum()
    if not (variance := times @ residuals**2 / n) > 1e-20:
        return np.nan
    statistic = np.sum(np.bincount(codes, times * residuals) ** 2 / sizes) / variance * (n - 1) / n
    kurtosis, degrees = times @ residuals**4 / n / variance**2 - 3, sizes.size - 1
    unevenness = np.sum(1 / sizes) - (sizes.size**2 + 2 * degrees) / n
    scale = max(1 + kurtosis * unevenness / (2 * degrees), 1)
    return float(special.chdtrc(degrees / scale, statistic / scale))


def _residuals(weights: Floats, top: Floats, bottom: Floats) -> tuple[Floats, float]:
    """From the common ratio, which is NaN if nobody seems to have been asked."""
    total = weights @ bottom
    common = float(weights @ top / total) if total > 0 else np.nan
    return top - common * bottom, common


def option_scores(answers: Answers, option: str, rows: Indices) -> tuple[Floats, Floats]:
    """Each record's unbiased numerator and denominator of this option's figure."""
    if answers.scored and option == MEAN:
        unbiased, (score, answered) = answers.unbiased_cells(rows), scores(answers.scored)
        return unbiased @ score, unbiased @ answered
    asked = asked_scores(answers, rows) if answers.behind_coins else np.ones(rows.size)
    return answers.unbiased(rows, answers.cells.index(option)), asked
