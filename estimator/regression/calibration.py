"""What a deviance is compared with: its design effect, and the degrees of freedom of that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.regression.newton import moved_by

# A few units often agree by chance. So a design effect below 1 is pooled with 1, as if that had
# been measured on this many degrees of freedom.
_POOLED_DEGREES = 4


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """Where the model is trusted. What moves in the directions `between` clusters has `degrees`."""

    degrees: float = math.inf
    between: Floats | None = None

    def each(self, gradients: Floats) -> tuple[Floats, Floats]:
        """For each function of the parameters, its design effect and degrees of freedom."""
        limited = True if self.between is None else moved_by(self.between, gradients)
        ones = np.ones(len(gradients))
        return ones, ones * np.where(limited, self.degrees, math.inf)

    def together(self, contrasts: Floats, covariance: Floats) -> tuple[float, float, float]:
        """The mean design effect of several contrasts, and the degrees of freedom of their F."""
        return 1.0, len(contrasts), float(self.each(contrasts)[1].min())


@dataclass(frozen=True, kw_only=True)
class Sandwich(Calibration):
    """Where the variance is measured between the units of the sampling plan.

    A response's influence on the parameters is its residual times its row of `design` @ `bread`.
    `assumed` are estimates of the covariance that the deviance takes for granted; the design effect
    is against the smallest. A variance below `rounding` is taken for none at all.
    """

    sample: Sample
    design: Floats
    residuals: Floats
    bread: Floats
    assumed: Sequence[Floats]
    rounding: float = 1e-24

    @cached_property
    def influence(self) -> Floats:
        return np.asarray(self.design @ self.bread * self.residuals[:, None])

    @cached_property
    def covariance(self) -> Floats:
        """By linearisation, as R's `svyglm` has it."""
        return self.sample.weighting.covariance(self.influence, self.sample.rows)

    def jackknife(self, gradients: Floats) -> tuple[Floats, Floats]:
        """The functions' covariance, and each one's degrees of freedom."""
        directions = self.bread @ gradients.T
        return self.sample.weighting.jackknife(self.design, self.residuals, directions)

    def each(self, gradients: Floats) -> tuple[Floats, Floats]:
        covariance, degrees = self.jackknife(gradients)
        variances = np.diag(covariance)
        assumed = np.min([np.vecdot(gradients @ each, gradients) for each in self.assumed], axis=0)
        known = assumed > self.rounding * np.vecdot(gradients, gradients)
        effects = np.divide(variances, assumed, out=np.full(known.size, np.nan), where=known)
        return _pooled(effects, degrees), degrees

    def together(self, contrasts: Floats, covariance: Floats) -> tuple[float, float, float]:
        spread, axes = np.linalg.eigh(contrasts @ covariance @ contrasts.T)
        if spread[0] <= 1e-14 * spread[-1] or np.isnan(self.each(contrasts)[0]).any():
            return math.nan, math.nan, math.nan
        gradients = (axes / np.sqrt(spread)).T @ contrasts
        actual, degrees = self.jackknife(gradients)
        effects = max(
            (linalg.eigvals(actual, gradients @ each @ gradients.T).real for each in self.assumed),
            key=np.sum,
        )
        effects = _pooled(effects, degrees := 1 / np.mean(1 / degrees))
        numerator = effects.sum() ** 2 / (effects @ effects)
        return effects.mean(), numerator, max(min(numerator * degrees, self.degrees), degrees)


def _pooled(effects: Floats, degrees: Floats) -> Floats:
    pooled = (degrees * effects + _POOLED_DEGREES) / (degrees + _POOLED_DEGREES)
    return np.asarray(np.maximum(effects, pooled))
