"""Maximising the likelihood of noisy reports whose true answers follow a logistic model."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from client.chance import Marks
from estimator.inference.share import Floats

_BLOCK = 4096  # Rows at a time: their intermediate results then stay in the processor's cache.
_MOST_STEPS = 300
_CONVERGED = 1e-12
ROUNDING = 1e-13  # The variance of log odds that a sandwich can show from stopping at _CONVERGED.
_SATURATED = 15.0  # Log odds past which a row's true answer is as good as certain.
_FIRM = 100.0  # Information in every direction above which the likelihood is nearly quadratic.
_NEAR = 2.0  # A step whose log-likelihood is this close to the best may have a higher peak nearby.
_FLAT = 1 / 9  # Information below which typical log odds have a standard error over 3.


class Point(NamedTuple):
    """Coefficients, and the log-likelihood there with its slope and observed information."""

    values: Floats
    loglik: float
    slope: Floats
    information: Floats


class Surface(Protocol):
    def at(self, values: Floats) -> Point: ...


@dataclass(frozen=True)
class Likelihood:
    """Row i's report has chance floor[i] + gap[i] * expit(sign[i] * basis[i] @ values)."""

    basis: Floats
    sign: Floats
    floor: Floats
    gap: Floats
    weights: Floats

    @classmethod
    def of(cls, basis: Floats, reports: Floats, a: Floats, b: Floats, weights: Floats) -> Self:
        if_yes, if_no = np.where(reports, a, 1 - a), np.where(reports, b, 1 - b)
        gap = if_yes - if_no
        return cls(basis, np.sign(gap), np.minimum(if_yes, if_no), np.abs(gap), weights)

    def at(self, values: Floats) -> Point:
        loglik, slope, information = 0.0, np.zeros(values.size), np.zeros((values.size,) * 2)
        for start in range(0, len(self.basis), _BLOCK):
            rows = slice(start, start + _BLOCK)
            basis, weights = self.basis[rows], self.weights[rows]
            chance, score, bend = self._rows(values, rows)
            loglik += float(weights @ np.log(chance))
            weighted = weights * score
            slope += (weighted * self.sign[rows]) @ basis
            information += (basis.T * (weighted * (score - bend))) @ basis
        return Point(values, loglik, slope, information)

    def scores(self, values: Floats) -> Floats:
        """Each row's own slope, before weighting."""
        return np.asarray(self.basis * (self.sign * self._rows(values, slice(None))[1])[:, None])

    def expected_information(self, values: Floats) -> Floats:
        chance, score, _ = self._rows(values, slice(None))
        each = self.weights * score**2 * chance / np.maximum(1 - chance, 1e-16)
        return np.asarray((self.basis.T * each) @ self.basis)

    def within(self, directions: Floats) -> Self:
        """The likelihood of coefficients that are confined to these directions."""
        return replace(self, basis=self.basis @ directions)

    def _rows(self, values: Floats, rows: slice) -> tuple[Floats, Floats, Floats]:
        return self.given(self.basis[rows] @ values, rows)

    def chances(self, log_odds: Floats) -> Floats:
        """The first of what `given` gives, at half the cost."""
        return self.floor + self.gap / (1 + _odds_against(log_odds, self.sign))

    def given(self, log_odds: Floats, rows: slice = slice(None)) -> tuple[Floats, Floats, Floats]:
        """Each report's chance, its logarithm's slope in signed log odds, and 1 - 2 * expit."""
        odds_against = _odds_against(log_odds, self.sign[rows])
        share = 1 / (1 + odds_against)
        rest, above = odds_against * share, self.gap[rows] * share
        chance = self.floor[rows] + above
        return chance, above * rest / chance, rest - share


def _odds_against(log_odds: Floats, sign: Floats) -> Floats:
    return np.asarray(np.exp(np.clip(log_odds * -sign, -600, 600)))


def climb(likelihood: Surface, start: Floats) -> Point:
    """Newton's method. Where the likelihood is not concave, the step still points uphill."""
    point = likelihood.at(start)
    for _ in range(_MOST_STEPS):
        curvature, axes = np.linalg.eigh(point.information)
        least = 1e-15 * np.abs(curvature).max(initial=1e-6)
        step = axes @ (point.slope @ axes / np.maximum(np.abs(curvature), least))
        if step @ point.slope < _CONVERGED:
            break
        step *= min(1, (1.5 + np.linalg.norm(point.values) / 2) / np.linalg.norm(step))
        rounding = 1e-13 * abs(point.loglik)
        while True:
            trial = likelihood.at(point.values + step)
            # Armijo's rule. A step that gained nothing could swing between mirror images for ever.
            if trial.loglik - point.loglik >= 1e-4 * step @ point.slope - rounding:
                break
            step /= 2
            if step @ point.slope < _CONVERGED:
                return point
        point = trial
    return point


def maximise(likelihood: Likelihood, search: bool = True) -> tuple[Point, float]:
    """The best peak, and the highest log-likelihood found, which may lie far off, without a peak.

    Noise makes the likelihood level off instead of falling, so with few reports it can have
    several peaks. The `search` then starts again along its flattest directions, and near the best
    steps from a share of 0 to a share of 1.
    """
    best = climb(likelihood, _start(likelihood))
    curvature, axes = np.linalg.eigh(best.information)
    if not search or np.all(curvature > _FIRM):
        return best, best.loglik
    centre = moderated(best.values)
    weak = axes.T[curvature <= _FIRM][:3]
    near = [centre, *(centre + side * axis for axis in weak for side in (-1, 1))]
    ends = [climb(likelihood, far * start) for start in near for far in (3, 12)]
    if len(likelihood.basis) <= _BLOCK:  # More rows leave no step near the best, and sort slowly.
        directions = [*near, *(point.values for point in ends)]
        ends += [climb(likelihood, s) for s in _steps(likelihood, directions, best.loglik - _NEAR)]
    higher = [point for point in ends if point.loglik > best.loglik + 1e-6]
    peaks = [point for point in higher if np.linalg.eigvalsh(point.information)[0] > _FLAT]
    best = max([best, *peaks], key=lambda point: point.loglik)
    return best, max(point.loglik for point in [best, *higher])


def moderated(values: Floats) -> Floats:
    """Coefficients to start from, drawn in if they have run off to where the likelihood is flat."""
    return values * min(1, 4 / max(float(np.linalg.norm(values)), 1e-9))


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


def _start(likelihood: Likelihood) -> Floats:
    """Zero; or, with very many rows, the peak of an even selection of them, if it is a firm one."""
    zero, every = np.zeros(likelihood.basis.shape[1]), len(likelihood.basis) // (2 * _BLOCK)
    if every < 4:
        return zero
    some = (np.array(values[::every], order="F") for values in vars(likelihood).values())
    point = climb(Likelihood(*some), zero)
    return point.values if np.linalg.eigvalsh(point.information)[0] > _FIRM else zero


def determined(likelihood: Likelihood, point: Point, to_terms: Floats) -> tuple[Floats, Marks]:
    """The directions in which the reports fix the coefficients, and which terms they leave loose.

    A direction is free if it moves only rows whose fitted share has run off to 0 or 1. A term is
    also loose if its variance comes mostly from directions in which the likelihood is all but flat.
    """
    directions, loose = np.eye(point.values.size), np.zeros(len(to_terms), np.bool_)
    inside = np.abs(likelihood.basis @ point.values) < _SATURATED
    if not inside.all():
        spread, axes = np.linalg.eigh(likelihood.basis[inside].T @ likelihood.basis[inside])
        free = spread < 1e-11 * inside.size
        directions, loose = axes[:, ~free], moved_by(axes[:, free], to_terms)
    curvature, axes = np.linalg.eigh(directions.T @ point.information @ directions)
    directions, peaked = directions @ axes, curvature > 1e-9
    parts = (to_terms @ directions) ** 2 / np.maximum(curvature, 1e-9)
    loose |= parts[:, curvature < _FLAT].sum(axis=1) > parts.sum(axis=1) / 2
    return directions[:, peaked], loose


def moved_by(directions: Floats, to_terms: Floats) -> Marks:
    """Which terms have a part in any of these directions."""
    reach = np.linalg.norm(to_terms @ directions, axis=1)
    return np.asarray(reach > 1e-6 * np.linalg.norm(to_terms, axis=1))
