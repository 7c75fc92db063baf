"""Reading CSV and TSV, as spreadsheets and survey platforms save them."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Collection
from itertools import islice
from pathlib import Path

import pandas as pd
from bs4 import UnicodeDammit

from client.errors import Refusal
from estimator.answers import folded
from estimator.files.header import SEARCHED_ROWS, find_header, first_record, matches, skipped

HASH = "[0-9a-f]{32}"

_HEX_AS_ZEROS = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_DELIMITERS = ",;\t|"
_SEARCHED_CHARACTERS = 2_000_000


def read_delimited(
    path: Path,
    wanted: Collection[str],
    numbers: Collection[str],
    categories: Collection[str],
    encoding: str | None,
    *,
    every: bool,
    hashes: bool,
    guess: bool,
) -> tuple[pd.DataFrame, list[str], str]:
    """The cells under their header, notes on how they were read, and the delimiter.

    Unless `every` column is needed, an unwanted one keeps only each cell's start. Leaving it out
    altogether would stop pandas from noticing a row with too many cells. With `hashes`, every
    column is needed if the file has a `HASH` anywhere.
    """
    text, notes = _decode(path, encoding, guess)
    start_of_text = text[:_SEARCHED_CHARACTERS]
    delimiter = max(_DELIMITERS, key=lambda each: _fit(_head(start_of_text, each)[0], wanted))
    rows, ends = _head(start_of_text, delimiter)
    header = find_header(rows, wanted)
    start = first_record(rows, header)
    names = [name.strip() for name in rows[header]]
    body = io.BytesIO(text.encode(errors="replace"))
    every = every or (hashes and b"0" * 32 in body.getvalue().translate(_HEX_AS_ZEROS))
    # The first column keeps enough of each cell to show a row of totals.
    kinds: dict[str, str | None] = {folded(names[0]): "S12"}
    kinds |= dict.fromkeys(map(folded, names if every else wanted), "object")
    kinds |= dict.fromkeys(map(folded, categories), "category")
    # A point is surely a decimal point only where commas divide the cells.
    kinds |= dict.fromkeys(map(folded, numbers if delimiter == "," else ()))
    body.seek(len(text[: ends[start - 1]].encode(errors="replace")))
    del text
    cells = _parse(body, delimiter, [kinds.get(folded(name), "S1") for name in names], start)
    return cells.set_axis(names, axis=1), notes + skipped(header, start), delimiter


def _decode(path: Path, encoding: str | None, guess: bool) -> tuple[str, list[str]]:
    try:
        stated = [codecs.lookup(encoding).name] if encoding else []
    except LookupError:
        raise Refusal(f"There is no encoding {encoding!r}. Try utf-8 or cp1251.") from None
    decoded = UnicodeDammit(path.read_bytes(), stated, user_encodings=["utf-8", "cp1252"])
    text, used = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if "\0" in text:
        raise Refusal(
            "This is not a text file. If it is UTF-16 without a byte-order mark, give --encoding "
            "utf-16-le; an Excel, Stata or SPSS file needs its usual ending (.xlsx, .dta, .sav)."
        )
    assumed = not used.startswith("utf") and used not in stated
    if (assumed or decoded.contains_replacement_characters) and (stated or not guess):
        raise Refusal(
            f"The file is not all {encoding or 'UTF-8'}. Give its encoding, such as "
            "--encoding cp1252 for Western Windows text."
        )
    return text, [f"Read the file as {used}. If letters look wrong, give --encoding."] * assumed


def _head(text: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each of them ends."""
    lines = io.StringIO(text, newline="")
    rows, ends = [], []
    try:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for row in islice(reader, SEARCHED_ROWS):
            rows.append(row)
            ends.append(lines.tell())
    except csv.Error:
        pass  # A cell too long for this reader is no header, and the full parser takes any length.
    return rows, ends


def _fit(rows: list[list[str]], wanted: Collection[str]) -> tuple[int, bool, int]:
    """How well a delimiter does: it yields the wanted names, several columns and even rows."""
    if not any(cell.strip() for row in rows for cell in row):
        return 0, False, 0
    header = rows[find_header(rows, wanted)]
    return matches(header, wanted), len(header) > 1, sum(len(row) == len(header) for row in rows)


def _parse(body: io.BytesIO, delimiter: str, kinds: list[str | None], start: int) -> pd.DataFrame:
    """One column more than the header is read, as some programs end each row with a delimiter."""
    width = len(kinds)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            cells = pd.read_csv(
                body,
                sep=delimiter,
                header=None,
                names=range(width + 1),
                index_col=False,
                dtype={at: kind for at, kind in enumerate([*kinds, "S1"]) if kind},
                keep_default_na=False,
                na_values={at: [""] for at, kind in enumerate(kinds) if not kind},
                skip_blank_lines=width > 1,
                skipinitialspace=True,
            )
    except pd.errors.ParserWarning:
        raise _too_wide("The first row of data", width) from None
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_wide(f"Line {start + int(line[1]):,}", width) from None
        why = "a quotation mark is never closed" if "EOF inside" in str(error) else error
        raise Refusal(f"This is not valid CSV: {why}.") from None
    if (beyond := cells.pop(width).to_numpy() != b"").any():
        raise _too_wide(f"Row {1 + beyond.argmax():,} of the data", width)
    return cells


def _too_wide(row: str, width: int) -> Refusal:
    return Refusal(
        f"{row} has more cells than the header's {width}. "
        "A cell that holds the delimiter needs quotation marks round it."
    )
