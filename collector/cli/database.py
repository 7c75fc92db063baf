"""`twocoin backup` and `twocoin transfer`."""

from pathlib import Path

import click

from collector.cli.common import db_option, say
from collector.store import Store, copying


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@db_option
def backup(file: Path, db: str) -> None:
    """Copy the database to a new SQLite file, while it goes on collecting.

    The copy is a whole database: to restore it, use it as --db.
    """
    with Store(db) as store:
        copying.back_up(store, file)
    say(f"Wrote {file}.")


@click.command()
@click.argument("target", metavar="postgresql://...")
@db_option
def transfer(target: str, db: str) -> None:
    """Copy a SQLite database, whose collector has stopped, into an empty PostgreSQL one."""
    with Store(db) as store, Store(target) as other:
        copying.transfer(store, other)
        say(f"Copied {db} to the database {other.database.name}. Serve from there from now on.")
