"""Reading CSV and TSV, as spreadsheets and survey platforms save them."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Collection
from itertools import islice
from pathlib import Path

import chardet
import pandas as pd

from client.errors import Refusal, Remark
from estimator.files.header import SEARCHED_ROWS, Layout, TextRows, find_layout, matches
from estimator.files.spelling import folded

HASH = "[0-9a-f]{32}"

_HEX_AS_ZEROS = bytes.maketrans(b"123456789abcdef", b"0" * 15)
_DELIMITERS = ",;\t|"
_FENCE = re.compile(r"(?<=[\r\n])```\s*\Z")
_SEARCHED_CHARACTERS = 2_000_000
_UNICODE = ("utf-8", "utf-8-sig", "utf-16")


def read_delimited(
    path: Path,
    wanted: Collection[str],
    numbers: Collection[str] = (),
    categories: Collection[str] = (),
    encoding: str | None = None,
    *,
    every: bool = True,
    hashes: bool = False,
    guess: bool = True,
    locate: Callable[[TextRows, Collection[str]], Layout] = find_layout,
    empty_lines: bool = False,
) -> tuple[pd.DataFrame, Layout, str]:
    """The cells under their header, their layout, and the delimiter.

    Unless `every` column is needed, an unwanted one keeps only each cell's start. Leaving it out
    altogether would stop pandas from noticing a row with too many cells. With `hashes`, every
    column is needed if the file has a `HASH` anywhere. `empty_lines` are rows, as they always are
    in a file of one column.
    """
    text, notes = _decode(path, encoding, guess)
    if guess and (fence := _FENCE.search(text, max(len(text) - 100, 0))):
        text = text[: fence.start()]
        notes.append("Skipped the ``` that closes a Markdown block.")
    heads = {each: _head(text, each) for each in _DELIMITERS}
    delimiter = max(heads, key=lambda each: _fit(heads[each][0], wanted))
    rows, ends = heads[delimiter]
    layout = locate(rows, wanted)
    names, content = layout.names, text.encode(errors="replace")
    last_line = text[-10_000:].rstrip(f"{delimiter}\r\n ").splitlines()[-1:]
    # A row of totals without a label shows only in its sums, which may be in any column.
    every = every or any(re.match(rf'(?i)[" ]*(sum)?[" ]*[{delimiter}]', s) for s in last_line)
    every = every or (hashes and b"0" * 32 in content.translate(_HEX_AS_ZEROS))
    # The first column keeps enough of each cell to show a row of totals.
    kinds: dict[str, str | None] = {folded(names[0]): "S12"}
    kinds |= dict.fromkeys(map(folded, names if every else wanted), "object")
    kinds |= dict.fromkeys(map(folded, [*categories, *filter(None, [layout.status])]), "category")
    # A point is surely a decimal point only where commas divide the cells.
    kinds |= dict.fromkeys(map(folded, numbers if delimiter == "," else ()))
    body = io.BytesIO(content)
    body.seek(len(text[: [0, *ends][layout.start]].encode(errors="replace")))
    del text
    dtypes = [kinds.get(folded(name), "S1") for name in names]
    cells = _parse(body, delimiter, dtypes, layout.start, empty_lines or len(names) == 1)
    _check_quotes(content, delimiter, len(names), layout.start + len(cells))
    return cells.set_axis(names, axis=1), layout._replace(notes=[*notes, *layout.notes]), delimiter


def _decode(path: Path, encoding: str | None, guess: bool) -> tuple[str, list[str]]:
    """The text, and a note if its encoding is a guess. Without `guess` it must be Unicode."""
    content, remedy = path.read_bytes(), "Give its encoding, such as cp1252, with {encoding}."
    used = encoding or chardet.detect(
        content,
        max_bytes=len(content) + 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        include_encodings=None if guess else _UNICODE,
        no_match_encoding="utf-8",
        prefer_superset=True,
    ).get("encoding")
    try:
        text = content.decode(used).removeprefix("\ufeff") if used else None
    except UnicodeError:
        raise Refusal(f"The file is not all {used}.", field="encoding", remedy=remedy) from None
    except (LookupError, ValueError):
        raise Refusal(f"There is no encoding {used!r}.", field="encoding", remedy=remedy) from None
    if text is None or "\0" in text:
        raise Refusal(
            "This is not a text file. An Excel, Stata or SPSS file needs its usual ending "
            "(.xlsx, .dta, .sav)."
        )
    if encoding or text.isascii() or str(used).lower().startswith("utf"):
        return text, []
    at = len(re.split(r"[^\0-\x7f]", text, maxsplit=1)[0])
    sample = text[max(at - 8, 0) : at + 12]
    note = f"Read the file as {used}, as in {sample!r}. If letters look wrong, save it as UTF-8."
    return text, [Remark(note, "Or name its encoding with {encoding}.")]


def _check_quotes(content: bytes, delimiter: str, width: int, rows: int) -> None:
    """Refuse a stray quotation mark, which joins the lines after it into one cell.

    A cell may span lines if it closes properly, and if those lines do not all look like rows.
    """
    ending = b"\n" if b"\n" in content else b"\r"
    if b'"' not in content or rows > content.count(ending, 0, -1):  # Each line is a row.
        return
    mark = delimiter.encode()
    opening = rb'"(?:(?<![^%b\r\n]")|(?<=[%b\r\n] "))' % (mark, mark)
    # A run of cells that each stay on their line is passed over as one match.
    harmless = rb'(?:%b(?:[^"\r\n]++|"")*+"[^"]*+)++' % opening
    spanning = rb'%b(?:[^"]++|"")*+("?) *+([^%b\r\n]?)' % (opening, mark)
    for cell in re.finditer(b"%b|%b" % (harmless, spanning), content):
        if cell[1] is None:
            continue
        start, end = content.rfind(ending, 0, cell.start()) + 1, content.find(ending, cell.end())
        lines = filter(None, content[start : end if end > 0 else None].splitlines())
        # In prose a space follows the comma.
        counts = (line.count(mark) - line.count(mark + b" ") for line in lines)
        if not cell[1] or cell[2] or min(counts) >= width - 1:
            raise Refusal(
                f"The quotation mark on line {len(content[: cell.start() + 1].splitlines()):,} is "
                "not closed on that line, so the next lines could be rows or part of its cell. "
                "Close it there, or remove it."
            )


def _head(text: str, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where in the text each of them ends."""
    lines = io.StringIO(text[:_SEARCHED_CHARACTERS], newline="")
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
    header = find_layout(rows, wanted).names
    return matches(header, wanted), len(header) > 1, sum(len(row) == len(header) for row in rows)


def _parse(
    body: io.BytesIO, delimiter: str, kinds: list[str | None], start: int, empty_lines: bool
) -> pd.DataFrame:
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
                skip_blank_lines=not empty_lines,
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
