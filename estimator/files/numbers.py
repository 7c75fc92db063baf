"""Numbers as spreadsheets write them. A spelling that has two readings is refused."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from babel.numbers import parse_decimal
from numpy.typing import NDArray

from client.errors import Refusal
from estimator.files.spelling import MISSING

_LOCALES = {".": "en", ",": "de"}  # By decimal mark, one that groups thousands with the other.
_SPACED = re.compile(r"[ '’\xa0\u202f](?=\d{3})")


def as_numbers(cells: pd.Series, decimal: str | None, delimiter: str) -> pd.Series:
    """Floats where every cell is a number or missing. Other columns keep their text.

    >>> as_numbers(pd.Series(["1,5", "NA", "1.200,25"]), None, ";").tolist()
    [1.5, nan, 1200.25]
    """
    codes, values = pd.factorize(cells)
    texts = ["" if text.casefold() in MISSING else text for text in values.tolist()]
    mark = decimal or _decimal_mark(texts, delimiter, str(cells.name))
    read = [_number(text, mark) for text in texts]
    strays = sum(isinstance(each, str) for each in read)
    if strays and strays + texts.count("") == len(read):
        return cells
    return pd.Series(np.array(read, object if strays else float)[codes], cells.index)


def each_number(
    texts: Sequence[str], decimal: str | None = None, delimiter: str = ""
) -> NDArray[np.float64]:
    """Each text read by itself: NaN if it is no number, or could be either of two.

    >>> each_number(["2.5", "2,5", "1,234.5", "1.234,5", "1,234", "n/a"]).tolist()
    [2.5, 2.5, 1234.5, 1234.5, nan, nan]
    """

    def read(text: str) -> float:
        numbers = (_number(text, mark) for mark in decimal or ".,")
        found = (each for each in numbers if isinstance(each, float) and math.isfinite(each))
        first = next(found, math.nan)
        return math.nan if ("," in text or delimiter == ";") and {*found} - {first} else first

    return np.fromiter(map(read, texts), float, len(texts))


def _number(text: str, mark: str) -> float | str:
    """The text's value if `mark` is the decimal mark, or else the text."""
    group = "," if mark == "." else "."
    plain = text.replace("\u2212", "-").replace("\uff0e", ".")  # A true minus; a full-width point.
    try:
        if group not in plain and "_" not in plain and not _SPACED.search(plain):
            return float(plain.replace(mark, ".") or "nan")
        plain = _SPACED.sub(group, plain).removeprefix("+")
        if len(plain.partition(mark)[0].rpartition(group)[2]) == 3:  # Babel is slow to refuse.
            return float(parse_decimal(plain, _LOCALES[mark], strict=True))
    except (ValueError, ArithmeticError):
        pass
    return text


def _decimal_mark(texts: list[str], delimiter: str, column: str) -> str:
    """The mark that the numbers prove: 1,5 and 1.200,25 can only be read in one way."""
    if delimiter != ";" and not any("," in text for text in texts):
        return "."
    doubtful = None
    for text in (each for each in texts if "." in each or "," in each):
        marks = [mark for mark in _LOCALES if _number(text, mark) != text]
        if len(marks) == 1:
            return marks[0]
        doubtful = text if marks else doubtful
    if doubtful is None or (delimiter == ";" and "," in doubtful):
        return "," if doubtful else "."
    raise Refusal(
        f"In column {column!r}, the mark in {doubtful} could separate decimals or thousands.",
        field="decimal",
        remedy="Say with {decimal} whether the point or the comma is the decimal mark.",
    )
