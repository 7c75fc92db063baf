"""Two-coin randomized response, for one yes/no answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self, overload

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from client.chance import (
    SYSTEM,
    Marks,
    Probability,
    Source,
    as_marks,
    exact,
    heads,
    odds_within,
    spelled,
)
from client.errors import Refusal
from client.mechanisms.protocol import Channel, Mechanism, Truths


@dataclass(frozen=True, init=False)
class Coins(Mechanism):
    """With chance `truth` send the true answer; otherwise send "yes" with chance `yes`.

    A true no is reported as yes with chance b = (1 - truth) * yes, a true yes with chance
    a = truth + b. A "yes" therefore shifts anyone's odds by a / b and a "no" by
    (1 - b) / (1 - a). Epsilon is the logarithm of the larger.

    Parameters
    ----------
    truth : float, str or Fraction, default 0.6
        The chance of sending the true answer. Text such as "2/3" is an exact fraction.
    yes : float, str or Fraction, default 0.5
        Otherwise, the chance of sending "yes".

    Examples
    --------
    >>> coins = Coins(truth=0.6, yes=0.5)
    >>> coins.rates, round(coins.epsilon, 4)
    ((Fraction(4, 5), Fraction(1, 5)), 1.3863)
    """

    kind = "coins"

    truth: Fraction
    yes: Fraction

    def __init__(self, *, truth: Probability = 0.6, yes: Probability = 0.5) -> None:
        for name, value in (("truth", truth), ("yes", yes)):
            chance = exact(value, name)
            if not 1e-12 < chance < 1 - 1e-12:
                useless = name == "truth" and chance < 0.5
                why = (
                    "responses would say nothing" if useless else "a response could prove an answer"
                )
                raise Refusal(f"{name} must lie strictly between 0 and 1: at {value}, {why}.")
            object.__setattr__(self, name, chance)

    @classmethod
    def within(cls, epsilon: float) -> Self:
        """The most accurate coins whose epsilon is at most this."""
        odds = odds_within(epsilon)
        return cls(truth=(odds - 1) / (odds + 1), yes=Fraction(1, 2))

    @classmethod
    def restore(cls, fields: Mapping[str, Any], cells: Sequence[int]) -> Self:
        truth, yes = (msgspec.convert(fields.get(key), str) for key in ("truth", "yes"))
        return cls(truth=truth, yes=yes)

    def fields(self) -> dict[str, Any]:
        return {"truth": str(self.truth), "yes": str(self.yes)}

    def method(self) -> str:
        return (
            f"the true answer was sent with probability {spelled(self.truth)}, and otherwise "
            f"“yes” with probability {spelled(self.yes)}"
        )

    @cached_property
    def channels(self) -> tuple[Channel]:
        b = (1 - self.truth) * self.yes
        a = self.truth + b
        return (Channel(rates=(a, b), worst_rates=(a, b), odds=max(a / b, (1 - b) / (1 - a))),)

    def chance(self, response: bool, answer: bool) -> Fraction:
        """The channel: the chance of this response given this true answer."""
        yes = self.rates[0 if answer else 1]
        return yes if response else 1 - yes

    def log_chances(self, responses: Marks, truths: Truths) -> NDArray[np.float64]:
        yes = np.where(truths[0], *map(float, self.rates))
        return np.log(np.where(responses[:, 0], yes, 1 - yes))

    def sample(self, truths: Truths, source: Source) -> Marks:
        return np.asarray(self.randomize(truths[0], source))[:, None]

    def toss(self, count: int, source: Source = SYSTEM) -> tuple[Marks, Marks]:
        """Both coins for `count` people. The second is flipped whether or not it is needed."""
        return heads(self.truth, count, source), heads(self.yes, count, source)

    @overload
    def randomize(self, answers: bool, source: Source = ...) -> bool: ...
    @overload
    def randomize(self, answers: ArrayLike, source: Source = ...) -> Any: ...
    def randomize(self, answers: ArrayLike, source: Source = SYSTEM) -> bool | Marks:
        """The noisy response for one true answer, or an array of responses for an array of them."""
        true = as_marks(answers)
        first, second = self.toss(true.size, source)
        responses = ((first & true.ravel()) | (~first & second)).reshape(true.shape)
        return bool(responses) if np.ndim(responses) == 0 else responses
