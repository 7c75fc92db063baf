"""`twocoin invite`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path

import click

from client.errors import Refusal
from collector import inviting
from collector.cli.common import db_option, emit, format_option_for, named_values, say, warn
from collector.store import Store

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
@click.option("--output", type=click.Path(path_type=Path), help="A new file to write to.")
@db_option
@format_option_for("csv")
def invite(
    id: str,
    people: str | None,
    count: int | None,
    groups: dict[str, str],
    public_url: str,
    output: Path | None,
    db: str,
    form: str,
) -> None:
    """Make single-use links, as a file for mail merge: your columns, and `link`.

    Columns named after the survey's groups give each person's labels. Only hashes of the codes are
    stored, so keep the file for reminders: it cannot be made again.
    """
    with Store(db) as store, _printing_to(output) if output else nullcontext():
        invited = inviting.invite(store, id, public_url, count=count, people=people, groups=groups)
        emit(invited.rows, form)
    say(f"Made {len(invited.rows):,} invitations.", *invited.notes)
    if public_url == _THIS_MACHINE:
        warn([f"The links start with {_THIS_MACHINE}, which only this machine can open."])
    warn(invited.warnings)


@contextmanager
def _printing_to(path: Path) -> Iterator[None]:
    """The file is made first, so that no code is issued with nowhere to go."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise Refusal(f"{path} already exists, and links in it could not be made again.") from None
    try:
        with open(descriptor, "w", encoding="utf-8") as file, redirect_stdout(file):
            yield
    except Refusal:
        path.unlink()
        raise
