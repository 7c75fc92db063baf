"""What every analysis returns: rows that print, become a DataFrame and plot."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from client.errors import Naming, Refusal, Spelling, nearest, no_options, worded
from estimator.output.rows import Row as Row
from estimator.output.rows import plain
from estimator.output.wording import Wording

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_NAMING = ("wave", "group", "option", "question", "term")


class Rows(list[Row]):
    """A list that can also be called, so that `result.rows` and `result.rows()` are the same."""

    def __call__(self) -> Self:
        return self


class Record(Row):
    """One row, whose columns are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The row has no column {name!r}. {nearest(name, self)}")
        return self[name]


@dataclass(kw_only=True, repr=False)
class Result(Sequence[Record]):
    """Rows of figures, in which one that does not exist is None.

    Index a result by position, or by the name of a wave, group, option, question or term. The
    figures of its only row, or of its `headline` row, are attributes, as in `result.estimate`.

    Attributes
    ----------
    rows : list of dict
        The figures, by column.
    warnings : list of str
        What casts doubt on the figures.
    notes : list of str
        How to read them.
    """

    rows: Rows = field(default_factory=Rows)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    level: float = 0.95
    intervals: frozenset[str] = frozenset()
    headline: int | None = None
    plotting: dict[str, Any] = field(default_factory=dict)
    wording: Wording = field(default_factory=Wording, compare=False)

    @property
    def approximate(self) -> bool:
        """False only where every interval is sure to cover as often as `level`."""
        return any(kind.startswith("approximate") for kind in self.intervals)

    def add(self, other: "Result") -> None:
        """Take in more rows, saying nothing twice."""
        self.rows += other.rows
        self.intervals |= other.intervals
        self.notes = list(dict.fromkeys(self.notes + other.notes))
        self.warnings = list(dict.fromkeys(self.warnings + other.warnings))

    def word(self, spelling: Spelling, naming: Naming = no_options) -> None:
        """Put the notes and warnings in an interface's own terms: its options, and its names."""
        self.notes = [worded(note, spelling, naming) for note in self.notes]
        self.warnings = [worded(warning, spelling, naming) for warning in self.warnings]

    def with_rows(self, rows: Iterable[Row], **changes: Any) -> Self:
        return replace(self, rows=Rows(rows), **changes)

    def without(self, *columns: str) -> Self:
        return self.with_rows({k: v for k, v in r.items() if k not in columns} for r in self.rows)

    def by_question(self) -> Self:
        """With the rows of each question together, and within it those of each option."""
        questions: dict[str, dict[str, list[Row]]] = {}
        for row in self.rows:
            questions.setdefault(row["question"], {}).setdefault(row["option"], []).append(row)
        return self.with_rows(
            r for one in questions.values() for rows in one.values() for r in rows
        )

    def remarks(self) -> list[str]:
        """The notes, and the kind of interval unless each row names its own."""
        if not self.intervals or "interval" in next(iter(self.rows), ()):
            return self.notes
        interval = f"{self.level * 100:.10g}% confidence interval"
        if len({kind.startswith("approximate") for kind in self.intervals}) > 1:
            return [*self.notes, f"Some of these {interval}s are exact, and some approximate."]
        return [*self.notes, f"{'Approximate' if self.approximate else 'Exact'} {interval}."]

    def labelled_rows(self) -> list[Row]:
        """The rows for a spreadsheet, with a survey's own wording beside its ids."""
        return list(map(self.wording.beside_ids, self.rows)) if self.wording.surveys else self.rows

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.rows)

    def plot(self) -> "Figure":
        """The estimates and their intervals, as a matplotlib figure."""
        from estimator.output.panels import panels
        from estimator.output.plots import interval_plot
        from estimator.output.wave_plot import wave_plot

        drawn = list(panels(self, self.wording))
        if "times" in self.plotting:
            return wave_plot(drawn, self.plotting["times"])
        return interval_plot(drawn)

    def __repr__(self) -> str:
        frame = self.to_frame().dropna(axis=1, how="all").astype(object).fillna("-")
        table = frame.to_string(index=False, float_format="{:.4g}".format)
        return "\n".join([table, *self.remarks(), *(f"Warning: {w}" for w in self.warnings)])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            plotting = {k: v[key] if k == "labels" else v for k, v in self.plotting.items()}
            return self.with_rows(self.rows[key], headline=None, plotting=plotting)
        if not isinstance(key, str):
            return Record(self.rows[key])
        for row in self.rows:
            if key in map(row.get, _NAMING):
                return Record(row)
        known = (name for row in self.rows for name in map(row.get, _NAMING) if name)
        raise Refusal(f"There is no estimate for {key!r}. {nearest(key, known)}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._headline():
            hint = (
                " Pick a row first, as in result[0]." if len(vars(self).get("rows", ())) > 1 else ""
            )
            raise AttributeError(f"The result has no {name!r}.{hint}")
        return self._headline()[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._headline()]

    def _headline(self) -> Row:
        place = 0 if len(self.rows) == 1 else self.headline
        return {} if place is None else self.rows[place]


def figures(**values: Any) -> Row:
    """Python numbers in place of NumPy's, and None for those that do not exist."""
    return {name: plain(value) for name, value in values.items()}
