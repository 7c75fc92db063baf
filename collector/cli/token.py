"""`twocoin token`."""

from typing import Any

import click

from collector.cli.common import db_option, emit, format_option, say
from collector.store import Store
from collector.store.tokens import TOKEN_COLUMNS, Access


@click.group()
def token() -> None:
    """Create, list and revoke tokens for researchers and viewers."""


@token.command()
@click.option("--name", default="", help="Who or what the token is for.")
@click.option("--editor", is_flag=True, help="It can read and change one survey. Needs --survey.")
@click.option("--analyst", is_flag=True, help="It can analyse and export, and change nothing.")
@click.option("--read-only", is_flag=True, help="It is a viewer, and reads only shared results.")
@click.option("--survey", metavar="ID", help="It works for this survey alone.")
@click.option("--label", metavar="NAME=LABEL", help="The viewer sees this label and everyone.")
@db_option
def create(name: str, db: str, **options: Any) -> None:
    """Print a new token, which cannot be shown again. Without options it is an owner's.

    \b
    twocoin token create --analyst --survey campus
    twocoin token create --read-only --survey climate --label team=North
    """
    access = Access.from_options(**options)
    with Store(db, create=True) as store:
        click.echo(store.tokens.create(name, **options))
    say(access.in_words)


@token.command("list")
@db_option
@format_option
def list_tokens(db: str, form: str) -> None:
    """Show every token's id and what it may do."""
    with Store(db) as store:
        rows = [each.row() for each in store.tokens.all()]
    emit(rows, form, TOKEN_COLUMNS)


@token.command()
@click.argument("which", metavar="ID|TOKEN")
@db_option
def revoke(which: str, db: str) -> None:
    """Make a token useless, and end its dashboard sessions."""
    with Store(db) as store:
        store.tokens.revoke(which)
    say("Revoked.")
