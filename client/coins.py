"""Two-coin randomized response, for one yes/no answer."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from client.chance import SYSTEM, Marks, Probability, Source, as_marks, exact, heads, odds_within
from client.errors import Refusal


@dataclass(frozen=True, init=False)
class Coins:
    """With chance `truth` send the true answer; otherwise send "yes" with chance `yes`.

    A true no is reported as yes with chance b = (1 - truth) * yes, a true yes with chance
    a = truth + b. A "yes" therefore shifts anyone's odds by a / b and a "no" by
    (1 - b) / (1 - a). Epsilon is the logarithm of the larger.

    >>> coins = Coins(truth=0.6, yes=0.5)
    >>> coins.rates, round(coins.epsilon, 4)
    ((Fraction(4, 5), Fraction(1, 5)), 1.3863)
    """

    truth: Fraction
    yes: Fraction

    def __init__(self, *, truth: Probability = 0.6, yes: Probability = 0.5) -> None:
        for name, value in (("truth", truth), ("yes", yes)):
            chance = exact(value, name)
            if not 1e-12 < chance < 1 - 1e-12:
                useless = name == "truth" and chance < 0.5
                why = "reports would say nothing" if useless else "a report could prove an answer"
                raise Refusal(f"{name} must lie strictly between 0 and 1: at {value}, {why}.")
            object.__setattr__(self, name, chance)

    @classmethod
    def within(cls, epsilon: float) -> Self:
        """The most accurate coins whose epsilon is at most this."""
        odds = odds_within(epsilon)
        return cls(truth=(odds - 1) / (odds + 1), yes=Fraction(1, 2))

    @property
    def rates(self) -> tuple[Fraction, Fraction]:
        """The chance of reporting yes, given a true yes and given a true no."""
        forced = (1 - self.truth) * self.yes
        return self.truth + forced, forced

    @property
    def odds(self) -> Fraction:
        """The most that a report can multiply the odds of one answer against another."""
        a, b = self.rates
        return max(a / b, (1 - b) / (1 - a))

    @property
    def total_odds(self) -> Fraction:
        return self.odds

    @property
    def epsilon(self) -> float:
        return math.log(self.odds)

    @property
    def total_epsilon(self) -> float:
        return self.epsilon

    def chance(self, report: bool, answer: bool) -> Fraction:
        """The channel: the chance of this report given this true answer."""
        yes = self.rates[0 if answer else 1]
        return yes if report else 1 - yes

    def toss(self, count: int, source: Source = SYSTEM) -> tuple[Marks, Marks]:
        """Both coins for `count` people. The second is flipped whether or not it is needed."""
        return heads(self.truth, count, source), heads(self.yes, count, source)

    @overload
    def randomize(self, answers: bool, source: Source = ...) -> bool: ...
    @overload
    def randomize(self, answers: ArrayLike, source: Source = ...) -> Any: ...
    def randomize(self, answers: ArrayLike, source: Source = SYSTEM) -> bool | Marks:
        """The noisy report for one true answer, or an array of reports for an array of them."""
        true = as_marks(answers)
        first, second = self.toss(true.size, source)
        reports = ((first & true.ravel()) | (~first & second)).reshape(true.shape)
        return bool(reports) if np.ndim(reports) == 0 else reports
