"""Places within places, their public totals, and making their noisy counts add up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from client.errors import Refusal, nearest
from estimator.publishing.columns import check_distinct
from estimator.publishing.queries import Array


@dataclass(frozen=True, eq=False)
class Level:
    """Places are in the order of their parents, so each parent's children are one run."""

    name: str
    places: list[str]
    parents: Array  # Positions in the level above.
    totals: Array  # NaN where no total is public.

    @cached_property
    def firsts(self) -> Array:
        """Where each parent's children start."""
        return np.flatnonzero(np.diff(self.parents, prepend=-1))

    def sum_up(self, values: Array) -> Array:
        """A row for each parent, from a row for each place."""
        sums: Array = np.add.reduceat(values, self.firsts)
        return sums


@dataclass(frozen=True, eq=False)
class Geography:
    """Levels from the whole, which is one place, down to the finest."""

    levels: Sequence[Level]

    @classmethod
    def of(cls, names: Sequence[str], places: Any, totals: Mapping[str, Mapping[str, int]]) -> Self:
        """`places` nests tables, one for each level between the first and the last, then a list."""
        for name in totals.keys() - names:
            raise Refusal(f"totals name an unknown level {name!r}. {nearest(name, names[1:])}")
        levels, found = [], [(0, names[0], places)]
        for depth, name in enumerate(names):
            if depth:
                found = _children([inner for *_, inner in found], name, depth == len(names) - 1)
            labels, public = [label for _, label, _ in found], totals.get(name, {})
            check_distinct(labels)
            for label in public.keys() - labels:
                raise Refusal(f"totals name an unknown {name} {label!r}. {nearest(label, labels)}")
            known = np.array([public.get(label, np.nan) for label in labels], float)
            levels.append(Level(name, labels, np.array([parent for parent, *_ in found]), known))
        return cls(_with_implied_totals(levels))

    def down_to(self, depth: int) -> "Geography":
        return Geography(self.levels[:depth])

    def sums(self, finest: Array) -> list[Array]:
        """Every level's rows, from the finest level's."""
        rows = [finest]
        for level in self.levels[:0:-1]:
            rows.insert(0, level.sum_up(rows[0]))
        return rows

    def ancestors(self) -> list[Array]:
        """For each level, the place there that holds each of the finest places."""
        found = [np.arange(len(self.levels[-1].places))]
        for level in self.levels[:0:-1]:
            found.insert(0, level.parents[found[0]])
        return found

    def pools(self) -> list[tuple[Array, int]]:
        """Disjoint sets of finest places and what each must hold for all public totals to."""
        pools: list[tuple[Array, int]] = []
        taken = np.zeros(len(self.levels[-1].places), bool)
        held = np.zeros(len(taken))  # Each pool's total, at its first place.
        for level, owners in zip(self.levels[::-1], self.ancestors()[::-1], strict=True):
            for place in np.flatnonzero(np.isfinite(level.totals)):
                start, stop = np.searchsorted(owners, [place, place + 1])
                if (free := start + np.flatnonzero(~taken[start:stop])).size:
                    held[free[0]] = level.totals[place] - held[start:stop].sum()
                    taken[free] = True
                    pools.append((free, int(held[free[0]])))
        return pools

    def reconcile(
        self, noisy: Sequence[Array], variances: Sequence[Array]
    ) -> tuple[list[Array], list[Array]]:
        """The least-squares values that add up, and their variances, in one pass up and one down.

        Each level has a row for each place, and each column is a separate problem. A variance of
        0 marks a public figure, and of infinity one that was not measured. The method is from Hay,
        Rastogi, Miklau and Suciu, "Boosting the accuracy of differentially private histograms
        through consistency" (2010).
        """
        best, spread, below = list(noisy), list(variances), {}
        for depth in range(len(self.levels) - 1, 0, -1):
            level, above = self.levels[depth], depth - 1
            sums, doubt = below[depth] = level.sum_up(best[depth]), level.sum_up(spread[depth])
            trust = _ratio(doubt, doubt + variances[above])
            best[above] = sums + trust * (noisy[above] - sums)
            spread[above] = doubt * (1 - trust)
        for depth, level in enumerate(self.levels[1:], 1):
            sums, doubt = below[depth]
            part = _ratio(spread[depth], doubt[level.parents])
            best[depth] = best[depth] + part * (best[depth - 1] - sums)[level.parents]
            learned = part**2 * (doubt - spread[depth - 1])[level.parents]
            spread[depth] = np.maximum(spread[depth] - learned, 0)
        return best, spread


def _ratio(top: Array, bottom: Array) -> Array:
    ratio: Array = np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
    return ratio


def _children(contents: Sequence[Any], level: str, last: bool) -> list[tuple[int, str, Any]]:
    found = []
    for parent, inner in enumerate(contents):
        if not inner or not isinstance(inner, list if last else dict):
            form = "list" if last else "table"
            raise Refusal(f"places must give a {form} of at least one {level}, not {inner!r:.60}")
        for label in inner:
            if isinstance(label, bool) or not isinstance(label, str | int) or label == "":
                raise Refusal(f"{label!r:.60} is not the name of a {level}")
            found.append((parent, str(label), inner[label] if isinstance(inner, dict) else None))
    return found


def _with_implied_totals(levels: list[Level]) -> list[Level]:
    """Fills in the totals that follow from their children's, and refuses any that cannot hold."""
    least = np.nan_to_num(levels[-1].totals)
    for level, above in zip(levels[:0:-1], levels[-2::-1], strict=True):
        implied, least = level.sum_up(level.totals), level.sum_up(least)
        for place in np.flatnonzero((above.totals < least) | (above.totals > implied)):
            raise Refusal(
                f"the total of {above.places[place]!r} is {above.totals[place]:,.0f}, but the "
                f"totals of the places in it come to {least[place]:,.0f}"
            )
        np.copyto(above.totals, implied, where=np.isfinite(implied))
        least = np.fmax(least, above.totals)
    return levels
