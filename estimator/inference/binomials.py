"""The likelihood of one true share, given responses that were made under any mix of designs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from client.errors import Refusal
from estimator.inference.confidence import Confidence
from estimator.inference.share import Floats, Shares, shares

_HEAVIEST = 8
_MOST_WORK = 20_000
_EDGE = 1e-12


@dataclass(frozen=True)
class Binomials:
    """For each distinct design: its chances `a` and `b`, its `n` responses and their `yes`."""

    yes: Floats
    n: Floats
    a: Floats
    b: Floats

    @classmethod
    def of(cls, marks: Floats, a: Floats, b: Floats, times: Floats) -> Self:
        """From records of `times` responses, with a share `marks` of yes and a design each."""
        designs, which = np.unique(a + 1j * b, return_inverse=True)
        yes, n = np.rint([np.bincount(which, marks * times), np.bincount(which, times)])
        return cls(yes, n, designs.real, designs.imag)

    @property
    def total(self) -> int:
        return int(self.n.sum())

    @cached_property
    def _only(self) -> list[float] | None:
        """The four numbers of a single design. NumPy is ten times slower on arrays of one."""
        return [x.item() for x in (self.yes, self.n, self.a, self.b)] if self.n.size == 1 else None

    def rate(self, share: float) -> Floats:
        return np.clip(self.b + (self.a - self.b) * share, 0, 1)

    def loglik(self, share: float) -> float:
        rate = self.rate(min(max(share, _EDGE), 1 - _EDGE))
        return float(
            np.sum(special.xlogy(self.yes, rate) + special.xlog1py(self.n - self.yes, -rate))
        )

    def score(self, share: float) -> float:
        """The slope of the log-likelihood, which falls as the share rises."""
        if self._only:
            yes, n, a, b = self._only
            only = min(max(b + (a - b) * share, _EDGE), 1 - _EDGE)
            return (a - b) * (yes - n * only) / (only * (1 - only))
        rate = np.clip(self.rate(share), _EDGE, 1 - _EDGE)
        return float(np.sum((self.a - self.b) * (self.yes - self.n * rate) / (rate * (1 - rate))))

    def shares(self, confidence: Confidence) -> Shares:
        """The most likely share, and an exact interval that reaches a standard error from it."""
        if self.n.size == 1:
            return confidence.shares(self.yes[0], self.n[0], self.a[0], self.b[0])
        if confidence.anytime:
            raise Refusal("An anytime interval needs one design for all rows.")
        level = confidence.level
        estimate, (low, high, unbiased) = falling_root(self.score), self._rising()._exact(level)
        rate = self.rate(estimate)
        with np.errstate(divide="ignore"):
            information = np.sum(self.n * (self.a - self.b) ** 2 / (rate * (1 - rate)))
        se = float(information * (1 - 1 / self.total)) ** -0.5
        low, high = min(low, max(estimate - se, 0)), max(high, min(estimate + se, 1))
        return Shares(*map(np.asarray, (estimate, se, low, high, unbiased)))

    def _rising(self) -> "Binomials":
        """The same counts, with yes and no exchanged where a true yes makes "yes" less likely."""
        kept = self.a > self.b
        a, b = (np.where(kept, rate, 1 - rate) for rate in (self.a, self.b))
        return Binomials(np.where(kept, self.yes, self.n - self.yes), self.n, a, b)

    def _exact(self, level: float) -> tuple[float, float, float]:
        """The interval and unbiased share of a count that weights responses by their signal.

        That count's distribution is known for each share, so the test that the interval inverts
        is exact. Where there are too many designs to compute it, all responses weigh the same, and
        Hoeffding (1956) shows that the binomial's tails are then the heavier ones.
        """
        gaps, tail = self.a - self.b, (1 - level) / 2
        weights = np.ceil(_HEAVIEST * gaps / gaps.max() - 1e-9)
        if self.n.size * math.sqrt(self.n @ weights**2) > _MOST_WORK:
            a, b = (np.average(rate, weights=self.n) for rate in (self.a, self.b))
            pooled = shares(self.yes.sum(), self.total, a, b, level)
            return float(pooled.low), float(pooled.high), float(pooled.unbiased)
        low = falling_root(lambda share: tail - self._at_least(share, weights, 0))
        high = falling_root(lambda share: 1 - tail - self._at_least(share, weights, 1))
        return (
            low,
            high,
            float(weights @ (self.yes - self.n * self.b) / (weights @ (self.n * gaps))),
        )

    def _at_least(self, share: float, weights: Floats, extra: int) -> float:
        """The chance that the weighted count is at least its observed value plus `extra`.

        It comes from the characteristic function, over a window outside which Hoeffding's
        inequality leaves a chance under 1e-10.
        """
        rate, start = self.rate(share), weights @ self.yes + extra
        reach = 3.5 * math.sqrt(self.n @ weights**2)
        if abs(excess := weights @ (self.n * rate) - start) > reach:
            return float(excess > 0)
        size = 2 ** math.ceil(math.log2(4 * reach + 2))
        turns = -2j * np.pi * np.arange(size // 2 + 1) / size
        each = 1 - rate[:, None] + rate[:, None] * np.exp(np.outer(weights, turns))
        spectrum = np.prod(each ** self.n[:, None], axis=0) * np.exp(-turns * start)
        return float(np.fft.irfft(spectrum)[: size // 2].sum())


def falling_root(function: Callable[[float], float], low: float = 0, high: float = 1) -> float:
    """Where a falling function crosses zero, or the end of the range that is nearest to that."""
    from scipy.optimize import brentq

    if function(low) <= 0:
        return float(low)
    return float(high if function(high) >= 0 else brentq(function, low, high, xtol=1e-13))
