"""Signing in and out, and the page of tokens."""

import secrets
from urllib.parse import quote

from flask import g, redirect, request
from werkzeug import Response

from client.errors import Refusal
from collector.store.tokens import Access
from collector.web.dashboard.frame import (
    PREFIX,
    blueprint,
    current_sessions,
    form_seed,
    go,
    page,
    refused,
    set_session,
)
from collector.web.http import current_store
from collector.web.researcher.access import admit, is_reading, needs, revoke


@blueprint.get("/sign-in")
@needs("no token")
def sign_in() -> Response:
    """Opening a link signs nobody in, as mail scanners and chat previews open links too."""
    viewer = request.args.get("viewer")
    if "token" in g and viewer is None:
        return _onward()
    # A secret that is not yet a session lets this form be checked like any other.
    set_session(g.secret or secrets.token_hex(24))
    return page("sign_in", code=request.args.get("code"), viewer=viewer)


@blueprint.post("/sign-in")
@needs("no token")
def start_session() -> Response:
    code, viewer = request.form.get("code"), request.form.get("viewer")
    secret = (viewer or request.form.get("token", "")).strip()
    try:
        secret = current_sessions().redeem(code, form_seed()) if code else secret
        token = current_store().tokens.check(secret)
        if viewer is not None and not (token and token.role == "viewer"):
            raise Refusal("This link does not work any more. Ask whoever sent it for a new one.")
        if token is None:
            raise Refusal("That token is not known here. It may have been revoked.")
    except Refusal as refusal:
        status, message = refused(refusal)
        return page("sign_in", status, error=message)
    current_sessions().end(g.secret)
    set_session(current_sessions().start(token))
    admit(token)
    if viewer and token.survey:
        return go("results", id=token.survey)
    return page("welcome", secret=secret) if code else _onward()


@blueprint.post("/sign-out")
@needs("any token")
def sign_out() -> Response:
    current_sessions().end(g.secret)
    set_session("")
    return go("sign_in")


def _onward() -> Response:
    """To the page that was asked for, which can only be one of the dashboard's."""
    wanted = quote(request.args.get("next", "").lstrip("/"), safe="/?=&%+")
    return redirect(f"{request.script_root}{PREFIX}/{'' if '..' in wanted else wanted}", 303)


@blueprint.route("/tokens", methods=["GET", "POST"])
@needs("writing")
def tokens() -> Response:
    store, form, secret, error, status = current_store(), request.form, None, None, 200
    if not is_reading():
        try:
            access = _chosen_access()
            [secret] = store.tokens.create_once(form_seed(), [(form["name"].strip(), access)])
        except Refusal as refusal:
            status, error = refused(refusal)
    made = secret and store.tokens.check(secret)
    listed = {"tokens": store.tokens.all(), "surveys": store.surveys.all()}
    return page("tokens", status, secret=secret, made=made, error=error, **listed)


def _chosen_access() -> Access:
    role, survey = request.form.get("role"), request.form.get("survey") or None
    if role == "writer":
        return Access("editor" if survey else "owner", survey)
    return Access("analyst" if role == "analyst" else "viewer", survey)


@blueprint.post("/tokens/<token_id>/revoke")
def revoke_token(token_id: str) -> Response:
    revoke(token_id)
    return go("tokens", done="revoked")
