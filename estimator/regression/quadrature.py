"""The likelihood of a logistic model with a normal random intercept, by adaptive quadrature.

A cluster's log odds are shifted by sd * z, and z is integrated out. Noise makes a likelihood level
off on one side, so the integrand can be a cliff beside a long tail, which Gauss-Hermite nodes round
its mode fit badly. Instead each cluster's evenly spaced nodes close in on the range that holds its
mass. There the trapezoidal rule converges exponentially (Trefethen and Weideman 2014).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from estimator.data.factor import Indices, crossed
from estimator.inference.share import Floats
from estimator.regression.newton import Likelihood, Point, Surface

MOST_SD = 8.0
"""Past this nearly every cluster's share is 0 or 1."""

_NODES = 33  # For an sd up to 1.5. A larger one makes the cliffs steeper, and takes more.
_REACH = 9.0
_NEGLIGIBLE = 28.0  # How far below its peak the logarithm of an integrand no longer counts.
_FILLED = 0.7  # The nodes close in until this share of them lies where a cluster's mass is.
_BLOCK = 1024  # Rows at a time: their values at every node then stay in the processor's cache.


class Posterior(NamedTuple):
    """What the responses say of each cluster's z, with `point` for all the clusters together.

    `drift` is the slope of each cluster's `mean` in the parameters. `slopes` holds the mean slope
    of each distinct row's log-likelihood, in its log odds and in the sd.
    """

    point: Point
    mean: Floats
    variance: Floats
    drift: Floats
    slopes: Floats


class _Block(NamedTuple):
    """Rows of some clusters. Each array has an axis for the clusters, and then one for their rows.

    `places` are those among the distinct rows. A cluster with fewer is filled up at a weight of 0.
    """

    places: Indices
    rows: Likelihood


@dataclass(frozen=True)
class Integrated:
    """The parameters are the coefficients and then the sd, whose sign has no meaning.

    `rows` is the likelihood given z, and `clusters` has each row's cluster. `weights` are the
    clusters' own.
    """

    rows: Likelihood
    clusters: Indices
    weights: Floats

    def at(self, values: Floats) -> Point:
        if abs(values[-1]) > MOST_SD:
            return Point(values, -math.inf, 0 * values, np.eye(values.size))
        return self.posterior(values).point

    def scores(self, values: Floats) -> Floats:
        """Each row's part in its cluster's slope, before weighting."""
        slopes = self.posterior(values).slopes[self._distinct[0]]
        return np.column_stack([self.rows.basis * slopes[:, :1], slopes[:, 1]])

    def posterior(self, values: Floats) -> Posterior:
        """The information is its mean given z, less the variance of the score (Louis 1982)."""
        size, count = values.size, self.weights.size
        logliks, mean, variance = np.empty((3, count))
        slope, drift = np.empty((2, count, size))
        information, slopes = np.zeros((size, size)), np.empty((self._distinct[1].size, 2))
        for own, blocks in self._batches:
            z, chances, logliks[own] = _nodes(blocks, values)
            powers = np.stack([chances, chances * z, chances * z * z], axis=2)
            scores, weights = np.zeros((*z.shape, size)), self.weights[own, None]
            for places, rows in blocks:
                score, curvature, slopes[places] = _derivatives(rows, values, z, powers, weights)
                scores += score
                information += curvature
            slope[own] = (chances[:, None] @ scores)[:, 0]
            centred = scores - slope[own, None]
            spread = centred * (weights * chances)[..., None]
            information -= spread.reshape(-1, size).T @ centred.reshape(-1, size)
            mean[own] = np.vecdot(chances, z)
            variance[own] = np.vecdot(chances, (z - mean[own, None]) ** 2)
            drift[own] = ((chances * z)[:, None] @ centred)[:, 0]
        point = Point(values, float(self.weights @ logliks), self.weights @ slope, information)
        return Posterior(point, mean, variance, drift, slopes)

    @cached_property
    def _distinct(self) -> tuple[Indices, Indices]:
        """Each row's place among the distinct rows, which are in order of cluster; and one of each.

        With categories as covariates, most rows of a cluster repeat another.
        """
        columns = [*self.rows.basis.T, self.rows.sign, self.rows.floor, self.rows.gap]
        kinds, _ = crossed(*(pd.factorize(column)[0] for column in columns))
        return crossed(self.clusters, kinds)

    @cached_property
    def _batches(self) -> list[tuple[Indices, list[_Block]]]:
        """Clusters of like sizes that fill one block, or a large cluster that needs several."""
        (distinct, examples), rows, batches = self._distinct, self.rows, []
        weights, sizes = np.bincount(distinct, rows.weights), np.bincount(self.clusters[examples])
        firsts, waiting = np.cumsum(sizes) - sizes, np.argsort(-sizes, kind="stable")

        def block(own: Indices, ranks: Indices) -> _Block:
            places = firsts[own, None] + np.minimum(ranks, sizes[own, None] - 1)
            at, kept = examples[places], weights[places] * (ranks < sizes[own, None])
            channel = rows.sign[at, None], rows.floor[at, None], rows.gap[at, None]
            return _Block(places, Likelihood(rows.basis[at], *channel, kept))

        while waiting.size:
            largest = sizes[waiting[0]]
            own, waiting = np.split(waiting, [max(_BLOCK // largest, 1)])
            ranks = np.array_split(np.arange(largest), math.ceil(largest / _BLOCK))
            batches.append((own, [block(own, some) for some in ranks]))
        return batches


def _nodes(blocks: list[_Block], values: Floats) -> tuple[Floats, Floats, Floats]:
    """For each cluster its nodes, their chances given its responses, and its log-likelihood."""
    count = round(_NODES * min(max(abs(values[-1]) / 1.5, 1), 4))
    each, steps = np.arange(len(blocks[0].places)), np.linspace(0, 1, count)
    z = np.tile(_REACH * (2 * steps - 1), (each.size, 1))
    while True:
        logs = -(z**2) / 2
        for _, rows in blocks:
            chances = rows.chances(_log_odds(rows, values, z))
            logs += (rows.weights[:, None] @ np.log(chances))[:, 0]
        peaks = logs.max(axis=1, keepdims=True)
        matters = logs > peaks - _NEGLIGIBLE
        first = np.maximum(matters.argmax(axis=1) - 1, 0)
        last = np.minimum(count - matters[:, ::-1].argmax(axis=1), count - 1)
        if (last - first).min() > _FILLED * count:
            break
        low, high = z[each, first, None], z[each, last, None]
        z = low + (high - low) * steps
    heights = np.exp(logs - peaks)
    mass = heights.sum(axis=1)
    area = mass * (z[:, 1] - z[:, 0]) / math.sqrt(2 * math.pi)
    return z, heights / mass[:, None], peaks[:, 0] + np.log(area)


def _derivatives(
    rows: Likelihood, values: Floats, z: Floats, powers: Floats, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """A block's part in each cluster's score at each node, and in the mean information given z;
    and its rows' mean slopes. `powers` are the nodes' chances times 1, z and z squared.

    Given z, the sd is the coefficient of one more covariate, which is z itself.
    """
    _, score, bend = rows.given(_log_odds(rows, values, z))
    terms = np.concatenate([rows.basis, np.ones_like(rows.sign)], axis=2)
    scores = score.mT @ (terms * (rows.sign * rows.weights[..., None]))
    scores[..., -1] *= z
    curvatures = (score * (score - bend)) @ powers * (weights * rows.weights)[..., None]
    (plain, once, twice), terms = curvatures.reshape(-1, 3).T, terms.reshape(-1, values.size)
    information = (terms.T * plain) @ terms
    information[-1] = information[:, -1] = once @ terms
    information[-1, -1] = twice.sum()
    return scores, information, score @ powers[..., :2] * rows.sign


def _log_odds(rows: Likelihood, values: Floats, z: Floats) -> Floats:
    """Of each cluster's rows, at each of its nodes."""
    return np.asarray(rows.basis @ values[:-1, None] + values[-1] * z[:, None])


def profile_end(likelihood: Surface, peak: Point, start: float, drop: float) -> float:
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
        fall = max(peak.value - point.value - gain, 1e-12)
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
