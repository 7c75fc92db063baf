"""The plan of a release: all that is public about it, declared before any record is read."""

import hashlib
import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from client.errors import Refusal, nearest
from client.surveyfile import toml as toml_file
from client.surveyfile.format import check_label, check_name
from client.surveyfile.schema import convert, naming
from estimator.publishing.columns import Column, check_distinct
from estimator.publishing.geography import Geography
from estimator.publishing.plan_format import GeographyEntry, ModelEntry, PlanEntry, TableEntry
from estimator.publishing.queries import Factor, Queries

FIGURES = ("count", "margin", "low", "high")
MOST_COLUMNS = 8
MOST_RUNS = 1_000
MOST_CELLS = 100_000
MOST_COUNTS = 2_000_000
MOST_INPUTS = 2_000


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    share: float
    columns: list[str]
    labels: list[list[str]]  # Of the counts asked along each column.
    workload: Queries
    geography: Geography
    targets: list[float]  # The RMSE asked for at each level, or NaN.

    @property
    def size(self) -> int:
        places = sum(len(level.places) for level in self.geography.levels)
        return places * max(self.workload.size, self.workload.cells)


@dataclass(frozen=True, eq=False)
class Plan:
    """All that is public about a release, as `load_plan` and `parse_plan` return it.

    Attributes
    ----------
    entry : PlanEntry
        The file's keys, such as `name` and `budget`.
    epsilon, delta : Fraction
        What the release costs.
    tables : list of Table
        The tables to publish.
    model : ModelEntry or None
        The model to publish.
    """

    entry: PlanEntry
    epsilon: Fraction
    delta: Fraction
    columns: dict[str, Column]
    geography: Geography
    level_shares: list[float]
    tables: list[Table]
    model: ModelEntry | None

    @property
    def table_shares(self) -> list[float]:
        return [table.share for table in self.tables]

    @property
    def model_epsilon(self) -> Fraction:
        share = Fraction(self.model.share if self.model else 0)
        return self.epsilon * share / (share + sum(map(Fraction, self.table_shares)))

    @property
    def text(self) -> str:
        """The plan without its comments, which were not written for the public."""
        import tomlkit

        return tomlkit.dumps(msgspec.to_builtins(self.entry))

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.entry, order="sorted")).hexdigest()


def load_plan(path: str | Path, name: str | None = None) -> Plan:
    """Read and check the plan of a release.

    Parameters
    ----------
    path : str or Path
        A TOML file.
    name : str, optional
        The release's name in place of the one in the plan, so that one plan serves every month.

    Returns
    -------
    Plan
        The checked plan, for `Forecast`, `check_records` and `publish`.
    """
    with naming(str(path)):
        return parse_plan(toml_file.read_text(path), name)


def parse_plan(text: str, name: str | None = None) -> Plan:
    """Check the text of a release's plan.

    Parameters
    ----------
    text : str
        The plan, in TOML.
    name : str, optional
        The release's name in place of the one in the plan, so that one plan serves every month.

    Returns
    -------
    Plan
        The checked plan, for `Forecast`, `check_records` and `publish`.
    """
    written = toml_file.parse(text)
    entry = convert(written if name is None else {**written, "name": name}, PlanEntry)
    if not entry.tables and entry.model is None:
        raise Refusal("The plan releases nothing. Add [[tables]] or a [model].")
    columns = {}
    for column, declared in entry.columns.items():
        with naming(f"column {column!r}", "columns", column):
            check_label(column, "columns")
            columns[column] = convert(declared, Column)
    with naming("geography", "geography"):
        geography, shares = _geography(entry)
    tables: list[Table] = []
    for number, declared in enumerate(entry.tables, 1):
        with naming(f"table {declared.get('name', number)!r}", "tables"):
            tables.append(_table(convert(declared, TableEntry), columns, geography))
            check_distinct([table.name for table in tables])
            if not shares[len(tables[-1].geography.levels) - 1]:
                raise Refusal("its finest level has no share of the budget")
            if sum(table.size for table in tables) > MOST_COUNTS:
                raise Refusal(f"this takes the release over the limit of {MOST_COUNTS:,} counts")
    with naming("model", "model"):
        model = _model(entry, columns)
    return Plan(entry, *entry.cost, columns, geography, shares, tables, model)


def _geography(entry: PlanEntry) -> tuple[Geography, list[float]]:
    if entry.geography is None:
        declared = GeographyEntry(levels=["all"], places=None)
    else:
        declared = convert(entry.geography, GeographyEntry)
    names, totals = declared.levels, {}
    for name in names:
        check_label(name, "levels")
    check_distinct([*names, "level", *FIGURES])
    for name, public in declared.totals.items():
        if name == names[0] or isinstance(public, int):
            raise Refusal(
                "totals are given by place, as in totals.region = { north = 900 }; "
                "the whole's is `total`, at the top of the plan"
            )
        totals[name] = public
    if entry.total is not None:
        totals[names[0]] = {names[0]: entry.total}
    shares = declared.shares or [1.0] * len(names)
    if len(shares) != len(names) or any(0 < share < 0.001 for share in shares):
        raise Refusal(f"give a share for each of the {len(names)} levels: 0, or at least 0.001")
    return Geography.of(names, declared.places, totals), shares


def _table(entry: TableEntry, declared: dict[str, Column], geography: Geography) -> Table:
    check_name(entry.name, "name")
    levels = [level.name for level in geography.levels]
    marginals = entry.marginals or [entry.columns]
    names = entry.columns or list(dict.fromkeys(name for each in marginals for name in each))
    _check_known(names, declared, "column")
    _check_known([*entry.cumulative, *entry.ranges], names, "column of this table")
    _check_known([name for each in marginals for name in each], names, "column of this table")
    check_distinct(names)
    for name in set(names) & ({*FIGURES, "level", *levels[1:]} if levels[1:] else set(FIGURES)):
        raise Refusal(f"the published table has a column {name!r} of its own; rename yours")
    for name in set(names).difference(*marginals):
        raise Refusal(f"column {name!r} is in none of the marginals")
    shape = tuple(declared[name].size for name in names)
    if len(names) > MOST_COLUMNS or math.prod(shape) > MOST_CELLS:
        raise Refusal(f"a table is limited to {MOST_COLUMNS} columns and {MOST_CELLS:,} cells")
    if len(entry.cumulative) + len(entry.ranges) > 2:
        raise Refusal("a table is limited to 2 columns of cumulative counts or ranges")
    axes = [_axis(entry, name, declared[name]) for name in names]
    weights = {tuple(sorted(set(map(names.index, each)))): 1 for each in marginals}
    workload = Queries(shape, tuple(factor for factor, _ in axes), weights)
    _check_known([entry.level or levels[-1]], levels, "level")
    levels = levels[: levels.index(entry.level or levels[-1]) + 1]
    asked = entry.rmse if isinstance(entry.rmse, dict) else dict.fromkeys(levels, entry.rmse)
    _check_known(list(asked), levels, "level of this table")
    targets = [asked.get(level) or math.nan for level in levels]
    labels, places = [labels for _, labels in axes], geography.down_to(len(levels))
    return Table(entry.name, entry.share, names, labels, workload, places, targets)


def _axis(entry: TableEntry, name: str, column: Column) -> tuple[Factor, list[str]]:
    """The counts that a table asks along one column, and their labels."""
    if not column.size:
        raise Refusal(f"column {name!r} needs categories or bins to be in a table")
    if name not in entry.cumulative and name not in entry.ranges:
        return None, column.labels
    ranges = entry.ranges.get(name, [])
    if max(column.size, len(ranges)) > MOST_RUNS:
        raise Refusal(f"cumulative counts and ranges are limited to {MOST_RUNS:,} a column")
    rising = [(0, stop + 1) for stop in range(column.size) if name in entry.cumulative]
    runs = list(dict.fromkeys([*rising, *column.runs_between(ranges)]))
    cells, ends = np.arange(column.size), np.array(runs)
    return ((ends[:, :1] <= cells) & (cells < ends[:, 1:])).astype(np.int64), column.run_labels(
        runs
    )


def _model(entry: PlanEntry, columns: dict[str, Column]) -> ModelEntry | None:
    if entry.model is None:
        return None
    model = convert(entry.model, ModelEntry)
    _check_known([model.outcome, *model.features], columns, "column")
    check_distinct([model.outcome, *model.features])
    if columns[model.outcome].categories is None:
        raise Refusal(f"the outcome {model.outcome!r} needs categories")
    _check_known([str(model.positive)], columns[model.outcome].labels, "category of the outcome")
    for name in model.features:
        if columns[name].categories is None and max(map(abs, columns[name].bounds)) > 1e15:
            raise Refusal(f"feature {name!r} has an open-ended bin, so it needs min and max")
    widths = [columns[name].size if columns[name].categories else 1 for name in model.features]
    if sum(widths) > MOST_INPUTS:
        raise Refusal(f"a model is limited to {MOST_INPUTS:,} numbers and categories")
    return model


def _check_known(names: list[str], known: Any, kind: str) -> None:
    for name in names:
        if name not in known:
            raise Refusal(f"{name!r} is not a declared {kind}. {nearest(name, known)}")
