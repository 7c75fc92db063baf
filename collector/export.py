"""A survey's noisy reports as a file: one row a report, sorted so that arrival order is lost."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from client.errors import Refusal
from client.question import Question
from client.survey import Survey
from collector.findings import select
from collector.guards.screening import Busy, Screening
from collector.guards.withholding import hidden_labels
from collector.store import Store
from estimator.data.fingerprint import DESIGN_FIELD
from estimator.data.tally import Patterns
from estimator.output.rows import BYTE_ORDER_MARK, csv_line

_CHUNK = 2**18  # About how many characters are handed over at a time.


class Withheld(Refusal):
    """An export that would single out fewer than `min_group` reports. None is ever thinned."""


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
    read_only: bool = False,
    full_access: bool = True,
) -> Iterator[str]:
    """The file in pieces, as "csv", "json" or "table". The keywords are those of `findings`.

    The store is read before this returns, so the pieces can be streamed after it is closed. Only
    the distinct patterns of answers are held in memory, however many reports share them. A
    `read_only` reader is refused a file that shows more than the results would, and direct answers
    need `full_access`.
    """
    if form not in _LAYOUTS:
        raise Refusal(f"An export is csv, json or table, not {form!r:.40}.")
    _, kind, stored = select(store, id, arms=arms, waves=waves)
    screenings = [Screening(store, each, busy) for each in stored]
    for screening in screenings:
        if reason := why_withheld(screening, read_only=read_only, full_access=full_access):
            raise Withheld(reason)
    own = [_columns(each.survey) for each in stored]
    if kind != "survey":
        name = "wave" if kind == "series" else "arm"
        name = f"{kind}.{name}" if any(name in columns for columns in own) else name
        labels = [each.wave if kind == "series" else each.survey.id for each in stored]
        own = [{name: (label,)} | c for label, c in zip(labels, own, strict=True)]
    for each, theirs in zip(stored, own, strict=True):
        theirs.setdefault(DESIGN_FIELD, (each.survey.design,))
    # A column's values are each arm's in turn, with a blank for an arm that lacks the column.
    names = sorted(chain(*own), key=lambda name: name == DESIGN_FIELD)
    columns: dict[str, list[str]] = {name: [] for name in names}
    starts = []
    for theirs in own:
        starts.append({name: len(values) for name, values in columns.items()})
        for name, values in columns.items():
            values += theirs.get(name, [""])
    layout = _LAYOUTS[form](columns)
    files = [
        _rows(each.stored.survey, each.patterns(each.choices[0]), layout, start)
        for each, start in zip(screenings, starts, strict=True)
    ]
    return _json_array(chain(*files)) if form == "json" else chain([layout.head], *files)


def why_withheld(screening: Screening, *, read_only: bool, full_access: bool = True) -> str | None:
    """The reason to refuse this survey's export, if there is one."""
    survey, choice, least = screening.stored.survey, screening.choices[0], screening.least
    if survey.direct and (read_only or not full_access):
        return (
            f"Only a token with full access can export {survey.id!r}: its rows hold direct "
            "answers, by which people may be recognised."
        )
    small = any(tally.n < least for tally in screening.tallies(choice))
    if read_only and (small or hidden_labels(screening, choice, list(survey.groups))):
        return (
            f"A read-only token cannot export {survey.id!r}: the file would single out a group of "
            f"fewer than {least:,} reports (min_group). Someone with full access can."
        )
    strays = (c for c in screening.cells if c.n < least and not screening.uses(c, "exclude"))
    if choice != screening.default and any(strays):
        return (
            f"Some groups of {survey.id!r} have fewer than {least:,} busy reports (min_group), "
            "which two exports would single out. Export it without choosing on busy reports."
        )
    return None


def _columns(survey: Survey) -> dict[str, Sequence[str]]:
    """Each column's name, and the values that it can hold."""
    columns: dict[str, Sequence[str]] = dict(survey.groups)
    for question in survey.reported:
        if _names_one_option(survey, question):
            columns[question.id] = question.cells
        elif question.type == "yes_no":
            columns[question.id] = ("no", "yes")
        else:
            columns |= {f"{question.id}.{cell}": ("no", "yes") for cell in question.cells}
    return columns


def _names_one_option(survey: Survey, question: Question) -> bool:
    return question.exclusive and survey.channel(question.id).size == 1


def _rows(
    survey: Survey, patterns: Sequence[Patterns], layout: _Layout, starts: Mapping[str, int]
) -> Iterator[str]:
    """`starts` says, for each column of the file, where this survey's values of it begin."""
    values = np.array(list(chain.from_iterable(layout.cells)), object)
    offsets = np.cumsum([0, *map(len, layout.cells[:-1])]) + list(starts.values())
    position = {name: place for place, name in enumerate(starts)}
    own = [position[name] for name in _columns(survey)]
    longest = sum(max(map(len, cells)) + len(layout.joint) for cells in layout.cells)
    step = 1 + _CHUNK // longest
    single = {q.id for q in survey.reported if _names_one_option(survey, q)}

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
            indices = np.tile(offsets, (len(chosen), 1))
            indices[:, own] += np.hstack(codes)
            lines = [layout.joint.join(row) + layout.end for row in values[indices].tolist()]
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
