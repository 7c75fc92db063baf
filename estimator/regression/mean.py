"""Linear regression of a scale or number, protected or direct, among those who gave an answer."""

import numpy as np
from scipy import linalg

from client.errors import Refusal
from estimator.collected import response_covariance, scores
from estimator.data.answers import Answers
from estimator.data.keys import said_of
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.regression.calibration import Sandwich
from estimator.regression.coefficients import coefficient_table
from estimator.regression.covariates import Covariates, Setting
from estimator.regression.fitted import Fitted, Model
from estimator.regression.formula import Formula
from estimator.regression.profile import Profile
from estimator.regression.targets import Contrast, Mean


def fit_mean(
    formula: Formula,
    answers: Answers | Floats,
    sample: Sample,
    covariates: Covariates,
    level: float,
) -> Fitted:
    """Least squares' equations, with unbiased values of each answer and of having given one.

    `answers` are noisy ones, or the records' numbers.
    """
    weighting, rows, basis = sample.weighting, sample.rows, covariates.basis
    outcome, answered = _unbiased(answers, sample)
    if not np.ptp(outcome):
        raise Refusal(f"{formula.outcome!r} never varies in the rows that can be used.")
    weighted = basis.T * weighting.totals(rows)
    gram = (weighted * answered) @ basis
    if np.linalg.eigvalsh(gram)[0] <= 1e-9 * np.trace(weighted @ basis):
        raise Refusal(
            f"Through the noise, nobody seems to have answered {formula.outcome!r} in some rows, "
            "so the model cannot be fitted. More responses, fewer terms or merged categories "
            "would help."
        )
    bread = np.linalg.inv(gram)
    values = bread @ (weighted @ outcome)
    residuals = outcome - answered * (basis @ values)
    spread = bread @ (weighted * weighting.weights[rows]) @ basis @ bread
    noise = _least_noise(answers, weighting.mean(basis @ values, rows)[0])
    simple = max(weighting.mean(residuals**2, rows)[0], noise, 1e-30) * spread
    sandwich = Sandwich(
        sample=sample,
        design=basis,
        residuals=residuals,
        bread=bread,
        assumed=[simple],
        degrees=weighting.residual_degrees_of_freedom(values.size),
    )
    covariance = sandwich.covariance + _shortfall(sandwich.covariance, spread, noise)
    profile = Profile.quadratic(values, simple, covariates.n, sandwich)

    def prediction(setting: Setting) -> Mean:
        changed = covariates.with_values(setting)
        return Mean(weighting.mean(changed, rows)[0], changed)

    tests = profile.tests(list(map(Contrast, covariates.to_terms)), level)
    [summary] = said_of(
        [formula.outcome],
        f"A linear model of the mean of {{ids}}, fitted to {covariates.n:,} rows. Standard errors "
        "are sandwich estimates. Intervals and p-values come from the jackknife.",
    )
    return Fitted(
        level=level,
        degrees_of_freedom=sandwich.degrees,
        notes=[*sample.notes, summary],
        model=Model(formula, sample, covariates, profile, covariance, prediction),
        **coefficient_table(covariates, values, covariance, tests, sandwich),
    )


def _points(answers: Answers) -> tuple[Floats, Floats]:
    """Each cell's value, and 1 for an answer. Declining has 0 for both."""
    assert answers.scored
    (score, given), values = scores(answers.scored), answers.scored.values
    return min(values) * given + np.ptp(values) * score, given


def _unbiased(answers: Answers | Floats, sample: Sample) -> tuple[Floats, Floats]:
    if not isinstance(answers, Answers):
        return answers[sample.rows], np.ones(sample.rows.size)
    unbiased = answers.unbiased_cells(sample.rows)
    values, given = _points(answers)
    return unbiased @ values, unbiased @ given


def _least_noise(answers: Answers | Floats, mean: float) -> float:
    """Whatever is true, each residual varies at least as much as the coins alone make it."""
    if not isinstance(answers, Answers):
        return 0
    assert answers.channel
    values, given = _points(answers)
    residuals = values - given * mean
    return float(
        response_covariance(answers.channel, np.eye(values.size), residuals, residuals).min()
    )


def _shortfall(sandwich: Floats, spread: Floats, noise: float) -> Floats:
    """What raises the sandwich to `noise * spread`, in each direction where it is less.

    A small category's responses often agree by chance, and the sandwich then sees no error.
    """
    seen, axes = linalg.eigh(sandwich, spread)
    directions = spread @ axes
    return np.asarray((directions * np.maximum(noise - seen, 0)) @ directions.T)
