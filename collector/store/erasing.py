"""Erasing the order in which a closed survey's responses came, and the rows of a deleted one.

Rows are first rewritten, once. Their old copies go when no reader needs them, which can be asked
again and again at no cost. The column `rebuilt` records each step only after it is done.
"""

import logging
import secrets
import time
from collections.abc import Sequence

from collector.store.database import Connection, Database, placeholders
from collector.store.errors import Unavailable
from collector.store.schema import DUE, ERASED, REWRITTEN
from collector.store.stored import StoredSurvey, SurveyReader

_ATTEMPTS, _PAUSE_SECONDS = 6, 0.2


def schedule_erasure(connection: Connection) -> None:
    """Schedule the erasure of rows that belong to no closed survey, such as a deleted one's."""
    connection.insert("erasures", [(secrets.token_hex(8), DUE)])


class Eraser:
    def __init__(self, database: Database, surveys: SurveyReader) -> None:
        self._database, self._surveys = database, surveys

    def finish(self) -> bool:
        """Erase whatever is due, waiting briefly for readers. False if some is left for later."""
        try:
            for _ in range(_ATTEMPTS):
                if self.attempt():
                    return True
                time.sleep(_PAUSE_SECONDS)
        except Unavailable as outage:  # Some causes, such as a missing right, never pass unaided.
            logging.getLogger("twocoin").error("%s Erasing has to wait.", outage)
        return False

    def after_shutdown(self) -> bool:
        """After a collector has stopped, SQLite also erases the order in open surveys."""
        if self._database.rewrites_whole:
            with self._database.writing() as connection:
                schedule_erasure(connection)
        return self.finish()

    def attempt(self) -> bool:
        """Take each step that can be taken now. True if nothing is left."""
        rewritten = self._rewrite()
        with self._database.reading() as connection:
            waiting = _at(connection, REWRITTEN, "surveys") + _at(connection, REWRITTEN, "erasures")
            if not waiting:
                return rewritten
            running = self._surveys.select(connection, "state = 'open'")
        collecting = any(stored.status == "open" for stored in running)
        if not self._database.purge(collecting=collecting):
            return False
        with self._database.writing() as connection:
            _advance(connection, waiting, REWRITTEN, ERASED)
        return rewritten

    def _rewrite(self) -> bool:
        with self._database.reading() as connection:
            orders = _at(connection, DUE, "erasures")
            if not (orders or self._closed(connection)):
                return True
        # As the writer, so that a response that came just before the closing time is in.
        with self._database.writing() as connection:
            due, numbers, unchanged = self._plan(connection)
        if not (due or orders):
            return True
        # A deleted survey does not wait: SQLite then finishes by itself when its last user leaves.
        if not orders and self._database.has_readers():
            return False
        if not self._database.rewrite(numbers, unchanged):
            return False
        with self._database.writing() as connection:
            _advance(connection, due + orders, DUE, REWRITTEN)
        return True

    def _plan(self, connection: Connection) -> tuple[list[str], list[int], list[str]]:
        """The revisions that are due, and the arguments of their rewrite. Empty ones are done."""
        due, numbers, unchanged = [], set[int](), set[str]()
        for stored in self._closed(connection):
            if _is_empty(connection, stored):
                _advance(connection, [stored.revision], DUE, ERASED)
                continue
            due.append(stored.revision)
            # An experiment's invitations are in use until its last arm closes.
            arms = self._arms(connection, stored)
            over = all(arm.status in ("closed", "draft") for arm in arms)
            numbers.update(stored.issuers if over else [stored.number])
            unchanged.update(arm.revision for arm in (arms if over else [stored]))
        return due, sorted(numbers), sorted(unchanged)

    def _closed(self, connection: Connection) -> list[StoredSurvey]:
        """Closed by hand or by the clock, and not rewritten since."""
        found = self._surveys.select(connection, "rebuilt = ? AND state <> 'draft'", DUE)
        return [stored for stored in found if stored.status == "closed"]

    def _arms(self, connection: Connection, stored: StoredSurvey) -> list[StoredSurvey]:
        name = stored.settings.experiment
        return self._surveys.select(connection, "experiment = ?", name) if name else [stored]


def _is_empty(connection: Connection, stored: StoredSurvey) -> bool:
    return not connection.run(
        "SELECT 1 FROM tallies WHERE survey = ? UNION ALL SELECT 1 FROM invitations"
        f" WHERE survey IN {placeholders(stored.issuers)} AND spent > 0 LIMIT 1",
        *(stored.number, *stored.issuers),
    )


def _at(connection: Connection, step: int, table: str) -> list[str]:
    found = connection.run(f"SELECT revision FROM {table} WHERE rebuilt = ?", step)
    return [revision for (revision,) in found]


def _advance(connection: Connection, revisions: Sequence[str], old: int, new: int) -> None:
    """A survey that was edited or reopened meanwhile has another revision, and stays due."""
    for table in ("surveys", "erasures"):
        among = f"rebuilt = ? AND revision IN {placeholders(revisions)}"
        connection.run(f"UPDATE {table} SET rebuilt = ? WHERE {among}", new, old, *revisions)
    connection.run("DELETE FROM erasures WHERE rebuilt = ?", ERASED)
