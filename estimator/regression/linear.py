"""Linear regression of an ordinary number on a true answer, of which only noisy responses exist."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np
from scipy import special

from client.errors import Refusal
from estimator.analysis.remarks import plan_notes
from estimator.data.design import AnyDesign
from estimator.data.responses import Responses
from estimator.data.sample import Sample, Sampling
from estimator.inference.confidence import check_level
from estimator.inference.share import Floats
from estimator.regression.calibration import Calibration, Sandwich
from estimator.regression.coefficients import Regression, coefficient_table
from estimator.regression.covariates import Covariates
from estimator.regression.formula import Formula
from estimator.regression.newton import Point, climb
from estimator.regression.profile import NO_TEST, Profile, Test
from estimator.regression.records import as_responses, yes_no_records
from estimator.regression.targets import Contrast

_TOO_FEW = (
    "The true answer's effect cannot be estimated: through the noise, the responses fit a true "
    "share of 0 or 1 (a boundary solution). More responses or fewer terms would help."
)
_EXACT = -10  # The logarithm of a residual standard deviation that is as good as 0.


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
    """Fit a linear model of an ordinary number, in which one covariate is a protected answer.

    Parameters
    ----------
    formula : str
        "number ~ covariates", as R writes it. It is run as Python code.
    design : Coins, Design or Responses
        What randomized the covariate `noisy`.
    noisy : str
        The covariate that holds noisy yes/no responses. It may appear in interactions.
    data : DataFrame or mapping of columns
        The formula's columns. `Responses` bring their own.
    method : {"moments", "likelihood"}
        "moments" solves least squares' equations with each unknown true answer replaced by its
        unbiased value, and assumes no more than least squares does. "likelihood" is the mixture
        model of van den Hout and Kooiman (2006). It is more precise for strong effects, but biased
        unless the errors are normal and the true answer is unrelated to the other covariates.
    level : float
        The confidence level of the intervals.
    **sampling
        The sampling plan, such as `weights`, `strata` and `clusters`.

    Returns
    -------
    Linear
        A row for each term, with `coefficient`, `se`, `low`, `high` and `p`. An end of an interval
        is None if the responses do not bound it.
    """
    check_level(level)
    parsed = Formula(formula).protecting([noisy])
    if parsed.cluster or parsed.any_of:
        raise Refusal("A noisy predictor goes with neither a random intercept nor any_of.")
    ordinary = [parsed.outcome, *parsed.ordinary]
    responses = as_responses(design, data, [noisy], ordinary, sampling)
    answers, sample = yes_no_records(responses, noisy, ordinary, singly=True)
    if method != "moments" and (method != "likelihood" or sample.sampling):
        raise Refusal('method must be "moments", or without a sampling plan "likelihood".')
    outcome, marks = sample.numbers(parsed.outcome, "the outcome"), answers.marks[:, 0]
    columns = parsed.gather(sample, responses.survey)
    sample.settle()
    if not np.ptp(outcome := outcome[rows := sample.rows]):
        raise Refusal(f"{parsed.outcome!r} never varies in the rows that can be used.")
    covariates = Covariates(parsed, sample, columns | {noisy: marks * 1.0})
    bases = np.stack([covariates.with_values({noisy: answer}) for answer in (0, 1)])
    true = answers.unbiased(rows)
    moments = _Moments(outcome, bases, np.stack([1 - true, true]), sample)
    if method == "moments":
        fields = moments.fields(covariates, level)
    else:
        rates = np.stack(np.broadcast_arrays(*answers.rates(rows)[::-1], true)[:2])
        channel, unit = np.where(marks[rows], rates, 1 - rates), float(np.std(outcome))
        mixture = _Mixture(outcome / unit, bases, channel)
        fields = mixture.fields(covariates, level, moments.values, unit)
    summary = (
        f"Fitted to {rows.size:,} rows. The residual standard deviation is {fields['sigma']:.4g}."
    )
    fit = Linear(level=level, notes=[*sample.notes, summary, *plan_notes(sample)], **fields)
    if any(row["p"] is not None and None in (row["low"], row["high"]) for row in fit.rows):
        fit.warnings.append(
            f"Some intervals have no end: so few people may have a true yes to {noisy!r} that its "
            "effect could be of any size. Each p still holds."
        )
    return fit


class _Moments:
    """Each row counts once as a true no and once as a true yes, in its unbiased `parts`."""

    def __init__(self, outcome: Floats, bases: Floats, parts: Floats, sample: Sample) -> None:
        self._bases, self._parts, self._sample = bases, parts, sample
        weighted = bases * (parts * sample.weighting.totals(sample.rows))[..., None]
        gram = np.sum(weighted.mT @ bases, axis=0)
        if np.linalg.eigvalsh(gram)[0] <= 1e-9 * np.trace(gram):
            raise Refusal(_TOO_FEW)
        self._bread = np.linalg.inv(gram)
        self.values = self._bread @ (outcome @ weighted).sum(axis=0)
        self._residuals = outcome - bases @ self.values

    def fields(self, covariates: Covariates, level: float) -> dict[str, Any]:
        sample, parts, residuals = self._sample, self._parts, self._residuals
        weighting, rows = sample.weighting, sample.rows
        influence = np.einsum("tn,tnp->np", parts * residuals, self._bases) @ self._bread
        # Least squares on the unbiased values gives the jackknife its leverages.
        design = np.einsum("tn,tnp->np", parts, self._bases)
        bread = np.linalg.inv((design.T * weighting.totals(rows)) @ design)
        plain = np.sum(parts * residuals, axis=0)
        sandwich = Sandwich(
            sample=sample,
            design=design,
            residuals=plain,
            bread=bread,
            assumed=[weighting.covariance(design @ bread * plain[:, None], rows)],
        )
        tests = self._tests(covariates.to_terms, influence, sandwich, level)
        variance, prevalence = weighting.mean(
            np.c_[np.sum(parts * residuals**2, 0), parts[1]], rows
        )[0]
        covariance = weighting.covariance(influence, rows)
        return coefficient_table(covariates, self.values, covariance, tests, sandwich) | {
            "degrees_of_freedom": weighting.residual_degrees_of_freedom(self.values.size),
            "sigma": math.sqrt(max(variance, 0)),
            "prevalence": float(prevalence),
        }

    def _tests(
        self, contrasts: Floats, influence: Floats, sandwich: Sandwich, level: float
    ) -> Iterator[Test]:
        """Score tests: each value of a coefficient is judged by the variance that it implies.

        That variance is quadratic in the value, so the interval is Fieller's. Wald's test would
        count the noise of the estimated prevalence against an effect even where there is none.
        """
        weighting, rows = self._sample.weighting, self._sample.rows
        noise = weighting.mean(self._parts[1], rows)[1] * weighting.totals(rows).sum()
        for contrast, effect, degrees in zip(contrasts, *sandwich.each(contrasts), strict=True):
            if math.isnan(effect):
                yield NO_TEST
                continue
            direction, value = self._bread @ contrast, contrast @ self.values
            if_no, if_yes = (self._bases @ direction) ** 2 / (contrast @ direction)
            both = np.column_stack([influence @ contrast, noise * (if_yes - if_no)])
            (own, cross), (_, growth) = effect * weighting.covariance(both, rows)
            at_zero = own + 2 * value * cross + value**2 * growth
            p = 2 * special.stdtr(degrees, -abs(value) / math.sqrt(max(at_zero, 1e-300)))
            reach = special.stdtrit(degrees, (1 + level) / 2) ** 2
            root = reach * (own - reach * (own * growth - cross**2))
            low, high = -math.inf, math.inf
            if root > 0 and (reach * growth < 1 or p < 1 - level):
                down, up = math.sqrt(root) - reach * cross, math.sqrt(root) + reach * cross
                low = value - reach * own / down if down > 0 else low
                high = value + reach * own / up if up > 0 else high
            yield Test(low, high, p)


@dataclass(frozen=True)
class _Mixture:
    """The parameters are the coefficients, ln sigma, and the prevalence's log odds.

    `bases` and `channel` have a row for a true no and one for a true yes.
    """

    outcome: Floats
    bases: Floats
    channel: Floats

    def at(self, values: Floats) -> Point:
        (log_sigma, log_odds), n = values[-2:], self.channel.shape[1]
        if not _EXACT - 1 < log_sigma < -_EXACT:
            return Point(values, -math.inf, 0 * values, np.eye(values.size))
        scaled, share = self.bases / math.exp(log_sigma), special.expit(log_odds)
        z = self.outcome / math.exp(log_sigma) - scaled @ values[:-2]
        with np.errstate(divide="ignore"):
            joint = special.log_expit([[-log_odds], [log_odds]]) + np.log(self.channel) - z**2 / 2
        each = np.logaddexp(*joint)
        parts, state = np.exp(joint - each), np.broadcast_to([[-share], [1 - share]], z.shape)
        scores = np.dstack([scaled * z[..., None], z**2 - 1, state])
        # The information is its mean given the true answers, less the variance of the score.
        terms, gap = np.dstack([scaled, 2 * z, 0 * z]), scores[1] - scores[0]
        information = np.sum((terms * parts[..., None]).mT @ terms, axis=0)
        information[-2, -2] /= 2
        information[-1, -1] = n * share * (1 - share)
        information -= (gap.T * parts.prod(axis=0)) @ gap
        slope = np.einsum("tn,tnp->p", parts, scores)
        return Point(values, each.sum() - n * log_sigma, slope, information)

    def fields(
        self, covariates: Covariates, level: float, start: Floats, unit: float
    ) -> dict[str, Any]:
        """From the coefficients `start`, for an outcome that was divided by `unit`."""
        peak, n = climb(self, np.r_[start / unit, 0, 0]), covariates.n
        if peak.values[-2] < _EXACT:
            raise Refusal("The model fits the outcome exactly, so its likelihood has no peak.")
        if np.linalg.eigvalsh(peak.information)[0] < 1e-2:
            raise Refusal(_TOO_FEW)
        covariance, degrees = np.asarray(np.linalg.inv(peak.information)), n - start.size
        profile = Profile(self, peak, covariance, n, Calibration(degrees=degrees))
        contrasts = list(map(Contrast, np.pad(covariates.to_terms, ((0, 0), (0, 2)))))
        tests = (
            Test(unit * low, unit * high, p) for low, high, p in profile.tests(contrasts, level)
        )
        return coefficient_table(
            covariates, unit * peak.values, unit**2 * covariance, tests, None
        ) | {
            "degrees_of_freedom": degrees,
            "sigma": unit * math.exp(peak.values[-2]),
            "prevalence": float(special.expit(peak.values[-1])),
            "loglik": peak.value - n * math.log(unit * math.sqrt(2 * math.pi)),
        }
