"""The API that respondents' devices call. It needs no token and sets no cookie."""

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import RequestEntityTooLarge

from collector.intake import replies
from collector.intake.ingest import Submission
from collector.intake.replies import Reply
from collector.web.http import (
    allow_caching,
    current_hosting,
    current_store,
    current_writer,
    respond,
)
from collector.web.respondent.definitions import context

blueprint = Blueprint("public", __name__)


@blueprint.get("/api/v1/surveys/<id>")
def definition(id: str) -> Response:
    stored = current_store().surveys.get(id)
    if stored.status == "draft":
        return respond(replies.NO_SURVEY)
    allow_caching()
    given = stored.definition() | context(current_store(), stored)
    return respond(Reply(200, msgspec.json.encode(given)))


@blueprint.post("/api/v1/surveys/<id>/reports")
def reports(id: str) -> Response:
    # Without a declared length Flask stops at the limit in silence, so one more byte is let in.
    request.max_content_length = replies.BODY_BYTES + 1
    try:
        body = request.get_data()
    except RequestEntityTooLarge:
        return respond(replies.TOO_LARGE)
    if len(body) > replies.BODY_BYTES:
        return respond(replies.TOO_LARGE)
    forwarded = request.headers.get("X-Forwarded-For", "")
    sender = current_hosting().sender(request.remote_addr or "", forwarded)
    return respond(current_writer().take(Submission(id, body, sender)))


@blueprint.get("/healthz")
def health() -> Response:
    healthy = current_writer().is_healthy()
    return respond(Reply(200, b'{"status":"ok"}') if healthy else replies.BUSY)


@blueprint.after_request
def allow_any_origin(response: Response) -> Response:
    response.headers.update(replies.ANY_ORIGIN)
    if request.method == "OPTIONS":
        response.headers["Access-Control-Allow-Headers"] = "Content-Type"
        response.headers["Access-Control-Max-Age"] = "7200"
    return response
