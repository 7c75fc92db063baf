"""Groups that differ so much that, if they were sampled, a simple interval is far too narrow."""

from collections.abc import Collection

import numpy as np
from scipy import special

from estimator.analysis.grouped import Grouped
from estimator.data.keys import said_of
from estimator.data.responses import Responses
from estimator.data.sample import MANY_GROUPS
from estimator.data.suppression import Breakdown
from estimator.output.result import Result

_FEWEST_RESPONSES = 5  # In one group, for the chi-squared approximation.
_FALSE_ALARM = 0.001
_FAR = 1.5


def ask_if_clustered(result: Result, responses: Responses, used: Collection[str]) -> None:
    """Without a plan, figures across many unlike groups speak only for those very groups.

    This looks at the groups that may be clusters, and that the analysis has not `used`.
    """
    sample = responses.sample
    for name in () if sample.sampling else sample.unplanned:
        if name in used:
            continue
        if ratio := _overdispersion(Breakdown(responses, sample.copy().factor(name))):
            advice = (
                f' If so, add [sampling] with cluster = "{name}" to the survey file. If they are '
                "all that the figures should speak for, declare them as its strata."
            )
            result.warnings += said_of(
                [name],
                "The labels of {ids} differ far more than chance allows. Were they sampled "
                f"from a larger number? Then intervals may need to be {ratio**0.5:.1f} times as "
                f"wide.{'' if responses.for_viewers else advice}",
            )
            call_approximate(result)


def call_approximate(result: Result) -> None:
    doubted = {"exact": "approximate", "anytime": "approximate anytime"}
    for row in result.rows:
        if row.get("interval") in doubted:
            row["interval"] = doubted[row["interval"]]
    result.intervals = frozenset(doubted.get(kind, kind) for kind in result.intervals)


def _overdispersion(breakdown: Breakdown) -> float | None:
    """How many times the variance of chance lies between many groups, if that is far above 1.

    It is Pearson's chi-squared over its degrees of freedom, for the share where that is largest.
    """
    if len(breakdown.groups.labels) < MANY_GROUPS:
        return None
    found = []
    for answers in (each for each in breakdown.answers if not each.direct_branch):
        grouped = Grouped.of(breakdown, answers)
        large = grouped.n >= _FEWEST_RESPONSES
        if answers.varies or (count := np.count_nonzero(large)) < MANY_GROUPS:
            continue
        n, counts = grouped.n[large, None], grouped.counts[large]
        rate = counts.sum(axis=0) / n.sum()
        squares = np.sum((counts - n * rate) ** 2 / n, axis=0)
        # The responses of a very rare cell are too lumpy for the approximation.
        statistics = squares / np.maximum(rate * (1 - rate), 1 / n.mean())
        found += [(each / (count - 1), special.chdtrc(count - 1, each)) for each in statistics]
    far = [ratio for ratio, p in found if ratio >= _FAR and p * len(found) < _FALSE_ALARM]
    return float(max(far)) if far else None
