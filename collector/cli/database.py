"""`twocoin backup`, `twocoin restore` and `twocoin transfer`."""

from pathlib import Path

import click

from client.errors import Refusal
from collector.cli.common import db_option, say
from collector.cli.endings import output_format
from collector.store import Store, backups
from collector.store.restoring import restoring


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@db_option
def backup(file: Path, db: str) -> None:
    """Copy the database to a new SQLite file, while it goes on collecting.

    It holds every response. `twocoin restore` makes it a working database again.
    """
    output_format(file, dict.fromkeys([".db", ".sqlite", ".sqlite3"], "sqlite"))
    with Store(db) as store:
        backups.back_up(store, file)
    say(f"Wrote {file}.")


@click.command()
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--revive",
    multiple=True,
    metavar="NAME",
    help="Bring back a listed survey, token or batch after all, or `all` of them.",
)
@click.option("--dry-run", is_flag=True, help="List what would happen, and change nothing.")
@click.option("--yes", is_flag=True, help="Do not ask before losing what came after the backup.")
@db_option
def restore(backup: Path, revive: tuple[str, ...], dry_run: bool, yes: bool, db: str) -> None:
    """Make the database what a backup holds. Stop its collectors first.

    What has since been revoked, closed, deleted or charged stays so, and is listed.
    """
    with restoring(backup, db, revive) as plan:
        found = plan.differences
        held = [f"{line} To bring it back: --revive {name}" for name, line in found.held.items()]
        say(*held, *found.notes, *found.lost)
        if dry_run:
            return
        if found.lost and not (yes or _agrees()):
            raise Refusal("Nothing was restored. To accept the loss without being asked: --yes")
        erased = plan.apply()
    say(f"Restored {backup}.")
    if not erased:
        say("The rows that it replaced are erased once others stop reading.")


def _agrees() -> bool:
    try:
        return click.confirm("Restore all the same?", err=True)
    except click.Abort:
        return False


@click.command()
@click.argument("target", metavar="postgresql://...")
@db_option
def transfer(target: str, db: str) -> None:
    """Copy a SQLite database, whose collector has stopped, into an empty PostgreSQL one."""
    if "://" not in target:
        raise Refusal(
            "The target must be a postgresql:// URL. To copy to a file, use `twocoin backup`."
        )
    with Store(db) as store, Store(target) as other:
        backups.transfer(store, other)
        say(f"Copied {db} to the database {other.database.name}. Serve from there from now on.")
