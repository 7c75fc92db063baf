"""One question's shares and mean from its cell counts, for one survey or many at once.

`counts` has a last axis over `Question.cells`, and any axes before it; `n` broadcasts with those.
"""

import numpy as np
from numpy.typing import ArrayLike

from client.errors import Refusal
from client.mechanisms import Channel, Mechanism
from client.question import Question
from estimator.data.design import AnyDesign, Design
from estimator.inference.confidence import Confidence
from estimator.inference.ratio import PSEUDO_COUNT, Moments, fieller
from estimator.inference.share import Floats, Shares
from estimator.inference.simplex import nearest_shares, shrunken_shares

# Shorter lists have too few shares to learn from, and everyday scales are reported as they are.
LONG_LIST = 13


def rates(channel: AnyDesign) -> tuple[float, float]:
    """The chance that a cell is marked, when it is true and when it is not."""
    a, b = channel.rates
    return float(a), float(b)


def cell_estimates(channel: Channel, counts: ArrayLike, n: ArrayLike) -> Floats:
    """The `estimate` of `cell_shares` alone, which is much quicker than its intervals."""
    if is_shrunken(channel):
        return shrunken_shares(np.asarray(counts), np.asarray(n), *rates(channel))
    unbiased = unbiased_shares(channel, counts, n)
    return nearest_shares(unbiased) if channel.exclusive else np.clip(unbiased, 0, 1) + 0.0


def is_shrunken(channel: Channel) -> bool:
    return channel.cells >= LONG_LIST and channel.rates[0] < 1


def cell_shares(
    coins: Channel | Mechanism | Design,
    counts: ArrayLike,
    n: ArrayLike,
    level: float = 0.95,
    anytime: bool = False,
) -> Shares:
    """The share of each cell. A die's shares are not negative and sum to 1.

    Whatever the mechanism, one cell's count is binomial, so each interval is exact.

    Parameters
    ----------
    coins : Channel, Mechanism or Design
        What randomized the answers, such as `survey.channel(id)`.
    counts : array_like
        The responses that mark each cell, along the last axis. Other axes are separate surveys.
    n : array_like
        The number of responses in each survey.
    level : float
        The confidence level.
    anytime : bool
        Whether the intervals are to stay valid however often you look.

    Returns
    -------
    Shares
        The arrays `estimate`, `se`, `low`, `high` and `unbiased`, shaped like `counts`.

    Examples
    --------
    >>> from client import Die
    >>> die = Die.within(np.log(4), options=3)
    >>> cell_shares(die, [520, 330, 150], 1000).estimate.round(3).tolist()
    [0.69, 0.31, 0.0]
    """
    sizes = np.expand_dims(n, -1)
    if np.any(np.less(counts, 0) | np.greater(counts, sizes)):
        raise Refusal("Each count must be from 0 to its n.", field="counts")
    apart = Confidence(level, anytime).shares(counts, sizes, *rates(coins))
    if isinstance(coins, Design):
        return apart
    channel = coins.channel if isinstance(coins, Mechanism) else coins
    return with_estimate(apart, cell_estimates(channel, counts, n))


def with_estimate(figures: Shares, estimate: Floats) -> Shares:
    """The figures round a better estimate. Stretching an interval to it only adds coverage."""
    low, high = np.fmin(figures.low, estimate), np.fmax(figures.high, estimate)
    return figures._replace(estimate=estimate, low=low, high=high)


def mean_score(
    question: Question,
    coins: Channel | Mechanism,
    counts: ArrayLike,
    n: ArrayLike,
    level: ArrayLike = 0.95,
) -> Shares:
    """The mean of a scale or number, among those who gave one. The interval is approximate.

    Parameters
    ----------
    question : Question
        The scale or number.
    coins : Channel or Mechanism
        What randomized its answers.
    counts : array_like
        The responses that mark each cell, along the last axis. Other axes are separate surveys.
    n : array_like
        The number of responses in each survey.
    level : array_like
        The confidence level.

    Returns
    -------
    Shares
        The arrays `estimate`, `se`, `low`, `high` and `unbiased`, in the question's own units.
    """
    channel = coins.channel if isinstance(coins, Mechanism) else coins
    moments = score_moments(question, channel, counts, n).averaged(n)
    found = fieller(moments, np.subtract(n, 1), level)
    if question.direct:  # However few gave an answer, their mean is known.
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = np.clip(moments.top / moments.bottom, 0, 1)
        found = found._replace(estimate=mean, unbiased=mean)
    return on_scale(question, found)


def score_moments(question: Question, channel: Channel, counts: ArrayLike, n: ArrayLike) -> Moments:
    """The moments of one response's unbiased score in [0, 1], and of whether it has one."""
    score, answered = scores(question)
    unbiased, size = unbiased_shares(channel, counts, n), np.expand_dims(n, -1)
    ends = PSEUDO_COUNT * answered * ((score == 0) | (score == 1))
    padded = (size * nearest_shares(unbiased) + ends) / (size + ends.sum())
    pairs = (score, score), (score, answered), (answered, answered)
    spread = (response_covariance(channel, padded, *pair) for pair in pairs)
    return Moments(unbiased @ score, unbiased @ answered, *spread)


def scores(question: Question) -> tuple[Floats, Floats]:
    """Each cell's points scaled to [0, 1], and 1. A cell with no points has 0 for both."""
    values = np.array(question.values)
    declined = (0, len(question.cells) - len(values))
    scaled = (values - values.min()) / (np.ptp(values) or 1)
    return np.pad(scaled, declined), np.pad(np.array(question.has_points, np.float64), declined)


def on_scale(question: Question, figures: Shares) -> Shares:
    """Figures in [0, 1] put back into the question's own units."""
    least, most = min(question.values), max(question.values)
    moved = Shares(*(least * (1 - figure) + most * figure for figure in figures))
    return moved._replace(se=(most - least) * figures.se)


def unbiased_shares(channel: Channel, counts: ArrayLike, n: ArrayLike) -> Floats:
    """Each cell's share with the coins' bias taken out, which may fall outside [0, 1]."""
    a, b = rates(channel)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray((np.divide(counts, np.expand_dims(n, -1)) - b) / (a - b))


def response_covariance(channel: Channel, true: Floats, u: Floats, v: Floats) -> Floats:
    """The covariance, in one response, of the unbiased estimates of two weighted sums of shares.

    Counts do not say which options came together, but the die does: two options are both marked
    with one chance if either is true, and with another if neither is.
    """
    (a, b), k, size = rates(channel), channel.cells, channel.size
    either = a * (size - 1) / (k - 1)
    neither = (size - 1) * (size - 2 * a) / ((k - 1) * max(k - 2, 1))
    marked = b + (a - b) * true
    pairs = neither * (u.sum() * v.sum() - u @ v)
    pairs += (either - neither) * (true @ (u * v.sum() + v * u.sum() - 2 * u * v))
    covariance: Floats = marked @ (u * v) + pairs - (marked @ u) * (marked @ v)
    return covariance / (a - b) ** 2
