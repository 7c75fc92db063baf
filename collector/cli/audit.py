"""`twocoin audit`."""

import click

from client.errors import Refusal
from client.surveyfile.reading import load_survey
from collector.cli.common import emit, format_option
from collector.cli.planning import explain, progress, seed_option
from estimator import audit as auditing


@click.command()
@click.argument("file", metavar="SURVEY.toml")
@click.option(
    "--trials",
    type=int,
    help="People in each of the two rounds. More give a tighter bound.  [default: up to 200000]",
)
@seed_option
@format_option
def audit(file: str, trials: int | None, seed: int | None, form: str) -> None:
    """Measure a survey's privacy from real reports, and fail if a claim is broken.

    A guesser tries to tell neighbouring true answers apart from the reports as they are sent.
    `measured_epsilon` is a lower confidence bound: it must not exceed `epsilon`.
    """
    found = auditing.audit(
        load_survey(file), trials=trials, seed=seed, progress=progress("Auditing")
    )
    emit(found.rows(), form)
    if found.broken:
        raise Refusal("\n".join(["The reports reveal more than is stated.", *found.broken]))
    explain(found.notes)
