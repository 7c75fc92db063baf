"""Linear regression of a protected scale or number, among those who gave an answer."""

import numpy as np
from scipy import linalg

from client.errors import Refusal
from client.question import Question
from estimator.analysis.remarks import reading_notes
from estimator.collected import report_covariance, scores
from estimator.data.answers import Answers
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.regression.coefficients import by_term
from estimator.regression.covariates import Covariates
from estimator.regression.fitted import Fitted, Model
from estimator.regression.formula import Formula


def fit_mean(
    formula: Formula,
    question: Question,
    answers: Answers,
    sample: Sample,
    covariates: Covariates,
    level: float,
) -> Fitted:
    """Least squares' equations, with unbiased values of each answer and of having given one."""
    weighting, rows, basis = sample.weighting, sample.rows, covariates.basis
    score, given = scores(question)
    values = min(question.values) * given + np.ptp(question.values) * score
    unbiased = (answers.marks[rows] - answers.b) / (answers.a - answers.b)
    outcome, answered = unbiased @ values, unbiased @ given
    weighted = basis.T * weighting.totals(rows)
    gram = (weighted * answered) @ basis
    if np.linalg.eigvalsh(gram)[0] <= 1e-9 * np.trace(weighted @ basis):
        raise Refusal(
            f"Through the noise, nobody seems to have answered {question.id!r} in some rows, so "
            "the model cannot be fitted. More reports, fewer terms or merged categories would help."
        )
    bread = np.linalg.inv(gram)
    coefficients = bread @ (weighted @ outcome)
    reach = basis @ bread
    influence = reach * (outcome - answered * (basis @ coefficients))[:, None]
    sandwich = weighting.covariance(influence, rows)
    # Whatever is true, each residual varies at least as much as the coins alone make it.
    assert answers.channel
    residuals = values - given * weighting.mean(basis @ coefficients, rows)[0]
    noise = report_covariance(answers.channel, np.eye(values.size), residuals, residuals).min()
    spread = (reach.T * weighting.totals(rows) * weighting.weights[rows]) @ reach
    added = _shortfall(sandwich, spread, noise)
    covariance = sandwich + added
    summary = (
        f"A linear model of the mean of {question.id!r}, fitted to {covariates.n:,} rows. "
        "Standard errors are sandwich estimates."
    )
    return Fitted(
        n=covariates.n,
        level=level,
        degrees_of_freedom=weighting.residual_degrees_of_freedom(coefficients.size),
        notes=[*sample.notes, summary, *reading_notes([answers])],
        model=Model(formula, sample, covariates, coefficients, covariance, influence, added),
        **by_term(covariates, sample, coefficients, covariance, sandwich=True),
    )


def _shortfall(sandwich: Floats, spread: Floats, noise: float) -> Floats:
    """What raises the sandwich to `noise * spread`, in each direction where it is less.

    The few reports of a small category often agree by chance, and the sandwich then sees no error.
    """
    seen, axes = linalg.eigh(sandwich, spread)
    directions = spread @ axes
    return np.asarray((directions * np.maximum(noise - seen, 0)) @ directions.T)
