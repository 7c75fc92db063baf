"""The methods paragraph of a paper, written from the design that was really used."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from client.errors import names
from client.survey import Part, Survey
from collector.findings import StoredRequest
from collector.intake.rate_limit import BUSY_AFTER
from collector.report.comparisons import Family
from collector.report.sampling import sampling_sentences
from collector.report.study import Arm, Study
from collector.screening import Screening
from estimator.analysis.any_of import MOST_STATES
from estimator.collected import is_shrunken
from estimator.data.direct import column_names
from estimator.data.keys import REST, Contrast
from estimator.output.explanation import how_sure, rounded_up
from estimator.output.result import Result, Row
from estimator.output.wording import Wording

_SOURCES = {
    "Bell and McCaffrey, 2002": "Bell, R. M. and McCaffrey, D. F. (2002). Bias reduction in "
    "standard errors for linear regression with multi-stage samples. Survey Methodology, 28, "
    "169–181.",
    "Binder, 1983": "Binder, D. A. (1983). On the variances of asymptotically normal estimators "
    "from complex surveys. International Statistical Review, 51, 279–292.",
    "Clopper and Pearson, 1934": "Clopper, C. J. and Pearson, E. S. (1934). The use of confidence "
    "or fiducial limits illustrated in the case of the binomial. Biometrika, 26, 404–413.",
    "Deming and Stephan, 1940": "Deming, W. E. and Stephan, F. F. (1940). On a least squares "
    "adjustment of a sampled frequency table when the expected marginal totals are known. Annals "
    "of Mathematical Statistics, 11, 427–444.",
    "Fieller, 1954": "Fieller, E. C. (1954). Some problems in interval estimation. Journal of the "
    "Royal Statistical Society B, 16, 175–185.",
    "Holm, 1979": "Holm, S. (1979). A simple sequentially rejective multiple test procedure. "
    "Scandinavian Journal of Statistics, 6, 65–70.",
    "Korn and Graubard, 1998": "Korn, E. L. and Graubard, B. I. (1998). Confidence intervals for "
    "proportions with small expected number of positive counts estimated from survey data. Survey "
    "Methodology, 24, 193–201.",
    "Rao and Scott, 1984": "Rao, J. N. K. and Scott, A. J. (1984). On chi-squared tests for "
    "multiway contingency tables with cell proportions estimated from survey data. Annals of "
    "Statistics, 12, 46–60.",
    "Robbins, 1970": "Robbins, H. (1970). Statistical methods related to the law of the iterated "
    "logarithm. Annals of Mathematical Statistics, 41, 1397–1409.",
    "Scheers and Dayton, 1988": "Scheers, N. J. and Dayton, C. M. (1988). Covariate randomized "
    "response models. Journal of the American Statistical Association, 83, 969–974.",
    "Warner, 1965": "Warner, S. L. (1965). Randomized response: a survey technique for eliminating "
    "evasive answer bias. Journal of the American Statistical Association, 60, 63–69.",
    "Ye and Barg, 2018": "Ye, M. and Barg, A. (2018). Optimal schemes for discrete distribution "
    "estimation under locally differential privacy. IEEE Transactions on Information Theory, 64, "
    "5662–5676.",
}


def methods(
    study: Study,
    asked: StoredRequest,
    results: Result,
    family: Family,
    models: Mapping[str, Result],
) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    arms, answers = study.arms, "Answers to the protected questions" if study.direct else "Answers"
    program = f"twocoin {version('twocoin')}"
    sentences = [
        f"{answers} were collected by randomized response (Warner, 1965) with {program}: each "
        "respondent's device randomized them before anything was sent, so the researchers never "
        "saw the true ones."
        if study.protected
        else f"Answers were collected with {program}."
    ]
    if study.kind == "experiment" and len(arms) > 1:
        sentences.append(
            f"The experiment had {len(arms)} arms. The collector does not record whether a "
            "response came through the experiment's link, which picks an arm at random, or "
            "through an arm's own link."
        )
    noun = "Wave" if study.kind == "series" else "Arm"
    for place, arm in enumerate(arms):
        sentences += _collection(arm, f"{noun} {arm.name!r}" if len(arms) > 1 else "The survey")
        if place and arm.survey.design == arms[place - 1].survey.design:
            sentences.append("Its coins were the same.")
        else:
            sentences += _coins(arm.survey)
    if study.kind == "series":
        sentences.append("For someone who answered several waves, their values of ε add up.")
    sentences += study.response_rates
    sentences += _estimation(arms, asked, results)
    plans = [{**arm.plan, **_weighting(asked, study.surveys[0])} for arm in arms]
    for arm, plan in zip(arms, plans, strict=True):
        same = all(other == plan for other in plans)
        who = "Respondents" if same else f"The respondents of {arm.name!r}"
        sentences += [each for each in sampling_sentences(plan, who) if each not in sentences]
    if study.kind == "series" and sum("clusters" in plan for plan in plans) > 1:
        sentences.append("Changes allow for the covariance of clusters that were visited again.")
    if Wording(study.surveys, asked.by).noisy:
        sentences.append(
            f"Figures within the true answers to {asked.by!r} come from the joint distribution of "
            "the two noisy answers, with approximate intervals (Fieller, 1954)."
        )
    if asked.any_of:
        sentences.append(
            "The share with any of the answers comes from their joint distribution, by maximum "
            "likelihood with an approximate profile-likelihood interval, or by the method of "
            f"moments where it has over {MOST_STATES} states."
        )
    sentences += _comparisons(results, family, planned=any(plans))
    sentences += _models(any(plans)) if models else ()
    if any(row.get("withheld") for row in results.rows):
        sentences.append("Very small groups were suppressed, with any that would reveal them.")
    paragraph = " ".join(sentences)
    return paragraph, [source for cited, source in _SOURCES.items() if cited in paragraph]


def _collection(arm: Arm, subject: str) -> Iterator[str]:
    n = arm.received
    yield f"{subject} received {n:,} response{'' if n == 1 else 's'}."
    if arm.screening:
        yield from _screening(arm.screening)


def _coins(survey: Survey) -> Iterator[str]:
    yield how_sure(survey)
    if survey.questions:
        what = "The protected part of a response" if survey.direct else "A whole response"
        yield f"{what} satisfies local differential privacy with ε = {rounded_up(survey.epsilon)}."
    asked: dict[tuple[str, int | None], list[str]] = {}
    for place, part in enumerate(survey.parts):
        # Two linked sets are never described as one.
        linked = place if len(part.mechanism.channels) > 1 else None
        asked.setdefault((_mechanism(part), linked), []).extend(q.id for q in part.questions)
    for (described, _), ids in asked.items():
        yield f"For {_all(ids)}, {described}."
    yield from _structure(survey)


def _structure(survey: Survey) -> Iterator[str]:
    if survey.direct:
        yield f"The answers to {_all(q.id for q in survey.direct)} were recorded without noise."
    for score in survey.scores:
        what = f"whether it reached {score.at_least}" if score.at_least else "that sum"
        sent = "recorded" if score.direct else "randomized only"
        yield (
            f"The device added up {_all(score.items)}, with an unanswered item at its lowest "
            f"value, and {sent} {what}, as {score.id!r}."
        )
    for question in survey.asked:
        if not question.direct and len(reach := survey.reach(question.id)) > 1:
            epsilon = rounded_up(survey.answer_epsilon(question.id))
            yield f"The answer to {question.id!r} bears on {_all(reach)}, so has ε = {epsilon}."
    if ids := _all(question.id for question in survey.reported if question.show_if):
        yield (
            f"The figures for {ids} are among those who were asked; after a randomized filter "
            "question, shares were fitted jointly with the filter's by maximum likelihood, and "
            "have approximate profile-likelihood intervals."
        )


def _all(ids: Iterable[str]) -> str:
    """A paper names every question, where a message may stop after a few."""
    listed = list(ids)
    return names(listed, most=len(listed))


def _screening(screening: Screening) -> Iterator[str]:
    if screening.left_out or screening.verdict != "plausible":
        finding = {
            "plausible": "",
            "different": ", differed from the rest (p < 0.000001)",
            "impossible": ", could not all have come from the randomizer (p < 0.000001)",
        }[screening.verdict]
        yield (
            f"Of these, {screening.apart:,} came from network addresses that had already sent "
            f"about {BUSY_AFTER}{finding}, and were {screening.choice}d."
        )


def _mechanism(part: Part) -> str:
    coins = part.mechanism
    limits = f"ε = {rounded_up(coins.epsilon)}"
    if len(coins.channels) > 1:
        limits += f" for one answer and {rounded_up(coins.total_epsilon)} for all together"
    rounded = (
        f"{question.id!r} was limited to the range {question.options[0].id} to "
        f"{question.options[-1].id} and rounded at random, without bias, to one of "
        f"{len(question.options)} evenly spaced points; then "
        for question in part.questions
        if question.type == "number"
    )
    return f"{''.join(rounded)}{coins.method()} ({limits})"


def _estimation(arms: Sequence[Arm], asked: StoredRequest, results: Result) -> Iterator[str]:
    surveys = [arm.survey for arm in arms]
    questions = [question for survey in surveys for question in survey.questions]
    listed = [
        s.channel(q.id) for s in surveys for q in s.questions if q.type in ("choice", "scale")
    ]
    level = f"{asked.level * 100:g}%"
    if questions:
        yield "Shares were estimated by inverting these known probabilities, and limited to [0, 1]."
    if listed:
        long = any(map(is_shrunken, listed))
        shrunken = ", after empirical Bayes shrinkage in long lists" if long else ""
        yield f"The shares of a question's options were constrained to sum to one{shrunken}."
    if any(question.optional and not question.exclusive for question in questions):
        yield "Declining a yes/no question or a checklist was counted as “no”."
    if any(arm.suspect for arm in arms):
        kind = "confidence sequences (Robbins, 1970)" if asked.anytime else "intervals"
        yield f"The {level} {kind} are approximate, as some responses may have been made up."
    elif asked.anytime:
        yield (
            f"The intervals of shares, means and their differences are {level} confidence "
            "sequences (Robbins, 1970), which allow for looking at the results during collection; "
            "only those of single, unweighted shares are exact."
        )
    elif not any(row["interval"] == "exact" for row in results.rows):
        yield f"Intervals are approximate, at the {level} level."
    else:
        yield f"Unweighted shares have exact {level} intervals (Clopper and Pearson, 1934)."
    if any(question.scored for question in questions):
        yield "Means are among those who answered, with approximate intervals (Fieller, 1954)."


def _weighting(asked: StoredRequest, survey: Survey) -> dict[str, Any]:
    """What the request changed in the sampling plan."""
    changes: dict[str, Any] = {"trim": asked.trim} if asked.trim else {}
    if asked.population:
        by = asked.by or [*survey.groups, *column_names(survey.direct)][0]
        return changes | {"rake": {by: asked.population}}
    return changes | ({"rake": asked.rake} if asked.rake else {})


def _comparisons(results: Result, family: Family, planned: bool) -> Iterator[str]:
    rows = [*results.rows, *(test.line.row for test in family.tests)]
    kinds = {row.get("kind") for row in results.rows if not _is_against_rest(row)}
    if "difference" in kinds:
        way = "Student's t" if planned else "likelihood ratio for plain shares, or by Student's t"
        yield f"Differences have approximate intervals, by {way}."
    if "trend" in kinds:
        yield (
            "Trends are ordinary least-squares slopes through the waves' estimates, with "
            "approximate intervals by Student's t from each wave's own standard error."
        )
    if any(row.get("pooled") is not None for row in results.rows):
        yield (
            "Pooled estimates are posterior means, under a normal hierarchical model of the "
            "groups' true figures."
        )
    if any(map(_is_against_rest, rows)):
        exact = (
            "an exact conditional test (mid-p, with Newcombe's interval) for plain shares, or by "
        )
        yield (
            "Each group was tested against all other respondents, by "
            f"{'' if planned else exact}Student's t."
        )
    if "test" in kinds:
        yield "Whether all groups are alike was tested by a score test."
    if len(family.tests) > 1:
        yield (
            f"The {len(family.tests):,} comparisons behind the summary of findings were corrected "
            f"together, to a family-wise error rate of {family.risk * 100:.3g}% (Holm, 1979). "
            "Intervals, and the p-values in tables, are not corrected."
        )


def _is_against_rest(row: Row) -> bool:
    return bool(row.get("against_rest")) or (
        isinstance(row["group"], Contrast) and row["group"].parts[1] is REST
    )


def _models(planned: bool) -> Iterator[str]:
    adjusted = ", adjusted for the sampling plan (Rao and Scott, 1984)" if planned else ""
    yield (
        "Regression models are of the true answers, and allow for the coins (Scheers and Dayton, "
        "1988). A yes/no outcome was fitted by maximum likelihood, with any random intercept "
        "integrated out, and has likelihood-ratio p-values and profile intervals"
        f"{adjusted}. Means, and any of over three answers, were fitted by estimating equations. "
        "All these intervals are approximate. The notes under each model name its method, and say "
        "if it took a weak penalty."
    )
