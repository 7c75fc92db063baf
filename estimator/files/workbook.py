"""Reading Excel and OpenDocument workbooks."""

from collections.abc import Collection
from datetime import datetime, time
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import pandas as pd

from client.errors import Refusal, names, nearest
from estimator.files.header import SEARCHED_ROWS, Layout, find_layout, matches

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_Range = tuple[tuple[int, int], tuple[int, int]]


def read_workbook(
    path: Path, wanted: Collection[str], sheet: str | None
) -> tuple[pd.DataFrame, Layout]:
    """The cells of the named sheet, or of the one visible sheet that has the wanted columns."""
    grids = read_sheets(path, sheet)
    heads = {name: head(grid) for name, grid in grids.items()}
    found = {name: max(matches(row, wanted) for row in rows) for name, rows in heads.items()}
    chosen, *rivals = (name for name in found if found[name] == max(found.values()))
    if rivals and (found[chosen] or not wanted):
        problem = f"The sheets {names([chosen, *rivals])} could each be the data."
        raise Refusal(problem, field="sheet", remedy="Pick one with {sheet}.")
    layout = find_layout(heads[chosen], wanted)
    if len(grids) > 1:
        layout.notes.insert(0, f"Read the sheet {chosen!r}.")
    return pd.DataFrame(grids[chosen][layout.start :], columns=layout.names, dtype=object), layout


def read_sheets(
    path: Path, sheet: str | None = None, *, hidden: bool = False
) -> dict[str, list[list[Any]]]:
    """The rows of `sheet`, or of each visible sheet. A merged cell counts in each of its rows."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    grids, opendocument = {}, has_part(path, "content.xml")
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise Refusal(f"There is no sheet {sheet!r}. {nearest(sheet, book.sheet_names)}")
            tables = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
            shown = [s.name for s in tables if hidden or s.visible == SheetVisibleEnum.Visible]
            merges = _opendocument_merges(path) if opendocument else {}
            for name in [sheet] if sheet else shown:
                cells = book.get_sheet_by_name(name, load_merged_cells=not opendocument)
                grids[name] = grid = cells.to_python(skip_empty_area=False)
                ranges = merges.get(name, []) if opendocument else cells.merged_cell_ranges
                for (top, left), (bottom, _) in ranges:
                    for row in grid[top + 1 : bottom + 1]:
                        row[left : left + 1] = grid[top][left : left + 1]
    except BaseException as error:
        panic = type(error).__name__ == "PanicException"  # Rust's, as for a date far out of range.
        if not (panic or isinstance(error, CalamineError | ElementTree.ParseError | BadZipFile)):
            raise
        raise Refusal(f"This is not a workbook that can be read: {error}.") from None
    if not any(grids.values()):
        raise Refusal("The file is empty.")
    return {name: grid for name, grid in grids.items() if grid}


def has_part(path: Path, name: str) -> bool:
    """Whether the file is a zip archive with this member, which tells its kind of workbook."""
    try:
        with ZipFile(path) as archive:
            return name in archive.namelist()
    except BadZipFile:
        return False


def _opendocument_merges(path: Path) -> dict[str, list[_Range]]:
    """By sheet, the first column of each cell that spans rows. calamine cannot see these."""
    merges: dict[str, list[_Range]] = {}
    ranges, top = list[_Range](), 0
    with ZipFile(path) as archive, archive.open("content.xml") as content:
        for _, element in ElementTree.iterparse(content):
            if element.tag == f"{_TABLE}table-row":
                left = 0
                for cell in element:
                    if (rows := _count(cell, "rows-spanned")) > 1:
                        ranges.append(((top, left), (top + rows - 1, left)))
                    left += _count(cell, "columns-repeated")
                top += _count(element, "rows-repeated")
                element.clear()
            elif element.tag == f"{_TABLE}table":
                merges[element.get(f"{_TABLE}name", "")] = ranges
                ranges, top = [], 0
    return merges


def _count(element: ElementTree.Element, what: str) -> int:
    number = element.get(f"{_TABLE}number-{what}", "")
    return int(number) if number.isdecimal() else 1


def head(grid: list[list[Any]]) -> list[list[str]]:
    """The rows in which a header is looked for."""
    return [list(map(cell_text, row)) for row in grid[:SEARCHED_ROWS]]


def cell_text(value: Any) -> str:
    """A cell as it would be typed: a whole number has no decimals, and a date no midnight."""
    if isinstance(value, str):
        return value.strip()
    if pd.isna(value):
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    if isinstance(value, float):  # Spreadsheets show 15 digits, so 0.1 + 0.2 is 0.3.
        return str(value).removesuffix(".0") if value.is_integer() else f"{value:.15g}"
    return str(value)
