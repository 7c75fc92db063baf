"""From a dataset and a request to a result: the one path that every interface takes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from client.errors import Refusal, nearest
from estimator.analysis.difference import arm_differences, group_difference, two_labels
from estimator.analysis.dispersion import ask_if_clustered
from estimator.analysis.request import Request, takes
from estimator.analysis.shares import EFFECTS, Estimates, estimates, shares
from estimator.analysis.waves import Waves, series
from estimator.data.direct import column_names
from estimator.data.factor import EVERYONE
from estimator.data.responses import Responses, check_ordinary
from estimator.data.sample import WEIGHTED
from estimator.inference.confidence import Confidence
from estimator.output.result import Result

_SPECIAL = ("difference", "population", "always_no", "any_of")


@takes(Request)
def analyse(responses: Responses | Mapping[str, Responses] | Waves, **options: Any) -> Result:
    """Every share and mean, as the options of a `Request` ask. A mapping holds arms.

    >>> from client import Coins
    >>> round(analyse(Responses.from_counts(412, 1000, Coins()), level=0.9).low, 4)
    0.3102
    """
    request = Request(**options)
    special = [name for name in _SPECIAL if options.get(name)]
    if len(special) > 1:
        raise Refusal("Ask for one of a difference, a population, always-no and any-of at a time.")
    if request.population and request.rake:
        raise Refusal("Give one group's population or margins to rake to, not both.", field="rake")
    confidence = Confidence(request.level, request.anytime)
    if isinstance(responses, Waves):
        in_wave = partial(_in_wave, request, confidence)
        result = series(responses, in_wave, request.difference, confidence)
        for wave in responses.responses.values():
            ask_if_clustered(result, wave, _names(request.by))
    elif isinstance(responses, Mapping):
        result = _arms(responses, request, confidence)
    else:
        responses = _ready(responses, request)
        result = _analysed(responses, request, confidence, special)
        ask_if_clustered(result, responses, _names(request.by))
    if any(EFFECTS[0] in row for row in result.rows):  # In every row, as the last columns.
        for row in result.rows:
            row.update({key: row.pop(key, None) for key in EFFECTS})
    return result


def _arms(arms: Mapping[str, Responses], request: Request, confidence: Confidence) -> Result:
    if request.by is not None or request.population or request.always_no or request.any_of:
        raise Refusal(
            "An experiment is compared by arm alone. For anything else name one arm, "
            f"such as {next(iter(arms))!r}."
        )
    ready = {arm: _ready(each, request) for arm, each in arms.items()}
    return arm_differences(ready, request.difference, confidence)


def _in_wave(request: Request, confidence: Confidence, responses: Responses) -> list[Estimates]:
    by = request.by
    crossed = isinstance(by, str) and _is_question(responses, by)
    if crossed or request.population or request.always_no or request.any_of:
        raise Refusal(
            "Waves can be split by groups and direct answers, and raked. For anything else take "
            "one wave alone."
        )
    check_ordinary(responses.survey, by)
    responses = _split_by(_within_clusters(_ready(responses, request), by), by)
    return estimates(responses, responses.sample.groups(by), confidence)


def _analysed(
    responses: Responses, request: Request, confidence: Confidence, special: list[str]
) -> Result:
    by = request.by
    if isinstance(by, str) and _is_question(responses, by):
        from estimator.analysis.cross import cross_table

        if special:
            raise Refusal(f"{by!r} is a question. That analysis needs a group.", field=special[0])
        return cross_table(responses, by, confidence)
    check_ordinary(responses.survey, by)
    if request.population:
        return _post_stratified(responses, request, confidence)
    if request.difference and by is None:
        by = only_group(responses)
    responses = _split_by(_within_clusters(responses, by), by)
    if request.any_of:
        from estimator.analysis.any_of import AnyOf, any_of_shares

        return any_of_shares(AnyOf(responses, request.any_of), by, confidence)
    groups = responses.sample.groups(by)
    if request.difference:
        pair = two_labels(request.difference, groups.labels, "group")
        return group_difference(responses, groups.only(pair), confidence)
    if request.always_no:
        from estimator.analysis.dodging import sensitivity_table

        assumed = sorted({0.0, *request.always_no})
        return sensitivity_table(responses, groups, confidence, assumed, "false-no")
    return shares(responses, groups, confidence)


def _ready(responses: Responses, request: Request) -> Responses:
    """With the request's weighting, and notes of its own."""
    asked: Any = {"rake": request.rake or None, "trim": request.trim}
    responses = responses.with_plan(**{k: v for k, v in asked.items() if v is not None})
    plan = responses.sample.sampling
    # Tallies of subsets do not hold the spread of a weighted mean.
    subsets = (each.scored and each.channel and each.channel.size > 1 for each in responses.answers)
    weighted_subsets = (request.population or plan) and any(subsets)
    follow_ups = any(each.gate for each in responses.answers)
    return responses.whole() if weighted_subsets or follow_ups else responses


def _direct(responses: Responses) -> list[str]:
    return column_names(responses.survey.direct) if responses.survey else []


def _split_by(responses: Responses, by: Any) -> Responses:
    """Ready to be split by direct answers, which then need no rows of their own."""
    named = _names(by)
    if set(named).isdisjoint(_direct(responses)):
        return responses
    whole = responses.whole()
    return replace(
        whole, answers=[a for a in whole.answers if a.name not in named] or whole.answers
    )


def _within_clusters(responses: Responses, by: Any) -> Responses:
    """Split by the declared cluster, a figure is about that cluster alone, and not about others."""
    plan = responses.sample.sampling
    if "declared" not in plan or (cluster := plan.get("clusters")) not in _names(by):
        return responses
    responses = responses.with_plan(clusters=None)
    responses.sample.notes.append(f"Each figure is about its own {cluster!r}, and no other.")
    return responses


def _names(by: Any) -> list[str]:
    return [name.strip() for name in by.split(",")] if isinstance(by, str) else []


def _is_question(responses: Responses, by: str) -> bool:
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
        problem = f"The labels could be those of {' or '.join(names)}."
        raise Refusal(problem, field="by", remedy="Say which with {by}.")
    return names[0]


def _post_stratified(responses: Responses, request: Request, confidence: Confidence) -> Result:
    """The whole population, and with `by` each label's own rows too."""
    by = only_group(responses) if request.by is None else request.by
    responses = _split_by(responses, by)
    groups = responses.sample.groups(by)
    column = by if responses.sample.frequency is not None else groups
    weighted = responses.with_plan(post_strata=column, population=request.population, rake=None)
    result, sample = shares(weighted, EVERYONE, confidence), weighted.sample
    result.notes.insert(
        0,
        f"The whole sample is weighted to the known sizes of {by!r}, which leaves its "
        f"{sample.times(sample.rows).sum():,.0f} reports worth about "
        f"{sample.weighting.effective_size:,.0f}. Its intervals are approximate.",
    )
    if request.by is not None:
        if not responses.sample.sampling.keys() & WEIGHTED:
            responses = responses.with_plan(trim=None)
        result.add(shares(_within_clusters(responses, by), groups, confidence))
    return result.by_question()
