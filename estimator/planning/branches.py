"""Planning for follow-ups, whose figures rest on their gates' reports as well as their own."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from client.survey import Survey
from estimator.analysis.follow_ups import among_asked, asked_scores
from estimator.analysis.shares import MEAN, estimates
from estimator.collected import scores
from estimator.data.answers import Answers
from estimator.data.factor import EVERYONE, Factor
from estimator.data.responses import Responses
from estimator.data.tally import Patterns
from estimator.inference.confidence import Confidence
from estimator.inference.ratio import Moments, fieller
from estimator.inference.share import Floats, Shares
from estimator.output.rows import Row
from estimator.planning.fieldwork import Fieldwork
from estimator.planning.population import Truth
from estimator.planning.sample_size import Comparison, Margin, least

_PILOT = 50_000  # Simulated people, who give a follow-up's variance to within about 1%.


def simulated(
    survey: Survey, truths: Mapping[str, Truth], n: int, rng: np.random.Generator
) -> Responses:
    """The follow-ups' answers of `n` people, through the device's own branches and coins."""
    people = {question.id: truths[question.id].draw(n, rng) for question in survey.asked}
    marks = survey.randomize(survey.resolve(people), rng.bytes)
    whole = Responses.from_patterns(survey, [Patterns({}, marks, np.ones(n, np.int64))])
    return replace(whole, answers=[each for each in whole.answers if each.gate])


def surveys(responses: Responses, n: int, level: float) -> Iterator[tuple[str, str, Shares]]:
    """Each follow-up and option, with its figures in every run of `n` of these reports."""
    codes = np.arange(responses.sample.size) // n
    runs = Factor([str(run) for run in range(codes[-1] + 1)], codes)
    for each in estimates(responses, runs, Confidence(level)):
        for option, (_, figures) in each.options.items():
            yield str(each.pooled.answers.name), option, figures


def true_figure(truth: Truth, option: str) -> float:
    if option == MEAN and truth.mean is not None:
        return truth.mean
    return float(truth.shares[truth.question.cells.index(option)])


def needs_behind_coins(
    survey: Survey,
    truths: Mapping[str, Truth],
    target: Margin | Comparison,
    fieldwork: Fieldwork,
    known: Mapping[str, Row],
) -> Iterator[tuple[str, Row]]:
    """The variance and respondents of each follow-up of a protected gate.

    `known` has the rows that they would have if the reports showed who was asked.
    """
    pilot = simulated(survey, truths, _PILOT, np.random.default_rng(0))
    for answers in (each for each in pilot.noisy if each.behind_coins):
        id = str(answers.name)
        moments = _moments(answers, truths[id])
        variance = _variance(moments)
        if isinstance(target, Margin):
            effect = fieldwork.design_effect(0.25 / truths[id].asked, variance)
            n = fieldwork.respondents(_size(moments, target), target, effect)
        else:
            n = math.ceil(known[id]["n"] * variance / known[id]["variance"])
        yield id, {"variance": variance, "n": n}


def _moments(answers: Answers, truth: Truth) -> Moments:
    """Of one report, for each figure that the follow-up aims at. The means are the true ones."""
    rows, true = np.arange(len(answers.marks)), truth.shares
    tops = np.column_stack([answers.unbiased(rows, cell) for cell in range(len(true))])
    bottom, share = asked_scores(answers, rows), truth.asked
    if truth.for_mean:
        score, answered = scores(truth.question)
        tops, bottom = tops @ score[:, None], tops @ answered
        answering = float(true @ answered)
        true, share = np.array([true @ score / answering]), share * answering
    elif answers.exclusive:
        tops, true = tops[:, :-1], true[:-1]
    if (codes := among_asked(answers, EVERYONE).codes) is not None:
        tops, bottom = tops * (codes == 0)[:, None], bottom * (codes == 0)
    tops, bottoms = tops - true * share, (bottom - share)[:, None]
    spread = (np.mean(each, axis=0) for each in (tops * tops, tops * bottoms, bottoms * bottoms))
    return Moments(true * share, np.array([share]), *spread)


def _variance(moments: Moments) -> float:
    """Per respondent, of the least precise figure."""
    top, bottom, top_variance, covariance, bottom_variance = moments
    true = top / bottom
    spread: Floats = top_variance - 2 * true * covariance + true**2 * bottom_variance
    return float(np.max(spread / bottom**2))


def _size(moments: Moments, target: Margin) -> int:
    """The respondents whose intervals reach the margin, at the expected counts."""

    def delivers(n: int) -> bool:
        found = fieller(moments.averaged(n), n - 1, target.level)
        return bool(np.all(found.high - found.low <= 2 * target.margin))

    return least(delivers)
