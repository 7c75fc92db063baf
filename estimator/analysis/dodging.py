"""People who report "no" whatever the truth and the coins: their effect, and their number."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
from scipy import special

from client.errors import Refusal
from estimator.analysis.difference import two_counts, two_groups
from estimator.analysis.likelihood import Counts, falling_root
from estimator.analysis.prevalence import Prevalence, estimate, estimate_counts
from estimator.analysis.sample import Column, Sample, Sampling
from estimator.design import Design, Mechanism
from estimator.result import Estimate, Estimates, Result, check_level, figures
from estimator.share import Floats, shares

ASSUMED = (0.0, 0.05, 0.1, 0.2)


@dataclass(frozen=True, kw_only=True, repr=False)
class Sensitivity(Result):
    """For each assumed share of dodgers, the true share among the people who do not dodge."""

    estimates: dict[float, Estimate]

    def rows(self) -> list[dict[str, Any]]:
        """`least` and `most` are everyone's share if no dodger has the trait, or if all do."""
        rows = []
        for dodging, item in self.estimates.items():
            least = (1 - dodging) * np.float64(item.estimate)
            rows.append(
                item.rows()[0] | figures(dodging=dodging, least=least, most=least + dodging)
            )
        return rows

    def _plotting(self) -> dict[str, Any]:
        labels = [f"if {dodging * 100:g}% always say no" for dodging in self.estimates]
        return super()._plotting() | {"labels": labels}


@dataclass(frozen=True, kw_only=True, repr=False)
class Dodgers(Estimates):
    """Shares of everyone: an honest "yes", an honest "no" and "dodging". `p` tests no dodging."""

    p: float

    def rows(self) -> list[dict[str, Any]]:
        rows = super().rows()
        return [row | {"p": self.p if row["option"] == "dodging" else None} for row in rows]


def dodged(design: Mechanism, share: float) -> Design:
    """The design as it works out when this share of people always report "no"."""
    if not 0 <= share < 1:
        raise Refusal(f"The share who dodge must be at least 0 and below 1, not {share:g}.")
    a, b = (np.asarray(rate, np.float64) * (1 - share) for rate in design.rates)
    return Design(yes_given_yes=a, yes_given_no=b)


def sensitivity(
    reports: Column,
    design: Mechanism,
    *,
    dodging: Sequence[float] = ASSUMED,
    data: Any = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Sensitivity:
    """How the estimate moves if each of these shares of people always report "no"."""
    options: dict[str, Any] = {"data": data, "level": level, **sampling}
    return _sensitivity({d: estimate(reports, dodged(design, d), **options) for d in dodging})


def sensitivity_counts(
    count: int,
    n: int,
    design: Mechanism,
    *,
    dodging: Sequence[float] = ASSUMED,
    level: float = 0.95,
) -> Sensitivity:
    """`sensitivity`, from `count` yes among `n` reports."""
    return _sensitivity(
        {d: estimate_counts(count, n, dodged(design, d), level=level) for d in dodging}
    )


def dodgers(
    reports: Column,
    design: Mechanism,
    *,
    by: Column,
    groups: Sequence[Any] | None = None,
    data: Any = None,
    level: float = 0.95,
) -> Dodgers:
    """`dodgers_counts`, from rows. The design varies by row, and `by` names each row's arm."""
    sample = Sample(reports, data)
    question = Prevalence(sample, *sample.reports(reports, design), level=level)
    arms = [question.counts(rows) for rows in two_groups(sample, by, groups).values()]
    if any(arm.n.size > 1 for arm in arms):
        raise Refusal("Within each arm, all rows must have the same design.")
    result = _dodgers(arms[0], arms[1], level)
    items = tuple(replace(item, question=sample.name(reports)) for item in result)
    return replace(result, items=items, notes=tuple(sample.notes))


def dodgers_counts(
    counts: Sequence[int], n: Sequence[int], design: Mechanism, *, level: float = 0.95
) -> Dodgers:
    """The share who dodge, from two random arms with different coins (Clark and Desharnais 1998).

    An arm's chance of a yes report is a * (honest yes) + b * (honest no): two arms give both.

    >>> design = Design.forced_response(forced_yes=[10 / 12, 2 / 12], forced_no=0)
    >>> round(dodgers_counts([373, 398], [564, 692], design)["dodging"].estimate, 4)
    0.3171
    """
    check_level(level)
    return _dodgers(*two_counts(counts, n, design), level)


def _sensitivity(estimates: dict[float, Estimate]) -> Sensitivity:
    if not estimates:
        raise Refusal("Give at least one share who dodge.")
    first = next(iter(estimates.values()))
    warnings = [f"If {d * 100:g}% dodge: {w}" for d, e in estimates.items() for w in e.warnings]
    return Sensitivity(
        estimates=estimates,
        level=first.level,
        approximate=first.approximate,
        notes=first.notes,
        warnings=tuple(warnings),
    )


def _dodgers(first: Counts, second: Counts, level: float) -> Dodgers:
    """Intervals combine the arms' exact ones, by Zou and Donner's (2008) method."""
    both = Counts(
        *map(np.concatenate, zip(vars(first).values(), vars(second).values(), strict=True))
    )
    channel = np.column_stack([both.a, both.b])
    if abs(np.linalg.det(channel)) < 1e-9:
        raise Refusal("The arms need different coins: these cannot tell dodging from a true no.")
    honest = np.linalg.inv(channel)
    slopes = np.vstack([honest, -honest.sum(axis=0)])
    rate, rate_se, least, most, _ = shares(both.yes, both.n, 1, 0, level)
    unbiased, se = slopes @ rate + [0, 0, 1], np.linalg.norm(slopes * rate_se, axis=1)
    best, none = _most_likely(both)
    falls, rises = slopes * (least - rate), slopes * (most - rate)
    below = np.linalg.norm(np.minimum(falls, rises), axis=1)
    above = np.linalg.norm(np.maximum(falls, rises), axis=1)
    floor = np.nan_to_num(se, nan=1)
    low = np.clip(np.minimum(unbiased - below, best - floor), 0, 1)
    high = np.clip(np.maximum(unbiased + above, best + floor), 0, 1)
    items = tuple(
        Estimate(
            option=option,
            n=both.total,
            level=level,
            **figures(estimate=best[i], se=se[i], low=low[i], high=high[i], unbiased=unbiased[i]),
        )
        for i, option in enumerate(("yes", "no", "dodging"))
    )
    p = float(special.ndtr(-np.sqrt(none))) if best[2] else 1.0
    return Dodgers(items=items, level=level, p=p)


def _most_likely(both: Counts) -> tuple[Floats, float]:
    """The three shares, none negative; and the likelihood-ratio statistic against no dodging."""
    from scipy.optimize import minimize_scalar

    def fit(dodging: float) -> tuple[float, float]:
        counts = replace(both, a=both.a * (1 - dodging), b=both.b * (1 - dodging))
        share = falling_root(counts.score)
        return -counts.loglik(share), share

    search = minimize_scalar(lambda d: fit(d)[0], bounds=(0, 1), options={"xatol": 1e-11})
    dodging = min([0.0, 1.0, float(search.x)], key=lambda d: fit(d)[0])
    cost, share = fit(dodging)
    best = np.array([(1 - dodging) * share, (1 - dodging) * (1 - share), dodging])
    return best, 2 * (fit(0)[0] - cost)
