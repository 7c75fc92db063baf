"""Each label of a breakdown against all the other responses, suppressed labels included.

A report corrects these p-values for their number, so they must hold far out in the tail.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from estimator.analysis.difference import Side, contrast_error
from estimator.analysis.grouped import Grouped
from estimator.analysis.shares import MEAN, Estimates, estimated, result_rows
from estimator.collected import mean_score
from estimator.data.factor import Factor
from estimator.data.keys import REST, Contrast
from estimator.data.suppression import REVEALING, Suppressed, Table
from estimator.inference.confidence import Confidence
from estimator.inference.share import Floats, Shares
from estimator.inference.tests import conditional_p, newcombe, wald
from estimator.output.result import Row
from estimator.output.rows import plain

_Tested = tuple[Shares, Floats]
"""The figures of each label's difference, and its p."""


def against_rest_rows(found: Estimates, table: Table, confidence: Confidence) -> Iterator[Row]:
    grouped, answers = found.grouped, found.grouped.answers
    cells = replace(grouped, groups=table.cells)
    total = cells.n.sum()
    level = float(confidence.level_at(total))
    simple = not (grouped.sample.sampling or answers.behind_coins or answers.varies)
    with np.errstate(divide="ignore", invalid="ignore"):
        tested = _from_counts(found, cells, level) if simple else _one_by_one(found, cells, level)
    labels = [Contrast(label, REST) for label in grouped.groups.labels]
    n = np.where((grouped.n > 0) & (grouped.n < total), total, 0)
    suppressed: dict[str | None, Suppressed] = {
        Contrast(label, REST): Suppressed(REVEALING, None) for label in table.suppressed
    }
    for option, (figures, p) in tested.items():
        own = {option: (confidence.approximate, figures)}
        rows = result_rows(answers.name, own, labels, n, suppressed)
        for row, each in zip(rows, p.tolist(), strict=True):
            known = row["estimate"] is not None and not confidence.anytime
            yield row | {"p": plain(each) if known else None, "kind": "difference"}


def _from_counts(found: Estimates, cells: Grouped, level: float) -> dict[str, _Tested]:
    """All the labels at once. Shares take the exact conditional test."""
    answers, n, counts = found.grouped.answers, found.grouped.n, found.grouped.counts
    rest_n, rest_counts, tested = cells.n.sum() - n, cells.counts.sum(axis=0) - counts, {}
    for option, (_, own) in found.options.items():
        if answers.scored and option == MEAN and answers.channel:
            rest = mean_score(answers.scored, answers.channel, rest_counts, rest_n)
            se, degrees = np.hypot(own.se, rest.se), np.minimum(n, rest_n) - 1
            tested[option] = _by_t(found, option, own, rest, rest_n, se, se, degrees, level)
            continue
        cell = answers.cells.index(option)
        a, b = answers.rates(np.arange(0), cell)
        two_by_two = counts[:, cell], n, rest_counts[:, cell], rest_n
        rest = Confidence().shares(*two_by_two[2:], a, b)
        estimate = np.clip(own.unbiased, 0, 1) - rest.estimate
        # Counts that no two shares could tell apart are no evidence, whatever their test says.
        p = np.where(estimate == 0, 1, conditional_p(*two_by_two))
        low, high = np.sort(np.array(newcombe(*two_by_two, level)) / (a - b), axis=0)
        # The interval holds 0 exactly when the test, which is the better of the two, does.
        clear = np.where(p < 1 - level, np.sign(estimate), 0)
        low = np.where(clear > 0, np.maximum(low, 1e-9), np.minimum(low, 0))
        high = np.where(clear < 0, np.minimum(high, -1e-9), np.maximum(high, 0))
        low, high = np.clip(low, -1, estimate), np.clip(high, estimate, 1)
        gap = own.unbiased - rest.unbiased
        tested[option] = Shares(estimate, np.hypot(own.se, rest.se), low, high, gap), p
    return tested


def _one_by_one(found: Estimates, cells: Grouped, level: float) -> dict[str, _Tested]:
    """As a comparison of two groups, which may share clusters and margins."""
    n, codes = found.grouped.n, np.asarray(cells.groups.codes)
    rest_n = cells.n.sum() - n
    tables = {option: np.full((8, n.size), np.nan) for option in found.options}
    for place in np.flatnonzero(n * rest_n).tolist():
        two = Factor(["label", REST], np.where(codes < 0, -1, codes != place))
        pair = estimated(replace(cells, groups=two), Confidence())
        sides = [Side(pair, 0), Side(pair, 1)]
        for option, (_, figures) in pair.options.items():
            if all(side.has_figure(option) for side in sides):
                errors = contrast_error(sides, np.array([1.0, -1.0]), option, repeated=False)
                tables[option][:, place] = *np.array(figures)[:, 1], *errors
    tested = {}
    for option, (_, own) in found.options.items():
        *rest, se, error, degrees = tables[option]
        tested[option] = _by_t(found, option, own, Shares(*rest), rest_n, se, error, degrees, level)
    return tested


def _by_t(
    found: Estimates,
    option: str,
    own: Shares,
    rest: Shares,
    rest_n: Floats,
    se: Floats,
    error: Floats,
    degrees: Floats,
    level: float,
) -> _Tested:
    """A small label whose responses agree has no spread, so its error is at least the rest's."""
    n, scored = found.grouped.n, found.grouped.answers.scored
    larger = np.where(rest_n > n, rest.se**2 * rest_n, own.se**2 * n)
    error = np.maximum(error, np.sqrt(larger * (1 / n + 1 / rest_n)))
    ends = (min(scored.values), max(scored.values)) if scored and option == MEAN else (0, 1)
    estimate = np.clip(own.unbiased, *ends) - np.clip(rest.unbiased, *ends)
    gap, span = own.unbiased - rest.unbiased, ends[1] - ends[0]
    low, high, p = wald(gap, error, level, degrees)
    low, high = np.clip(low, -span, estimate), np.clip(high, estimate, span)
    return Shares(estimate, se, low, high, gap), np.where(estimate == 0, 1, p)
