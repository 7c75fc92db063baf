"""Backups, and moving between databases. Every copy is in key order, whatever order responses had.

Two backups differ by the responses that came between them, each with its groups. If they also
differed by those people's invitations, the mail-merge file would put names to the responses. So a
cohort, the people of one batch who share their groups, is shown as spent only five at a time, and
for good. Nor may fewer than five stay unshown, as the next response would be one of theirs.
"""

import secrets
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

from client.errors import Refusal
from collector.store import Store, Unavailable
from collector.store.database import Connection, placeholders
from collector.store.files import new_file
from collector.store.invitations import SHOWN, UNSPENT, WITHHELD
from collector.store.schema import KEYS, bring_up_to_date
from collector.store.sealing import ensure_key
from collector.store.sqlite import SQLite, mark_as_backup

_FEWEST = 5
_AT_A_TIME = 5000


def invitations_query(spent: str) -> str:
    """The invitations that are out, in key order, with this expression for `spent`.

    One from format 1 gets its cohort by being spent, so that is left out.
    """
    return (
        f"SELECT i.survey, hash, {spent}, batch, CASE WHEN key IS NOT NULL THEN cohort END"
        " FROM invitations i JOIN batches b ON b.survey = i.survey AND b.number = i.batch"
        " WHERE state <> 'staged' ORDER BY 1, 2"
    )


IN_A_BACKUP = {
    "invitations": invitations_query(f"CASE spent WHEN {SHOWN} THEN {SHOWN} ELSE {UNSPENT} END"),
    "batches": "SELECT * FROM batches WHERE state <> 'staged' ORDER BY 1, 2",
}
"""What a backup holds in place of these tables."""


def back_up(store: Store, path: Path) -> None:
    """Write one moment of the store to a new SQLite file, while it goes on collecting."""
    if path.exists():
        raise Refusal(f"{path} already exists. A backup never replaces a file.")
    with new_file(path) as partial, closing(SQLite(partial, create=False)) as copy:
        bring_up_to_date(copy)
        # A database that cannot be written needs its backup most, and this one then hides more.
        with suppress(Unavailable):
            ensure_key(store.database)  # Or tablets would seal to one that the backup lacks.
            _mark_showable(store)
        with store.database.reading() as source, copy.writing() as target:
            copy_tables(source, target, IN_A_BACKUP)
            mark_as_backup(target, True)


def transfer(store: Store, target: Store) -> None:
    """Copy a SQLite store into an empty one, all or nothing.

    Refused while a collector has it open, as later responses would be left behind.
    """
    if not isinstance(store.database, SQLite):
        raise Refusal("Only a SQLite file can be transferred. Back this one up, and restore that.")
    store.require_restored()
    with store.database.exclusive() as source, target.database.writing() as connection:
        if any(connection.run(f"SELECT 1 FROM {table} LIMIT 1") for table in KEYS):
            raise Refusal(f"The database {target.database.name} is not empty. Nothing was copied.")
        copy_tables(source, connection)


def copy_tables(
    source: Connection, target: Connection, queries: Mapping[str, str] | None = None
) -> None:
    """Each table whole, unless `queries` says what to take in its place."""
    for table, key in KEYS.items():
        sql = (queries or {}).get(table, f"SELECT * FROM {table} ORDER BY {key}")
        target.insert(table, source.stream(sql))


def _mark_showable(store: Store) -> None:
    """Mark the spent invitations that this backup, and so every later one, may show."""
    fewest: dict[int, int] = defaultdict(lambda: _FEWEST)
    for stored in store.surveys.all():
        for issuer in stored.issuers:
            fewest[issuer] = max(fewest[issuer], min(stored.settings.min_group, _AT_A_TIME))
    withheld: dict[tuple[int, int, int], list[bytes]] = defaultdict(list)
    with store.database.reading() as connection:
        sql = f"SELECT survey, batch, cohort, hash FROM invitations WHERE spent = {WITHHELD}"
        for issuer, batch, cohort, hash in connection.stream(sql):
            withheld[issuer, batch, cohort].append(hash)
        sql = f"SELECT survey, batch, cohort, count(*) FROM invitations WHERE spent = {UNSPENT}"
        unspent = {record[:3]: record[3] for record in connection.run(f"{sql} GROUP BY 1, 2, 3")}
    for (issuer, batch, cohort), hashes in withheld.items():
        # Format 1's unspent invitations have no cohort, and may be of any.
        waiting = unspent.get((issuer, batch, cohort)) or unspent.get((issuer, batch, None), 0)
        count = _showable(len(hashes), waiting, fewest[issuer])
        # At random: any rule would say something of those who are left.
        _show(store, issuer, sorted(secrets.SystemRandom().sample(hashes, count)))


def _showable(withheld: int, unspent: int, fewest: int) -> int:
    """How many of a cohort's withheld invitations can be shown.

    Even steps keep the rest of a cohort from becoming, say, nine, of which none could be shown.

    >>> _showable(4, 21, 5), _showable(7, 18, 5), _showable(23, 2, 5), _showable(27, 0, 5)
    (0, 5, 20, 27)
    """
    if not unspent:
        return withheld if withheld >= fewest else 0
    most = max(withheld - max(fewest - unspent, 0), 0)
    return most - most % fewest


def _show(store: Store, issuer: int, hashes: list[bytes]) -> None:
    """In pieces that hold up no response, each large enough to be seen alone."""
    starts = range(0, max(len(hashes) - _AT_A_TIME, 0) + 1, _AT_A_TIME) if hashes else ()
    for start, end in pairwise([*starts, len(hashes)]):
        piece = hashes[start:end]
        these = f"WHERE survey = ? AND spent = {WITHHELD} AND hash IN {placeholders(piece)}"
        with store.database.writing() as connection:
            # Another backup may have shown some meanwhile, and the rest could be too few.
            [(found,)] = connection.run(f"SELECT count(*) FROM invitations {these}", issuer, *piece)
            if found == len(piece):
                connection.run(f"UPDATE invitations SET spent = {SHOWN} {these}", issuer, *piece)
