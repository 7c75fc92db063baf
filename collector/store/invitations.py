"""Single-use codes. Only their hashes are kept, each with whether it has been spent."""

import secrets
from collections.abc import Mapping, Sequence

from client.report import INVITATION_LENGTH
from collector.store.counts import digest, labels_key
from collector.store.database import Connection, Database, placeholders
from collector.store.errors import Conflict
from collector.store.surveys import StoredSurvey, Surveys


def invitation_hash(labels: str, code: str) -> bytes:
    """The hash covers the groups, so a link whose labels were edited matches nothing."""
    return digest(labels, code)


def unspent(connection: Connection, number: int, hashes: Sequence[bytes]) -> set[bytes]:
    sql = "SELECT hash FROM invitations WHERE survey = ? AND spent = 0 AND hash IN "
    return {hash for (hash,) in connection.run(sql + placeholders(hashes), number, *hashes)}


def spend(connection: Connection, number: int, hashes: Sequence[bytes]) -> None:
    sql = f"UPDATE invitations SET spent = 1 WHERE survey = ? AND hash IN {placeholders(hashes)}"
    connection.run(sql, number, *sorted(hashes))


class Invitations:
    def __init__(self, database: Database, surveys: Surveys) -> None:
        self._database, self._surveys = database, surveys

    def issue(self, stored: StoredSurvey, groups: Sequence[Mapping[str, str]]) -> list[str]:
        """A new code for each person's groups. This is the only time that they can be seen."""
        codes = [secrets.token_hex(INVITATION_LENGTH // 2) for _ in groups]
        hashes = sorted(map(invitation_hash, map(labels_key, groups), codes))
        with self._database.writing() as connection:
            now = self._surveys.require(connection, stored.survey.id)
            if (now.number, now.survey.groups) != (stored.number, stored.survey.groups):
                raise Conflict("The survey changed while its invitations were being made.")
            connection.insert("invitations", ((stored.number, hash, 0) for hash in hashes))
        return codes

    def progress(self, stored: StoredSurvey) -> tuple[int, int]:
        """How many were invited, and how many of them have answered."""
        with self._database.reading() as connection:
            [(invited, answered)] = connection.run(
                "SELECT count(*), sum(spent) FROM invitations WHERE survey = ?", stored.number
            )
        return invited, int(answered or 0)
