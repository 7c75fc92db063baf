"""Questions with several options: forced response, and the questions of a twocoin export."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from client.chance import Marks, Probability, exact
from client.errors import Refusal
from estimator.analysis.likelihood import Counts
from estimator.analysis.prevalence import Prevalence, from_counts, gather
from estimator.analysis.sample import Column, Groups, Places, Sample, Sampling, label_text
from estimator.answers import MISSING, listing, spelling
from estimator.collected.cells import SCORED, cell_estimates, mean_score, on_scale, scores
from estimator.collected.results import MEAN, reading_notes, shown_cells
from estimator.collected.simplex import nearest_shares
from estimator.design import Design, rates_of
from estimator.result import Estimate, Estimates, check_level, figures
from estimator.share import Shares

if TYPE_CHECKING:
    from client import Survey
    from client.question import Question

Forced = Mapping[Any, Probability]


def estimate_option_counts(
    counts: Mapping[Any, int], *, forced: Forced, level: float = 0.95
) -> Estimates:
    """Each option's true share, where `forced` is its chance of replacing the true answer.

    The shares are not negative and sum to 1. One option's count is binomial, so its interval is
    exact.

    >>> result = estimate_option_counts({"a": 60, "b": 40}, forced={"a": 0.1, "b": 0.3})
    >>> [round(option.estimate, 4) for option in result]
    [0.8333, 0.1667]
    """
    check_level(level)
    designs = _designs(forced)
    given = {label_text(option): count for option, count in counts.items()}
    if set(given) != set(designs):
        raise Refusal(f"Give one count for each of the options {listing(list(designs))}.")
    n = sum(Counts.given(count, count, 1, 0).total for count in given.values())
    each = {option: Counts.given(given[option], n, *d.rates) for option, d in designs.items()}
    items = [replace(from_counts(c, level, tests=len(each)), option=o) for o, c in each.items()]
    return gather(_summing_to_one(items), ())


def estimate_options(
    reports: Column,
    *,
    forced: Forced,
    by: Column | None = None,
    data: Any = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Estimates:
    """`estimate_option_counts`, from a column that holds each respondent's reported option."""
    sample, designs = Sample(reports, data, **sampling), _designs(forced)
    marks = _marks(sample, reports, list(designs))
    cells = _cells(sample, {o: (marks[o], *design.rates) for o, design in designs.items()}, level)
    groups: Groups = {None: None} if by is None else sample.groups(by)
    items = [
        replace(item, question=sample.name(reports), group=label)
        for label, rows in groups.items()
        for item in _summing_to_one(_among(cells, rows, len(groups)))
    ]
    return gather(items, tuple(sample.notes))


def export_columns(survey: "Survey", id: str) -> list[str]:
    """The columns of `twocoin export` that hold this question's reports."""
    question, size = survey.question(id), getattr(survey.part(id).mechanism, "size", 1)
    spread = question.type == "checklist" or size > 1
    return [f"{id}.{cell}" for cell in question.cells] if spread else [id]


def estimate_question(
    id: str,
    survey: "Survey",
    *,
    data: Any,
    by: Column | None = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Estimates:
    """The shares, and any mean, of one of a survey's questions, from its exported reports."""
    question, mechanism = survey.question(id), survey.part(id).mechanism
    columns = export_columns(survey, id)
    sample = Sample(columns[0], data, **sampling)
    if columns == [id] and question.exclusive:
        marks, rates = _marks(sample, id, list(question.cells)), rates_of(mechanism, 1, "rows")
        reports = [(marks[cell], *rates) for cell in question.cells]
    else:
        reports = [sample.reports(column, mechanism) for column in columns]
    cells = _cells(sample, dict(zip(question.cells, reports, strict=True)), level)
    groups: Groups = {None: None} if by is None else sample.groups(by)
    items: list[Estimate] = []
    for label, rows in groups.items():
        found = _among(cells, rows, len(groups))
        counts, n = [cell.counts(rows).yes.sum() for cell in cells.values()], found[0].n
        if question.exclusive and n:
            best = None if sample.sampling else cell_estimates(mechanism, counts, n)
            found = _summing_to_one(found, best)
        found = [found[place] for place in shown_cells(question)]
        if question.type in SCORED and n:
            if sample.sampling:
                mean = _weighted_mean(question, cells, sample.rows if rows is None else rows, level)
            else:
                mean = mean_score(question, mechanism, counts, n, level)
            found.append(Estimate(option=MEAN, n=n, level=level, **figures(**mean._asdict())))
        items += (replace(item, question=id, group=label) for item in found)
    if not items:
        raise Refusal(f"Question {id!r} has no reports.")
    return gather(items, (*sample.notes, *reading_notes([question])))


def _designs(forced: Forced) -> dict[str, Design]:
    chances = {label_text(o): exact(chance, f"The chance of {o!r}") for o, chance in forced.items()}
    truth = 1 - sum(chances.values())
    if len(chances) < 2 or truth <= 0:
        raise Refusal("Give two or more options, whose forced chances add up to less than 1.")
    return {o: Design(yes_given_yes=truth + b, yes_given_no=b) for o, b in chances.items()}


def _marks(sample: Sample, reports: Column, options: list[str]) -> dict[str, Marks]:
    """Who reported each option. Our own CSV puts an apostrophe before text like a formula."""
    places, found = sample.labels(reports, ordinary=False)
    known = dict.fromkeys(MISSING, -1) | {spelling(o): i for i, o in enumerate(options)}
    known |= {f"{mark}{option}": i for mark in ("'", "") for i, option in enumerate(options)}
    meanings = [known.get(str(value), known.get(spelling(value))) for value in found]
    if unknown := [value for value, place in zip(found, meanings, strict=True) if place is None]:
        raise Refusal(
            f"The answers hold {listing(unknown)}, but the options are {listing(options)}. "
            "If that marks a missing answer, name it with --missing."
        )
    chosen = np.array([*meanings, -1])[places]
    sample.drop(chosen < 0, "answer is missing", "answers are missing")
    return {option: chosen == place for place, option in enumerate(options)}


def _cells(sample: Sample, reports: dict[str, Any], level: float) -> dict[str, Prevalence]:
    return {cell: Prevalence(sample, *each, level=level) for cell, each in reports.items()}


def _among(cells: dict[str, Prevalence], rows: Places | None, groups: int) -> list[Estimate]:
    tests = groups * len(cells)
    return [replace(cell.among(rows, tests), option=option) for option, cell in cells.items()]


def _summing_to_one(items: list[Estimate], best: Any = None) -> list[Estimate]:
    """Stretching an interval to reach the better estimate only adds coverage."""
    if not items[0].n:
        return items
    best = nearest_shares(np.array([item.unbiased for item in items])) if best is None else best
    return [
        replace(
            item, estimate=share, low=min(item.low or 0.0, share), high=max(item.high or 0.0, share)
        )
        for item, share in zip(items, best.tolist(), strict=True)
    ]


def _weighted_mean(
    question: "Question", cells: dict[str, Prevalence], rows: Places, level: float
) -> Shares:
    """The ratio of the mean unbiased score to the share who gave one, linearised."""
    from estimator.analysis.difference import wald

    weighting: Any = next(iter(cells.values())).weighting
    values = zip(np.transpose(scores(question)), cells.values(), strict=True)
    score, answered = np.asarray(sum(np.outer(pair, cell.unbiased(rows)) for pair, cell in values))
    (top, up), (bottom, down) = (weighting.mean(each, rows) for each in (score, answered))
    if bottom <= 0 or not weighting.freedom(rows):
        return on_scale(question, Shares(*np.array([np.nan, np.nan, 0, 1, np.nan])))
    mean = top / bottom
    se, best = weighting.se((up - mean * down) / bottom, rows), np.clip(mean, 0, 1)
    low, high = np.clip(wald(best, se, level, weighting.freedom(rows))[:2], 0, 1)
    return on_scale(question, Shares(*np.array([best, se, low, high, mean])))
