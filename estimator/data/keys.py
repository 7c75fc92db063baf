"""What a row or a remark is about, as typed values: parsed once at the edge, and never again.

Rows are dicts of strings and numbers. Where a row's question, group or wave is made of several
names, its string is a `Compound`, which keeps them as `parts`. So nothing has to take it apart.
"""

import json
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple, Self

from client.errors import Remark

REST = "the rest"
"""The second part of the `Contrast` of one label with all the others."""

SET_BY_WEIGHTING = "set by the weighting"
"""The `interval` of a figure that a raking margin fixes, and that is therefore no finding."""

TOO_FEW = "too few reports"
"""The `withheld` of a row with fewer than `min_group` responses."""


class AnswerRef(NamedTuple):
    """A question, or one of its options or boxes. People type it as QUESTION or QUESTION.OPTION.

    >>> AnswerRef.parse("dose.0.5")
    AnswerRef(question='dose', option='0.5')
    """

    question: str
    option: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        question, dot, option = text.partition(".")
        return cls(question, option if dot else None)

    def __str__(self) -> str:
        return self.question if self.option is None else f"{self.question}.{self.option}"


class Label(NamedTuple):
    """One label of a group or a direct question."""

    column: str
    label: str

    def __str__(self) -> str:
        return self.label


class Subgroup(NamedTuple):
    """The people whose true answer to a protected question has this label."""

    by: AnswerRef
    label: str

    def __str__(self) -> str:
        return f"{self.by} = {self.label}"


class Compound(str):
    """A string that keeps the `parts` which it was joined from.

    A part that holds the separator is quoted, so different parts never give the same string.
    """

    separator: ClassVar[str] = ", "
    template: ClassVar[str] = "{}"
    parts: tuple[Any, ...]

    def __new__(cls, *parts: Any) -> Self:
        texts = [
            json.dumps(text, ensure_ascii=False)
            if cls.separator in f" {text} " or text.startswith('"')
            else text
            for text in map(str, parts)
        ]
        joined = super().__new__(cls, cls.template.format(cls.separator.join(texts)))
        joined.parts = parts
        return joined

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.parts

    def item(self) -> str:
        """The plain string. Encoders ask for it as they do of a NumPy value."""
        return str(self)


class Crossed(Compound):
    """A group's label in a breakdown by several columns, with a part for each.

    >>> print(Crossed("north", "1"), Crossed("x / y", "z"), Crossed("x", "y / z"), sep="; ")
    north / 1; "x / y" / z; x / "y / z"
    """

    separator = " / "


class Contrast(Compound):
    """The group or wave of a difference. Its parts are the first label and the second."""

    separator = " minus "


class PerUnit(Compound):
    """The wave of a trend. Its one part is the unit of time."""

    template = "per {}"


class AnyOfName(Compound):
    """The question of an any-of row. Each part is an `AnswerRef`."""

    template = "any_of({})"


def columns_in(by: Any) -> list[str]:
    """The columns that a breakdown names, as in "site,year". An array of labels names none."""
    return list(dict.fromkeys(map(str.strip, by.split(",")))) if isinstance(by, str) else []


def said_of(names: Iterable[str | None], statement: str) -> list[str]:
    """A remark that lists these questions or columns as {ids}, or none if there are none."""
    ids = [AnswerRef.parse(str(name)) for name in names]
    return [Remark(statement, ids=ids)] if ids else []
