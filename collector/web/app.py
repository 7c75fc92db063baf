"""The Flask application, complete by itself under any WSGI server."""

import mimetypes
from collections.abc import Iterable
from pathlib import Path
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Flask, Response
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.proxy_fix import ProxyFix

from client import limits
from client.errors import Refusal, worded
from collector.intake import replies
from collector.intake.hosting import Hosting
from collector.intake.ingest import Intake
from collector.intake.logs import log_fault
from collector.intake.rate_limit import DEFAULT_RATE_LIMIT
from collector.intake.replies import problem
from collector.intake.writer import Writer
from collector.store import NotFound, Store, Unavailable, sealing
from collector.web import dashboard
from collector.web.api import routes as api
from collector.web.http import respond, status_of
from collector.web.researcher.inputs import parameter
from collector.web.respondent import assets, pages, public

UPLOAD_BYTES = 8 * limits.SURVEY_BYTES
"""The most that a researcher can send at once: a form that holds a survey, or a mailing list."""

# Windows takes these from its registry, where .js is often text/plain, which browsers do not run.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(
    db: str | Path,
    *,
    public_url: str | None = None,
    proxies: int = 0,
    rate_limit: int = DEFAULT_RATE_LIMIT,
    workers: int = 1,
) -> Flask:
    """The whole collector as a WSGI application.

    Parameters
    ----------
    db : str or Path
        A SQLite file, which is made if it is missing, or a postgresql:// URL.
    public_url : str, optional
        Where people reach the collector, with any sub-path.
    proxies : int, default 0
        How many reverse proxies in front to believe X-Forwarded headers from.
    rate_limit : int, default 2000
        Responses a minute from one address to one open link. 0 turns the limit off.
    workers : int, default 1
        How many processes run the application, each with its own count of addresses.

    Returns
    -------
    flask.Flask
        The respondents' pages, the API and the dashboard.
    """
    hosting = Hosting(public_url, proxies, rate_limit, workers)
    return _application(Store(db, create=True), hosting)


def reopen_app(db: str | Path, hosting: Hosting) -> Flask:
    """A server process's application. It never makes a database where one was moved away."""
    return _application(Store(db), hosting)


def _application(store: Store, hosting: Hosting) -> Flask:
    with store:
        store.require_restored()
        sealing.ensure_key(store.database)
        for version, source in assets.pinned_files().items():
            store.scripts.keep(version, source)
    for suffix, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = app.config["MAX_FORM_MEMORY_SIZE"] = UPLOAD_BYTES
    app.extensions["twocoin.hosting"] = hosting
    app.extensions["twocoin.store"] = store
    app.extensions["twocoin.writer"] = Writer(Intake(store, hosting.rate_limit, hosting.workers))
    for blueprint in (public.blueprint, pages.blueprint, api.blueprint, dashboard.blueprint):
        app.register_blueprint(blueprint)
    app.register_error_handler(Exception, _explain)
    app.after_request(_protect)
    app.wsgi_app = _mounted(app.wsgi_app, hosting)  # type: ignore[method-assign,assignment]
    return app


def _explain(error: Exception) -> Response:
    """Handling everything here also keeps Flask from logging the failed request's time and path."""
    if isinstance(error, HTTPException):
        response = respond(problem(error.code or 500, error.description or ""))
        response.headers.extend(pair for pair in error.get_headers() if pair[0] != "Content-Type")
        return response
    if isinstance(error, Unavailable):
        return respond(replies.BUSY)
    if isinstance(error, NotFound):
        return respond(problem(404, error.public))
    if isinstance(error, Refusal):
        return respond(problem(status_of(error), worded(error, parameter), field=error.field))
    log_fault(error)
    return respond(replies.fault(error))


def _protect(response: Response) -> Response:
    for name, value in replies.ALWAYS.items():
        response.headers.setdefault(name, value)
    return response


def _mounted(app: WSGIApplication, hosting: Hosting) -> WSGIApplication:
    def under_prefix(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if hosting.prefix:
            environ["SCRIPT_NAME"] = hosting.prefix
            environ["PATH_INFO"] = hosting.local(environ["PATH_INFO"])
        return app(environ, start_response)

    trusted = min(hosting.proxies, 1)
    return ProxyFix(under_prefix, x_for=0, x_proto=trusted, x_host=trusted, x_prefix=trusted)
