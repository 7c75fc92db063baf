"""The list of surveys, and a survey's life: closing, deleting."""

from typing import Any

from flask import request
from werkzeug import Response

from collector.store import StoredSurvey
from collector.web.dashboard import wording
from collector.web.dashboard.frame import blueprint, go, page
from collector.web.http import current_store
from collector.web.researcher import overview
from collector.web.researcher.access import needs


def survey_page(template: str, stored: StoredSurvey, status: int = 200, **values: Any) -> Response:
    """A page under the survey's own heading and tabs."""
    facts, names = overview.status(stored), wording.names(stored.survey)
    return page(template, status, stored=stored, facts=facts, names=names, **values)


@blueprint.get("/")
@needs("any token")
def home() -> Response:
    order = ("open", "scheduled", "draft", "closed")
    listed = sorted(overview.visible_surveys(), key=lambda stored: order.index(stored.status))
    return page("home", surveys=[(stored.survey, overview.status(stored)) for stored in listed])


@blueprint.post("/surveys/<id>/close")
def close_survey(id: str) -> Response:
    return go("results", id=id, done="closed" if current_store().surveys.close(id) else "closing")


@blueprint.get("/surveys/<id>/delete")
@needs("writing")
def confirm_delete(id: str, status: int = 200, error: str | None = None) -> Response:
    return survey_page("delete", current_store().surveys.get(id), status, error=error)


@blueprint.post("/surveys/<id>/delete")
def delete(id: str) -> Response:
    if request.form.get("confirm", "").strip() != id:
        return confirm_delete(id, 400, f"Nothing was deleted. Type {id} to confirm.")
    return go("home", done="deleted" if current_store().surveys.delete(id) else "deleting")
