"""The share who respond "no" whatever the coins, from two arms (Clark and Desharnais 1998)."""

from dataclasses import replace

import numpy as np
from scipy import special

from client.errors import Refusal
from estimator.inference.binomials import Binomials, falling_root
from estimator.inference.share import Floats, Shares, shares


def noncompliance(first: Binomials, second: Binomials, level: float) -> tuple[Shares, float]:
    """The shares of an honest yes, an honest no and dodging, and the p-value for no dodging.

    An arm's chance of a yes response is a * (honest yes) + b * (honest no), so two arms give both.
    Intervals combine the arms' exact ones, by Zou and Donner's (2008) method.
    """
    both = Binomials(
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
    p = float(special.ndtr(-np.sqrt(none))) if best[2] else 1.0
    return Shares(best, se, low, high, unbiased), p


def _most_likely(both: Binomials) -> tuple[Floats, float]:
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
