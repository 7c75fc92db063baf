"""Who may call a researcher's route. A route is closed unless it is marked otherwise.

Unmarked, a route needs a token that covers the survey in its path (every survey, if it names none).
A GET needs an analyst at least, and any other method an editor or an owner.
"""

from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast

from flask import current_app, g, request
from werkzeug.exceptions import Forbidden

from collector.store import Conflict, Token
from collector.web.http import current_store

View = TypeVar("View", bound=Callable[..., Any])
Need = Literal["no token", "any token", "viewing", "writing"]

NOT_FOR_VIEWERS = (
    "A viewer's token reads only the questionnaire, its number of responses and its shared "
    "results. To analyse or export, ask the owner for an analyst's token, which "
    "`twocoin token create --analyst` makes."
)

_NEEDS: dict[Callable[..., Any], Need] = {}


def needs(need: Need) -> Callable[[View], View]:
    """Marks a view. One that takes "any token" must itself leave out what the token cannot see.

    One for "viewing" gives a viewer only the questionnaire, the count or the shared results.
    """

    def mark(view: View) -> View:
        _NEEDS[view] = need
        return view

    return mark


def is_public() -> bool:
    return _need() == "no token"


def is_reading() -> bool:
    return request.method in ("GET", "HEAD", "OPTIONS")


def admit(token: Token) -> None:
    """Let the request go on as this token, or refuse it."""
    g.token = token
    if _need() in ("no token", "any token"):
        return
    if not token.covers((request.view_args or {}).get("id")):
        raise Forbidden(f"This token works only for the survey {token.survey!r}.")
    if token.read_only and (_need() == "writing" or not is_reading()):
        raise Forbidden(f"This token cannot change anything. {token.in_words}")
    if token.role == "viewer" and _need() != "viewing":
        raise Forbidden(NOT_FOR_VIEWERS)


def current_token() -> Token:
    return cast(Token, g.token)


def revoke(token_id: str) -> None:
    """Without a terminal, nothing could replace the last token that makes others."""
    tokens = current_store().tokens
    if [t.id for t in tokens.all() if t.role == "owner"] == [token_id]:
        raise Conflict("This is the last owner's token. Create another one first.")
    tokens.revoke(token_id)


def _need() -> Need | None:
    return _NEEDS.get(current_app.view_functions[request.endpoint or ""])
