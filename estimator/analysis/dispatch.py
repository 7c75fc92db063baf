"""From a dataset and a request to a result: the one path that every interface takes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack, cast

from client.errors import Refusal, nearest
from client.survey import Survey
from estimator.analysis.difference import arm_differences, compared, group_difference, two_labels
from estimator.analysis.dispersion import ask_if_clustered
from estimator.analysis.labels import POOLED, between_labels
from estimator.analysis.remarks import explain_suppression
from estimator.analysis.request import Options, Request, takes
from estimator.analysis.shares import EFFECTS, estimates, shares, summary
from estimator.analysis.waves import Waves, series
from estimator.data.direct import column_names
from estimator.data.keys import columns_in, said_of
from estimator.data.responses import Responses, check_ordinary
from estimator.data.sample import WEIGHTED, declared
from estimator.data.suppression import Breakdown
from estimator.inference.confidence import Confidence
from estimator.output.result import Result
from estimator.output.wording import Wording

if TYPE_CHECKING:
    from client.surveyfile.sampling import SamplingPlan

Source = Responses | Mapping[str, Responses] | Waves
"""One survey's responses, an experiment's by arm, or a series."""

_OWN_CLUSTER = "Each figure is about its own {ids}, and no other."
_BETWEEN_LABELS = ("test", "against_rest", "pooled")
_SPECIAL = ("difference", "population", "always_no", "any_of")


@takes(Request)
def analyse(responses: Source, **options: Unpack[Options]) -> Result:
    """Estimate every share and mean of one survey, of an experiment's arms, or of a series.

    Parameters
    ----------
    responses : Responses, mapping of str to Responses, or Waves
        The responses with their coins and sampling plan. A mapping holds arms, by name.
    **options
        Those of `twocoin results`, such as `by` and `level`.

    Returns
    -------
    Result
        A row for each question, option and group, and for each difference.

    Examples
    --------
    >>> from client import Coins
    >>> round(analyse(Responses.from_counts(412, 1000, Coins()), level=0.9).low, 4)
    0.3102
    """
    return answer(responses, Request(**cast(Any, options)))


def answer(source: Source, request: Request) -> Result:
    if len(_special(request)) > 1:
        raise Refusal("Ask for one of a difference, a population, always-no and any-of at a time.")
    _check_between_labels(request)
    if request.population and request.rake:
        raise Refusal("Give one group's population or margins to rake to, not both.", field="rake")
    confidence, by = Confidence(request.level, request.anytime), request.by
    if isinstance(source, Waves):
        every = list(source.responses.values())
        split = {wave: _wave(each, request) for wave, each in source.responses.items()}
        result = series(split, request)
    elif isinstance(source, Mapping):
        every, result = list(source.values()), _arms(source, request, confidence)
    else:
        by = only_group(source) if request.difference and by is None else by
        every, result = [source], _survey(_weighted(source, request), by, request, confidence)
    for each in every:
        ask_if_clustered(result, each, columns_in(by))
    surveys = [each.survey for each in every if each.survey]
    latest_first = surveys[::-1] if isinstance(source, Waves) else surveys
    result.wording = Wording(latest_first, by if isinstance(by, str) else None)
    _align(result, *POOLED)
    _align(result, *EFFECTS)
    explain_suppression(result, max(each.min_group for each in every))
    return result


def tallies_suffice(survey: Survey, plan: "SamplingPlan | None", request: Request) -> bool:
    """Whether the counts of each combination of groups answer this, with no whole responses."""
    named = [*columns_in(request.by), *(request.rake or ()), *(plan.names if plan else ())]
    by_direct = (request.difference or request.population) and not survey.groups
    if request.any_of or request.test or by_direct or not set(named) <= set(survey.groups):
        return False
    return not _needs_whole(survey, bool(declared(plan) or request.rake or request.population))


def _needs_whole(survey: Survey, weighted: bool) -> bool:
    """Tallies hold neither who was asked a follow-up, nor the spread of a weighted subset mean."""
    subsets = any(q.scored and survey.channel(q.id).size > 1 for q in survey.questions)
    return (weighted and subsets) or any(q.show_if for q in survey.reported)


def _special(request: Request) -> list[str]:
    return [name for name in _SPECIAL if getattr(request, name)]


def _check_between_labels(request: Request) -> None:
    for name in (name for name in _BETWEEN_LABELS if getattr(request, name)):
        if request.by is None:
            problem = "Tests between labels and pooled estimates need a breakdown."
            raise Refusal(problem, field=name, remedy="Choose one with {by}.")
        if _special(request):
            raise Refusal(
                "Tests between labels and pooled estimates are for a plain breakdown: not for a "
                "difference, a population, always-no or any-of.",
                field=name,
            )
    if request.test and request.anytime:
        problem = "A test holds for one look, so it cannot go with anytime intervals."
        raise Refusal(problem, field="test", remedy="Turn those off with {anytime}.")


def _align(result: Result, *columns: str) -> None:
    """If any row has these columns, make them the last of every row."""
    if any(columns[0] in row for row in result.rows):
        for row in result.rows:
            row.update({key: row.pop(key, None) for key in columns})


def _survey(responses: Responses, by: Any, request: Request, confidence: Confidence) -> Result:
    if _is_question(responses, by):
        from estimator.analysis.cross import cross_table

        if special := _special(request) or [k for k in _BETWEEN_LABELS[1:] if getattr(request, k)]:
            raise Refusal(f"{by!r} is a question. That analysis needs a group.", field=special[0])
        return cross_table(responses, by, confidence, test=request.test)
    if request.population:
        return _post_stratified(responses, request, confidence)
    breakdown = _breakdown(responses, by)
    if request.any_of:
        from estimator.analysis.any_of import any_of_shares

        return any_of_shares(breakdown, request.any_of, confidence)
    if request.difference:
        pair = two_labels(request.difference, breakdown.groups.labels, "group")
        return group_difference(breakdown.only(pair), confidence)
    if request.always_no:
        from estimator.analysis.dodging import sensitivity_table

        assumed = sorted({0.0, *request.always_no})
        return sensitivity_table(breakdown, confidence, assumed, "false-no")
    found = estimates(breakdown, confidence)
    result = summary(found, confidence)
    tests = between_labels(breakdown, found, result, request)
    return compared(result, tests, confidence) if tests else result


def _arms(arms: Mapping[str, Responses], request: Request, confidence: Confidence) -> Result:
    if request.by is not None or request.population or request.always_no or request.any_of:
        raise Refusal(
            "An experiment is compared by arm alone. For anything else name one arm, "
            f"such as {next(iter(arms))!r}."
        )
    weighted = {arm: _weighted(each, request) for arm, each in arms.items()}
    return arm_differences(weighted, request.difference, confidence)


def _wave(responses: Responses, request: Request) -> Breakdown:
    crossed = _is_question(responses, request.by)
    if crossed or request.population or request.always_no or request.any_of:
        raise Refusal(
            "Waves can be split by groups and direct answers, and raked. For anything else take "
            "one wave alone."
        )
    return _breakdown(_weighted(responses, request), request.by)


def _weighted(responses: Responses, request: Request) -> Responses:
    """With the request's weighting, and notes of its own."""
    asked: Any = {"rake": request.rake or None, "trim": request.trim}
    responses = responses.with_plan(**{k: v for k, v in asked.items() if v is not None})
    weighted = bool(request.population or responses.sample.sampling)
    if responses.survey and _needs_whole(responses.survey, weighted):
        return responses.whole()
    return responses


def _breakdown(responses: Responses, by: Any) -> Breakdown:
    """Split by the declared cluster, a figure is about that cluster alone, and not about others."""
    check_ordinary(responses.survey, by)
    plan = responses.sample.sampling
    if "declared" in plan and (cluster := plan.get("clusters")) in columns_in(by):
        responses = responses.with_plan(clusters=None)
        responses.sample.notes += said_of([cluster], _OWN_CLUSTER)
    return Breakdown.of(responses, by)


def _direct(responses: Responses) -> list[str]:
    return column_names(responses.survey.direct) if responses.survey else []


def _is_question(responses: Responses, by: Any) -> bool:
    """Whether `by` names a protected answer. A stored survey's other names must be its columns."""
    if not isinstance(by, str):
        return False
    if responses.find(by):
        return True
    if (survey := responses.survey) and responses.sample.frequency is not None and "," not in by:
        known = [*survey.groups, *(q.id for q in survey.questions), *_direct(responses)]
        if by not in known:
            problem = f"Survey {survey.id!r} has no group or question {by[:70]!r}."
            raise Refusal(f"{problem} {nearest(by, known)}", field="by")
    return False


def only_group(responses: Responses) -> str:
    direct = _direct(responses)
    names = [name for name in responses.sample.factors if name not in direct] or direct
    if not names:
        raise Refusal("That needs a group, and there are no groups.", field="by")
    if len(names) > 1:
        [problem] = said_of(names, "The labels could be those of any of {ids}.")
        raise Refusal(problem, field="by", remedy="Say which with {by}.")
    return names[0]


def _post_stratified(responses: Responses, request: Request, confidence: Confidence) -> Result:
    """The whole population, and with `by` each label's own rows too."""
    by = only_group(responses) if request.by is None else request.by
    check_ordinary(responses.survey, by)
    groups = responses.sample.groups(by)
    column = by if responses.sample.frequency is not None else groups
    weighted = responses.with_plan(post_strata=column, population=request.population, rake=None)
    result = shares(Breakdown(weighted, columns=columns_in(by)), confidence)
    sample = weighted.sample
    result.notes[:0] = said_of(
        columns_in(by) or ["the groups"],
        "The whole sample is weighted to the known sizes of {ids}, which leaves its "
        f"{sample.times(sample.rows).sum():,.0f} responses worth about "
        f"{sample.weighting.effective_size:,.0f}. Its intervals are approximate.",
    )
    if request.by is not None:
        if not responses.sample.sampling.keys() & WEIGHTED:
            responses = responses.with_plan(trim=None)
        result.add(shares(_breakdown(responses, by), confidence))
    return result.by_question()
