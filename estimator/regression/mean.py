"""Linear regression of a protected scale or number, among those who gave an answer."""

import numpy as np

from client.errors import Refusal
from client.question import Question
from estimator.analysis.remarks import reading_notes
from estimator.collected import scores
from estimator.data.answers import Answers
from estimator.data.sample import Sample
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
    influence = (basis * (outcome - answered * (basis @ coefficients))[:, None]) @ bread
    covariance = weighting.covariance(influence, rows)
    summary = (
        f"A linear model of the mean of {question.id!r}, fitted to {covariates.n:,} rows. "
        "Standard errors are sandwich estimates."
    )
    return Fitted(
        n=covariates.n,
        level=level,
        degrees_of_freedom=weighting.residual_degrees_of_freedom(coefficients.size),
        notes=[*sample.notes, summary, *reading_notes([answers])],
        model=Model(formula, sample, covariates, coefficients, covariance, influence),
        **by_term(covariates, sample, coefficients, covariance),
    )
