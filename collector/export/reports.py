"""The reports that an export may hold, sorted so that their order of arrival is lost."""

from collections.abc import Iterator, Sequence
from itertools import chain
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
        self._patterns = [
            Screening(store, each, busy, whole=True).patterns() for each in self.selection.surveys
        ]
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
        surveys = [stored.survey for stored in self.selection.surveys]
        for survey, patterns, starts in zip(surveys, self._patterns, self._starts, strict=True):
            own = [position[column.name] for column in answer_columns(survey)]
            for codes, counts in _codes(survey, patterns, step):
                indices = np.tile(offsets + starts, (len(codes), 1))
                indices[:, own] += codes
                yield table[indices].tolist(), counts


def _codes(
    survey: Survey, patterns: Sequence[Patterns], step: int
) -> Iterator[tuple[NDArray[Any], NDArray[np.int64]]]:
    """For each distinct report, the place of its value among those of each column."""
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
