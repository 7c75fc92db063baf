"""Respondents' rows: their columns, which rows are usable, and how they were sampled."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from client.chance import Marks
from client.errors import Refusal
from estimator.answers import listing, spelling, yes_no
from estimator.design import Mechanism, rates_of
from estimator.share import Floats

if TYPE_CHECKING:
    from estimator.analysis.weighting import Weighting

Column = ArrayLike | str
"""An array or Series with an entry for each respondent, or the name of a column of `data`."""

Places = NDArray[np.intp]
Groups = Mapping[Any, Places | None]
"""The rows of each label. The whole sample has None for both."""

MOST_GROUPS = 1_000

_CODES = (-9999, -999, -99, -98, -88, -77, -9, 99, 999, 9999)


class Sampling(TypedDict, total=False):
    """How the respondents were sampled. `population` gives the size of each post-stratum.

    `subset` marks the rows to analyse. The others still belong to the plan, as its variance needs.
    """

    weights: Column | None
    strata: Column | None
    clusters: Column | None
    post_strata: Column | None
    population: Mapping[Any, float] | None
    subset: Column | None


class Sample:
    """Gathers an analysis's columns, and counts aloud the rows that it cannot use."""

    def __init__(self, first: Column, data: Any = None, **sampling: Unpack[Sampling]) -> None:
        if unknown := set(sampling) - set(Sampling.__annotations__):
            raise TypeError(f"Unexpected keyword {min(unknown)!r}.")
        self._data, self._index, self._size = data, None, -1
        self.notes: list[str] = []
        self.usable: Marks = np.ones(len(self.column(first)), np.bool_)
        self.sampling: dict[str, Any] = {k: v for k, v in sampling.items() if v is not None}
        if "subset" in self.sampling:
            subset = np.asarray(self.column(self.sampling.pop("subset")))
            if subset.dtype != np.bool_:
                raise Refusal("subset must be True or False in each row.")
            self.usable &= subset

    def column(self, column: Column) -> Any:
        values: Any = column
        if isinstance(column, str):
            from estimator.files import find_column

            if self._data is None:
                raise Refusal(f"To give a column by its name, {column!r}, give data= too.")
            values = self._data[find_column(self._data, column)]
        if not hasattr(values, "shape"):
            values = np.asarray(values)
        if len(values.shape) != 1:
            raise Refusal("Give one column at a time, with an entry for each respondent.")
        if self._size not in (-1, len(values)):
            raise Refusal(f"The columns differ in length: {self._size:,} and {len(values):,}.")
        index = getattr(values, "index", None)
        if index is not None and self._index is not None and not index.equals(self._index):
            raise Refusal("Two Series have different indexes, so their rows may not match.")
        self._size, self._index = len(values), self._index if index is None else index
        return values

    def name(self, column: Column) -> str | None:
        name = getattr(self.column(column), "name", None)
        return None if name is None else str(name)

    def drop(self, rows: Marks, one: str, many: str) -> None:
        """Leave these rows out. `one` and `many` say why, after their number."""
        if count := np.count_nonzero(rows & self.usable):
            self.notes.append(f"{count:,} {one if count == 1 else many} and left out.")
            self.usable &= ~rows

    def drop_missing(self, rows: Marks, what: str) -> None:
        self.drop(rows, f"row is missing {what}", f"rows are missing {what}")

    def reports(self, column: Column, design: Mechanism) -> tuple[Any, Floats, Floats]:
        """Noisy answers as 0 and 1, and their design's chances: one pair, or a pair a row."""
        reports = self.column(column)
        if type(reports) is not np.ndarray or reports.dtype != np.bool_:
            reports = yes_no(reports)
            self.drop(np.isnan(reports), "answer is missing", "answers are missing")
        a, b = rates_of(design, self._size, "rows")
        if a.ndim:
            self.drop_missing(np.isnan(a + b), "the design")
        return reports, a, b

    def numbers(self, column: Column, what: str) -> Floats:
        import pandas as pd

        values = self.column(column)
        what = what if self.name(column) is None else repr(self.name(column))
        plain = values.dtype.kind in "biuf"
        numbers = np.asarray((values if plain else pd.to_numeric(values, "coerce")).astype(float))
        if (odd := ~np.isfinite(numbers)).any():
            given = pd.Series(values[odd]).dropna()
            if wrong := given[given.astype(str) != ""].unique().tolist():
                raise Refusal(
                    f"{what} must hold numbers, not {listing(wrong)}. "
                    "If that marks a missing value, name it with --missing."
                )
            self.drop_missing(odd, what)
        self.notes += (
            f"{code:g} in {what} is taken as a number. If it marks a missing value, name it with "
            "--missing."
            for code in _stray_codes(numbers)
        )
        return numbers

    def labels(self, column: Column, ordinary: bool = True) -> tuple[Places, Any]:
        """Each row's place among the distinct labels, or -1 where it has none; and the labels."""
        import pandas as pd

        places, found = pd.factorize(self.column(column))
        labels = np.asarray(found, object)
        if labels.size and (blank := np.flatnonzero(labels == "")).size:
            places = np.where(places == blank[0], -1, places - (places > blank[0]))
            labels = np.delete(labels, blank[0])
        if doubtful := [label for label in ("NA", "N/A") if label in labels] * ordinary:
            self.notes.append(
                f"{doubtful[0]!r} in {self.name(column) or 'a column'} is taken as a label. "
                "If it marks a missing value, name it with --missing."
            )
        return places, labels

    def groups(self, column: Column) -> dict[str, Places]:
        """The usable rows of each group, in the order of the labels."""
        places, labels = self.labels(column)
        if len(labels) > MOST_GROUPS:
            raise Refusal(f"There are {len(labels):,} groups, over the limit of {MOST_GROUPS:,}.")
        if not len(labels):
            raise Refusal("No row is in any group: the groups' column is empty.")
        if count := np.count_nonzero(self.usable & (places < 0)):
            self.notes.append(f"{count:,} row{' is' if count == 1 else 's are'} in no group.")
        rows = np.flatnonzero(self.usable & (places >= 0))
        order = rows[np.argsort(places[rows].astype(np.int16), kind="stable")]
        pieces = np.split(order, np.cumsum(np.bincount(places[rows], minlength=len(labels)))[:-1])
        found = dict(zip(map(label_text, labels), pieces, strict=False))
        if len(found) < len(labels):
            raise Refusal("The groups mix numbers with text that reads the same. Use one kind.")
        return {label: found[label] for label in sorted(found, key=_natural)}

    @cached_property
    def weighting(self) -> "Weighting":
        """The sampling plan. Read this only once the analysis's own columns are gathered."""
        from estimator.analysis.weighting import Weighting

        return Weighting(self)

    @cached_property
    def rows(self) -> Places:
        """The usable rows. Read this last of all, after any `weighting`."""
        return np.flatnonzero(self.usable)


def at(rates: Floats, rows: Places) -> Floats:
    """A design's chances in these rows."""
    return rates[rows] if rates.ndim else rates


def label_text(label: Any) -> str:
    return spelling(label) if isinstance(label, float) else str(label)


def _stray_codes(numbers: Floats) -> Iterator[float]:
    """Customary codes for a missing value, where they lie far from the column's other numbers."""
    least, most = np.fmin.reduce(numbers, initial=0), np.fmax.reduce(numbers, initial=0)
    if least in _CODES and not np.any((numbers < 0) & ~np.isin(numbers, _CODES)):
        yield least
    if most in _CODES and not np.any((numbers > most / 2) & (numbers < most)):
        yield most


def _natural(label: str) -> tuple[float, str]:
    """Numbers in their order, then text."""
    try:
        return float(np.nan_to_num(float(label), nan=np.inf)), label
    except ValueError:
        return np.inf, label
