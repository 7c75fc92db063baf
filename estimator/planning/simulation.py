"""How one pair of coins would perform: many simulated surveys, scored with the real estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from client.errors import check_type
from client.mechanisms import Channel, Coins
from estimator.data.design import Design, rates_of
from estimator.inference.confidence import check_level
from estimator.inference.share import Floats, Shares, shares
from estimator.output.result import Result, Row, Rows, figures
from estimator.planning import binomial
from estimator.planning.checks import MOST_PEOPLE, MOST_RUNS, check_count, check_share

if TYPE_CHECKING:
    from matplotlib.figure import Figure

YesNo = Coins | Channel | Design
Seed = int | np.random.Generator | None
OnProgress = Callable[[float], None]
"""Called with the share of the work that is done."""

MOST_COINS = 10_000
MOST_SHOWN = 1_000
ERROR_PLOT = {"value": "rmse", "axis": "Error (root mean square)", "percent": False, "reference": 0}


@dataclass(frozen=True, kw_only=True)
class Reluctance:
    """The shares of respondents who say "no" whatever is true of them, for a simulation.

    Parameters
    ----------
    always_no : float
        They answer "no", and their device flips its coins as usual.
    dodging : float
        They respond "no" whatever the coins say, as one can with real coins and paper.
    """

    always_no: float = 0
    dodging: float = 0

    def __post_init__(self) -> None:
        check_share(self.always_no, "always_no")
        check_share(self.dodging, "dodging")
        check_share(self.always_no + self.dodging, "always_no and dodging together")

    def rate(self, share: ArrayLike, a: float, b: float) -> Floats:
        """The chance that a response says yes, given the true share."""
        candid = 1 - self.always_no - self.dodging
        return np.asarray(b * (1 - self.dodging) + (a - b) * max(candid, 0) * np.asarray(share))


CANDID = Reluctance()


@dataclass(frozen=True)
class SamplingDistribution:
    """What simulated surveys found: entry i of `estimates` came up `times[i]` times."""

    truth: float
    estimates: Shares
    times: binomial.Integers

    def score(self) -> dict[str, float]:
        found = self.estimates
        terms = score_terms(found.estimate, found.low, found.high, self.truth)
        return score(terms @ self.times / self.times.sum(), self.truth)


def score_terms(estimate: Floats, low: Floats, high: Floats, truth: Floats | float) -> Floats:
    """Each survey's error, squared error, hit and width: `score` takes their averages."""
    error = estimate - truth
    return np.array([error, error**2, (low <= truth) & (high >= truth), high - low])


def score(averages: Floats, truth: float) -> dict[str, float]:
    bias, squared, coverage, width = averages.tolist()
    return {
        "mean": truth + bias,
        "bias": bias,
        "rmse": squared**0.5,
        "coverage": coverage,
        "width": width,
    }


def check_run(n: int, runs: int, level: float, reluctance: Reluctance) -> None:
    check_type(reluctance, Reluctance, "reluctance", "a Reluctance")
    check_count(n, "n", MOST_PEOPLE)
    check_count(runs, "runs", MOST_RUNS)
    check_level(level)


def sampling_distribution(
    coins: YesNo,
    *,
    n: int,
    prevalence: float,
    runs: int = 10_000,
    level: float = 0.95,
    reluctance: Reluctance = CANDID,
    seed: Seed = None,
) -> SamplingDistribution:
    """The estimates of `runs` surveys of `n` people each.

    A survey's count of yes responses is binomial, so no person is drawn, and each count that comes
    up is estimated once.
    """
    check_run(n, runs, level, reluctance)
    check_share(prevalence, "prevalence")
    a, b = yes_no_rates(coins)
    rate = float(reluctance.rate(prevalence, a, b))
    counts, times = binomial.draw(n, rate, runs, np.random.default_rng(seed))
    return SamplingDistribution(prevalence, shares(counts, n, a, b, level), times)


class Simulation(Result):
    def plot(self) -> "Figure":
        """Each design's error. Several pairs of coins are drawn against their privacy."""
        from estimator.planning.plots import simulation_plot

        if len(self) > 1 and all("truth" in row for row in self.rows):
            return simulation_plot(self.rows)
        return super().plot()


def simulate(
    coins: YesNo | Sequence[YesNo],
    *,
    n: int,
    prevalence: float,
    runs: int = 10_000,
    level: float = 0.95,
    reluctance: Reluctance = CANDID,
    seed: Seed = None,
    progress: OnProgress | None = None,
) -> Result:
    """Simulate many surveys of one yes/no question, and score the estimates.

    Parameters
    ----------
    coins : Coins or Design, or a sequence of them
        How the answer is randomized.
    n : int
        The respondents in each survey.
    prevalence : float
        The true share of yes.
    runs : int
        The number of surveys.
    level : float
        The confidence level of the intervals.
    reluctance : Reluctance
        The shares who say "no" whatever is true. By default, nobody.
    seed : int or numpy.random.Generator, optional
        Gives the same figures every time.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Result
        A row for each of `coins`: the estimate's `mean`, `bias` and `rmse`, and the interval's
        `coverage` and `width`.

    Examples
    --------
    >>> [row] = simulate(Coins(truth=0.6, yes=0.5), n=1000, prevalence=0.2, seed=1)
    >>> round(row["mean"], 2), round(row["rmse"], 2), round(row["width"], 2)
    (0.2, 0.02, 0.1)
    """
    grid = coins if isinstance(coins, Sequence) else [coins]
    check_count(len(grid), "The number of pairs of coins", MOST_COINS)
    rng, rows = np.random.default_rng(seed), Rows()
    for done, pair in enumerate(grid, 1):
        found = sampling_distribution(
            pair,
            n=n,
            prevalence=prevalence,
            runs=runs,
            level=level,
            reluctance=reluctance,
            seed=rng,
        )
        rows.append(coin_columns(pair) | figures(n=n, prevalence=prevalence) | found.score())
        if progress:
            progress(done / len(grid))
    labels = [f"epsilon = {each.epsilon:.3g}" for each in grid]
    return Simulation(rows=rows, level=level, plotting=ERROR_PLOT | {"labels": labels})


def yes_no_rates(coins: YesNo) -> tuple[float, float]:
    a, b = rates_of(coins, 1, "question")
    return a.item(), b.item()


def coin_columns(coins: YesNo) -> Row:
    if isinstance(coins, Coins):
        return {"truth": float(coins.truth), "yes": float(coins.yes), "epsilon": coins.epsilon}
    a, b = yes_no_rates(coins)
    return figures(yes_given_yes=a, yes_given_no=b, epsilon=coins.epsilon)


def worked_example(
    coins: Coins, *, n: int, prevalence: float, level: float = 0.95, seed: Seed = None
) -> tuple[list[dict[str, Any]], str]:
    """One small survey, a row a person, and the working that recovers the share from it."""
    check_count(n, "To show each person, n", MOST_SHOWN)
    check_share(prevalence, "prevalence")
    check_level(level)
    rng = np.random.default_rng(seed)
    true = rng.random(n) < prevalence
    first, second = coins.toss(n, rng.bytes)
    responses = np.where(first, true, second)
    rows = [
        {
            "person": i + 1,
            "true_answer": "yes" if true[i] else "no",
            "first_coin": "use the answer" if first[i] else "use coin two",
            "second_coin": "yes" if second[i] else "no",
            "report": "yes" if responses[i] else "no",
        }
        for i in range(n)
    ]
    working = _working(coins, int(responses.sum()), n, level)
    truth = f"In truth {true.sum()} of these {n} have the trait, and {prevalence:g} of all people."
    return rows, f"{working}\n{truth}"


def _working(coins: Coins, count: int, n: int, level: float) -> str:
    a, b = map(float, coins.rates)
    found = shares(count, n, a, b, level)
    limited = f", limited to {found.estimate:.0f}" if not 0 <= found.unbiased <= 1 else ""
    return (
        f"The researcher sees only the last column: {count} of {n} responses say yes.\n"
        f"The second coin alone makes (1 - {a - b:.4g}) x {float(coins.yes):.4g} = {b:.4g} of the "
        f"responses say yes, and {a - b:.4g} of the responses are true answers.\n"
        f"Estimate: ({count}/{n} - {b:.4g}) / {a - b:.4g} = {found.unbiased:.3f}{limited}, "
        f"with a {level * 100:g}% interval from {found.low:.3f} to {found.high:.3f}."
    )
