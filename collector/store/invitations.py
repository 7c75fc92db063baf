"""Single-use codes. Only their hashes are kept, each with whether it has been spent."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from collector.store.counts import digest
from collector.store.database import Connection, look_up, placeholders
from collector.store.stored import StoredSurvey

UNSPENT, SHOWN, WITHHELD = 0, 1, 2
"""A spent invitation is withheld from backups until it can be shown among enough others."""


class Progress(NamedTuple):
    """`answered` is 0 until `min_group` people have, and exact from then on."""

    invited: int
    answered: int


def invitation_hash(labels: str, code: str) -> bytes:
    """The hash covers the groups, so a link whose labels were edited matches nothing."""
    return digest(labels, code)


def cohort_of(labels: str) -> int:
    """Tells apart the people of a batch whose responses can be told apart by their groups."""
    return int.from_bytes(digest("cohort", labels)[:6])


def unspent(
    connection: Connection, stored: StoredSurvey, hashes: Sequence[bytes]
) -> Iterator[tuple[bytes, int]]:
    """Those of the hashes that can be used, each with the number that it is stored under."""
    sql = (
        f"SELECT survey FROM invitations WHERE survey IN {placeholders(stored.issuers)}"
        f" AND hash = column1 AND spent = {UNSPENT} AND 'live' = (SELECT state"
        " FROM batches WHERE batches.survey = invitations.survey AND number = batch)"
    )
    return look_up(connection, sql, stored.issuers, hashes)


def spend(
    connection: Connection, stored: StoredSurvey, used: Sequence[tuple[int, bytes, str]]
) -> None:
    """Spend what `unspent` found, given each response's labels: format 1's codes have no cohort.

    Every row exists. Unlike an UPDATE, an upsert is sure to find each one by its key.
    """
    connection.insert(
        "invitations (survey, hash, spent, cohort)",
        [(issuer, hash, WITHHELD, cohort_of(labels)) for issuer, hash, labels in sorted(used)],
        "ON CONFLICT (survey, hash) DO UPDATE SET spent = excluded.spent, cohort = excluded.cohort",
    )
    connection.insert(
        "turnout",
        [(stored.number, len(used))],
        "ON CONFLICT (survey) DO UPDATE SET count = turnout.count + excluded.count",
    )
