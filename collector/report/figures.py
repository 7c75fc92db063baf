"""One figure in words, rounded no finer than its margin warrants, and never against itself."""

import math
from collections.abc import Callable
from typing import NamedTuple

from estimator.inference.margin import margin_of
from estimator.output.panels import Line, Panel, exponent_of

VAGUE = 0.5
"""An interval that spans more than this part of its scale is given with no estimate."""


class Figure(NamedTuple):
    """A line that has an estimate and an interval."""

    line: Line
    panel: Panel
    estimate: float
    low: float
    high: float

    @property
    def vague(self) -> bool:
        span = 1 if self.panel.percent else max(self.panel.scale) - min(self.panel.scale)
        return self.high - self.low > VAGUE * span

    @property
    def perhaps_nobody(self) -> bool:
        return self.panel.percent and self.low <= 0

    @property
    def margin(self) -> str | None:
        """As in "±4 points". There is none where it would reach past 0% or 100%."""
        margin, places = self._scaled(float(margin_of(self))), self._places
        room = round(self._scaled(min(self.estimate, 1 - self.estimate)), places)
        if self.vague or (self.panel.percent and round(margin, places) >= room):
            return None
        return f"±{self.amount(float(margin_of(self)))}"

    @property
    def value(self) -> str:
        return self._written(self.estimate)

    def __str__(self) -> str:
        """An estimate, as in "about 35% (±4 points)"."""
        low, high = self._written(self.low), self._written(self.high)
        if self.vague:
            return f"anywhere from {low} to {high}"
        if self.perhaps_nobody:
            return f"at most {self._bound(self.high, math.ceil)}"
        if self.panel.percent and self.high >= 1:
            return f"at least {self._bound(self.low, math.floor)}"
        return f"about {self.value} ({self.margin or f'between {low} and {high}'})"

    def size(self, per: str = "") -> str:
        """A contrast with no sign, as in "about 10 points a year (between 3 and 17)"."""
        near, far = sorted([abs(self.low), abs(self.high)])
        amount = self.amount(abs(self.estimate)) + (f" a {per}" if per else "")
        least = self._number(near) if round(self._scaled(near), self._places + 1) else "just over 0"
        return f"about {amount} (between {least} and {self._number(far)})"

    def amount(self, value: float) -> str:
        """A distance, with its unit."""
        number = self._number(value)
        return f"{number} point{'s' if number != '1' else ''}" if self.panel.percent else number

    @property
    def _places(self) -> int:
        return max(0, -exponent_of(self._scaled(float(margin_of(self))) / 2 or 1))

    def _scaled(self, value: float) -> float:
        return value * 100 if self.panel.percent else value

    def _places_for(self, value: float) -> int:
        """More, where a value would otherwise be rounded to none or to all."""
        gap = self._scaled(min(abs(value), abs(1 - value)) if self.panel.percent else abs(value))
        lost = gap and not round(gap, self._places)
        return (
            -exponent_of(gap) if lost and not math.isclose(gap, 0, abs_tol=1e-9) else self._places
        )

    def _bound(self, share: float, outward: Callable[[float], int]) -> str:
        """Rounded away from the interval, with two digits of its distance from 0% or 100%."""
        places = max(0, 1 - exponent_of(100 * min(share, 1 - share) or 100))
        scale = 10 ** (places + 2)
        return self.panel.write(outward(round(share * scale, 6)) / scale, places)

    def _written(self, value: float) -> str:
        return self.panel.write(value, self._places_for(value))

    def _number(self, value: float) -> str:
        return f"{self._scaled(value):,.{self._places_for(value)}f}"


def figures(panel: Panel) -> list[Figure]:
    return [
        Figure(line, panel, line.estimate, line.low, line.high)
        for line in panel.lines
        if line.estimate is not None and line.low is not None and line.high is not None
    ]
