"""Finding a table's header among titles and blank rows, and a column within the header."""

from collections.abc import Collection, Iterable, Sequence

from client.errors import Refusal, nearest
from estimator.answers import folded

Rows = Sequence[Sequence[str]]

SEARCHED_ROWS = 100


def find_column(names: Iterable[str], name: str) -> str:
    """The one of `names` (or of a DataFrame's columns) that is `name`, in any case or spacing.

    >>> find_column(["Age", "site"], "age")
    'Age'
    """
    known = list(names)
    found = [each for each in known if each == name]
    found = found or [each for each in known if folded(str(each)) == folded(name)]
    if not found:
        raise Refusal(f"There is no column {name!r}. {nearest(name, filter(None, known))}")
    if len(found) > 1:
        raise Refusal(f"{len(found)} columns are named {name!r}. Rename all but one.")
    return found[0]


def matches(row: Sequence[str], wanted: Collection[str]) -> int:
    """How many of the wanted columns this row names."""
    return len(set(map(folded, row)) & set(map(folded, wanted)))


def find_header(rows: Rows, wanted: Collection[str]) -> int:
    """The first row to name most wanted columns; failing that, the first wider than a title."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise Refusal("The file is empty.")
    wide = [2 * count > max(filled) for count in filled]
    return max(range(len(rows)), key=lambda at: (matches(rows[at], wanted), wide[at]))


def first_record(rows: Rows, header: int) -> int:
    """Where the data start. Qualtrics puts question texts, and in CSV import ids, before them."""
    below = [at for at in range(header + 1, len(rows)) if any(map(str.strip, rows[at]))][:2]
    for at in reversed(below):
        cells = [cell.strip() for cell in rows[at] if cell.strip()]
        # Most cells, so that no one record's text can hide the record before it.
        ids = 2 * sum(cell[0] == "{" and "ImportId" in cell[:15] for cell in cells) > len(cells)
        if ids or ("ResponseId" in rows[header] and "Response ID" in cells):
            return at + 1
    return header + 1


def skipped(header: int, start: int) -> list[str]:
    """Notes on the rows before the data that are not the header."""
    above = [f"Took row {header + 1} as the header, and skipped what is above it."] * (header > 0)
    return above + ["Skipped the extra header rows of a Qualtrics export."] * (start > header + 1)
