"""Records sorted into labelled groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from estimator.data.keys import Crossed
from estimator.files.spelling import spelling

Indices = NDArray[np.intp]


class Factor(NamedTuple):
    """Each record's place among the labels, or -1. Without `codes` all have the one label."""

    labels: Sequence[str | None]
    codes: Indices | None

    def split(self, usable: Marks) -> list[Indices]:
        """The usable records of each label."""
        if self.codes is None:
            return [np.flatnonzero(usable)]
        rows = np.flatnonzero(usable & (self.codes >= 0))
        order = rows[np.argsort(self.codes[rows].astype(np.int16), kind="stable")]
        sizes = np.bincount(self.codes[rows], minlength=len(self.labels))
        return np.split(order, np.cumsum(sizes)[:-1])

    def members(self, rows: Indices) -> tuple[Indices, Indices]:
        """Those of these records that are in a group, and their groups."""
        if self.codes is None:
            return rows, np.zeros(rows.size, np.intp)
        rows = rows[self.codes[rows] >= 0]
        return rows, self.codes[rows]

    def only(self, labels: Sequence[str]) -> "Factor":
        """With these labels, in this order. Other records are in no group."""
        places = {label: place for place, label in enumerate(labels)}
        codes = np.array([*(places.get(str(label), -1) for label in self.labels), -1])
        return Factor(labels, codes[self.codes])


EVERYONE = Factor([None], None)


def label_text(label: Any) -> str:
    if isinstance(label, Crossed):
        return label
    return spelling(label) if isinstance(label, float) else str(label)


def crossed(*codes: Indices) -> tuple[Indices, Indices]:
    """A number for each record's combination of these codes, and a record that has each number."""
    keys = np.zeros(codes[0].size, np.intp)
    for each in codes:
        keys = keys * (each.max(initial=0) + 2) + each + 1
        if keys.max(initial=0) <= 4 * keys.size:  # Counting is much faster than sorting.
            keys = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        else:
            keys = np.unique(keys, return_inverse=True)[1]
    example = np.empty(keys.max(initial=-1) + 1, np.intp)
    example[keys] = np.arange(keys.size)
    return keys, example
