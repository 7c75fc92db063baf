"""What every analysis returns: rows that print, become a DataFrame and plot."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from client.errors import Refusal, nearest
from estimator.rows import RESULT_COLUMNS, plain

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True, repr=False)
class Result:
    """`approximate` is false only where the intervals are sure to cover as often as `level`."""

    level: float
    approximate: bool = True
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def rows(self) -> list[dict[str, Any]]:
        """What the command line prints. A figure that does not exist is None."""
        raise NotImplementedError

    def remarks(self) -> list[str]:
        """The notes, and what kind of interval the rows hold."""
        return [*self.notes, f"low to high is {self._interval()}."]

    def _interval(self) -> str:
        kind = "approximate" if self.approximate else "exact"
        return f"an {kind} {self.level * 100:.10g}% interval"

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows())

    def plot(self) -> "Figure":
        """The estimates and their intervals, as a matplotlib figure."""
        from estimator.plots import interval_plot

        return interval_plot(self.rows(), **self._plotting())

    def _plotting(self) -> dict[str, Any]:
        return {"axis": f"True share, with its {self.level * 100:.10g}% interval"}

    def __repr__(self) -> str:
        frame = self.to_frame().dropna(axis=1, how="all").astype(object).fillna("-")
        table = frame.to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([table, *self.remarks(), *(f"Warning: {w}" for w in self.warnings)])


@dataclass(frozen=True, kw_only=True, repr=False)
class Estimate(Result):
    """One true share. `unbiased` is the estimate before it is limited to [0, 1]."""

    question: str | None = None
    option: str = "yes"
    group: str | None = None
    n: int
    estimate: float | None
    se: float | None
    low: float | None
    high: float | None
    unbiased: float | None

    def rows(self) -> list[dict[str, Any]]:
        return [{name: getattr(self, name) for name in RESULT_COLUMNS}]


@dataclass(frozen=True, kw_only=True, repr=False)
class Estimates(Result):
    """Several shares. Index by position, or by a group's, option's or question's name."""

    items: tuple[Estimate, ...]

    def rows(self) -> list[dict[str, Any]]:
        return [row for item in self.items for row in item.rows()]

    def _interval(self) -> str:
        if self.approximate and not all(item.approximate for item in self.items):
            return f"{super()._interval()} for a mean, and an exact one for a share"
        return super()._interval()

    def __iter__(self) -> Iterator[Estimate]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, key: int | str) -> Estimate:
        if not isinstance(key, str):
            return self.items[key]
        for item in self.items:
            if key in (item.group, item.option, item.question):
                return item
        names = (item.group or item.option for item in self.items)
        raise Refusal(f"There is no estimate for {key!r}. {nearest(key, names)}")


@dataclass(frozen=True, kw_only=True, repr=False)
class Table(Result):
    """Rows of any other shape. `plotting` says how `interval_plot` should draw them."""

    records: tuple[dict[str, Any], ...]
    plotting: dict[str, Any]

    def rows(self) -> list[dict[str, Any]]:
        return [dict(record) for record in self.records]

    def _plotting(self) -> dict[str, Any]:
        return self.plotting


def figures(**values: Any) -> dict[str, Any]:
    """Python numbers in place of NumPy's, and None for those that do not exist."""
    return {name: plain(value) for name, value in values.items()}


def check_level(level: float) -> None:
    if not 0.5 <= level < 1:
        raise Refusal(f"level must be at least 0.5 and below 1, such as 0.95, not {level:g}.")
