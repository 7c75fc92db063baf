"""The responses of an export, sorted so that their order of arrival is lost."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from client.survey import Survey
from collector.export.columns import answer_columns, columns_of, names_one_option
from collector.findings import select
from collector.screening import Busy, Screening
from collector.store import Store
from estimator.data.fingerprint import DESIGN_FIELD
from estimator.data.tally import Patterns
from estimator.output.rows import Row

_NOISY = (
    "Protected answers went through the coins, so their plain counts, percentages and means are "
    "wrong. Use the estimates of twocoin, or take the coins out first."
)
HOW_TO_ESTIMATE = (
    "A true share is (the share of rows that name an answer - chance_if_false) / (chance_if_true "
    "- chance_if_false), with the chances from the codebook. Weight the rows first if the survey "
    "has a sampling plan."
)


class Export:
    """One reading of the store, which every format is written from.

    `values` has each column's values: every survey's in turn, or a blank where it lacks the column.
    """

    def __init__(
        self,
        store: Store,
        id: str,
        *,
        arms: bool = False,
        waves: bool = False,
        busy: Busy | None = None,
    ) -> None:
        self.selection = select(store, id, arms=arms, waves=waves)
        self.screenings = [Screening(store, s, busy, whole=True) for s in self.selection.surveys]
        self.size = sum(each.received - each.left_out for each in self.screenings)
        self.warning = "\n\n".join([*self.selection.export_warnings, _NOISY])
        self.columns = columns_of(self.selection)
        own = [{column.name: column.labels for column in columns} for columns in self.columns]
        names = sorted(chain(*own), key=lambda name: name == DESIGN_FIELD)
        self.values: dict[str, list[str]] = {name: [] for name in names}
        self._starts = []
        for theirs in own:
            self._starts.append([len(values) for values in self.values.values()])
            for name, values in self.values.items():
                values += theirs.get(name, [""])

    def distinct(
        self, cells: Sequence[Sequence[Any]], step: int
    ) -> Iterator[tuple[list[list[Any]], NDArray[np.int64]]]:
        """The distinct rows and their counts, `step` at a time. `cells` stand in for `values`."""
        table = np.array(list(chain.from_iterable(cells)), object)
        offsets = np.cumsum([0, *map(len, cells[:-1])])
        position = {name: place for place, name in enumerate(self.values)}
        for screening, starts in zip(self.screenings, self._starts, strict=True):
            survey, patterns = screening.stored.survey, screening.patterns()
            own = [position[column.name] for column in answer_columns(survey)]
            for codes, counts in _codes(survey, patterns, step):
                indices = np.tile(offsets + starts, (len(codes), 1))
                indices[:, own] += codes
                yield table[indices].tolist(), counts

    def rows(self, cells: Sequence[Sequence[Any]]) -> Iterator[list[Any]]:
        """A row of `cells` for each response."""
        for rows, counts in self.distinct(cells, 1000):
            yield from chain.from_iterable(map(repeat, rows, counts.tolist()))

    def labels(self) -> Iterator[Row]:
        """A row for each value of each column, with its words."""
        for stored, columns in zip(self.selection.surveys, self.columns, strict=True):
            for column in columns:
                named = {"survey": stored.survey.id, "name": column.name}
                yield from (named | {"value": k, "label": v} for k, v in column.labels.items())


def _codes(
    survey: Survey, patterns: Sequence[Patterns], step: int
) -> Iterator[tuple[NDArray[Any], NDArray[np.int64]]]:
    """For each distinct response, the place of its value among those of each column."""
    single = {q.id for q in survey.reported if names_one_option(survey, q)}

    def places(group: Patterns) -> list[int]:
        return [labels.index(group.groups[name]) for name, labels in survey.groups.items()]

    for group in sorted(patterns, key=places):
        order, labels = _sorted_order(group.marks), np.array(places(group), np.intp)
        for start in range(0, len(order), step):
            chosen = order[start : start + step]
            marks = group.marks[chosen]
            codes: list[NDArray[Any]] = [np.tile(labels, (len(chosen), 1))]
            for id, span in survey.columns.items():
                codes.append(marks[:, span].argmax(1)[:, None] if id in single else marks[:, span])
            yield np.hstack(codes), group.counts[chosen]


def _sorted_order(marks: Marks) -> NDArray[np.intp]:
    packed = np.ascontiguousarray(np.packbits(marks, axis=1))
    return np.argsort(packed.view(f"S{packed.shape[1]}").ravel())
