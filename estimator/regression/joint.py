"""Logistic models that involve several protected answers, all of which are unknown.

A follow-up involves its gate, "any of" its several answers, and a protected predictor itself. The
true answers fall into a few states. A state's chance is a product of logistic models, each of one
yes/no fact given the facts before it: being asked, then each predictor, then the outcome, and then
whatever is left. All have the same ordinary terms, and only the outcome's coefficients are shown.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import special

from client.chance import Marks
from client.errors import Refusal
from estimator.inference.share import Floats
from estimator.regression.calibration import Calibration
from estimator.regression.covariates import Covariates, Setting
from estimator.regression.logistic import MANY_RESPONSES, Family
from estimator.regression.newton import BLOCK, Point, Surface, distinct_rows
from estimator.regression.profile import measured_skewness
from estimator.regression.states import States

MOST_STEPS = 16


class _Step(NamedTuple):
    """A logistic model of being in one of the states `yes`, among those `reached`."""

    basis: Floats
    places: slice
    reached: Marks
    yes: Marks


@dataclass(frozen=True)
class Mixture:
    """`channel` has a row for each state: each record's chance of its response, given the state."""

    steps: Sequence[_Step]
    channel: Floats
    weights: Floats

    def at(self, values: Floats) -> Point:
        return self.total(values, log=True)

    def total(self, values: Floats, log: bool) -> Point:
        """The weighted sum of the records' chances, or of their logarithms (Louis 1982)."""
        value, slope, information = 0.0, np.zeros(values.size), np.zeros((values.size,) * 2)
        for start in range(0, self.weights.size, BLOCK):
            rows = slice(start, start + BLOCK)
            (mass, residuals, variances), weights = self._states(values, rows), self.weights[rows]
            chances = mass.sum(axis=0) + 1e-300
            value += weights @ (np.log(chances) if log else chances)
            mass = mass / chances if log else mass
            scores = np.einsum("msn,sn->mn", residuals, mass)
            for m, step in enumerate(self.steps):
                basis, weighted = step.basis[rows].T * weights, residuals[m] * mass
                slope[step.places] += basis @ scores[m]
                bends = log * scores[m] * scores[m:] - np.einsum(
                    "ksn,sn->kn", residuals[m:], weighted
                )
                bends[0] = (bends[0] + variances[m] * (step.reached @ mass)) / 2
                for other, bend in zip(self.steps[m:], bends, strict=True):
                    information[step.places, other.places] += (basis * bend) @ other.basis[rows]
        return Point(values, value, slope, information + information.T)

    def chances(self, values: Floats) -> Floats:
        return np.asarray(self._states(values, slice(None))[0].sum(axis=0))

    def scores(self, values: Floats) -> Floats:
        """The slope of each record's log-likelihood, before weighting."""
        mass, residuals, _ = self._states(values, slice(None))
        each = np.einsum("msn,sn->mn", residuals, mass / (mass.sum(axis=0) + 1e-300))
        scores = np.zeros((self.weights.size, values.size))
        for step, own in zip(self.steps, each, strict=True):
            scores[:, step.places] += step.basis * own[:, None]
        return scores

    def merged(self) -> "Mixture":
        """With one record for all that are alike."""
        places, kept = distinct_rows(self.channel.T, *(step.basis for step in self.steps))
        steps = [step._replace(basis=step.basis[kept]) for step in self.steps]
        return Mixture(steps, self.channel[:, kept], np.asarray(np.bincount(places, self.weights)))

    def _states(self, values: Floats, rows: slice) -> tuple[Floats, Floats, Floats]:
        """Each state's chance with the response; and each step's residual there, and variance."""
        log_odds = np.array([step.basis[rows] @ values[step.places] for step in self.steps])
        (yes, reached), logs = self._tree, special.log_expit(log_odds)
        mass = np.exp(reached.T @ logs - (reached - yes).T @ log_odds) * self.channel[:, rows]
        shares = np.exp(logs)
        return mass, yes[..., None] - reached[..., None] * shares[:, None], shares * (1 - shares)

    @cached_property
    def _tree(self) -> Floats:
        return np.array([[s.yes for s in self.steps], [s.reached for s in self.steps]], np.float64)


@dataclass(frozen=True)
class _ShareOfAsked:
    """The chance of being asked and saying yes, over that of being asked."""

    limits: ClassVar = 0.0, 1.0

    yes: Mixture
    asked: Mixture

    def each(self, values: Floats) -> Floats:
        return self.yes.chances(values) / (self.asked.chances(values) + 1e-300)

    def at(self, values: Floats) -> Point:
        top, bottom = (each.total(values, log=False) for each in self._merged)
        ratio = top.value / bottom.value
        slope = (top.slope - ratio * bottom.slope) / bottom.value
        cross = np.outer(slope, bottom.slope)
        information = top.information - ratio * bottom.information + cross + cross.T
        return Point(values, ratio, slope, information / bottom.value)

    @cached_property
    def _merged(self) -> list[Mixture]:
        return [self.yes.merged(), self.asked.merged()]


@dataclass(frozen=True)
class Joint(Family):
    """`ordinary` are the covariates without any protected predictor."""

    ordinary: Covariates
    states: States

    @cached_property
    def likelihood(self) -> Mixture:
        return self._records.merged()

    @property
    def models(self) -> Sequence[Covariates]:
        return [self.covariates, *(self.ordinary for *_, outcome in self._splits if not outcome)]

    def shortcuts(self, peak: Point, surface: Surface) -> dict[str, Any]:
        many = self.covariates.n >= MANY_RESPONSES
        return {"skewness": measured_skewness(surface, peak)} if many else {}

    def calibration(self, values: Floats, covariance: Floats, penalised: bool) -> Calibration:
        if self.errors != "sandwich":
            return Calibration()
        return self.sandwich(self._records.scores(values), 1, covariance)

    def prediction(self, setting: Setting) -> _ShareOfAsked:
        """The setting changes the outcome's model alone, so the people stay the same."""
        steps, states, shape = list(self._steps(setting)), self.states, self._records.channel.shape
        yes, asked = (
            Mixture(steps, np.broadcast_to(each[:, None] * 1.0, shape), self.weights)
            for each in (states.outcome, states.asked)
        )
        return _ShareOfAsked(yes, asked)

    @cached_property
    def _records(self) -> Mixture:
        return Mixture(list(self._steps({})), self.states.channel(self.sample.rows), self.weights)

    @cached_property
    def _splits(self) -> list[tuple[Marks, Marks, bool]]:
        """The states that each step reaches, those of them that it affirms, and if it is shown."""
        states, splits = self.states, []
        branches = [np.ones_like(states.asked)]
        for fact in states.asked, *states.predictors.values(), states.outcome, *states.truths.T:
            parted = [b for b in branches if (b & fact).any() and (b & ~fact).any()]
            splits += [(b, b & fact, fact is states.outcome) for b in parted]
            branches = [b & side for b in branches for side in (fact, ~fact) if (b & side).any()]
        if len(splits) > MOST_STEPS:
            raise Refusal("The model joins too many protected answers. Drop a protected term.")
        return splits

    def _steps(self, setting: Setting) -> Iterator[_Step]:
        own, width = len(self.covariates.terms), len(self.ordinary.terms)
        starts = itertools.count(own, width)
        for reached, yes, outcome in self._splits:
            if outcome:
                given = {name: float(x[reached][0]) for name, x in self.states.predictors.items()}
                yield _Step(
                    self.covariates.with_values(given | {**setting}), slice(own), reached, yes
                )
            else:
                yield _Step(
                    self.ordinary.basis, slice(at := next(starts), at + width), reached, yes
                )
