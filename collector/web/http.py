"""What every blueprint needs of the running application."""

from collections.abc import Sequence
from typing import cast

from flask import Response, current_app, request

from client.errors import Refusal
from collector.intake.hosting import Hosting
from collector.intake.replies import Reply
from collector.intake.writer import Writer
from collector.store import Conflict, Store

CACHEABLE = "twocoin.cacheable"
"""Where, in the WSGI environment, a server with a cache learns that a reply may be cached."""


def current_store() -> Store:
    return cast(Store, current_app.extensions["twocoin.store"])


def current_writer() -> Writer:
    return cast(Writer, current_app.extensions["twocoin.writer"])


def current_hosting() -> Hosting:
    return cast(Hosting, current_app.extensions["twocoin.hosting"])


def base_url() -> str:
    """What links for respondents start with."""
    return (current_hosting().public_url or request.url_root).rstrip("/")


def allow_caching(languages: Sequence[str] = ()) -> None:
    """Let the server give this reply to others too, for less than a second.

    It may depend only on the path, the prefix, gzip, and the choice that these `languages` lead to.
    """
    if mark := request.environ.get(CACHEABLE):
        mark(tuple(languages))


def status_of(refusal: Refusal) -> int:
    return 409 if isinstance(refusal, Conflict) else 400


def respond(reply: Reply) -> Response:
    return Response(reply.body, reply.status, reply.headers)
