"""What a collector knows of a survey's reports: counts, and nothing about people."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks


@dataclass(frozen=True)
class Tally:
    """The reports of one combination of groups: how many, and how many marked each cell.

    `counts` is laid out as `Survey.columns` says.
    """

    groups: Mapping[str, str]
    n: int
    counts: NDArray[np.int64]


@dataclass(frozen=True)
class Patterns:
    """Whole noisy reports of one combination of groups: row i of `marks` came `counts[i]` times."""

    groups: Mapping[str, str]
    marks: Marks
    counts: NDArray[np.int64]
