"""Numbers as spreadsheets write them. A spelling that has two readings is refused."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from client.errors import Refusal
from estimator.files.spelling import MISSING

_NAMES = {".": "point", ",": "comma"}
_DOUBTFUL = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{other} '’\xa0\u202f]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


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
        if not decimal and ("," in text or delimiter == ";") and _DOUBTFUL.fullmatch(text):
            return math.nan
        for mark in decimal or ".,":
            if isinstance(number := _number(text, mark), float) and math.isfinite(number):
                return number
        return math.nan

    return np.fromiter(map(read, texts), float, len(texts))


def _number(text: str, mark: str) -> float | str:
    plain = text.replace("\u2212", "-").replace("\uff0e", ".")  # A true minus; a full-width point.
    if _GROUPED[mark].fullmatch(plain):
        plain = re.sub(rf"[^-\d{mark}]", "", plain)
    if ("." if mark == "," else ",") in plain or "_" in plain:
        return text
    try:
        return float(plain.replace(mark, ".") or "nan")
    except ValueError:
        return text


def _decimal_mark(texts: list[str], delimiter: str, column: str) -> str:
    """The mark that the numbers prove: 1,5 and 1.200,25 can only be read in one way."""
    if delimiter != ";" and not any("," in text for text in texts):
        return "."
    doubtful = None
    for text in texts:
        if _DOUBTFUL.fullmatch(text):
            doubtful = text
        elif found := re.fullmatch(r"[-+\u2212\d\s.,'’]*([.,])\d+([eE][+-]?\d+)?", text):
            repeated = text.count(found[1]) > 1
            return ("," if found[1] == "." else ".") if repeated else found[1]
    if doubtful is None or (delimiter == ";" and "," in doubtful):
        return "," if doubtful else "."
    raise Refusal(
        f"In column {column!r}, the {_NAMES[doubtful[-4]]} of {doubtful} could mark decimals or "
        "thousands.",
        field="decimal",
        remedy="Say with {decimal} whether the point or the comma is the decimal mark.",
    )
