"""What a question is asked for, and the variance with which a channel delivers it."""

from bisect import bisect
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True)
class Aim:
    """The assumed share of each cell or box. The aim is the least precise of those shares, or,
    given the `values` of the cells, their mean as a share of their range.

    A cell with no value, or past the last one, is not in the mean. Variances are per respondent,
    and those of the unbiased estimate: keeping shares within [0, 1] only lowers the error.
    `inflation` multiplies them, as for a follow-up that only some people are asked.

    >>> round(Aim((0.2,)).variance(0.8, 0.2, size=1), 3)
    0.604
    """

    shares: tuple[float, ...]
    values: tuple[float | None, ...] = ()
    inflation: float = 1.0

    def variance(self, a: float, b: float, size: int) -> float:
        """When a true cell is marked with chance `a`, a false one with `b`, and `size` in all."""
        return self.inflation * self._variance(a, b, size)

    def _variance(self, a: float, b: float, size: int) -> float:
        if not self.values:
            place = bisect(self._sorted, (0.5 - b) / (a - b))
            rates = (b + (a - b) * share for share in self._sorted[max(0, place - 1) : place + 1])
            return max(rate * (1 - rate) for rate in rates) / (a - b) ** 2
        # A response moves the mean by the sum of its marked cells' gaps from that mean.
        cells, (total, squares, spread, answering) = len(self.shares), self._gaps
        with_true = a * (size - 1) / (cells - 1)
        without = (size - 1) * (size - 2 * a) / ((cells - 1) * max(1, cells - 2))
        singles = b * squares + (a - b) * spread
        pairs = without * (total**2 - squares) - 2 * (with_true - without) * spread
        return (singles + pairs - (b * total) ** 2) / ((a - b) * answering) ** 2

    @cached_property
    def spread(self) -> float:
        """The variance of a mean with no coins."""
        return self._gaps[2] / self._gaps[3] ** 2

    @cached_property
    def _sorted(self) -> list[float]:
        return sorted(self.shares)

    @cached_property
    def _gaps(self) -> tuple[float, float, float, float]:
        """Their sum, the sum and the mean of their squares, and the share who answer."""
        values = [value for value in self.values if value is not None]
        shares = [self.shares[at] for at, value in enumerate(self.values) if value is not None]
        mean = sum(s * value for s, value in zip(shares, values, strict=True)) / sum(shares)
        span = max(values) - min(values) or 1
        gaps = [(value - mean) / span for value in values]
        spread = sum(share * gap**2 for share, gap in zip(shares, gaps, strict=True))
        return sum(gaps), sum(gap**2 for gap in gaps), spread, sum(shares)
