"""The default database: one SQLite file, private to its owner."""

import os
import shutil
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, cast
from urllib.parse import quote

import sqlite_utils

from client.errors import Refusal
from collector.store import files, wal
from collector.store.database import (
    BRIEF_LOCK_TIMEOUT,
    LOCK_TIMEOUT,
    TRIAL_BYTES,
    Connection,
    Database,
    Record,
)
from collector.store.errors import NotFound
from collector.store.locks import WriteLock

_APPLICATION_ID = int.from_bytes(b"2coi")

# Each receipt lands on a random page, which is written whole, so small pages save a third of a
# commit's time. On macOS only fullfsync reaches the disk itself. Sorts and statement journals
# would otherwise spill rows into the system's temporary folder.
_SETTINGS = """
    PRAGMA page_size = 1024; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
    PRAGMA temp_store = MEMORY;
"""
_BACKUP_MARK = "twocoin_backup"
"""A view that only backups have. Being in the file, it survives copying and opening."""
_WRITE_HEADER = f"PRAGMA application_id = {_APPLICATION_ID}"


class _Connection(Connection):
    """Statements go straight to the driver. `file` is for work on the database as a whole."""

    def __init__(self, path: Path) -> None:
        # A path and not a URI, in which SQLite refuses the host of a Windows network path.
        self._raw = sqlite3.connect(
            path, timeout=LOCK_TIMEOUT, isolation_level=None, check_same_thread=False
        )
        try:
            self.file = sqlite_utils.Database(self._raw, execute_plugins=False)
            self.file.executescript(_SETTINGS)
            self.has_log = self.file.journal_mode == "wal"
        except BaseException:
            self._raw.close()  # Windows cannot move or delete a file that is open.
            raise

    def run(self, sql: str, *values: Any) -> list[Record]:
        return self._raw.execute(sql, values).fetchall()

    def stream(self, sql: str, *values: Any) -> Iterator[Record]:
        return self._raw.execute(sql, values)

    def close(self) -> None:
        self.file.close()

    @contextmanager
    def using(self, **pragmas: str | int) -> Iterator[None]:
        """Change these settings for the length of a block."""
        before = {name: self.run(f"PRAGMA {name}") or [("",)] for name in pragmas}
        try:
            for name, value in pragmas.items():
                self.run(f"PRAGMA {name} = {self.file.quote(str(value))}")
            yield
        finally:
            for name, [(value,)] in before.items():
                self.run(f"PRAGMA {name} = {self.file.quote(str(value))}")

    def without_waiting(self) -> AbstractContextManager[None]:
        return self.using(busy_timeout=round(BRIEF_LOCK_TIMEOUT * 1000))


class SQLite(Database):
    rewrites_whole = True

    def __init__(self, path: str | Path, *, create: bool) -> None:
        super().__init__()
        self.name, self.path = str(path), Path(path).resolve()
        self._lock, self._restamp = WriteLock(self.path), create
        with self.outages():
            self._refuse_stale_log()
        if create:
            files.create(self.path, owner=self.path.parent)
        if not self.path.is_file():
            raise NotFound(f"There is no database at {path}.", remedy="Name one with {db}.")
        self._seen = self.path.stat()
        self._stamp: int | None = None
        self._read_only: sqlite3.Connection | None = None

    def _refuse_stale_log(self) -> None:
        if not wal.is_stale(self.path):
            return
        with self._lock.acquire() if self.path.exists() else nullcontext():
            if wal.is_stale(self.path):  # Again, as another process may have been restamping.
                raise Refusal(
                    f"{self.name}-wal is the log of another database, which was moved, deleted or "
                    "replaced, so nothing was opened. To keep its latest responses, put "
                    f"the two files together again. To use {self.name} as it is (a backup, say), "
                    f"stop any collector and delete {self.name}-wal and {self.name}-shm."
                )

    def connect(self) -> Connection:
        self._check_file(None)
        had_log = wal.log_size(self.path) is not None
        connection = _Connection(self.path)
        if connection.has_log:
            [(self._stamp,)] = connection.run("PRAGMA schema_version")
            if sys.platform == "win32" and not had_log:  # Elsewhere it gets the file's rights.
                files.restrict(wal.log_of(self.path))
        return connection

    def _check_file(self, connection: Connection | None) -> None:
        """An open file can still be written after it was moved, or another was copied over it."""
        try:
            now = self.path.stat()
        except FileNotFoundError:
            if connection:  # Its log stays behind, so the file is given every response.
                connection.run("PRAGMA wal_checkpoint(PASSIVE)")
            raise OSError("it was moved or deleted while in use") from None
        seen = self._seen
        replaced = self._read_only or not os.path.samestat(now, seen)
        # A copy may keep its mtime, and on Windows ctime is the time of creation.
        written = (now.st_ctime_ns, now.st_mtime_ns) != (seen.st_ctime_ns, seen.st_mtime_ns)
        if replaced or (written and self._is_overwritten(cast(_Connection | None, connection))):
            raise OSError("it was replaced while in use. Stop the collector")
        self._seen = now

    def _is_overwritten(self, connection: _Connection | None) -> bool:
        if not (connection and connection.has_log):
            return wal.is_stale(self.path)
        if wal.fits(self.path, self._stamp):
            self._stamp = wal.stamp_of(self.path)  # Or it would drift away over the years.
            return False
        # The last connection to close would write the old log into the file, unless it only reads.
        self._read_only = sqlite3.connect(f"file:{quote(str(self.path))}?mode=ro", uri=True)
        with suppress(sqlite3.DatabaseError):
            self._read_only.execute("PRAGMA schema_version")
        return True

    def close(self) -> None:
        """Closing writes to the file too."""
        with suppress(IndexError, OSError, sqlite3.Error), closing(self._idle.pop()) as connection:
            self._check_file(connection)
        super().close()

    def is_outage(self, error: Exception) -> bool:
        ours = (sqlite3.OperationalError, sqlite3.DatabaseError, OSError, TimeoutError)
        return type(error) in ours or (
            isinstance(error, OSError) and str(error.filename).startswith(str(self.path))
        )

    @contextmanager
    def begin(self, connection: Connection, *, write: bool) -> Iterator[None]:
        self._check_file(connection)
        if not write:
            connection.run("BEGIN")
            yield
            return
        with self._lock.acquire():
            connection.run("BEGIN IMMEDIATE")
            self._begin_log(connection)
            yield

    def _begin_log(self, connection: Connection) -> None:
        """A log starts with the file's header, which says whose log it is."""
        size = wal.log_size(self.path)
        if size == 0:
            connection.run(_WRITE_HEADER)
        elif size is None and cast(_Connection, connection).has_log:
            raise OSError("its log was moved or deleted while in use")

    @contextmanager
    def _outside_transaction(self) -> Iterator[_Connection]:
        """A connection outside any transaction."""
        with self.borrowed() as connection:
            self._check_file(connection)
            yield cast(_Connection, connection)

    def version(self, connection: Connection) -> int:
        file = cast(_Connection, connection).file
        [header] = file.query("SELECT * FROM pragma_application_id, pragma_user_version")
        if file.table_names() + file.view_names() and header["application_id"] != _APPLICATION_ID:
            raise Refusal(f"{self.name} belongs to another program. It was left untouched.")
        return int(header["user_version"])

    def check(self, connection: Connection) -> None:
        """Refuse a damaged file. This reads all of it."""
        [finding] = cast(_Connection, connection).file.query("PRAGMA integrity_check(1)")
        if finding["integrity_check"] != "ok":
            raise Refusal(f"The database {self.name} is damaged. Restore it from a backup.")

    def migrate(self, connection: Connection, statements: Sequence[str], version: int) -> None:
        self.check(connection)
        files.restrict(self.path)
        if version > 1 and self._is_unmarked_backup(connection):
            mark_as_backup(connection, True)
        for statement in statements:
            table = statement.startswith("CREATE TABLE")
            # A rowid would number the rows in the order that they came.
            connection.run(f"{statement} STRICT, WITHOUT ROWID" if table else statement)
        connection.run(_WRITE_HEADER)
        connection.run(f"PRAGMA user_version = {version}")

    def _is_unmarked_backup(self, connection: Connection) -> bool:
        """A backup of format 1 or 2 has neither a log nor a stamp, until it is first opened.

        Nor has a new database, but that is empty.
        """
        if cast(_Connection, connection).has_log or wal.stamp_of(self.path) >= wal.LEAST_STAMP:
            return False
        return bool(connection.run("SELECT 1 FROM surveys UNION ALL SELECT 1 FROM tokens LIMIT 1"))

    def is_backup(self) -> bool:
        with self.reading() as connection:
            return _BACKUP_MARK in cast(_Connection, connection).file.view_names()

    def check_space(self) -> None:
        """With so small a cache the pages go to the log, where the next commit overwrites them."""
        with self.writing() as connection, cast(_Connection, connection).using(cache_size=1):
            connection.run("SAVEPOINT trial")
            connection.run("INSERT INTO scripts VALUES ('', ?)", " " * TRIAL_BYTES)
            connection.run("ROLLBACK TO trial")

    def prepare(self) -> None:
        """WAL lets readers and the writer work at once. A backup comes without it.

        A collector also stamps the file afresh if it is alone, and so tells it from older copies.
        """
        with self._outside_transaction() as connection:
            if not connection.has_log:
                with self._lock.acquire():
                    self._start_log(connection)
            elif self._restamp:
                with suppress(TimeoutError), self._lock.acquire(timeout=0):
                    with suppress(sqlite3.OperationalError), connection.without_waiting():
                        connection.file.disable_wal()
                    self._start_log(connection)

    def _start_log(self, connection: _Connection) -> None:
        """The stamp changes only while there is no log, so a file and its own log always agree."""
        connection.file.table_names()  # Reading shows whether another process has been quicker.
        if connection.file.journal_mode != "wal":
            connection.run(f"PRAGMA schema_version = {wal.new_stamp()}")
            connection.file.enable_wal()
        [(self._stamp,)] = connection.run("PRAGMA schema_version")

    def rewrite(self, numbers: Sequence[int], unchanged: Sequence[str]) -> bool:
        """VACUUM rewrites everything, through a temporary copy beside the file and the log."""
        with self._outside_transaction() as connection, self._lock.acquire_for_long():
            [(size,)] = connection.run(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
            if shutil.disk_usage(self.path.parent).free < 2 * size:
                raise OSError("its disk has no room to rebuild it")
            with connection.using(temp_store="FILE", temp_store_directory=str(self.path.parent)):
                connection.file.vacuum()
        return True

    def has_readers(self) -> bool:
        with self._outside_transaction() as connection, self._lock.acquire():
            self._begin_log(connection)  # Or a reader that came to an empty log would not show.
            return not _empty_log(connection)

    def purge(self, *, collecting: bool) -> bool:
        with self._outside_transaction() as connection, self._lock.acquire_for_long():
            return _empty_log(connection)

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        """A view that no other process shares. Refused while a collector has the file open."""
        self.close()
        with self.borrowed() as connection:
            connection.run("PRAGMA locking_mode = EXCLUSIVE")
            try:
                connection.run("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                raise Refusal(f"{self.name} is in use. Stop its collector first.") from None
            yield connection
        self.close()


def mark_as_backup(connection: Connection, is_backup: bool) -> None:
    connection.run(f"DROP VIEW IF EXISTS {_BACKUP_MARK}")
    if is_backup:
        connection.run(f"CREATE VIEW {_BACKUP_MARK} AS SELECT 1")


def _empty_log(connection: _Connection) -> bool:
    """Move the log's pages into the file. False if a reader still needs the ones they replace."""
    with connection.without_waiting():
        [result] = connection.file.query("PRAGMA wal_checkpoint(TRUNCATE)")
    return not result["busy"]
