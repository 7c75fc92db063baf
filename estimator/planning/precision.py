"""The variance of each question of a survey, and the respondents that it needs."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from client.errors import Refusal
from client.mechanisms import Channel
from client.mechanisms.aim import Aim
from client.survey import Survey
from client.surveyfile.reading import SurveyFile
from estimator.collected import mean_score, rates
from estimator.planning.checks import MOST_PEOPLE
from estimator.planning.fieldwork import SIMPLE, Fieldwork, groups_of, quantile_levels
from estimator.planning.population import Truth, aim_of, assume
from estimator.planning.sample_size import DIRECT, Comparison, Margin, Rates, least


def needs(
    file: SurveyFile,
    *,
    prevalence: float | None = None,
    margin: float | None = None,
    level: float = 0.95,
    fieldwork: Fieldwork = SIMPLE,
) -> list[dict[str, Any]]:
    """A row for each question of a survey as it stands. The survey needs the largest `n`."""
    prevalence, margin = aim_of(file.settings, prevalence, margin)
    target = Margin(prevalence=prevalence, margin=margin, level=level)
    return needs_for(file, prevalence, target, fieldwork)


def needs_for(
    file: SurveyFile, prevalence: float, target: Margin | Comparison, fieldwork: Fieldwork
) -> list[dict[str, Any]]:
    """A row for each protected question and score. A follow-up's `n` counts all respondents."""
    survey, truths = file.survey, assume(file, prevalence)
    rows = {q.id: _need(survey, truths[q.id], target, fieldwork) for q in survey.questions}
    if any(question.show_if for question in survey.questions):
        from estimator.planning.branches import needs_behind_coins  # It loads all the analyses.

        for id, figures in needs_behind_coins(survey, truths, target, fieldwork, rows):
            rows[id] |= figures
    return list(rows.values())


def _need(
    survey: Survey, truth: Truth, target: Margin | Comparison, fieldwork: Fieldwork
) -> dict[str, Any]:
    """One question's row. The target is on each share, or on a mean over its range."""
    channel = survey.channel(truth.question.id)
    if not truth.asked:
        problem = f"With the shares that are assumed, nobody is asked {truth.question.id!r}."
        raise Refusal(problem, field=("questions", truth.question.id, "show_if"))
    variance = truth.aim.variance(*rates(channel), channel.size)
    if truth.for_mean:
        spread = Aim(tuple(truth.chances), tuple(truth.values)).spread
        noisy = _normal_size(variance, target)
        if isinstance(target, Margin):
            noisy = _for_mean(channel, truth, target)
        n, direct = (
            fieldwork.respondents(size, target, fieldwork.design_effect(spread, each))
            for size, each in ((noisy, variance), (_normal_size(spread, target), spread))
        )
    else:
        both = Rates(*rates(channel)), DIRECT
        n, direct = (_for_shares(each, truth, target, fieldwork) for each in both)
    return {
        "question": truth.question.id,
        "epsilon": survey.answer_epsilon(truth.question.id),
        "variance": variance / truth.asked,
        "n": math.ceil(n / truth.asked),
        "direct_n": math.ceil(direct / truth.asked),
    }


def _for_shares(
    channel: Rates, truth: Truth, target: Margin | Comparison, fieldwork: Fieldwork
) -> int:
    """The widest interval is that of a noisy share, or of one too far from 0 and 1 to be cut."""
    if isinstance(target, Comparison):
        return fieldwork.needed(target, channel)
    shares = truth.shares
    candidates = {shares[channel.variance(shares).argmax()], shares[np.abs(shares - 0.5).argmin()]}
    return max(fieldwork.needed(replace(target, prevalence=float(s)), channel) for s in candidates)


def _normal_size(variance: float, target: Margin | Comparison) -> int:
    """For each group, by the normal approximation."""
    gap = target.margin if isinstance(target, Margin) else target.versus - target.prevalence
    errors = special.ndtri(quantile_levels(target)).sum()
    return max(2, math.ceil(groups_of(target) * variance * (errors / gap) ** 2))


def _for_mean(channel: Channel, truth: Truth, target: Margin) -> int:
    """By the mean's own interval, at the expected counts."""
    sent, span = Rates(*rates(channel)).of_yes(truth.shares), np.ptp(truth.values)

    def delivers(n: Any) -> Any:
        found = mean_score(truth.question, channel, np.multiply.outer(n, sent), n, target.level)
        return found.high - found.low <= 2 * target.margin * span

    # Hundreds of sizes cost little more than one, so three sweeps leave the search a few steps.
    start, end = 2, MOST_PEOPLE
    for _ in range(3):
        sizes = np.geomspace(start, end, 256).round()
        first = int(np.append(delivers(sizes[:-1]), True).argmax())
        start, end = int(sizes[max(first - 1, 0)]), int(sizes[first])
    return least(delivers, start)
