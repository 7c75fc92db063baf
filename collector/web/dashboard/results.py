"""A survey's results: for everyone, by group, by another question, or by arm."""

from collections.abc import Iterator
from operator import itemgetter

from flask import request
from werkzeug import Response

from client.errors import Refusal, worded
from client.question import in_language
from client.survey import Survey
from collector.export import why_withheld
from collector.findings import needs_anytime, surveys_of, turnout
from collector.guards.screening import Screening
from collector.report.plots import sections
from collector.store import StoredSurvey, Unavailable
from collector.web.dashboard.frame import blueprint
from collector.web.dashboard.surveys import survey_page
from collector.web.http import current_store
from collector.web.researcher import downloads, overview
from collector.web.researcher.access import current_token
from collector.web.researcher.inputs import OPTIONS
from estimator.output.result import Result

MOST_LINES = 600
"""On one page. The downloads have every row."""

_MENUS = {
    "by": "the menu “Break down by”",
    "anytime": "the menu “Intervals”",
    "busy": "the menu “Busy addresses”",
}


@blueprint.get("/surveys/<id>")
def results(id: str) -> Response:
    stored, asked = current_store().surveys.get(id), downloads.analysis()
    arms = surveys_of(current_store(), id, arms=asked.arms)
    if not request.args.get("anytime"):
        asked.anytime = needs_anytime(arms)
    try:
        found, status, error = downloads.analyse(id, asked), 200, None
    except Unavailable:
        raise
    except Refusal as refusal:
        found, status, error = Result(), 400, worded(refusal, _MENUS.get)
    found.word(_MENUS.get)
    only = request.args.get("question")
    rows = [row for row in found.rows if only in (None, "", row["question"])]
    typed = {name: [*filter(None, request.args.getlist(name))] for name in OPTIONS}
    typed["anytime"] = [str(asked.anytime).lower()]
    screenings = [Screening(current_store(), arm, asked.busy) for arm in arms]
    refusals = (why_withheld(each, read_only=current_token().read_only) for each in screenings)
    return survey_page(
        "results",
        stored,
        status,
        error=error,
        asked=asked,
        query=dict(filter(itemgetter(1), typed.items())),
        kept={name: words for name, words in typed.items() if name not in (*_MENUS, "arms")},
        found=found,
        arms=[overview.status(arm) for arm in arms],
        screenings=screenings,
        turnout=turnout(current_store(), arms),
        no_export=next(filter(None, refusals), None),
        questions=_questions(arms),
        left_out=max(0, len(rows) - MOST_LINES),
        cards=sections(found.with_rows(rows[:MOST_LINES]), [arm.survey for arm in arms], asked.by),
        crossings=dict(_crossings(stored.survey)),
    )


def _questions(arms: list[StoredSurvey]) -> dict[str, str]:
    """Every question that some arm asks, in the words of the first that does."""
    texts: dict[str, str] = {}
    for survey in (arm.survey for arm in arms):
        for question in survey.questions:
            texts.setdefault(question.id, in_language(question.text, survey.language))
    return texts


def _crossings(survey: Survey) -> Iterator[tuple[str, str]]:
    """The questions whose answers can split the results, and their wording."""
    for question in survey.questions if len(survey.questions) > 1 else ():
        if question.type != "number":
            yield question.id, in_language(question.text, survey.language)
