"""Invitations over HTTP: who may make them, an uploaded list, and the download that makes them."""

from collections.abc import Iterable, Iterator
from typing import Any

from werkzeug.exceptions import Forbidden

from collector.inviting import Mailing, prepare
from collector.store.batches import Destination
from collector.web.http import base_url, current_store
from collector.web.researcher.access import current_token
from collector.web.researcher.inputs import uploaded


def destination(id: str, *, arms: bool) -> Destination:
    if arms and current_token().survey:
        raise Forbidden("A token for one survey cannot reach the invitations of its experiment.")
    return current_store().invitations.destination(id, arms=arms)


def mailing(id: str, upload: tuple[str, bytes] | None, *, arms: bool, **options: Any) -> Mailing:
    """`upload` is a list's file name and content. It is removed as soon as it has been read."""
    destination(id, arms=arms)
    if upload is None:
        return prepare(current_store(), id, base_url(), arms=arms, **options)
    with uploaded(*upload, called="The list") as path:
        return prepare(current_store(), id, base_url(), people=path, arms=arms, **options)


def delivered(staged: Mailing, pieces: Iterable[str]) -> Iterator[str]:
    """A reply's body. Its links work only if all of it is taken, and it ends only if they do."""
    invitations = current_store().invitations

    def body() -> Iterator[str]:
        yield from pieces
        invitations.activate(staged.batch)

    return body()
