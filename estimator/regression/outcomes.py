"""`regress`: the model that a formula's outcome calls for."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np

from client.errors import Refusal, names
from client.survey import Survey
from estimator.analysis.any_of import AnyOf
from estimator.analysis.dispersion import ask_if_clustered
from estimator.analysis.pooling import Pooled
from estimator.analysis.remarks import plan_notes
from estimator.data.factor import EVERYONE, Indices
from estimator.data.responses import Responses
from estimator.data.sample import Sample, Sampling
from estimator.inference.confidence import check_level
from estimator.regression.covariates import Covariates
from estimator.regression.fitted import Fitted
from estimator.regression.formula import Formula
from estimator.regression.logistic import (
    ERRORS,
    Errors,
    fit_logistic,
    likelihood_of,
    quasi_likelihood,
)
from estimator.regression.mean import fit_mean
from estimator.regression.mixed import fit_mixed
from estimator.regression.records import as_responses, whole_records, yes_no_records


def regress(
    formula: str | Formula,
    design: Any,
    *,
    data: Any = None,
    errors: Errors | None = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Fitted:
    """Fit "noisy ~ covariates". `design` is coins, a `Design`, a survey or `Responses`.

    A yes/no answer gets a logistic model, by maximum likelihood (Maddala 1983; Scheers and Dayton
    1988), and may have a random intercept, `(1|village)`. `any_of(a, b)` gets a logistic model
    too, and a scale or number a linear one of its mean.

    Standard errors come from the observed information, or with weights, strata or clusters from
    the sandwich that R's `svyglm` uses. A formula that is given as text is run as Python code.
    """
    check_level(level)
    if errors not in (None, *ERRORS):
        raise Refusal(f"errors must be one of {names(list(ERRORS))}, not {errors!r}.")
    formula = Formula(formula) if isinstance(formula, str) else formula
    responses = as_responses(design, data, formula.answers, formula.ordinary, sampling)
    fit = _fitted(formula, responses, errors, level)
    fit.notes += plan_notes(fit.model.sample)
    ask_if_clustered(fit, responses, formula.ordinary)
    return fit


def _fitted(formula: Formula, responses: Responses, errors: Errors | None, level: float) -> Fitted:
    found = responses.find(formula.outcome)
    boxes = found and not found.exclusive and found.cells != ("yes",)
    if not (formula.any_of or boxes or (found and found.scored)):
        return _yes_no(formula, responses, errors, level)
    if formula.cluster:
        raise Refusal(
            "A random intercept needs one yes/no answer, box or option as the outcome. To allow "
            "for clusters in this model, name them in the sampling plan."
        )
    if errors not in (None, "sandwich"):
        raise Refusal("For a mean, or any of several answers, only sandwich errors are right.")
    whole = whole_records(responses, formula.computes)
    if not formula.any_of and (answers := whole.find(formula.outcome)) and answers.scored:
        sample = whole.relating(answers).copy()
        covariates = _covariates(formula, sample, responses.survey)
        return fit_mean(formula, answers.scored, answers, sample, covariates, level)
    return _any_of(formula, whole, level)


def _covariates(formula: Formula, sample: Sample, survey: Survey | None) -> Covariates:
    columns = formula.gather(sample, survey)
    sample.settle()
    return Covariates(formula, sample, columns)


def _yes_no(formula: Formula, responses: Responses, errors: Errors | None, level: float) -> Fitted:
    answers, sample = yes_no_records(responses, formula.outcome, formula.ordinary, formula.computes)
    if formula.cluster:
        sample, errors = _plan_with_clusters(formula.cluster, sample, errors)
    else:
        errors = _kind_of_errors(errors, bool(sample.sampling))
    covariates = _covariates(formula, sample, responses.survey)
    likelihood = likelihood_of(answers, sample, covariates)
    fitter = fit_mixed if formula.cluster else fit_logistic
    fit = fitter(formula, likelihood, sample, covariates, errors, level)
    fit.warnings[:0] = Pooled(answers, fit.model.sample, EVERYONE).warnings(tests=1)
    return fit


def _any_of(formula: Formula, whole: Responses, level: float) -> Fitted:
    any_of = AnyOf(whole, formula.answers)
    sample = any_of.sample().copy()
    covariates = _covariates(formula, sample, whole.survey)
    unbiased = any_of.unbiased(sample.rows)
    likelihood = quasi_likelihood(unbiased, sample, covariates)
    fit = fit_logistic(formula, likelihood, sample, covariates, "sandwich", level)
    fit.notes += [f"The outcome is {any_of.name}.", *any_of.notes]
    influence = sample.weighting.mean(unbiased, sample.rows)[1]
    fit.warnings[:0] = any_of.warnings(sample.weighting.se(influence, sample.rows))
    return fit


def _plan_with_clusters(name: str, sample: Sample, errors: Errors | None) -> tuple[Sample, Errors]:
    """The model stands in for a plan that has only its own clusters. Any other takes a sandwich."""
    plan, clusters = sample.sampling, sample.factor(name)
    sample.drop_missing(np.asarray(clusters.codes) < 0, repr(name))
    own = np.asarray(clusters.codes)[sample.usable]
    planned = bool(plan.keys() - {"clusters", "declared", "fpc"})
    for key in plan.keys() & {"clusters", "strata"}:
        theirs = np.asarray(sample.factor(plan[key]).codes)[sample.usable]
        if not _nested(own[theirs >= 0], theirs[theirs >= 0]):
            raise Refusal(f"Each {name!r} must lie within one of the sampling plan's {key}.")
        planned |= not _nested(theirs[theirs >= 0], own[theirs >= 0])
    if errors == "expected":
        raise Refusal("A random intercept takes observed or sandwich errors.")
    errors = _kind_of_errors(errors, planned)
    if errors == "sandwich" and "clusters" not in plan:
        sample = sample.copy(clusters=name)
        if not isinstance(plan.get("fpc"), Mapping):  # No model takes the correction.
            sample.sampling.pop("fpc", None)
    return sample, errors


def _nested(inner: Indices, outer: Indices) -> bool:
    """Whether each label of `inner` lies within one of `outer`."""
    any_outer = np.zeros(inner.max(initial=0) + 1, np.intp)
    any_outer[inner] = outer
    return bool(np.array_equal(any_outer[inner], outer))


def _kind_of_errors(errors: Errors | None, planned: bool) -> Errors:
    if planned and errors not in (None, "sandwich"):
        raise Refusal("With weights, strata or clusters, only sandwich errors are right.")
    return errors or ("sandwich" if planned else "observed")
