"""Researchers' sign-ins. They live in the store, so every worker and machine honours them."""

import secrets
import time

from client.errors import Refusal
from collector.store.counts import digest
from collector.store.database import Connection, Database
from collector.store.tokens import (
    SESSION_SECONDS,
    Access,
    Token,
    insert_token,
    secret_from,
    select_tokens,
)

LINK_SECONDS = 24 * 3600


class Sessions:
    """Only the hash of a session's secret, or of a link's code, is kept."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def start(self, token: Token) -> str:
        """The secret of a new session, which may do what the token may."""
        with self._database.writing() as connection:
            return _insert(connection, token.id, SESSION_SECONDS)

    def token(self, secret: str) -> Token | None:
        """The token behind a session, unless it has ended or the token was revoked."""
        condition = "id = (SELECT token FROM sessions WHERE hash = ? AND expires > ?)"
        with self._database.reading() as connection:
            found = select_tokens(connection, condition, digest(secret), int(time.time()))
        return found[0] if found else None

    def end(self, secret: str) -> None:
        with self._database.writing() as connection:
            connection.run("DELETE FROM sessions WHERE hash = ?", digest(secret))

    def first_code(self, *, even_with_tokens: bool = False) -> str | None:
        """The code of a one-time sign-in link. By default, only while there is no token."""
        with self._database.writing() as connection:
            if not even_with_tokens and select_tokens(connection, "1 = 1"):
                return None
            return _insert(connection, None, LINK_SECONDS)

    def redeem(self, code: str, seed: str = "") -> str:
        """Spend a link's code on an owner's token. All other links die with it.

        A request that is repeated, with the same `seed`, gets the same token.
        """
        secret = secret_from(seed or secrets.token_hex(32))
        with self._database.writing() as connection:
            if select_tokens(connection, "hash = ?", digest(secret)):
                return secret
            sql = "SELECT 1 FROM sessions WHERE token IS NULL AND hash = ? AND expires > ?"
            if not connection.run(sql, digest(code), int(time.time())):
                raise Refusal("This sign-in link has been used or has expired. Use a token.")
            connection.run("DELETE FROM sessions WHERE token IS NULL")
            insert_token(connection, secret, "First sign-in", Access())
        return secret


def _insert(connection: Connection, token: str | None, seconds: int) -> str:
    secret, now = secrets.token_hex(24), int(time.time())
    connection.run("DELETE FROM sessions WHERE expires <= ?", now)
    connection.insert("sessions", [(digest(secret), token, now + seconds)])
    return secret
