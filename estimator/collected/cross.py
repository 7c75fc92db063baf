"""Cross-tables: each question among the people who truly gave some answer to another.

Nobody's true answer is known, so nobody can be placed in a subgroup. Instead each report gets an
unbiased weight V for being in it, and an unbiased score P of the other question; Q is 1, or for a
mean the unbiased score of having answered. Where the two questions have their own coins, the
figure is the mean of V * P over the mean of V * Q. Linked coins add a term: see `_moments`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from client.errors import Refusal, nearest
from client.mechanisms.die import Die
from client.mechanisms.protocol import FAINT_SIGNAL, NO_SIGNAL
from client.question import Question
from client.survey import Survey
from estimator.collected.cells import PADDING, SCORED, on_scale, rates, scores, with_estimate
from estimator.collected.confidence import Confidence
from estimator.collected.ratio import Moments, fieller
from estimator.collected.results import (
    MEAN,
    Results,
    Row,
    check_size,
    is_mean,
    names,
    reading_notes,
    result_rows,
    shown_cells,
)
from estimator.collected.simplex import nearest_shares
from estimator.collected.summary import count_warnings, pool
from estimator.share import Floats, Shares
from estimator.tally import Patterns, Tally

_BLOCK = 2**17  # Marks turned into floats at once.

# The sums of P, Q, P * P, P * Q and Q * Q for a person at each end of the range.
_ENDS = np.array([1.0, 2, 1, 1, 2]).reshape(5, 1, 1, 1)


@dataclass(frozen=True)
class _Subgroups:
    """A subgroup for each label: those whose true mark in `columns` differs from `negated`."""

    question: Question
    labels: Sequence[str]
    columns: list[int]
    negated: list[bool]
    a: Floats
    b: Floats


def cross_results(
    survey: Survey,
    patterns: Sequence[Patterns],
    by: str,
    *,
    level: float = 0.95,
    anytime: bool = False,
) -> Results:
    """The other questions within each true answer to `by`: a question, or QUESTION.OPTION."""
    confidence, subgroups = Confidence(level, anytime), _subgroups(survey, by)
    others, warnings = _crossable(survey, subgroups.question, by)
    check_size(others, len(subgroups.labels))
    n, counts, score_sums = _sums(survey, patterns, subgroups)
    whole = Tally({}, int(n[:, 0].sum()), counts[:, 0].sum(axis=0).astype(np.int64))
    results = Results(warnings=count_warnings(survey, pool(survey, [whole])) + warnings)
    for question in others:
        sums = n, counts[..., survey.columns[question.id]], score_sums.get(question.id)
        rows = _question_rows(survey, question, subgroups, sums, confidence)
        results.rows += (row for row in rows if f"{question.id}.{row['option']}" != by)
    results.warnings += _too_small(survey, results.rows, by) if whole.n else []
    results.notes += _notes(subgroups.question, by) + confidence.notes
    results.notes += reading_notes(survey.questions)
    return results


def _subgroups(survey: Survey, by: str) -> _Subgroups:
    id, dot, option = by.partition(".")
    question = survey.question(id)
    if dot and option not in question.cells:
        known = nearest(option, question.cells)
        raise Refusal(f"Question {id!r} has no option {option!r}. {known}")
    start, labels = survey.columns[id].start, question.cells
    columns, negated = list(range(start, start + len(labels))), [False] * len(labels)
    if dot or question.type == "yes_no":
        column = start + labels.index(option or "yes")
        labels, columns, negated = ("yes", "no"), [column, column], [False, True]
    a, b = rates(survey.part(id).mechanism)
    inside, outside = np.where(negated, 1 - b, a), np.where(negated, 1 - a, b)
    return _Subgroups(question, labels, columns, negated, inside, outside)


def _kept(survey: Survey, one: Question, other: Question) -> float:
    """How much of two answers' association their coins keep, where separate coins keep 1."""
    return survey.pair_signal(one.id, other.id)


def _crossable(survey: Survey, splitting: Question, by: str) -> tuple[list[Question], list[str]]:
    """The questions that can be crossed with `by`, and warnings about its linked coins."""
    its_boxes = splitting.type == "checklist" and by != splitting.id and len(splitting.cells) > 1
    others = [question for question in survey.questions if question != splitting or its_boxes]
    if not others:
        raise Refusal(f"Survey {survey.id!r} has no other question to cross with {by!r}.")
    kept = {question.id: abs(_kept(survey, question, splitting)) for question in others}
    faint, least = [id for id in kept if kept[id] < FAINT_SIGNAL], min(kept.values())
    coins = f"The linked coins of {by!r} and {names(faint)}"
    if least >= NO_SIGNAL:
        wider = (
            f"{coins} keep little of how their answers go together, so those intervals are up to "
            f"{1 / least:,.0f} times as wide as with separate coins of the same accuracy."
        )
        return others, [wider] if faint else []
    singular = (
        f"{coins} erase how their answers go together, so no number of reports can cross them. "
        "Another total_epsilon, or separate coins, can."
    )
    if len(faint) == len(others):
        raise Refusal(singular)
    return [question for question in others if question.id not in faint], [singular]


def _sums(
    survey: Survey, patterns: Sequence[Patterns], subgroups: _Subgroups
) -> tuple[Floats, Floats, dict[str, Floats]]:
    """Reports, cell counts and each mean's five sums, over the reports that are not marked for
    each subgroup and those that are. Their shapes are (2, labels), (2, labels, cells) and
    (5, 2, labels, 1).
    """
    scored = [question for question in survey.questions if question.type in SCORED]
    sides, step = 2 * len(subgroups.labels), _BLOCK // survey.cells
    n, counts = np.zeros(sides), np.zeros((sides, survey.cells))
    sums = {question.id: np.zeros((5, sides)) for question in scored}
    weights = {question.id: np.array(scores(question)) for question in scored}
    chances = {question.id: rates(survey.part(question.id).mechanism) for question in scored}
    for group in patterns:
        for start in range(0, len(group.counts), step):
            marks, times = group.marks[start : start + step], group.counts[start : start + step]
            marked = marks[:, subgroups.columns] != subgroups.negated
            reports = np.hstack([~marked, marked]) * times[:, None].astype(np.float64)
            n += reports.sum(axis=0)
            counts += reports.T @ marks
            for id, (a, b) in chances.items():
                p, q = weights[id] @ (marks[:, survey.columns[id]].T - b) / (a - b)
                sums[id] += np.array([p, q, p * p, p * q, q * q]) @ reports
    by_side = {id: five.reshape(5, 2, -1, 1) for id, five in sums.items()}
    return n.reshape(2, -1), counts.reshape(2, -1, survey.cells), by_side


def _question_rows(
    survey: Survey,
    question: Question,
    subgroups: _Subgroups,
    sums: tuple[Floats, Floats, Floats | None],
    confidence: Confidence,
) -> Iterator[Row]:
    sides, counts, score_sums = sums
    mechanism, n, size = survey.part(question.id).mechanism, sides[:, 0].sum(), sides[..., None]
    (a, b), level = rates(mechanism), confidence.level_at(n)
    p = (counts - b * size) / (a - b)
    squares = (counts * (1 - b) ** 2 + (size - counts) * b**2) / (a - b) ** 2
    share_sums = np.array(np.broadcast_arrays(p, size, squares, p, size))
    linkage = (1 / _kept(survey, question, subgroups.question) - 1) / (4 * (a - b))
    figures = fieller(_moments(share_sums, n, subgroups, linkage), n, level)
    if isinstance(mechanism, Die):
        figures = with_estimate(figures, nearest_shares(figures.unbiased))
    table = np.array(figures)
    columns = {question.cells[cell]: Shares(*table[..., cell]) for cell in shown_cells(question)}
    if score_sums is not None:
        mean = fieller(_moments(score_sums, n, subgroups, 0.0), n, level)
        columns[MEAN] = on_scale(question, Shares(*np.array(mean)[..., 0]))
    labels, kind = subgroups.labels, confidence.approximate
    for option, column in columns.items():
        yield from result_rows(question, option, labels, [int(n)] * len(labels), column, kind)


def _moments(sums: Floats, n: float, subgroups: _Subgroups, linkage: float) -> Moments:
    """The moments of a report's top, u * P + w * Q, and its bottom, V * Q.

    V * P undoes separate coins. For linked ones the product of the two reports' signs needs
    (1 / r2 - 1 / r1 ** 2) / 4 more, and the sign of P's report is r1 * (1 - 2 P). `linkage` is
    r1 times that amount.
    """
    marked = np.array([0.0, 1.0]).reshape(2, 1, 1)
    v = (marked - subgroups.b[:, None]) / (subgroups.a - subgroups.b)[:, None]
    w = linkage * (1 - 2 * marked)
    u = v - 2 * w

    def means(five: Floats, size: float) -> Floats:
        p, q, pp, pq, qq = five / max(size, 1)
        squared = u * u * pp + 2 * u * w * pq + w * w * qq
        terms = [u * p + w * q, v * q, squared, v * (u * pq + w * qq), v * v * qq]
        totals: Floats = np.sum(terms, axis=1)
        return totals

    top, bottom, *_ = means(sums, n)
    t, d, tt, td, dd = means(sums + PADDING * _ENDS, n + 4 * PADDING)
    return Moments(top, bottom, tt - t * t, td - t * d, dd - d * d)


def _too_small(survey: Survey, rows: Sequence[Row], by: str) -> list[str]:
    """A warning for each subgroup in which some interval is the whole range."""
    questions = {question.id: question for question in survey.questions}
    lost: dict[str, dict[str, None]] = {}
    for row in rows:
        question = questions[row["question"]]
        ends = question.values if is_mean(question, row) else (0, 1)
        if row["low"] <= min(ends) and row["high"] >= max(ends):
            lost.setdefault(row["group"], {})[row["question"]] = None
    return [
        f"The subgroup {by} = {label!r} is too small to estimate {names(ids)} through the noise."
        for label, ids in lost.items()
    ]


def _notes(question: Question, by: str) -> list[str]:
    notes = [
        f"Groups are by true answer to {by!r}. Nobody knows who is in which, so n counts all "
        "reports. The intervals are Fieller's, and approximate."
    ]
    if by == question.id and question.type == "checklist":
        notes.append("Someone who ticked several boxes is in several groups.")
    if question.type == "number":
        notes.append("A number belongs to the two grid points beside it, more to the nearer one.")
    return notes
