"""A view for a projector: the QR code and the count, then the recorded and the true shares."""

from typing import Any, NamedTuple

from flask import request
from werkzeug import Response

from collector.findings import findings
from collector.store import Conflict, StoredSurvey
from collector.web.dashboard.frame import blueprint, go
from collector.web.dashboard.surveys import survey_page
from collector.web.http import current_store
from collector.web.researcher.downloads import link_rows
from estimator.collected import rates
from estimator.planning.sample_size import Rates


class Share(NamedTuple):
    """One answer's share of the responses as they were `recorded`, and its row of results."""

    label: str
    recorded: float
    row: dict[str, Any]


@blueprint.get("/surveys/<id>/classroom")
def classroom(id: str) -> Response:
    stored = current_store().surveys.get(id)
    if stored.status == "closed":
        found = findings(current_store(), id)
        return survey_page("classroom", stored, shares=_shares(stored, found.rows))
    if stored.status == "draft" or stored.invite_only:
        raise Conflict("A room can answer only an open survey that needs no invitations.")
    links = link_rows(stored)
    asked = {name: request.args.get(name) for name in stored.survey.groups}
    link = next((each for each in links if each["groups"] == asked), links[0])
    return survey_page("classroom", stored, link=link)


@blueprint.post("/surveys/<id>/classroom")
def close_classroom(id: str) -> Response:
    current_store().surveys.close(id)
    return go("classroom", id=id)


def _shares(stored: StoredSurvey, rows: list[dict[str, Any]]) -> dict[str, list[Share]]:
    """By question. Direct questions and follow-ups are left out, as people in a room are known."""
    survey, found = stored.survey, dict[str, list[Share]]()
    gated = {question.id for question in survey.asked if question.show_if}
    shown = {
        question.id: question
        for question in survey.questions
        if question.type != "number" and gated.isdisjoint([question.id, *question.items])
    }
    for row in rows:
        question = shown.get(row["question"])
        if question and row["option"] in question.cells and row["estimate"] is not None:
            recorded = Rates(*rates(survey.channel(question.id))).of_yes(row["unbiased"])
            label = survey.labels(question.id)[row["option"]]
            found.setdefault(question.id, []).append(Share(label, recorded, row))
    return found
