"""Every question's estimates, for the whole sample or for each label of a group."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from client.errors import Refusal, nearest
from client.mechanisms.die import Die
from client.question import Question
from client.survey import Survey
from estimator.collected.cells import SCORED, cell_shares, is_shrunken, mean_score, rates
from estimator.collected.confidence import Confidence
from estimator.collected.results import (
    MEAN,
    Results,
    Row,
    check_size,
    names,
    reading_notes,
    result_rows,
    shown_cells,
)
from estimator.share import Shares, outside_the_coins
from estimator.tally import Tally


class Pooled(NamedTuple):
    """Tallies added up: `n` has an entry and `counts` a row for each label."""

    labels: Sequence[str | None]
    n: NDArray[np.int64]
    counts: NDArray[np.int64]


def pool(survey: Survey, tallies: Sequence[Tally], by: str | None = None) -> Pooled:
    """The counts of each label of the group `by`, or of the whole sample under the label None.

    Several groups, as in "site,year", give labels such as "north / 1".
    """
    groups = [] if by is None else list(dict.fromkeys(name.strip() for name in by.split(",")))
    for name in groups:
        if name not in survey.groups:
            known = nearest(name, survey.groups)
            raise Refusal(f"Survey {survey.id!r} has no group {name[:70]!r}. {known}")
    places = {key: i for i, key in enumerate(product(*(survey.groups[name] for name in groups)))}
    n, counts = np.zeros(len(places), np.int64), np.zeros((len(places), survey.cells), np.int64)
    for tally in tallies:
        place = places[tuple(tally.groups[name] for name in groups)]
        n[place] += tally.n
        counts[place] += tally.counts
    return Pooled([" / ".join(key) or None for key in places], n, counts)


def survey_results(
    survey: Survey,
    tallies: Sequence[Tally],
    *,
    by: str | None = None,
    level: float = 0.95,
    anytime: bool = False,
) -> Results:
    """A row for each share and mean; with `by`, for each label of that group."""
    return pooled_results(survey, pool(survey, tallies, by), Confidence(level, anytime))


def pooled_results(survey: Survey, pooled: Pooled, confidence: Confidence) -> Results:
    check_size(survey.questions, len(pooled.labels))
    results = Results(warnings=count_warnings(survey, pooled), notes=confidence.notes)
    for question in survey.questions:
        results.rows += _question_rows(survey, question, pooled, confidence)
    if any(question.type in SCORED for question in survey.questions):
        results.notes.append("The intervals of means are approximate.")
    lists = (question for question in survey.questions if question.type != "number")
    if ids := names(q.id for q in lists if is_shrunken(survey.part(q.id).mechanism)):
        results.notes.append(
            f"For {ids}, each estimate leans on the other options' counts, which lowers the "
            "error over a long list. The column 'unbiased' does not."
        )
    results.notes += reading_notes(survey.questions)
    return results


def count_warnings(survey: Survey, pooled: Pooled) -> list[str]:
    """Labels without reports, and counts that no true share explains."""
    if not pooled.n.any():
        return [f"Survey {survey.id!r} has no reports yet."]
    empty = [str(label) for label, n in zip(pooled.labels, pooled.n, strict=True) if not n]
    warnings = [f"There are no reports from {names(empty)}."] if empty else []
    for question in survey.questions:
        a, b = rates(survey.part(question.id).mechanism)
        counts, n = pooled.counts[:, survey.columns[question.id]], pooled.n[:, None]
        far = (counts < n * b - np.sqrt(n * b * (1 - b))) | (counts > n * a)
        for group, cell in np.argwhere(far):
            count, size = int(counts[group, cell]), int(n[group, 0])
            if warning := outside_the_coins(count, size, a, b, tests=pooled.counts.size):
                option = "" if question.type == "yes_no" else f", option {question.cells[cell]!r}"
                where = "" if (label := pooled.labels[group]) is None else f", in {label!r}"
                warnings.append(f"Question {question.id!r}{option}{where}: {warning}")
    return warnings


def _question_rows(
    survey: Survey, question: Question, pooled: Pooled, confidence: Confidence
) -> Iterator[Row]:
    mechanism, (labels, n, _) = survey.part(question.id).mechanism, pooled
    counts = pooled.counts[:, survey.columns[question.id]]
    figures = np.array(cell_shares(mechanism, counts, n, confidence.level, confidence.anytime))
    for cell in shown_cells(question):
        column = Shares(*figures[..., cell])
        yield from result_rows(question, question.cells[cell], labels, n, column, confidence.exact)
    if question.type in SCORED and isinstance(mechanism, Die):
        mean = mean_score(question, mechanism, counts, n, confidence.level_at(n))
        yield from result_rows(question, MEAN, labels, n, mean, confidence.approximate)
