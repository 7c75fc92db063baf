"""The likelihood of a logistic model with a normal random intercept, by adaptive quadrature.

A cluster's log odds are shifted by sd * z, and z is integrated out. Noise makes a likelihood level
off on one side, so the integrand can be a cliff beside a long tail, which Gauss-Hermite nodes round
its mode fit badly. Instead each cluster's evenly spaced nodes close in on the range that holds its
mass. There the trapezoidal rule converges exponentially (Trefethen and Weideman 2014).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from estimator.data.factor import Indices
from estimator.inference.share import Floats
from estimator.regression.newton import Likelihood, Point

MOST_SD = 8.0
"""Past this nearly every cluster's share is 0 or 1."""

_NODES = 33  # For an sd up to 1.5. A larger one makes the cliffs steeper, and takes more.
_REACH = 9.0
_NEGLIGIBLE = 28.0  # How far below its peak the logarithm of an integrand no longer counts.
_BLOCK = 2**15  # Rows times nodes at a time.


class Posterior(NamedTuple):
    """For each cluster its nodes, their chances given its reports, and its log-likelihood."""

    z: Floats
    chances: Floats
    logliks: Floats


@dataclass(frozen=True)
class Integrated:
    """The parameters are the coefficients and then the sd, whose sign has no meaning.

    `rows` is the likelihood given z, and `clusters` has each row's cluster. `weights` are the
    clusters' own.
    """

    rows: Likelihood
    clusters: Indices
    weights: Floats

    def within(self, directions: Floats) -> Self:
        return replace(self, rows=self.rows.within(directions))

    def posterior(self, values: Floats) -> Posterior:
        count = round(_NODES * min(max(abs(values[-1]) / 1.5, 1), 4))
        z = np.tile(np.linspace(-_REACH, _REACH, count), (self.weights.size, 1))
        each, log_odds = np.arange(len(z)), self.rows.basis @ values[:-1]
        while True:
            logs = -(z**2) / 2
            for rows, _, own, sums in self._blocks:
                shifted = log_odds[rows, None] + values[-1] * z[self.clusters[rows]]
                logs[own] += sums @ np.log(self.rows.given(shifted, (rows, None))[0])
            peaks = logs.max(axis=1, keepdims=True)
            matters = logs > peaks - _NEGLIGIBLE
            first = np.maximum(matters.argmax(axis=1) - 1, 0)
            last = np.minimum(count - matters[:, ::-1].argmax(axis=1), count - 1)
            if (last - first).min() > 0.6 * count:
                break
            z = np.linspace(z[each, first], z[each, last], count, axis=1)
        heights = np.exp(logs - peaks)
        mass = heights.sum(axis=1)
        area = mass * (z[:, 1] - z[:, 0]) / math.sqrt(2 * math.pi)
        return Posterior(z, heights / mass[:, None], peaks[:, 0] + np.log(area))

    def at(self, values: Floats) -> Point:
        """The information is its mean given z, less the variance of the score (Louis 1982)."""
        if abs(values[-1]) > MOST_SD:
            return Point(values, -math.inf, 0 * values, np.eye(values.size))
        posterior = self.posterior(values)
        scores, information, _ = self.derivatives(values, posterior)
        mean = np.einsum("jk,jkp->jp", posterior.chances, scores)
        spread = np.sqrt(self.weights[:, None] * posterior.chances)[..., None]
        centred = ((scores - mean[:, None]) * spread).reshape(-1, values.size)
        loglik = float(self.weights @ posterior.logliks)
        return Point(values, loglik, self.weights @ mean, information - centred.T @ centred)

    def derivatives(self, values: Floats, posterior: Posterior) -> tuple[Floats, Floats, Floats]:
        """Each cluster's score at each node; the mean information given z; and each row's mean
        slope in the log odds and in the sd.
        """
        basis, (z, chances, _) = self.rows.basis, posterior
        scores = np.zeros((*z.shape, values.size))
        slopes, curvatures = np.empty((len(basis), 2)), np.empty((len(basis), 3))
        for rows, terms, own, sums in self._blocks:
            nodes, weights = z[self.clusters[rows]], chances[self.clusters[rows]]
            shifted = (basis[rows] @ values[:-1])[:, None] + values[-1] * nodes
            _, score, bend = self.rows.given(shifted, (rows, None))
            slope, curvature = score * self.rows.sign[rows, None], score * (score - bend) * weights
            by_term = (terms @ slope).reshape(basis.shape[1], own.size, z.shape[1])
            scores[own, :, :-1] += by_term.transpose(1, 2, 0)
            scores[own, :, -1] += (sums @ slope) * z[own]
            slopes[rows] = _moments(slope * weights, nodes, 2)
            curvatures[rows] = _moments(curvature, nodes, 3)
        plain, once, twice = curvatures.T * (self.rows.weights * self.weights[self.clusters])
        edge = (once @ basis)[None]
        return scores, np.block([[(basis.T * plain) @ basis, edge.T], [edge, twice.sum()]]), slopes

    @cached_property
    def _blocks(self) -> list[tuple[Indices, sparse.csr_array, Indices, sparse.csr_array]]:
        """Some rows and their clusters, with matrices that sum by term and cluster, or cluster."""
        order, size, blocks = np.argsort(self.clusters, kind="stable"), _BLOCK // _NODES, []
        for rows in np.split(order, range(size, order.size, size)):
            own, places = np.unique(self.clusters[rows], return_inverse=True)
            sums = sparse.csr_array((self.rows.weights[rows], (places, np.arange(rows.size))))
            terms = [sums * column for column in self.rows.basis[rows].T] or [sums[:0]]
            blocks.append((rows, sparse.vstack(terms, "csr"), own, sums))
        return blocks


def _moments(values: Floats, nodes: Floats, count: int) -> Floats:
    """Each row's sums of the values times the first `count` powers of the nodes."""
    sums = []
    for _ in range(count):
        sums.append(values.sum(axis=1))
        values = values * nodes
    return np.transpose(sums)


def profile_end(likelihood: Integrated, peak: Point, start: float, drop: float) -> float:
    """The sd, on the side of `start`, at which the profile log-likelihood has fallen by `drop`.

    Each step moves the sd and the coefficients together (Venzon and Moolgavkar 1988), and halves
    the bracket where Newton's step would leave it.
    """
    inside = float(peak.values[-1])
    outside = MOST_SD if start > inside else 0.0
    point, sd, step = peak, start, np.zeros(peak.values.size - 1)
    along = _toward_the_ridge(peak)[1]
    for _ in range(30):
        if not min(inside, outside) < sd < max(inside, outside):
            sd = (inside + outside) / 2
        move = step - along * (sd - point.values[-1])
        point = likelihood.at(np.append(point.values[:-1] + move, sd))
        step, along = _toward_the_ridge(point)
        gain = float(step @ point.slope[:-1]) / 2
        slope = float(point.slope[-1] - along @ point.slope[:-1])
        fall = max(peak.loglik - point.loglik - gain, 1e-12)
        if gain > 0.1:  # Too far from the ridge to know its height.
            step /= max(1, float(np.linalg.norm(step)))
            continue
        inside, outside = (sd, outside) if fall < drop else (inside, sd)
        change = 2 * (fall - math.sqrt(fall * drop)) / (slope or 1e-12)
        if abs(change) < 0.01 * sd:
            return float(sd + change)
        if abs(inside - outside) < 1e-3:
            break
        sd += change
    return math.inf if outside == MOST_SD else float(outside)


def _toward_the_ridge(point: Point) -> tuple[Floats, Floats]:
    """Newton's step for the coefficients alone, and how far the ridge falls back with the sd."""
    curvature, axes = np.linalg.eigh(point.information[:-1, :-1])
    inverse = axes / np.maximum(np.abs(curvature), 1e-6) @ axes.T
    return inverse @ point.slope[:-1], inverse @ point.information[:-1, -1]
