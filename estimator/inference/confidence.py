"""How sure an interval is to be, and whether at one look or at every look."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from client.errors import Refusal
from estimator.inference.sequence import anytime_shares
from estimator.inference.share import Floats, Shares, shares

_TIGHTEST_AT = 500  # The number of responses at which an approximate sequence is narrowest.


def check_level(level: float) -> None:
    if not 0.5 <= level < 1:
        problem = f"level must be at least 0.5 and below 1, such as 0.95, not {level:g}."
        raise Refusal(problem, field="level")


@dataclass(frozen=True)
class Confidence:
    """With `anytime`, all the intervals of a survey's run cover together with chance `level`."""

    level: float = 0.95
    anytime: bool = False

    def __post_init__(self) -> None:
        check_level(self.level)

    @property
    def exact(self) -> str:
        """What a row calls an interval from `shares`."""
        return "anytime" if self.anytime else "exact"

    @property
    def approximate(self) -> str:
        """What a row calls an interval at `level_at`."""
        return "approximate anytime" if self.anytime else "approximate"

    @property
    def notes(self) -> list[str]:
        looks = "The intervals stay valid however often you look, and whenever you stop."
        return [looks] if self.anytime else []

    def shares(self, count: ArrayLike, n: ArrayLike, a: ArrayLike, b: ArrayLike) -> Shares:
        return (anytime_shares if self.anytime else shares)(count, n, a, b, self.level)

    def level_at(self, n: ArrayLike) -> Floats:
        """The level to ask of an approximate interval from `n` responses.

        An anytime one reaches as many standard errors as Robbins's normal mixture boundary, which
        makes it an asymptotic confidence sequence (Waudby-Smith et al., 2024).

        >>> round(float(Confidence(0.95, anytime=True).level_at(500)), 4)
        0.9976
        """
        if not self.anytime:
            return np.full(np.shape(n), self.level)
        surprise = -2 * math.log(1 - self.level)
        time = np.maximum(n, 1) * (surprise + math.log1p(surprise)) / _TIGHTEST_AT
        errors = np.sqrt((1 + 1 / time) * (surprise + np.log1p(time)))
        return np.asarray(np.minimum(special.erf(errors / math.sqrt(2)), 1 - 1e-15))
