"""`twocoin invite`."""

import os
import sys
from contextlib import nullcontext
from dataclasses import asdict, fields
from itertools import chain
from pathlib import Path

import click

from client.errors import Refusal, counted
from collector import inviting
from collector.cli.common import db_option, emit, named_values, say, warn, written
from collector.cli.endings import output_format
from collector.cli.progress import make_way
from collector.store import Store
from collector.store.batches import Batch
from collector.store.files import new_file

_THIS_MACHINE = "http://127.0.0.1:8000"


@click.command()
@click.argument("id")
@click.argument("people", required=False, metavar="[PEOPLE.csv]")
@click.option("--count", type=int, help="How many links to make, in place of a file of people.")
@click.option(
    "--group",
    "groups",
    multiple=True,
    callback=named_values,
    metavar="NAME=LABEL",
    help="A label for all these people, in place of a column.",
)
@click.option(
    "--public-url",
    envvar="TWOCOIN_PUBLIC_URL",
    show_envvar=True,
    default=_THIS_MACHINE,
    show_default=True,
    metavar="URL",
    help="Where people reach the collector.",
)
@click.option("--encoding", metavar="NAME", help="The encoding of PEOPLE.csv, such as cp1252.")
@click.option("--output", type=click.Path(path_type=Path), help="A new file to write to.")
@click.option("--arms", is_flag=True, help="Let the survey's id stand for its whole experiment.")
@click.option("--list", "listing", is_flag=True, help="List the batches, and make none.")
@click.option("--revoke", metavar="BATCH", help="Stop this batch's links from working.")
@db_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "csv"]),
    help="How to write the rows.  [default: by the file's ending, or csv]",
)
def invite(
    id: str,
    people: str | None,
    count: int | None,
    groups: dict[str, str],
    public_url: str,
    encoding: str | None,
    output: Path | None,
    arms: bool,
    listing: bool,
    revoke: str | None,
    db: str,
    form: str | None,
) -> None:
    """Make a batch of single-use links, as a file for mail merge: your columns, and `link`.

    ID is a survey, or an experiment, whose links let each device draw its arm. Columns named after
    the groups give each person's labels. Only hashes of the codes are stored, so keep the file for
    reminders: it cannot be made again.
    """
    form = output_format(output or "-", {".csv": "csv", ".json": "json"}, form)
    with Store(db) as store:
        if listing or revoke is not None:
            if people or count is not None or groups or output:
                raise Refusal("--list and --revoke make no links. Give them only the id.")
            return _manage(store, id, arms, listing, revoke, form)
        if output and output.exists():
            raise Refusal(f"{output} already exists, and links in it could not be made again.")
        mailing = inviting.prepare(
            store,
            id,
            public_url,
            count=count,
            people=people,
            encoding=encoding,
            groups=groups,
            arms=arms,
        )
        number = _make(store, mailing, output, form)
    many = counted(len(mailing.people), "invitation")
    say(f"Made {many}, as batch {number}.", *mailing.notes_once_made)
    if public_url == _THIS_MACHINE:
        warn([f"The links start with {_THIS_MACHINE}, which only this machine can open."])
    warn(mailing.warnings)


def _make(store: Store, mailing: inviting.Mailing, output: Path | None, form: str) -> int:
    """The file gets its name last, so that none is ever left with links that do not work."""
    made = None
    try:
        with new_file(output) if output else nullcontext() as partial:
            with inviting.issuing(store, mailing) as number:
                _write(mailing, form, partial)
            made = number
    except (Refusal, OSError):
        if made:  # The name was taken meanwhile, as by the same command run twice.
            store.invitations.revoke(mailing.batch.destination, str(made))
        raise
    return number


def _manage(
    store: Store, id: str, arms: bool, listing: bool, revoke: str | None, form: str
) -> None:
    to = store.invitations.destination(id, arms=arms)
    if revoke is not None:
        store.invitations.revoke(to, revoke)
        say(
            f"Revoked batch {revoke} of {to.name}. Its responses so far still count, and the "
            "open link stays disabled."
        )
    if listing:
        batches = [asdict(batch) for batch in store.invitations.batches(to)]
        emit(batches, form, [field.name for field in fields(Batch)])
        if not to.is_experiment and (whole := store.invitations.experiment_of(to.surveys[0])):
            say(f"The experiment {whole.name} has batches of its own, which --arms lists.")


def _write(mailing: inviting.Mailing, form: str, path: Path | None) -> None:
    """The links are on the disk, or handed to the pipe, before they are activated."""
    lines = mailing.csv() if form == "csv" else chain(mailing.json(), "\n")
    if form == "table":
        lines = iter([written(list(mailing.rows()), form)])
    make_way(sys.stdout)
    with click.open_file(path or "-", "wb") as file:
        file.writelines(map(str.encode, lines))
        file.flush()
        if path:
            os.fsync(file.fileno())
