"""What surrounds every page of the dashboard: the session, the headers and the error page."""

import hmac
import json
import secrets
from typing import Any

from flask import (
    Blueprint,
    g,
    make_response,
    redirect,
    render_template,
    request,
    send_from_directory,
    url_for,
)
from flask.blueprints import BlueprintSetupState
from werkzeug import Response
from werkzeug.exceptions import Forbidden, HTTPException

from client.errors import Naming, Refusal, Spelling, no_options, worded
from collector import report, sharing
from collector.intake.logs import log_fault
from collector.intake.replies import fault
from collector.store import NotFound, Unavailable
from collector.store.counts import digest
from collector.store.sessions import Sessions
from collector.store.tokens import SESSION_SECONDS
from collector.web.dashboard import wording
from collector.web.http import base_url, current_store, status_of
from collector.web.researcher.access import admit, is_public, is_reading, needs
from estimator.output import explanation

PREFIX = "/dashboard"
COOKIE = "twocoin_session"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADINGS = {403: "Not allowed", 404: "Not found", 409: "That cannot be done now"}

blueprint = Blueprint("dashboard", __name__, url_prefix=PREFIX, template_folder="templates")


def current_sessions() -> Sessions:
    return Sessions(current_store().database)


def set_session(secret: str) -> None:
    """Have the reply give the browser this secret."""
    g.secret = secret


def page(template: str, status: int = 200, /, **values: Any) -> Response:
    shared = {
        "token": g.get("token"),
        "csrf": _csrf(),
        "form_id": secrets.token_hex(16),
        "say": wording,
        "words": explanation,
    }
    text = render_template(f"dashboard/{template}.html", **shared, **values)
    response = make_response(text, status)
    response.headers["Content-Security-Policy"] = POLICY
    return response


def refused(
    refusal: Refusal, controls: Spelling = no_options, naming: Naming = no_options
) -> tuple[int, str]:
    """The status and the message, without the names of the database or of other surveys.

    A remedy is given only where the page has `controls` for it.
    """
    if isinstance(refusal, Unavailable):
        return 503, "The collector cannot use its database just now. Try again."
    if isinstance(refusal, NotFound):
        return 404, refusal.public
    return status_of(refusal), worded(refusal, controls, naming)


def go(endpoint: str, **values: Any) -> Response:
    return redirect(url_for(f"dashboard.{endpoint}", **values), 303)


@blueprint.before_request
def _require_session() -> Response | None:
    if request.endpoint == "dashboard.asset":
        return None
    g.secret = request.cookies.get(COOKIE, "")
    if token := g.secret and current_sessions().token(g.secret):
        admit(token)
    elif not is_public():
        wanted = request.full_path.removeprefix(PREFIX).rstrip("?") if is_reading() else "/"
        return go("sign_in", next=None if wanted == "/" else wanted)
    if not (is_reading() or _is_our_own_form()):
        raise Forbidden("This form is out of date or came from another site. Load it again.")
    return None


def _csrf() -> str:
    """Only a page served to the cookie's holder knows this, so the server needs no key."""
    return digest("form", g.get("secret", "")).hex()


def form_seed() -> str:
    """A secret that is the same only when one browser sends one form again, unchanged."""
    return json.dumps([g.secret, request.path, sorted(request.form.items(multi=True))])


def _is_our_own_form() -> bool:
    given = request.form.get("csrf", "").encode()
    foreign = request.headers.get("Sec-Fetch-Site", "same-origin") not in ("same-origin", "none")
    return bool(g.secret) and not foreign and hmac.compare_digest(given, _csrf().encode())


@blueprint.after_request
def _set_cookie(response: Response) -> Response:
    if "secret" in g and g.secret != request.cookies.get(COOKIE, ""):
        response.set_cookie(
            COOKIE,
            g.secret,
            max_age=SESSION_SECONDS if g.secret else 0,
            path=request.script_root + PREFIX,
            secure=base_url().startswith("https:"),
            httponly=True,
            samesite="Lax",
        )
    return response


@blueprint.errorhandler(Exception)
def _explain(error: Exception) -> Response:
    if isinstance(error, Refusal):
        status, message = refused(error)
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or ""
    else:
        log_fault(error)
        status, message = fault(error).status, fault(error).detail
    heading = _HEADINGS.get(status, "That did not work")
    return page("error", status, heading=heading, message=message)


@blueprint.get("/static/<name>")
@needs("no token")
def asset(name: str) -> Response:
    elsewhere = {"plots.css": report.__path__[0], "shared.css": sharing.__path__[0]}
    return send_from_directory(elsewhere.get(name, f"{blueprint.root_path}/static"), name)


@blueprint.get("/<path:_>")
@needs("any token")
def nowhere(_: str) -> Response:
    raise NotFound("There is no such page.")


@blueprint.record_once
def _lead_here_from_the_root(state: BlueprintSetupState) -> None:
    state.app.add_url_rule("/", "root", lambda: go("home"))
