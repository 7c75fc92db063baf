"""Rows under the header that are not respondents: totals, blanks and a platform's previews."""

import math
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from client.errors import Refusal, names
from estimator.files.header import matches
from estimator.files.numbers import each_number
from estimator.files.spelling import MISSING, folded, spelling
from estimator.files.workbook import cell_text

TOTALS = ("total", "totals", "grand total")

# Qualtrics' labels and codes. 9 is a preview that was also flagged as spam, and 17 an offline one.
_PREVIEWS = {"survey preview", "survey test", "offline survey preview", "1", "2", "9", "17"}
_LAST_ROWS = 5


def previews(cells: pd.DataFrame, status: str | None, wanted: Collection[str]) -> Any:
    """Whoever asks for the status column chooses among its values."""
    if status is None or matches([status], wanted):
        return []
    marks = [each for each in cells[status].unique() if spelling(each) in _PREVIEWS]
    return np.flatnonzero(cells[status].isin(marks))


def blank_rows(cells: pd.DataFrame) -> Any:
    """Each column is checked only in the rows that are blank so far."""
    blank = np.arange(len(cells))
    for _, column in cells.items():
        values = column.to_numpy()[blank]
        if values.dtype.kind == "O":
            blank = blank[np.fromiter((not cell_text(each) for each in values), bool, values.size)]
        else:
            blank = blank[values == b"" if values.dtype.kind == "S" else pd.isna(values)]
    return blank


def check_edges(cells: pd.DataFrame) -> None:
    """Refuse a first or last row of gaps and punctuation, where every row counts as a person."""
    for edge, row in (("first", cells.head(1)), ("last", cells.tail(1))):
        texts = _texts(row.to_numpy().ravel())
        if "" in texts and re.fullmatch(r"[-=_*`\s]+", "".join(texts)):
            raise Refusal(
                f"The {edge} row of data has only {names(filter(None, texts))}, so could be a rule "
                "or a row of units. Delete it, or if it is a person, move it among the others."
            )


def totals_row(cells: pd.DataFrame, decimal: str | None) -> list[int]:
    """One of the last rows that says "Total" as no other does, or says "Sum" and adds up.

    Sum is also a surname. A row that adds up under any other label, or none, is refused.
    """
    for row in range(max(len(cells) - _LAST_ROWS, 0), len(cells)):
        first, *others = _texts(cells.iloc[row].to_numpy())
        label = folded(first).rstrip(":")
        if others and label in TOTALS and cells.iloc[:, 0].isin([cells.iat[row, 0]]).sum() == 1:
            return [row]
        if any(text[:1].isalpha() and folded(text) not in MISSING for text in others):
            continue
        sums = [
            _adds_up(column.iloc[: row + 1], decimal)
            for text, (_, column) in zip([first, *others], cells.items(), strict=True)
            if column.dtype != "S1" and text[:1].isdigit()
        ]
        if any(sums) and label == "sum":
            return [row]
        last = len(blank_rows(cells.iloc[row + 1 :])) == len(cells) - row - 1
        if others and last and any(sums) and (all(sums) or not label):
            raise Refusal(
                f"Row {row + 1:,} of the data, the last, holds the sums of the rows above it. "
                "Delete it, or write Total in its first cell. If it is a respondent, move it up."
            )
    return []


@np.errstate(over="ignore", invalid="ignore")
def _adds_up(column: pd.Series, decimal: str | None) -> bool:
    """Whether the last number is the sum of at least three others. Most columns fail early."""
    *near, total = each_number(_texts(column.iloc[-100:].to_numpy()), decimal)
    if not np.nansum(near) <= total * 1.001:
        return False
    counts = column.iloc[:-1].astype(object).value_counts()
    numbers = np.nan_to_num(each_number(_texts(counts.index), decimal))
    enough = counts[numbers != 0].sum() >= 3 and total > numbers.max()
    return bool(enough) and math.isclose(numbers @ counts.to_numpy(), total, rel_tol=1e-4)


def _texts(values: Any) -> list[str]:
    return [cell_text(v.decode(errors="replace") if isinstance(v, bytes) else v) for v in values]
