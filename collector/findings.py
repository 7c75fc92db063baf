"""From the store to results: the one path that the command, the API and the dashboard share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any

from msgspec.structs import asdict

from client.errors import Refusal, Remark
from client.survey import Survey
from collector.guards.breakdowns import Hidden
from collector.guards.screening import Busy, Screening
from collector.guards.withholding import (
    hidden_follow_ups,
    hidden_labels,
    hidden_subgroups,
    withhold,
)
from collector.inviting import response_rate
from collector.store import NotFound, Store, StoredSurvey
from collector.store.invitations import Progress
from estimator.analysis.dispatch import analyse
from estimator.analysis.dispersion import call_approximate, warn_if_unlike
from estimator.analysis.request import Request, about, takes
from estimator.data.direct import column_names
from estimator.output.result import Result, Rows

_STILL_OPEN = Remark(
    "Collection is still open. If these figures may decide when it ends, they need anytime-valid "
    "intervals.",
    "Ask for those with {anytime}.",
)
_FINISH_FIRST = (
    "Collection is still open, and this sampling plan has no anytime-valid intervals. Do not let "
    "these figures decide when it ends."
)


class StoredRequest(Request, kw_only=True):
    """With the options that choose among a store's reports."""

    arms: Annotated[bool, about("Take all the arms of the survey's experiment.")] = False
    busy: Annotated[
        Busy | None,
        about(
            "Whether to use the reports that an address sent after its first 30. By default they "
            "are left out only if honest coins cannot have made them."
        ),
    ] = None


@takes(StoredRequest)
def findings(store: Store, id: str, **options: Any) -> Result:
    """The estimates of the survey `id`, or the comparison of the experiment of that name."""
    request = StoredRequest(**options)
    surveys = surveys_of(store, id, arms=request.arms)
    screenings = [Screening(store, stored, request.busy) for stored in surveys]
    analysed = partial(_analysed, request, is_experiment(surveys, id, arms=request.arms))
    result = screened(screenings, analysed)
    for each in screenings:
        ask_if_sampled(result, each, _groups(request, each.stored.survey))
    result.notes += response_rates(store, surveys)
    if not request.anytime and any(stored.status == "open" for stored in surveys):
        result.notes.append(_STILL_OPEN if needs_anytime(surveys) else _FINISH_FIRST)
    return result


def screened(
    screenings: Sequence[Screening], analysed: Callable[[Sequence[tuple[Screening, Busy]]], Result]
) -> Result:
    """An analysis of the reports that screening chose, and where it has doubts of the rest too."""
    result = analysed([(each, each.choices[0]) for each in screenings])
    if any(len(each.choices) > 1 for each in screenings):
        try:
            _add_without_busy(result, analysed([(each, each.choices[-1]) for each in screenings]))
        except Refusal as refusal:  # A weighted label may have only busy reports.
            problem = f"There are no figures without the busy reports. {refusal.problem}"
            result.warnings.append(Remark(problem, refusal.remedy))
    _qualify(result, screenings)
    return result


def needs_anytime(surveys: Sequence[StoredSurvey]) -> bool:
    """Whether collection is still open, under a sampling plan that has anytime intervals."""
    plans = filter(None, (stored.settings.sampling for stored in surveys))
    still_open = any(stored.status == "open" for stored in surveys)
    return still_open and all(plan.allows_anytime for plan in plans)


def surveys_of(store: Store, id: str, *, arms: bool = False) -> list[StoredSurvey]:
    """The survey `id`; or the arms of its experiment, or of the one called `id`, but no drafts."""
    try:
        stored = store.surveys.get(id)
    except NotFound:
        if not store.surveys.arms(id):
            raise
        name = id
    else:
        if not arms:
            return [stored]
        if stored.settings.experiment is None:
            raise Refusal(f"Survey {id!r} is not an arm of an experiment.")
        name = stored.settings.experiment
    if not (opened := [arm for arm in store.surveys.arms(name) if arm.state != "draft"]):
        raise Refusal(f"Every arm of experiment {name!r} is still a draft.")
    return opened


def is_experiment(surveys: Sequence[StoredSurvey], id: str, *, arms: bool = False) -> bool:
    """Whether `surveys_of` gave arms."""
    return arms or surveys[0].survey.id != id


def _analysed(
    request: StoredRequest, experiment: bool, chosen: Sequence[tuple[Screening, Busy]]
) -> Result:
    """The estimator's result, less the figures that rest on too few reports."""
    options = {
        key: value for key, value in asdict(request).items() if key in Request.__struct_fields__
    }
    groups = [] if experiment else _groups(request, chosen[0][0].stored.survey)
    arms = {
        screening.stored.survey.id: screening.responses(choice, groups)
        for screening, choice in chosen
    }
    if experiment:
        result = analyse(arms, **options)
        small = [
            (arm, why) for arm, choice in chosen for why in hidden_labels(arm, choice).values()
        ]
        hidden: Hidden = {arm.stored.survey.id: why for arm, why in small}
        follow_ups: dict[str, Hidden] = {}
        for arm, choice in chosen:
            for id, own in hidden_follow_ups(arm, choice, [], _margins(request, arm)).items():
                follow_ups.setdefault(id, {})[arm.stored.survey.id] = own[None]
                small.append((arm, own[None]))
        withhold(result, hidden, max((arm.least for arm, _ in small), default=0), follow_ups)
    else:
        [responses], [(screening, choice)] = arms.values(), chosen
        result = analyse(responses, **options)
        follow_ups = {}
        if request.by is None or groups:
            follow_ups = hidden_follow_ups(screening, choice, groups, _margins(request, screening))
        hidden = _hidden(screening, choice, request, groups, result)
        for name in request.any_of or ():
            hidden = follow_ups.get(name.partition(".")[0], {}) | hidden
        withhold(result, hidden, screening.least, follow_ups)
    return result


def _groups(request: Request, survey: Survey) -> list[str]:
    """The groups that split a request's figures."""
    if request.by is None:
        return _usual_group(survey) if request.difference else []
    if request.by.partition(".")[0] in [question.id for question in survey.questions]:
        return []
    return list(dict.fromkeys(name.strip() for name in request.by.split(",") if name))


def _usual_group(survey: Survey) -> list[str]:
    return [*survey.groups, *column_names(survey.direct)][:1]


def _margins(request: Request, screening: Screening) -> list[str]:
    """The groups whose weights the request sets."""
    survey = screening.stored.survey
    if request.population:
        return _groups(request, survey) or _usual_group(survey)
    return list(request.rake or ())


def _hidden(
    screening: Screening, choice: Busy, request: Request, groups: list[str], result: Result
) -> Hidden:
    if request.by is None or groups:
        whole = hidden_labels(screening, choice) if request.population else {}
        return hidden_labels(screening, choice, groups) | whole
    if whole := hidden_labels(screening, choice):
        return {row["group"]: whole[None] for row in result.rows}
    estimated = {row["group"] for row in result.rows if row["estimate"] is not None}
    return hidden_subgroups(screening, choice, request.by, estimated)


def _add_without_busy(results: Result, without: Result) -> None:
    """Follow each row with the same figure from the ordinary reports alone."""
    pairs = zip(results.rows, without.rows, strict=True)
    results.add(without.with_rows([]))
    results.rows = Rows(
        row | {"busy": way}
        for pair in pairs
        for row, way in zip(pair, ("included", "excluded"), strict=True)
    )


def _qualify(results: Result, screenings: Sequence[Screening]) -> None:
    """Say what screening found. Reports that may be made up leave no interval exact."""
    results.warnings[:0] = [warning for each in screenings for warning in each.warnings]
    results.notes += [note for each in screenings for note in each.notes]
    if any(each.verdict != "plausible" for each in screenings):
        call_approximate(results)


def ask_if_sampled(results: Result, screening: Screening, by: Sequence[str]) -> None:
    """By the labels that get figures, since the answer depends on their counts."""
    if screening.stored.settings.sampling is not None:
        return
    choice = screening.choices[0]
    responses = screening.responses(choice)
    for name, factor in responses.sample.factors.items():
        hidden = hidden_labels(screening, choice, [name])
        shown = factor.only([str(label) for label in factor.labels if label not in hidden])
        if name not in by:
            warn_if_unlike(results, responses, name, shown)


def response_rates(store: Store, surveys: Sequence[StoredSurvey]) -> list[str]:
    return [response_rate(store, stored) for stored in _inviting(store, surveys)]


def turnout(store: Store, surveys: Sequence[StoredSurvey]) -> Progress:
    """The invitations of these arms together, and how many are known to be used."""
    each = [store.invitations.progress(stored) for stored in _inviting(store, surveys)]
    return Progress(sum(one.invited for one in each), sum(one.answered for one in each))


def _inviting(store: Store, surveys: Sequence[StoredSurvey]) -> list[StoredSurvey]:
    """Those with invitations. An experiment's are the same for every arm, so they count once."""
    inviting = [stored for stored in surveys if stored.has_invitations]
    return inviting[:1] if inviting and store.invitations.experiment_of(inviting[0]) else inviting
