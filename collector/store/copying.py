"""Backups, and moving between databases. Every copy is in key order, whatever order reports had."""

import os
import tempfile
from pathlib import Path

from client.errors import Refusal
from collector.store import Store
from collector.store.database import Connection
from collector.store.schema import KEYS
from collector.store.sqlite import SQLite


def back_up(store: Store, path: Path) -> None:
    """Write one moment of the store to a new SQLite file, while it goes on collecting."""
    if path.exists():
        raise Refusal(f"{path} already exists. A backup never replaces a file.")
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        partial = Path(folder, "backup")
        if isinstance(store.database, SQLite):
            store.database.copy_to(partial)
        else:
            with Store(partial, create=True) as copy, store.database.reading() as source:
                _copy(source, copy)
        partial.chmod(0o600)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.rename(path)


def transfer(store: Store, target: Store) -> None:
    """Copy a SQLite store into an empty one, all or nothing.

    Refused while a collector has it open, as reports that came after the copy would be left behind.
    """
    if not isinstance(store.database, SQLite):
        raise Refusal("Only a SQLite file can be transferred. `twocoin backup` makes one.")
    with store.database.alone() as source:
        _copy(source, target)


def _copy(source: Connection, target: Store) -> None:
    with target.database.writing() as connection:
        if any(connection.run(f"SELECT 1 FROM {table} LIMIT 1") for table in KEYS):
            raise Refusal(f"The database {target.database.name} is not empty. Nothing was copied.")
        for table, key in KEYS.items():
            connection.insert(table, source.stream(f"SELECT * FROM {table} ORDER BY {key}"))
