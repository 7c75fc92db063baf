"""In plain words: what direct questions and scores mean, and how many people a survey needs."""

from collections.abc import Iterator

from client.errors import Refusal, names
from client.surveyfile.reading import SurveyFile
from estimator.output.explanation import rounded_up
from estimator.planning.alternatives import alternatives
from estimator.planning.feasibility import FOOTNOTE, feasibility
from estimator.planning.population import assume
from estimator.planning.reidentification import exposures, sample_size


def outlook(file: SurveyFile) -> list[str]:
    return [*_direct(file), *score_notes(file), *_respondents(file)]


def _direct(file: SurveyFile) -> Iterator[str]:
    if found := list(exposures(file)):
        alone = f"about {found[-1].alone:,}" if found[-1].alone else "hardly any"
        noisy = "noisy response, which the coins still protect"
        rest = noisy if file.survey.questions else "other answers"
        yield (
            f"Recorded as given, with no coins: {names(each.id for each in found)}. Among "
            f"{sample_size(file):,} respondents, {alone} would have a "
            "combination of these answers that nobody else has. Whoever knows those answers "
            f"can find that person's {rest}."
        )


def score_notes(file: SurveyFile) -> Iterator[str]:
    survey = file.survey
    for score in (each for each in survey.scores if not each.direct):
        what = f"whether their sum is {score.at_least} or more" if score.at_least else "their sum"
        yield (
            f"The answers to {names(score.items)} never leave the device. Only {score.id!r} goes "
            f"through the coins: {what}. An item that is declined counts as its lowest value."
        )
    for item in survey.asked:
        if item.id in survey.items and len(reach := survey.reach(item.id)) > 1:
            yield (
                f"The answer to {item.id!r} bears on {names(reach)}, which together limit it to "
                f"epsilon {rounded_up(survey.answer_epsilon(item.id))}."
            )


def _respondents(file: SurveyFile) -> Iterator[str]:
    if not file.survey.questions:
        return
    try:
        plan = feasibility(file)
    except Refusal as refusal:
        yield f"The respondents that it needs cannot be counted. {refusal.problem}"
        return
    yield plan.verdict
    truths = assume(file)
    for question in (each for each in file.survey.questions if each.show_if):
        yield (
            f"The follow-up {question.id!r} is estimated among those who are asked it. If they are "
            f"{truths[question.id].asked:.1%} of people, as assumed, it needs "
            f"{plan.needed[question.id]:,} respondents in all."
        )
    if not plan.workable and (changes := alternatives(file, plan)):
        yield "These changes would help, and the first saves the most people:"
        yield from (f"{place}. {change}" for place, change in enumerate(changes, 1))
    yield f"What {plan.n:,} respondents can and cannot show:"
    for figures, ids in plan.alike().items():
        yield f"{', '.join(ids)}: {' '.join(said for each in figures for said in each.sentences())}"
    yield FOOTNOTE
