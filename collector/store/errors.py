"""Refusals that the HTTP layer gives a status of their own."""

from client.errors import Refusal


class NotFound(Refusal):
    """There is no such survey, token or budget.

    The hint names what there is, so it is for the database's owner; `public` is for anyone.
    """

    def __init__(self, message: str, hint: str = "", *, remedy: str = "") -> None:
        super().__init__(f"{message} {hint}".strip(), remedy=remedy)
        self.public = message


class Conflict(Refusal):
    """The request is well formed, but what is already stored forbids it."""


class Unavailable(Refusal):
    """The database cannot be used just now: it is locked, full or out of reach."""
