"""Logistic regression by clipped, Gaussian-noised gradient descent on full batches.

The method is DP-SGD (Abadi et al., "Deep learning with differential privacy", 2016). Inputs,
weights and residuals are rounded to integers whose sums stay below 2**53, so every sum is exact in
any order. One record therefore moves a gradient by at most CLIP, and never moves another's term.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from client.errors import Refusal
from estimator.publishing._noise import Gaussian
from estimator.publishing.columns import OUTSIDE
from estimator.publishing.plan import Plan
from estimator.publishing.plan_format import ModelEntry
from estimator.publishing.queries import Array
from estimator.publishing.records import Records

CLIP = 2**26
MOST_VALUES = 2**27

_SCALING_USES = 10
_BLOCK = 2**16
_INPUT_UNIT, _WEIGHT_UNIT = 2**8, 2**16
_RATE, _MOMENTUM = 0.4, 0.85


class Examples(NamedTuple):
    inputs: Array  # From -1 to 1 across the declared bounds, or NaN.
    outcomes: Array
    people: Array

    @classmethod
    def of(cls, records: Records, model: ModelEntry) -> "Examples":
        columns = records.plan.columns
        outcomes, terms = records.cells(model.outcome), _terms(records.plan, model)
        known = outcomes != OUTSIDE
        if len(known) * (len(terms) + 1) > MOST_VALUES:
            raise Refusal(f"A model is limited to {MOST_VALUES:,} records times terms.")
        inputs = np.empty((known.sum(), len(terms)), order="F")
        for at, (name, category, low, high) in enumerate(terms):
            values = records.bounded(name) if category is None else records.cells(name) == category
            inputs[:, at] = np.clip(2 * (values[known] - low) / (high - low) - 1, -1, 1)
        positive = columns[model.outcome].labels.index(str(model.positive))
        return cls(inputs, outcomes[known] == positive, records.people[known])

    def where(self, chosen: Array | slice) -> "Examples":
        return Examples(*(part[chosen] for part in self))


class Fit(NamedTuple):
    """The log odds are intercept + slopes @ (inputs - means). A missing input is at its mean."""

    intercept: float
    slopes: Array
    means: Array

    def log_odds(self, inputs: Array) -> Array:
        odds: Array = self.intercept + np.nan_to_num(inputs - self.means) @ self.slopes
        return odds

    def described(self, plan: Plan, model: ModelEntry) -> dict[str, Any]:
        """In the columns' own units."""
        intercept, terms = self.intercept, []
        for at, (name, category, low, high) in enumerate(_terms(plan, model)):
            coefficient = float(2 * self.slopes[at] / (high - low))
            mean = float(low + (self.means[at] + 1) / 2 * (high - low))
            intercept -= coefficient * mean
            term: dict[str, Any] = {"min": low, "max": high, "if_missing": mean}
            if category is not None:
                term = {"category": plan.columns[name].labels[category]}
            terms.append({"feature": name, **term, "coefficient": coefficient})
        outcome = {"outcome": model.outcome, "positive": str(model.positive)}
        return {**outcome, "intercept": intercept, "terms": terms}


def noise_for(plan: Plan, model: ModelEntry) -> Gaussian:
    uses = model.steps + _SCALING_USES
    return Gaussian(CLIP * plan.entry.max_records, uses, plan.model_epsilon, plan.delta)


def train(examples: Examples, noise: Gaussian, steps: int) -> Fit:
    """Descends with momentum, and averages the later half of the steps."""
    size, means, spreads = _scaling(examples.inputs, noise)
    rows, blocks = _BLOCK // (len(means) + 1), []
    for start in range(0, len(examples.inputs), rows):
        part = examples.where(slice(start, start + rows))
        blocks.append(_Block.of(np.nan_to_num(part.inputs - means) / spreads, part.outcomes))
    weights = velocity = np.zeros(len(means) + 1)
    path = []
    with threadpool_limits(1):  # Blocks are too small to share among threads.
        for _ in range(steps):
            whole = np.rint(np.clip(weights, -256, 256) * _WEIGHT_UNIT)
            gradient = noise(sum((block.gradient(whole) for block in blocks), np.zeros_like(whole)))
            velocity = _MOMENTUM * velocity - _RATE * gradient * math.sqrt(len(whole)) / CLIP / size
            path.append(weights := weights + velocity)
    weights = np.mean(path[steps // 2 :], axis=0)
    return Fit(float(weights[0]), weights[1:] / spreads, means)


class _Block(NamedTuple):
    """Records few enough to stay in the processor's cache, with their inputs as integers."""

    inputs: Array
    outcomes: Array
    limits: Array  # The largest residual of each record that keeps its gradient within CLIP.

    @classmethod
    def of(cls, scaled: Array, outcomes: Array) -> "_Block":
        inputs = np.asfortranarray(np.rint(np.insert(scaled, 0, 1, axis=1) * _INPUT_UNIT))
        lengths = np.floor(np.sqrt(np.einsum("ij,ij->i", inputs, inputs))) + 1
        return cls(inputs, outcomes, CLIP // lengths)

    def gradient(self, weights: Array) -> Array:
        # A wholly wrong guess at a record of average length just reaches the clip.
        unit = CLIP / (_INPUT_UNIT * math.sqrt(len(weights)))
        errors = expit(self.inputs @ weights / (_INPUT_UNIT * _WEIGHT_UNIT)) - self.outcomes
        total: Array = np.clip(np.rint(errors * unit), -self.limits, self.limits) @ self.inputs
        return total


def _scaling(inputs: Array, noise: Gaussian) -> tuple[float, Array, Array]:
    """The noisy number of records, and each input's noisy mean and spread.

    Declared bounds are often loose, and descent crawls on inputs that fill little of them.
    """
    unit = CLIP // (math.isqrt(3 * inputs.shape[1] + 1) + 1)
    sums = [unit * len(inputs)]
    for values in inputs.T:
        given = values[~np.isnan(values)]
        sums += [unit * len(given), np.rint(unit * given).sum(), np.rint(unit * given**2).sum()]
    noisy = np.mean([noise(np.array(sums)) for _ in range(_SCALING_USES)], axis=0) / unit
    doubt = noise.scale / unit / math.sqrt(_SCALING_USES)
    floor = max(3 * doubt, 1)
    counts = np.maximum(noisy[1::3], floor)
    means = np.clip(noisy[2::3] / counts, -1, 1)
    variances = np.maximum(noisy[3::3] / counts - means**2, 0) + 3 * doubt / counts
    return max(noisy[0], floor), means, np.sqrt(np.clip(variances, 0.02**2, 1))


def _terms(plan: Plan, model: ModelEntry) -> list[tuple[str, int | None, float, float]]:
    """A number is one term, and a column of categories is one for each, with their bounds."""
    terms: list[tuple[str, int | None, float, float]] = []
    for name in model.features:
        if (column := plan.columns[name]).categories is None:
            terms.append((name, None, *column.bounds))
        else:
            terms += [(name, category, 0, 1) for category in range(column.size)]
    return terms
