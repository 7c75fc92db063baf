"""In plain words: what direct questions and scores mean, and how many people a survey needs."""

from collections.abc import Iterator

from client.errors import Refusal, names
from client.surveyfile.reading import SurveyFile
from estimator.output.explanation import rounded_up
from estimator.planning.population import aim_of, assume
from estimator.planning.precision import needs
from estimator.planning.singling_out import exposures, sample_size


def outlook(file: SurveyFile) -> list[str]:
    return [*_direct(file), *score_notes(file), *_respondents(file)]


def _direct(file: SurveyFile) -> Iterator[str]:
    if found := list(exposures(file)):
        alone = f"about {found[-1].alone:,}" if found[-1].alone else "hardly any"
        yield (
            f"Recorded as given, with no coins: {names(each.id for each in found)}. Among "
            f"{sample_size(file):,} respondents, {alone} would have a "
            "combination of these answers that nobody else has. Whoever knows those answers "
            "can find that person's noisy report, which the coins still protect."
        )


def score_notes(file: SurveyFile) -> Iterator[str]:
    survey = file.survey
    for score in survey.scores:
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
    margin = aim_of(file.settings)[1]
    try:
        needed = {row["question"]: row["n"] for row in needs(file)}
    except Refusal as refusal:
        yield f"The respondents that it needs cannot be counted. {refusal.problem}"
        return
    truths = assume(file)
    for question in (each for each in file.survey.questions if each.show_if):
        yield (
            f"The follow-up {question.id!r} is estimated among those who are asked it. If they are "
            f"{truths[question.id].asked:.1%} of people, as assumed, a margin of {margin:g} needs "
            f"{needed[question.id]:,} respondents in all."
        )
    yield f"A margin of {margin:g} needs {max(needed.values()):,} respondents."
