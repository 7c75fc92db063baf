"""A plan's errors, worked out from the plan alone: no records are read and nothing is spent."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from client.errors import names
from estimator.output.result import Row
from estimator.publishing.optimise import optimised
from estimator.publishing.plan import Plan, Table
from estimator.publishing.queries import Array
from estimator.publishing.strategy import Strategy, direct, histogram, laplace_variance

# Standard errors that hold 95% of Laplace noise. Sums of it need fewer, down to the normal 1.96.
MARGIN = math.log(20) / math.sqrt(2)


@dataclass(frozen=True, eq=False)
class TableDesign:
    """One table, measured by one strategy with an epsilon for each level."""

    table: Table
    strategy: Strategy
    epsilons: list[Fraction]
    max_records: int

    @property
    def sensitivity(self) -> int:
        return self.strategy.measured.sensitivity * self.max_records

    def noise_variances(self) -> list[Array]:
        """For each level, a row for each place: the variance of its total's noise, and the rest."""
        found = []
        for level, epsilon in zip(self.table.geography.levels, self.epsilons, strict=True):
            each = laplace_variance(self.sensitivity / float(epsilon)) if epsilon else math.inf
            variances = np.full((len(level.places), 2), each)
            variances[np.isfinite(level.totals), 0] = 0
            found.append(variances)
        return found

    @cached_property
    def _reconciled(self) -> list[Array]:
        noise = self.noise_variances()
        return self.table.geography.reconcile(list(map(np.zeros_like, noise)), noise)[1]

    def standard_errors(self) -> list[Array]:
        """For each level, of each place's counts."""
        return [np.sqrt(places @ self.strategy.variances) for places in self._reconciled]

    def _place_rmses(self) -> list[Array]:
        return [np.sqrt(places @ self.strategy.mean_variances) for places in self._reconciled]

    @property
    def level_rmses(self) -> list[float]:
        return [_root_mean_square(places) for places in self._place_rmses()]

    @property
    def rmse(self) -> float:
        return _root_mean_square(np.concatenate(self._place_rmses()))


def divide(
    epsilon: Fraction, tables: Sequence[Table], by_table: Iterable[float], by_level: Sequence[float]
) -> list[list[Fraction]]:
    """Each table's epsilon at each of its levels. They add up to `epsilon` exactly."""
    return [
        _in_proportion(part, by_level[: len(table.geography.levels)])
        for table, part in zip(tables, _in_proportion(epsilon, by_table), strict=True)
    ]


class Forecast:
    """What a plan would achieve. Errors are in counts, before counts are made whole and >= 0.

    Parameters
    ----------
    plan : Plan
        What `load_plan` returns. No record is read, and nothing is spent.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.epsilon = plan.epsilon - plan.model_epsilon
        shares = divide(self.epsilon, plan.tables, plan.table_shares, plan.level_shares)
        self.candidates = [
            [
                TableDesign(table, make(table.workload), epsilons, plan.entry.max_records)
                for make in (direct, histogram, optimised)
            ]
            for table, epsilons in zip(plan.tables, shares, strict=True)
        ]
        # In a tie, the simpler strategy wins.
        self.chosen = [
            min((b, a, c), key=lambda design: float(f"{design.rmse:.6g}"))
            for a, b, c in self.candidates
        ]

    def strategies(self) -> list[Row]:
        """Rows of table, strategy, rmse, chosen."""
        return [
            {
                "table": d.table.name,
                "strategy": d.strategy.name,
                "rmse": d.rmse,
                "chosen": d is best,
            }
            for designs, best in zip(self.candidates, self.chosen, strict=True)
            for d in designs
        ]

    def warnings(self) -> list[str]:
        """What to change before spending anything, judged from the sizes that the plan declares."""
        found = []
        if self.plan.epsilon > 10:
            found.append(f"An epsilon of {float(self.plan.epsilon):g} protects next to nothing.")
        sizes = declared_sizes(self.plan)
        for design in self.chosen:
            table, workload = design.table, design.table.workload
            even = workload.answer(np.full((1, workload.cells), 1 / workload.cells))
            found += low_signal_to_noise(
                design, (size[:, None] * even for size in sizes), "declared sizes"
            )
            found += shortfalls(design)
            if wider := [t.name for t in self.plan.tables if {*table.columns} < {*t.columns}]:
                found.append(
                    f"Table {table.name!r} overlaps {wider[0]!r}. As `marginals` of one table they "
                    "would share their measurements and agree with each other."
                )
        return found


def declared_sizes(plan: Plan) -> list[Array]:
    """Each place's public total, or an even share of what its parent has left. NaN if unknown."""
    top, *rest = plan.geography.levels
    expected = math.nan if plan.entry.size is None else plan.entry.size
    sizes = [np.where(np.isnan(top.totals), expected, top.totals)]
    for level in rest:
        unknown = np.isnan(level.totals)
        left = np.maximum(sizes[-1] - level.sum_up(np.nan_to_num(level.totals)), 0)
        each = left / np.maximum(level.sum_up(unknown.astype(int)), 1)
        sizes.append(np.where(unknown, each[level.parents], level.totals))
    return sizes


def shortfalls(design: TableDesign) -> list[str]:
    table = design.table
    figures = zip(table.geography.levels, design.level_rmses, table.targets, strict=True)
    return [
        f"Table {table.name!r} has an RMSE of {rmse:.3g} at level {level.name!r}, "
        f"where the plan asks for {target:g}."
        for level, rmse, target in figures
        if rmse > target
    ]


def low_signal_to_noise(design: TableDesign, counts: Iterable[Array], source: str) -> list[str]:
    """Advice where most of a place's counts are below their margins. They are never true counts."""
    table = design.table
    levels = table.geography.levels
    pairs = zip(design.standard_errors(), counts, strict=False)
    faint = [np.mean(count < MARGIN * se - 1e-3, axis=1) > 0.5 for se, count in pairs]
    found = []
    for depth, level in enumerate(levels):
        if not (places := np.flatnonzero(faint[depth])).size:
            continue
        where = f" in {places.size:,} of {len(level.places):,} places at level {level.name!r}"
        where += f" ({names((level.places[place] for place in places), most=5)})"
        advice = "It needs wider categories or more epsilon."
        for above in range(depth - 1, -1, -1):
            places = levels[above + 1].parents[places]
            if not faint[above][places].any():
                advice = f"Use level {levels[above].name!r} there."
                break
        found.append(
            f"Table {table.name!r} has more noise than signal{where if depth else ''}: "
            f"going by the {source}, most counts are below their margins of error. {advice}"
        )
    return found


def _in_proportion(epsilon: Fraction, shares: Iterable[float]) -> list[Fraction]:
    exact = list(map(Fraction, shares))
    whole = sum(exact)
    return [epsilon * share / whole for share in exact]


def _root_mean_square(values: Array) -> float:
    return math.sqrt(np.mean(values**2))
