"""The list of surveys, and a survey's life: opening, scheduling, closing, deleting."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from flask import request
from werkzeug import Response

from client.errors import Refusal
from collector.dashboard import wording
from collector.dashboard.frame import blueprint, go, page, refused
from collector.http import current_store
from collector.researcher import editing, overview
from collector.researcher.access import needs
from collector.store import StoredSurvey
from collector.store.ledger import today

_OFFSET = re.compile(r"UTC[+-]\d\d:\d\d")


def survey_page(template: str, stored: StoredSurvey, status: int = 200, **values: Any) -> Response:
    """A page under the survey's own heading and tabs."""
    return page(template, status, stored=stored, facts=overview.status(stored), **values)


@blueprint.get("/")
@needs("any token")
def home() -> Response:
    order = ("open", "scheduled", "draft", "closed")
    listed = map(overview.status, overview.visible_surveys())
    return page("home", surveys=sorted(listed, key=lambda facts: order.index(facts["status"])))


@blueprint.get("/budgets")
def budgets() -> Response:
    return page("budgets", budgets=current_store().ledger.all(), year=today().year)


@blueprint.get("/surveys/<id>/settings")
@needs("writing")
def settings(id: str, status: int = 200, error: str | None = None) -> Response:
    stored = current_store().surveys.get(id)
    times = {"opens": stored.settings.opens, "closes": stored.settings.closes}
    latest = times["closes"] or times["opens"] or datetime.now(UTC)
    shown = {
        key: f"{time.astimezone(latest.tzinfo):%Y-%m-%dT%H:%M}" if time else ""
        for key, time in times.items()
    } | {"zone": wording.zone(latest)}
    typed = "zone" in request.form
    shown |= request.form.to_dict() if typed else {}
    zones = dict.fromkeys([shown["zone"], "UTC", *_zones()])
    values = {"shown": shown, "typed": typed, "zones": zones, "error": error}
    return survey_page("settings", stored, status, **values)


@blueprint.post("/surveys/<id>/schedule")
def schedule(id: str) -> Response:
    stored = current_store().surveys.get(id)
    try:
        zone = _zone(request.form.get("zone", ""))
        editing.schedule(stored, _time("opens", zone), _time("closes", zone))
    except Refusal as refusal:
        return settings(id, *refused(refusal))
    return go("settings", id=id, done="times")


@blueprint.post("/surveys/<id>/open")
def open_survey(id: str) -> Response:
    try:
        return go("share", id=id, done=current_store().surveys.open(id).status)
    except Refusal as refusal:
        return settings(id, *refused(refusal))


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
    current_store().surveys.delete(id)
    return go("home", done="deleted")


@cache
def _zones() -> list[str]:
    return sorted(name for name in available_timezones() if "/" in name)


def _zone(name: str) -> tzinfo:
    if name == "UTC" or name in _zones():
        return ZoneInfo(name)
    try:
        if _OFFSET.fullmatch(name) and (zone := datetime.strptime(name, "UTC%z").tzinfo):
            return zone
    except ValueError:
        pass
    raise Refusal("Choose a time zone from the list.")


def _time(key: str, zone: tzinfo) -> datetime | None:
    """The typed time, with the offset that its zone has on that day."""
    if not (typed := request.form.get(key, "").strip()):
        return None
    try:
        local = datetime.strptime(typed, "%Y-%m-%dT%H:%M")
        time = local.replace(tzinfo=zone).astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        raise Refusal(f"Give the time when it {key} as a date and a time of day.") from None
    if time.replace(tzinfo=None) != local:
        raise Refusal(f"The clocks skip {local:%H:%M} on that day in {zone}. Choose another time.")
    return datetime.fromisoformat(time.isoformat())
