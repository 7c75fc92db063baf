"""Rows of results, and what a reader must know about them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from client.errors import Refusal
from client.question import SKIP, Question
from estimator.rows import plain
from estimator.share import Shares

MEAN = "mean"

Row = dict[str, Any]


@dataclass
class Results:
    """`rows` start with `RESULT_COLUMNS`; `interval` then says what kind each interval is.

    Warnings cast doubt on figures. Notes say how to read them.
    """

    rows: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise Refusal(f"level must lie between 0 and 1, such as 0.95, not {level:g}.")


def shown_cells(question: Question) -> list[int]:
    """The cells that get a row. A number's grid points serve its mean, and are nobody's answer."""
    return [i for i, cell in enumerate(question.cells) if question.type != "number" or cell == SKIP]


def result_rows(
    question: Question,
    option: str,
    groups: Sequence[str | None],
    n: Iterable[int],
    figures: Shares,
    interval: str,
) -> Iterator[Row]:
    """A row for each group. `figures` are arrays with an entry a group."""
    for group, size, *values in zip(groups, n, *np.array(figures).tolist(), strict=True):
        row = {"question": question.id, "option": option, "group": group, "n": int(size)}
        numbers = (plain(value) if size else None for value in values)
        yield row | dict(zip(Shares._fields, numbers, strict=True)) | {"interval": interval}


def reading_notes(questions: Sequence[Question]) -> list[str]:
    """What the figures of these questions mean, where a row does not show it."""
    notes = []
    if ids := names(q.id for q in questions if q.optional and not q.exclusive):
        notes.append(
            f'For {ids}, "prefer not to say" counts as no: the figure is the share who said yes.'
        )
    if ids := names(q.id for q in questions if q.optional and q.type in ("scale", "number")):
        notes.append(f"For {ids}, the mean is among those who gave an answer.")
    if ids := names(q.id for q in questions if q.type == "number"):
        notes.append(f"For {ids}, an answer outside the range counts as its nearer end.")
    return notes


def names(items: Iterable[str], most: int = 8) -> str:
    """A short list for a sentence.

    >>> names("abc", most=2)
    "'a', 'b' and 1 more"
    """
    quoted = [repr(item) for item in items]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
