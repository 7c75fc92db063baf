"""The holder's records, with each person's contribution bounded.

`remarks` describe the true records. They are for the holder's eyes, and go in no release.
"""

import os
from typing import Any, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd

from estimator.files.header import find_column
from estimator.files.numbers import each_number
from estimator.files.spelling import spelling
from estimator.files.table import read_table
from estimator.publishing.columns import OUTSIDE, positions_of
from estimator.publishing.plan import Plan, Table
from estimator.publishing.queries import Array

RecordSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame


class ReadOptions(TypedDict, total=False):
    """Those options of `read_table` that say how a file is written."""

    encoding: str | None
    decimal: str | None
    sheet: str | None
    codes: bool


class Records:
    """At most `max_records` rows of each person, picked at random from that person's own rows.

    The first rows would do for privacy, but in a file sorted by date they would all be early ones.
    """

    def __init__(self, plan: Plan, source: RecordSource, **reading: Unpack[ReadOptions]) -> None:
        self.plan, self._decimal = plan, reading.get("decimal")
        self._places: Array | None = None
        self._cells: dict[str, Array] = {}
        names = _needed(plan)
        self._all_text = not isinstance(source, pd.DataFrame)
        if not isinstance(source, pd.DataFrame):
            # If one record could decide how the others are read, it could move every count.
            options: dict[str, Any] = {**reading, "keep_blank": True, "guess": False}
            source = read_table(os.fspath(source), names, categories=_labelled(plan), **options)
        self._delimiter = source.attrs.get("delimiter", "")
        self._columns = {name: source[find_column(source, name)] for name in names}
        self.remarks: list[str] = list(source.attrs.get("notes", []))
        people, self.ids = self._values(plan.entry.person, slice(None))
        named = np.flatnonzero((self.ids != "")[people])
        self._rows = named[_at_most(plan.entry.max_records, people[named])]
        self.people = people[self._rows]
        self.remarks.append(f"Using {len(self._rows):,} of {len(people):,} records.")
        if nameless := len(people) - len(named):
            self.remarks.append(f"Left out {nameless:,} with no {plan.entry.person!r}.")
        if extra := len(named) - len(self._rows):
            self.remarks.append(f"Left out {extra:,} past max_records = {plan.entry.max_records}.")

    def counts(self, table: Table) -> Array:
        """The true counts: a row of cells for each of the table's finest places."""
        geography = table.geography
        index = self.plan.geography.ancestors()[len(geography.levels) - 1]
        if len(geography.levels) > 1:
            index = np.where(self.places() == OUTSIDE, OUTSIDE, index[self.places()])
        else:
            index = np.zeros(len(self._rows), np.int64)
        inside = index != OUTSIDE
        for name, size in zip(table.columns, table.workload.shape, strict=True):
            inside &= self.cells(name) != OUTSIDE
            index = index * size + self.cells(name)
        places = len(geography.levels[-1].places)
        counts = np.bincount(index[inside], minlength=places * table.workload.cells)
        counts = counts.reshape(places, -1)
        self._compare_with_totals(table, counts)
        return counts

    def places(self) -> Array:
        if self._places is None:
            level = self.plan.geography.levels[-1]
            codes, values = self._values(level.name, self._rows)
            self._places = positions_of(values, level.places)[codes]
            self._remark(level.name, self._places == OUTSIDE, "are in no declared place")
        return self._places

    def cells(self, name: str) -> Array:
        """Each record's category or bin, or OUTSIDE."""
        if name not in self._cells:
            column = self.plan.columns[name]
            if column.categories is None:
                self._cells[name] = column.bins_of(self._numbers(name))
            else:
                codes, values = self._values(name, self._rows)
                self._cells[name] = column.categories_of(values)[codes]
            outside = self._cells[name] == OUTSIDE
            self._remark(name, outside, "are in no declared category or bin")
        return self._cells[name]

    def bounded(self, name: str) -> Array:
        """Each record's number, moved to within the column's bounds, or NaN."""
        numbers, (low, high) = self._numbers(name), self.plan.columns[name].bounds
        self._remark(name, np.isnan(numbers), "the model takes as average, not being numbers")
        self._remark(name, (numbers < low) | (numbers > high), "are moved to the nearer bound")
        return np.clip(numbers, low, high)

    def _values(self, name: str, rows: Array | slice) -> tuple[Array, Any]:
        """Each row's position among the column's distinct texts, and those texts."""
        column = self._columns[name]
        if self._all_text and column.dtype == "category":
            return column.cat.codes.to_numpy()[rows], [*column.cat.categories, ""]
        if self._all_text:
            texts = column.to_numpy()[rows]
        else:
            values = column.astype(object).to_numpy(na_value="")[rows]
            texts = np.fromiter(map(str.strip, map(str, values)), object, len(values))
        codes, distinct = pd.factorize(texts)
        return codes, distinct

    def _numbers(self, name: str) -> Array:
        if (column := self._columns[name]).dtype.kind in "iuf":
            numbers: Array = column.to_numpy(float, na_value=np.nan)[self._rows]
            return np.where(np.isfinite(numbers), numbers, np.nan)
        codes, values = self._values(name, self._rows)
        numbers = each_number(values, self._decimal, self._delimiter)[codes]
        return numbers

    def _remark(self, name: str, odd: Array, what: str) -> None:
        if odd.any():
            example = str(self._columns[name].iloc[self._rows[odd.argmax()]])
            self.remarks.append(
                f"Values of {name!r} that {what}: {odd.sum():,}, such as {example!r:.40}."
            )

    def _compare_with_totals(self, table: Table, counts: Array) -> None:
        sizes = table.geography.sums(counts.sum(1))
        for level, size in zip(table.geography.levels, sizes, strict=True):
            for place in np.flatnonzero(np.abs(level.totals - size) > 0)[:1]:
                self.remarks.append(
                    f"Table {table.name!r} counts {size[place]:,} records in "
                    f"{level.places[place]!r}, but is made to meet the public total of "
                    f"{level.totals[place]:,.0f}. Its margins do not allow for the difference."
                )


def check_records(plan: Plan, source: RecordSource, **reading: Unpack[ReadOptions]) -> list[str]:
    """Say which records a release would leave out or alter, before anything is spent.

    Parameters
    ----------
    plan : Plan
        What `load_plan` returns.
    source : path or pandas.DataFrame
        The file or the table that holds the true records.
    **reading
        How to read a file, as in `read_table`: `encoding`, `decimal`, `sheet` and `codes`.

    Returns
    -------
    list of str
        Remarks on the true records. They are not for publication.
    """
    records = Records(plan, source, **reading)
    if twins := len(records.ids) - len(
        {spelling(each).lstrip("0") or each for each in records.ids}
    ):
        records.remarks.append(
            f"Identifiers that match another but for case or leading zeros: {twins:,}. "
            "They count as different people, so one person under two would lose twice the epsilon."
        )
    for table in plan.tables:
        records.counts(table)
    for name in [plan.model.outcome, *plan.model.features] if plan.model else []:
        (records.cells if plan.columns[name].categories else records.bounded)(name)
    return records.remarks


def _needed(plan: Plan) -> list[str]:
    names = [plan.entry.person, *(name for table in plan.tables for name in table.columns)]
    if any(len(table.geography.levels) > 1 for table in plan.tables):
        names.append(plan.geography.levels[-1].name)
    if plan.model:
        names += [plan.model.outcome, *plan.model.features]
    return list(dict.fromkeys(names))


def _labelled(plan: Plan) -> set[str]:
    """The columns that hold a few labels."""
    declared = {name for name, column in plan.columns.items() if column.categories}
    return (declared | {plan.geography.levels[-1].name}) - {plan.entry.person}


def _at_most(most: int, people: Array) -> Array:
    """The positions of the rows to keep."""
    if not people.size or np.bincount(people).max() <= most:
        return np.arange(people.size)
    order = np.random.default_rng().permutation(people.size)
    turn = pd.Series(order).groupby(people[order], sort=False).cumcount().to_numpy()
    return np.sort(order[turn < most])
