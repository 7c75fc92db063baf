"""Which rows of a survey's breakdowns get no figure.

That depends on the counts and never on the request, so that no requests can be combined.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations

from client.errors import Refusal
from estimator.data.tally import Tally
from estimator.inference.suppression import Suppression

TOO_FEW = "too few reports"
REVEALING = "would reveal a smaller group"

Hidden = dict[str | None, str]
"""The labels of rows that get no figure, each with the reason. None is the whole sample."""

_Breakdown = tuple[str, tuple[str, ...]]


class Withheld(Refusal):
    """What this reader cannot have, as it could single out fewer than `min_group` reports."""


class Breakdowns:
    """`ways` holds, for each choice about busy reports, the places of the `cells` that it uses.

    The first way is the default. Coarse breakdowns are decided first, and so lose least to others.
    With `stages`, all the breakdowns by one list of names are decided before those by the next.
    """

    def __init__(
        self,
        cells: Sequence[Tally],
        groups: Sequence[str],
        ways: Mapping[str, Sequence[int]],
        least: int,
        stages: Sequence[Sequence[str]] = (),
    ) -> None:
        self._cells, self._ways, self._least = cells, ways, least
        # A group whose reports all have one label adds nothing.
        self._names = [name for name in groups if len({cell.groups[name] for cell in cells}) > 1]
        self._refused: dict[_Breakdown, list[tuple[int, list[int]]]] = {}
        self._deciding = self._decide(stages or [groups])

    def hidden(self, way: str, groups: Sequence[str], *, every_row: bool = False) -> Hidden:
        """In the breakdown by these groups, or with none in the whole sample."""
        if all(cell.n >= self._least for cell in self._cells):
            return {}
        wanted = way, tuple(name for name in self._names if name in groups)
        while wanted not in self._refused:
            next(self._deciding)
        hidden: Hidden = {}
        for size, row in self._rows(*wanted) if every_row else self._refused[wanted]:
            label = " / ".join(self._cells[row[0]].groups[name] for name in groups)
            hidden[label or None] = TOO_FEW if size < self._least else REVEALING
        return hidden

    def hides_more_than(self, coarser: "Breakdowns") -> bool:
        """Whether it withholds a row that these, of the same reports in larger cells, show."""
        return any(
            self.hidden(*breakdown).keys() - coarser.hidden(*breakdown).keys()
            for breakdown in self._crossings(coarser._names)
        )

    def _decide(self, stages: Sequence[Sequence[str]]) -> Iterator[None]:
        """One more breakdown at each step, of all that can be asked for."""
        table = Suppression([cell.n for cell in self._cells], self._least)
        for breakdown in chain.from_iterable(map(self._crossings, stages)):
            if breakdown not in self._refused:
                rows = self._rows(*breakdown)
                self._refused[breakdown] = [each for each in rows if not table.allows(each[1])]
                yield

    def _crossings(self, groups: Sequence[str]) -> Iterator[_Breakdown]:
        names = [name for name in self._names if name in groups]
        for way in self._ways:
            for count in range(len(names) + 1):
                yield from ((way, some) for some in combinations(names, count))

    def _rows(self, way: str, groups: Sequence[str]) -> list[tuple[int, list[int]]]:
        """Each row's size and cells, largest first, so the next smallest covers a small one."""
        rows: dict[tuple[str, ...], list[int]] = {}
        for place in self._ways[way]:
            labels = self._cells[place].groups
            rows.setdefault(tuple(labels[name] for name in groups), []).append(place)
        sized = [(sum(self._cells[place].n for place in row), row) for row in rows.values()]
        return sorted(sized, reverse=True)
