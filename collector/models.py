"""From the store to a regression."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from client.errors import Refusal, nearest
from client.question import in_language
from client.survey import Survey
from collector.screening import Busy, Screening
from collector.store import Store, StoredSurvey
from estimator.analysis.dispatch import tallies_suffice
from estimator.analysis.remarks import explain_suppression
from estimator.analysis.request import Request, about
from estimator.data.direct import column_names
from estimator.data.keys import TOO_FEW
from estimator.data.responses import Responses, check_ordinary
from estimator.data.suppression import Breakdown
from estimator.output.result import Result
from estimator.regression import Errors, Penalty, View

if TYPE_CHECKING:
    from estimator.regression.formula import Formula

MOST_CHOSEN = 50

_KEPT = ("term", "question", "option", "group", "df", "n", "kind")
"""All that the row of a small category keeps."""

_WHOLE = {"yes_no": "Yes", "checklist": "Any box", "scale": "The mean", "number": "The mean"}


class ModelRequest(msgspec.Struct, kw_only=True):
    """A model as names from a survey's own lists. Nothing in it is parsed as a formula."""

    outcome: Annotated[
        list[str] | None,
        about("A question, or QUESTION.OPTION. Several protected ones mean any of them.", "NAME"),
    ] = None
    term: Annotated[
        list[str] | None,
        about("A group, a direct question or a protected yes/no answer; or NAME:NAME.", "NAME"),
    ] = None
    cluster: Annotated[
        str | None, about("The group or direct question that gets a random intercept.", "NAME")
    ] = None
    show: Annotated[View, about("Which of the model's tables to give.")] = "coefficients"
    penalty: Annotated[
        Penalty | None,
        about("One method whatever the data. By default it is weak only where that is needed."),
    ] = None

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
    """Each question's wording, and what a model can explain of it, by name."""
    for question in (*survey.questions, *survey.direct):
        whole = question.type in _WHOLE and (question.exclusive or not question.direct)
        own = {question.id: _WHOLE[question.type]} if whole else {}
        for option in question.options if question.type != "number" else ():
            own[f"{question.id}.{option.id}"] = in_language(option.text, survey.language)
        yield in_language(question.text, survey.language), own


def covariates(survey: Survey) -> list[str]:
    """The groups and direct questions that it can explain them by."""
    return [*survey.groups, *column_names(survey.direct)]


def protected_terms(survey: Survey) -> list[str]:
    """The protected answers that can explain a yes/no outcome."""
    questions = [question for question in survey.questions if question.type != "number"]
    return [name for q in questions for name in [f"{q.id}.{o.id}" for o in q.options] or [q.id]]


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
    errors: Errors | None = None,
    penalty: Penalty | None = None,
    level: float = 0.95,
    busy: Busy | None = None,
) -> Result:
    """One table of `regress` on a collected survey, under its sampling plan.

    Parameters
    ----------
    store : Store
        The collector's database.
    id : str
        The survey.
    formula : str
        "outcome ~ covariates", from the survey's questions and groups. It is run as Python code.
    show : str
        The table: "coefficients", "odds_ratios", "likelihood_ratios", "joint_tests",
        "predictions", "differences" or "clusters".
    at : sequence of mappings
        The covariates' values for predictions or differences. By default each label has a row.
    errors, penalty, level
        As for `regress`.
    busy : str, optional
        Overrules the survey's decision on responses from busy addresses.

    Returns
    -------
    Result
        The table. A category with fewer than `min_group` responses gets no figure.
    """
    from estimator.regression.formula import Formula
    from estimator.regression.outcomes import regress

    model = Formula(formula) if isinstance(formula, str) else formula
    stored = store.surveys.get(id)
    survey = stored.survey
    model = model.protecting([name for name in model.covariates if name in protected_terms(survey)])
    check_ordinary(survey, *model.ordinary)
    _check(model.covariates, covariates(survey) + protected_terms(survey), "term")
    _check(model.ordinary, covariates(survey), "cluster")
    screening = Screening(store, stored, busy, whole=not _tallies_suffice(stored, model))
    responses = screening.responses()
    _check_enough(responses, model)
    model.min_group = responses.min_group
    fit = regress(model, responses, errors=errors, penalty=penalty, level=level)
    if show == "predictions":
        at = at or [{}, *fit.model.covariates.categories]
    result = _without_small(fit.view(show, at), fit.sizes(show, at), responses.min_group)
    screening.qualify(result)
    if stored.status == "open":
        result.notes.append(
            "Collection is still open. Do not let these figures decide when it ends."
        )
    return result


def _tallies_suffice(stored: StoredSurvey, model: "Formula") -> bool:
    """They do for a protected yes/no question by groups."""
    plain = [q.id for q in stored.survey.questions if q.type == "yes_no"]
    if model.outcome not in plain or model.computes or model.protected:
        return False
    request = Request(by=",".join(model.ordinary) or None)
    return tallies_suffice(stored.survey, stored.settings.sampling, request)


def _check_enough(responses: Responses, model: "Formula") -> None:
    if not responses.sample.usable.any():
        raise Refusal("There are no responses yet.")
    whole = Breakdown(responses)
    if any(whole.table(responses.find(name)).suppressed for name in model.answers):
        raise Refusal(f"Too few responses: a model needs {responses.min_group:,}.")


def _without_small(table: Result, sizes: Sequence[float], least: int) -> Result:
    """One of a model's tables, with no figure for a term, label or cluster of few responses."""
    rows = [
        {k: v if k in _KEPT else None for k, v in row.items()} | {"withheld": TOO_FEW}
        if size < least
        else row
        for row, size in zip(table.rows, sizes, strict=False)
    ]
    said: Any = {k: getattr(table, k) for k in ("notes", "warnings", "level", "intervals")}
    result = Result(plotting=table.plotting, **said).with_rows(rows)
    explain_suppression(result, least)
    return result
