"""`twocoin token`."""

from dataclasses import asdict, fields

import click

from collector.cli.common import db_option, emit, format_option, say
from collector.store import Store, Token


@click.group()
def token() -> None:
    """Create, list and revoke researchers' tokens."""


@token.command()
@click.option("--name", default="", help="Who or what the token is for.")
@click.option("--read-only", is_flag=True, help="It can read results, and change nothing.")
@click.option("--survey", metavar="ID", help="It works for this survey alone.")
@db_option
def create(name: str, read_only: bool, survey: str | None, db: str) -> None:
    """Print a new token. It is stored as a hash, so it cannot be shown again."""
    with Store(db, create=True) as store:
        click.echo(store.tokens.create(name, read_only=read_only, survey=survey))


@token.command("list")
@db_option
@format_option
def list_tokens(db: str, form: str) -> None:
    """Show every token's id and what it may do."""
    with Store(db) as store:
        rows = [asdict(each) for each in store.tokens.all()]
    emit(rows, form, [field.name for field in fields(Token)])


@token.command()
@click.argument("which", metavar="ID|TOKEN")
@db_option
def revoke(which: str, db: str) -> None:
    """Make a token useless, and end its dashboard sessions."""
    with Store(db) as store:
        store.tokens.revoke(which)
    say("Revoked.")
