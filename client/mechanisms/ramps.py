"""The weights of linked answers, once their steps and sizes are known.

Weights want to be high below the mean distance and low above it, so good ones are flat, fall as
fast as the limits allow, and are flat again. The mean distance is piecewise linear-fractional in
where that ramp lies, so at its least one end of the ramp is on a whole number.

Floating point only chooses among the ramps, and by figures rounded far above its own noise. The
weights themselves come from whole numbers, so every platform gets the same.
"""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Context
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from client.mechanisms.members import Floats, Member, Spectrum
from client.mechanisms.protocol import FAINT_SIGNAL

_LOWEST_WEIGHT = 10**9  # Enough for the gentlest ramp to rise at every step.
_BLENDS = 16


def ramps(length: int, growth: Fraction, span: Fraction, bottom: int) -> tuple[list[int], ...]:
    """The steepest whole weights down from the top, and up from the bottom."""
    top = math.floor(bottom * span)
    down, up, (more, less) = [top], [bottom], growth.as_integer_ratio()
    for _ in range(length):
        down.append(max(bottom, -(-down[-1] * less // more)))
        up.append(min(top, up[-1] * more // less))
    return down, up


def root(odds: Fraction, steps: int) -> Fraction:
    """The growth of which this many steps come to these odds, rounded down."""
    context, scale = Context(prec=30), 10**12
    power = context.power(context.divide(*odds.as_integer_ratio()), context.divide(1, steps))
    growth = Fraction(round(Fraction(power) * scale), scale)
    return growth if growth**steps <= odds else growth - Fraction(1, scale)


class Ramp:
    """The ramp of least mean distance that leaves every pair of answers fit for a cross-table.

    Its logarithm falls by `slope` a step, and by `total` in all. Ramp number 2 d has a full first
    step from distance d, and number 2 d + 1 a full last step instead. Where the best one loses a
    pair's signal, an earlier one is blended in: a blend keeps every limit that both keep.
    """

    def __init__(self, members: Counter[Member], slope: float, total: float) -> None:
        self._spectrum = Spectrum(members)
        self._end = self._spectrum.end
        self._width = max(1, min(self._end, math.ceil(total / slope - 1e-9)))
        rise = np.exp(np.minimum(slope * np.arange(self._width + 1), total))
        self._shapes = rise[-1] / rise, rise[::-1]
        self._blend, moments = self._usable(self._nearest())
        hits = self._spectrum.hits(moments)
        self.hits: dict[Member, float] = dict(zip(members, hits.tolist(), strict=True))

    def weights(self, growth: Fraction, span: Fraction) -> list[int]:
        """A whole weight for each distance, exactly within `growth` a step and `span` in all."""
        down, up = ramps(self._width, growth, span, _LOWEST_WEIGHT)
        shapes = np.array(down), np.array(up[::-1])
        blend: Any = sum(times * self._row(shapes, number) for number, times in self._blend.items())
        return list(map(int, blend // math.gcd(*self._blend.values())))

    def _row(self, shapes: Sequence[NDArray[Any]], number: int) -> Any:
        return shapes[number % 2].take(np.arange(self._end + 1) - number // 2, mode="clip")

    def _nearest(self) -> int:
        """The number of the ramp with the least mean distance."""
        chances = np.append(self._spectrum.chances(), np.zeros(self._width - 1))
        sums = np.cumsum([chances, chances * np.arange(len(chances))], axis=1)
        means = []
        for shape in self._shapes:
            mass, moment = (np.correlate(each, -np.diff(shape)) + each[-1] for each in sums)
            means.append((moment / mass)[:-1])
        distances = np.column_stack(means).ravel()
        return int(np.argmax(distances < distances.min() + 1e-9))

    def _usable(self, best: int) -> tuple[dict[int, int], Floats]:
        """How many sixteenths of which ramps to take, and the moments of that blend."""
        moments = self._moments(best)
        if not best or self._crosses(moments):
            return {best: 1}, moments
        safe, stride = best - 1, 1
        while not self._crosses(other := self._moments(safe)) and safe:
            safe, stride = max(0, safe - stride), 2 * stride
        shares = np.arange(1, _BLENDS + 1)[:, None, None]
        blends = (_BLENDS - shares) * moments + shares * other
        share = 1 + int(np.argmax(np.append(self._crosses(blends[:-1]), True)))
        return {best: _BLENDS - share, safe: share}, blends[share - 1]

    def _moments(self, number: int) -> Floats:
        return self._spectrum.moments(self._row(self._shapes, number))

    def _crosses(self, moments: Floats) -> Any:
        return self._spectrum.least_signal(moments) > 1.002 * FAINT_SIGNAL
