"""The coin lab: how privacy and error move with the two coins, the prevalence and the sample."""

import numpy as np
from werkzeug import Response

from client.mechanisms.coins import Coins
from collector.web.dashboard.frame import blueprint, page
from collector.web.researcher.access import needs
from collector.web.researcher.inputs import Trial, query
from estimator.output.panels import Axis
from estimator.planning.sample_size import Rates, expected_margin
from estimator.planning.simulation import SamplingDistribution, sampling_distribution

_MOST_BARS = 48


@blueprint.get("/lab")
@needs("any token")
def lab() -> Response:
    trial = query(Trial)
    coins = Coins(truth=trial.truth, yes=trial.yes)
    found = sampling_distribution(
        coins, n=trial.n, prevalence=trial.prevalence, runs=trial.runs, seed=trial.seed
    )
    score = found.score()
    direct = (trial.prevalence * (1 - trial.prevalence) / trial.n) ** 0.5
    # An axis that moves in steps lets a change in the spread be seen as one.
    reach = next((r for r in (0.005, 0.03, 0.15) if r > 3.5 * score["rmse"]), 1)
    axis = Axis.around([max(0, trial.prevalence - reach), min(1, trial.prevalence + reach)])
    return page(
        "lab",
        trial=trial,
        coins=coins,
        score=score,
        margin=expected_margin(Rates(*map(float, coins.rates)), trial.prevalence, trial.n),
        direct=direct,
        axis=axis,
        bars=_bars(found, axis, step=1 / (trial.n * trial.truth)),
    )


def _bars(found: SamplingDistribution, axis: Axis, step: float) -> list[tuple[float, float, float]]:
    """Each bar's start, end and height. Estimates lie `step` apart, and a bar holds whole steps."""
    low, high = axis.ticks[0], axis.ticks[-1]
    width = step * np.ceil((high - low) / _MOST_BARS / step)
    origin = found.estimates.unbiased.min() - step / 2
    places = np.floor((found.estimates.estimate - origin) / width)
    bars, which = np.unique(places, return_inverse=True)
    heights = np.bincount(which, found.times)
    starts, ends = (np.clip(origin + (bars + side) * width, low, high) for side in (0, 1))
    return list(zip(starts, ends, heights / heights.max(), strict=True))
