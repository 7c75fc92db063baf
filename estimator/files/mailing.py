"""A mailing list, as it was typed: every column, and each person once."""

import io
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from client.errors import Refusal, names
from estimator.files.delimited import read_delimited
from estimator.files.header import Layout, TextRows, layout_at, matches, wide_rows
from estimator.files.nonrespondents import TOTALS, check_edges, previews, totals_row
from estimator.files.packages import PACKAGES
from estimator.files.spelling import folded
from estimator.files.table import as_text, read_table, reading
from estimator.files.workbook import WORKBOOKS, has_part, head, read_sheets

MOST_COLUMNS = 16_384  # Excel's own limit. It sometimes saves them all, empty.

_ADDRESS = re.compile(r"(?:[^@<>]*<)?([^\s@<>]+@[^\s@<>]+\.[^\s@<>]+)>?")
_EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]++@[\w-]++(?:\.[\w-]++)+")
_NUMBER = re.compile(r"\d{5,}|\+?(?:[ ()./-]*\d){9,}")  # An id, or a phone number.
_HEADING = re.compile(
    r"(?i)((first|last|full|given|family|sur)[ _]?)?name|e?-?mail([ _]address)?|phone|mobile|id"
)


def read_mailing_list(
    path: str | Path, groups: Collection[str] = (), encoding: str | None = None
) -> pd.DataFrame:
    """A row of text for each person. `attrs["notes"]` says what was skipped; show it to the user.

    `groups` are the columns that the list must have. A sheet's name can stand for one of them.
    """
    path = Path(path)
    if path.suffix.lower() in PACKAGES:
        people = read_table(path, encoding=encoding)
    with reading(path):
        if path.suffix.lower() in WORKBOOKS:
            people = _from_workbook(path, groups)
        elif path.suffix.lower() not in PACKAGES:
            cells, layout, _ = read_delimited(
                path, groups, encoding=encoding, locate=_layout, empty_lines=True
            )
            people = _people(cells, layout)
        return _each_once(people)


def _from_workbook(path: Path, groups: Collection[str]) -> pd.DataFrame:
    """Every visible sheet that is a list, one after another. A cover sheet is none."""
    grids = read_sheets(path)
    if has_part(path, "xl/workbook.xml"):
        _apply_digit_masks(path, grids)
    heads = {name: head(grid) for name, grid in grids.items()}
    lists = [name for name, rows in heads.items() if _is_list(rows, groups)] or list(grids)
    headers = [set(_layout(heads[name], groups).names) - {""} for name in lists]
    tables, notes = {}, []
    for name, rows in heads.items():
        if name in lists or any(set(filter(None, row)) in filter(None, headers) for row in rows):
            layout = _layout(rows, groups)
            cells = pd.DataFrame(grids[name][layout.start :], columns=layout.names, dtype=object)
            tables[name] = table = _people(cells, layout)
            notes += table.attrs["notes"]
            lacking = [group for group in groups if not matches(list(table), [group])]
            if len(lists) > 1 and len(lacking) == 1:
                table[lacking[0]] = name
    if len({frozenset(table) for table in tables.values()}) > 1:
        raise Refusal(
            f"The sheets {names(tables)} have different columns, so each could be the list. "
            "Give them the same columns, or hide those that are not to be invited."
        )
    if len(grids) > 1:
        counts = (f"{len(table):,} from the sheet {name!r}" for name, table in tables.items())
        notes.append(f"Took {', '.join(counts)}.")
    if others := [name for name in grids if name not in tables]:
        notes.append(f"Found no list on {names(others)}.")
    people = pd.concat(tables.values(), ignore_index=True)
    people.attrs["notes"] = list(dict.fromkeys(notes))
    return people


def _apply_digit_masks(path: Path, grids: dict[str, list[list[Any]]]) -> None:
    """Excel keeps 000042 as 42 with a number format, which only openpyxl reads."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
        for name, grid in grids.items():
            formatted = book[name].iter_rows(max_row=len(grid), max_col=len(grid[0]))
            for row, cells in zip(grid, formatted, strict=False):
                for at, cell in enumerate(cells):
                    if type(cell.value) is int and cell.value >= 0:
                        row[at] = _masked(cell.value, re.sub(r'[\\"]', "", cell.number_format))
    except (BadZipFile, LookupError, SyntaxError, TypeError, ValueError) as error:
        raise Refusal(f"Its number formats cannot be read ({error}). Save it as CSV.") from None


def _masked(number: int, mask: str) -> str:
    """The number in its format, if that is only digits and a phone number's punctuation.

    >>> _masked(42, "000000"), _masked(5550100, "000-0000"), _masked(42, "0.00")
    ('000042', '555-0100', '42')
    """
    if not re.fullmatch(r"[0 ()+-]*0", mask):
        return str(number)
    digits = str(number).zfill(mask.count("0"))
    first = len(digits) - mask.count("0") + 1
    return mask.replace("0", "{}").format(digits[:first], *digits[first:])


def _is_list(rows: TextRows, groups: Collection[str]) -> bool:
    contacts = sum(map(_has_contact, rows))
    return contacts > 1 or any(_headings(row, groups) > (not contacts) for row in rows)


def _has_contact(row: Collection[str]) -> bool:
    return any(_NUMBER.fullmatch(cell) or _holds_addresses(cell) for cell in row)


def _headings(row: Any, groups: Collection[str]) -> int:
    """How many cells are named as a list's columns usually are. A header holds nobody's contact."""
    usual = sum(map(bool, map(_HEADING.fullmatch, row)))
    return 0 if _has_contact(row) else usual + 2 * matches(row, groups)


def _layout(rows: TextRows, groups: Collection[str]) -> Layout:
    """The header has the usual names, or is the one row above the first contact, or is absent."""
    if (width := max(map(len, rows), default=0)) > MOST_COLUMNS:
        raise Refusal(f"The list has over {MOST_COLUMNS:,} columns. Give each person a row.")
    wide = wide_rows(rows)
    first = next((at for at, row in enumerate(rows) if _has_contact(row)), None)
    header = max(wide, key=lambda at: _headings(rows[at], groups))
    if _headings(rows[header], groups):
        named = sum(map(bool, rows[header]))
        for at, row in enumerate(rows[:header]):
            if _has_contact(row) and sum(map(bool, row)) >= named and not row[0].endswith(":"):
                raise Refusal(
                    f"Row {at + 1} could be a person, or a note above the header in row "
                    f"{header + 1}. Move it below the header, or delete it."
                )
        return layout_at(rows, header)
    above = [at for at, row in enumerate(rows[:first]) if wide[at] and not row[0].endswith(":")]
    if not above:
        note = "The list has no header, so its first row is a person."
        start = min(at for at in wide if wide[at] or at == first)
        return Layout([""] * width, start, [note])
    layout = layout_at(rows, above[0])
    if first is not None and above[-1] >= layout.start:
        raise Refusal(
            f"Rows {above[0] + 1} and {above[-1] + 1} could each be the header. Delete any notes "
            "above the table, or call one of its columns 'name' or 'email'."
        )
    if first is None:
        layout.notes.append(f"Took {names(layout.names)} as the header, and not as a person.")
    return layout


def _people(cells: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """The rows under the header, indexed by row number. A column without a name is given one."""
    body = pd.DataFrame({at: as_text(column) for at, (_, column) in enumerate(cells.items())})
    filled = body.to_numpy() != ""
    kept = [at for at, name in enumerate(layout.names) if name or filled[:, at].any()]
    body, header = body[kept], [layout.names[at] for at in kept]
    skip = ~filled.any(axis=1)
    address = _address_column(body)
    titles = [layout.names[at] or f"column {at + 1}" for at in kept]
    if address is not None and not layout.names[address] and not matches(titles, ["email"]):
        titles[kept.index(address)] = "email"
    for title, count in Counter(titles).most_common(1):
        if count > 1:
            raise Refusal(f"{count} columns are named {title!r}. Rename all but one.")
    for at in np.flatnonzero(body.iloc[:, 0].to_numpy() == header[0]).tolist():
        skip[at] |= body.iloc[at].tolist() == header
    named = body.set_axis(titles, axis=1)
    skip[previews(named, layout.status, ())] = True
    for at in totals_row(body, None):
        total = folded(body.iat[at, 0]).rstrip(":") in (*TOTALS, "sum")
        skip[at] |= total and not any(map(_ADDRESS.fullmatch, body.iloc[at]))
    numbers = np.arange(len(body)) + layout.start + 1
    if skipped := numbers[skip & filled.any(axis=1)].tolist():
        layout.notes.append(
            f"Skipped totals, previews or repeated headers, in rows {names(skipped)}."
        )
    people = named.set_axis(numbers)[~skip]
    check_edges(people)
    if address is not None:
        own = [kept.index(address)] if any(header) else slice(None)
        _check_one_address(people.iloc[:, own])
    _check_last_row(people, addressed=address is not None)
    people.attrs["notes"] = layout.notes
    return people


def _check_one_address(cells: pd.DataFrame) -> None:
    """Several addresses in a row's `cells` would share one single-use link."""
    rows = zip(*cells.to_numpy().T.tolist(), strict=True)
    for number, text in zip(cells.index.tolist(), map(" ".join, rows), strict=True):
        if text.count("@") > 1 and len(found := sorted({*_EMAIL.findall(text.lower())})) > 1:
            raise Refusal(
                f"Row {number:,} has the addresses {names(found, 3)}, which would share one link. "
                "Give each person a row. Any other address needs its own column, under a header."
            )


def _check_last_row(people: pd.DataFrame, addressed: bool) -> None:
    """Refuse a last row that could be a note: one with no contact that is at least half empty.

    A name directly under the list, with half of its cells filled, is a person without an address.
    """
    if len(people) < 2:
        return
    row, counts = people.iloc[-1].tolist(), (people.tail(1000).to_numpy() != "").sum(axis=1)
    usual = max(np.quantile(counts, 0.75, method="higher"), 2 * addressed)
    a_name = row[0].istitle() and people.index[-1] - people.index[-2] == 1 and len(row) > 1
    sparse = 2 * counts[-1] < usual or (2 * counts[-1] == usual and not a_name)
    if row[0].endswith(":") or (sparse and not _has_contact(row)):
        raise Refusal(
            f"Row {people.index[-1]:,} could be a person, or a note below the list. Delete any "
            "notes. If it is a person, move it above a fuller row."
        )


def _address_column(people: pd.DataFrame) -> Any:
    """The one with the most different email addresses, as a manager's is shared by many."""
    found = Counter[Any]()
    for name, column in zip(people, people.head(1000).to_numpy().T.tolist(), strict=True):
        found[name] = sum(map(_holds_addresses, set(column)))
    return next((name for name, count in found.most_common(1) if count), None)


def _holds_addresses(cell: str) -> bool:
    return bool(_ADDRESS.fullmatch(cell) or _EMAIL.match(cell) or len(_EMAIL.findall(cell)) > 1)


def _each_once(people: pd.DataFrame) -> pd.DataFrame:
    """Without an address or a number to tell people apart, rows that are alike are all kept."""
    notes, address = people.attrs["notes"], _address_column(people)
    repeats = people.index[:0]
    if address is None:
        alike = people[people.duplicated()]
        repeats = alike.index[[_has_contact(row) for row in alike.to_numpy()]]
    else:
        texts = people[address].to_numpy()
        bare = [text.rpartition("<")[2].rstrip(">") if "<" in text else text for text in texts]
        keys = pd.Series(list(map(str.lower, bare)), people.index, dtype=object)
        given = np.array(["@" in text for text in bare])
        if not given.all():
            notes.append(f"People with no address in {address!r}: {np.sum(~given):,}.")
        shared = people[keys.duplicated(keep=False) & given].map(folded)
        repeats = shared.index[shared.duplicated()]
        if (clashes := keys[shared.index.difference(repeats)].duplicated()).any():
            raise Refusal(
                f"{names(keys[clashes.index[clashes]].unique())} is in rows that differ, so could "
                "be one person or two. Keep one row, or invite the others from a second list."
            )
    if len(repeats):
        notes.append(
            f"Rows that repeat an earlier person, and get no second link: {len(repeats):,}."
        )
    people = people.drop(index=repeats).reset_index(drop=True)
    people.attrs["notes"] = notes
    return people
