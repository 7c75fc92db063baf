"""Maximum likelihood for the shares of hidden states, and profile intervals for a ratio of them.

An observation's chance is linear in the shares, so the log-likelihood is concave on the simplex.
EM finds its maximum, but needs thousands of steps through coins this noisy. A primal-dual interior
point method (Nocedal and Wright 2006, chapter 19) finds the same one in about fifteen.
"""

import numpy as np

from estimator.inference.share import Floats

_EDGE = 1e-7
_MOST_STEPS = 60
_AT_ONCE = 2**22  # Entries of the largest array.


def profile_ratio(
    likelihoods: Floats, counts: Floats, top: Floats, bottom: Floats, critical: Floats
) -> Floats:
    """The share of the `bottom` states that are `top` states too, for each row of `counts`.

    `likelihoods` has a row for each observation and a column for each state, and `counts` has a
    column for each observation. The result's rows are the estimate and the ends of its interval,
    which holds every ratio whose deviance is under `critical`. That may have a row for each end.

    >>> coins = np.array([[0.8, 0.2], [0.2, 0.8]])
    >>> found = profile_ratio(coins, np.array([[588, 412]]), np.r_[0, 1], np.r_[1, 1], np.r_[3.84])
    >>> np.ravel(found).round(3).tolist()
    [0.353, 0.303, 0.404]
    """
    table, n = np.full((3, len(counts)), np.nan), counts.sum(axis=1)
    rows = np.flatnonzero(n > 0)
    if not (rows.size and top.any()) or np.array_equal(top, bottom):
        table[:, rows] = top.any()
        return table
    step = 1 + _AT_ONCE // likelihoods.size
    for some in np.array_split(rows, -(-rows.size // step)):
        weights = counts[some] / n[some, None]
        shares, best, _ = _maximise(likelihoods, weights, np.ones((some.size, 1, top.size)))
        estimate = (shares @ top) / (shares @ bottom)
        weights, start, best = (np.concatenate([each, each]) for each in (weights, estimate, best))
        reach = np.broadcast_to(critical[..., some] / n[some], (2, some.size)).ravel()
        limits = np.repeat([0.0, 1.0], some.size)
        ends = _ends(likelihoods, top, bottom, limits, weights, start, best, reach)
        table[:, some] = estimate.round(8), *ends.reshape(2, -1)
    return np.array([table[0], np.minimum(table[1], table[0]), np.maximum(table[2], table[0])])


def share_covariance(likelihoods: Floats, counts: Floats) -> Floats:
    """One response's covariance of the fitted shares, from the information in a large sample."""
    weights = counts / counts.sum()
    [shares], _, _ = _maximise(likelihoods, weights[None], np.ones((1, 1, likelihoods.shape[1])))
    scores = likelihoods / (likelihoods @ shares)[:, None]
    return np.asarray(np.linalg.pinv((scores.T * weights) @ scores) - np.outer(shares, shares))


def _ends(
    likelihoods: Floats,
    top: Floats,
    bottom: Floats,
    limit: Floats,
    weights: Floats,
    estimate: Floats,
    best: Floats,
    reach: Floats,
) -> Floats:
    """Where one response's deviance gets to `reach`, on the way from the estimate to the limit.

    Its root is nearly linear in the ratio, so Newton's method on that takes a few steps.
    """
    inside, outside = estimate.copy(), np.clip(limit, _EDGE, 1 - _EDGE)
    ratio, open_ = outside.copy(), np.arange(limit.size)
    for step in range(_MOST_STEPS):
        at = ratio[open_]
        constraints = np.stack(np.broadcast_arrays(1.0, top - at[:, None] * bottom), axis=1)
        shares, loglik, multipliers = _maximise(likelihoods, weights[open_], constraints)
        root = np.sqrt(np.maximum(2 * (best[open_] - loglik), 0))
        excess = root - np.sqrt(reach[open_])
        inside[open_], outside[open_] = np.where(
            excess > 0, [inside[open_], at], [at, outside[open_]]
        )
        with np.errstate(divide="ignore", invalid="ignore"):
            newton = at + excess * root / (multipliers[:, 1] * (shares @ bottom))
        within = (newton - inside[open_]) * (newton - outside[open_]) <= 0
        ratio[open_] = np.where(within, newton, (inside[open_] + outside[open_]) / 2)
        if not step:
            ratio[excess <= 0] = limit[excess <= 0]
        if not (open_ := open_[np.abs(ratio[open_] - at) > 2 * _EDGE]).size:
            break
    return ratio


def _maximise(
    likelihoods: Floats, weights: Floats, constraints: Floats
) -> tuple[Floats, Floats, Floats]:
    """The best shares, their mean log-likelihood, and the constraints' Lagrange multipliers.

    The first constraint is that the shares add up to 1. Any second one's sum is held at 0.
    """
    count, extra, states = constraints.shape
    shares = _feasible(constraints[:, -1]) if extra > 1 else np.full((count, states), 1 / states)
    slacks, diagonal = 0.1 / states / shares, np.arange(states)
    system, right = np.zeros((count, *[states + extra] * 2)), np.zeros((count, states + extra, 1))
    system[:, states:, :states], system[:, :states, states:] = constraints, constraints.mT
    for _ in range(_MOST_STEPS):
        chances, gap = shares @ likelihoods.T, np.mean(shares * slacks, axis=1, keepdims=True)
        barrier, pull = np.maximum(0.05 * gap, 1e-14), weights / chances
        system[:, :states, :states] = (likelihoods.T * (pull / chances)[:, None]) @ likelihoods
        system[:, diagonal, diagonal] += slacks / shares
        right[:, :states, 0] = pull @ likelihoods + barrier / shares
        solution = np.linalg.solve(system, right)[..., 0]
        move = solution[:, :states]
        if gap.max() < 2e-14 and np.abs(move @ likelihoods.T / chances).max() < 1e-9:
            break
        slacks = _stepped(slacks, (barrier - slacks * move) / shares - slacks)
        shares = _stepped(shares, move)
    return shares, np.sum(weights * np.log(chances), axis=1), solution[:, states:]


def _feasible(factors: Floats) -> Floats:
    """Positive shares whose sum with these factors is 0."""
    above, below = (np.maximum(sign * factors, 0).sum(axis=1, keepdims=True) for sign in (1, -1))
    shares = np.where(factors > 0, below, np.where(factors < 0, above, above + below))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _stepped(values: Floats, move: Floats) -> Floats:
    """As much of the move as keeps every value positive."""
    return np.asarray(
        values + move / np.maximum(np.max(-move / values, 1, keepdims=True) / 0.995, 1)
    )
