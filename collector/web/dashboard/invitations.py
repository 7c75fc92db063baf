"""Sharing a survey: its open links, and making, listing and revoking invitations.

Making them takes two steps. The first stores nothing and shows what will happen. The second is the
download. Both derive the codes from one secret in the form, so repeating either makes nothing more.
"""

import hashlib
import secrets
from typing import Any

import msgspec
from flask import request
from werkzeug import Response

from client.errors import Refusal, worded
from collector.inviting import Mailing
from collector.store import StoredSurvey
from collector.web.dashboard.frame import blueprint, go, refused
from collector.web.dashboard.surveys import survey_page
from collector.web.dashboard.uploads import packed, unpacked
from collector.web.http import current_store
from collector.web.researcher import downloads, invitations
from collector.web.researcher.access import current_token
from collector.web.respondent.embedding import form_tag

_CONTROLS = {"encoding": "the menu “Encoding of a CSV list”"}
_ENCODINGS = {
    "utf-8": "Unicode",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
}


@blueprint.get("/surveys/<id>/share")
def share(id: str, status: int = 200, error: str | None = None) -> Response:
    store = current_store()
    stored = store.surveys.get(id)
    whole = bool(stored.settings.experiment) and not current_token().survey
    destinations = [invitations.destination(id, arms=arms) for arms in sorted({False, whole})]
    return survey_page(
        "share",
        stored,
        status,
        links=downloads.link_rows(stored),
        form_tag=None if stored.survey.groups else form_tag(stored.file, f"{id}.js"),
        whole=whole,
        shared_rate=store.invitations.experiment_of(stored),
        batches=[(to, batch) for to in destinations for batch in store.invitations.batches(to)],
        batch_names={to.number: store.invitations.names(to) for to in destinations},
        seed=secrets.token_hex(),
        encodings={"": "Detect it"}
        | {name: f"{said} ({name})" for name, said in _ENCODINGS.items()},
        error=error,
    )


@blueprint.post("/surveys/<id>/invitations")
def confirm_invitations(id: str) -> Response:
    store, fields = current_store(), request.form.to_dict()
    stored = store.surveys.get(id)
    try:
        if upload := request.files.get("people"):
            fields |= {"list_name": upload.filename or "", "list": packed(upload.read())}
        mailing = _mailing(stored, fields)
        made = store.invitations.is_made(mailing.batch)
    except Refusal as refusal:
        return share(id, *refused(refusal, _CONTROLS.get))
    notes = [worded(note, _CONTROLS.get) for note in mailing.notes]
    return survey_page("invited", stored, mailing=mailing, notes=notes, made=made, fields=fields)


@blueprint.post("/surveys/<id>/invitations.csv")
def download_invitations(id: str) -> Response:
    store = current_store()
    try:
        mailing = _mailing(store.surveys.get(id), request.form.to_dict())
        number = store.invitations.stage(mailing.batch, _batch_name(mailing))
    except Refusal as refusal:
        return share(id, *refused(refusal, _CONTROLS.get))
    name = f"{mailing.batch.destination.name}-invited-{number}.csv"
    return downloads.attachment(name, invitations.delivered(mailing, mailing.csv()))


@blueprint.post("/surveys/<id>/invitations/<batch>/revoke")
def revoke_invitations(id: str, batch: str) -> Response:
    to = invitations.destination(id, arms=bool(request.form.get("arms")))
    current_store().invitations.revoke(to, batch)
    return go("share", id=id, done="batch")


def _batch_name(mailing: Mailing) -> str | None:
    """The typed name, or else the batch's groups. A list's file name could be a person's."""
    labels = dict.fromkeys(label for groups in mailing.batch.groups for label in groups.values())
    name = " ".join(request.form.get("batch_name", "").split()) or ", ".join(labels)
    return "".join(filter(str.isprintable, name))[:80] or None


def _mailing(stored: StoredSurvey, fields: dict[str, str]) -> Mailing:
    if len(fields.get("seed", "")) != len(secrets.token_hex()):
        raise Refusal("This form is out of date. Fill it in again.")
    names = stored.survey.groups
    groups = {name: label for name in names if (label := fields.get(f"group.{name}"))}
    upload = (fields.get("list_name", ""), unpacked(fields["list"])) if "list" in fields else None
    count = None if upload else request.form.get("count", type=int)
    options: dict[str, Any] = {"arms": bool(fields.get("arms")), "count": count, "groups": groups}
    options["encoding"] = fields.get("encoding")
    # A form that comes back changed, as after Back, must not give other people the same codes.
    asked = msgspec.json.encode([fields["seed"], options, fields.get("list")])
    secret = hashlib.sha256(asked).digest()
    return invitations.mailing(stored.survey.id, upload, secret=secret, **options)
