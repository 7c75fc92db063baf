"""`twocoin respond`."""

import random
import sys
from itertools import chain
from pathlib import Path
from typing import Any

import click

from client.errors import Refusal
from client.languages import interface
from client.question import SKIP, Question, in_language
from client.questionnaire import NotEligible
from client.respondent import Respondent
from client.survey import Survey
from collector.cli.common import named_values, say
from collector.cli.planning import explain
from estimator.output.explanation import how_sure, linked_in_words, odds_in_words, strength

_OTHER_DRAW = {
    "counted": "Someone has already answered on this device.",
    "waiting": "Someone's response is waiting on this device. If it is yours, it will be sent.",
}


@click.command()
@click.argument("link", metavar="URL")
@click.argument("answers", nargs=-1, callback=named_values, metavar="[QUESTION=ANSWER]...")
@click.option(
    "--design",
    metavar="FINGERPRINT",
    help="Refuse any other questions or coins. Give the data-design of an embed's tag.",
)
@click.option(
    "--memory",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="TWOCOIN_MEMORY",
    show_envvar=True,
    help="The folder where this device remembers what it sent. Default: your own state folder.",
)
@click.option(
    "--same-person/--someone-else",
    default=None,
    help="Whether you are the one who answered here before, under another invitation.",
)
def respond(
    link: str,
    answers: dict[str, str],
    design: str | None,
    memory: Path | None,
    same_person: bool | None,
) -> None:
    """Flip the coins on this machine and send only the noisy answers.

    With no answers given it asks for them, which keeps them out of your shell's history.
    Separate a checklist's options with commas. Each person answers a survey once.
    """
    respondent = Respondent(link, memory=memory, design=design)
    other = respondent.other_draw
    if other and same_person is None and sys.stdin.isatty():
        say(_OTHER_DRAW[other])
        same_person = click.confirm("Was that you", default=None, err=True)
    repeat = respondent.has_drawn or bool(other and same_person)
    try:
        if not (answers or repeat) and sys.stdin.isatty():
            answers = _interview(respondent)
        receipt = respondent.answer(answers, same_person=same_person)
    except NotEligible as ending:
        say(str(ending))
        return
    if repeat:
        say("This device had already flipped its coins. Its first response is the one that counts.")
    elif not respondent.survey.questions:
        say("Sent. Your answers were recorded as given.")
    elif respondent.survey.direct:
        say("Sent. Only the direct answers and the noisy ones left this device.")
    else:
        say("Sent. Only the noisy answers left this device.")
    for given in (receipt.completion_code, receipt.completion_url):
        if given:
            say(f"To show that you took part: {given}")


def _promise(respondent: Respondent) -> list[str]:
    """The page's heading for this survey on this device, and the figures behind it."""
    survey, earlier, strings = respondent.survey, respondent.earlier_epsilon, interface("en")
    if not survey.questions:
        return [strings["control"]]
    total = survey.epsilon + earlier
    usual = "promiseMixed" if survey.direct else "promise"
    heading = {"weak": "promiseWeak", "nominal": "promiseLittle"}.get(strength(total).name, usual)
    waves = f"This device has answered other waves of this survey. {linked_in_words(total)}"
    return [strings[heading], how_sure(survey), *([waves] if earlier else [])]


def _interview(respondent: Respondent) -> dict[str, Any]:
    survey, groups = respondent.survey, respondent.groups
    say(in_language(survey.title, survey.language))
    explain(_promise(respondent))
    say(*(f"Sent as it is, with no coins: {name} = {label}" for name, label in groups.items()))
    if survey.consent:
        say("", in_language(survey.consent, survey.language))
        click.confirm("Do you agree", abort=True, err=True)
    answers: dict[str, Any] = {}
    headings = _headings(survey)

    def ask(question: Question) -> Any:
        say(*filter(None, headings.pop(question.id, ())))
        answers[question.id] = _ask(survey, question)
        return answers[question.id]

    survey.walk(ask)
    say(*filter(None, chain(*headings.values())))
    return answers


def _headings(survey: Survey) -> dict[str, list[str]]:
    """The sections' wording, by the id of the question that it comes before."""
    found: dict[str, list[str]] = {}
    before = ""
    for section in reversed(survey.sections):
        before = section.questions[0] if section.questions else before
        texts = [in_language(text, survey.language) for text in (section.title, section.text)]
        found[before] = [" ", *texts, *found.get(before, ())]
    return found


def _ask(survey: Survey, question: Question) -> str:
    language = survey.language
    grids = (grid.text for grid in survey.grids if question.id in grid.questions)
    say("", *(in_language(text, language) for text in (*grids, question.text)))
    if question.hint:
        say(in_language(question.hint, language))
    if question.type == "number":
        say(f"  A number from {question.options[0].id} to {question.options[-1].id}")
    else:
        order = sorted(question.options, key=lambda option: option.last or random.random())
        for option in order if question.shuffle else question.options:
            text = in_language(option.text, language)
            say(f"  {option.id}" if text == option.id else f"  {option.id}: {text}")
    if question.optional:
        say(f"  To decline: {SKIP}")
    explain([odds_in_words(survey, question.id)])
    ask = {"yes_no": "yes or no", "checklist": "Any of them, with commas"}.get(question.type)
    while True:
        answer: str = click.prompt(ask or "Answer", default="", show_default=False, err=True)
        try:
            question.read(answer)
        except Refusal as refusal:
            say(str(refusal))
        else:
            return answer
