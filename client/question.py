"""A question: what may be answered, and how its noisy answer is written in a response.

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
from client.condition import Condition
from client.errors import Refusal, names, nearest
from client.mistake import Mistake
from client.options import Option as Option
from client.options import Points, as_number, missing_in_means, points
from client.options import Text as Text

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
    show_if: Condition | None = None
    shuffle: bool = False
    reverse: bool = False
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
        marked = [bool(option.missing) for option in self.options]
        if self.scored and marked.count(False) < 2:
            raise Refusal("a scale needs two options that are not missing.", field="options")
        if self.type == "number" and (self.reverse or any(marked)):
            raise Refusal("a number has no missing or reversed points.")
        if self.reverse and not self.exclusive and (self.optional or self.show_if):
            said = "A protected yes/no question that may go unanswered cannot be reversed."
            raise Mistake(said, said, field="reverse")
        if self.type != "checklist" and any(option.exclusive for option in self.options):
            raise Refusal("only a checklist has exclusive options.")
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
    def gate_options(self) -> tuple[str, ...]:
        """What a condition may name: the choices, and declining where that is recorded."""
        return (*self.choices, SKIP) if self.direct and self.optional else self.choices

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
        """Whether the id of every option that is not missing is a number."""
        return all(option.numbered or option.missing for option in self.options)

    @cached_property
    def score_points(self) -> Points:
        """What each of `choices` adds to a score."""
        if self.type == "yes_no":
            return (0.0, 1.0) if self.reverse else (1.0, 0.0)
        missing = [bool(option.missing) for option in self.options]
        return points(self.options, missing, reverse=self.reverse)

    @cached_property
    def mean_points(self) -> Points:
        """What each option counts as in a mean. Only in an old survey are these other points."""
        if self.type != "scale":
            return points(self.options, [False] * len(self.options))
        return points(self.options, missing_in_means(self.options), reverse=self.reverse)

    @cached_property
    def has_points(self) -> tuple[bool, ...]:
        """Which options count in a mean."""
        return tuple(value is not None for value in self.mean_points)

    @cached_property
    def values(self) -> tuple[float, ...]:
        """`mean_points`, with the lowest for any option that has none: mask it by `has_points`."""
        lowest = min((value for value in self.mean_points if value is not None), default=0.0)
        return tuple(lowest if value is None else value for value in self.mean_points)

    @cached_property
    def addends(self) -> tuple[float, ...]:
        """What each of `choices` adds to a score, then declining it, then not being asked it.

        A missing option adds nothing. The last two add the lowest points.
        """
        lowest = min(value for value in self.score_points if value is not None)
        return (*(value or 0.0 for value in self.score_points), lowest, lowest)

    @property
    def boxes_per_tick(self) -> int:
        """Ticking a box also unticks any exclusive one, so its limit must cover both."""
        return 2 if len(self.options) > 1 and any(o.exclusive for o in self.options) else 1

    @property
    def unasked(self) -> Any:
        """What stands for the true answer of someone who is not shown this follow-up."""
        return self._blank(NOT_ASKED)

    def among(self, truths: ArrayLike, options: Sequence[str]) -> Marks:
        """Whose true answer is one of these options, or has one of these boxes."""
        given, places = np.asarray(truths), [self.gate_options.index(id) for id in options]
        if self.type == "checklist":
            return np.asarray(given[:, places].any(axis=1))
        if not self.exclusive:
            given = np.where(given, 0, 1)  # The places of "yes" and "no".
        return np.isin(given, places)

    def added(self, truths: NDArray[Any]) -> NDArray[np.float64]:
        """What true answers add to a score."""
        if self.type == "number" and not self.direct:
            low, high = self.values[0], self.values[-1]
            return np.asarray(np.where(np.isfinite(truths), truths, low).clip(low, high))
        return np.asarray(
            np.array(self.addends)[truths if self.exclusive else np.where(truths, 0, 1)]
        )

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
            if len(ticked) > 1 and any(self.options[place].exclusive for place in ticked):
                alone = names(option.id for option in self.options if option.exclusive)
                raise Refusal(f"In question {self.id!r}, {alone} cannot go with another option.")
            return [place in ticked for place in range(len(self.cells))]
        if self.type == "number":
            low, high = self.options[0].id, self.options[-1].id
            if math.isnan(number := as_number(answer)):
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
        """The noisy answer as a response carries it. Lists are in the order of the options."""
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
