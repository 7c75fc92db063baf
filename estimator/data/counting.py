"""Counting the responses of each group that mark each cell."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from estimator.data.factor import Factor
from estimator.inference.share import Floats

_MOST_MASKS = 128  # With more groups, one pass over the records is quicker than one for each.


class GroupCounter:
    """For the `usable` records of these groups, each of which stands for `frequency` responses.

    Most records of a long questionnaire are one response, and those are counted 64 at a time.
    """

    def __init__(self, groups: Factor, usable: Marks, frequency: Floats | None) -> None:
        self.groups, self.usable, self._size = groups, usable.copy(), len(groups.labels)
        # A value that is the same for every record is broadcast, and never written out.
        codes = np.asarray(0 if groups.codes is None else groups.codes)
        times = np.asarray(1.0 if frequency is None else frequency)
        self._bins, self._times = (np.broadcast_to(each, usable.shape) for each in (codes, times))
        self._counted = _where(self.usable, codes >= 0)
        single = _where(self._counted, (times == 1) & (self._size <= _MOST_MASKS))
        self._rest = np.flatnonzero(self._counted & ~single)
        self._masks = None
        if single.any():
            self._masks = np.array([_words(_where(single, codes == k)) for k in range(self._size)])
        self.n = self.counts(np.ones((usable.size, 1), np.bool_))[:, 0]

    def counts(self, marks: NDArray[Any]) -> Floats:
        """A row for each group. A tally's `marks` are the shares of it that mark each cell."""
        by_bits = self._masks is not None and marks.dtype == np.bool_
        rows = self._rest if by_bits else np.flatnonzero(self._counted)
        bins, times = self._bins[rows], self._times[rows]
        counts = np.zeros((marks.shape[1], self._size))
        for cell, column in enumerate(marks.T):
            counts[cell] = np.bincount(bins, column[rows] * times, self._size)
            if by_bits:
                counts[cell] += np.bitwise_count(self._masks & _words(column)).sum(axis=1)
        return np.rint(counts.T)


def _where(marks: Marks, condition: Any) -> Marks:
    """`marks & condition`, which NumPy makes slow where the condition is one value."""
    return marks if np.all(condition) else np.asarray(marks & condition)


def _words(marks: Marks) -> Any:
    words = np.zeros(-(-marks.size // 64), np.uint64)
    words.view(np.uint8)[: -(-marks.size // 8)] = np.packbits(marks)
    return words
