"""Finding a table's header among titles and blank rows, and a column within the header."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from client.errors import Refusal, nearest
from estimator.files.spelling import folded

TextRows = Sequence[Sequence[str]]

SEARCHED_ROWS = 100

_QUALTRICS = {("responseid", "responseid"), ("v1", "responseid")}  # A name, and the cell under it.
_SURVEYMONKEY = {"collectorid", "response", "open-endedresponse"}


class Layout(NamedTuple):
    """The columns' names, the row at which the records start, and notes on what was skipped."""

    names: list[str]
    start: int
    notes: list[str]
    status: str | None = None  # The column in which Qualtrics marks its previews.


def find_column(names: Iterable[str], name: str, header: Iterable[str] = ()) -> str:
    """The one of `names` (or of a DataFrame's columns) that is `name`, in any case or spacing.

    Where only some of a file's columns were read, a refusal points to those of its whole `header`.

    >>> find_column(["Age", "site"], "age")
    'Age'
    """
    known = list(names)
    found = [each for each in known if each == name]
    found = found or [each for each in known if folded(str(each)) == folded(name)]
    if not found:
        raise Refusal(
            f"There is no column {name!r}. {nearest(name, filter(None, header or known))}"
        )
    if len(found) > 1:
        raise Refusal(f"{len(found)} columns are named {name!r}. Rename all but one.")
    return found[0]


def matches(row: Sequence[str], wanted: Collection[str]) -> int:
    """How many of the wanted columns this row names."""
    return len(set(map(folded, row)) & set(map(folded, wanted)))


def find_layout(rows: TextRows, wanted: Collection[str]) -> Layout:
    """The header is the first row to name most wanted columns, or else to be wider than a title."""
    wide = wide_rows(rows)
    return layout_at(rows, max(wide, key=lambda at: (matches(rows[at], wanted), wide[at])))


def wide_rows(rows: TextRows) -> dict[int, bool]:
    """For each row, whether it has more than half as many cells filled as the fullest."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise Refusal("The file is empty.")
    return {at: 2 * count > max(filled) for at, count in enumerate(filled)}


def layout_at(rows: TextRows, header: int) -> Layout:
    """Qualtrics and SurveyMonkey put further header rows between the names and the records."""
    names, start, platform = [name.strip() for name in rows[header]], header + 1, ""
    below = [at for at in range(start, len(rows)) if any(map(str.strip, rows[at]))][:2]
    for at in below:
        keys = [[folded(cell).replace(" ", "") for cell in rows[each]] for each in (header, at)]
        pairs = set(zip(*keys, strict=False)) if at == below[0] else set()
        # Most cells, so that no one record's text can hide the record before it.
        ids = sum(key.startswith("{") and "importid" in key[:15] for key in keys[1])
        if 2 * ids > sum(map(bool, keys[1])) or pairs & _QUALTRICS:
            start, platform = at + 1, "Qualtrics"
        elif ("respondentid", "") in pairs and _SURVEYMONKEY & {*keys[0], *keys[1]}:
            start, platform = at + 1, "SurveyMonkey"
    notes = (
        [f"Took row {header + 1} as the header, and skipped what is above it."] if header else []
    )
    if platform:
        notes.append(f"Skipped the extra header rows of a {platform} export.")
    return Layout(names, start, notes, _status(names, platform))


def _status(names: list[str], platform: str) -> str | None:
    """Qualtrics' older export calls it V7. One saved for SPSS has no further header rows."""
    known = ["v7" if "V1" in names else "status"] if platform == "Qualtrics" else []
    found = [n for n in names if folded(n) in known or (n == "Status" and "ResponseId" in names)]
    return found[0] if found and names.count(found[0]) == 1 else None
