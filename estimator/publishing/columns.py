"""A column's declared categories, bins or bounds, and where a record's value falls among them.

A value's place depends on that value and the plan alone. Nothing is inferred from other rows, so
one person's record can never change how another's is counted.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Annotated

import msgspec
import numpy as np

from client.errors import Refusal
from client.surveyfile.format import Bound
from estimator.files.spelling import spelling
from estimator.publishing.queries import Array

OUTSIDE = -1
MOST_CATEGORIES = 2_000


class Bins(msgspec.Struct, forbid_unknown_fields=True):
    start: Bound
    width: Annotated[float, msgspec.Meta(ge=1e-9, le=1e15)]
    count: Annotated[int, msgspec.Meta(ge=1, le=MOST_CATEGORIES)]


class Column(msgspec.Struct, kw_only=True, omit_defaults=True):
    categories: list[str | int] | None = None
    other: str | None = None
    bins: list[float] | Bins | None = None
    min: Bound | None = None
    max: Bound | None = None

    def __post_init__(self) -> None:
        bounded = self.min is not None or self.max is not None
        if (self.categories is None) == (self.bins is None and not bounded):
            raise Refusal("give either categories, or bins, or min and max")
        if self.other is not None and self.categories is None:
            raise Refusal("only a column of categories can have `other`")
        if bounded and (self.min is None or self.max is None or self.max - self.min < 1e-9):
            raise Refusal("give both min and max, with min the smaller")
        if self.bins is not None and not all(a < b for a, b in itertools.pairwise(self.edges)):
            raise Refusal("the edges of bins must rise")
        if (self.bins is not None or not bounded) and not 0 < self.size <= MOST_CATEGORIES:
            raise Refusal(f"give 1 to {MOST_CATEGORIES:,} categories, or bins with two edges")
        if self.categories:
            check_distinct(self.labels)

    @property
    def edges(self) -> list[float]:
        if isinstance(self.bins, Bins):
            start, width = self.bins.start, self.bins.width
            return [round(start + i * width, 10) for i in range(self.bins.count + 1)]
        return self.bins or []

    @property
    def size(self) -> int:
        return len(self.labels) if self.categories else max(len(self.edges) - 1, 0)

    @property
    def labels(self) -> list[str]:
        if self.categories is None:
            return [_between(low, high) for low, high in itertools.pairwise(self.edges)]
        names = list(map(str, self.categories))
        return names if self.other is None or self.other in names else [*names, self.other]

    @property
    def bounds(self) -> tuple[float, float]:
        if self.min is None or self.max is None:
            return self.edges[0], self.edges[-1]
        return self.min, self.max

    def runs_between(self, ranges: Iterable[Sequence[str | float]]) -> list[tuple[int, int]]:
        """Each range as a start and a stop among the cells. It names edges, or first and last."""
        marks: list[str | float] = [*(self.edges or self.labels)]
        runs = []
        for ends in ranges:
            named = [end if self.edges else str(end) for end in ends]
            if unknown := [end for end in named if end not in marks]:
                kind = "an edge of the bins" if self.edges else "one of the categories"
                raise Refusal(f"a range ends at {unknown[0]!r}, which is not {kind}")
            start, stop = marks.index(named[0]), marks.index(named[1]) + (not self.edges)
            if start >= stop:
                raise Refusal(f"the range {list(ends)} is empty or runs backward")
            runs.append((start, stop))
        return list(dict.fromkeys(runs))

    def run_labels(self, runs: Iterable[tuple[int, int]]) -> list[str]:
        if edges := self.edges:
            return [_between(edges[start], edges[stop]) for start, stop in runs]
        labels = self.labels
        return [" to ".join(dict.fromkeys([labels[a], labels[b - 1]])) for a, b in runs]

    def bins_of(self, numbers: Array) -> Array:
        """The bin of each number, or OUTSIDE. A bin includes its lower edge but not its upper."""
        cells = np.searchsorted(self.edges, numbers, side="right") - 1
        return np.where(cells < self.size, cells, OUTSIDE)

    def categories_of(self, values: Sequence[str]) -> Array:
        cells = positions_of(values, self.labels)
        rest = OUTSIDE if self.other is None else self.labels.index(self.other)
        return np.where(cells == OUTSIDE, rest, cells)


def positions_of(values: Sequence[str], labels: Sequence[str]) -> Array:
    known = {spelling(label): position for position, label in enumerate(labels)}
    return np.array([known.get(spelling(value), OUTSIDE) for value in values], np.int64)


def check_distinct(labels: Sequence[str]) -> None:
    counts = Counter(map(spelling, labels))
    if twice := [label for label in labels if counts[spelling(label)] > 1]:
        raise Refusal(f"{twice[-1]!r} is listed twice (case and spacing are ignored)")


def _between(low: float, high: float) -> str:
    if high == math.inf:
        return "any" if low == -math.inf else f"{low:.15g} and over"
    return f"under {high:.15g}" if low == -math.inf else f"{low:.15g} to under {high:.15g}"
