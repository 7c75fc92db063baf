"""From the store to results: the one path that the command, the API and the dashboard share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

from client.errors import Refusal, Remark, check_type
from client.survey import Survey
from collector.guards.breakdowns import REVEALING, Hidden
from collector.guards.screening import Busy, Screening
from collector.guards.withholding import hidden_follow_ups, hidden_subgroups, uncrossable, withhold
from collector.inviting import response_rate
from collector.store import NotFound, Store, StoredSurvey
from collector.store.invitations import Progress
from estimator.analysis.dispatch import analyse
from estimator.analysis.dispersion import call_approximate, warn_if_unlike
from estimator.analysis.request import Request, about, takes
from estimator.analysis.waves import Waves
from estimator.data.direct import column_names
from estimator.data.timeline import timeline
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


Chosen = Sequence[tuple[Screening, Busy]]


class Selection(NamedTuple):
    """What a name stands for. Waves come in their order."""

    name: str
    kind: Literal["survey", "experiment", "series"]
    surveys: Sequence[StoredSurvey]


class StoredRequest(Request, kw_only=True):
    """With the options that choose among a store's reports."""

    arms: Annotated[bool, about("Take all the arms of the survey's experiment.")] = False
    waves: Annotated[bool, about("Take all the waves of the survey's series.")] = False
    busy: Annotated[
        Busy | None,
        about(
            "Whether to use the reports that an address sent after its first 30. By default they "
            "are left out only if honest coins cannot have made them."
        ),
    ] = None


@takes(StoredRequest)
def findings(store: Store, id: str, **options: Any) -> Result:
    """The estimates of the survey `id`, or else of the experiment or series of that name."""
    request = StoredRequest(**options)
    _, kind, surveys = select(store, id, arms=request.arms, waves=request.waves)
    screenings = [Screening(store, stored, request.busy) for stored in surveys]
    analysed = {"survey": _of_survey, "experiment": _of_experiment, "series": _of_series}[kind]
    result = screened(screenings, partial(_with_follow_ups, analysed, request))
    for each in screenings:
        ask_if_sampled(result, each, _groups(request, each.stored.survey))
    result.notes += response_rates(store, surveys)
    if kind == "survey" and (series := surveys[0].settings.series):
        alone = f"This is only the wave {surveys[0].wave!r} of the series {series!r}."
        result.notes.append(Remark(alone, "For all of them, use {waves}."))
    if not request.anytime and any(stored.status == "open" for stored in surveys):
        result.notes.append(_STILL_OPEN if needs_anytime(surveys) else _FINISH_FIRST)
    return result


def screened(screenings: Sequence[Screening], analysed: Callable[[Chosen], Result]) -> Result:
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


def select(
    store: Store, id: str, *, arms: bool = False, waves: bool = False, drafts: bool = False
) -> Selection:
    """The survey `id`, or else the experiment or series of that name, by default without drafts.

    With `arms` it is the survey's own experiment, and with `waves` its own series.
    """
    check_type(store, Store, "store", "an open Store")
    if arms and waves:
        raise Refusal("Ask for the arms of an experiment or the waves of a series, not both.")
    name, kind, surveys = _named(store, id, arms=arms, waves=waves)
    if kind != "survey" and not drafts:
        surveys = [stored for stored in surveys if stored.state != "draft"]
    if not surveys:
        part = "wave" if kind == "series" else "arm"
        raise Refusal(f"Every {part} of {kind} {name!r} is still a draft.")
    if kind == "series":
        by_wave = {stored.wave: stored for stored in surveys}
        surveys = [by_wave[wave] for wave in timeline(by_wave).times]
    return Selection(name, kind, surveys)


def _named(store: Store, id: str, *, arms: bool, waves: bool) -> Selection:
    try:
        to = store.invitations.destination(id, arms=arms)
    except NotFound:
        if arms or not (found := store.surveys.waves(id)):
            raise
        return Selection(id, "series", found)
    if not waves:
        return Selection(to.name, "experiment" if to.is_experiment else "survey", to.surveys)
    if to.is_experiment or (series := to.surveys[0].settings.series) is None:
        raise Refusal(f"Survey {id!r} is not a wave of a series.", field="waves")
    return Selection(series, "series", store.surveys.waves(series))


def _options(request: StoredRequest) -> dict[str, Any]:
    """Those that the estimator knows."""
    return {key: getattr(request, key) for key in Request.__struct_fields__}


def _with_follow_ups(
    analysed: Callable[[StoredRequest, Chosen, Sequence[str]], Result],
    request: StoredRequest,
    chosen: Chosen,
) -> Result:
    """A plan pools other cells for a follow-up than for everyone, so its rows are made apart."""
    in_every_row = [*(request.any_of or ()), request.by or ""]
    result = analysed(request, chosen, in_every_row)
    screenings = [screening for screening, _ in chosen]
    planned = any(each.stored.settings.sampling for each in screenings)
    if not (planned or request.rake or request.population):
        return result
    behind: dict[object, list[str]] = {}
    for id in dict.fromkeys(row["question"] for row in result.rows):
        if any(gates := tuple(each.gates.get(id) for each in screenings)):
            behind.setdefault(gates, []).append(id)
    for ids in behind.values():
        pooled = analysed(request, chosen, [*in_every_row, *ids])
        for row, own in zip(result.rows, pooled.rows, strict=True):
            if row["question"] in ids:
                row |= own
    return result


def _of_survey(request: StoredRequest, chosen: Chosen, named: Sequence[str]) -> Result:
    """The estimator's result, less the figures that rest on too few reports."""
    [(screening, choice)] = chosen
    groups = _groups(request, screening.stored.survey)
    result = analyse(screening.responses(choice, groups, named), **_options(request))
    _guard(screening, choice, request, groups, result)
    return result


def _of_series(request: StoredRequest, chosen: Chosen, named: Sequence[str]) -> Result:
    responses, guards = {}, {}
    for screening, choice in chosen:
        stored = screening.stored
        groups = [] if request.by is None else _groups(request, stored.survey)
        responses[stored.wave] = screening.responses(choice, groups, named)
        guards[stored.wave] = partial(_guard, screening, choice, request, groups)
    return analyse(Waves(responses, guards), **_options(request))


def _of_experiment(request: StoredRequest, chosen: Chosen, named: Sequence[str]) -> Result:
    arms = {arm.stored.survey.id: arm.responses(choice, (), named) for arm, choice in chosen}
    result = analyse(arms, **_options(request))
    small = [(arm, why) for arm, choice in chosen for why in arm.hidden(choice).values()]
    hidden: Hidden = {arm.stored.survey.id: why for arm, why in small}
    follow_ups: dict[str, Hidden] = {}
    for arm, choice in chosen:
        for id, own in hidden_follow_ups(arm, choice).items():
            follow_ups.setdefault(id, {})[arm.stored.survey.id] = own[None]
            small.append((arm, own[None]))
    withhold(result, hidden, max((arm.least for arm, _ in small), default=0), follow_ups)
    return result


def _guard(
    screening: Screening, choice: Busy, request: Request, groups: list[str], result: Result
) -> None:
    if request.by is None or groups:
        follow_ups = hidden_follow_ups(screening, choice, groups)
    else:
        every: Hidden = {row["group"]: REVEALING for row in result.rows}
        ids = uncrossable(screening, choice, request.by, list(request.rake or ()))
        follow_ups = dict.fromkeys(ids, every)
    hidden = _hidden(screening, choice, request, groups, result)
    for name in request.any_of or ():
        # Its rows also hold those who were not asked, whom no breakdown of the follow-up weighs.
        if own := follow_ups.get(name.partition(".")[0]):
            hidden = {row["group"]: REVEALING for row in result.rows} | own | hidden
    withhold(result, hidden, screening.least, follow_ups)


def _groups(request: Request, survey: Survey) -> list[str]:
    """The groups that split a request's figures."""
    if request.by is None:
        usual = [*survey.groups, *column_names(survey.direct)][:1]
        return usual if request.difference else []
    if request.by.partition(".")[0] in [question.id for question in survey.questions]:
        return []
    return list(dict.fromkeys(name.strip() for name in request.by.split(",") if name))


def _hidden(
    screening: Screening, choice: Busy, request: Request, groups: list[str], result: Result
) -> Hidden:
    if request.by is None or groups:
        whole = screening.hidden(choice) if request.population else {}
        return screening.hidden(choice, groups) | whole
    if whole := screening.hidden(choice):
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
        hidden = screening.hidden(choice, [name])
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
    issuers: dict[int, StoredSurvey] = {}
    for stored in surveys:
        if stored.has_invitations:
            whole = store.invitations.experiment_of(stored)
            issuers.setdefault(whole.number if whole else stored.number, stored)
    return list(issuers.values())
