"""The default database: one SQLite file, private to its owner."""

import os
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import sqlite_utils

from client.errors import Refusal
from collector.store.database import PATIENCE, Connection, Database, Record
from collector.store.errors import NotFound

_APPLICATION_ID = int.from_bytes(b"2coi")

# Each receipt lands on a random page, which is written whole, so small pages save a third of a
# commit's time. On macOS only fullfsync reaches the disk itself.
_SETTINGS = "PRAGMA page_size = 1024; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"


class _Connection(Connection):
    def __init__(self, path: Path) -> None:
        raw = sqlite3.connect(
            f"{path.as_uri()}?mode=rw",
            uri=True,
            timeout=PATIENCE,
            isolation_level=None,
            check_same_thread=False,
        )
        self._db = sqlite_utils.Database(raw, execute_plugins=False)
        self._db.executescript(_SETTINGS)

    def run(self, sql: str, *values: Any) -> list[Record]:
        return self._db.execute(sql, values).fetchall()

    def stream(self, sql: str, *values: Any) -> Iterator[Record]:
        return self._db.execute(sql, values)

    def close(self) -> None:
        self._db.close()


class SQLite(Database):
    def __init__(self, path: str | Path, *, create: bool) -> None:
        super().__init__()
        self.name, self.path = str(path), Path(path).resolve()
        if create:
            # Never opened if it exists: closing any descriptor drops SQLite's locks on a file.
            with suppress(FileExistsError):
                os.close(os.open(self.path, os.O_CREAT | os.O_EXCL, 0o600))
        if not self.path.is_file():
            raise NotFound(f"There is no database at {path}. Name one with --db or TWOCOIN_DB.")

    def connect(self) -> Connection:
        return _Connection(self.path)

    def is_outage(self, error: Exception) -> bool:
        return type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError, OSError)

    @contextmanager
    def begin(self, connection: Connection, *, write: bool) -> Iterator[None]:
        with self._turn() if write else nullcontext():
            connection.run("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """Writers queue on a file lock, because SQLite's own sleep-and-retry can starve one."""
        descriptor = os.open(f"{self.path}-lock", os.O_CREAT | os.O_RDONLY, 0o600)
        try:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def version(self, connection: Connection) -> int:
        [(application, version, tables)] = connection.run(
            "SELECT *, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if tables and application != _APPLICATION_ID:
            raise Refusal(f"{self.name} belongs to another program. It was left untouched.")
        return int(version)

    def migrate(self, connection: Connection, statements: Sequence[str], version: int) -> None:
        self.path.chmod(0o600)
        for statement in statements:
            table = statement.startswith("CREATE TABLE")
            # A rowid would number the rows in the order that they came.
            connection.run(f"{statement} STRICT, WITHOUT ROWID" if table else statement)
        connection.run(f"PRAGMA application_id = {_APPLICATION_ID}")
        connection.run(f"PRAGMA user_version = {version}")

    def prepare(self) -> None:
        """WAL lets readers and the writer work at once. A backup comes without it."""
        with self.borrowed() as connection:
            if connection.run("PRAGMA journal_mode") != [("wal",)]:
                with self._turn():
                    connection.run("PRAGMA journal_mode = WAL")

    def rebuild(self) -> bool:
        with self.borrowed() as connection, self._turn():
            connection.run("VACUUM")
            [(busy, *_)] = connection.run("PRAGMA wal_checkpoint(TRUNCATE)")
        return not busy

    def retire(self) -> None:
        self.rebuild()

    def copy_to(self, path: Path) -> None:
        """A consistent copy, in key order, made without holding up the writer."""
        with self.borrowed() as connection:
            connection.run("VACUUM INTO ?", str(path))

    @contextmanager
    def alone(self) -> Iterator[Connection]:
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
