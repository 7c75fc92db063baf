"""Linear regression of an ordinary number on a true answer, of which only noisy reports exist."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np
from scipy import special

from client.errors import Refusal, nearest
from estimator.analysis.remarks import plan_notes
from estimator.data.design import AnyDesign
from estimator.data.responses import Responses
from estimator.data.sample import Sample, Sampling
from estimator.inference.confidence import check_level
from estimator.inference.share import Floats
from estimator.regression.coefficients import Regression, by_term
from estimator.regression.covariates import Covariates
from estimator.regression.formula import Formula
from estimator.regression.records import as_responses, yes_no_records

_TOO_FEW = (
    "The true answer's effect cannot be estimated: through the noise, the reports fit a true "
    "share of 0 or 1 (a boundary solution). More reports or fewer terms would help."
)


@dataclass(kw_only=True, repr=False, eq=False)
class Linear(Regression):
    """`sigma` is the residuals' standard deviation, and `prevalence` the true share of yes."""

    sigma: float
    prevalence: float
    loglik: float | None = None


def regress_linear(
    formula: str,
    design: AnyDesign | Responses,
    *,
    noisy: str,
    data: Any = None,
    method: Literal["moments", "likelihood"] = "moments",
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Linear:
    """Fit "number ~ covariates", where the covariate `noisy` is a noisy yes/no report.

    "moments" solves least squares' equations with each unknown true answer replaced by its
    unbiased value, and assumes no more than least squares does. "likelihood" is the mixture model
    of van den Hout and Kooiman (2006). It is more precise for strong effects, but biased unless
    the errors are normal and the true answer is unrelated to the other covariates.
    """
    check_level(level)
    parsed = Formula(formula)
    if noisy not in parsed.covariates:
        raise Refusal(
            f"The formula has no covariate {noisy!r}. {nearest(noisy, parsed.covariates)}"
        )
    if parsed.cluster or parsed.any_of:
        raise Refusal("A noisy predictor goes with neither a random intercept nor any_of.")
    ordinary = [name for name in parsed.columns if name != noisy]
    responses = as_responses(design, data, [noisy], ordinary, sampling)
    answers, sample = yes_no_records(responses, noisy, ordinary, singly=True)
    if method != "moments" and (method != "likelihood" or sample.sampling):
        raise Refusal('method must be "moments", or without a sampling plan "likelihood".')
    outcome = sample.numbers(parsed.outcome, "the outcome")
    reports = answers.marks[:, 0]
    columns = parsed.gather(sample, responses.survey, without=noisy)
    weighting, rows = sample.weighting, sample.rows
    if not np.ptp(outcome[rows]):
        raise Refusal(f"{parsed.outcome!r} never varies in the rows that can be used.")
    covariates = Covariates(parsed, sample, columns | {noisy: reports * 1.0})
    bases = np.stack([covariates.with_values({noisy: answer}) for answer in (0, 1)])
    true = answers.unbiased(rows)
    values, covariance, rest = _moments(outcome[rows], bases, np.stack([1 - true, true]), sample)
    degrees: float = weighting.residual_degrees_of_freedom(values.size)
    if method == "likelihood":
        rates = np.stack(np.broadcast_arrays(*answers.rates(rows)[::-1], true)[:2])
        channel = np.where(reports[rows], rates, 1 - rates)
        values, covariance, rest = _mixture(outcome[rows], bases, channel, values)
        degrees = math.inf
    summary = (
        f"Fitted to {rows.size:,} rows. The residual standard deviation is {rest['sigma']:.4g}."
    )
    return Linear(
        n=rows.size,
        level=level,
        degrees_of_freedom=degrees,
        notes=[*sample.notes, summary, *plan_notes(sample)],
        **rest,
        **by_term(covariates, sample, values, covariance, sandwich=method == "moments"),
    )


def _moments(
    outcome: Floats, bases: Floats, parts: Floats, sample: Sample
) -> tuple[Floats, Floats, dict[str, Any]]:
    """Each row counts once as a true no and once as a true yes, in its unbiased `parts`."""
    weighting, rows = sample.weighting, sample.rows
    weighted = bases * (parts * weighting.weights[rows])[..., None]
    gram = np.sum(weighted.transpose(0, 2, 1) @ bases, axis=0)
    if np.linalg.eigvalsh(gram)[0] <= 1e-9 * np.trace(gram):
        raise Refusal(_TOO_FEW)
    bread = np.linalg.inv(gram)
    values = bread @ (outcome @ weighted).sum(axis=0)
    residuals = outcome - bases @ values
    influence = np.einsum("tn,tnp->np", parts * residuals, bases) @ bread
    variance = weighting.mean(np.sum(parts * residuals**2, axis=0), rows)[0]
    rest = {
        "sigma": math.sqrt(max(variance, 0)),
        "prevalence": float(weighting.mean(parts[1], rows)[0]),
    }
    return values, weighting.covariance(influence, rows), rest


def _mixture(
    outcome: Floats, bases: Floats, channel: Floats, start: Floats
) -> tuple[Floats, Floats, dict[str, Any]]:
    """Fits the coefficients, ln sigma and the prevalence's log odds, in standard units."""
    from scipy import optimize

    unit, n = float(np.std(outcome)), outcome.size

    def cost(parameters: Floats) -> tuple[float, Floats]:
        values, (log_sigma, log_odds) = parameters[:-2], parameters[-2:]
        z = (outcome / unit - bases @ (start / unit + values)) / np.exp(log_sigma)
        prior = special.log_expit([[-log_odds], [log_odds]])
        joint = prior + np.log(channel) - z**2 / 2 - log_sigma
        each = np.logaddexp(*joint)
        parts = np.exp(joint - each)
        slope = np.einsum("tn,tnp->p", parts * z, bases) / np.exp(log_sigma)
        others = [np.sum(parts * z**2) - n, parts[1].sum() - n * special.expit(log_odds)]
        return -each.mean(), -np.concatenate([slope, others]) / n

    with np.errstate(all="ignore"):
        found = optimize.minimize(cost, np.zeros(start.size + 2), jac=True, tol=1e-9)
        steps = 1e-5 * np.eye(found.x.size)
        changes = np.array([cost(found.x + h)[1] - cost(found.x - h)[1] for h in steps])
        information = n * changes / 2e-5
    if found.x[-2] < -10:
        raise Refusal("The model fits the outcome exactly, so its likelihood has no peak.")
    if not np.isfinite(information).all() or np.linalg.eigvalsh(information)[0] < 1e-2:
        raise Refusal(_TOO_FEW)
    rest = {
        "sigma": unit * math.exp(found.x[-2]),
        "prevalence": float(special.expit(found.x[-1])),
        "loglik": -n * (found.fun + math.log(unit * math.sqrt(2 * math.pi))),
    }
    return start + unit * found.x[:-2], unit**2 * np.linalg.inv(information)[:-2, :-2], rest
