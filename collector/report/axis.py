"""The axis of the interval plots, in the report and in the dashboard."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Axis:
    """Round ticks around a span of values.

    >>> Axis.around([0, None, 0.33]).ticks
    (0.0, 0.1, 0.2, 0.3, 0.4)
    """

    ticks: tuple[float, ...]

    @classmethod
    def around(cls, values: Iterable[float | None]) -> Self:
        known = [value for value in values if value is not None]
        low, high = min(known), max(known)
        span = high - low or abs(high) or 1
        unit = 10.0 ** math.floor(math.log10(span / 5))
        step = next(unit * k for k in (1, 2, 5, 10) if span / (unit * k) <= 5 + 1e-9)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls(tuple(float(f"{k * step:.15g}") for k in range(first, last + 1)))

    def share(self, value: float) -> float:
        """The place of a value, as a part of the plot's width."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0] or 1)

    def at(self, value: float) -> str:
        return f"{self.share(value):.2%}"
