"""Likelihood-ratio tests, and the profile-likelihood intervals that invert them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special

from estimator.inference.share import Floats
from estimator.regression.calibration import Calibration
from estimator.regression.newton import Point, Surface, climb, moderated
from estimator.regression.targets import Contrast, Target

_STIFFNESS = 100.0  # Of the spring that holds a target at a value, against the likelihood's own.
_UNBOUNDED = 20.0  # A move in typical log odds that takes nearly every share to 0 or 1.
_DOUBTFUL = 2.7, 20.0  # Deviances at which a higher peak of a refit could change the conclusion.
_CLOSE = 1e-9  # What a refit may leave of its log-likelihood.


class Test(NamedTuple):
    """An interval, and the p-value for a true value of 0. An unbounded end is infinite."""

    low: float
    high: float
    p: float


NO_TEST = Test(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Profile:
    """A log-likelihood with its peak, and the `covariance` that its curvature there implies.

    `search` gives the highest log-likelihood within some directions, where there may be several
    peaks. `skewness` gives the third derivative along each of some directions, or NaN where the
    log-likelihood is too far from quadratic for that to describe it. `inflation` gives what the
    deviance of so many contrasts is divided by, where it runs above chi-squared.
    """

    surface: Surface
    peak: Point
    covariance: Floats
    n: int
    calibration: Calibration
    search: Callable[[Floats], float] | None = None
    skewness: Callable[[Floats], Floats] | None = None
    inflation: Callable[[int], float] = lambda tested: 1

    @classmethod
    def quadratic(cls, values: Floats, covariance: Floats, n: int, sandwich: Calibration) -> Self:
        """For estimates that are taken to be normal. Its tests are then Wald's."""
        peak = Point(values, 0, 0 * values, np.asarray(np.linalg.inv(covariance)))
        return cls(
            _Quadratic(peak), peak, covariance, n, sandwich, None, lambda x: np.zeros(len(x))
        )

    def tests(self, targets: Sequence[Target], level: float, widen: float = 1) -> Iterator[Test]:
        """`widen` multiplies the variance, for an error that the likelihood does not describe."""
        points = [target.at(self.peak.values) for target in targets]
        gradients = np.array([point.slope for point in points])
        effects, degrees = self.calibration.each(gradients)
        steps = gradients @ self.covariance
        errors = np.sqrt(np.abs(np.vecdot(steps, gradients))) + 1e-150
        steps /= errors[:, None]
        skews = self.skewness(steps) if self.skewness else np.full(len(targets), np.nan)
        for j, (target, point) in enumerate(zip(targets, points, strict=True)):
            scale = math.sqrt(effects[j] * widen * self.inflation(1)) + 1e-150
            reach = scale * special.stdtrit(degrees[j], (1 + level) / 2)
            if math.isnan(reach):
                yield NO_TEST
                continue
            if math.isnan(skews[j]):
                low, high, root = self._by_refitting(target, point, reach)
            else:
                bend = steps[j] @ point.information @ steps[j] / errors[j] - skews[j] / 3
                low, high, root = _by_series(point.value, errors[j], bend, reach)
            low, high = np.clip([low, high], *target.limits)
            yield Test(low, high, 2 * special.stdtr(degrees[j], -root / scale))

    def together(self, contrasts: Floats) -> tuple[float, float]:
        """The statistic and the p-value for all these contrasts being 0.

        Under a sampling plan the deviance takes Rao and Scott's (1984) second-order correction.
        """
        effect, numerator, denominator = self.calibration.together(contrasts, self.covariance)
        statistic = self.deviance(contrasts) / effect / self.inflation(len(contrasts))
        ratio = statistic / len(contrasts)
        if math.isinf(denominator):
            return statistic, special.chdtrc(numerator, ratio * numerator)
        return statistic, special.fdtrc(numerator, denominator, ratio)

    def deviance(self, contrasts: Floats) -> float:
        """Twice the log-likelihood that is lost by holding these contrasts at 0."""
        sizes = np.linalg.norm(contrasts, axis=1, keepdims=True)
        directions, values = linalg.null_space(contrasts / sizes), self.peak.values
        within, moves = _Within(self.surface, directions), self.covariance @ contrasts.T
        ridge = values - moves @ np.linalg.lstsq(contrasts @ moves, contrasts @ values)[0]
        ridge = moderated(ridge, values, max(2, math.sqrt(values @ values)))
        highest = climb(within, ridge @ directions, _CLOSE).value
        # A refit that stopped at a lower peak would make its term look significant.
        if (deviance := 2 * (self.peak.value - highest)) > _DOUBTFUL[0]:
            highest = max(highest, climb(within, np.zeros(directions.shape[1]), _CLOSE).value)
            if self.search and deviance < _DOUBTFUL[1]:
                highest = max(highest, self.search(directions))
        return max(2 * (self.peak.value - highest), 0)

    def _by_refitting(self, target: Target, at: Point, reach: float) -> tuple[float, float, float]:
        """The ends at which the root of the deviance is `reach`, and that root at 0.

        The test decides on which side of 0 an end is looked for, so the two cannot disagree.
        """
        path, (least, most) = _Path(self, target, at), target.limits
        root = math.nan
        if isinstance(target, Contrast):
            root = math.sqrt(self.deviance(target.weights[None]))
        elif least < 0:
            root = path.root_at_zero()
        ends = []
        for limit in least, most:
            inside, outside = at.value, limit
            if at.value * np.sign(limit) < 0:
                inside, outside = (inside, 0) if root > reach else (0, outside)
            ends.append(path.end(inside, outside, reach))
        return ends[0], ends[1], root


def measured_skewness(surface: Surface, peak: Point) -> Callable[[Floats], Floats]:
    """A `Profile`'s skewness, from the surface's height two steps to each side of its peak."""

    def along(step: Floats) -> float:
        up, down = (surface.at(peak.values + t * step).value - peak.value for t in (2, -2))
        return 3 * (up - down) / 8 if abs(up + down + 4) + (up - down) ** 2 < 0.02 else math.nan

    return lambda steps: np.array(list(map(along, steps)))


def _by_series(value: float, se: float, bend: float, reach: float) -> tuple[float, float, float]:
    """Where the signed root of the deviance is z + bend * z^2 / 2, at z standard errors."""
    ends = np.array([-reach, reach])
    low, high = value + se * ends / special.exprel(np.log1p(np.maximum(bend * ends, -0.99)))
    return low, high, abs(value / se * special.exprel(-bend * value / se))


class _Path:
    """The best fits at which a target has other values than its estimate."""

    def __init__(self, profile: Profile, target: Target, at: Point) -> None:
        self._profile, self._target, self._estimate = profile, target, at.value
        size, along = float(np.linalg.norm(at.slope)), profile.covariance @ at.slope
        variance = float(at.slope @ along)
        self._tangent, self._far = along / (variance or 1), _UNBOUNDED * size + abs(at.value)
        # Near a share of 0 or 1 the curvature says little about the width of an interval.
        if isinstance(target, Contrast):
            variance = variance if 0 < variance < size**2 else size**2
        else:
            variance = max(variance, 1 / profile.n)
        self._se, self._stiffness = math.sqrt(variance), _STIFFNESS / variance

    def end(self, inside: float, outside: float, reach: float) -> float:
        """Newton's method on the root of the deviance, within a bracket that it narrows."""
        side, centre = math.copysign(1, outside - inside), self._estimate
        value, pull = centre + side * reach * self._se, side * reach / self._se
        values, reached, tangent = self._profile.peak.values, centre, self._tangent
        for _ in range(60):
            furthest = centre + side * 3 * max(abs(inside - centre), reach * self._se)
            if not 0 < side * (value - inside) < side * (outside - inside):
                value = (inside + outside) / 2
            value = side * min(side * value, side * furthest)
            start = moderated(values + tangent * (value - reached), values, 2)
            values, reached, root, pull = self._fit(value + pull / self._stiffness, start)
            if 0 < side * (reached - inside) < side * (outside - inside):
                inside, outside = (reached, outside) if root < reach else (inside, reached)
            tangent = (values - self._profile.peak.values) / ((reached - centre) or 1)
            value = reached + (reach - root) * root / pull if side * pull * root > 0 else outside
            if abs(reach - root) < 2e-3 and 0 <= side * (value - inside) <= abs(outside - inside):
                return value
            if math.isinf(outside) and abs(inside - centre) > self._far:
                return outside
            if abs(outside - inside) < 1e-4 * self._se:
                break
        return outside if outside else inside

    def root_at_zero(self) -> float:
        values, pull = self._profile.peak.values, 0.0
        for _ in range(3):
            values, reached, root, pull = self._fit(pull / self._stiffness, values)
        return math.sqrt(max(root**2 - 2 * pull * reached, 0))

    def _fit(self, anchor: float, start: Floats) -> tuple[Floats, float, float, float]:
        """The parameters, the target, the root of the deviance, and half the deviance's slope.

        A spring only draws the target toward its anchor, but wherever it ends is on the profile.
        """
        anchored = _Anchored(self._profile.surface, self._target, anchor, self._stiffness)
        point = climb(anchored, start, _CLOSE)
        reached = self._target.at(point.values).value
        pull = self._stiffness * (anchor - reached)
        deviance = 2 * (self._profile.peak.value - point.value) - pull * (anchor - reached)
        return point.values, reached, math.sqrt(max(deviance, 0)), pull


@dataclass(frozen=True)
class _Anchored:
    """The surface less stiffness * (target - anchor)^2 / 2."""

    surface: Surface
    target: Target
    anchor: float
    stiffness: float

    def at(self, values: Floats) -> Point:
        point, target = self.surface.at(values), self.target.at(values)
        pull = self.stiffness * (self.anchor - target.value)
        spring = self.stiffness * np.outer(target.slope, target.slope) + pull * target.information
        height = point.value - pull * (self.anchor - target.value) / 2
        return Point(values, height, point.slope + pull * target.slope, point.information + spring)


@dataclass(frozen=True)
class _Quadratic:
    peak: Point

    def at(self, values: Floats) -> Point:
        slope = self.peak.information @ (away := self.peak.values - values)
        return Point(values, float(-slope @ away / 2), slope, self.peak.information)


@dataclass(frozen=True)
class _Within:
    """The surface for parameters that are confined to some directions."""

    surface: Surface
    directions: Floats

    def at(self, values: Floats) -> Point:
        point, axes = self.surface.at(self.directions @ values), self.directions
        return Point(values, point.value, point.slope @ axes, axes.T @ point.information @ axes)
