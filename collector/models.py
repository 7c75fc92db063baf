"""From the store to a regression, through the same guards as every other figure."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from client.errors import Refusal, nearest
from client.question import in_language
from client.survey import Survey
from collector.findings import ask_if_sampled, screened
from collector.guards.breakdowns import Withheld
from collector.guards.direct import check_joint
from collector.guards.screening import Busy, Screening
from collector.store import Store
from estimator.analysis.request import about
from estimator.data.responses import check_ordinary
from estimator.output.result import Result
from estimator.regression import View

if TYPE_CHECKING:
    from estimator.regression.formula import Formula
    from estimator.regression.logistic import Errors

MOST_CHOSEN = 50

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
    restricted: bool = False,
) -> Result:
    """One table of `regress` on the survey `id`, under its sampling plan.

    Predictions are `at` these settings, or else for everyone and for each label. A `restricted`
    reader is refused a model that rests on rows which breakdowns hide.
    """
    from collector.guards.models import ModelGuard
    from estimator.regression.formula import Formula
    from estimator.regression.outcomes import regress

    model = Formula(formula) if isinstance(formula, str) else formula
    screening = Screening(store, store.surveys.get(id), busy)
    survey = screening.stored.survey
    check_ordinary(survey, *model.ordinary)
    _check(model.covariates, covariates(survey), "term")
    _check(model.ordinary, covariates(survey), "cluster")
    if restricted:
        check_joint(screening.stored, model.ordinary)

    def fitted(chosen: Sequence[tuple[Screening, Busy]]) -> Result:
        [(_, choice)] = chosen
        if not screening.used(choice):
            raise Refusal("There are no reports yet.")
        guard = ModelGuard(screening, choice, model)
        if guard.hidden():
            raise Refusal(f"Too few reports: a model needs {screening.least:,} (min_group).")
        # Pooling by many terms would undo the plan, and guards nothing from one who can export.
        pooled_by = model.ordinary if restricted else ()
        responses = screening.responses(choice, pooled_by, model.answers)
        if restricted and guard.hides_any(model, responses):
            raise Withheld(
                "This token cannot fit this model: some combination of its terms has fewer "
                f"than {screening.least:,} reports (min_group), or would give such a one away. "
                "Choose fewer terms, or ask someone with full access."
            )
        model.never_reference = {name: guard.hidden(name) for name in model.covariates}
        fit = regress(model, responses, errors=errors, level=level)
        settings = (at or [{}, *fit.model.covariates.categories]) if show == "predictions" else ()
        return guard.withhold(fit, fit.view(show, settings), settings)

    result = screened([screening], fitted)
    ask_if_sampled(result, screening, model.ordinary)
    if screening.stored.status == "open":
        result.notes.append(
            "Collection is still open. Do not let these figures decide when it ends."
        )
    return result
