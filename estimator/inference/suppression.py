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

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

_ZERO = 1e-9

_Combination = dict[int, float]
"""The cells that it takes in, which are few of many, each with its coefficient."""


@dataclass
class _Hands:
    """This many hands have the same basis: its cells, each with its row of the reduced form."""

    copies: float
    basis: dict[int, _Combination]

    def remainder(self, cells: Sequence[int]) -> _Combination:
        """The part of these cells' total that those shown before it do not give."""
        total = defaultdict(float, dict.fromkeys(cells, 1.0))
        for cell in self.basis.keys() & cells:
            for other, value in self.basis[cell].items():
                total[other] -= value
        return {cell: value for cell, value in total.items() if abs(value) > _ZERO}

    def split_off(self, copies: float) -> "_Hands":
        if copies == self.copies:
            return self
        self.copies -= copies
        return _Hands(copies, {cell: row.copy() for cell, row in self.basis.items()})

    def take(self, cell: int, remainder: _Combination) -> None:
        own = {other: value / remainder[cell] for other, value in remainder.items()}
        for row in [row for row in self.basis.values() if cell in row]:
            times = row[cell]
            for other, value in own.items():
                row[other] = left = row.get(other, 0.0) - times * value
                if -_ZERO < left < _ZERO:
                    del row[other]
        self.basis[cell] = own


class Suppression:
    """Decides on one total after another, so ask first for those that matter most.

    >>> table = Suppression([500, 400, 2], least=5)
    >>> [table.allows(cells) for cells in ([0, 1, 2], [0], [1], [2])]
    [True, True, False, False]
    """

    def __init__(self, sizes: Sequence[int], least: int) -> None:
        self._sizes, self._least = sizes, least
        self._undealt = [size if size < least else math.inf for size in sizes]
        self._hands = [_Hands(least, {})]
        self._all_large = all(size >= least for size in sizes)

    def allows(self, cells: Sequence[int]) -> bool:
        """Whether the total of these cells can be shown too. If so, it counts as shown."""
        if self._all_large:
            return True
        if sum(self._sizes[cell] for cell in cells) < self._least:
            return False
        undealt, deals = self._undealt.copy(), []
        for hands in self._hands:
            remainder, wanted = hands.remainder(cells), hands.copies
            if not remainder:
                return True
            while wanted:
                # Any large cell serves as well as another, and the total's own keep the rows short.
                large = [c for c in cells if c in remainder and undealt[c] == math.inf]
                cell = large[0] if large else max(sorted(remainder), key=undealt.__getitem__)
                if not (dealt := min(wanted, undealt[cell])):
                    return False
                deals.append((hands, dealt, cell, remainder))
                undealt[cell] -= dealt
                wanted -= dealt
        self._undealt, self._hands = undealt, []
        for hands, dealt, cell, remainder in deals:
            self._hands.append(hands.split_off(dealt))
            self._hands[-1].take(cell, remainder)
        return True
