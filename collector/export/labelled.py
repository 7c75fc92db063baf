"""An export as a labelled file for Excel, Stata or SPSS."""

import textwrap
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from client.errors import Refusal
from collector.export.columns import entries
from collector.export.responses import HOW_TO_ESTIMATE, Export
from collector.export.variables import Variable, variables

_SHORT_WARNING = "Protected answers: plain counts and percentages are wrong."  # SPSS: 64 bytes.
_EXCEL_ROWS, _EXCEL_COLUMNS, _STATA_COLUMNS = 1_048_575, 16_384, 32_767
_STATA_WHOLE = 2_000_000_000


def write_excel(export: Export, path: Path) -> None:
    """The CSV export's rows on the first sheet, and then the sheets that explain them."""
    from xlsxwriter import Workbook

    _check_size("Excel", "rows of data", export.size, _EXCEL_ROWS)
    _check_size("Excel", "columns", len(export.values), _EXCEL_COLUMNS)
    cells = [
        [_excel_value(each, value) for value in export.values[each.column]]
        for each in variables(export)
    ]
    codebook, labels = entries(export.selection), list(export.labels())
    sheets: dict[str, Any] = {
        "Responses": (list(export.values), export.rows(cells)),
        "Read me": (
            ["Read this before you count"],
            [[export.warning], [HOW_TO_ESTIMATE], [_SHEETS]],
        ),
        "Codebook": (list(codebook[0]), (row.values() for row in codebook)),
        "Labels": (list(labels[0]), (row.values() for row in labels)),
    }
    with Workbook(path, {"constant_memory": True, "tmpdir": path.parent}) as book:
        book.set_properties({"comments": export.warning})
        bold, wrapped = book.add_format({"bold": True}), book.add_format({"text_wrap": True})
        for title, (header, rows) in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.add_write_handler(str, lambda to, *cell: to.write_string(*cell))  # No formulas.
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(header) - 1, *((100, wrapped) if title == "Read me" else (20,)))
            sheet.write_row(0, 0, header, bold)
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 0, row)


_SHEETS = "Codebook has the wording of each column, and Labels that of each value."


def _excel_value(variable: Variable, value: str) -> str | float | None:
    """A value that is its own code is a number, so that Excel can sort and add it."""
    code = variable.codes.get(value)
    return code if code is not None and f"{code:.15g}" == value else value or None


def write_stata(export: Export, path: Path) -> None:
    """Missing codes become .a, .b and so on, and keep their labels."""
    import pyreadstat

    _check_size("Stata", "variables", len(export.values), _STATA_COLUMNS)
    found = variables(export)
    letters = [dict(zip(each.missing, ascii_lowercase, strict=False)) for each in found]
    codes: list[dict[str, Any]] = [v.codes | own for v, own in zip(found, letters, strict=True)]
    pyreadstat.write_dta(
        _frame(export, found, codes),
        path,
        file_label=_SHORT_WARNING,
        column_labels=[_shortened(each.label, 320, characters=80) for each in found],
        variable_value_labels=_value_labels(found, codes, 2_000),
        missing_user_values={
            each.name: list(own.values()) for each, own in zip(found, letters, strict=True) if own
        },
    )


def write_spss(export: Export, path: Path) -> None:
    import pyreadstat

    found = variables(export)
    codes = [each.codes for each in found]
    absent = {each.name: [each.codes[value] for value in each.missing] for each in found}
    whole = [each.name for each in found if all(code % 1 == 0 for code in each.codes.values())]
    pyreadstat.write_sav(
        _frame(export, found, codes),
        path,
        file_label=_SHORT_WARNING,
        note=textwrap.wrap(f"{export.warning} {HOW_TO_ESTIMATE}", 79),
        column_labels=[_shortened(each.label, 255) for each in found],
        variable_value_labels=_value_labels(found, codes, 120),
        missing_ranges={
            name: [{"lo": min(own), "hi": max(own)}] for name, own in absent.items() if own
        },
        variable_measure={each.name: "scale" if each.scored else "nominal" for each in found},
        variable_format=dict.fromkeys(whole, "F8.0"),
        row_compress=True,
    )


def _frame(export: Export, found: list[Variable], codes: list[dict[str, Any]]) -> Any:
    import pandas as pd

    cells = [
        [own.get(value) for value in export.values[each.column]]
        for each, own in zip(found, codes, strict=True)
    ]
    frame = pd.DataFrame(export.rows(cells), columns=[each.name for each in found], dtype=object)
    # pyreadstat judges a column of objects by its first rows, which may all be Stata's letters.
    kinds = (pd.CategoricalDtype([*c.values()]) if "a" in c.values() else float for c in codes)
    return frame.astype(dict(zip(frame, kinds, strict=True)))


def _value_labels(
    found: list[Variable], codes: list[dict[str, Any]], size: int
) -> dict[str, dict[Any, str]]:
    """Stata labels only whole numbers. A number needs no label that repeats it."""
    labels = {
        each.name: {
            code if isinstance(code, str) else int(code): _shortened(each.labels[value], size)
            for value, code in own.items()
            if isinstance(code, str)
            or (code % 1 == 0 and abs(code) < _STATA_WHOLE and each.labels[value] != f"{code:.0f}")
        }
        for each, own in zip(found, codes, strict=True)
    }
    return {name: own for name, own in labels.items() if own}


def _shortened(text: str, size: int, characters: int | None = None) -> str:
    """Within `size` bytes. Grids' items and long options tend to differ at the end, which stays.

    >>> _shortened("How often do you feel calm?", 20), _shortened("Спокойствие", 12)
    ('How often...el calm?', 'Сп...ие')
    """
    keep = min(len(text), characters or size)
    short = text
    while len(short.encode()) > size or len(short) > (characters or size):
        head, tail = (keep - 2) // 2, (keep - 3) // 2
        short, keep = f"{text[:head]}...{text[len(text) - tail :]}", keep - 1
    return short


def _check_size(program: str, what: str, count: int, most: int) -> None:
    if count > most:
        raise Refusal(f"{program} holds {most:,} {what}, not {count:,}. Export CSV.")
