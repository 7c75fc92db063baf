"""Linked coins: several yes/no answers randomized together, under two limits."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from client import limits
from client.chance import SYSTEM, Marks, Source, as_marks, below, odds_within, spelled
from client.errors import Refusal
from client.mechanisms.protocol import Channel, Mechanism, Truths

_LOWEST_WEIGHT = 10**6
_Weights = list[Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,40}\Z")]]


@dataclass(frozen=True)
class LinkedCoins(Mechanism):
    """A report that differs from the truth in d places has a chance proportional to weights[d].

    Changing one true answer moves every report's d by one, so the largest ratio of neighbouring
    weights limits what is revealed about one answer, whatever the others are: `epsilon`.
    Changing them all can move d anywhere, so the largest weight over the smallest limits what
    is revealed about the whole sheet: `total_epsilon`.

    >>> round(float(LinkedCoins.within(math.log(4), total=3, answers=10).flip), 4)
    0.3305
    """

    kind = "linked"

    weights: tuple[int, ...]

    def __post_init__(self) -> None:
        _check_count(self.answers)
        falling = all(near >= far for near, far in pairwise(self.weights))
        if not (falling and self.weights[0] > self.weights[-1] > 0):
            raise Refusal("The weights of linked coins must be positive, and fall.")

    @classmethod
    @lru_cache(maxsize=1024)  # Tuning asks for the same coins many times.
    def within(cls, epsilon: float, *, total: float, answers: int) -> Self:
        """The linked coins that flip least, within `epsilon` an answer and `total` in all.

        Weights want to be high below the mean number of flips and low above it, so the best are
        flat, fall as fast as `epsilon` allows, and are flat again. The objective is piecewise
        linear in where that ramp lies, so one of its ends is on a whole number: try each.
        """
        _check_count(answers)
        ramps = _ramps(answers, odds_within(epsilon), odds_within(total))
        return min((cls(w) for w in ramps if w[0] > w[-1]), key=lambda coins: coins.flip)

    @classmethod
    def restore(cls, fields: Mapping[str, Any], cells: Sequence[int]) -> Self:
        return cls(tuple(map(int, msgspec.convert(fields.get("weights"), _Weights))))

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
    def masses(self) -> list[int]:
        """Proportional to the chance of flipping exactly 0, 1, 2, ... answers."""
        return [math.comb(self.answers, d) * weight for d, weight in enumerate(self.weights)]

    def flip_all(self, count: int) -> Fraction:
        """The chance that each of `count` given answers is flipped."""
        ways = sum(math.comb(d, count) * mass for d, mass in enumerate(self.masses))
        return Fraction(ways, math.comb(self.answers, count) * sum(self.masses))

    @cached_property
    def flip(self) -> Fraction:
        """The chance that one given answer is flipped."""
        return self.flip_all(1)

    def pair_signal(self, first: int, second: int) -> Fraction:
        return self._pair_signal

    @cached_property
    def _pair_signal(self) -> Fraction:
        """Write answers as signs. One shrinks by 1 - 2 f on average, and the product of two by
        1 - 4 f + 4 f2, where f2 is the chance that both are flipped.
        """
        return (1 - 4 * self.flip + 4 * self.flip_all(2)) / (1 - 2 * self.flip) ** 2

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        odds = max(Fraction(near, far) for near, far in pairwise(self.weights))
        rates, worst = (1 - self.flip, self.flip), (odds / (1 + odds), 1 / (1 + odds))
        return (Channel(rates=rates, worst_rates=worst, odds=odds),) * self.answers

    @property
    def total_odds(self) -> Fraction:
        return Fraction(self.weights[0], self.weights[-1])

    def chance(self, report: Sequence[bool], answers: Sequence[bool]) -> Fraction:
        """The channel: the chance of this whole report given these true answers."""
        distance = sum(sent != true for sent, true in zip(report, answers, strict=True))
        return Fraction(self.weights[distance], sum(self.masses))

    def log_chances(self, reports: Marks, truths: Truths) -> NDArray[np.float64]:
        logs = np.array([math.log(weight) for weight in self.weights])
        return np.asarray(logs[(reports != np.column_stack(truths)).sum(axis=1)])

    def sample(self, truths: Truths, source: Source) -> Marks:
        return self.randomize(np.column_stack(truths), source)

    def randomize(self, answers: ArrayLike, source: Source = SYSTEM) -> Marks:
        """Reports for rows of true answers: draw how many to flip, then which."""
        true = as_marks(answers)
        if true.shape[-1:] != (self.answers,):
            raise Refusal(f"These linked coins take {self.answers} answers from each person.")
        reports = true.reshape(-1, self.answers).copy()
        *edges, whole = accumulate(self.masses)
        draws = below(whole, len(reports), source)
        to_flip = np.searchsorted(np.array(edges, draws.dtype), draws, "right").astype(np.uint8)
        for place in range(self.answers):
            flipped = below(self.answers - place, len(reports), source) < to_flip
            reports[:, place] ^= flipped
            to_flip -= flipped
        return reports.reshape(true.shape)


def _check_count(answers: int) -> None:
    if not 1 <= answers <= limits.LINKED:
        raise Refusal(f"From 1 to {limits.LINKED} answers can be linked, not {answers}.")


def _ramps(answers: int, step: Fraction, span: Fraction) -> Iterator[tuple[int, ...]]:
    """Every flat-ramp-flat row of whole weights with a full step at one end of its ramp."""
    bottom, top = _LOWEST_WEIGHT, math.floor(_LOWEST_WEIGHT * span)
    down, up = [top], [bottom]
    for _ in range(answers):
        down.append(max(bottom, math.ceil(down[-1] / step)))
        up.append(min(top, math.floor(up[-1] * step)))
    for corner in range(answers + 1):
        yield tuple(down[max(0, d - corner)] for d in range(answers + 1))
        yield tuple(up[max(0, corner - d)] for d in range(answers + 1))
