"""Linked coins: yes/no answers that are linked with equal steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Self

import msgspec
from numpy.typing import ArrayLike

from client import limits
from client.chance import SYSTEM, Marks, Source, as_marks, odds_within, spelled
from client.errors import Refusal
from client.mechanisms.linked import Linked, WrittenWeights
from client.mechanisms.members import Member
from client.mechanisms.ramps import ramps


@dataclass(frozen=True)
class LinkedCoins(Linked):
    """A response that differs from the truth in d places has a chance proportional to weights[d].

    The largest ratio of neighbouring weights limits what is revealed about one answer: `epsilon`.
    The largest weight over the smallest limits what is revealed about all: `total_epsilon`.

    Parameters
    ----------
    weights : tuple of int
        One for each number of flipped answers, from none to all. `within` chooses them.

    Examples
    --------
    >>> import math
    >>> round(float(LinkedCoins.within(math.log(4), total=3, answers=10).flip), 4)
    0.3305
    """

    kind = "linked"

    weights: tuple[int, ...]

    def __post_init__(self) -> None:
        _check_count(self.answers)
        self._check_weights()
        object.__setattr__(self, "members", (Member(),) * self.answers)

    @classmethod
    @lru_cache(maxsize=1024)  # Tuning asks for the same coins many times.
    def within(cls, epsilon: float, *, total: float, answers: int) -> Self:
        """The linked coins that flip least, within `epsilon` an answer and `total` in all."""
        _check_count(answers)
        down, up = ramps(answers, odds_within(epsilon), odds_within(total), bottom=10**6)
        distances = range(answers + 1)
        rows = [
            row
            for corner in distances
            for row in (
                tuple(down[max(0, d - corner)] for d in distances),
                tuple(up[max(0, corner - d)] for d in distances),
            )
        ]
        return min((cls(w) for w in rows if w[0] > w[-1]), key=lambda coins: coins.flip)

    @classmethod
    def restore(cls, fields: Mapping[str, Any], cells: Sequence[int]) -> Self:
        return cls(tuple(map(int, msgspec.convert(fields.get("weights"), WrittenWeights))))

    def fields(self) -> dict[str, Any]:
        return {"weights": list(map(str, self.weights))}

    def method(self) -> str:
        return (
            "the yes/no answers were randomized jointly, each being reversed with probability "
            f"{spelled(self.flip)}"
        )

    @property
    def answers(self) -> int:
        return len(self.weights) - 1

    @cached_property
    def flip(self) -> Fraction:
        """The chance that one given answer is flipped."""
        return Fraction(1, 2) - self._lift(Member())

    def chance(self, response: Sequence[bool], answers: Sequence[bool]) -> Fraction:
        """The channel: the chance of this whole response given these true answers."""
        distance = sum(sent != true for sent, true in zip(response, answers, strict=True))
        return Fraction(self.weights[distance], self._onward[0][0])

    def randomize(self, answers: ArrayLike, source: Source = SYSTEM) -> Marks:
        """Responses for rows of true answers."""
        true = as_marks(answers)
        if true.shape[-1:] != (self.answers,):
            raise Refusal(f"These linked coins take {self.answers} answers from each person.")
        return self.sample(list(true.reshape(-1, self.answers).T), source).reshape(true.shape)


def _check_count(answers: int) -> None:
    if not 1 <= answers <= limits.BOXES:
        raise Refusal(f"From 1 to {limits.BOXES} answers can be linked, not {answers}.")
