"""Rows of results as JSON or CSV, the same from the command line and over HTTP."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain
from types import SimpleNamespace
from typing import Any

Row = dict[str, Any]

RESULT_COLUMNS = ("question", "option", "group", "n", "estimate", "se", "low", "high", "unbiased")
BYTE_ORDER_MARK = "\ufeff"

_RETURNING = SimpleNamespace(write=str)  # A csv writer returns what its file's `write` does.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[+-]?\d+)?|\+\d{8,15}")
_PHONE = re.compile(r"(?=(?:\D*\d){8})(\+\d++)[ .-]*([\d(][\d ().-]*)")


def plain(value: Any) -> Any:
    """A Python value in place of a NumPy one, and None in place of a figure that does not exist."""
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def to_json(rows: Iterable[Row]) -> str:
    """An array with a row on each line."""
    lines = (json.dumps({key: plain(value) for key, value in row.items()}) for row in rows)
    return "[" + ",\n ".join(lines) + "]"


def csv_line(values: Iterable[Any]) -> str:
    """One line of CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return _joined(map(_csv_cell, values))


def to_csv(rows: Sequence[Row], columns: Sequence[str] = ()) -> str:
    """A whole CSV file. Past ASCII it starts with the mark without which Excel misreads UTF-8."""
    names = columns or column_names(rows)
    cells = (column_texts(rows, name, _csv_cell) for name in names)
    text = csv_line(names) + "".join(map(_joined, zip(*cells, strict=True)))
    return text if text.isascii() else BYTE_ORDER_MARK + text


def column_names(rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def column_texts(rows: Iterable[Row], name: str, spell: Callable[[Any], str]) -> list[str]:
    """Each value is spelled once, as most of a long table's repeat."""
    return list(map(lru_cache(None, typed=True)(spell), [row.get(name) for row in rows]))


def _joined(cells: Iterable[str]) -> str:
    line: str = csv.writer(_RETURNING).writerow(cells)
    return line.removesuffix("\r\n") + "\n"


def _csv_cell(value: Any) -> str:
    if not isinstance(value, str):
        value = plain(value)
        return "" if value is None else str(value)
    if not _FORMULA.match(value) or _NUMBER.fullmatch(value):
        return value
    if phone := _PHONE.fullmatch(value):
        # With a space after the country code it is no formula: +1-555-0100 would be a subtraction.
        return f"{phone[1]} {phone[2]}"
    return f"'{value}"
