"""Maximising the likelihood of noisy responses whose true answers follow a logistic model."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from scipy import linalg

from client.chance import Marks
from estimator.data.factor import Indices
from estimator.inference.share import Floats

BLOCK = 4096  # Rows at a time: their intermediate results then stay in the processor's cache.
_MOST_STEPS = 300
_CONVERGED = 1e-12
ROUNDING = 1e-13  # The variance of log odds that a sandwich can show from stopping at _CONVERGED.
_SATURATED = 15.0  # Log odds past which a row's true answer is as good as certain.
_FIRM = 100.0  # Information in every direction above which the likelihood is nearly quadratic.
_NEAR = 2.0  # A step whose log-likelihood is this close to the best may have a higher peak nearby.
_SLIGHT = 0.12  # A move in log odds over which a log-likelihood is all but cubic.
_FLAT = 1 / 9  # Information below which typical log odds have a standard error over 3.


class Point(NamedTuple):
    """Parameters, and a function's value there, its gradient, and the negative of its Hessian."""

    values: Floats
    value: float
    slope: Floats
    information: Floats


class Surface(Protocol):
    def at(self, values: Floats) -> Point: ...


@dataclass(frozen=True)
class Likelihood:
    """Row i's response has chance floor[i] + gap[i] * expit(sign[i] * basis[i] @ values)."""

    basis: Floats
    sign: Floats
    floor: Floats
    gap: Floats
    weights: Floats

    @classmethod
    def of(cls, basis: Floats, marks: Floats, a: Floats, b: Floats, weights: Floats) -> Self:
        if_yes, if_no = np.where(marks, a, 1 - a), np.where(marks, b, 1 - b)
        gap = if_yes - if_no
        return cls(basis, np.sign(gap), np.minimum(if_yes, if_no), np.abs(gap), weights)

    def at(self, values: Floats) -> Point:
        loglik, slope, information = 0.0, np.zeros(values.size), np.zeros((values.size,) * 2)
        for start in range(0, len(self.basis), BLOCK):
            rows = slice(start, start + BLOCK)
            basis, weights = self.basis[rows], self.weights[rows]
            chance, score, bend = self._rows(values, rows)
            loglik += float(weights @ np.log(chance))
            weighted = weights * score
            slope += (weighted * self.sign[rows]) @ basis
            information += (basis.T * (weighted * (score - bend))) @ basis
        return Point(values, loglik, slope, information)

    def working(self, values: Floats) -> tuple[Floats, Floats]:
        """Before weighting, the root of each row's expected information, and its Pearson residual.

        Their product is the slope of its log-likelihood in its log odds.
        """
        chance, score, _ = self._rows(values, slice(None))
        odds = np.sqrt(chance / np.maximum(1 - chance, 1e-16))
        return score * odds, self.sign / odds

    def expected_information(self, values: Floats) -> Floats:
        return np.asarray(
            (self.basis.T * (self.weights * self.working(values)[0] ** 2)) @ self.basis
        )

    def skewness(self, values: Floats, steps: Floats) -> Floats:
        """The third derivative along each step, or NaN if the step moves its rows too far."""
        third, square, fourth = np.zeros((3, len(steps)))
        for start in range(0, len(self.basis), BLOCK):
            rows = slice(start, start + BLOCK)
            _, score, bend = self._rows(values, rows)
            weighted, moves = self.weights[rows] * score, steps @ self.basis[rows].T
            each = (bend - score) * (bend - 2 * score) - (1 - bend**2) / 2
            squares = moves * moves
            third += (squares * moves) @ (weighted * each * self.sign[rows])
            square += squares @ (weighted * score)
            fourth += (squares * squares) @ (weighted * score)
        return np.where(fourth < _SLIGHT**2 * square, third, np.nan)

    def merged(self) -> Self:
        """With one row for all that are alike, if the first rows show that many are."""
        columns = self.basis, self.sign, self.floor, self.gap
        places, examples = distinct_rows(*(column[:BLOCK] for column in columns))
        if examples.size > 0.99 * places.size:
            return self
        places, examples = distinct_rows(*columns)
        basis, sign, floor, gap = (column[examples] for column in columns)
        return type(self)(basis, sign, floor, gap, np.asarray(np.bincount(places, self.weights)))

    def within(self, directions: Floats) -> Self:
        """The likelihood of coefficients that are confined to these directions."""
        return replace(self, basis=self.basis @ directions)

    def _rows(self, values: Floats, rows: slice) -> tuple[Floats, Floats, Floats]:
        return self.given(self.basis[rows] @ values, rows)

    def chances(self, log_odds: Floats) -> Floats:
        """The first of what `given` gives, at half the cost."""
        return self.floor + self.gap / (1 + _odds_against(log_odds, self.sign))

    def given(self, log_odds: Floats, rows: slice = slice(None)) -> tuple[Floats, Floats, Floats]:
        """Each response's chance, its logarithm's slope in signed log odds, and 1 - 2 * expit."""
        odds_against = _odds_against(log_odds, self.sign[rows])
        share = 1 / (1 + odds_against)
        rest, above = odds_against * share, self.gap[rows] * share
        chance = self.floor[rows] + above
        return chance, above * rest / chance, rest - share


def _odds_against(log_odds: Floats, sign: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(log_odds * -sign, -600, 600)))


def distinct_rows(*columns: Floats) -> tuple[Indices, Indices]:
    """Each row's place among the distinct rows of these arrays, and one row of each place."""
    random, keys = np.random.default_rng(0), np.zeros(len(columns[0]))
    for column in (each for array in columns for each in np.atleast_2d(array.T)):
        keys += column * (random.uniform(1, 2) / (np.abs(column).max() or 1))
    places, found = pd.factorize(keys)
    examples = np.empty(found.size, np.intp)
    examples[places] = np.arange(places.size)
    return places, examples


def climb(surface: Surface, start: Floats, tolerance: float = _CONVERGED) -> Point:
    """Newton's method, until a step would gain less than half the `tolerance`."""
    point = surface.at(start)
    for _ in range(_MOST_STEPS):
        step, gain = _uphill(point, tolerance)
        size, rounding = math.sqrt(step @ step) or 1, 1e-13 * abs(point.value)
        part = min(1, (1.5 + math.sqrt(point.values @ point.values) / 2) / size)
        while part * gain >= tolerance:
            trial = surface.at(point.values + part * step)
            # Armijo's rule. A step that gained nothing could swing between mirror images for ever.
            if trial.value >= point.value + 1e-4 * part * gain - rounding:
                break
            part /= 2
        else:
            break
        point = trial
    return point


def _uphill(point: Point, tolerance: float) -> tuple[Floats, float]:
    """A step, and twice what it should gain. Where the surface is not concave it still climbs."""
    if point.slope.size:
        _, step, failed = linalg.lapack.dposv(point.information, point.slope)
        if not failed:
            return step, step @ point.slope
    curvature, axes = np.linalg.eigh(point.information)
    least = 1e-15 * np.abs(curvature).max(initial=1e-6)
    step = axes @ (point.slope @ axes / np.maximum(np.abs(curvature), least))
    if step @ point.slope < tolerance and curvature.min(initial=0) < -1e-3:  # A saddle.
        return axes[:, 0] / 2, -curvature[0] / 4
    return step, step @ point.slope


def search(likelihood: Likelihood, best: Point) -> tuple[Point, float]:
    """The best peak, and the highest log-likelihood found, which may lie far off, without a peak.

    Noise makes the likelihood level off instead of falling, so with few responses it can have
    several peaks. The search starts again along the flattest directions of the first, and near the
    best steps from a share of 0 to a share of 1.
    """
    curvature, axes = np.linalg.eigh(best.information)
    if np.all(curvature > _FIRM):
        return best, best.value
    centre = moderated(best.values)
    weak = axes.T[curvature <= _FIRM][:3]
    near = [centre, *(centre + side * axis for axis in weak for side in (-1, 1))]
    ends = [climb(likelihood, far * start) for start in near for far in (3, 12)]
    if 1 < len(likelihood.basis) <= BLOCK:  # More leave no step near the best, and sort slowly.
        directions = [*near, *(point.values for point in ends)]
        ends += [climb(likelihood, s) for s in _steps(likelihood, directions, best.value - _NEAR)]
    higher = [point for point in ends if point.value > best.value + 1e-6]
    peaks = [point for point in higher if np.linalg.eigvalsh(point.information)[0] > _FLAT]
    best = max([best, *peaks], key=lambda point: point.value)
    return best, max(point.value for point in [best, *higher])


def moderated(values: Floats, toward: Any = 0, radius: float = 4) -> Floats:
    """Coefficients to start from, drawn in if they have run off to where the likelihood is flat."""
    away = values - toward
    return np.asarray(toward + away * min(1, radius / (math.sqrt(away @ away) or 1)))


def _steps(likelihood: Likelihood, directions: list[Floats], least: float) -> list[Floats]:
    """Starts at the best few steps, if their log-likelihood is above `least`.

    Far along any direction the share is 0 on one side of a cut and 1 on the other. Each cut is a
    plateau that Newton's method cannot leave, so all are tried, by a running sum over sorted rows.
    """
    basis, rises = likelihood.basis, likelihood.sign > 0
    chances = likelihood.floor + likelihood.gap * np.array([~rises, rises])
    if_no, if_yes = likelihood.weights * np.log(np.maximum(chances, 1e-300))
    # In an orthonormal basis, the mean row is the intercept's direction.
    constant, found = np.average(basis, axis=0, weights=likelihood.weights), {}
    for direction in (side * each for each in directions for side in (1, -1)):
        order = np.argsort(odds := basis @ direction)
        gaps = np.diff(odds := odds[order])
        logliks = if_yes.sum() + np.cumsum((if_no - if_yes)[order])[:-1]
        logliks[gaps <= 1e-9 * np.ptp(odds)] = -np.inf
        if logliks[cut := logliks.argmax()] > least:
            moved = direction - (odds[cut] + gaps[cut] / 2) * constant
            steepness = [6 / odds.std(), 2 * _SATURATED / gaps[cut]]
            found[round(float(logliks[cut]), 6)] = np.outer(steepness, moved)
    return [start for loglik in sorted(found)[-3:] for start in found[loglik]]


def start_for(likelihood: Likelihood) -> Floats:
    """Zero; or, with very many rows, the peak of an even selection of them, if it is a firm one."""
    zero, every = np.zeros(likelihood.basis.shape[1]), len(likelihood.basis) // (2 * BLOCK)
    if every < 4:
        return zero
    some = (np.array(values[::every], order="F") for values in vars(likelihood).values())
    point = climb(Likelihood(*some), zero)
    return point.values if np.linalg.eigvalsh(point.information)[0] > _FIRM else zero


def determined(
    basis: Floats, point: Point, to_terms: Floats, penalised: bool
) -> tuple[Floats, Marks]:
    """The covariance in the directions that the responses fix, and which terms they leave loose.

    A direction is free if it moves only rows whose fitted share has run off to 0 or 1. A term is
    also loose if its variance comes mostly from directions in which the likelihood is all but flat.
    A penalty fixes every direction. Parameters after the coefficients of `basis` have no terms.
    """
    size, loose = len(to_terms), np.zeros(len(to_terms), np.bool_)
    directions, inside = np.eye(point.values.size), np.abs(basis @ point.values[:size]) < _SATURATED
    if not (penalised or inside.all()):
        spread, axes = np.linalg.eigh(basis[inside].T @ basis[inside])
        free = spread < 1e-11 * inside.size
        directions = linalg.block_diag(axes[:, ~free], directions[size:, size:])
        loose = moved_by(axes[:, free], to_terms)
    curvature, axes = np.linalg.eigh(directions.T @ point.information @ directions)
    directions, peaked = directions @ axes, curvature > 1e-9
    if not penalised:
        parts = (to_terms @ directions[:size]) ** 2 / np.maximum(curvature, 1e-9)
        loose |= parts[:, curvature < _FLAT].sum(axis=1) > parts.sum(axis=1) / 2
    return (directions[:, peaked] / curvature[peaked]) @ directions[:, peaked].T, loose


def moved_by(directions: Floats, to_terms: Floats) -> Marks:
    """Which terms have a part in any of these directions."""
    reach = np.linalg.norm(to_terms @ directions, axis=1)
    return np.asarray(reach > 1e-6 * np.linalg.norm(to_terms, axis=1))
