"""`twocoin audit`."""

import click

from client.errors import Refusal
from collector.cli.common import db_option, emit, format_option
from collector.cli.planning import explain, seed_option
from collector.cli.progress import progress
from collector.cli.sources import find_file
from estimator import audit as auditing


@click.command()
@click.argument("file", metavar="SURVEY.toml|ID")
@click.option(
    "--trials",
    type=int,
    help="People to test each answer on. More give a tighter bound.  [default: up to 200000]",
)
@seed_option
@db_option
@format_option
def audit(file: str, trials: int | None, seed: int | None, db: str, form: str) -> None:
    """Measure a survey's privacy from real responses, and fail if a claim is broken.

    A guesser tries to tell neighbouring true answers apart from the responses as they are sent.
    `measured_epsilon` is a lower confidence bound: it must not exceed `epsilon`.
    """
    found = auditing.audit(
        find_file(file, db), trials=trials, seed=seed, progress=progress("Auditing")
    )
    emit(found.rows(), form)
    if found.broken:
        raise Refusal("\n".join(["The responses reveal more than is stated.", *found.broken]))
    explain(found.notes)
