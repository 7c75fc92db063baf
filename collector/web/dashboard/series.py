"""Putting a survey into a series, and copying it for the next wave."""

from flask import request
from werkzeug import Response

from client.errors import Refusal
from collector.web.dashboard.frame import blueprint, go, refused
from collector.web.dashboard.schedule import settings
from collector.web.http import current_store
from collector.web.researcher import editing


@blueprint.post("/surveys/<id>/series")
def save_series(id: str) -> Response:
    stored = current_store().surveys.get(id)
    try:
        file = editing.with_keys(stored, series=_typed("series"), wave=_typed("wave"))
        editing.replace_survey(stored, file)
    except Refusal as refusal:
        return settings(id, *refused(refusal))
    return go("settings", id=id, done="series")


@blueprint.post("/surveys/<id>/copy")
def copy_survey(id: str) -> Response:
    try:
        copy = editing.copy(id, _typed("new") or "", _typed("new_wave"))
    except Refusal as refusal:
        return settings(id, *refused(refusal))
    return go("settings", id=copy.survey.id, done="copied")


def _typed(name: str) -> str | None:
    return request.form.get(name, "").strip() or None
