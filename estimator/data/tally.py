"""What a collector knows of a survey's responses: counts, and nothing about people."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks


@dataclass(frozen=True)
class Tally:
    """The responses of one combination of groups: how many, and how many marked each cell.

    `counts` is laid out as `Survey.columns` says. `busy` responses came from an address that had
    already sent many, and are tallied apart.
    """

    groups: Mapping[str, str]
    n: int
    counts: NDArray[np.int64]
    busy: bool = False

    @property
    def key(self) -> tuple[tuple[str, str], ...]:
        """The same for all the tallies of one combination of groups."""
        return tuple(sorted(self.groups.items()))


def merged(tallies: Iterable[Tally]) -> list[Tally]:
    """One tally for each combination of groups, with no trace of which responses were busy."""
    sums: dict[object, Tally] = {}
    for tally in tallies:
        n, counts = (old.n, old.counts) if (old := sums.get(tally.key)) else (0, 0)
        sums[tally.key] = Tally(tally.groups, tally.n + n, tally.counts + counts)
    return list(sums.values())


@dataclass(frozen=True)
class Patterns:
    """Whole responses of one combination of groups: row i of `marks` came `counts[i]` times."""

    groups: Mapping[str, str]
    marks: Marks
    counts: NDArray[np.int64]


@dataclass(frozen=True)
class Packed:
    """The same as it is stored: a row of `bits` has a bit for each cell, lowest first."""

    groups: Mapping[str, str]
    bits: NDArray[np.uint8]
    counts: NDArray[np.int64]
    busy: bool = False

    @property
    def n(self) -> int:
        return int(self.counts.sum())


def unpack(packed: Sequence[Packed], cells: int) -> Marks:
    """The marks of them all, laid out by column, as analyses read one question at a time."""
    size = sum(len(each.counts) for each in packed)
    by_byte, start = np.empty((-(-cells // 8), size), np.uint8), 0
    for each in packed:
        by_byte[:, start : start + len(each.counts)] = each.bits.T
        start += len(each.counts)
    marks = np.empty((cells, size), np.uint8)
    for bit in range(8):
        np.right_shift(by_byte[: len(marks[bit::8])], bit, out=marks[bit::8])
    marks &= 1
    return marks.view(np.bool_).T


def unpacked(packed: Iterable[Packed], cells: int) -> list[Patterns]:
    """One for each combination of groups, whether its responses were busy or not."""
    by_groups: dict[tuple[tuple[str, str], ...], list[Packed]] = {}
    for each in packed:
        by_groups.setdefault(tuple(sorted(each.groups.items())), []).append(each)
    return [
        Patterns(dict(key), unpack(own, cells), np.concatenate([each.counts for each in own]))
        for key, own in sorted(by_groups.items())
    ]
