"""A survey's results: for everyone, by group, by another question, or by arm."""

from collections.abc import Iterator
from typing import Any

import msgspec
from flask import request
from werkzeug import Response

from client.errors import Refusal
from client.question import in_language
from client.survey import Survey
from collector.dashboard import charts
from collector.dashboard.frame import blueprint
from collector.dashboard.surveys import survey_page
from collector.findings import surveys_of
from collector.http import current_store
from collector.researcher import downloads
from collector.researcher.inputs import Analysis
from collector.store import StoredSurvey, Unavailable
from estimator.collected import Results
from estimator.collected.results import Row

MOST_LINES = 600
"""On one page. The downloads have every row."""


@blueprint.get("/surveys/<id>")
def results(id: str) -> Response:
    stored, asked = current_store().surveys.get(id), downloads.analysis()
    arms = surveys_of(current_store(), id, arms=asked.arms)
    if not request.args.get("anytime"):
        asked.anytime = any(arm.status == "open" for arm in arms)
    try:
        found, status, error = downloads.analyse(id, asked), 200, None
    except Unavailable:
        raise
    except Refusal as refusal:
        found, status, error = Results(), 400, str(refusal)
    only = request.args.get("question")
    rows = [row for row in found.rows if only in (None, "", row["question"])]
    changed = msgspec.structs.asdict(asked).items()
    return survey_page(
        "results",
        stored,
        status,
        error=error,
        asked=asked,
        query={key: str(v).lower() if v is True else v for key, v in changed if v},
        found=found,
        left_out=max(0, len(rows) - MOST_LINES),
        cards=list(_cards(stored, arms, asked, rows[:MOST_LINES])),
        crossings=dict(_crossings(stored.survey)),
    )


def _cards(
    stored: StoredSurvey, arms: list[StoredSurvey], asked: Analysis, rows: list[Row]
) -> Iterator[dict[str, Any]]:
    owners = {q.id: arm.survey for arm in [*arms, stored] for q in arm.survey.questions}
    by, dot, _ = (asked.by or "").partition(".")
    names = {}
    if by in stored.survey.columns:
        names = charts.option_names(stored.survey, stored.survey.question(by))
        if dot or stored.survey.question(by).type == "yes_no":
            names = {word: f"{asked.by} = {word}" for word in ("yes", "no")}

    for id in dict.fromkeys(row["question"] for row in rows):
        survey, own = owners[id], [row for row in rows if row["question"] == id]
        question = survey.question(id)
        yield {
            "question": question,
            "text": in_language(question.text, survey.language),
            "epsilon": None if asked.arms else survey.part(id).mechanism.epsilon,
            "panels": list(charts.panels(survey, question, own, names)),
        }


def _crossings(survey: Survey) -> Iterator[tuple[str, str]]:
    """The questions whose answers can split the results, and their wording."""
    for question in survey.questions if len(survey.questions) > 1 else ():
        if question.type != "number":
            yield question.id, in_language(question.text, survey.language)
