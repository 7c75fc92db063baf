"""A question: what may be answered, and how its noisy answer is written in a report.

Every noisy answer is a set of marked *cells*. A yes/no question has the one cell "yes"; the other
types have a cell for each option, box or grid point. A direct answer is written in the same way,
but a direct yes/no question has a cell for each of its answers.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from client import limits
from client.chance import Marks
from client.errors import Refusal, nearest
from client.mistake import Mistake

Text = str | dict[str, str]
"""Wording in the survey's own language, or by language tag."""

Kind = Literal["yes_no", "choice", "scale", "checklist", "number"]
Answer = str | list[str]

SKIP = "prefer_not_to_say"
NOT_ASKED = "not_asked"

_YES_NO = {"yes": True, "y": True, "true": True, "1": True}
_YES_NO |= {"no": False, "n": False, "false": False, "0": False}


def in_language(text: Text, *languages: str) -> str:
    """The wording in the first of these languages that it has, or else in its own first one."""
    if isinstance(text, str):
        return text
    return next((text[tag] for tag in languages if tag in text), next(iter(text.values())))


class Option(msgspec.Struct, frozen=True):
    id: str
    text: Text


class Branch(msgspec.Struct, frozen=True):
    """A follow-up is shown where the answer to `question`, its gate, is among `options`."""

    question: str
    options: tuple[str, ...]


class Question(msgspec.Struct, frozen=True, dict=True):
    """For a number, `options` are its grid points, from the minimum to the maximum.

    A score is the sum of its `items`, or whether that is `at_least` so much.
    """

    id: str
    type: Kind
    text: Text
    hint: Text = ""
    optional: bool = False
    options: tuple[Option, ...] = ()
    direct: bool = False
    show_if: Branch | None = None
    shuffle: bool = False
    items: tuple[str, ...] = ()
    at_least: str = ""

    def __post_init__(self) -> None:
        least = {"yes_no": 0, "checklist": 1}.get(self.type, 2)
        most = {"yes_no": 0, "checklist": limits.BOXES}.get(self.type, limits.OPTIONS)
        if not least <= len(self.options) <= most:
            raise Refusal(
                f"a {self.type} question takes from {least} to {most} options, "
                f"not {len(self.options)}.",
                field="options",
            )
        if any(option.id == SKIP for option in self.options):
            raise Mistake(
                f"in options, {SKIP!r} is reserved: use optional = true.",
                "To offer “prefer not to say”, tick its box. Remove it from the options.",
                field="options",
            )
        taken = {}
        if self.show_if:
            taken[NOT_ASKED] = "is reserved for those who are not shown a follow-up"
        if self.type == "scale":
            taken["mean"] = "is reserved for the scale's mean: give the option another id"
        for option in self.options:
            if option.id in taken:
                raise Refusal(f"in options, {option.id!r} {taken[option.id]}.", field="options")
            taken[option.id] = "appears twice"
        if self.type == "number" and not (self.numbered and self.values[0] < self.values[-1]):
            raise Refusal("min must be a number below max.", field="max")

    @property
    def exclusive(self) -> bool:
        """Whether exactly one cell is true for each person."""
        return self.type != "checklist" and (self.direct or self.type != "yes_no")

    @property
    def scored(self) -> bool:
        """Whether it has a mean."""
        return self.type in ("scale", "number")

    @cached_property
    def choices(self) -> tuple[str, ...]:
        """The ids of what a respondent can pick."""
        return tuple(option.id for option in self.options) or ("yes", "no")

    @cached_property
    def cells(self) -> tuple[str, ...]:
        if not self.exclusive and not self.direct:
            return ("yes",) if self.type == "yes_no" else self.choices
        cells = list(self.choices)
        if self.optional:
            cells.append(SKIP)
        if self.show_if:
            cells.append(NOT_ASKED)
        return tuple(cells)

    @property
    def answers(self) -> tuple[int, ...]:
        """The number of cells of each answer that it gives a mechanism: a box is an answer."""
        return (len(self.cells),) if self.exclusive else (1,) * len(self.cells)

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The names under which a direct answer serves as a group, with their labels."""
        if self.exclusive:
            return {self.id: self.cells}
        labels = ("no", "yes", *self.cells[len(self.choices) :])
        return {f"{self.id}.{box}": labels for box in self.choices}

    @property
    def numbered(self) -> bool:
        """Whether every option's id is a number."""
        return not any(math.isnan(_number(id)) for id in self.choices)

    @cached_property
    def values(self) -> tuple[float, ...]:
        """The score of each option: its id where all the ids are numbers, or else 1, 2, 3..."""
        if self.numbered:
            return tuple(map(float, self.choices))
        return tuple(float(place + 1) for place in range(len(self.options)))

    @property
    def unasked(self) -> Any:
        """What stands for the true answer of someone who is not shown this follow-up."""
        return self._blank(NOT_ASKED)

    def among(self, truths: ArrayLike, options: Sequence[str]) -> Marks:
        """Whose true answer is one of these options, or has one of these boxes."""
        given, places = np.asarray(truths), [self.choices.index(id) for id in options]
        if self.type == "checklist":
            return np.asarray(given[:, places].any(axis=1))
        if not self.exclusive:
            given = np.where(given, 0, 1)  # The places of "yes" and "no".
        return np.isin(given, places)

    def points(self, truths: NDArray[Any]) -> NDArray[np.float64]:
        """What true answers add to a score. A skipped or hidden item adds its lowest value."""
        if self.type == "yes_no":
            return truths.astype(np.float64)
        low, high = min(self.values), max(self.values)
        if self.type == "number":
            return np.asarray(np.where(np.isfinite(truths), truths, low).clip(low, high))
        return np.asarray(np.array([*self.values, low, low])[truths])

    def read(self, answer: Any) -> bool | int | float | list[bool]:
        """A person's true answer in the form that `Survey.randomize` takes.

        None or "prefer_not_to_say" declines an optional question. No message repeats the answer.
        """
        if answer is None or (isinstance(answer, str) and answer == SKIP):
            if not self.optional:
                raise Refusal(f"Question {self.id!r} needs an answer.")
            return self._blank(SKIP)
        if self.type == "checklist":
            if isinstance(answer, str):
                whole = answer in self.cells
                answer = [answer] if whole else [box for box in answer.split(",") if box.strip()]
            if not isinstance(answer, list | tuple | set | frozenset):
                raise Refusal(f"Question {self.id!r} takes a list of its options.")
            ticked = {self._place(box) for box in answer}
            return [place in ticked for place in range(len(self.cells))]
        if self.type == "number":
            low, high = self.options[0].id, self.options[-1].id
            if math.isnan(number := _number(answer)):
                raise Refusal(f"Question {self.id!r} takes a number, from {low} to {high}.")
            if self.direct and number not in self.values:
                shown = ", ".join(self.choices[:3])
                raise Refusal(f"Question {self.id!r} takes one of {shown} and so on to {high}.")
            return self.values.index(number) if self.direct else number
        if self.type != "yes_no":
            return self._place(answer)
        if (said := _YES_NO.get(str(answer).strip().lower())) is None:
            raise Refusal(f"Question {self.id!r} takes yes or no.")
        return int(not said) if self.direct else said

    def write(self, marks: Sequence[bool]) -> Answer:
        """The noisy answer as a report carries it. Lists are in the order of the options."""
        if self.type == "yes_no" and not self.direct:
            return "yes" if marks[0] else "no"
        marked = list(compress(self.cells, marks))
        return marked[0] if self.exclusive and len(marked) == 1 else marked

    def mark(self, truths: ArrayLike) -> Marks:
        """A direct question's true answers as marks, a row a person."""
        given = np.asarray(truths)
        if self.exclusive:
            return np.asarray(given[:, None] == np.arange(len(self.cells)))
        return given

    def _blank(self, cell: str) -> bool | int | float | list[bool]:
        """The true answer that stands for no answer."""
        if self.type == "checklist":
            blanks = self.cells[len(self.choices) :]  # Only a direct checklist has any.
            return [False] * len(self.choices) + [each == cell for each in blanks]
        if self.type == "number" and not self.direct:
            return math.nan if cell == SKIP else math.inf
        return self.cells.index(cell) if self.exclusive else False

    def _place(self, answer: object) -> int:
        name, places = str(answer).strip(), self._places
        if name not in places:
            raise Refusal(f"Question {self.id!r} has no such option. {nearest(name, places)}")
        return places[name]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {option.id: place for place, option in enumerate(self.options)}


def _number(value: Any) -> float:
    """The finite number that this is, or NaN."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan
