"""Dividing a release's epsilon among tables and levels, against the accuracy that the plan asks."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import numpy as np

from estimator.output.result import Row
from estimator.publishing.composition import largest
from estimator.publishing.forecast import Forecast, TableDesign, divide
from estimator.publishing.queries import Array


@dataclass(frozen=True)
class Allocation:
    name: str
    forecast: Forecast
    by_table: list[float]
    by_level: list[float]

    def designs(self, times: float = 1) -> list[TableDesign]:
        """The plan's chosen strategies under these shares, with `times` the epsilon."""
        epsilon, tables = self.forecast.epsilon * Fraction(times), self.forecast.plan.tables
        parts = divide(epsilon, tables, self.by_table, self.by_level)
        return [replace(d, epsilons=e) for d, e in zip(self.forecast.chosen, parts, strict=True)]

    @property
    def has_targets(self) -> bool:
        return any(target > 0 for table in self.forecast.plan.tables for target in table.targets)

    def error_ratios(self, times: float = 1) -> Array:
        """Each table's worst ratio of RMSE to target. With no target anywhere, its worst RMSE."""
        default = math.inf if self.has_targets else 1
        return np.array([
            np.max(design.level_rmses / np.nan_to_num(design.table.targets, nan=default))
            for design in self.designs(times)
        ])  # fmt: skip

    def rows(self) -> list[Row]:
        return [
            {
                "allocation": self.name,
                "table": design.table.name,
                "level": level.name,
                "epsilon": float(epsilon),
                "rmse": rmse,
                "target": target if target > 0 else None,
                "met": rmse <= target if target > 0 else None,
            }
            for design in self.designs()
            for level, epsilon, rmse, target in zip(
                design.table.geography.levels,
                design.epsilons,
                design.level_rmses,
                design.table.targets,
                strict=True,
            )
        ]

    def summary(self) -> str:
        plan, worst = self.forecast.plan, self.error_ratios().max()
        shares = f"table shares {_listed(self.by_table)}"
        if len(self.by_level) > 1:
            shares += f"; level shares {_listed(self.by_level)}"
        verdict = f"the worst RMSE is {worst:.3g}"
        if self.has_targets:
            times = 1 / largest(lambda less: self.error_ratios(1 / less).max() <= 1, 1e-9, 1e9, 18)
            verdict = (
                f"{'meets' if worst <= 1 else 'misses'} the accuracy asked for, "
                f"which takes an epsilon of about {float(plan.epsilon) * times:.3g}"
            )
        return f"Allocation {self.name!r} ({shares}): {verdict}."

    def balanced(self, rounds: int) -> Self:
        """With shares moved between tables until they are equally far from their targets.

        A table with no target keeps its share, and so does the model.
        """
        shares = np.array(self.by_table)
        for _ in range(rounds):
            error_ratios = replace(self, by_table=list(shares)).error_ratios()
            if (free := error_ratios > 0).sum() < 2:
                break
            wanted = np.maximum(shares[free] * error_ratios[free], 1e-6)
            shares[free] = wanted * shares[free].sum() / wanted.sum()
        return replace(self, by_table=list(shares))


def allocations(forecast: Forecast) -> list[Allocation]:
    """Compare ways to divide a release's epsilon among its tables and levels.

    Parameters
    ----------
    forecast : Forecast
        That of the plan whose epsilon is to be divided.

    Returns
    -------
    list of Allocation
        The plan's own shares, equal shares, and shares fitted to lessen the worst ratio of error to
        target. Each has `rows()` and a `summary()`. It is empty if the plan has no table.
    """
    if not (tables := forecast.plan.table_shares):
        return []
    levels = forecast.plan.level_shares
    own = Allocation("plan", forecast, tables, levels)
    even = [sum(tables) / len(tables)] * len(tables)
    equal = Allocation("equal", forecast, even, [1.0] * len(levels))
    best = min([own, equal, _fitted(own)], key=lambda each: each.error_ratios().max())
    return [own, equal, replace(best, name="fitted")]


def _fitted(own: Allocation) -> Allocation:
    def given(logs: Array, rounds: int = 1) -> Allocation:
        return replace(own, by_level=[*np.exp(np.clip(logs, -5, 5)), 1.0]).balanced(rounds)

    logs = np.zeros(len(own.by_level) - 1)
    if logs.size:
        from scipy.optimize import minimize

        simplex = np.vstack([logs, -np.eye(logs.size)])
        options = {"initial_simplex": simplex, "xatol": 0.01, "fatol": math.inf, "maxfev": 150}
        logs = minimize(
            lambda at: given(at).error_ratios().max(), logs, method="Nelder-Mead", options=options
        ).x
    best = given(logs, rounds=5)
    return replace(best, by_table=_rounded(best.by_table), by_level=_rounded(best.by_level))


def _rounded(shares: list[float]) -> list[float]:
    """As they are printed, and within what a plan accepts."""
    return [min(max(float(f"{share:.3g}"), 0.001), 1000) for share in shares]


def _listed(shares: list[float]) -> str:
    return ", ".join(f"{share:.3g}" for share in shares)
