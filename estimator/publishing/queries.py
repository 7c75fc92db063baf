"""Sets of counting queries over a table's cells, kept as Kronecker products.

A table's cells are the combinations of its columns' categories. Each column has a small matrix of
the counts asked along it, and a marginal crosses some columns' matrices and sums over the others.
The counts to publish (the workload) and the counts to measure (a strategy) both have this form, so
no matrix over all the cells is ever built. See McKenna, Miklau, Hay and Machanavajjhala,
"Optimizing error of high-dimensional statistical queries under differential privacy" (2018).
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Marginal = tuple[int, ...]
Factor = Array | None  # None is the identity.


def along(matrices: Sequence[Any], cubes: Array) -> Array:
    """Applies a matrix along each axis after the first, which runs over places."""
    for axis, matrix in enumerate(matrices, 1):
        if matrix is not None:
            cubes = np.moveaxis(cubes, axis, 0)
            rows = matrix @ cubes.reshape(len(cubes), -1)
            cubes = np.moveaxis(rows.reshape(-1, *cubes.shape[1:]), 0, axis)
    return cubes


class _Steps:
    """A factor as the few places where each row changes, to be applied to cumulative sums."""

    def __init__(self, factor: Array, *, transposed: bool = False) -> None:
        from scipy import sparse

        steps = sparse.csr_array(-np.diff(factor, append=0))
        self._steps, self._transposed = steps.T if transposed else steps, transposed

    def __matmul__(self, rows: Array) -> Any:
        if self._transposed:
            return (self._steps @ rows)[::-1].cumsum(0)[::-1]
        return self._steps @ rows.cumsum(0)


@dataclass(frozen=True, eq=False)
class Queries:
    """Marginals, each with a whole-number weight, over factors of whole numbers that are >= 0.

    >>> cumulative = Queries((3,), (np.tri(3, dtype=int),), {(0,): 1})
    >>> cumulative.answer(np.array([[5, 1, 2]])), cumulative.sensitivity
    (array([[5, 6, 8]]), 3)
    """

    shape: tuple[int, ...]
    factors: tuple[Factor, ...]
    weights: Mapping[Marginal, int]

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def spans(self) -> dict[Marginal, slice]:
        """Where each marginal lies among the answers."""
        ends = np.cumsum([0, *(math.prod(self._shape_of(marginal)) for marginal in self.weights)])
        return dict(zip(self.weights, map(slice, ends[:-1], ends[1:]), strict=True))

    @property
    def size(self) -> int:
        return int(max(span.stop for span in self.spans.values()))

    @cached_property
    def sensitivity(self) -> int:
        """The most that one record changes the answers, summed: the largest column sum."""
        most = [1 if factor is None else int(factor.sum(0).max()) for factor in self.factors]
        return sum(w * math.prod(most[axis] for axis in kept) for kept, w in self.weights.items())

    def answer(self, counts: Array) -> Array:
        """A row of answers for each row of cell counts. Integers give exact integers."""
        cubes = counts.reshape(len(counts), *self.shape)
        parts = []
        for marginal, weight in self.weights.items():
            summed = tuple(axis + 1 for axis in range(len(self.shape)) if axis not in marginal)
            part = along([self._steps[axis] for axis in marginal], cubes.sum(summed))
            parts.append(weight * part.reshape(len(counts), -1))
        return np.hstack(parts)

    def spread(self, answers: Array) -> Array:
        """The transpose of `answer`: each cell gets the sum of the answers that count it."""
        cubes = np.zeros((len(answers), *self.shape))
        for marginal, weight in self.weights.items():
            part = answers[:, self.spans[marginal]].reshape(-1, *self._shape_of(marginal))
            kept = [steps if axis in marginal else None for axis, steps in enumerate(self._back)]
            cubes += weight * along(kept, part)
        return cubes.reshape(len(answers), -1)

    def counting(self) -> Iterator[Array]:
        """For each cell in turn, the positions of the answers that count it."""
        shapes = {marginal: self._shape_of(marginal) for marginal in self.weights}
        rows = [
            np.arange(size)[:, None] if factor is None else list(map(np.flatnonzero, factor.T))
            for size, factor in zip(self.shape, self.factors, strict=True)
        ]
        for cell in np.ndindex(self.shape):
            found = []
            for marginal, shape in shapes.items():
                positions = np.zeros(1, int)
                for axis in marginal:
                    positions = (positions[:, None] * shape[axis] + rows[axis][cell[axis]]).ravel()
                found.append(positions + self.spans[marginal].start)
            yield np.concatenate(found)

    @cached_property
    def _steps(self) -> list[_Steps | None]:
        return [None if factor is None else _Steps(factor) for factor in self.factors]

    @cached_property
    def _back(self) -> list[_Steps | None]:
        return [None if each is None else _Steps(each, transposed=True) for each in self.factors]

    def _shape_of(self, marginal: Marginal) -> tuple[int, ...]:
        return tuple(
            1 if axis not in marginal else size if factor is None else len(factor)
            for axis, (size, factor) in enumerate(zip(self.shape, self.factors, strict=True))
        )
