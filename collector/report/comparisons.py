"""Which comparisons a first page may claim, and how large a difference it could have missed.

All the comparisons behind the page are one family, under Holm's correction. So where nothing
truly differs, the page claims anything at all in at most 5% of studies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, median

from collector.report.figures import Figure
from estimator.inference.confidence import Confidence

POWER = 0.8
_MOST_RISK = 0.05
_quantile = NormalDist().inv_cdf


@dataclass(frozen=True)
class Family:
    """Each of `tests` is a contrast whose row has its fixed-sample `p`."""

    tests: Sequence[Figure]
    confidence: Confidence

    @property
    def risk(self) -> float:
        """The chance of any false claim."""
        return min(1 - self.confidence.level, _MOST_RISK)

    def clear(self, tests: Sequence[Figure]) -> list[Figure]:
        """Those of these that survive the correction, from the strongest evidence down."""
        own = {id(test.line) for test in tests}
        return [test for test in self._survivors if id(test.line) in own]

    def missed(self, tests: Sequence[Figure]) -> float:
        """The difference that a middling one of these would show with chance `POWER`."""
        return median(
            _error(test) * (_quantile(POWER) - _quantile(self._limit(test, len(self.tests)) / 2))
            for test in tests
        )

    @cached_property
    def _survivors(self) -> list[Figure]:
        survivors = []
        for place, test in enumerate(sorted(self.tests, key=lambda each: each.line.row["p"])):
            if test.line.row["p"] >= self._limit(test, len(self.tests) - place):
                break
            if test.low > 0 or test.high < 0:  # A claim must also agree with its own interval.
                survivors.append(test)
        return survivors

    def _limit(self, test: Figure, among: int) -> float:
        """The p-value to get under. It is lower still where one may look at any time."""
        corrected = Confidence(1 - self.risk / among, self.confidence.anytime)
        return 1 - float(corrected.level_at(test.line.row["n"]))


def _error(test: Figure) -> float:
    """The standard error, or the larger one that a fixed-sample interval implies."""
    error: float = test.line.row["se"] or 0
    if "anytime" in test.line.row["interval"]:
        return error
    return max(error, (test.high - test.low) / 2 / _quantile((1 + test.panel.level) / 2))
