"""Cross-tables: each question among the people who truly gave some answer to another.

Nobody's true answer is known, so nobody can be placed in a subgroup. Instead each response gets an
unbiased weight V for being in it, and an unbiased score P of the other question; Q is 1, or for a
mean the unbiased score of having answered. Where the two questions have their own coins, the
figure is the mean of V * P over the mean of V * Q. `_Subgroups.weights` allows for linked coins.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from client.errors import Refusal, Remark
from client.mechanisms.protocol import FAINT_SIGNAL, NO_SIGNAL
from client.question import NOT_ASKED
from estimator.analysis import omnibus
from estimator.analysis.difference import compared
from estimator.analysis.grouped import Grouped
from estimator.analysis.remarks import (
    count_warnings,
    plan_notes,
    reading_notes,
    sample_notes,
)
from estimator.analysis.shares import (
    MEAN,
    by_option,
    check_anytime,
    check_size,
    coherent_shares,
    result_rows,
)
from estimator.collected import on_scale, scores, with_estimate
from estimator.data.answers import Answers
from estimator.data.factor import EVERYONE, Indices
from estimator.data.keys import AnswerRef, Subgroup, said_of
from estimator.data.responses import Responses
from estimator.data.sample import Sample
from estimator.data.suppression import Breakdown, Suppressed, suppressed_labels
from estimator.inference.confidence import Confidence
from estimator.inference.ratio import PSEUDO_COUNT, Moments, fieller, pseudo_variances
from estimator.inference.share import Floats, Shares
from estimator.output.result import Result, Row

_BLOCK = 2**17  # Marks turned into floats at once.

# The sums of 1, P, Q, P * P, P * Q and Q * Q for a person at each end of the range.
_ENDS = np.array([2.0, 1, 2, 1, 1, 2]).reshape(6, 1, 1, 1)


@dataclass(frozen=True)
class _Subgroups:
    """One for each cell of the answers, or for a yes/no answer "yes" and "no"."""

    answers: Answers

    @property
    def labels(self) -> Sequence[str]:
        return ("yes", "no") if self.answers.cells == ("yes",) else self.answers.cells

    def marked(self, rows: Indices) -> Floats:
        """A column for each subgroup: 1 where the response is marked for it."""
        marks = _marks(self.answers, rows)
        return np.hstack([marks, 1 - marks]) if self.answers.cells == ("yes",) else marks

    def weights(self, other: Answers) -> tuple[Floats, Floats]:
        """U and W, for a response that is not marked for each subgroup and for one that is.

        U * P + W * p is unbiased for the product of being in the subgroup and the true score, where
        p is the mean score over all possible answers. Linked coins shrink the product of V and P,
        each less its own such mean, by their pair's signal, and this undoes that.
        """
        a, b, centre = self.answers.a, self.answers.b, np.array([self.answers.centre])
        if self.answers.cells == ("yes",):
            a, b, centre = np.hstack([a, 1 - b]), np.hstack([b, 1 - a]), np.r_[centre, 1 - centre]
        v = np.broadcast_to(([[0], [1]] - b) / (a - b), (2, len(self.labels)))
        w = (1 - 1 / self.answers.pair_signal(other)) * (v - centre)
        return (v - w)[..., None], w[..., None]


def cross_table(
    responses: Responses, by: str, confidence: Confidence, *, test: bool = False
) -> Result:
    """The other questions within each true answer to `by`: a question, or QUESTION.OPTION."""
    check_anytime(responses.sample, confidence)
    whole, reference = Breakdown(responses.whole()), AnswerRef.parse(by)
    everyone = [Grouped.of(whole, each) for each in responses.noisy]
    splitting = responses.find(by) or responses.yes_no(by)
    if any(each.varies for each in responses.answers):
        raise Refusal("A cross-table needs one design for all rows.")
    subgroups, (others, warnings) = _Subgroups(splitting), _crossable(responses, splitting, by)
    check_size(others, len(subgroups.labels))
    used = [(each, responses.relating(each, splitting, among=[each])) for each in others]
    kind, lost = confidence.approximate, dict[str, dict[AnswerRef, None]]()
    result = Result(level=confidence.level, intervals=frozenset([kind]))
    tables = _suppressed(used, subgroups, whole)
    for answers, n, ratios in _ratios(used, subgroups, confidence):
        suppressed = next(tables)
        figures, mean = _figures(answers, ratios)
        options = by_option(answers, kind, figures, kind, mean)
        if answers.gate and not answers.behind_coins:
            options.pop(NOT_ASKED, None)
        sizes = [0 if label in suppressed else n for label in subgroups.labels]
        for row in result_rows(answers.name, options, subgroups.labels, sizes, suppressed):
            result.rows.append(row)
            ends = answers.scored.values if answers.scored and row["option"] == "mean" else (0, 1)
            if row["low"] is not None and row["low"] <= min(ends) and row["high"] >= max(ends):
                lost.setdefault(row["group"], {})[AnswerRef(str(answers.name))] = None
    widest = max((sample for _, sample in used), key=lambda sample: sample.rows.size)
    result.warnings = count_warnings(everyone) + warnings
    result.warnings += (
        Remark(
            "The subgroup {subgroup} is too small to estimate {ids} through the noise.",
            subgroup=Subgroup(reference, label),
            ids=list(ids),
        )
        for label, ids in lost.items()
    )
    result.notes = sample_notes(used) + _notes(splitting, reference) + confidence.notes
    result.notes += [*plan_notes(widest), *reading_notes(responses.noisy)]
    if not test:
        return result
    shown = {(row["question"], row["option"]) for row in result.rows if not row.get("withheld")}
    tests = (row for answers, sample in used for row in _tests(answers, sample, subgroups, shown))
    result.notes.append(omnibus.NOTE)
    return compared(result, list(tests), confidence)


def _tests(
    answers: Answers, sample: Sample, subgroups: _Subgroups, shown: Container[tuple[Any, str]]
) -> Iterator[Row]:
    """Whether each figure that is `shown` is the same in every subgroup."""
    if not sample.usable.any():
        return
    sample.settle()
    rows, labels = sample.rows, np.arange(len(subgroups.labels))
    side = subgroups.marked(rows).astype(np.intp)
    u, w = (each[side, labels, 0] for each in subgroups.weights(answers))
    (p0, q0), (p, q) = _centres(answers), _scores(answers, rows)
    for cell, option in enumerate([*answers.cells, MEAN][: len(p0)]):
        if (answers.name, option) in shown:
            offsets = w * p0[cell], w * q0[cell]
            found = omnibus.rao_scott(sample, rows, u, p[:, cell], q[:, cell], offsets)
            yield omnibus.omnibus_row(answers, option, int(sample.times(rows).sum()), found)


def _suppressed(
    used: Sequence[tuple[Answers, Sample]], subgroups: _Subgroups, whole: Breakdown
) -> Iterator[dict[str | None, Suppressed]]:
    """Each question's. A subgroup's size is not known, so the rule counts those that mark it."""
    labels, least = subgroups.labels, whole.responses.min_group
    for sample, pairs in groupby(used, key=lambda pair: pair[1]):
        rows = np.flatnonzero(sample.usable)
        times = sample.times(rows)
        small = suppressed_labels(labels, times @ subgroups.marked(rows), least)
        for answers, _ in pairs:
            if everything := whole.table(answers).suppressed:
                yield dict.fromkeys(labels, everything[None])
            else:
                yield {k: Suppressed(each.reason, int(times.sum())) for k, each in small.items()}


def _crossable(
    responses: Responses, splitting: Answers, by: str
) -> tuple[list[Answers], list[str]]:
    """The answers that can be crossed with `by`, and warnings about its linked coins."""
    others, (id, box) = [], AnswerRef.parse(by)
    for each in responses.noisy:
        if each.name not in (by, id):
            others.append(each)
        elif each is not splitting and not each.exclusive and len(each.cells) > 1:
            rest = [place for place, cell in enumerate(each.cells) if cell != box]
            cells = tuple(each.cells[place] for place in rest)
            others.append(replace(each, cells=cells, marks=each.marks[:, rest]))
    if not others:
        raise Refusal(f"There is no other protected question to cross with {by!r}.", field="by")
    kept = {each.name: abs(each.pair_signal(splitting)) for each in others}
    erased = [name for name in kept if kept[name] < NO_SIGNAL]
    faint = [name for name in kept if NO_SIGNAL <= kept[name] < FAINT_SIGNAL]
    warnings: list[str] = []
    if erased:
        warnings += said_of(
            [by, *erased],
            "The linked coins of {ids} erase how the first one's answers go with the rest, so no "
            "number of responses can cross them. Another total_epsilon, or separate coins, can.",
        )
        if len(erased) == len(others):
            raise Refusal(warnings[0], field="by")
    if faint:
        times = 1 / min(map(kept.__getitem__, faint))
        warnings += said_of(
            [by, *faint],
            "The linked coins of {ids} keep little of how the first one's answers go with the "
            f"rest, so those intervals are up to {times:,.0f} times as wide as with separate coins "
            "of the same accuracy.",
        )
    return [each for each in others if each.name not in erased], warnings


def _ratios(
    used: Sequence[tuple[Answers, Sample]], subgroups: _Subgroups, confidence: Confidence
) -> Iterator[tuple[Answers, float, Shares]]:
    """Each question's number of responses, and its figures. Most share one pass of the rows."""
    for sample, pairs in groupby(used, key=lambda pair: pair[1]):
        if planned := sample.sampling and sample.usable.any():
            sample.settle()
        several, n = [answers for answers, _ in pairs], sample.times(sample.rows).sum()
        level = confidence.level_at(n)
        if planned:
            yield from ((each, n, _planned(each, sample, subgroups, level)) for each in several)
            continue
        for each, totals in zip(several, _totals(several, sample, subgroups), strict=True):
            yield each, n, fieller(*_simple(each, _sums(each, totals), subgroups), level)


def _figures(answers: Answers, ratios: Shares) -> tuple[Shares, Shares | None]:
    """The shares, with a row for each subgroup and a column for each cell, and any mean."""
    table = np.array(ratios)
    figures = Shares(*table[..., : len(answers.cells)])
    if answers.exclusive:
        figures = with_estimate(
            figures, coherent_shares(answers, figures.unbiased, asked=not answers.behind_coins)
        )
    return figures, on_scale(answers.scored, Shares(*table[..., -1])) if answers.scored else None


def _marks(answers: Answers, rows: Indices) -> Floats:
    """Taken by column, as arithmetic along a row of a few cells is several times slower."""
    return answers.marks.T.take(rows, axis=1).T.astype(np.float64)


def _scores(answers: Answers, rows: Indices) -> tuple[Floats, Floats]:
    """P and Q, with a column for each cell and one for any mean."""
    p = answers.unbiased_cells(rows)
    if not answers.scored:
        return p, np.ones_like(p)
    score, answered = (p @ np.transpose(scores(answers.scored))).T
    return np.column_stack([p, score]), np.column_stack([np.ones_like(p), answered])


def _centres(answers: Answers) -> tuple[Floats, Floats]:
    """The means of P and Q over all possible true answers."""
    p, q = np.full(len(answers.cells), answers.centre), np.ones(len(answers.cells))
    if not answers.scored:
        return p, q
    score, answered = np.mean(scores(answers.scored), axis=1)
    return np.append(p, score), np.append(q, answered)


def _totals(several: Sequence[Answers], sample: Sample, subgroups: _Subgroups) -> list[Floats]:
    """On each side of each subgroup: each cell's marks, and then the six sums of a mean."""
    found = [np.zeros((2 * len(subgroups.labels), len(each.cells) + 6)) for each in several]
    step = 1 + _BLOCK // max(map(max, map(np.shape, found)))
    for rows in np.split(sample.rows, range(step, sample.rows.size, step)):
        times = sample.times(rows)
        marked = subgroups.marked(rows).T * times
        sides = np.vstack([times - marked, marked])
        sizes = sides.sum(axis=1)
        for answers, totals in zip(several, found, strict=True):
            marks = _marks(answers, rows)
            totals[:, :-6] += sides @ marks
            totals[:, -6] += sizes
            if answers.scored:
                p, q = scores(answers.scored) @ ((marks - answers.b) / (answers.a - answers.b)).T
                totals[:, -5:] += sides @ np.transpose([p, q, p * p, p * q, q * q])
    return [totals.reshape(2, len(subgroups.labels), -1) for totals in found]


def _sums(answers: Answers, totals: Floats) -> Floats:
    """Of 1, P, Q, P * P, P * Q and Q * Q, on each side of each subgroup, as `_scores` has them.

    A cell's P takes two values and its Q is 1, so its sums follow from the count of its marks.
    """
    a, b, cells = answers.a, answers.b, len(answers.cells)
    count, n = totals[..., :cells], totals[..., cells : cells + 1]
    p, one = (count - n * b) / (a - b), np.broadcast_to(n, count.shape)
    squares = (count * (1 - b) ** 2 + (n - count) * b**2) / (a - b) ** 2
    sums = np.array([one, p, one, squares, p, one])
    if not answers.scored:
        return sums
    return np.concatenate([sums, np.moveaxis(totals[..., cells:], -1, 0)[..., None]], axis=-1)


def _simple(answers: Answers, sums: Floats, subgroups: _Subgroups) -> tuple[Moments, float]:
    """U and W depend only on whether a response is marked, so six sums on each side are enough."""
    (u, w), (p0, q0) = subgroups.weights(answers), _centres(answers)

    def means(six: Floats) -> Floats:
        one, p, q, pp, pq, qq = six / max(six[0, :, 0, 0].sum(), 1)
        wp, wq = w * p0, w * q0
        terms = [u * p + wp * one, u * q + wq * one]
        terms.append(u * u * pp + 2 * u * wp * p + wp * wp * one)
        terms.append(u * u * pq + u * wq * p + u * wp * q + wp * wq * one)
        terms.append(u * u * qq + 2 * u * wq * q + wq * wq * one)
        return np.asarray(np.sum(terms, axis=1))

    n, (top, bottom, *_) = sums[0, :, 0, 0].sum(), means(sums)
    t, d, tt, td, dd = means(sums + PSEUDO_COUNT * _ENDS)
    return Moments(top, bottom, tt - t * t, td - t * d, dd - d * d).averaged(n), n - 1


def _planned(answers: Answers, sample: Sample, subgroups: _Subgroups, level: Floats) -> Shares:
    """The error is the linearised one, and the interval is the jackknife's."""
    weighting, rows = sample.weighting, sample.rows
    domains = weighting.domains(EVERYONE, finite=False)
    (u, w), (p0, q0), (p, q) = subgroups.weights(answers), _centres(answers), _scores(answers, rows)
    moments = np.empty((2, 5, len(subgroups.labels), len(p0)))
    for label, side in enumerate(subgroups.marked(rows).T.astype(np.intp)):
        tops, bottoms = (u[side, label] * x + w[side, label] * x0 for x, x0 in ((p, p0), (q, q0)))
        for cell, values in enumerate(np.stack([tops.T, bottoms.T], axis=-1)):
            means, influence = weighting.mean(values, rows)
            pseudo = pseudo_variances(means, sample.times(rows).sum())
            for own, factors in zip(moments, (np.ones(1), domains.jackknife[:, None]), strict=True):
                covariance = domains.matrix(influence * factors)[np.triu_indices(2)]
                own[:, label, cell] = *means, *(covariance + pseudo)
    linear, jackknife = (fieller(Moments(*x), domains.jackknife_degrees[0], level) for x in moments)
    return jackknife._replace(se=np.where(np.isnan(jackknife.se), np.nan, linear.se))


def _notes(splitting: Answers, by: AnswerRef) -> list[str]:
    notes: list[str] = [
        Remark(
            "Groups are by true answer to {by}. Nobody knows who is in which, so all responses "
            "count towards each. The intervals are Fieller's, and approximate.",
            by=by,
        )
    ]
    if not splitting.exclusive and len(splitting.cells) > 1:
        notes.append("Someone who ticked several boxes is in several groups.")
    if splitting.question and splitting.question.type == "number":
        notes.append("A number belongs to the two grid points beside it, more to the nearer one.")
    return notes
