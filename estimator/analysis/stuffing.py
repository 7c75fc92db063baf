"""Signs of ballot stuffing: responses that coins cannot have made, or that differ from the rest.

Each function gives an upper bound on the chance that honest devices show so much, over all the
cells, groups and patterns that it looks at. The bounds hold at every sample size.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from client.chance import Marks
from client.survey import Part, Survey
from estimator.data.tally import Patterns, Tally
from estimator.inference.share import Floats


def beyond_the_coins(survey: Survey, tallies: Sequence[Tally]) -> float:
    """For a cell that is marked more often, or less, than any true answers explain.

    Whatever a person's answer is, a cell is marked with a chance between its two rates. Each
    tally is tested, and so is their sum.
    """
    n, counts = _stacked(tallies)
    if len(tallies) > 1:
        n, counts = np.vstack([n, n.sum(axis=0)]), np.vstack([counts, counts.sum(axis=0)])
    most, least = np.ones(survey.cells), np.zeros(survey.cells)
    for question in (question for part in survey.parts for question in part.questions):
        columns = survey.columns[question.id]
        most[columns], least[columns] = map(float, survey.channel(question.id).rates)
    tails = _log_tail(counts, n, most), _log_tail(n - counts, n, 1 - least)
    return _capped(float(np.min(tails)) + math.log(2 * counts.size))


def too_alike(survey: Survey, n: int, commonest: Patterns) -> float:
    """For more identical responses among `n` than even people who all answer alike would send."""
    least = 0.0
    if not survey.parts:  # With no coins, any number of people may honestly answer alike.
        return 1.0
    for marks, count in zip(commonest.marks, commonest.counts, strict=True):
        chance, patterns = np.sum([_likeliest(survey, part, marks) for part in survey.parts], 0)
        least = min(least, float(_log_tail(count, n, math.exp(max(chance, -700)))) + patterns)
    return _capped(least)


def unlike(some: Sequence[Tally], others: Sequence[Tally]) -> float:
    """For a cell that `some` mark more or less often than `others`, compared pair by pair.

    If the two of a pair are alike, the first one's part of their marks is hypergeometric. That is
    a sum of independent coins, so Bernstein's inequality bounds the total over the pairs.
    """
    (m, ours), (rest, theirs) = _stacked(some), _stacked(others)
    n = m + rest
    share = (ours + theirs) / n
    excess = np.abs((ours - m * share).sum(axis=0))
    variance = (m * rest * share * (1 - share) / np.maximum(n - 1, 1)).sum(axis=0)
    exponent = excess**2 / np.maximum(2 * variance + 2 * excess / 3, 1e-9)
    return _capped(math.log(2 * excess.size) - exponent.max())


def _likeliest(survey: Survey, part: Part, marks: Marks) -> tuple[float, float]:
    """Logarithms of a bound on the chance of this part of a response, and of how many there are.

    The whole is no likelier than any one of its answers. Where there are several, a response's
    chance depends on how much of it is true, so no response is over e^epsilon times another.
    """
    chances, ways = [], []
    for question in part.questions:
        a, b = map(float, part.channel(question.id).rates)
        own = marks[survey.columns[question.id]]
        if question.exclusive:
            size = int(own.sum())
            chances.append(math.log(a) - math.log(math.comb(len(own) - 1, max(size - 1, 0))))
            ways.append(math.log(math.comb(len(own), size)))
        else:
            chances += [math.log(a if mark else 1 - b) for mark in own]
            ways += [math.log(2)] * len(own)
    if len(ways) > 1:
        odds = math.exp(part.mechanism.total_epsilon)
        chances.append(math.log(odds) - np.logaddexp(sum(ways), math.log(odds - 1)))
    return min(chances), sum(ways)


def _log_tail(count: ArrayLike, n: ArrayLike, chance: ArrayLike) -> Floats:
    """Chernoff's bound on `count` or more successes in `n` trials, none likelier than `chance`."""
    share, p = np.divide(count, n), np.asarray(chance)
    divergence = special.rel_entr(share, p) + special.rel_entr(1 - share, 1 - p)
    return np.where(share > p, -np.multiply(n, divergence), 0.0)


def _stacked(tallies: Sequence[Tally]) -> tuple[Floats, Floats]:
    return np.array([[t.n] for t in tallies], float), np.array([t.counts for t in tallies], float)


def _capped(log_chance: float) -> float:
    return math.exp(min(log_chance, 0.0))
