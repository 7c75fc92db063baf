"""What a request can add to a breakdown: tests between its labels, and partial pooling."""

from collections.abc import Iterator, Sequence

import numpy as np

from estimator.analysis import omnibus
from estimator.analysis.against_rest import against_rest_rows
from estimator.analysis.request import Request
from estimator.analysis.shares import Estimates
from estimator.data.suppression import Breakdown
from estimator.inference.confidence import Confidence
from estimator.inference.shrinkage import FEWEST_LABELS, partially_pooled
from estimator.output.result import Result, Row
from estimator.output.rows import plain

POOLED = ("pooled", "pooled_low", "pooled_high")

_POOLED_NOTE = (
    "A pooled figure leans on the other labels, the more so for a small one. That lowers the error "
    "over all of them, and understates a label that truly stands alone. Its interval is "
    f"approximate, and holds on average over the labels. It needs {FEWEST_LABELS} labels."
)


def between_labels(
    breakdown: Breakdown, found: Sequence[Estimates], result: Result, request: Request
) -> list[Row]:
    """The rows of the request's tests. `result`, which has those of `found`, gains any pooling."""
    confidence, rows = Confidence(request.level, request.anytime), list[Row]()
    for each in found:
        table = breakdown.table(each.grouped.answers)
        if request.against_rest:
            rows += against_rest_rows(each, table, confidence)
        if request.test:
            breakdown.responses.whole()
            rows += omnibus.omnibus_rows(each, table)
    if request.test:
        result.notes.append(omnibus.NOTE)
    if request.pooled:
        pooled = (columns for each in found for columns in _pooled(each, confidence))
        for row, columns in zip(result.rows, pooled, strict=True):
            row |= zip(POOLED, map(plain, columns), strict=True)
        result.notes.append(_POOLED_NOTE)
    return rows


def _pooled(found: Estimates, confidence: Confidence) -> Iterator[list[float]]:
    """For each of its rows. A small label's own error is noisy, so it takes the mean spread."""
    n = found.grouped.n
    for option, (_, figures) in found.options.items():
        table = np.full((3, n.size), np.nan)
        known = (n > 0) & np.isfinite(figures.unbiased + figures.se)
        if np.count_nonzero(known) >= FEWEST_LABELS:
            own, spread = figures.se[known] ** 2, figures.se[known] ** 2 * n[known]
            variances = np.average(spread, weights=n[known]) / n[known]
            if found.grouped.answers.behind_coins:  # Its labels differ in how many were asked.
                variances = own
            level = float(confidence.level_at(n.sum()))
            if variances.all():
                table[:, known] = partially_pooled(figures.unbiased[known], variances, level)
        yield from np.clip(table, *found.ends(option)).T.tolist()
