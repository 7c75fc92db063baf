"""Searching for the strategy with the least error. The search sees the plan and nothing else.

Both searches follow McKenna et al. (2018), cited in `queries`: a p-identity matrix for each column
of cumulative counts or ranges, then a weight for each marginal. The result is rounded to whole
numbers, so that its sensitivity is exact. The generator here picks starting points, never noise.
"""

import itertools
import math
from collections.abc import Callable, Iterable
from functools import reduce

import numpy as np

from estimator.publishing.queries import Array, Marginal, Queries
from estimator.publishing.strategy import Strategy

_GRAIN = 1024
_Loss = Callable[[Array], tuple[float, Array]]


def optimised(workload: Queries) -> Strategy:
    factors = tuple(None if f is None else _p_identity(f) for f in workload.factors)
    every = {tuple(range(len(factors))): 1}
    strategy = Strategy("optimised", Queries(workload.shape, factors, every), workload)
    if len(workload.weights) == 1:
        return strategy
    return Strategy("optimised", Queries(workload.shape, factors, _weights(strategy)), workload)


def minimise(loss: _Loss, starts: Iterable[Array], steps: int, least: float = 0) -> Array:
    """The best point that L-BFGS-B finds from any start. `loss` also gives its gradient."""
    from scipy.optimize import Bounds, minimize
    from threadpoolctl import threadpool_limits

    options = {"maxiter": steps, "ftol": 1e-7}
    # NumPy's and SciPy's thread pools take turns here, and each spins while the other works.
    with threadpool_limits(1):
        fits = [
            minimize(
                loss, start, jac=True, method="L-BFGS-B", bounds=Bounds(least), options=options
            )
            for start in starts
        ]
    best: Array = min(fits, key=lambda fit: fit.fun).x
    return best


def _p_identity(asked: Array) -> Array:
    """One query for each cell and a few weighted sums, with every column adding up to _GRAIN."""
    size = asked.shape[1]
    gram = asked.T.astype(float) @ asked

    def loss(flat: Array) -> tuple[float, Array]:
        # With d = 1 + column sums and T the extra rows, the error is trace((I + T'T)^-1 d G d).
        extra = flat.reshape(-1, size)
        d = 1 + extra.sum(0)
        solved = np.linalg.solve(np.eye(len(extra)) + extra @ extra.T, extra)
        weighted = (solved * d) @ gram * d
        diagonal = gram.diagonal() * d**2 - (extra * weighted).sum(0)
        error = diagonal.sum()
        slope = 2 * diagonal / d - 2 * (weighted - weighted @ extra.T @ solved)
        return math.log(error), slope.ravel() / error

    starts = [_blocks(size, width).ravel() for width in _widths(size)]
    extra = minimise(loss, starts, 300 if size <= 300 else 100).reshape(-1, size)
    rows = np.floor(_GRAIN * extra / (1 + extra.sum(0))).astype(np.int64)
    return np.vstack([np.diag(_GRAIN - rows.sum(0)), rows[rows.any(1)]])


def _widths(size: int) -> list[int]:
    root = math.sqrt(size)
    return sorted({math.ceil(root * k) for k in ((0.7, 1, 1.4, 2) if size <= 128 else (0.6,))})


def _blocks(size: int, width: int) -> Array:
    """Sums of neighbouring cells. A random start ends at the histogram for short columns."""
    count = math.ceil(size / width)
    blocks = np.arange(size) * count // size == np.arange(count)[:, None]
    start: Array = 0.8 * blocks + np.random.default_rng(0).uniform(0, 0.1 / count, blocks.shape)
    return start


def _weights(full: Strategy) -> dict[Marginal, int]:
    """The weight of each marginal of `full`'s factors that minimises the workload's error.

    Coordinates fall into kinds, by whether each column's is its first. Within a kind they all have
    the same precision, so the loss has one term for each kind.
    """
    columns = range(len(full.bases))
    kept = itertools.product((False, True), repeat=len(columns))
    marginals = [tuple(itertools.compress(columns, flags)) for flags in kept]
    units = [1 if factor is None else _GRAIN for factor in full.measured.factors]
    gains = [
        np.array([[basis.total[0], basis.own[0] / unit**2], [0, 1 / unit**2]])
        for basis, unit in zip(full.bases, units, strict=True)
    ]
    gain = reduce(np.kron, gains)
    need = np.zeros(len(gain))
    for marginal in full.workload.weights:
        kinds = [np.array([on[:, 0].sum(), on[:, 1:].sum()]) for on in full.loadings(marginal)]
        need += reduce(np.kron, kinds)
    gain, need = gain[need > 0], need[need > 0]

    def loss(shares: Array) -> tuple[float, Array]:
        precision = gain @ (shares**2 + 1e-12)
        error, spent = np.sum(need / precision), shares.sum() + 1e-12
        slope = 2 / spent - 2 * shares * ((need / precision**2) @ gain) / error
        return math.log(error * spent**2), slope

    asked = np.array([marginal in full.workload.weights for marginal in marginals], float)
    starts = [asked, *np.random.default_rng(0).uniform(0, 1, (12, len(marginals)))]
    shares = minimise(loss, starts, 200)
    parts = np.rint(_GRAIN * shares / shares.sum()).astype(int)
    if not (gain @ parts).all():
        parts[-1] = 1
    weights = {
        marginal: int(part) * math.prod(units[a] for a in columns if a not in marginal)
        for marginal, part in zip(marginals, parts, strict=True)
        if part
    }
    common = math.gcd(*weights.values())
    return {marginal: weight // common for marginal, weight in weights.items()}
