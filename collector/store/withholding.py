"""Which invitations a backup shows as spent.

Two backups differ by the reports that came between them, each with its groups. If they also
differed by those people's invitations, the mail-merge file would put names to the reports. So a
cohort, the people of one batch who share their groups, is shown as spent only five or more at a
time, and for good. Nor may fewer than five stay unshown, as the next report would be one of theirs.
"""

import secrets
from collections import defaultdict
from itertools import pairwise

from collector.store import Store
from collector.store.database import placeholders
from collector.store.invitations import SHOWN, UNSPENT, WITHHELD

FEWEST = 5
_AT_A_TIME = 5000

_OF_BATCH = "invitations i JOIN batches b ON b.survey = i.survey AND b.number = i.batch"


def invitations_query(spent: str) -> str:
    """The invitations that are out, in key order, with this expression for `spent`.

    One from format 1 gets its cohort by being spent, so that is left out.
    """
    return (
        f"SELECT i.survey, hash, {spent}, batch, CASE WHEN key IS NOT NULL THEN cohort END"
        f" FROM {_OF_BATCH} WHERE state <> 'staged' ORDER BY 1, 2"
    )


IN_A_BACKUP = {
    "invitations": invitations_query(f"CASE spent WHEN {SHOWN} THEN {SHOWN} ELSE {UNSPENT} END"),
    "batches": "SELECT * FROM batches WHERE state <> 'staged' ORDER BY 1, 2",
}
"""What a backup holds in place of these tables."""


def show_what_is_safe(store: Store) -> None:
    """Mark the spent invitations that this backup, and so every later one, may show."""
    fewest: dict[int, int] = defaultdict(lambda: FEWEST)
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
        count = showable(len(hashes), waiting, fewest[issuer])
        # At random: any rule would say something of those who are left.
        _show(store, issuer, sorted(secrets.SystemRandom().sample(hashes, count)))


def showable(withheld: int, unspent: int, fewest: int) -> int:
    """How many of a cohort's withheld invitations can be shown.

    >>> showable(4, 21, 5), showable(7, 18, 5), showable(23, 2, 5), showable(25, 0, 5)
    (0, 7, 20, 25)
    """
    count = withheld - max(fewest - unspent, 0) if unspent else withheld
    return count if count >= fewest else 0


def _show(store: Store, issuer: int, hashes: list[bytes]) -> None:
    """In pieces that hold up no report, each large enough to be seen alone."""
    starts = range(0, max(len(hashes) - _AT_A_TIME, 0) + 1, _AT_A_TIME) if hashes else ()
    for start, end in pairwise([*starts, len(hashes)]):
        piece = hashes[start:end]
        these = f"WHERE survey = ? AND spent = {WITHHELD} AND hash IN {placeholders(piece)}"
        with store.database.writing() as connection:
            # Another backup may have shown some meanwhile, and the rest could be too few.
            [(found,)] = connection.run(f"SELECT count(*) FROM invitations {these}", issuer, *piece)
            if found == len(piece):
                connection.run(f"UPDATE invitations SET spent = {SHOWN} {these}", issuer, *piece)
