"""Randomized response for one answer out of several options."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from client import limits
from client.chance import (
    SYSTEM,
    Marks,
    Source,
    as_options,
    below,
    exact,
    heads,
    odds_within,
    spelled,
)
from client.errors import Refusal
from client.mechanisms.protocol import Channel, Mechanism, Truths


@dataclass(frozen=True, kw_only=True)
class Die(Mechanism):
    """A coin, then a die. The response is a set of `size` options out of `options`.

    With chance `truth` the set holds the true option and the die picks the rest; otherwise the
    die picks them all. With k options and sets of s, a set without the true option has chance
    (1 - truth) / C(k, s), and one with it truth / C(k - 1, s - 1) more. Their ratio is
    1 + truth * k / ((1 - truth) * s), and epsilon is its logarithm.

    Parameters
    ----------
    options : int
        The number of options.
    truth : Fraction
        The chance that the true option is put into the set before the die is rolled.
    size : int, default 1
        The number of options that are sent.

    Examples
    --------
    >>> Die.within(1.5, options=4).size, Die.within(1.0, options=32).size
    (1, 9)
    """

    kind = "die"

    options: int
    truth: Fraction
    size: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "truth", exact(self.truth, "truth"))
        if not 1 <= self.size < self.options <= limits.FACES:
            raise Refusal(f"A die cannot pick {self.size} of {self.options} options.")
        if not 0 < self.truth < 1:
            raise Refusal("truth must lie strictly between 0 and 1.")

    @classmethod
    def within(cls, epsilon: float, *, options: int, size: int | None = None) -> Self:
        """The most accurate die whose epsilon is at most this."""
        odds = odds_within(epsilon)
        ideal = options / (odds + 1)
        sizes = [size] if size else [max(1, math.floor(ideal)), math.ceil(ideal)]
        dice = [
            cls(options=options, size=s, truth=(odds - 1) * s / ((odds - 1) * s + options))
            for s in sizes
        ]
        return min(dice, key=lambda die: die.noise)

    @classmethod
    def restore(cls, fields: Mapping[str, Any], cells: Sequence[int]) -> Self:
        truth = exact(msgspec.convert(fields.get("truth"), str), "truth")
        return cls(options=cells[0], size=msgspec.convert(fields.get("size"), int), truth=truth)

    def fields(self) -> dict[str, Any]:
        return {"truth": str(self.truth), "size": self.size}

    def method(self) -> str:
        if self.size == 1:
            return (
                f"the true answer was sent with probability {spelled(self.truth)}, and otherwise "
                f"one of the {self.options} possible values at random"
            )
        return (
            f"a random set of {self.size} of the {self.options} options was sent (Ye and Barg, "
            f"2018), holding the true one with probability {spelled(self.rates[0])}"
        )

    @cached_property
    def channels(self) -> tuple[Channel]:
        k, s = self.options, self.size
        blind = (1 - self.truth) * s / k
        rates = blind + self.truth, blind + self.truth * (s - 1) / (k - 1)
        odds = 1 + self.truth / blind
        return (Channel(rates=rates, worst_rates=rates, odds=odds, cells=k, size=s),)

    @property
    def noise(self) -> Fraction:
        """The variance that one response adds, summed over the options' shares."""
        a, b = self.rates
        return (a * (1 - a) + (self.options - 1) * b * (1 - b)) / (a - b) ** 2

    def chance(self, response: Collection[int], answer: int) -> Fraction:
        """The channel: the chance of this set of `size` options given this true option."""
        blind = (1 - self.truth) / math.comb(self.options, self.size)
        return blind * self.odds if answer in response else blind

    def log_chances(self, responses: Marks, truths: Truths) -> NDArray[np.float64]:
        return np.asarray(self.epsilon * responses[np.arange(len(responses)), truths[0]])

    def sample(self, truths: Truths, source: Source) -> Marks:
        return self.randomize(truths[0], source)

    def randomize(self, answers: ArrayLike, source: Source = SYSTEM) -> Marks:
        """One row of marks, a column an option, for each true option number (from 0).

        Marks have no order, so none can give the true option away. The set is drawn by Floyd's
        method, over the options renumbered so that the true one comes last: the coin then only
        has to decide the last pick.
        """
        true, k = as_options(answers, self.options), self.options
        kept = heads(self.truth, true.size, source)
        picks = np.empty((self.size, true.size), np.uint16)
        for i, last in enumerate(range(k - self.size, k)):
            roll = below(last + 1, true.size, source)
            taken = (picks[:i] == roll).any(axis=0)
            if last == k - 1:
                taken |= kept
            picks[i] = roll + taken * (last - roll)
        picks += true.astype(np.uint16) + 1
        picks -= (picks >= k) * np.uint16(k)
        marks = np.zeros(true.size * k, np.bool_)
        rows = np.arange(0, marks.size, k)
        for pick in picks:
            marks[rows + pick] = True
        return marks.reshape(true.size, k)
