"""How precisely each question of a survey is estimated, and the respondents that it needs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from client.errors import Refusal
from client.mechanisms import Channel
from client.mechanisms.aim import Aim
from client.surveyfile.reading import SurveyFile
from estimator.collected import mean_score, rates
from estimator.inference.margin import margin_of
from estimator.inference.ratio import Moments, fieller
from estimator.planning.checks import MOST_PEOPLE
from estimator.planning.fieldwork import SIMPLE, Fieldwork, quantile_levels
from estimator.planning.population import Truth, aim_of, assume
from estimator.planning.sample_size import (
    DIRECT,
    Comparison,
    Margin,
    Rates,
    expected_margin,
    smallest_n,
)


@dataclass(frozen=True)
class Precision:
    """One protected question under its assumed truth. A mean counts as a share of its range.

    A follow-up of a protected gate is a ratio, and has the `moments` of one response.
    """

    truth: Truth
    channel: Channel
    moments: Moments | None = None

    @cached_property
    def rates(self) -> Rates:
        return Rates(*rates(self.channel))

    @cached_property
    def own_variance(self) -> float:
        """Of its least precise figure, per respondent, if everyone were asked."""
        return self.truth.aim.variance(*self.rates, self.channel.size)

    @cached_property
    def variance(self) -> float:
        """Of its least precise figure, per respondent of the whole survey."""
        if not self.moments:
            return self.own_variance / self.truth.asked
        top, bottom, top_variance, covariance, bottom_variance = self.moments
        ratio = top / bottom
        spread = top_variance - 2 * ratio * covariance + ratio**2 * bottom_variance
        return float(np.max(spread / bottom**2))

    @property
    def efficiency(self) -> float:
        """What a respondent counts for, against one who is known to have been asked."""
        return self.own_variance / self.variance

    def margin(self, n: float, level: float) -> float:
        """Its widest margin with `n` respondents in all, at the expected counts."""
        truth, asked = self.truth, n * self.truth.asked
        if asked < 2:
            return 1
        if self.moments:
            margins = margin_of(fieller(self.moments.averaged(n), n - 1, level))
        elif truth.for_mean:
            counts = asked * self.rates.of_yes(truth.shares)
            found = mean_score(truth.question, self.channel, counts, asked, level)
            margins = margin_of(found) / np.ptp(truth.values)
        else:
            return expected_margin(self.rates, self._noisiest(self.rates), asked, level)
        return float(np.nan_to_num(margins, nan=1).max())

    def needed(self, target: Margin | Comparison, fieldwork: Fieldwork) -> int:
        """The respondents in all, whether they are asked this question or not."""
        if isinstance(target, Margin) and (self.moments or self.truth.for_mean):
            simple = self._smallest_n(target)
            effect = fieldwork.design_effect(self._true_variance / self.truth.asked, self.variance)
            return fieldwork.respondents(simple, target, effect)
        n = self._needed_if_asked(self.rates, self.own_variance, target, fieldwork)
        return math.ceil(n / (self.efficiency if self.moments else self.truth.asked))

    def needed_directly(self, target: Margin | Comparison, fieldwork: Fieldwork) -> int:
        """The same for a question with no coins."""
        n = self._needed_if_asked(DIRECT, self._true_variance, target, fieldwork)
        return math.ceil(n / self.truth.asked)

    def _smallest_n(self, target: Margin) -> int:
        """A margin falls nearly as the root of n, so a few rescalings leave a short search."""
        n = _normal_size(self.variance, target)
        for _ in range(3):
            n = math.ceil(n * min(self.margin(n, target.level) / target.margin, 2) ** 2)
        start = min(max(n - 2, 2), MOST_PEOPLE)
        return smallest_n(lambda n: self.margin(n, target.level) <= target.margin, start)

    def _needed_if_asked(
        self, coins: Rates, variance: float, target: Margin | Comparison, fieldwork: Fieldwork
    ) -> int:
        if not self.truth.for_mean:
            if isinstance(target, Margin):
                target = replace(target, prevalence=self._noisiest(coins))
            return fieldwork.needed(target, coins)
        true_variance = self._true_variance
        if isinstance(target, Comparison):
            variance += true_variance if target.direct_control else variance
            true_variance *= 2
        effect = fieldwork.design_effect(true_variance, variance)
        return fieldwork.respondents(_normal_size(variance, target), target, effect)

    def _noisiest(self, coins: Rates) -> float:
        return float(self.truth.shares[coins.variance(self.truth.shares).argmax()])

    @cached_property
    def _true_variance(self) -> float:
        if self.truth.for_mean:
            return Aim(tuple(self.truth.chances), tuple(self.truth.values)).spread
        return float(DIRECT.variance(self._noisiest(DIRECT)))


def precisions(file: SurveyFile, prevalence: float | None = None) -> dict[str, Precision]:
    """One for each protected question and score."""
    survey, truths = file.survey, assume(file, prevalence)
    for question in survey.questions:
        if not truths[question.id].asked:
            problem = f"With the shares that are assumed, nobody is asked {question.id!r}."
            raise Refusal(problem, field=("questions", question.id, "show_if"))
    moments = {}
    if any(question.show_if for question in survey.questions):
        from estimator.planning.follow_ups import moments_behind_coins  # It loads the analyses.

        moments = moments_behind_coins(survey, truths)
    return {
        q.id: Precision(truths[q.id], survey.channel(q.id), moments.get(q.id))
        for q in survey.questions
    }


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


def respondents_needed(file: SurveyFile) -> int:
    """For the file's own margin on every protected question."""
    prevalence, margin = aim_of(file.settings)
    target = Margin(prevalence=prevalence, margin=margin)
    return max((each.needed(target, SIMPLE) for each in precisions(file).values()), default=0)


def needs_for(
    file: SurveyFile, prevalence: float, target: Margin | Comparison, fieldwork: Fieldwork
) -> list[dict[str, Any]]:
    """A row for each protected question and score. A follow-up's `n` counts all respondents."""
    return [
        {
            "question": id,
            "epsilon": file.survey.answer_epsilon(id),
            "variance": each.variance,
            "n": each.needed(target, fieldwork),
            "direct_n": each.needed_directly(target, fieldwork),
        }
        for id, each in precisions(file, prevalence).items()
    ]


def _normal_size(variance: float, target: Margin | Comparison) -> int:
    """Of each group, by the normal approximation. A comparison's variance is its difference's."""
    gap = target.margin if isinstance(target, Margin) else target.versus - target.prevalence
    errors = special.ndtri(quantile_levels(target)).sum()
    return max(2, math.ceil(variance * (errors / gap) ** 2))
