"""Rows of results as JSON or CSV, the same from the command line and over HTTP."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Row = Mapping[str, Any]

RESULT_COLUMNS = ("question", "option", "group", "n", "estimate", "se", "low", "high", "unbiased")
BYTE_ORDER_MARK = "\ufeff"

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
    line = io.StringIO()
    csv.writer(line).writerow(_defused(plain(value)) for value in values)
    return line.getvalue().removesuffix("\r\n") + "\n"


def to_csv(rows: Sequence[Row], columns: Sequence[str] = ()) -> str:
    """A whole CSV file. Past ASCII it starts with the mark without which Excel misreads UTF-8."""
    names = columns or list(dict.fromkeys(name for row in rows for name in row))
    text = csv_line(names) + "".join(csv_line(row.get(name) for name in names) for row in rows)
    return text if text.isascii() else BYTE_ORDER_MARK + text


def _defused(value: Any) -> Any:
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    if risky and (phone := _PHONE.fullmatch(value)):
        # With a space after the country code it is no formula: +1-555-0100 would be a subtraction.
        return f"{phone[1]} {phone[2]}"
    return f"'{value}" if risky else value
