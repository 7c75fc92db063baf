"""Each label of a breakdown against all the other responses, suppressed labels included.

A report corrects these p-values for their number, so they must hold far out in the tail.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from estimator.analysis.difference import Side, contrast_error
from estimator.analysis.grouped import Grouped
from estimator.analysis.omnibus import option_scores
from estimator.analysis.shares import MEAN, Estimates, estimated, result_rows
from estimator.collected import mean_score
from estimator.data.factor import Factor
from estimator.data.keys import REST, Contrast
from estimator.data.suppression import REVEALING, Suppressed, Table
from estimator.inference.confidence import Confidence
from estimator.inference.share import Floats, Shares
from estimator.inference.tests import around, conditional_p, newcombe, wald
from estimator.output.result import Row
from estimator.output.rows import plain

_LARGE = 0.1  # Of the weight. So at most ten labels take a pass of their own.

_Tested = tuple[Shares, Floats]
"""The figures of each label's difference, and its p."""


def against_rest_rows(found: Estimates, table: Table, confidence: Confidence) -> Iterator[Row]:
    grouped, answers = found.grouped, found.grouped.answers
    cells = replace(grouped, groups=table.cells)
    total = cells.n.sum()
    level = float(confidence.level_at(total))
    simple = not (grouped.sample.sampling or answers.behind_coins or answers.varies)
    with np.errstate(divide="ignore", invalid="ignore"):
        tested = _from_counts(found, cells, level) if simple else _from_records(found, cells, level)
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
            table = rest.unbiased, rest.se, se, se, degrees
            tested[option] = _by_t(found, option, rest_n, table, level)
            continue
        cell = answers.cells.index(option)
        a, b = answers.rates(np.arange(0), cell)
        two_by_two = counts[:, cell], n, rest_counts[:, cell], rest_n
        rest = Confidence().shares(*two_by_two[2:], a, b)
        estimate = np.clip(own.unbiased, 0, 1) - rest.estimate
        low, high = np.sort(np.array(newcombe(*two_by_two, level)) / (a - b), axis=0)
        gap = own.unbiased - rest.unbiased
        low, high, p = around(estimate, gap, (low, high, conditional_p(*two_by_two)))
        # The interval holds 0 exactly when the test, which is the better of the two, does.
        clear = np.where(p < 1 - level, np.sign(estimate), 0)
        low = np.where(clear > 0, np.maximum(low, 1e-9), np.minimum(low, 0))
        high = np.where(clear < 0, np.minimum(high, -1e-9), np.maximum(high, 0))
        low, high = np.clip(low, -1, estimate), np.clip(high, estimate, 1)
        tested[option] = Shares(estimate, np.hypot(own.se, rest.se), low, high, gap), p
    return tested


def _from_records(found: Estimates, cells: Grouped, level: float) -> dict[str, _Tested]:
    """A large label is compared as one of two groups, which may share clusters and margins."""
    n, codes = found.grouped.n, np.asarray(cells.groups.codes)
    rest_n = cells.n.sum() - n
    tables = {option: np.full((5, n.size), np.nan) for option in found.options}
    weights: Any = np.zeros(n.size)
    if (compared := n * rest_n > 0).any():
        rows, groups = cells.members
        weights = np.bincount(groups, cells.sample.weighting.totals(rows), len(cells.n))
    large = weights[: n.size] >= _LARGE * weights.sum()
    if np.any(compared & ~large):
        tables = _beside_everyone(found, cells)
    for place in np.flatnonzero(compared & large).tolist():
        two = Factor(["label", REST], np.where(codes < 0, -1, codes != place))
        pair = estimated(replace(cells, groups=two), Confidence())
        sides = [Side(pair, 0), Side(pair, 1)]
        for option, (_, rest) in pair.options.items():
            errors = contrast_error(sides, np.array([1.0, -1.0]), option, repeated=False)
            tables[option][:, place] = rest.unbiased[1], rest.se[1], *errors
    return {option: _by_t(found, option, rest_n, table, level) for option, table in tables.items()}


def _beside_everyone(found: Estimates, cells: Grouped) -> dict[str, Floats]:
    """For small labels, in one pass. The rest is nearly everyone, and is as precise for its size.

    Clusters that a label shares with the rest are ignored, which can only overstate the error.
    """
    grouped, (rows, groups) = found.grouped, cells.members
    everyone = Factor([None], np.minimum(np.asarray(cells.groups.codes), 0))
    whole, size = estimated(replace(cells, groups=everyone), Confidence()), len(grouped.n)
    weights, tables = cells.sample.weighting.totals(rows), {}
    degrees = grouped.sample.weighting.domains(grouped.groups, finite=False).jackknife_degrees
    for option, (_, own) in found.options.items():
        top, bottom = (
            weights @ each - np.bincount(groups, weights * each, size)[:size]
            for each in option_scores(grouped.answers, option, rows)
        )
        least, most = found.ends(option)
        rest_se = whole.options[option][1].se * np.sqrt(cells.n.sum() / (cells.n.sum() - grouped.n))
        error = own.se
        if grouped.sample.sampling:
            from estimator.analysis.weighted import jackknife_ratios

            error = error * jackknife_ratios(grouped, Side(found, 0).cell(option))
        errors = np.hypot([own.se, error], rest_se)
        tables[option] = np.array(
            [least + (most - least) * top / bottom, rest_se, *errors, degrees]
        )
    return tables


def _by_t(found: Estimates, option: str, rest_n: Floats, table: Any, level: float) -> _Tested:
    """From the rest's figure and error, the difference's two errors, and its degrees of freedom.

    A small label whose responses agree has no spread, so it takes at least that of the rest.
    """
    (rest, rest_se, se, error, degrees), n = table, found.grouped.n
    own, (least, most) = found.options[option][1], found.ends(option)
    larger = np.where(rest_n > n, rest_se**2 * rest_n, own.se**2 * n)
    error = np.maximum(error, np.sqrt(larger * (1 / n + 1 / rest_n)))
    estimate = np.clip(own.unbiased, least, most) - np.clip(rest, least, most)
    gap = own.unbiased - rest
    low, high, p = around(estimate, gap, wald(gap, error, level, degrees), degrees)
    low, high = np.clip(low, least - most, estimate), np.clip(high, estimate, most - least)
    return Shares(estimate, se, low, high, gap), p
