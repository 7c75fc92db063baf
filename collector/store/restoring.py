"""Restoring a backup. All is worked out on a private copy, which then replaces the database."""

import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from client.errors import Refusal
from collector.store import Conflict, Store, Unavailable, ledger, wal
from collector.store.backups import copy_tables
from collector.store.database import Connection, Record
from collector.store.erasing import schedule_erasure
from collector.store.reconciling import Differences, reconcile, summarise
from collector.store.schema import KEYS, bring_up_to_date
from collector.store.sqlite import SQLite, mark_as_backup

_WATCHED = ("surveys", "tallies", "batches", "tokens", "budgets", "charges", "shares")
"""If these have not changed, neither has anything that a restore lists."""


@dataclass(frozen=True)
class Restore:
    """What a restore would do. Nothing has changed until `apply`."""

    differences: Differences
    _copy: Store
    _db: str
    _seen: list[list[Record]] | None
    _aside: Path | None

    def apply(self) -> bool:
        """Replace what the database holds, all or nothing. False if old rows are not yet erased."""
        if self._aside:
            self._aside.mkdir(mode=0o700)
            path = Path(self._db).resolve()
            for suffix in ("-wal", "-shm", ""):
                if (part := Path(f"{path}{suffix}")).exists():
                    part.rename(self._aside / part.name)
        with Store(self._db, create=True) as store:
            with self._copy.database.reading() as source, store.database.writing() as target:
                if _state(target) != (self._seen or [[]] * len(_WATCHED)):
                    raise Conflict(
                        f"The database {store.database.name} has changed meanwhile, so nothing was "
                        "restored. Stop its collectors, and restore again."
                    )
                for table in KEYS:
                    target.run(f"DELETE FROM {table}")
                copy_tables(source, target)
                schedule_erasure(target)
                if isinstance(store.database, SQLite):
                    mark_as_backup(target, False)
            return store.surveys.eraser.finish()


@contextmanager
def restoring(backup: Path, db: str, revive: Collection[str] = ()) -> Iterator[Restore]:
    """Plan to make `db` what `backup` holds, less whatever has been revoked, closed or deleted.

    `revive` names those that should come back after all. The backup itself is only read.
    """
    path = None if "://" in db else Path(db).resolve()
    if path and not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    if path and path.is_dir():
        raise Refusal(f"{db} is a folder.", remedy="Name the database's file with {db}.")
    if path and path.exists() and path.samefile(backup) and not _is_backup(path):
        raise Refusal(
            f"{backup} is the database itself.", remedy="Name the one to replace with {db}."
        )
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(dir=path and path.parent))
        copy = stack.enter_context(_opened_copy(backup, Path(folder, "restored")))
        differences, seen, aside = Differences(set(revive)), None, None
        if path and not _is_sound(path):
            aside = Path(f"{path}.unreadable-{ledger.now():%Y%m%d-%H%M%S}")
            differences.lost.append(f"{db} cannot be read, and goes to the folder {aside}.")
        elif path is None or path.exists():
            with Store(db) as present:
                if isinstance(present.database, SQLite):
                    with present.database.exclusive():
                        pass
                with present.database.reading() as connection:
                    seen = _state(connection)
                reconcile(copy, present, differences)
        summarise(copy, differences)
        yield Restore(differences, copy, db, seen, aside)


def _opened_copy(backup: Path, path: Path) -> Store:
    """Opening a file changes it, as an older format is brought up to date."""
    if wal.log_size(backup.resolve()):
        raise Refusal(
            f"{backup} has a log beside it, so it is a database that is or was in use, and part "
            "of it is in that log. Make a backup of it with `twocoin backup`, and restore that."
        )
    shutil.copyfile(backup, path)
    if not (path.stat().st_size and _is_sound(path)):
        raise Refusal(f"{backup} is damaged, or is no backup. Nothing was restored.")
    with closing(SQLite(path, create=False)) as database:
        database.name = str(backup)  # A refusal names the user's file.
        bring_up_to_date(database)
    return Store(path)


def _is_backup(path: Path) -> bool:
    with Store(path) as store:
        return store.database.is_backup()


def _is_sound(path: Path) -> bool:
    """False for a damaged file, and for one with another's log. A missing file is sound."""
    if wal.is_stale(path):
        return False
    if path.exists():
        try:
            with closing(SQLite(path, create=False)) as database, database.reading() as connection:
                database.check(connection)
        except Refusal as refusal:
            damaged = type(refusal.__cause__) is sqlite3.DatabaseError
            if isinstance(refusal, Unavailable) and not damaged:
                raise
            return False
    return True


def _state(connection: Connection) -> list[list[Record]]:
    return [connection.run(f"SELECT * FROM {table} ORDER BY {KEYS[table]}") for table in _WATCHED]
