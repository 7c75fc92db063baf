"""A population's margins, from a file."""

from pathlib import Path

from client.errors import Refusal
from estimator.files.table import read_table


def read_margins(path: str | Path) -> dict[str, dict[str, float]]:
    """What `rake` takes, from a table with the columns column, label and size."""
    table = read_table(str(path), ["column", "label", "size"], numbers=["size"])
    if table.empty or table["size"].dtype.kind not in "iuf" or table["size"].isna().any():
        raise Refusal(
            f"{path} needs a row for each label, with a number as its size.", field="rake"
        )
    margins: dict[str, dict[str, float]] = {}
    for column, label, size in table[["column", "label", "size"]].itertuples(index=False):
        sizes = margins.setdefault(str(column), {})
        if str(label) in sizes:
            raise Refusal(f"{path} gives {label!r} of {column!r} twice.", field="rake")
        sizes[str(label)] = float(size)
    return margins
