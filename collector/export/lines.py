"""A study's noisy responses as text: CSV, JSON or a table."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from client.errors import Refusal
from collector.export.responses import Export
from collector.screening import Busy
from collector.store import Store
from estimator.output.rows import BYTE_ORDER_MARK, csv_line

_CHUNK = 2**18  # About how many characters are handed over at a time.


class _Layout(NamedTuple):
    """A row is `joint` between its cells, and then `end`. `cells` has each column's values."""

    head: str
    cells: list[list[str]]
    joint: str
    end: str


def export_lines(
    store: Store,
    id: str,
    form: str = "csv",
    *,
    arms: bool = False,
    waves: bool = False,
    busy: Busy | None = None,
) -> Iterator[str]:
    """Give the noisy responses as text, a row for each, sorted so that their order is lost.

    Parameters
    ----------
    store, id
        The open database, and a survey, experiment or series in it.
    form
        "csv", "json" or "table".
    arms, waves
        Take all the arms of the survey's experiment, or all the waves of its series.
    busy
        "include" or "exclude" the responses from busy addresses, whatever screening finds.

    Returns
    -------
    Iterator of str
        The file in pieces, which can be streamed after the store is closed. Only the distinct
        patterns of answers are held in memory, however many responses share them.
    """
    if form not in _LAYOUTS:
        raise Refusal(f"An export is csv, json or table, not {form!r:.40}.")
    return lines_of(Export(store, id, arms=arms, waves=waves, busy=busy), form)


def lines_of(export: Export, form: str) -> Iterator[str]:
    layout = _LAYOUTS[form](export.values)
    rows = _rows(export, layout)
    return _json_array(rows) if form == "json" else chain([layout.head], rows)


def _rows(export: Export, layout: _Layout) -> Iterator[str]:
    longest = sum(max(map(len, cells)) + len(layout.joint) for cells in layout.cells)
    step = 1 + _CHUNK // longest
    for rows, counts in export.distinct(layout.cells, step):
        yield from _repeated([layout.joint.join(row) + layout.end for row in rows], counts, step)


def _repeated(lines: list[str], counts: NDArray[np.int64], step: int) -> Iterator[str]:
    """Each line as often as it came, `step` lines a piece."""
    ends, texts = counts.cumsum(), np.array(lines, object)
    for first in range(0, ends[-1], step):
        responses = np.arange(first, min(first + step, ends[-1]))
        yield "".join(texts[np.searchsorted(ends, responses, "right")].tolist())


def _csv(columns: Mapping[str, Sequence[str]]) -> _Layout:
    plain = all(map(str.isascii, chain(columns, *columns.values())))
    head = ("" if plain else BYTE_ORDER_MARK) + csv_line(columns)
    cells = [[csv_line([value])[:-1] for value in values] for values in columns.values()]
    return _Layout(head, cells, ",", "\n")


def _json(columns: Mapping[str, Sequence[str]]) -> _Layout:
    cells = [[f"{json.dumps(k)}: {json.dumps(v)}" for v in values] for k, values in columns.items()]
    cells[0] = [",\n  {" + cell for cell in cells[0]]
    return _Layout("", cells, ", ", "}")


def _json_array(objects: Iterator[str]) -> Iterator[str]:
    yield "[" + next(objects, "").removeprefix(",")
    yield from objects
    yield "\n]\n"


def _table(columns: Mapping[str, Sequence[str]]) -> _Layout:
    from rich.cells import cell_len, set_cell_size

    padded = []
    for name, values in columns.items():
        texts = [text if text.isprintable() else repr(text)[1:-1] for text in (name, *values)]
        width = max(map(cell_len, texts))
        padded.append([set_cell_size(text, width) for text in texts])
    head = "  ".join(texts[0] for texts in padded) + "\n"
    return _Layout(head, [texts[1:] for texts in padded], "  ", "\n")


_LAYOUTS = {"csv": _csv, "json": _json, "table": _table}
