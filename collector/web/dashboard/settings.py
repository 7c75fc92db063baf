"""A survey's settings page: its schedule, in the zone that it was given in, and its series."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from flask import request
from werkzeug import Response

from client.errors import Refusal
from client.surveyfile.format import Settings, time_zones
from collector.web.dashboard import typed, wording
from collector.web.dashboard.confirming import Unconfirmed, open_confirmed, save_confirmed
from collector.web.dashboard.frame import blueprint, go, refused
from collector.web.dashboard.surveys import survey_page
from collector.web.http import current_store
from collector.web.researcher import editing
from collector.web.researcher.access import needs

_OFFSET = re.compile(r"UTC[+-]\d\d:\d\d")
_FIELD = "%Y-%m-%dT%H:%M"


@blueprint.get("/surveys/<id>/settings")
@needs("writing")
def settings(id: str, status: int = 200, error: str | None = None, **more: Any) -> Response:
    stored = current_store().surveys.get(id)
    zone, times = _saved(stored.settings)
    shown = {key: f"{time:{_FIELD}}" if time else "" for key, time in times.items()}
    shown |= {"zone": zone} | request.form.to_dict()
    return survey_page(
        "settings",
        stored,
        status,
        shown=shown,
        times=times,
        saved_zone=zone,
        unchosen=not (any(times.values()) or stored.settings.time_zone or "zone" in request.form),
        zones=dict.fromkeys([shown["zone"], *time_zones()]),
        error=error,
        **more,
    )


@blueprint.post("/surveys/<id>/schedule")
def schedule(id: str) -> Response:
    stored, name = current_store().surveys.get(id), request.form.get("zone", "")
    try:
        saved_zone, saved = _saved(stored.settings)
        opens, closes = (
            getattr(stored.settings, key)
            if time and (name, request.form.get(key)) == (saved_zone, f"{time:{_FIELD}}")
            else _time(key, _zone(name))
            for key, time in saved.items()
        )
        file = editing.scheduled(stored, opens, closes, name if "/" in name else None)
        return go("settings", id=id, done=save_confirmed(stored, file, "times"))
    except Unconfirmed as asking:
        return settings(id, asking=asking)
    except Refusal as refusal:
        return settings(id, *refused(refusal))


@blueprint.post("/surveys/<id>/open")
def open_survey(id: str) -> Response:
    stored = current_store().surveys.get(id)
    try:
        return go("share", id=id, done=open_confirmed(stored).status)
    except Unconfirmed as asking:
        return survey_page("open", stored, asking=asking)
    except Refusal as refusal:
        return settings(id, *refused(refusal))


@blueprint.post("/surveys/<id>/series")
def save_series(id: str) -> Response:
    stored = current_store().surveys.get(id)
    try:
        file = editing.with_keys(stored, series=_name("series") or None, wave=_wave("wave"))
        editing.replace_survey(stored, file)
    except Refusal as refusal:
        return settings(id, *refused(refusal))
    return go("settings", id=id, done="series")


@blueprint.post("/surveys/<id>/copy")
def copy_survey(id: str) -> Response:
    try:
        copy = editing.copy(id, _name("new"), _wave("new_wave"))
    except Refusal as refusal:
        return settings(id, *refused(refusal))
    return go("settings", id=copy.survey.id, done="copied")


def _name(field: str) -> str:
    return typed.name(request.form.get(field, "").strip(), between="-")


def _wave(field: str) -> str | None:
    return request.form.get(field, "").strip() or None


def _saved(given: Settings) -> tuple[str, dict[str, datetime | None]]:
    """The schedule's zone, and its times there. A file that names no zone still gives an offset."""
    name = given.time_zone or wording.zone(given.closes or given.opens or datetime.now(UTC))
    times = {"opens": given.opens, "closes": given.closes}
    for key, time in times.items():
        with suppress(OverflowError):
            times[key] = time and time.astimezone(_zone(name))
    return name, times


def _zone(name: str) -> tzinfo:
    if name in time_zones():
        return ZoneInfo(name)
    with suppress(ValueError):
        if _OFFSET.fullmatch(name) and (zone := datetime.strptime(name, "UTC%z").tzinfo):
            return zone
    raise Refusal("Choose a time zone from the list.")


def _time(key: str, zone: tzinfo) -> datetime | None:
    """The typed time, with the offset that its zone has on that day."""
    if not (given := request.form.get(key, "").strip()):
        return None
    try:
        local = datetime.strptime(given, _FIELD)
        time = local.replace(tzinfo=zone).astimezone(UTC).astimezone(zone)
    except (ValueError, OverflowError):
        raise Refusal(f"Give the time when it {key} as a date and a time of day.") from None
    if time.replace(tzinfo=None) != local:
        raise Refusal(f"The clocks skip {local:%H:%M} on that day in {zone}. Choose another time.")
    return datetime.fromisoformat(time.isoformat())
