"""The researcher's API. Every route here needs a token."""

from flask import Blueprint, Response, request

from client.errors import Refusal
from collector.findings import findings
from collector.http import current_store, respond
from collector.replies import problem
from estimator.rows import to_csv, to_json

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")


@blueprint.before_request
def require_token() -> Response | None:
    given = request.authorization
    token = current_store().tokens.check(given.token or "") if given else None
    if token is None:
        response = respond(problem(401, "Send a token: Authorization: Bearer TOKEN."))
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    if not token.sees((request.view_args or {})["id"]):
        return respond(problem(403, "This token is for another survey."))
    return None


@blueprint.get("/surveys/<id>/estimates")
def estimates(id: str) -> Response:
    form = request.args.get("format", "json")
    if form not in ("json", "csv"):
        raise Refusal("format must be json or csv.")
    rows = findings(current_store(), id, by=request.args.get("by")).rows
    if form == "csv":
        return Response(to_csv(rows), mimetype="text/csv")
    return Response(to_json(rows), mimetype="application/json")
