"""The true share of yes, in a whole sample and in its groups."""

from dataclasses import replace
from typing import Any, Unpack, overload

import numpy as np

from client.errors import Refusal
from estimator.analysis.likelihood import Counts
from estimator.analysis.sample import Column, Groups, Places, Sample, Sampling, at
from estimator.design import Mechanism, rates_of
from estimator.result import Estimate, Estimates, check_level, figures
from estimator.sequence import anytime_shares
from estimator.share import Floats, Shares

_ANYTIME = "The interval stays valid however often you look, and whenever you stop."


def estimate_counts(
    count: int, n: int, design: Mechanism, *, level: float = 0.95, anytime: bool = False
) -> Estimate:
    """The true share behind `count` yes among `n` noisy reports, with an exact interval.

    With `anytime` the interval is a confidence sequence, for watching results arrive.

    >>> from client import Coins
    >>> result = estimate_counts(412, 1000, Coins(truth=0.6, yes=0.5))
    >>> round(result.estimate, 4), round(result.low, 4), round(result.high, 4)
    (0.3533, 0.3022, 0.4054)
    """
    check_level(level)
    result = from_counts(Counts.given(count, n, *rates_of(design, 1, "count")), level, anytime)
    return replace(result, notes=(_ANYTIME,) * anytime)


@overload
def estimate(
    reports: Column,
    design: Mechanism,
    *,
    data: Any = ...,
    level: float = ...,
    anytime: bool = ...,
    **sampling: Unpack[Sampling],
) -> Estimate: ...
@overload
def estimate(
    reports: Column,
    design: Mechanism,
    *,
    by: Column,
    data: Any = ...,
    level: float = ...,
    anytime: bool = ...,
    **sampling: Unpack[Sampling],
) -> Estimates: ...
def estimate(
    reports: Column,
    design: Mechanism,
    *,
    by: Column | None = None,
    data: Any = None,
    level: float = 0.95,
    anytime: bool = False,
    **sampling: Unpack[Sampling],
) -> Estimate | Estimates:
    """The true share behind a column of noisy reports; with `by`, each group's.

    A DataFrame of reports gives a share for each of its columns.
    The interval is exact unless `weights`, `strata`, `clusters` or `post_strata` are given.

    >>> from client import Coins
    >>> result = estimate(["yes", "no", "no", None], Coins(truth=0.6, yes=0.5))
    >>> result.n, round(result.estimate, 4), result.notes
    (3, 0.2222, ('1 answer is missing and left out.',))
    """
    if hasattr(reports, "columns"):
        options: Any = {"by": by, "data": data, "level": level, "anytime": anytime, **sampling}
        table: Any = reports
        return combine([estimate(column, design, **options) for _, column in table.items()])
    sample = Sample(reports, data, **sampling)
    question = Prevalence(sample, *sample.reports(reports, design), level=level, anytime=anytime)
    groups: Groups = {None: None} if by is None else sample.groups(by)
    notes = (*sample.notes, *(_ANYTIME,) * anytime)
    items = [
        replace(question.among(rows, len(groups)), question=sample.name(reports), group=label)
        for label, rows in groups.items()
    ]
    return replace(items[0], notes=notes) if by is None else gather(items, notes)


class Prevalence:
    """One column of reports, ready to be estimated in any subset of its rows."""

    def __init__(
        self,
        sample: Sample,
        reports: Any,
        a: Floats,
        b: Floats,
        *,
        level: float,
        anytime: bool = False,
    ) -> None:
        check_level(level)
        self._sample, self._reports, self._a, self._b = sample, reports, a, b
        self._level, self._anytime = level, anytime
        if anytime and sample.sampling:
            raise Refusal("An anytime interval cannot take weights, strata or clusters.")
        self.weighting = sample.weighting if sample.sampling else None

    def counts(self, rows: Places | None) -> Counts:
        if rows is None and self._sample.usable.all():
            return Counts.of(self._reports, self._a, self._b)
        rows = self._sample.rows if rows is None else rows
        return Counts.of(self._reports[rows], at(self._a, rows), at(self._b, rows))

    def unbiased(self, rows: Places) -> Floats:
        """For each row, a number whose expected value is that person's true answer."""
        a, b = at(self._a, rows), at(self._b, rows)
        return np.asarray((self._reports[rows] - b) / (a - b))

    def among(self, rows: Places | None, tests: int) -> Estimate:
        """The share in these rows, or in all. `tests` shares are being checked for dodging."""
        counts = self.counts(rows)
        if self.weighting is None or not counts.total:
            return from_counts(counts, self._level, self._anytime, tests)
        from estimator.analysis.weighting import effective_shares

        rows = self._sample.rows if rows is None else rows
        mean, influence = self.weighting.mean(self.unbiased(rows), rows)
        se, freedom = self.weighting.se(influence, rows), self.weighting.freedom(rows)
        found = effective_shares(mean, se, rows.size, freedom, *self._typical(rows), self._level)
        return _estimate(found, counts, self._level, tests, approximate=True)

    def _typical(self, rows: Places) -> tuple[float, float]:
        """One design whose reports map onto the same range of unbiased values as these rows'."""
        a, b = at(self._a, rows), at(self._b, rows)
        weights = self.weighting.weights[rows] if self.weighting and a.ndim else None
        span = np.average(1 / np.abs(a - b), weights=weights)
        floor = np.average(np.where(a > b, b, 1 - b) / np.abs(a - b), weights=weights) / span
        return min(float(floor + 1 / span), 1), float(floor)


def from_counts(counts: Counts, level: float, anytime: bool = False, tests: int = 1) -> Estimate:
    if not anytime:
        return _estimate(counts.shares(level), counts, level, tests, approximate=False)
    if counts.n.size > 1:
        raise Refusal("An anytime interval needs one design for all rows.")
    found = anytime_shares(counts.yes, counts.n, counts.a, counts.b, level)
    return _estimate(found, counts, level, tests, approximate=False)


def gather(items: list[Estimate], notes: tuple[str, ...]) -> Estimates:
    """One result, whose warnings name the rows that they are about."""

    def place(item: Estimate) -> str:
        names = (item.question, None if item.option == "yes" else item.option, item.group)
        return ", ".join(filter(None, names)) or "All rows"

    return Estimates(
        items=tuple(items),
        level=items[0].level,
        approximate=any(item.approximate for item in items),
        notes=notes,
        warnings=tuple(f"{place(item)}: {text}" for item in items for text in item.warnings),
    )


def combine(results: list[Estimate | Estimates]) -> Estimate | Estimates:
    """Several columns' results as one."""
    if not results:
        raise Refusal("There is no column of reports.")
    if len(results) == 1:
        return results[0]
    each = [list(result) if isinstance(result, Estimates) else [result] for result in results]
    named = zip(each, results, strict=True)
    notes = (f"{items[0].question}: {note}" for items, result in named for note in result.notes)
    return gather([item for items in each for item in items], tuple(notes))


def _estimate(
    found: Shares, counts: Counts, level: float, tests: int, *, approximate: bool
) -> Estimate:
    return Estimate(
        n=counts.total,
        level=level,
        approximate=approximate,
        warnings=tuple(filter(None, [counts.warning(tests)])),
        **figures(**found._asdict()),
    )
