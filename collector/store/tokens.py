"""Researchers' tokens. Only their hashes are kept."""

import hashlib
import secrets
from dataclasses import dataclass

from client.errors import nearest
from client.surveyfile.format import check_label
from collector.store.counts import digest
from collector.store.database import Connection, Database
from collector.store.errors import NotFound
from collector.store.ledger import today
from collector.store.stored import SurveyReader


@dataclass(frozen=True)
class Token:
    """What a token may do. With `survey`, it knows of no other survey."""

    id: str
    name: str
    read_only: bool
    survey: str | None
    created: str

    def sees(self, survey: str | None) -> bool:
        """None stands for every survey."""
        return self.survey in (None, survey)


def select_tokens(connection: Connection, condition: str, *values: object) -> list[Token]:
    sql = f"SELECT id, name, read_only, survey, created FROM tokens WHERE {condition}"
    records = connection.run(f"{sql} ORDER BY created, id", *values)
    return [Token(id, name, bool(read_only), *rest) for id, name, read_only, *rest in records]


def secret_from(seed: str) -> str:
    """The token that a seed stands for. The seed must be as hard to guess as a token."""
    digits = hashlib.sha256(f"token\n{seed}".encode(errors="replace")).hexdigest()
    return f"tc_{digits[:8]}_{digits[8:56]}"


def insert_token(
    connection: Connection,
    secret: str,
    name: str,
    *,
    read_only: bool = False,
    survey: str | None = None,
) -> None:
    if name:
        check_label(name, "the token's name")
    id, day = secret.split("_")[1], today().isoformat()
    connection.insert("tokens", [(id, digest(secret), name, int(read_only), survey, day)])


class Tokens:
    def __init__(self, database: Database, surveys: SurveyReader) -> None:
        self._database, self._surveys = database, surveys

    def create(self, name: str = "", *, read_only: bool = False, survey: str | None = None) -> str:
        """A new token. This is the only time that it can be seen."""
        secret = secret_from(secrets.token_hex(32))
        with self._database.writing() as connection:
            if survey is not None:
                self._surveys.require(connection, survey)
            insert_token(connection, secret, name, read_only=read_only, survey=survey)
        return secret

    def check(self, secret: str) -> Token | None:
        with self._database.reading() as connection:
            return next(iter(select_tokens(connection, "hash = ?", digest(secret))), None)

    def all(self) -> list[Token]:
        with self._database.reading() as connection:
            return select_tokens(connection, "1 = 1")

    def revoke(self, which: str) -> None:
        """Remove the token with this id, or this very token, and end its sessions."""
        token = self.check(which) or next((t for t in self.all() if t.id == which), None)
        if token is None:
            known = [token.id for token in self.all()]
            raise NotFound("There is no such token.", hint=nearest(which, known))
        with self._database.writing() as connection:
            connection.run("DELETE FROM tokens WHERE id = ?", token.id)
            connection.run("DELETE FROM sessions WHERE token = ?", token.id)
