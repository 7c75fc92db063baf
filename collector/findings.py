"""From the store to results: the one path that the command, the API and the dashboard share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypedDict

from client.errors import Refusal, nearest
from client.survey import Survey
from collector.inviting import response_rate
from collector.screening import Busy, Screening
from collector.store import NotFound, Store, StoredSurvey
from collector.store.invitations import Progress
from collector.withholding import Hidden, hidden_labels, hidden_subgroups, withhold
from estimator import collected
from estimator.collected import Results

_STILL_OPEN = (
    "Collection is still open. If these figures may decide when it ends, "
    "use the anytime-valid intervals (--anytime)."
)


class _Intervals(TypedDict):
    level: float
    anytime: bool


class _Request(NamedTuple):
    by: str | None
    intervals: _Intervals
    difference: Sequence[str] | None
    population: Mapping[str, float] | None
    always_no: Sequence[float]


def findings(
    store: Store,
    id: str,
    *,
    by: str | None = None,
    level: float = 0.95,
    anytime: bool = False,
    difference: Sequence[str] | None = None,
    population: Mapping[str, float] | None = None,
    always_no: Sequence[float] = (),
    arms: bool = False,
    busy: Busy | None = None,
) -> Results:
    """The estimates of the survey `id`, or the comparison of the experiment of that name.

    `by` is a group, several with commas between, a question, or QUESTION.OPTION. At most one of
    these goes with a group: the `difference` of two labels, the `population` size of each label,
    or shares of people who dodge by answering `always_no`. With `arms`, a survey's id stands for
    its whole experiment. `busy` includes or excludes the reports from busy addresses, whatever
    they look like.
    """
    if sum(map(bool, (difference, population, always_no))) > 1:
        raise Refusal("Ask for one of a difference, a population and always-no at a time.")
    request = _Request(
        by, _Intervals(level=level, anytime=anytime), difference, population, always_no
    )
    surveys = surveys_of(store, id, arms=arms)
    screenings = [Screening(store, stored, busy) for stored in surveys]

    def analysed(way: int) -> Results:
        chosen = [(screening, screening.choices[way]) for screening in screenings]
        if is_experiment(surveys, id, arms=arms):
            return _by_arm(chosen, request)
        if by is not None and _is_question(surveys[0].survey, by):
            return _by_question(*chosen[0], by, request)
        return _by_group(*chosen[0], request)

    results = analysed(0)
    if any(len(screening.choices) > 1 for screening in screenings):
        try:
            _add_without_busy(results, analysed(-1))
        except Refusal as refusal:  # A weighted label may have only busy reports.
            results.warnings.append(f"There are no figures without the busy reports. {refusal}")
    _qualify(results, screenings)
    results.notes += response_rates(store, surveys)
    if not anytime and any(stored.status == "open" for stored in surveys):
        results.notes.append(_STILL_OPEN)
    return results


def read_population(entries: Iterable[str]) -> dict[str, float]:
    """A `population` from entries as people type them, such as "north=6000"."""
    sizes: dict[str, float] = {}
    for entry in entries:
        label, _, size = entry.rpartition("=")
        try:
            if not label or label in sizes:
                raise ValueError
            sizes[label] = float(size)
        except ValueError:
            raise Refusal(
                f"A population gives each label once, as in north=6000, not {entry[:70]!r}."
            ) from None
    return sizes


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


def _is_question(survey: Survey, by: str) -> bool:
    known = [*survey.groups, *survey.columns]
    if "," not in by and by.partition(".")[0] not in known:
        raise Refusal(
            f"Survey {survey.id!r} has no group or question {by[:70]!r}. {nearest(by, known)}"
        )
    return by.partition(".")[0] in survey.columns


def _by_arm(chosen: Sequence[tuple[Screening, Busy]], request: _Request) -> Results:
    if request.by is not None or request.population or request.always_no:
        raise Refusal(
            "An experiment is compared by arm alone. For anything else name one arm, "
            f"such as {chosen[0][0].stored.survey.id!r}."
        )
    counted = [(arm.stored.survey, arm.tallies(choice)) for arm, choice in chosen]
    results = collected.experiment_results(counted, request.difference or None, **request.intervals)
    small = [(arm, why) for arm, choice in chosen for why in hidden_labels(arm, choice).values()]
    hidden: Hidden = {arm.stored.survey.id: why for arm, why in small}
    withhold(results, hidden, max((arm.least for arm, _ in small), default=0))
    return results


def _by_question(screening: Screening, choice: Busy, by: str, request: _Request) -> Results:
    if request.difference or request.population or request.always_no:
        raise Refusal(f"{by!r} is a question. That analysis needs a group.")
    survey, patterns = screening.stored.survey, screening.patterns(choice)
    results = collected.cross_results(survey, patterns, by, **request.intervals)
    if whole := hidden_labels(screening, choice):
        hidden = {row["group"]: whole[None] for row in results.rows}
    else:
        estimated = {row["group"] for row in results.rows if row["estimate"] is not None}
        hidden = hidden_subgroups(screening, choice, by, estimated)
    withhold(results, hidden, screening.least)
    return results


def _by_group(screening: Screening, choice: Busy, request: _Request) -> Results:
    survey, tallies = screening.stored.survey, screening.tallies(choice)
    by, intervals, difference, population, always_no = request
    group = by or (_only_group(survey) if difference or population else "")
    if difference:
        results = collected.group_difference(survey, tallies, group, difference, **intervals)
    elif always_no:
        results = collected.sensitivity_results(survey, tallies, always_no, by=by, **intervals)
    elif not population:
        results = collected.survey_results(survey, tallies, by=by, **intervals)
    else:
        results = collected.weighted_results(survey, tallies, group, population, **intervals)
        if by is not None:
            results.add(collected.survey_results(survey, tallies, by=by, **intervals))
            results.gather()
    groups = list(dict.fromkeys(name.strip() for name in group.split(",") if name))
    withhold(results, hidden_labels(screening, choice, groups), screening.least)
    return results


def _add_without_busy(results: Results, without: Results) -> None:
    """Follow each row with the same figure from the ordinary reports alone."""
    pairs = zip(results.rows, without.rows, strict=True)
    results.add(Results([], without.warnings, without.notes))
    results.rows = [
        row | {"busy": way}
        for pair in pairs
        for row, way in zip(pair, ("included", "excluded"), strict=True)
    ]


def _qualify(results: Results, screenings: Sequence[Screening]) -> None:
    """Say what screening found. Reports that may be made up leave no interval exact."""
    results.warnings[:0] = [warning for each in screenings for warning in each.warnings]
    results.notes += [note for each in screenings for note in each.notes]
    if any(each.verdict != "plausible" for each in screenings):
        doubted = {"exact": "approximate", "anytime": "approximate anytime"}
        for row in results.rows:
            row["interval"] = doubted.get(row["interval"], row["interval"])


def _only_group(survey: Survey) -> str:
    if not survey.groups:
        raise Refusal(f"Survey {survey.id!r} has no groups.")
    if len(survey.groups) > 1:
        raise Refusal(f"Say which group the labels are of, with --by: {', '.join(survey.groups)}.")
    return next(iter(survey.groups))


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
