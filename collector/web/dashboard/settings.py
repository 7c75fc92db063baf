"""A survey's settings page: its schedule, in the zone that it was given in, and its series."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from flask import request
from werkzeug import Response

from client.errors import Refusal
from client.mistake import Mistake
from client.surveyfile.format import Settings, advice, time_zones
from collector.store import StoredSurvey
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
    saved = {key: f"{time:{_FIELD}}" if time else "" for key, time in times.items()}
    for key in ("series", "wave"):
        saved[key] = "" if (value := getattr(stored.settings, key)) is None else str(value)
    saved["zone"] = zone
    return survey_page(
        "settings",
        stored,
        status,
        saved=saved,
        shown=saved | {name: request.form[name] for name in request.form if _is_changed(name)},
        times=times,
        unchosen=not (any(times.values()) or stored.settings.time_zone or "zone" in request.form),
        zones=dict.fromkeys([request.form.get("zone", zone), *time_zones()]),
        error=error,
        **more,
    )


@blueprint.post("/surveys/<id>/settings")
def save_settings(id: str) -> Response:
    try:
        return go("settings", id=id, done=_save(current_store().surveys.get(id)))
    except Unconfirmed as asking:
        return settings(id, asking=asking)
    except Refusal as refusal:
        return _refused(id, refusal)


@blueprint.post("/surveys/<id>/open")
def open_survey(id: str) -> Response:
    """On the settings page this button sends the settings too, and they are saved first."""
    surveys = current_store().surveys
    try:
        _save(surveys.get(id))
        try:
            return go("share", id=id, done=open_confirmed(surveys.get(id)).status)
        except Unconfirmed as asking:
            return survey_page("open", surveys.get(id), asking=asking)
    except Unconfirmed as asking:
        return settings(id, asking=asking)
    except Refusal as refusal:
        return _refused(id, refusal)


@blueprint.post("/surveys/<id>/copy")
def copy_survey(id: str) -> Response:
    try:
        copy = editing.copy(id, _name("new"), _wave("new_wave"))
    except Refusal as refusal:
        return _refused(id, refusal)
    return go("settings", id=copy.survey.id, done="copied")


def _refused(id: str, refusal: Refusal) -> Response:
    status, message = refused(refusal)
    is_about_a_key = isinstance(refusal, Mistake) or (status == 400 and refusal.field)
    return settings(id, status, advice(refusal) if is_about_a_key else message)


def _save(stored: StoredSurvey) -> str:
    """Write only the fields that were changed, so that a stale page undoes nobody's work."""
    name, keys = request.form.get("zone", "UTC"), dict[str, object]()
    zone = _zone(name)
    for key in ("opens", "closes"):
        if _is_changed(key) or (_is_changed("zone") and request.form.get(key)):
            keys[key] = _time(key, zone)
    if keys:
        timed = any(keys.get(key, getattr(stored.settings, key)) for key in ("opens", "closes"))
        keys["time_zone"] = name if timed and "/" in name else None
    if _is_changed("series"):
        keys["series"] = _name("series") or None
    if _is_changed("wave"):
        keys["wave"] = _wave("wave")
    return save_confirmed(stored, editing.with_keys(stored, **keys), "saved") if keys else "saved"


def _is_changed(field: str) -> bool:
    return field in request.form and request.form[field] != request.form.get(f"was.{field}")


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
