"""Single-use codes. Only their hashes are kept, each with whether it has been spent."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from collector.store.counts import digest
from collector.store.database import Connection, placeholders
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
    """Tells apart the people of a batch whose reports can be told apart by their groups."""
    return int.from_bytes(digest("cohort", labels)[:6])


def unspent(
    connection: Connection, stored: StoredSurvey, hashes: Sequence[bytes]
) -> Iterator[bytes]:
    issuers = stored.issuers
    found = connection.send(
        f"SELECT hash FROM invitations WHERE survey IN {placeholders(issuers)}"
        f" AND hash IN {placeholders(hashes)} AND spent = {UNSPENT} AND 'live' = (SELECT state"
        " FROM batches WHERE batches.survey = invitations.survey AND number = batch)",
        *(*issuers, *hashes),
    )
    return (hash for (hash,) in found)


def spend(connection: Connection, stored: StoredSurvey, used: Iterable[tuple[bytes, str]]) -> None:
    """Spend each hash, given with its report's labels: a format 1 code has no cohort until now."""
    by_labels, issuers = defaultdict(list), stored.issuers
    for hash, labels in sorted(used):
        by_labels[labels].append(hash)
    for labels, hashes in by_labels.items():
        connection.send(
            f"UPDATE invitations SET spent = {WITHHELD}, cohort = ?"
            f" WHERE survey IN {placeholders(issuers)} AND hash IN {placeholders(hashes)}",
            *(cohort_of(labels), *issuers, *hashes),
        )
    connection.insert(
        "turnout",
        [(stored.number, sum(map(len, by_labels.values())))],
        "ON CONFLICT (survey) DO UPDATE SET count = turnout.count + excluded.count",
    )
