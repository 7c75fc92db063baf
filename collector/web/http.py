"""What every blueprint needs of the running application."""

from typing import cast

from flask import Response, current_app, request

from collector.intake.hosting import Hosting
from collector.intake.replies import Reply
from collector.intake.writer import Writer
from collector.store import Store


def current_store() -> Store:
    return cast(Store, current_app.extensions["twocoin.store"])


def current_writer() -> Writer:
    return cast(Writer, current_app.extensions["twocoin.writer"])


def current_hosting() -> Hosting:
    return cast(Hosting, current_app.extensions["twocoin.hosting"])


def base_url() -> str:
    """What links for respondents start with."""
    return (current_hosting().public_url or request.url_root).rstrip("/")


def respond(reply: Reply) -> Response:
    return Response(reply.body, reply.status, reply.headers)
