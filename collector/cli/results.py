"""`results` and `export`: what a collected survey found."""

from typing import Any

import click

from collector.cli.common import (
    csv_format_option,
    db_option,
    emit,
    format_option,
    say,
    warn,
    write_output,
)
from collector.cli.options import request_options
from collector.findings import StoredRequest, findings, select
from collector.guards.screening import Screening
from collector.store import Store


@click.command()
@click.argument("id")
@request_options(StoredRequest)
@click.option("--plot", metavar="FILE", help="Also draw the intervals, as PNG, SVG or PDF.")
@format_option
@db_option
def results(id: str, plot: str | None, form: str, db: str, request: dict[str, Any]) -> None:
    """Estimate the true shares and means of survey ID, or compare its arms or waves.

    ID may also name an experiment or a series.
    """
    with Store(db) as store:
        found = findings(store, id, **request)
    if plot:
        from estimator.output.plots import save

        save(found.plot(), plot)
    emit(found.rows, form)
    warn(found.warnings)
    say(*found.notes)


@click.command()
@click.argument("id")
@request_options(StoredRequest, "arms", "waves", "busy")
@csv_format_option
@click.option("--output", default="-", metavar="FILE", help="Write this file, not standard output.")
@db_option
def export(id: str, form: str, output: str, db: str, request: dict[str, Any]) -> None:
    """Write the noisy reports of survey ID, one a row, sorted so that arrival order is lost."""
    from collector.export import export_lines

    with Store(db) as store:
        pieces = export_lines(store, id, form, **request)
        for stored in select(store, id, arms=request["arms"], waves=request["waves"]).surveys:
            screening = Screening(store, stored, request["busy"])
            if screening.left_out:
                warn([screening.omission])
    write_output(output, pieces, [".csv", ".json", ".txt"], source=db)
    if output != "-":
        say(f"Wrote {output}.")
