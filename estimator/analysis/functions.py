"""The analyses as functions of counts or columns. Each builds `Responses`, and passes them on.

Their further keywords are the options of a `Request`, and for columns those of `Sampling`.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from client.errors import Refusal
from client.survey import Survey, survey_of
from estimator.analysis.difference import two_labels
from estimator.analysis.dispatch import analyse
from estimator.analysis.dodging import ASSUMED, Model, noncompliers, sensitivity_table
from estimator.analysis.request import Request, takes
from estimator.analysis.waves import Waves
from estimator.data.answers import Forced
from estimator.data.design import AnyDesign
from estimator.data.factor import Factor
from estimator.data.keys import AnswerRef
from estimator.data.responses import COUNTED, Responses, check_ordinary
from estimator.data.sample import Column, Sampling
from estimator.data.suppression import Breakdown
from estimator.inference.confidence import Confidence
from estimator.output.result import Result

if TYPE_CHECKING:
    from client.surveyfile.reading import SurveyFile

Reports = Column | Responses
"""Where it is `Responses`, which hold their own coins, give no design."""


@takes(Request)
def estimate(reports: Reports, design: AnyDesign | None = None, **options: Any) -> Result:
    """The true share behind a column of noisy reports; with `by`, each group's.

    A DataFrame of reports gives a share for each of its columns.
    The interval is exact unless there is a sampling plan, such as `weights` or `clusters`.

    >>> from client import Coins
    >>> result = estimate(["yes", "no", "no", None], Coins(truth=0.6, yes=0.5))
    >>> result.n, round(result.estimate, 4), result.notes
    (3, 0.2222, ['1 answer is missing and left out.'])
    """
    return _plain(analyse(_responses(reports, design, options), **options))


@takes(Request)
def estimate_counts(count: int, n: int, design: AnyDesign, **options: Any) -> Result:
    """The true share behind `count` yes among `n` noisy reports, with an exact interval.

    >>> from client import Coins
    >>> result = estimate_counts(412, 1000, Coins(truth=0.6, yes=0.5))
    >>> round(result.estimate, 4), round(result.low, 4), round(result.high, 4)
    (0.3533, 0.3022, 0.4054)
    """
    return estimate(Responses.from_counts(count, n, design), **options)


def estimate_options(reports: Column, *, forced: Forced, **options: Any) -> Result:
    """`estimate_option_counts`, from a column that holds each respondent's reported option."""
    return estimate(_responses(reports, dict(forced), options), **options)


def estimate_option_counts(counts: Mapping[Any, int], *, forced: Forced, **options: Any) -> Result:
    """Each option's true share, where `forced` is its chance of replacing the true answer.

    The shares are not negative and sum to 1. One option's count is binomial, so its interval is
    exact.

    >>> result = estimate_option_counts({"a": 60, "b": 40}, forced={"a": 0.1, "b": 0.3})
    >>> [round(option.estimate, 4) for option in result]
    [0.8333, 0.1667]
    """
    return estimate(Responses.from_option_counts(counts, forced), **options)


def estimate_question(
    id: str, survey: "Survey | SurveyFile", *, data: Any, **options: Any
) -> Result:
    """The shares, and any mean, of one of a survey's questions, from its exported reports."""
    by = options.get("by")
    noisy = [question.id for question in survey_of(survey).questions]
    splitting = AnswerRef.parse(by).question if isinstance(by, str) else id
    ids = [id, splitting] if splitting in noisy and splitting != id else [id]
    return estimate(Responses.from_export(data, survey, ids), **options)


def compare(
    reports: Reports,
    design: AnyDesign | None = None,
    *,
    by: Column,
    groups: Sequence[Any] | None = None,
    **options: Any,
) -> Result:
    """The first group of `by` minus the second; `groups` picks and orders them.

    For waves that asked the same people, give each person's id as `clusters`.
    """
    responses = _responses(reports, design, options)
    pair = _two_groups(responses.with_plan(), by, groups).labels
    return estimate(responses, by=by, difference=pair, **options)


def compare_counts(
    counts: Sequence[int], n: Sequence[int], design: AnyDesign, **options: Any
) -> Result:
    """The difference between two independent samples. The design may hold a pair for each.

    The interval inverts the likelihood-ratio test, so the two always agree.

    >>> from client import Coins
    >>> result = compare_counts([412, 350], [1000, 1000], Coins(truth=0.6, yes=0.5))
    >>> [round(x, 3) for x in (result.estimate, result.low, result.high, result.p)]
    [0.103, 0.032, 0.174, 0.004]
    """
    return compare(Responses.from_counts(list(counts), n, design), by=COUNTED, **options)


@takes(Request)
def trend(
    reports: Reports, design: AnyDesign | None = None, *, wave: Column, **options: Any
) -> Result:
    """Each wave that the column `wave` names, its change from the one before, and the trend.

    A sampling plan applies to each wave apart. For waves that asked the same people, give each
    person's id as `clusters`.
    """
    return analyse(Waves.split(_responses(reports, design, options), wave), **options)


def sensitivity(
    reports: Reports,
    design: AnyDesign | None = None,
    *,
    dodging: Sequence[float] = ASSUMED,
    model: Model = "noncompliance",
    by: Column | None = None,
    **options: Any,
) -> Result:
    """How the estimate moves if each of these shares of people always say "no".

    Under "noncompliance" they report it whatever the coins. Under "false-no" they enter it, and it
    goes through the coins, which is all that twocoin's own page allows.
    """
    breakdown = Breakdown.of(_responses(reports, design, options), by)
    return _plain(sensitivity_table(breakdown, Confidence(**options), dodging, model))


def sensitivity_counts(count: int, n: int, design: AnyDesign, **options: Any) -> Result:
    """`sensitivity`, from `count` yes among `n` reports."""
    return sensitivity(Responses.from_counts(count, n, design), **options)


def dodgers(
    reports: Reports,
    design: AnyDesign | None = None,
    *,
    by: Column,
    groups: Sequence[Any] | None = None,
    **options: Any,
) -> Result:
    """`dodgers_counts`, from rows. The design varies by row, and `by` names each row's arm."""
    responses = _responses(reports, design, options)
    if responses.sample.sampling:
        raise Refusal("Two arms take no sampling plan.")
    arms = _two_groups(responses, by, groups)
    return _plain(noncompliers(responses, arms, Confidence(**options)))


def dodgers_counts(
    counts: Sequence[int], n: Sequence[int], design: AnyDesign, **options: Any
) -> Result:
    """The share who dodge, from two random arms with different coins (Clark and Desharnais 1998).

    >>> from estimator import Design
    >>> design = Design.forced_response(forced_yes=[10 / 12, 2 / 12], forced_no=0)
    >>> round(dodgers_counts([373, 398], [564, 692], design)["dodging"].estimate, 4)
    0.3171
    """
    return dodgers(Responses.from_counts(list(counts), n, design), by=COUNTED, **options)


def _responses(reports: Reports, design: Any, options: dict[str, Any]) -> Responses:
    """Takes the data and the sampling plan out of `options`."""
    plan: Any = {key: options.pop(key) for key in Sampling.__annotations__ if key in options}
    if not isinstance(reports, Responses):
        return Responses.from_columns(reports, design, data=options.pop("data", None), **plan)
    if design is not None:
        raise Refusal("Responses hold their own coins, so give no design beside them.")
    return reports.with_plan(**{key: value for key, value in plan.items() if value is not None})


def _two_groups(responses: Responses, by: Column, groups: Sequence[Any] | None) -> Factor:
    check_ordinary(responses.survey, by)
    found = responses.sample.groups(by)
    pair = found.only(two_labels(groups, found.labels, "group"))
    usable = responses.having(responses.answers[0]).usable
    for label, rows in zip(pair.labels, pair.split(usable), strict=True):
        if not rows.size:
            raise Refusal(f"Group {label!r} has no answers.")
    return pair


def _plain(result: Result) -> Result:
    """These functions' rows have the common columns. A remark names the kind of interval."""
    return result.without("interval", "kind")
