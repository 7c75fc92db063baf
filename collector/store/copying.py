"""Backups, and moving between databases. Every copy is in key order, whatever order reports had."""

from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from client.errors import Refusal
from collector.store import Store, Unavailable, withholding
from collector.store.database import Connection
from collector.store.files import new_file
from collector.store.schema import KEYS, bring_up_to_date
from collector.store.sqlite import SQLite


def back_up(store: Store, path: Path) -> None:
    """Write one moment of the store to a new SQLite file, while it goes on collecting."""
    if path.exists():
        raise Refusal(f"{path} already exists. A backup never replaces a file.")
    with new_file(path) as partial, closing(SQLite(partial, create=False)) as copy:
        bring_up_to_date(copy)
        # A database that cannot be written needs its backup most, and this one then hides more.
        with suppress(Unavailable):
            withholding.show_what_is_safe(store)
        with store.database.reading() as source, copy.writing() as target:
            copy_tables(source, target, withholding.IN_A_BACKUP)


def transfer(store: Store, target: Store) -> None:
    """Copy a SQLite store into an empty one, all or nothing.

    Refused while a collector has it open, as reports that came after the copy would be left behind.
    """
    if not isinstance(store.database, SQLite):
        raise Refusal("Only a SQLite file can be transferred. `twocoin backup` makes one.")
    with store.database.alone() as source, target.database.writing() as connection:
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
