"""Ways to measure a workload, the least-squares fit of each, and that fit's exact variance.

This is the matrix mechanism of Li, Hay, Rastogi, Miklau and McGregor, "Optimizing linear counting
queries under differential privacy" (2010). Each column has a basis in which both its factor's Gram
matrix and its total's are diagonal. In the product of those bases, least squares is one division
per coordinate, the coordinates' errors are uncorrelated, and coordinate 0 alone carries the total.
"""

import math
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from estimator.publishing.queries import Array, Factor, Marginal, Queries, along

_ZERO = 1e-10


class Basis(NamedTuple):
    vectors: Array  # Cells by coordinates.
    own: Array  # The diagonal of the factor's Gram matrix.
    total: Array  # The diagonal of the total's, which is zero after its first entry.

    @classmethod
    def of(cls, factor: Factor, size: int) -> "Basis":
        if factor is None:
            vectors = np.eye(size)
            own = np.ones(size)
        else:
            gram = factor.T.astype(float) @ factor
            values, vectors = np.linalg.eigh(gram + gram.mean())
            seen = values > _ZERO * values[-1]
            vectors = vectors[:, seen] / np.sqrt(values[seen])
            own = np.ones(seen.sum())
        # A Householder reflection turns the first coordinate toward the total.
        mirror = vectors.sum(0)
        mirror[0] += math.copysign(np.linalg.norm(mirror), mirror[0])
        vectors = vectors - 2 * np.outer(vectors @ mirror, mirror / (mirror @ mirror))
        total = np.zeros(len(own))
        total[0] = vectors[:, 0].sum() ** 2
        if factor is not None:
            share = np.sum((factor @ vectors[:, 0]) ** 2)
            own[0] = share if share > _ZERO else 0
        return cls(vectors, own, total)


def laplace_variance(scale: float) -> float:
    """Of discrete Laplace noise. The floor keeps weights finite where there is next to no noise."""
    return max(2 * math.exp(-1 / scale) / math.expm1(-1 / scale) ** 2, 1e-12)


@dataclass(frozen=True, eq=False)
class Strategy:
    """Measuring `measured` with noise of variance 1, in order to answer `workload`."""

    name: str
    measured: Queries
    workload: Queries

    @cached_property
    def bases(self) -> list[Basis]:
        return list(map(Basis.of, self.measured.factors, self.measured.shape))

    @property
    def total_per_unit(self) -> float:
        """The total of the cells when coordinate 0 is 1."""
        return math.prod(float(basis.vectors[:, 0].sum()) for basis in self.bases)

    def coordinates(self, answers: Array) -> Array:
        """The least-squares fit to each row of measured answers."""
        cubes = self.measured.spread(answers).reshape(len(answers), *self.measured.shape)
        fitted = along([basis.vectors.T for basis in self.bases], cubes) * self._variances
        flat: Array = fitted.reshape(len(answers), -1)
        return flat

    def counts(self, coordinates: Array) -> Array:
        cubes = coordinates.reshape(len(coordinates), *self._variances.shape)
        return along([basis.vectors for basis in self.bases], cubes).reshape(len(cubes), -1)

    @cached_property
    def variances(self) -> Array:
        """Each workload answer's variance in two rows: from the total's error, and the rest."""
        parts = np.zeros((2, self._variances.size))
        parts[0, 0], parts[1, 1:] = self._variances.flat[0], self._variances.ravel()[1:]
        cubes = parts.reshape(2, *self._variances.shape)
        found = [along(self.loadings(marginal), cubes) for marginal in self.workload.weights]
        return np.hstack([part.reshape(2, -1) for part in found])

    @cached_property
    def mean_variances(self) -> Array:
        return np.asarray(self.variances.mean(1))

    def loadings(self, marginal: Marginal) -> list[Array]:
        """For each column, how much of each coordinate's variance reaches each of its answers."""
        return [
            self._loadings[axis] if axis in marginal else basis.total[None]
            for axis, basis in enumerate(self.bases)
        ]

    @cached_property
    def _loadings(self) -> list[Array]:
        return [
            (basis.vectors if factor is None else factor @ basis.vectors) ** 2
            for factor, basis in zip(self.workload.factors, self.bases, strict=True)
        ]

    @cached_property
    def _variances(self) -> Array:
        """Of each coordinate. One that is not measured is in no answer, and is left at zero."""
        shape = [len(basis.own) for basis in self.bases]
        precision = np.zeros(math.prod(shape))
        for marginal, weight in self.measured.weights.items():
            diagonals = [b.own if a in marginal else b.total for a, b in enumerate(self.bases)]
            precision += reduce(np.kron, diagonals, np.array([float(weight) ** 2]))
        return (1 / np.where(precision > 0, precision, math.inf)).reshape(shape)


def direct(workload: Queries) -> Strategy:
    return Strategy("direct", workload, workload)


def histogram(workload: Queries) -> Strategy:
    columns = range(len(workload.shape))
    measured = Queries(workload.shape, (None,) * len(columns), {tuple(columns): 1})
    return Strategy("histogram", measured, workload)
