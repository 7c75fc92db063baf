"""Estimates under an outside fact: the true sizes of groups, or a share of people who dodge."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from client.errors import Refusal
from client.mechanisms.die import Die
from client.question import Question
from client.survey import Survey
from estimator.analysis.weighting import population_shares, poststratified_shares
from estimator.collected.cells import SCORED, on_scale, rates, score_moments, with_estimate
from estimator.collected.confidence import Confidence
from estimator.collected.ratio import Moments, fieller
from estimator.collected.results import MEAN, Results, Row, reading_notes, result_rows, shown_cells
from estimator.collected.simplex import nearest_shares
from estimator.collected.summary import Pooled, count_warnings, pool
from estimator.share import Floats, Shares
from estimator.tally import Tally


def weighted_results(
    survey: Survey,
    tallies: Sequence[Tally],
    by: str,
    population: Mapping[str, float],
    *,
    level: float = 0.95,
    anytime: bool = False,
) -> Results:
    """The whole population, with each label of the group `by` weighted to its known size."""
    confidence, (labels, n, counts) = Confidence(level, anytime), pool(survey, tallies, by)
    held = [str(label) for label, size in zip(labels, n, strict=True) if size]
    if not held:
        raise Refusal(f"Survey {survey.id!r} has no reports to weight yet.")
    weights, strata = population_shares(held, population), Pooled(held, n[n > 0], counts[n > 0])
    effective = 1 / np.sum(weights**2 / strata.n)
    note = (
        f"The whole sample is weighted to the known sizes of {by!r}, which leaves its {n.sum():,} "
        f"reports worth about {effective:,.0f}. Its intervals are approximate."
    )
    notes = [note, *confidence.notes, *reading_notes(survey.questions)]
    results = Results([], count_warnings(survey, strata), notes)
    for question in survey.questions:
        results.rows += _weighted_rows(survey, question, strata, weights, confidence)
    return results


def _weighted_rows(
    survey: Survey, question: Question, strata: Pooled, weights: Floats, confidence: Confidence
) -> Iterator[Row]:
    mechanism, n = survey.part(question.id).mechanism, int(strata.n.sum())
    counts, level = strata.counts[:, survey.columns[question.id]], float(confidence.level_at(n))
    figures = poststratified_shares(counts.T, strata.n, weights, *rates(mechanism), level)
    if isinstance(mechanism, Die):
        figures = with_estimate(figures, nearest_shares(figures.unbiased))
    table = np.array(figures)
    columns = {question.cells[cell]: Shares(*table[:, [cell]]) for cell in shown_cells(question)}
    if question.type in SCORED and isinstance(mechanism, Die):
        each = np.array(score_moments(question, mechanism, counts, strata.n))
        spread = (n - 1) * weights**2 / np.maximum(strata.n - 1, 1)
        moments = Moments(*each[:2] @ weights[:, None], *each[2:] @ spread[:, None])
        columns[MEAN] = on_scale(question, fieller(moments, n, level))
    for option, column in columns.items():
        yield from result_rows(question, option, [None], [n], column, confidence.approximate)


def sensitivity_results(
    survey: Survey,
    tallies: Sequence[Tally],
    always_no: Sequence[float],
    *,
    by: str | None = None,
    level: float = 0.95,
    anytime: bool = False,
) -> Results:
    """Each share of yes among the frank, if none or each of these shares always answer "no".

    On the respondent's page a dodger's "no" goes through the coins like any other. It leaves the
    chance of a yes report from a true no as it is, and shrinks what a true yes adds to that.
    """
    for share in always_no:
        if not 0 <= share < 1:
            raise Refusal(f"A share who always answer no lies in [0, 1), unlike {share:g}.")
    questions = [question for question in survey.questions if not question.exclusive]
    if not questions:
        raise Refusal(f"Survey {survey.id!r} has no yes/no question or checklist to answer no to.")
    confidence, pooled = Confidence(level, anytime), pool(survey, tallies, by)
    note = (
        "Each figure is the share among those who answer frankly, if the share 'always_no' of "
        "people answer no whatever is true. Nothing in the reports says how many do."
    )
    notes = [note, *confidence.notes, *reading_notes(questions)]
    results, (labels, n, _) = Results([], count_warnings(survey, pooled), notes), pooled
    for question in questions:
        a, b = rates(survey.part(question.id).mechanism)
        counts = pooled.counts[:, survey.columns[question.id]].T
        for share in sorted({0.0, *map(float, always_no)}):
            table = np.array(confidence.shares(counts, n, a - (a - b) * share, b))
            for option, figures in zip(question.cells, table.swapaxes(0, 1), strict=True):
                rows = result_rows(question, option, labels, n, Shares(*figures), confidence.exact)
                results.rows += (row | {"always_no": share} for row in rows)
    results.gather()
    return results
