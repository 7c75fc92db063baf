"""All the noise in a release. It comes from OpenDP's exact samplers, which take no seed.

Only integers are noised, so there are no floating-point gaps for a value to show through. Each
scale is settled by asking OpenDP's own privacy map, and comparing its answer exactly.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from client.errors import Refusal
from estimator.publishing.composition import largest
from estimator.publishing.queries import Array

_WIDEST = 2.0**56  # Noise of this scale all but never reaches the end of a 64-bit integer.


def opendp() -> Any:
    try:
        # Its prelude would also import scikit-learn and Polars, wherever they are installed.
        import opendp.combinators
        import opendp.domains
        import opendp.measurements
        import opendp.metrics
        import opendp.mod
    except ImportError:
        raise Refusal(
            "Publishing needs OpenDP, which comes with the `publish` extra. "
            'Run: pip install opendp, or in twocoin\'s folder: pip install ".[publish]"'
        ) from None
    opendp.mod.enable_features("contrib")
    return opendp


def _integers() -> Any:
    domains = opendp().domains
    return domains.vector_domain(domains.atom_domain(T="i64"))


def laplace(sensitivity: int, epsilon: Fraction) -> Any:
    """OpenDP's measurement of integers that one person moves by `sensitivity` in all, at most."""
    dp = opendp()
    make = partial(dp.measurements.make_laplace, _integers(), dp.metrics.l1_distance(T="i64"))
    scale = float(sensitivity / epsilon)
    if scale > _WIDEST:
        raise Refusal("A table's share of epsilon is so small that it would be nothing but noise.")
    while Fraction((measurement := make(scale)).map(sensitivity)) > epsilon:
        scale = math.nextafter(scale, math.inf)
    return measurement


def measure(measurement: Callable[[Any], Any], integers: Array) -> Array:
    noisy = measurement(np.ascontiguousarray(integers, np.int64).ravel())
    return np.array(noisy, float).reshape(integers.shape)


class Gaussian:
    """Discrete Gaussian noise for `uses` vectors of integers, within (epsilon, delta) in all.

    One person moves each vector by at most `sensitivity` in length. The uses compose under
    zero-concentrated privacy, which allows each vector to depend on the noisy ones before it.
    """

    def __init__(self, sensitivity: int, uses: int, epsilon: Fraction, delta: Fraction) -> None:
        dp = opendp()
        make = partial(dp.measurements.make_gaussian, _integers(), dp.metrics.l2_distance(T="f64"))

        def loss(scale: float) -> float:
            composed = dp.combinators.make_composition([make(scale)] * uses)
            profile = dp.combinators.make_zCDP_to_approxDP(composed).map(float(sensitivity))
            return float(profile.epsilon(math.nextafter(float(delta), 0)))

        self.scale = 1 / largest(lambda x: loss(1 / x) <= epsilon, 1 / _WIDEST, 1 / 2**20, 16)
        self.epsilon = loss(self.scale)
        if self.epsilon > epsilon:
            raise Refusal("The model's share of epsilon is so small that it would be only noise.")
        self._measurement, self._left = make(self.scale), uses

    def __call__(self, integers: Array) -> Array:
        if not self._left:
            raise RuntimeError("This noise was calibrated for fewer uses.")
        self._left -= 1
        return measure(self._measurement, integers)
