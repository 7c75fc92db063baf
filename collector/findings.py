"""From the store to results: the one path that the command, the API and the dashboard share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

from client.errors import Refusal, nearest
from client.survey import Survey
from collector.store import NotFound, Store, StoredSurvey
from estimator import collected
from estimator.collected import Results

_STILL_OPEN = (
    "Collection is still open. If these figures may decide when it ends, "
    "use the anytime-valid intervals (--anytime)."
)


class _Intervals(TypedDict):
    level: float
    anytime: bool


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
) -> Results:
    """The estimates of the survey `id`, or the comparison of the experiment of that name.

    `by` is a group, several with commas between, a question, or QUESTION.OPTION. At most one of
    these goes with a group: the `difference` of two labels, the `population` size of each label,
    or shares of people who dodge by answering `always_no`. With `arms`, a survey's id stands for
    its whole experiment.
    """
    if sum(map(bool, (difference, population, always_no))) > 1:
        raise Refusal("Ask for one of a difference, a population and always-no at a time.")
    intervals, surveys = _Intervals(level=level, anytime=anytime), surveys_of(store, id, arms=arms)
    if is_experiment(surveys, id, arms=arms):
        if by is not None or population or always_no:
            raise Refusal(
                "An experiment is compared by arm alone. For anything else name one arm, "
                f"such as {surveys[0].survey.id!r}."
            )
        counted = [(stored.survey, store.counts.tallies(stored)) for stored in surveys]
        results = collected.experiment_results(counted, difference or None, **intervals)
    elif by is not None and _is_question(surveys[0].survey, by):
        if difference or population or always_no:
            raise Refusal(f"{by!r} is a question. That analysis needs a group.")
        patterns = store.counts.patterns(surveys[0])
        results = collected.cross_results(surveys[0].survey, patterns, by, **intervals)
    else:
        results = _by_group(store, surveys[0], by, intervals, difference, population, always_no)
    results.notes += [_response_rate(store, each) for each in surveys if each.has_invitations]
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


def _by_group(
    store: Store,
    stored: StoredSurvey,
    by: str | None,
    intervals: _Intervals,
    difference: Sequence[str] | None,
    population: Mapping[str, float] | None,
    always_no: Sequence[float],
) -> Results:
    survey, tallies = stored.survey, store.counts.tallies(stored)
    if difference:
        group = by or _only_group(survey)
        return collected.group_difference(survey, tallies, group, difference, **intervals)
    if always_no:
        return collected.sensitivity_results(survey, tallies, always_no, by=by, **intervals)
    if not population:
        return collected.survey_results(survey, tallies, by=by, **intervals)
    group = by or _only_group(survey)
    results = collected.weighted_results(survey, tallies, group, population, **intervals)
    if by is not None:
        results.add(collected.survey_results(survey, tallies, by=by, **intervals))
        results.gather()
    return results


def _only_group(survey: Survey) -> str:
    if not survey.groups:
        raise Refusal(f"Survey {survey.id!r} has no groups.")
    if len(survey.groups) > 1:
        raise Refusal(f"Say which group the labels are of, with --by: {', '.join(survey.groups)}.")
    return next(iter(survey.groups))


def _response_rate(store: Store, stored: StoredSurvey) -> str:
    invited, answered = store.invitations.progress(stored)
    return (
        f"The response rate of {stored.survey.id!r} is {answered / max(invited, 1):.1%}: "
        f"{answered:,} of {invited:,} invitations. Those who did not answer may differ."
    )
