"""From the store to a regression."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import numpy as np

from client.errors import Refusal, nearest
from client.question import in_language
from client.survey import Survey
from collector.screening import Busy, Screening
from collector.store import Store, StoredSurvey
from estimator.analysis.dispatch import tallies_suffice
from estimator.analysis.remarks import explain_suppression
from estimator.analysis.request import Request, about
from estimator.data.responses import Responses, check_ordinary
from estimator.data.suppression import TOO_FEW, Breakdown
from estimator.output.result import Result, Row
from estimator.regression import View

if TYPE_CHECKING:
    from estimator.regression.fitted import Fitted
    from estimator.regression.formula import Formula
    from estimator.regression.logistic import Errors

MOST_CHOSEN = 50

_KEPT = ("term", "question", "option", "group", "reference", "n")
"""All that the row of a small category keeps."""

_WHOLE = {"yes_no": "Yes", "checklist": "Any box", "scale": "The mean", "number": "The mean"}


class ModelRequest(msgspec.Struct, kw_only=True):
    """A model as names from a survey's own lists. Nothing in it is parsed as a formula."""

    outcome: Annotated[
        list[str] | None,
        about("A protected question, or QUESTION.OPTION. Several mean any of them.", "NAME"),
    ] = None
    term: Annotated[
        list[str] | None,
        about("A group or a direct question; or NAME:NAME, for their interaction.", "NAME"),
    ] = None
    cluster: Annotated[
        str | None, about("The group or direct question that gets a random intercept.", "NAME")
    ] = None
    show: Annotated[View, about("Which of the model's tables to give.")] = "coefficients"

    def formula(self, survey: Survey) -> "Formula":
        from estimator.regression.formula import Formula

        answers = list(dict.fromkeys(filter(None, self.outcome or ())))
        terms = [list(dict.fromkeys(each.split(":"))) for each in self.term or () if each]
        if not answers:
            raise Refusal("A model needs an outcome.", field="outcome")
        if sum(map(len, terms)) > MOST_CHOSEN or any(len(term) > 3 for term in terms):
            problem = f"A model takes {MOST_CHOSEN} names at most, and three in an interaction."
            raise Refusal(problem, field="term")
        _check(answers, [name for _, own in outcomes(survey) for name in own], "outcome")
        return Formula.of(answers, terms, self.cluster)


def outcomes(survey: Survey) -> Iterator[tuple[str, dict[str, str]]]:
    """Each protected question's wording, and what a model can explain of it, by name."""
    for question in survey.questions:
        own = {question.id: _WHOLE[question.type]} if question.type in _WHOLE else {}
        for option in question.options if question.type != "number" else ():
            own[f"{question.id}.{option.id}"] = in_language(option.text, survey.language)
        yield in_language(question.text, survey.language), own


def covariates(survey: Survey) -> dict[str, str]:
    """What it can explain them by."""
    found = {name: name for name in survey.groups}
    for question in survey.direct:
        text = in_language(question.text, survey.language)
        if question.exclusive:
            found[question.id] = text
        for box in () if question.exclusive else question.options:
            found[f"{question.id}.{box.id}"] = f"{text} · {in_language(box.text, survey.language)}"
    return found


def _check(chosen: Sequence[str], known: Collection[str], field: str) -> None:
    for name in chosen:
        if name not in known:
            problem = f"{name[:70]!r} cannot be a model's {field}. {nearest(name, known)}"
            raise Refusal(problem, field=field)


def regress_stored(
    store: Store,
    id: str,
    formula: "str | Formula",
    *,
    show: View = "coefficients",
    at: Sequence[Mapping[str, Any]] = (),
    errors: "Errors | None" = None,
    level: float = 0.95,
    busy: Busy | None = None,
) -> Result:
    """One table of `regress` on the survey `id`, under its sampling plan.

    Predictions are `at` these settings, or else for everyone and for each label. A category with
    fewer than `min_group` responses gets no figure.
    """
    from estimator.regression.formula import Formula
    from estimator.regression.outcomes import regress

    model = Formula(formula) if isinstance(formula, str) else formula
    stored = store.surveys.get(id)
    survey = stored.survey
    check_ordinary(survey, *model.ordinary)
    _check(model.covariates, covariates(survey), "term")
    _check(model.ordinary, covariates(survey), "cluster")
    screening = Screening(store, stored, busy, whole=not _tallies_suffice(stored, model))
    responses = screening.responses()
    _check_enough(responses, model)
    model.never_reference = _small_labels(responses, model)
    fit = regress(model, responses, errors=errors, level=level)
    settings = (at or [{}, *fit.model.covariates.categories]) if show == "predictions" else ()
    result = _without_small(fit.view(show, settings), fit, settings, responses.min_group)
    screening.qualify(result)
    if stored.status == "open":
        result.notes.append(
            "Collection is still open. Do not let these figures decide when it ends."
        )
    return result


def _tallies_suffice(stored: StoredSurvey, model: "Formula") -> bool:
    """They do for a protected yes/no question by groups."""
    plain = [q.id for q in stored.survey.questions if q.type == "yes_no"]
    if model.outcome not in plain or model.computes:
        return False
    request = Request(by=",".join(model.ordinary) or None)
    return tallies_suffice(stored.survey, stored.settings.sampling, request)


def _check_enough(responses: Responses, model: "Formula") -> None:
    if not responses.sample.usable.any():
        raise Refusal("There are no responses yet.")
    whole = Breakdown(responses)
    if any(whole.table(responses.find(name)).suppressed for name in model.answers):
        raise Refusal(f"Too few responses: a model needs {responses.min_group:,} (min_group).")


def _small_labels(responses: Responses, model: "Formula") -> dict[str, list[str | None]]:
    """By covariate. As the reference, one of these would be part of every other label's term."""
    sample, small = responses.relating(*filter(None, map(responses.find, model.answers))), {}
    for name in model.covariates:
        factor = sample.factors[name]
        rows, codes = factor.members(np.flatnonzero(sample.usable))
        sizes = np.bincount(codes, sample.times(rows))
        small[name] = list(compress(factor.labels, sizes < responses.min_group))
    return small


def _without_small(
    table: Result, fit: "Fitted", settings: Sequence[Mapping[str, Any]], least: int
) -> Result:
    """One of a model's tables, with no figure for a term, label or cluster of few responses."""
    covariates, small = fit.model.covariates, fit.model.formula.never_reference
    sizes = dict(zip(covariates.terms, covariates.times @ (covariates.matrix != 0), strict=True))
    rows: list[Row] = []
    for place, row in enumerate(table.rows):
        setting = settings[place] if settings else {}
        size = sizes.get(row["term"], least) if "term" in row else row.get("n", least)
        if size < least or any(str(v).strip() in small.get(k, ()) for k, v in setting.items()):
            row = {k: v if k in _KEPT else None for k, v in row.items()} | {"withheld": TOO_FEW}
        rows.append(row)
    said: Any = {k: getattr(table, k) for k in ("notes", "warnings", "level", "intervals")}
    result = Result(plotting=table.plotting, **said).with_rows(rows)
    explain_suppression(result, least)
    return result
