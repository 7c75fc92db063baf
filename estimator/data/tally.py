"""What a collector knows of a survey's reports: counts, and nothing about people."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks


@dataclass(frozen=True)
class Tally:
    """The reports of one combination of groups: how many, and how many marked each cell.

    `counts` is laid out as `Survey.columns` says. `busy` reports came from an address that had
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
    """One tally for each combination of groups, with no trace of which reports were busy."""
    sums: dict[object, Tally] = {}
    for tally in tallies:
        n, counts = (old.n, old.counts) if (old := sums.get(tally.key)) else (0, 0)
        sums[tally.key] = Tally(tally.groups, tally.n + n, tally.counts + counts)
    return list(sums.values())


@dataclass(frozen=True)
class Patterns:
    """Whole noisy reports of one combination of groups: row i of `marks` came `counts[i]` times."""

    groups: Mapping[str, str]
    marks: Marks
    counts: NDArray[np.int64]
