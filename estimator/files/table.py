"""One table of cells from a data file of any supported kind."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from client.errors import Refusal, check_type, nearest
from estimator.files.delimited import HASH, read_delimited
from estimator.files.header import find_column, matches
from estimator.files.nonrespondents import blank_rows, check_edges, previews, totals_row
from estimator.files.numbers import as_numbers
from estimator.files.packages import PACKAGES, labelled, read_package
from estimator.files.spelling import listed, spelling, spellings
from estimator.files.workbook import WORKBOOKS, cell_text, read_workbook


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
    """Read a CSV, Excel, OpenDocument, Stata or SPSS file as text without its padding.

    "NA" stays "NA", "007" stays "007" and an empty cell is "". Qualtrics' previews are skipped
    unless their status column is asked for.

    Parameters
    ----------
    path
        The file. Its ending gives its kind, and any other ending means delimited text.
    columns
        The columns to read, in any case or spacing. By default, all of them.
    optional
        Further columns to read if the file has them.
    hashes
        Also read any column with a cell of 32 hexadecimal digits, as a design's fingerprint is.
    numbers
        The columns that become floats, where they hold numbers.
    categories
        A text file's columns to read faster, as Categoricals, and to leave as they are.
    missing
        For each column, the codes that mean no answer. They are emptied.
    encoding
        That of a text, Stata or SPSS file, such as "cp1251". By default it is detected.
    decimal
        "." or ",", where the numbers themselves do not tell.
    sheet
        A workbook's sheet. By default, the one visible sheet that has the columns.
    codes
        Give Stata's and SPSS's codes in place of their value labels.
    keep_blank
        Keep a row of empty cells, as somebody who answered nothing.
    guess
        If false, no row decides how another is read: no encoding or row of totals is inferred.

    Returns
    -------
    pandas.DataFrame
        A row for each record. `attrs["notes"]` says which were skipped; show it to the user.
    """
    check_type(missing, Mapping | None, "missing", "a dict of each column's codes")
    if decimal not in (None, ".", ","):
        raise Refusal(f"decimal must be '.' or ',', not {decimal!r}.", field="decimal")
    path, delimiter = Path(path), ""
    columns, optional, numbers = (
        list(map(str, listed(each))) for each in (columns, optional, numbers)
    )
    missing = {name: listed(given) for name, given in (missing or {}).items()}
    wanted = list(dict.fromkeys([*columns, *numbers, *optional]))
    every = not (columns or optional)
    labels: dict[str, Any] = {}
    with reading(path):
        if path.suffix.lower() in WORKBOOKS:
            cells, layout = read_workbook(path, wanted, sheet)
        elif path.suffix.lower() in PACKAGES:
            cells, layout, labels = read_package(path, encoding)
        else:
            parsed = () if decimal == "," else set(numbers) - set(missing)
            cells, layout, delimiter = read_delimited(
                path, wanted, parsed, categories, encoding, every=every, hashes=hashes, guess=guess
            )
        skipped = [
            ("row{s} of totals at the end", totals_row(cells, decimal) if guess else []),
            ("blank row{s}", [] if keep_blank else blank_rows(cells)),
            ("preview or test response{s} of Qualtrics", previews(cells, layout.status, wanted)),
        ]
        notes = layout.notes
        for kind, rows in skipped:
            if len(rows):
                notes.append(
                    f"Skipped {len(rows):,} {kind.format(s='s' if len(rows) > 1 else '')}."
                )
                cells = cells.drop(index=rows)
        cells = cells.reset_index(drop=True)
        if guess and not keep_blank:
            check_edges(cells)
        table = {}
        required = [*columns, *numbers]
        wanted = [name for name in wanted if name in required or matches(list(cells), [name])]
        if every:
            spelled = {find_column(cells, name): name for name in numbers}
            wanted = [spelled.get(name, name) for name in cells if name]
        for name in missing.keys() - {*wanted, *optional}:
            # Under a mistyped name, a column's codes would silently stay in as data.
            if not matches(layout.names, [name]) or matches(wanted, [name]):
                raise Refusal(f"missing names {name!r}, which is not read. {nearest(name, wanted)}")
        for name in dict.fromkeys(wanted):
            column = cells[find_column(cells, name)]
            absent = missing.get(name, ())
            if column.name in labels and not codes:
                column, said = labelled(column, labels[column.name], absent, name in numbers)
                notes += said
            ready = column.dtype.kind in "iuf" if name in numbers else column.dtype == "category"
            if not ready or name in missing:
                column = as_text(column, absent)
                column = as_numbers(column, decimal, delimiter) if name in numbers else column
            table[name] = column
        if hashes:
            table |= _hash_columns(cells, table)
    frame = pd.DataFrame(table, copy=False)
    frame.attrs.update(notes=notes, delimiter=delimiter, header=tuple(layout.names))
    return frame


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong in this block is a refusal that names the file."""
    try:
        yield
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror or error}.") from None
    except Refusal as refusal:
        raise refusal.within(str(path)) from None


def _hash_columns(cells: pd.DataFrame, taken: Collection[str]) -> dict[str, pd.Series]:
    others = (
        (name, as_text(column))
        for name, column in cells.items()
        if column.dtype.kind == "O" and not matches([name], taken)
    )
    return {name: text for name, text in others if text.drop_duplicates().str.fullmatch(HASH).any()}


def as_text(column: pd.Series, missing: Collection[str] = ()) -> pd.Series:
    """Each cell as it would be typed, and empty where it is a `missing` code."""
    values = column.to_numpy(object)
    only_text = pd.api.types.infer_dtype(values, skipna=False) == "string"
    texts = np.fromiter(map(str.strip if only_text else cell_text, values), object, values.size)
    text = pd.Series(texts, dtype=object, name=column.name, copy=False)
    if codes := spellings(missing):
        return text.mask(text.isin([each for each in text.unique() if spelling(each) in codes]), "")
    return text
