"""From the store to results: read, choose responses, suppress, analyse, and add the remarks.

The command, the API, the dashboard and shared results all take this path.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Unpack, cast

from client.errors import Refusal, Remark, check_type
from collector.inviting import response_rate
from collector.screening import Busy, Screening
from collector.store import NotFound, Store, StoredSurvey
from collector.store.invitations import Progress
from estimator.analysis.dispatch import answer, tallies_suffice
from estimator.analysis.request import Options, Request, about, takes
from estimator.analysis.waves import Waves
from estimator.data.timeline import timeline
from estimator.output.result import Result

_STILL_OPEN = Remark(
    "Collection is still open. If these figures may decide when it ends, they need anytime-valid "
    "intervals.",
    "Ask for those with {anytime}.",
)
_FINISH_FIRST = (
    "Collection is still open, and this sampling plan has no anytime-valid intervals. Do not let "
    "these figures decide when it ends."
)


class Selection(NamedTuple):
    """What a name stands for. Waves come in their order."""

    name: str
    kind: Literal["survey", "experiment", "series"]
    surveys: Sequence[StoredSurvey]

    @property
    def export_warnings(self) -> list[str]:
        return [
            f"{each.survey.id!r} is a control arm, so its rows hold people's true answers. Do not "
            "publish them if anyone could be recognised by their groups or other answers."
            for each in self.surveys
            if not each.survey.questions
        ]


class StoredRequest(Request, kw_only=True):
    """With the options that choose among a store's responses."""

    arms: Annotated[bool, about("Take all the arms of the survey's experiment.")] = False
    waves: Annotated[bool, about("Take all the waves of the survey's series.")] = False
    busy: Annotated[
        Busy | None,
        about(
            "Whether to use the responses that an address sent after its first 30. By default "
            "they are left out only if honest coins cannot have made them."
        ),
    ] = None


class StoredOptions(Options, total=False):
    arms: bool
    waves: bool
    busy: Busy | None


@takes(StoredRequest)
def findings(store: Store, id: str, **options: Unpack[StoredOptions]) -> Result:
    """Estimate every share and mean of a collected survey, experiment or series.

    Parameters
    ----------
    store : Store
        The open database.
    id : str
        A survey's id, or else the name of an experiment or a series.
    **options
        Those of `twocoin results`, such as `by` and `level`.

    Returns
    -------
    Result
        A row for each question, option and group, under the survey's sampling plan. A label with
        fewer than `min_group` responses has no figures, and says why in `withheld`.
    """
    request = StoredRequest(**cast(Any, options))
    _, kind, surveys = select(store, id, arms=request.arms, waves=request.waves)
    screenings = [_read(store, stored, request) for stored in surveys]
    if kind == "series":
        result = answer(Waves({each.stored.wave: each.responses() for each in screenings}), request)
    elif kind == "experiment":
        result = answer({each.stored.survey.id: each.responses() for each in screenings}, request)
    else:
        result = answer(screenings[0].responses(), request)
    for each in reversed(screenings):
        each.qualify(result)
    result.notes += response_rates(store, surveys)
    if kind == "survey" and (series := surveys[0].settings.series):
        alone = f"This is only the wave {surveys[0].wave!r} of the series {series!r}."
        result.notes.append(Remark(alone, "For all of them, use {waves}."))
    if not request.anytime and any(stored.status == "open" for stored in surveys):
        result.notes.append(_STILL_OPEN if needs_anytime(surveys) else _FINISH_FIRST)
    return result


def _read(store: Store, stored: StoredSurvey, request: StoredRequest) -> Screening:
    whole = not tallies_suffice(stored.survey, stored.settings.sampling, request)
    return Screening(store, stored, request.busy, whole=whole)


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
