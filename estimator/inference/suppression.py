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

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Sequence

# Arithmetic is modulo a prime, so it is exact: rounding errors grow until they pass for reports.
_PRIME = 2**61 - 1

_Combination = dict[int, int]
"""The cells that it takes in, which are few of many, each with its coefficient."""


class _Basis:
    """Cells, each with its row of the reduced echelon form of the totals that were shown."""

    def __init__(self, rows: dict[int, _Combination]) -> None:
        self.rows = {cell: row.copy() for cell, row in rows.items()}

    def remainder(self, total: _Combination) -> _Combination:
        """The part of a total that those shown before it do not give."""
        left = defaultdict(int, total)
        for cell in self.rows.keys() & total.keys():
            times = total[cell]
            for other, value in self.rows[cell].items():
                left[other] -= times * value
        return {cell: value % _PRIME for cell, value in left.items() if value % _PRIME}

    def add(self, cell: int, remainder: _Combination) -> None:
        inverse = pow(remainder[cell], -1, _PRIME)
        own = {other: value * inverse % _PRIME for other, value in remainder.items()}
        for row in [row for row in self.rows.values() if cell in row]:
            times = row[cell]
            for other, value in own.items():
                row[other] = left = (row.get(other, 0) - times * value) % _PRIME
                if not left:
                    del row[other]
        self.rows[cell] = own


class Suppression:
    """Decides on one total after another, so ask first for those that matter most.

    A large cell has a report for every hand, so the hands differ only in their small cells.
    The first hand's basis is kept whole, and of each the part that is in small cells alone.

    >>> table = Suppression([500, 400, 2], least=5)
    >>> [table.allows(cells) for cells in ([0, 1, 2], [0], [1], [2])]
    [True, True, False, False]
    """

    def __init__(self, sizes: Sequence[int], least: int) -> None:
        self._sizes, self._least = sizes, least
        self._undealt = {cell: size for cell, size in enumerate(sizes) if size < least}
        self._whole = _Basis({})
        self._hands = {_Basis({}): least}  # Each basis, with the number of hands that have it.

    def allows(self, cells: Sequence[int]) -> bool:
        """Whether the total of these cells can be shown too. If so, it counts as shown."""
        if not self._undealt:
            return True
        if self._reports(cells) < self._least:
            return False
        if not (remainder := self._whole.remainder(dict.fromkeys(cells, 1))):
            return True
        # Any large cell serves. The total's own come first, which keeps the rows short.
        for cell in remainder:
            if cell not in self._undealt:
                self._whole.add(cell, remainder)
                return True
        return self._reports(remainder) >= self._least and self._deal(remainder)

    def _reports(self, cells: Iterable[int]) -> int:
        return sum(self._sizes[cell] for cell in cells)

    def _deal(self, total: _Combination) -> bool:
        """Give every hand a report of one more small cell, if there are enough."""
        undealt, deals = ChainMap({}, self._undealt), []
        for basis, wanted in self._hands.items():
            remainder = basis.remainder(total)
            while wanted:
                cell = max(sorted(remainder), key=undealt.__getitem__)
                if not (dealt := min(wanted, undealt[cell])):
                    return False
                undealt[cell] -= dealt
                wanted -= dealt
                deals.append((_Basis(basis.rows) if wanted else basis, dealt, cell, remainder))
        self._undealt.update(undealt.maps[0])
        self._hands = {basis: dealt for basis, dealt, _, _ in deals}
        for basis, _, cell, remainder in [*deals, (self._whole, *deals[0][1:])]:
            basis.add(cell, remainder)
        return True
