"""`regress`: the model that a formula's outcome calls for."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack, get_args

import numpy as np

from client.errors import Refusal, Remark, names
from client.survey import Survey
from estimator.analysis.any_of import AnyOf
from estimator.analysis.dispersion import ask_if_clustered
from estimator.analysis.grouped import Grouped
from estimator.analysis.remarks import plan_notes, reading_notes
from estimator.data.answers import Answers
from estimator.data.factor import EVERYONE, Indices
from estimator.data.keys import AnswerRef, said_of
from estimator.data.responses import Responses
from estimator.data.sample import Sample, Sampling
from estimator.inference.confidence import check_level
from estimator.inference.share import Floats
from estimator.regression import Errors, Penalty
from estimator.regression.covariates import Covariates
from estimator.regression.fitted import Fitted
from estimator.regression.formula import Formula
from estimator.regression.joint import Joint
from estimator.regression.logistic import Family, fit
from estimator.regression.mean import fit_mean
from estimator.regression.mixed import RandomIntercept
from estimator.regression.records import (
    as_responses,
    direct_outcome,
    protected_among,
    whole_records,
    yes_no_records,
)
from estimator.regression.single import Quasi, Single
from estimator.regression.states import Fact, States, can_join, facts_of, gate_conditions, named

MOST_JOINED = 3
"""The likelihood of "any of" has a model for each pattern of its answers, so it takes this many."""

_USE_PLAN = "To allow for clusters in this model, name them in the sampling plan."


def regress(
    formula: str | Formula,
    design: Any,
    *,
    data: Any = None,
    protected: Sequence[str] = (),
    penalty: Penalty | None = None,
    errors: Errors | None = None,
    level: float = 0.95,
    **sampling: Unpack[Sampling],
) -> Fitted:
    """Fit a model of a true answer from its noisy responses.

    A yes/no answer, or `any_of(a, b)`, gets a logistic model with likelihood-ratio tests and
    profile intervals. A scale or a number gets a linear model of its mean.

    Parameters
    ----------
    formula : str
        "outcome ~ covariates", as R writes it, with `(1|village)` for a random intercept. It is
        run as Python code.
    design : Coins, Design, Survey or Responses
        What randomized the answers. With a survey, the outcome may be a direct question too.
    data : DataFrame or mapping of columns
        The formula's columns. `Responses` bring their own.
    protected : sequence of str
        Covariates that hold noisy yes/no responses, each from its own flip of the same coins. A
        survey's protected questions need not be named.
    penalty : {"none", "weak"}, optional
        One method whatever the data. By default a logistic model is fitted by maximum likelihood,
        and takes the weak penalty only if that leaves an interval unbounded.
    errors : {"observed", "expected", "sandwich"}, optional
        The kind of standard error. By default it comes from the observed information, or under a
        sampling plan from the sandwich that R's `svyglm` uses.
    level : float
        The confidence level of the intervals.
    **sampling
        The sampling plan, such as `weights`, `strata` and `clusters`.

    Returns
    -------
    Fitted
        A row for each term, with `coefficient`, `se`, `low`, `high` and `p`. Its methods give
        `odds_ratios()`, `joint_tests()`, `differences()` and `predict()`.
    """
    check_level(level)
    for name, value, kind in ("errors", errors, Errors), ("penalty", penalty, Penalty):
        if value not in (None, *get_args(kind)):
            raise Refusal(f"{name} must be one of {names(get_args(kind))}, not {value!r:.40}.")
    formula = Formula(formula) if isinstance(formula, str) else formula
    formula = formula.protecting(protected_among(formula.covariates, design, protected))
    noisy = [*formula.answers, *formula.protected]
    responses = as_responses(design, data, noisy, formula.ordinary, sampling)
    found = _fitted(formula, responses, penalty, errors, level)
    found.notes += plan_notes(found.model.sample)
    ask_if_clustered(found, responses, formula.ordinary)
    return found


def _fitted(
    formula: Formula,
    responses: Responses,
    penalty: Penalty | None,
    errors: Errors | None,
    level: float,
) -> Fitted:
    outcome: Answers | Floats
    if not formula.any_of and (direct := direct_outcome(formula, responses)):
        outcome, responses, sample = direct
    elif not formula.any_of and (found := responses.find(formula.outcome)) and found.scored:
        responses = whole_records(responses, formula.computes)
        outcome = responses.find(formula.outcome) or found
        sample = _among_asked(responses, [outcome])
        sample.notes += reading_notes([outcome])
    else:
        family, warnings = _protected(formula, responses, errors)
        logistic = fit(family, penalty, level)
        logistic.warnings[:0] = warnings
        return logistic
    if isinstance(outcome, Answers) and not outcome.scored:
        if formula.protected:
            facts = [(outcome, facts_of(outcome, ["yes"])[0])]
            return fit(_joint(formula, responses, facts, sample, errors), penalty, level)
        return fit(_single(formula, outcome, sample, responses.survey, errors), penalty, level)
    _check_mean(formula, penalty, errors)
    return fit_mean(formula, outcome, sample, _covariates(formula, sample, responses.survey), level)


def _check_mean(formula: Formula, penalty: Penalty | None, errors: Errors | None) -> None:
    if formula.cluster:
        raise Refusal(f"A random intercept needs one yes/no answer as the outcome. {_USE_PLAN}")
    if formula.protected:
        raise Refusal(
            f"{formula.protected[0]!r} is itself noisy, and such a term needs a yes/no outcome.",
            remedy="For a number that was asked directly, name the term with {noisy}.",
        )
    if penalty == "weak" or errors not in (None, "sandwich"):
        raise Refusal("A model of a mean has sandwich errors, and no penalty.")


def _protected(
    formula: Formula, responses: Responses, errors: Errors | None
) -> tuple[Family, list[str]]:
    """The model of a protected yes/no outcome, and any warnings about its responses."""
    facts = named(responses, formula.answers)
    checklist = (found := responses.find(formula.outcome)) and found.cells != ("yes",)
    several = formula.any_of or checklist
    if not (several or formula.protected or gate_conditions(facts)):
        answers, sample = yes_no_records(
            responses, formula.outcome, formula.ordinary, formula.computes
        )
        family = _single(formula, answers, sample, responses.survey, errors)
        return family, list(Grouped(answers, family.sample, EVERYONE).warnings(tests=1))
    whole = whole_records(responses, formula.computes)
    facts = named(whole, formula.answers)
    if several and not (can_join(facts) and len(facts) <= MOST_JOINED):
        return _quasi(formula, whole, errors)
    sample = _among_asked(whole, [answers for answers, _ in facts])
    if several:
        any_of = AnyOf(whole, formula.answers)
        sample.notes += _any_of_notes(any_of)
    joint = _joint(formula, whole, facts, sample, errors)
    return joint, [w for a, _ in facts for w in Grouped(a, sample, EVERYONE).warnings(len(facts))]


def _any_of_notes(any_of: AnyOf) -> list[str]:
    return [Remark("The outcome is {name}.", name=any_of.name), *any_of.notes]


def _among_asked(whole: Responses, outcome: Sequence[Answers]) -> Sample:
    """Less those whom one direct gate kept from all these answers."""
    sample, first = whole.having(*outcome).copy(), outcome[0]
    if len({each.direct_branch for each in outcome}) == 1:
        sample.restrict(first.shown)
    if len({each.question and each.question.show_if for each in outcome}) == 1 and first.gate:
        sample.notes.append("The model is about those who were asked.")
    else:
        followers = dict.fromkeys(each.name for each in outcome if each.gate)
        sample.notes += said_of(followers, 'For {ids}, not being asked counts as "no".')
    return sample


def _covariates(formula: Formula, sample: Sample, survey: Survey | None) -> Covariates:
    columns = formula.gather(sample, survey)
    sample.settle()
    return Covariates(formula, sample, columns)


def _single(
    formula: Formula, answers: Answers, sample: Sample, survey: Survey | None, errors: Errors | None
) -> Family:
    if formula.cluster:
        sample, errors = _plan_with_clusters(formula.cluster, sample, errors)
    else:
        errors = _kind_of_errors(errors, bool(sample.sampling))
    shared = formula, sample, _covariates(formula, sample, survey), errors
    flat = Single(*shared, answers)
    return RandomIntercept(*shared, flat) if formula.cluster else flat


def _joint(
    formula: Formula,
    whole: Responses,
    outcome: Sequence[tuple[Answers, Fact]],
    sample: Sample,
    errors: Errors | None,
) -> Joint:
    _check_several(formula, errors)
    terms = {name: whole.yes_no(name) for name in formula.protected}
    for name, answers in terms.items():
        if answers.missing is not None:
            sample.drop_missing(answers.missing, AnswerRef.parse(name))
    states = States.of(outcome, {name: named(whole, [name])[0] for name in terms})
    if not states.asked.all():
        sample.notes.append(
            "Nobody knows who was asked, so the model is fitted together with one of being asked, "
            "which has the same ordinary terms."
        )
    sample.notes += said_of(
        terms, "For {ids}, people whose true answer is yes are compared with all the others."
    )
    columns = formula.gather(sample, whole.survey)
    sample.settle()
    marks = {name: answers.marks[:, 0] * 1.0 for name, answers in terms.items()}
    covariates = Covariates(formula, sample, columns | marks)
    ordinary = Covariates(formula.unprotected, sample, columns) if terms else covariates
    errors = _kind_of_errors(errors, bool(sample.sampling))
    return Joint(formula, sample, covariates, errors, ordinary, states)


def _quasi(formula: Formula, whole: Responses, errors: Errors | None) -> tuple[Family, list[str]]:
    _check_several(formula, errors)
    if formula.protected or errors == "observed":
        raise Refusal(
            f"Any of more than {MOST_JOINED} answers takes sandwich errors, and no protected term."
        )
    any_of = AnyOf(whole, formula.answers)
    sample = any_of.sample().copy()
    covariates = _covariates(formula, sample, whole.survey)
    unbiased = any_of.unbiased(sample.rows)
    sample.notes += _any_of_notes(any_of)
    se = sample.weighting.se(sample.weighting.mean(unbiased, sample.rows)[1], sample.rows)
    return Quasi(formula, sample, covariates, "sandwich", None, unbiased), any_of.warnings(se)


def _check_several(formula: Formula, errors: Errors | None) -> None:
    if formula.cluster:
        raise Refusal(
            "A random intercept needs one yes/no answer as the outcome, with no protected gate or "
            f"term. {_USE_PLAN}"
        )
    if errors == "expected":
        raise Refusal("A model of several protected answers takes observed or sandwich errors.")


def _plan_with_clusters(name: str, sample: Sample, errors: Errors | None) -> tuple[Sample, Errors]:
    """The model stands in for a plan that has only its own clusters. Any other takes a sandwich."""
    plan, clusters = sample.sampling, sample.factor(name)
    sample.drop_missing(np.asarray(clusters.codes) < 0, AnswerRef.parse(name))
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
