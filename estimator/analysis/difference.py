"""The difference between two groups' or waves' true shares, with its interval and test."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from client.errors import Refusal, nearest
from estimator.analysis.likelihood import Counts, falling_root
from estimator.analysis.prevalence import Prevalence, from_counts, gather
from estimator.analysis.sample import Column, Places, Sample, Sampling, label_text
from estimator.answers import listing
from estimator.design import Mechanism, rates_of
from estimator.result import Estimate, Result, check_level, figures
from estimator.share import Floats


@dataclass(frozen=True, kw_only=True, repr=False)
class Difference(Result):
    """The first share minus the second. `p` tests that they are equal, against either side."""

    first: Estimate
    second: Estimate
    estimate: float
    se: float | None
    low: float | None
    high: float | None
    unbiased: float
    p: float | None

    def rows(self) -> list[dict[str, Any]]:
        """A result row for each group and one for their difference, which alone has a `p`."""
        sides = [side.rows()[0] | {"p": None} for side in (self.first, self.second)]
        own = {
            key: getattr(self, key) for key in ("estimate", "se", "low", "high", "unbiased", "p")
        }
        group, n = f"{self.first.group} minus {self.second.group}", self.first.n + self.second.n
        return [*sides, sides[0] | {"group": group, "n": n} | own]

    def _plotting(self) -> dict[str, Any]:
        return super()._plotting() | {"reference": 0}


def compare_counts(
    counts: Sequence[int], n: Sequence[int], design: Mechanism, *, level: float = 0.95
) -> Difference:
    """The difference between two independent samples. The design may hold a pair for each.

    The interval inverts the likelihood-ratio test, so the two always agree.

    >>> from client import Coins
    >>> result = compare_counts([412, 350], [1000, 1000], Coins(truth=0.6, yes=0.5))
    >>> [round(x, 3) for x in (result.estimate, result.low, result.high, result.p)]
    [0.103, 0.032, 0.174, 0.004]
    """
    check_level(level)
    sides = two_counts(counts, n, design)
    first, second = (
        replace(from_counts(side, level, tests=2), group=label)
        for side, label in zip(sides, ("first", "second"), strict=True)
    )
    return _difference(first, second, *_likelihood_ratio(*sides, level))


def compare(
    reports: Column,
    design: Mechanism,
    *,
    by: Column,
    groups: Sequence[Any] | None = None,
    data: Any = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Difference:
    """The difference between two groups of `by`; `groups` picks and orders them.

    For waves that asked the same people, give each person's id as `clusters`.
    """
    sample = Sample(reports, data, **sampling)
    question = Prevalence(sample, *sample.reports(reports, design), level=level)
    sides = two_groups(sample, by, groups)
    first, second = (
        replace(question.among(rows, tests=2), question=sample.name(reports), group=label)
        for label, rows in sides.items()
    )
    if (weighting := question.weighting) is None:
        counts = [question.counts(rows) for rows in sides.values()]
        test = _likelihood_ratio(counts[0], counts[1], level)
        return replace(_difference(first, second, *test), notes=tuple(sample.notes))
    (one, up), (other, down) = (weighting.mean(question.unbiased(r), r) for r in sides.values())
    rows = np.concatenate(list(sides.values()))
    se = weighting.se(np.concatenate([up, -down]), rows)
    freedom = _freedom(weighting, list(sides.values()), [first.se, second.se])
    result = _difference(first, second, *wald(one - other, se, level, freedom))
    return replace(result, se=se if freedom else None, notes=tuple(sample.notes))


def equal_shares_p(
    count: ArrayLike, n: ArrayLike, other_count: ArrayLike, other_n: ArrayLike, a: float, b: float
) -> Floats:
    """The `p` of `compare_counts` for many pairs of samples with one design. Broadcasts."""

    def best(k: Floats, size: Floats) -> Any:
        rate = np.clip(k / size, min(a, b), max(a, b))
        return special.xlogy(k, rate) + special.xlog1py(size - k, -rate)

    k1, n1, k2, n2 = (np.asarray(x, np.float64) for x in (count, n, other_count, other_n))
    gain = best(k1, n1) + best(k2, n2) - best(k1 + k2, n1 + n2)
    return np.asarray(special.erfc(np.sqrt(np.maximum(gain, 0))))


def wald(estimate: Any, se: Any, level: float, freedom: float = math.inf) -> tuple[Any, Any, Any]:
    """The ends of the t interval, and the two-sided p-value for a true value of 0. Broadcasts."""
    margin = special.stdtrit(freedom, (1 + level) / 2) * se
    with np.errstate(divide="ignore", invalid="ignore"):
        p = 2 * special.stdtr(freedom, -np.abs(np.divide(estimate, se)))
    return estimate - margin, estimate + margin, p


def two_counts(counts: Sequence[int], n: Sequence[int], design: Mechanism) -> tuple[Counts, Counts]:
    if np.shape(counts) != (2,) or np.shape(n) != (2,):
        raise Refusal("Give two counts and two values of n, one for each group.")
    a, b = (np.broadcast_to(rate, 2) for rate in rates_of(design, 2, "groups"))
    first, second = map(Counts.given, counts, n, a, b)
    if not (first.total and second.total):
        raise Refusal("Each group needs at least one report.")
    return first, second


def two_groups(sample: Sample, by: Column, groups: Sequence[Any] | None) -> dict[str, Places]:
    """The rows of the two groups that were named, or of the only two."""
    found = sample.groups(by)
    labels = list(found if groups is None else dict.fromkeys(map(label_text, groups)))
    if len(labels) != 2:
        raise Refusal(
            f"Exactly two groups are needed, not {listing(labels) or 'none'}. "
            "Name them with --groups FIRST SECOND (in Python, groups=[...])."
        )
    for label in labels:
        if label not in found:
            raise Refusal(f"There is no group {label!r}. {nearest(label, found)}")
        if not found[label].size:
            raise Refusal(f"Group {label!r} has no answers.")
    return {label: found[label] for label in labels}


def _likelihood_ratio(first: Counts, second: Counts, level: float) -> tuple[float, float, float]:
    def profile(gap: float) -> float:
        """The log-likelihood of the best two shares that differ by `gap`."""
        bounds = max(0, -gap), min(1, 1 - gap)
        share = falling_root(lambda x: first.score(x + gap) + second.score(x), *bounds)
        return first.loglik(share + gap) + second.loglik(share)

    best = falling_root(first.score) - falling_root(second.score)
    top = profile(best)
    least = top - special.chdtri(1, 1 - level) / 2
    low = falling_root(lambda gap: least - profile(gap), -1, best)
    high = falling_root(lambda gap: profile(gap) - least, best, 1)
    return low, high, special.chdtrc(1, max(2 * (top - profile(0)), 0))


def _freedom(weighting: Any, sides: list[Places], errors: list[float | None]) -> float:
    """Welch's degrees of freedom, so that a small group is not credited with a large one's."""
    each = np.array([weighting.freedom(rows) for rows in sides])
    if not each.all():
        return 0
    variances = np.array(errors, np.float64) ** 2 + 1e-100
    welch = variances.sum() ** 2 / np.sum(variances**2 / each)
    return float(min(welch, weighting.freedom(np.concatenate(sides))))


def _difference(first: Estimate, second: Estimate, low: float, high: float, p: float) -> Difference:
    one, other = (
        np.array([side.estimate, side.unbiased, side.se], np.float64) for side in (first, second)
    )
    estimate, unbiased, _ = one - other
    low, high = np.clip(low, -1, estimate), np.clip(high, estimate, 1)
    se = np.hypot(one[2], other[2])
    return Difference(
        first=first,
        second=second,
        level=first.level,
        warnings=gather([first, second], ()).warnings,
        **figures(estimate=estimate, se=se, low=low, high=high, unbiased=unbiased, p=p),
    )
