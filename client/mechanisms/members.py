"""The answers that are linked, and what weights do to them, in quick floating point."""

from collections import Counter
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Odd, so that no root of unity is -1, where a yes/no answer's transform is zero.
_LENGTHS = sorted(3**a * 5**b * 7**c for a in range(9) for b in range(4) for c in range(2))


class Member(NamedTuple):
    """A linked answer, which is reported as a set of `size` of its faces.

    A yes/no answer has one cell and two faces. Any other has a face for each cell.
    """

    cells: int = 1
    size: int = 1
    step: int = 1

    @property
    def faces(self) -> int:
        return max(self.cells, 2)

    @property
    def spare(self) -> int:
        """Sets that hold the true face are to those that miss it as `size` is to this."""
        return self.faces - self.size

    def rates(self, hit: Any) -> tuple[Any, Any]:
        """The chances that a true and a false cell are marked, from the chance of a hit."""
        return hit, (self.size - hit) / (self.faces - 1)


class Spectrum:
    """The Fourier transform of the distance of a response that is drawn by luck alone.

    That distance is a sum of independent terms, so their transforms multiply. `end` is its most.
    """

    def __init__(self, members: Counter[Member]) -> None:
        luck = np.array([[each.size / each.faces] for each in members])
        counts = np.array([*members.values()])
        steps = np.array([each.step for each in members])
        self.end = int(counts @ steps)
        self._length = next(length for length in _LENGTHS if length > self.end)
        turns = _roots(self._length)[np.outer(steps, range(self._length // 2 + 1)) % self._length]
        factors = luck + (1 - luck) * turns
        self._transform = (factors ** counts[:, None]).prod(axis=0)
        centred = luck * (1 - luck) * (1 - turns) / factors
        self._rows = np.vstack([np.ones(len(self._transform)), centred])
        self._luck, self._pairs = luck.ravel(), ~np.diag(counts < 2)

    def chances(self) -> Floats:
        """Of each distance."""
        return np.fft.irfft(self._transform, self._length)[: self.end + 1]

    def moments(self, weights: Floats) -> Floats:
        """The expected weight times the product of any two of 1 and each kind's hit less its luck.

        They are linear in the weights, and given up to one constant.
        """
        terms = self._transform * np.fft.rfft(weights, self._length).conj()
        terms[0] /= 2
        return np.asarray(((self._rows * terms) @ self._rows.T).real)

    def hits(self, moments: Floats) -> Floats:
        """Each kind's chance of a hit."""
        return np.asarray(self._luck + moments[0, 1:] / moments[0, 0])

    def least_signal(self, moments: Floats) -> Any:
        """For one table of moments or a stack of them. It is 0 where an answer is not heard."""
        mass, single, pairs = moments[..., :1, :1], moments[..., :1, 1:], moments[..., 1:, 1:]
        single = np.where(single > 1e-11 * mass, single, np.inf)
        signals = abs(mass * pairs) / (single * single.swapaxes(-1, -2))
        return signals.min(axis=(-1, -2), where=self._pairs, initial=np.inf)


@cache
def _roots(length: int) -> NDArray[np.complex128]:
    return np.exp(-2j * np.pi * np.arange(length) / length)
