"""Rows of results, and what a reader must know about them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from client.errors import Refusal
from client.question import SKIP, Question
from estimator.collected.cells import SCORED
from estimator.rows import RESULT_COLUMNS
from estimator.share import Shares

MEAN = "mean"
MOST_ROWS = 1_000_000

_KEYS = (*RESULT_COLUMNS, "interval")

Row = dict[str, Any]


@dataclass
class Results:
    """`rows` start with `RESULT_COLUMNS`; `interval` then says what kind each interval is.

    Warnings cast doubt on figures. Notes say how to read them.
    """

    rows: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, other: "Results") -> None:
        """Take in more results, saying nothing twice."""
        self.rows += other.rows
        self.warnings = list(dict.fromkeys(self.warnings + other.warnings))
        self.notes = list(dict.fromkeys(self.notes + other.notes))

    def gather(self) -> None:
        """Bring together the rows of each question, and within it those of each option."""
        questions: dict[str, dict[str, list[Row]]] = {}
        for row in self.rows:
            questions.setdefault(row["question"], {}).setdefault(row["option"], []).append(row)
        self.rows = [row for one in questions.values() for rows in one.values() for row in rows]


def is_mean(question: Question, row: Row) -> bool:
    """Whether the row holds a mean, not a share: a choice may have an option called "mean"."""
    return question.type in SCORED and row["option"] == MEAN


def shown_cells(question: Question) -> list[int]:
    """The cells that get a row. A number's grid points serve its mean, and are nobody's answer."""
    return [i for i, cell in enumerate(question.cells) if question.type != "number" or cell == SKIP]


def check_size(questions: Iterable[Question], groups: int) -> None:
    """Refuse a table that would take minutes and gigabytes, before any of it is worked out."""
    rows = groups * sum(len(shown_cells(q)) + (q.type in SCORED) for q in questions)
    if rows > MOST_ROWS:
        raise Refusal(
            f"That split has {rows:,} rows, over the limit of {MOST_ROWS:,}. "
            "Split by fewer groups, or by one option as QUESTION.OPTION."
        )


def result_rows(
    question: Question,
    option: str,
    groups: Sequence[str | None],
    n: Iterable[int],
    figures: Shares,
    interval: str,
) -> Iterator[Row]:
    """A row for each group. `figures` are arrays with an entry a group."""
    table, sizes = np.array(figures), np.fromiter(n, np.int64)
    columns = np.where(np.isfinite(table) & (sizes > 0), table.astype(object), np.array(None))
    for group, size, *values in zip(groups, sizes.tolist(), *columns.tolist(), strict=True):
        yield dict(zip(_KEYS, (question.id, option, group, size, *values, interval), strict=True))


def reading_notes(questions: Sequence[Question]) -> list[str]:
    """What the figures of these questions mean, where a row does not show it."""
    notes = []
    if ids := names(q.id for q in questions if q.optional and not q.exclusive):
        notes.append(
            f'For {ids}, "prefer not to say" counts as no: the figure is the share who said yes.'
        )
    if ids := names(q.id for q in questions if q.optional and q.type in SCORED):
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
