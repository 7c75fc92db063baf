"""One table of cells from a data file of any supported kind."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from client.errors import Refusal, nearest
from estimator.answers import folded, spelling
from estimator.files.delimited import HASH, read_delimited
from estimator.files.header import (
    SEARCHED_ROWS,
    find_column,
    find_header,
    first_record,
    matches,
    skipped,
)
from estimator.files.numbers import as_numbers

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PACKAGES = {".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por"}
_TOTALS = ("total", "totals", "grand total", "sum")


def read_table(
    path: str | Path,
    columns: Sequence[str] = (),
    *,
    optional: Collection[str] = (),
    hashes: bool = False,
    numbers: Collection[str] = (),
    categories: Collection[str] = (),
    missing: Mapping[str, Collection[str]] | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    codes: bool = False,
    keep_blank: bool = False,
    guess: bool = True,
) -> pd.DataFrame:
    """The named `columns` of a file, or all of them, as text without its padding.

    "NA" stays "NA", "007" stays "007" and an empty cell is "". Only a column's `missing` codes are
    emptied, and only columns listed in `numbers` become floats, where they hold numbers. A text
    file's `categories` are read faster, as Categoricals, and left as they are. Stata and SPSS files
    give their value labels, or with `codes` the codes.

    `optional` columns come too if the file has them, and with `hashes` so does any column with a
    cell of 32 hexadecimal digits, as a design's fingerprint is.

    A row of empty cells is skipped, or with `keep_blank` is somebody who answered nothing.
    `attrs["notes"]` says which rows were skipped; show it to the user. With `guess=False` no row
    decides how another is read: the encoding is never inferred, nor a row of totals.
    """
    path, delimiter, missing = Path(path), "", missing or {}
    wanted = list(dict.fromkeys([*columns, *numbers, *optional]))
    every = not (columns or optional)
    try:
        if path.suffix.lower() in _WORKBOOKS:
            cells, notes = _read_workbook(path, wanted, sheet)
        elif path.suffix.lower() in _PACKAGES:
            cells, notes = _read_package(path, codes), []
        else:
            parsed = () if decimal == "," else set(numbers) - set(missing)
            cells, notes, delimiter = read_delimited(
                path, wanted, parsed, categories, encoding, every=every, hashes=hashes, guess=guess
            )
        if guess and (totals := _totals_row(cells)) is not None:
            notes.append("Skipped the row of totals at the end.")
            cells = cells.drop(index=totals).reset_index(drop=True)
        if not keep_blank and (blank := _blank_rows(cells)).size:
            notes.append(f"Skipped {blank.size:,} blank row{'s' * (blank.size > 1)}.")
            cells = cells.drop(index=blank).reset_index(drop=True)
        table = {}
        required = [*columns, *numbers]
        wanted = [name for name in wanted if name in required or matches(list(cells), [name])]
        for name in filter(None, dict.fromkeys([*cells, *numbers])) if every else wanted:
            column = cells[find_column(cells, name)]
            ready = column.dtype.kind in "iuf" if name in numbers else column.dtype == "category"
            if not ready or name in missing:
                column = _as_text(column, missing.get(name, ()))
                column = as_numbers(column, decimal, delimiter) if name in numbers else column
            table[name] = column
        if hashes:
            table |= _hash_columns(cells, table)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror or error}.") from None
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal}") from None
    frame = pd.DataFrame(table, copy=False)
    frame.attrs.update(notes=notes, delimiter=delimiter)
    return frame


def _read_workbook(
    path: Path, wanted: Collection[str], sheet: str | None
) -> tuple[pd.DataFrame, list[str]]:
    from python_calamine import CalamineError

    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise Refusal(f"There is no sheet {sheet!r}. {nearest(sheet, names)}")
            heads = {name: _head(book, name) for name in ([sheet] if sheet else names)}
            chosen = max(heads, key=lambda name: _promise(heads[name], wanted))
            grid = pd.read_excel(book, chosen, header=None, dtype=object, na_filter=False)
    except CalamineError as error:
        raise Refusal(f"This is not a workbook that can be read: {error}.") from None
    rows = heads[chosen]
    header = find_header(rows, wanted)
    start = first_record(rows, header)
    notes = [f"Read the sheet {chosen!r}. --sheet picks another."] * (len(heads) > 1)
    cells = grid[start:].reset_index(drop=True).set_axis(rows[header], axis=1)
    return cells, notes + skipped(header, start)


def _head(book: Any, sheet: str) -> list[list[str]]:
    grid = pd.read_excel(
        book, sheet, header=None, dtype=object, na_filter=False, nrows=SEARCHED_ROWS
    )
    return [list(map(_text, row)) for row in grid.to_numpy()]


def _promise(rows: list[list[str]], wanted: Collection[str]) -> int:
    """How many of the wanted columns a sheet names. An empty sheet comes last."""
    return max((matches(row, wanted) for row in rows), default=-1)


def _read_package(path: Path, codes: bool) -> pd.DataFrame:
    import pyreadstat

    read = getattr(pyreadstat, _PACKAGES[path.suffix.lower()])
    try:
        return read(str(path), apply_value_formats=not codes, formats_as_category=False)[0]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise Refusal(f"This is not a Stata or SPSS file that can be read: {error}") from None


def _hash_columns(cells: pd.DataFrame, taken: Collection[str]) -> dict[str, pd.Series]:
    others = (
        (name, _as_text(column, ()))
        for name, column in cells.items()
        if column.dtype.kind == "O" and not matches([name], taken)
    )
    return {name: text for name, text in others if text.drop_duplicates().str.fullmatch(HASH).any()}


def _totals_row(cells: pd.DataFrame) -> int | None:
    """One of the last rows, whose first cell says "Total" as no other row's does."""
    if cells.shape[1] < 2:
        return None
    first = cells.iloc[:, 0]
    for row, value in enumerate(first.to_numpy()[-5:].tolist(), max(len(first) - 5, 0)):
        text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        if folded(text).rstrip(":") in _TOTALS and np.sum(first.to_numpy() == value) == 1:
            return row
    return None


def _blank_rows(cells: pd.DataFrame) -> Any:
    """Each column is checked only in the rows that are blank so far."""
    blank = np.arange(len(cells))
    for _, column in cells.items():
        values = column.to_numpy()[blank]
        if values.dtype.kind == "O":
            blank = blank[np.fromiter((not _text(value) for value in values), bool, values.size)]
        else:
            blank = blank[values == b"" if values.dtype.kind == "S" else pd.isna(values)]
    return blank


def _as_text(column: pd.Series, missing: Collection[str]) -> pd.Series:
    values = column.to_numpy(object)
    only_text = pd.api.types.infer_dtype(values, skipna=False) == "string"
    texts = np.fromiter(map(str.strip if only_text else _text, values), object, values.size)
    text = pd.Series(texts, dtype=object, name=column.name, copy=False)
    if codes := set(map(spelling, missing)):
        return text.mask(text.isin([each for each in text.unique() if spelling(each) in codes]), "")
    return text


def _text(value: Any) -> str:
    """A cell as it would be typed: a whole number has no decimals."""
    if isinstance(value, str):
        return value.strip()
    if pd.isna(value):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
