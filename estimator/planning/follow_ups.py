"""Planning for follow-ups, whose figures rest on their gates' responses as well as their own."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from client.survey import Survey
from estimator.analysis.follow_ups import fitted_variances
from estimator.analysis.grouped import Grouped
from estimator.analysis.shares import MEAN, estimates
from estimator.collected import scores
from estimator.data.factor import Factor
from estimator.data.responses import Responses
from estimator.data.suppression import Breakdown
from estimator.inference.confidence import Confidence
from estimator.inference.ratio import Moments
from estimator.inference.share import Shares
from estimator.planning.population import Truth
from estimator.planning.simulated_people import draw_people

_PILOT = 50_000  # Simulated people, who give a follow-up's variance to within about 1%.


def simulated(
    survey: Survey, truths: Mapping[str, Truth], n: int, rng: np.random.Generator
) -> Responses:
    """The follow-ups' answers of `n` people, through the device's own branches and coins."""
    people = draw_people(survey, truths, n, rng)._replace(labels={})
    whole = people.responses(rng)
    return replace(whole, answers=[each for each in whole.answers if each.gate])


def surveys(responses: Responses, n: int, level: float) -> Iterator[tuple[str, str, Shares]]:
    """Each follow-up and option, with its figures in every run of `n` of these responses."""
    codes = np.arange(responses.sample.size) // n
    runs = Factor([str(run) for run in range(codes[-1] + 1)], codes)
    for each in estimates(Breakdown(responses, runs), Confidence(level)):
        for option, (_, figures) in each.options.items():
            yield str(each.grouped.answers.name), option, figures


def true_figure(truth: Truth, option: str) -> float:
    if option == MEAN and truth.mean is not None:
        return truth.mean
    return float(truth.shares[truth.question.cells.index(option)])


def moments_behind_coins(survey: Survey, truths: Mapping[str, Truth]) -> dict[str, Moments]:
    """For each follow-up of a protected gate, the moments of its ratios, from a simulated pilot."""
    pilot = simulated(survey, truths, _PILOT, np.random.default_rng(0))
    behind = {str(each.name): each for each in pilot.noisy if each.behind_coins}
    return {id: _moments(Grouped.of(Breakdown(pilot), a), truths[id]) for id, a in behind.items()}


def _moments(grouped: Grouped, truth: Truth) -> Moments:
    """Of one response, for each figure that the follow-up aims at. The means are the true ones."""
    answers, true, share = grouped.answers, truth.shares, truth.asked
    if not truth.for_mean:
        spread = fitted_variances(grouped) * answers.shown.mean()
        return Moments(true[: spread.shape[1]] * share, np.array([share]), *spread)
    rows, (score, answered) = np.arange(len(answers.marks)), scores(truth.question)
    cells = answers.unbiased_cells(rows)
    means = share * np.array([true @ score, true @ answered])
    top, bottom = (cells @ np.transpose([score, answered]) * answers.shown[:, None] - means).T
    products = np.mean([top * top, top * bottom, bottom * bottom], axis=1)
    return Moments(*np.append(means, products)[:, None])
