"""`results`, `export` and `report`: what a collected survey found."""

from collections.abc import Iterable
from typing import Any

import click

from collector.cli.common import (
    db_option,
    emit,
    format_option,
    format_option_for,
    say,
    warn,
    write_output,
)
from collector.findings import findings, read_population, surveys_of
from collector.screening import Busy, Screening
from collector.store import Store


def _sizes(_context: object, _option: object, given: tuple[str, ...]) -> dict[str, float]:
    return read_population(given)


def _shares(_context: object, _option: object, given: str | None) -> list[float]:
    return [click.FLOAT(share) or 0.0 for share in given.split(",")] if given else []


_arms_option = click.option("--arms", is_flag=True, help="Take all the arms of ID's experiment.")
_busy_option = click.option(
    "--busy",
    type=click.Choice(["include", "exclude"]),
    help="Whether to use the reports that an address sent after its first 30. By default they "
    "are left out only if honest coins cannot have made them.",
)


def _finding_options(command: Any) -> Any:
    """The keywords of `findings` that `results` and `report` share."""
    for option in (
        _busy_option,
        _arms_option,
        click.option(
            "--always-no",
            callback=_shares,
            metavar="SHARE[,SHARE...]",
            help='Show each share of yes if this share of people dodge, by always answering "no".',
        ),
        click.option(
            "--population",
            multiple=True,
            callback=_sizes,
            metavar="LABEL=SIZE",
            help="Weight a group's labels to their known sizes. Give it once for each label.",
        ),
        click.option(
            "--difference",
            nargs=2,
            metavar="FIRST SECOND",
            help="Compare two labels of a group, or two arms: the first minus the second.",
        ),
        click.option(
            "--anytime", is_flag=True, help="Intervals that stay valid however often you look."
        ),
        click.option("--level", default=0.95, show_default=True, help="The confidence level."),
        click.option(
            "--by",
            metavar="GROUP|QUESTION",
            help="Split by a group (or GROUP,GROUP), a question, or QUESTION.OPTION.",
        ),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("id")
@_finding_options
@format_option
@db_option
def results(id: str, form: str, db: str, **options: Any) -> None:
    """Estimate the true shares and means of survey ID, or compare the arms of experiment ID."""
    with Store(db) as store:
        found = findings(store, id, **options)
    emit(found.rows, form)
    warn(found.warnings)
    say(*found.notes)


@click.command()
@click.argument("id")
@_arms_option
@_busy_option
@format_option_for("csv")
@click.option("--output", default="-", metavar="FILE", help="Write this file, not standard output.")
@db_option
def export(id: str, form: str, output: str, db: str, arms: bool, busy: Busy | None) -> None:
    """Write the noisy reports of survey ID, one a row, sorted so that arrival order is lost."""
    from collector.export import export_lines

    with Store(db) as store:
        pieces = export_lines(store, id, form, arms=arms, busy=busy)
        for stored in surveys_of(store, id, arms=arms):
            screening = Screening(store, stored, busy)
            if screening.left_out:
                warn([screening.omission])
    _write(pieces, output, [".csv", ".json", ".txt"], db)


@click.command()
@click.argument("id")
@_finding_options
@click.option(
    "--output", metavar="FILE", help="Where to write it; - is standard output.  [default: ID.html]"
)
@db_option
def report(id: str, output: str | None, db: str, **options: Any) -> None:
    """Write an HTML report on survey or experiment ID, with plots and a methods paragraph."""
    from collector.report import html_report

    with Store(db) as store:
        page = html_report(store, id, **options)
    _write([page], output or f"{id}.html", [".html", ".htm"], db)


def _write(pieces: Iterable[str], output: str, suffixes: list[str], db: str) -> None:
    write_output(output, pieces, suffixes, source=db)
    if output != "-":
        say(f"Wrote {output}.")
