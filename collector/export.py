"""A survey's noisy reports as a file: one row a report, sorted so that arrival order is lost."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from client.errors import Refusal
from client.question import Question
from client.survey import Survey
from collector.store import Store
from estimator.rows import BYTE_ORDER_MARK, csv_line
from estimator.tally import Patterns

_CHUNK = 2**18  # About how many characters are handed over at a time.


class _Layout(NamedTuple):
    """A row is `joint` between its cells, and then `end`. `cells` has each column's values."""

    head: str
    cells: list[list[str]]
    joint: str
    end: str


def export_lines(store: Store, id: str, form: str = "csv") -> Iterator[str]:
    """The file in pieces, as "csv", "json" or "table".

    The store is read before this returns, so the pieces can be streamed after it is closed. Only
    the distinct patterns of answers are held in memory, however many reports share them.
    """
    if form not in _LAYOUTS:
        raise Refusal(f"An export is csv, json or table, not {form!r:.40}.")
    stored = store.surveys.get(id)
    layout = _LAYOUTS[form](_columns(stored.survey))
    rows = _rows(stored.survey, store.counts.patterns(stored), layout)
    return _json_array(rows) if form == "json" else chain([layout.head], rows)


def _columns(survey: Survey) -> dict[str, Sequence[str]]:
    """Each column's name, and the values that it can hold."""
    columns: dict[str, Sequence[str]] = dict(survey.groups)
    for question in survey.questions:
        if question.type == "yes_no":
            columns[question.id] = ("no", "yes")
        elif _names_one_option(survey, question):
            columns[question.id] = question.cells
        else:
            columns |= {f"{question.id}.{cell}": ("no", "yes") for cell in question.cells}
    return columns


def _names_one_option(survey: Survey, question: Question) -> bool:
    return question.exclusive and survey.channel(question.id).size == 1


def _rows(survey: Survey, patterns: Sequence[Patterns], layout: _Layout) -> Iterator[str]:
    values = np.array(list(chain.from_iterable(layout.cells)), object)
    offsets = np.cumsum([0, *map(len, layout.cells[:-1])])
    longest = sum(max(map(len, cells)) + len(layout.joint) for cells in layout.cells)
    step = 1 + _CHUNK // longest
    single = {q.id for q in survey.questions if _names_one_option(survey, q)}

    def places(group: Patterns) -> list[int]:
        return [labels.index(group.groups[name]) for name, labels in survey.groups.items()]

    for group in sorted(patterns, key=places):
        order, labels = _sorted_order(group.marks), np.array(places(group), np.intp)
        for start in range(0, len(order), step):
            chosen = order[start : start + step]
            marks = group.marks[chosen]
            codes: list[NDArray[Any]] = [np.tile(labels, (len(chosen), 1))]
            for id, span in survey.columns.items():
                codes.append(marks[:, span].argmax(1)[:, None] if id in single else marks[:, span])
            cells = values[np.hstack(codes) + offsets].tolist()
            lines = [layout.joint.join(row) + layout.end for row in cells]
            yield from _repeated(lines, group.counts[chosen], step)


def _sorted_order(marks: Marks) -> NDArray[np.intp]:
    packed = np.ascontiguousarray(np.packbits(marks, axis=1))
    return np.argsort(packed.view(f"S{packed.shape[1]}").ravel())


def _repeated(lines: list[str], counts: NDArray[np.int64], step: int) -> Iterator[str]:
    """Each line as often as it came, `step` lines a piece."""
    ends, texts = counts.cumsum(), np.array(lines, object)
    for first in range(0, ends[-1], step):
        reports = np.arange(first, min(first + step, ends[-1]))
        yield "".join(texts[np.searchsorted(ends, reports, "right")].tolist())


def _csv(columns: dict[str, Sequence[str]]) -> _Layout:
    plain = all(map(str.isascii, chain(columns, *columns.values())))
    head = ("" if plain else BYTE_ORDER_MARK) + csv_line(columns)
    cells = [[csv_line([value])[:-1] for value in values] for values in columns.values()]
    return _Layout(head, cells, ",", "\n")


def _json(columns: dict[str, Sequence[str]]) -> _Layout:
    cells = [[f"{json.dumps(k)}: {json.dumps(v)}" for v in values] for k, values in columns.items()]
    cells[0] = [",\n  {" + cell for cell in cells[0]]
    return _Layout("", cells, ", ", "}")


def _json_array(objects: Iterator[str]) -> Iterator[str]:
    yield "[" + next(objects, "").removeprefix(",")
    yield from objects
    yield "\n]\n"


def _table(columns: dict[str, Sequence[str]]) -> _Layout:
    from rich.cells import cell_len, set_cell_size

    padded = []
    for name, values in columns.items():
        texts = [text if text.isprintable() else repr(text)[1:-1] for text in (name, *values)]
        width = max(map(cell_len, texts))
        padded.append([set_cell_size(text, width) for text in texts])
    head = "  ".join(texts[0] for texts in padded) + "\n"
    return _Layout(head, [texts[1:] for texts in padded], "  ", "\n")


_LAYOUTS = {"csv": _csv, "json": _json, "table": _table}
