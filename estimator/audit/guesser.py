"""A guesser that learns which secret lies behind a response, and a bound on what it finds out."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from client.chance import Marks

View = Sequence[NDArray[Any]]
"""Some features of the responses, each with a whole number for every person."""

# The share of the people that it learns from. It chooses on as many again.
_LESSON = 0.125
# In standard errors. Boldness finds a rare, certain leak; care gives the tightest bound otherwise.
_CAUTIONS = (2.5, 7)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Outcome(NamedTuple):
    """`epsilon` is a lower bound. `success` is the share of right guesses when it may not pass."""

    epsilon: float
    success: float


class _Rule(NamedTuple):
    """For each sight that it has met: its guess, and how much it trusts that guess."""

    secret: Marks
    view: View
    sights: NDArray[np.uint64]
    guesses: Marks
    trust: NDArray[np.float64]

    @classmethod
    def learn(cls, secret: Marks, view: View, people: slice) -> "_Rule":
        sights, which, seen = np.unique(
            _sights(view, people), return_inverse=True, return_counts=True
        )
        ones = np.bincount(which, secret[people])
        return cls(
            secret, view, sights, 2 * ones > seen, _wary(np.maximum(ones, seen - ones), seen)
        )

    def apply(self, people: slice) -> tuple[Marks, NDArray[np.float64]]:
        """Whether it guesses each person right, and its trust. A new sight gets none."""
        sights = _sights(self.view, people)
        place = np.searchsorted(self.sights, sights) % len(self.sights)
        trust = np.where(self.sights[place] == sights, self.trust[place], 0)
        return self.guesses[place] == self.secret[people], trust


def play(games: Iterable[tuple[Marks, View]], false_alarm: float) -> Outcome:
    """The best that any one view does against its secret.

    The guesser learns a rule for each view from the first people. On the next it chooses two
    rules, a bold and a careful one, each with the trust below which to pass. Only then does it
    meet the rest, so their hits are binomial and the Clopper-Pearson bound holds, however many
    views it tried.
    """
    chosen: dict[float, tuple[float, float, _Rule]] = {}
    best_rate = -1.0
    for secret, view in games:
        size = math.ceil(len(secret) * _LESSON)
        rule = _Rule.learn(secret, view, slice(size))
        right, trust = rule.apply(slice(size, 2 * size))
        levels, which = np.unique(-trust, return_inverse=True)
        hits, guesses = np.bincount(which, right).cumsum(), np.bincount(which).cumsum()
        for caution in _CAUTIONS:
            promise = _wary(hits, guesses, caution)
            if caution not in chosen or promise.max() > chosen[caution][0]:
                chosen[caution] = promise.max(), -levels[promise.argmax()], rule
        if right.mean() > best_rate:
            best_rate, steadiest = right.mean(), rule
    exam, bounds = slice(2 * size, None), []
    for _, least_trust, rule in chosen.values():
        right, trust = rule.apply(exam)
        guessed = right[trust >= least_trust]
        bounds.append(lower_bound(int(guessed.sum()), guessed.size, false_alarm / len(chosen)))
    return Outcome(max(bounds), float(steadiest.apply(exam)[0].mean()))


def lower_bound(hits: int, guesses: int, false_alarm: float) -> float:
    """The least epsilon under which this many hits have a chance of `false_alarm`.

    >>> round(lower_bound(80_000, 100_000, 1e-9), 2), lower_bound(5, 10, 1e-9)
    (1.34, 0.0)
    """
    if not hits:
        return 0.0
    return max(0.0, float(special.logit(special.betaincinv(hits, guesses - hits + 1, false_alarm))))


def _wary(hits: Any, guesses: Any, z: float = 3) -> Any:
    """Wilson's lower bound, which keeps a few lucky hits from outranking many good ones."""
    spread = z * np.sqrt(hits * (guesses - hits) / guesses + z * z / 4)
    return (hits + z * z / 2 - spread) / (guesses + z * z)


def _sights(view: View, people: slice) -> NDArray[np.uint64]:
    """One number for each different combination of features."""
    sights = view[0][people].astype(np.uint64)
    for feature in view[1:]:
        sights = sights * _MIXER + feature[people].astype(np.uint64)
    return sights
