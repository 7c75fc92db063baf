"""Cell suppression: which totals can be shown, so that no arithmetic on them isolates a few people.

Reports lie in cells, and every figure comes from the total of some cells. Whatever can be worked
out from several figures is a linear combination of their totals. So the rule is that no such
combination may rest on fewer than `least` reports.

Call a set of cells a basis when only the zero combination leaves all of them out. If the reports
can be dealt into `least` hands, each with a report from every cell of some basis, then every
combination takes in a report from each hand. A total is shown only if the hands can be extended
to cover it. That is never unsafe. It hides no more than it must within one breakdown, and may
hide a little more where breakdowns cross.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from estimator.inference.share import Floats

_ZERO = 1e-9


class _Hands(NamedTuple):
    """This many hands have the same basis: each cell of it, with its row of the echelon form."""

    copies: float
    basis: list[tuple[int, Floats]]

    def remainder(self, total: Floats) -> Floats:
        """The part of a total that those shown before it do not give."""
        for cell, row in self.basis:
            if abs(total[cell]) > _ZERO:
                total = total - total[cell] * row
        return total


class Suppression:
    """Decides on one total after another, so ask first for those that matter most.

    >>> table = Suppression([500, 400, 2], least=5)
    >>> [table.allows(cells) for cells in ([0, 1, 2], [0], [1], [2])]
    [True, True, False, False]
    """

    def __init__(self, sizes: ArrayLike, least: int) -> None:
        self._sizes, self._least = np.asarray(sizes), least
        self._undealt = np.where(self._sizes < least, self._sizes, np.inf)
        self._hands = [_Hands(least, [])]
        self._all_large = bool(np.isinf(self._undealt).all())

    def allows(self, cells: Sequence[int]) -> bool:
        """Whether the total of these cells can be shown too. If so, it counts as shown."""
        if self._all_large:
            return True
        if self._sizes[cells].sum() < self._least:
            return False
        total = np.zeros(len(self._sizes))
        total[cells] = 1
        undealt, extended = self._undealt.copy(), []
        for hands in self._hands:
            remainder, wanted = hands.remainder(total), hands.copies
            if not (useful := np.abs(remainder) > _ZERO).any():
                return True
            while wanted:
                cell = int(np.where(useful, undealt, -1).argmax())
                if not (dealt := min(wanted, undealt[cell])):
                    return False
                extended.append(_Hands(dealt, [*hands.basis, (cell, remainder / remainder[cell])]))
                undealt[cell] -= dealt
                wanted -= dealt
        self._undealt, self._hands = undealt, extended
        return True
