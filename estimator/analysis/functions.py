"""The analyses as functions of counts or columns. Each builds `Responses`, and passes them on."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from client.errors import Refusal
from client.survey import Survey, survey_of
from estimator.analysis.difference import two_labels
from estimator.analysis.dispatch import analyse
from estimator.analysis.dodging import ASSUMED, Model, noncompliers, sensitivity_table
from estimator.analysis.request import IntervalOptions, Request, SplitOptions, takes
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

NoisyData = Column | Responses
"""Where it is `Responses`, which hold their own coins, give no design."""


class PlanOptions(SplitOptions, Sampling, total=False):
    """The keywords that these functions take, for editors and type checkers."""


class ColumnOptions(PlanOptions, total=False):
    data: Any


class PairOptions(IntervalOptions, Sampling, total=False):
    data: Any


@takes(Request)
def estimate(
    reports: NoisyData, design: AnyDesign | None = None, **options: Unpack[ColumnOptions]
) -> Result:
    """Estimate the true share behind a column of noisy responses, or behind each of a DataFrame's.

    Parameters
    ----------
    reports : array_like, str or Responses
        Noisy yes/no responses, or the name of their column in `data`.
    design : Coins or Design, optional
        What randomized them. `Responses` hold their own, and take none.
    **options
        `data`, the sampling plan such as `weights` and `clusters`, and the options of `analyse`.

    Returns
    -------
    Result
        A row for each column and group. The intervals are exact unless there is a sampling plan.

    Examples
    --------
    >>> from client import Coins
    >>> result = estimate(["yes", "no", "no", None], Coins(truth=0.6, yes=0.5))
    >>> result.n, round(result.estimate, 4), result.notes
    (3, 0.2222, ['1 answer is missing and left out.'])
    """
    responses, rest = _responses(reports, design, options)
    return _plain(analyse(responses, **rest))


@takes(Request)
def estimate_counts(
    count: int, n: int, design: AnyDesign, **options: Unpack[SplitOptions]
) -> Result:
    """Estimate the true share behind a count of noisy responses.

    Parameters
    ----------
    count, n : int
        The number of yes responses, and of all responses.
    design : Coins or Design
        What randomized them.
    **options
        Those of `analyse`, such as `level`.

    Returns
    -------
    Result
        One row, with an exact interval.

    Examples
    --------
    >>> from client import Coins
    >>> result = estimate_counts(412, 1000, Coins(truth=0.6, yes=0.5))
    >>> round(result.estimate, 4), round(result.low, 4), round(result.high, 4)
    (0.3533, 0.3022, 0.4054)
    """
    return estimate(Responses.from_counts(count, n, design), **options)


def estimate_options(
    reports: Column, *, forced: Forced, **options: Unpack[ColumnOptions]
) -> Result:
    """Estimate each option's true share, from a column of forced responses.

    Parameters
    ----------
    reports : array_like or str
        The option that each respondent sent, or the name of that column in `data`.
    forced : mapping
        Each option's chance of replacing the true answer.
    **options
        `data`, the sampling plan such as `weights` and `clusters`, and the options of `analyse`.

    Returns
    -------
    Result
        A row for each option and group. The shares are not negative and sum to 1.
    """
    responses, rest = _responses(reports, dict(forced), options)
    return estimate(responses, **rest)


def estimate_option_counts(
    counts: Mapping[Any, int], *, forced: Forced, **options: Unpack[SplitOptions]
) -> Result:
    """Estimate each option's true share, from counts of forced responses.

    Parameters
    ----------
    counts : mapping
        The number of responses that name each option.
    forced : mapping
        Each option's chance of replacing the true answer.
    **options
        Those of `analyse`, such as `level`.

    Returns
    -------
    Result
        A row for each option, with an exact interval. The shares are not negative and sum to 1.

    Examples
    --------
    >>> result = estimate_option_counts({"a": 60, "b": 40}, forced={"a": 0.1, "b": 0.3})
    >>> [round(option.estimate, 4) for option in result]
    [0.8333, 0.1667]
    """
    return estimate(Responses.from_option_counts(counts, forced), **options)


def estimate_question(
    id: str, survey: "Survey | SurveyFile", *, data: Any, **options: Unpack[PlanOptions]
) -> Result:
    """Estimate the shares, and any mean, of one of a survey's questions from its export.

    Parameters
    ----------
    id : str
        The question's id.
    survey : Survey or SurveyFile
        The survey with its coins. A file also brings its sampling plan.
    data : DataFrame
        The exported responses.
    **options
        The options of `analyse`, and any changes to the sampling plan.

    Returns
    -------
    Result
        A row for each option and group.
    """
    by = options.get("by")
    noisy = [question.id for question in survey_of(survey).questions]
    splitting = AnswerRef.parse(by).question if isinstance(by, str) else id
    ids = [id, splitting] if splitting in noisy and splitting != id else [id]
    return estimate(Responses.from_export(data, survey, ids), **options)


def compare(
    reports: NoisyData,
    design: AnyDesign | None = None,
    *,
    by: Column,
    groups: Sequence[Any] | None = None,
    **options: Unpack[PairOptions],
) -> Result:
    """Estimate and test the difference between two groups.

    For waves that asked the same people, give each person's id as `clusters`.

    Parameters
    ----------
    reports : array_like, str or Responses
        Noisy yes/no responses, or the name of their column in `data`.
    design : Coins or Design, optional
        What randomized them. `Responses` hold their own, and take none.
    by : array_like or str
        Each row's group.
    groups : pair, optional
        The two labels of `by`, in order. By default its only two.
    **options
        `data`, `level`, `anytime`, and the sampling plan such as `weights` and `clusters`.

    Returns
    -------
    Result
        A row for each group, and last the first minus the second, with its `p`.
    """
    responses, rest = _responses(reports, design, options)
    pair: Any = _two_groups(responses.with_plan(), by, groups).labels
    return estimate(responses, by=by, difference=pair, **rest)


def compare_counts(
    counts: Sequence[int], n: Sequence[int], design: AnyDesign, **options: Unpack[IntervalOptions]
) -> Result:
    """Estimate and test the difference between two independent samples.

    Parameters
    ----------
    counts, n : pair of int
        For each of the two, the number of yes responses and of all responses.
    design : Coins or Design
        What randomized them. A `Design` may hold a pair of chances for each.
    **options
        `level` and `anytime`.

    Returns
    -------
    Result
        A row for each, and last the first minus the second. Its interval inverts the
        likelihood-ratio test that gives its `p`, so the two always agree.

    Examples
    --------
    >>> from client import Coins
    >>> result = compare_counts([412, 350], [1000, 1000], Coins(truth=0.6, yes=0.5))
    >>> [round(x, 3) for x in (result.estimate, result.low, result.high, result.p)]
    [0.103, 0.032, 0.174, 0.004]
    """
    return compare(Responses.from_counts(list(counts), n, design), by=COUNTED, **options)


@takes(Request)
def trend(
    reports: NoisyData,
    design: AnyDesign | None = None,
    *,
    wave: Column,
    **options: Unpack[ColumnOptions],
) -> Result:
    """Estimate each wave, its change from the one before, and the trend.

    A sampling plan applies to each wave apart. For waves that asked the same people, give each
    person's id as `clusters`.

    Parameters
    ----------
    reports : array_like, str or Responses
        Noisy yes/no responses, or the name of their column in `data`.
    design : Coins or Design, optional
        What randomized them. `Responses` hold their own, and take none.
    wave : array_like or str
        Each row's wave.
    **options
        `data`, the sampling plan such as `weights` and `clusters`, and the options of `analyse`.

    Returns
    -------
    Result
        Rows with a `wave`, whose `kind` is "estimate", "difference" or "trend".
    """
    responses, rest = _responses(reports, design, options)
    return analyse(Waves.split(responses, wave), **rest)


def sensitivity(
    reports: NoisyData,
    design: AnyDesign | None = None,
    *,
    dodging: Sequence[float] = ASSUMED,
    model: Model = "noncompliance",
    by: Column | None = None,
    **options: Unpack[PairOptions],
) -> Result:
    """Show how an estimate moves if some people always say "no".

    Parameters
    ----------
    reports : array_like, str or Responses
        Noisy yes/no responses, or the name of their column in `data`.
    design : Coins or Design, optional
        What randomized them. `Responses` hold their own, and take none.
    dodging : sequence of float
        The shares of people who are assumed to dodge.
    model : {"noncompliance", "false-no"}
        Whether they send "no" whatever the coins, or enter it and it goes through the coins.
        twocoin's own page allows only the second.
    by : array_like or str, optional
        Each row's group.
    **options
        `data`, `level`, `anytime`, and the sampling plan such as `weights` and `clusters`.

    Returns
    -------
    Result
        For each assumed share, the estimate among the others, and everyone's `least` and `most`.
    """
    responses, rest = _responses(reports, design, options)
    return _plain(
        sensitivity_table(Breakdown.of(responses, by), Confidence(**rest), dodging, model)
    )


def sensitivity_counts(
    count: int,
    n: int,
    design: AnyDesign,
    *,
    dodging: Sequence[float] = ASSUMED,
    model: Model = "noncompliance",
    **options: Unpack[IntervalOptions],
) -> Result:
    """Show how an estimate from counts moves if some people always say "no".

    Parameters
    ----------
    count, n : int
        The number of yes responses, and of all responses.
    design : Coins or Design
        What randomized them.
    dodging, model
        As for `sensitivity`.
    **options
        `level` and `anytime`.

    Returns
    -------
    Result
        The rows of `sensitivity`.
    """
    responses = Responses.from_counts(count, n, design)
    return sensitivity(responses, dodging=dodging, model=model, **options)


def dodgers(
    reports: NoisyData,
    design: AnyDesign | None = None,
    *,
    by: Column,
    groups: Sequence[Any] | None = None,
    **options: Unpack[PairOptions],
) -> Result:
    """Estimate the share who dodge, from the rows of two random arms with different coins.

    Parameters
    ----------
    reports : array_like, str or Responses
        Noisy yes/no responses, or the name of their column in `data`.
    design : Design, optional
        Each row's chances. `Responses` hold their own, and take none.
    by : array_like or str
        Each row's arm.
    groups : pair, optional
        The two labels of `by`, in order. By default its only two.
    **options
        `data`, `subset` and `level`.

    Returns
    -------
    Result
        The rows of `dodgers_counts`.
    """
    responses, rest = _responses(reports, design, options)
    if responses.sample.sampling:
        raise Refusal("Two arms take no sampling plan.")
    arms = _two_groups(responses, by, groups)
    return _plain(noncompliers(responses, arms, Confidence(**rest)))


def dodgers_counts(
    counts: Sequence[int], n: Sequence[int], design: AnyDesign, **options: Unpack[IntervalOptions]
) -> Result:
    """Estimate the share who dodge, from two random arms (Clark and Desharnais 1998).

    Parameters
    ----------
    counts, n : pair of int
        For each of the two, the number of yes responses and of all responses.
    design : Design
        With a pair of chances for each arm. They must differ.
    **options
        `level`.

    Returns
    -------
    Result
        The shares of "yes", "no" and "dodging". The last one's `p` tests that nobody dodges.

    Examples
    --------
    >>> from estimator import Design
    >>> design = Design.forced_response(forced_yes=[10 / 12, 2 / 12], forced_no=0)
    >>> round(dodgers_counts([373, 398], [564, 692], design)["dodging"].estimate, 4)
    0.3171
    """
    return dodgers(Responses.from_counts(list(counts), n, design), by=COUNTED, **options)


def _responses(
    reports: NoisyData, design: Any, options: Mapping[str, Any]
) -> tuple[Responses, Any]:
    """With the data and the sampling plan that `options` hold; and the other options."""
    rest = dict(options)
    plan: Any = {key: rest.pop(key) for key in Sampling.__annotations__ if key in rest}
    if not isinstance(reports, Responses):
        return Responses.from_columns(reports, design, data=rest.pop("data", None), **plan), rest
    if design is not None:
        raise Refusal("Responses hold their own coins, so give no design beside them.")
    return reports.with_plan(**{k: v for k, v in plan.items() if v is not None}), rest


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
