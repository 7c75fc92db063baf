"""A population's margins, from a file."""

from pathlib import Path

from client.errors import Refusal
from estimator.files.table import read_table

_COLUMNS = ["column", "label", "size"]
_PLAINLY = "Save the margins alone, as UTF-8, with sizes written as in 5100 or 0.51."


def read_margins(path: str | Path) -> dict[str, dict[str, float]]:
    """What `rake` takes, from a table with the columns column, label and size."""
    try:
        table = read_table(str(path), _COLUMNS, numbers=["size"])
    except Refusal as refusal:  # Its remedy names options, which apply only to the data file.
        raise Refusal(refusal.problem, field="rake", remedy=refusal.remedy and _PLAINLY) from None
    if table.empty or table["size"].dtype.kind not in "iuf" or table["size"].isna().any():
        raise Refusal(
            f"{path} needs a row for each label, with a number as its size.", field="rake"
        )
    margins: dict[str, dict[str, float]] = {}
    for column, label, size in table[_COLUMNS].itertuples(index=False):
        sizes = margins.setdefault(str(column), {})
        if str(label) in sizes:
            raise Refusal(f"{path} gives {label!r} of {column!r} twice.", field="rake")
        sizes[str(label)] = float(size)
    return margins
