"""A population's margins, from a file."""

import math
from pathlib import Path

from client.errors import Refusal
from estimator.files.numbers import as_numbers
from estimator.files.spelling import folded
from estimator.files.table import read_table, reading

_PLAINLY = "Save the margins alone, as UTF-8, with sizes written as in 5100 or 0.51."


def read_margins(path: str | Path) -> dict[str, dict[str, float]]:
    """Read the population's margins, to rake a sample to.

    Parameters
    ----------
    path
        A table with the columns `column`, `label` and `size`. An empty `column` continues the one
        above. A size is a count, a share or a percentage, and a label of size 0 is left out.

    Returns
    -------
    dict
        For each column, the size of each label: what an analysis takes as `rake`.
    """
    try:
        table = read_table(path, ["column", "label", "size"])
        with reading(Path(path)):
            percent = table["size"].str.endswith("%")
            sizes = as_numbers(table["size"].str.rstrip("% \xa0"), None, table.attrs["delimiter"])
            return _margins(list(zip(table["column"], table["label"], sizes, percent, strict=True)))
    except Refusal as refusal:  # Its remedy names options, which apply only to the data file.
        raise Refusal(refusal.problem, field="rake", remedy=refusal.remedy and _PLAINLY) from None


def _margins(rows: list[tuple[str, str, float | str, bool]]) -> dict[str, dict[str, float]]:
    margins: dict[str, dict[str, float]] = {}
    spelled, in_percent, column = dict[str, str](), dict[str, bool](), ""
    for name, label, size, percent in rows:
        column = spelled.setdefault(folded(name), name) if name else column
        if not column:
            raise Refusal(f"The first row must say which column the label {label!r} belongs to.")
        if not label:
            raise Refusal(f"A row of {column!r} has no label.")
        if isinstance(size, str) or not 0 <= size < math.inf:
            raise Refusal(f"The size of {label!r} in {column!r} must be a number, 0 or more.")
        if label in margins.setdefault(column, {}):
            raise Refusal(f"The label {label!r} of {column!r} is given twice.")
        if size and in_percent.setdefault(column, percent) != percent:
            raise Refusal(f"The size of {label!r} in {column!r} mixes percentages with numbers.")
        margins[column][label] = size
    if not margins:
        raise Refusal("There is a header, but no row for any label.")
    counted = (sum(margins[name].values()) for name, percent in in_percent.items() if not percent)
    one_percent = next(counted, 100) / 100
    return {
        name: {k: v * (one_percent if in_percent[name] else 1) for k, v in sizes.items() if v}
        for name, sizes in margins.items()
    }
