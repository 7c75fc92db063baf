"""`results` and `export`: what a collected survey found."""

from pathlib import Path
from typing import Any

import click

from client.errors import Refusal
from collector.cli.common import db_option, say, warn, write_output, written
from collector.cli.options import Output, output_options, request_options
from collector.findings import StoredRequest, findings, select
from collector.screening import Screening
from collector.store import Store

_TEXTS = (".csv", ".json", ".txt")
_FORMS = {".json": "json", ".db": "sqlite", ".sqlite": "sqlite", ".sqlite3": "sqlite"}


@click.command()
@click.argument("id")
@request_options(StoredRequest)
@output_options
@db_option
def results(id: str, output: Output, db: str, request: dict[str, Any]) -> None:
    """Estimate the true shares and means of survey ID, or compare its arms or waves.

    ID may also name an experiment or a series.
    """
    with Store(db) as store:
        found = findings(store, id, **request)
    output.show(found)


@click.command()
@click.argument("id")
@request_options(StoredRequest, "arms", "waves", "busy")
@click.option("--codebook", is_flag=True, help="Write what each column holds, and no reports.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "csv", "sqlite"]),
    help="sqlite holds the reports and their codebook.  [default: by the file's ending, or csv]",
)
@click.option("--output", default="-", metavar="FILE", help="Write this file, not standard output.")
@db_option
def export(
    id: str, codebook: bool, form: str | None, output: str, db: str, request: dict[str, Any]
) -> None:
    """Write the noisy reports of survey ID, one a row, sorted so that arrival order is lost."""
    from collector.export import export_database, export_lines
    from collector.export.columns import entries

    form = form or _FORMS.get(Path(output).suffix.lower(), "csv")
    if form == "sqlite" and output == "-":
        raise Refusal("A SQLite file needs a name. Give --output FILE.db.")
    if form == "sqlite" and codebook:
        raise Refusal("A SQLite file holds the reports too, with its codebook. Omit --codebook.")
    with Store(db) as store:
        selection = select(store, id, arms=request["arms"], waves=request["waves"])
        if form == "sqlite":
            export_database(store, id, output, **request)
        elif codebook:
            write_output(output, [written(entries(selection), form)], _TEXTS, source=db)
        else:
            write_output(output, export_lines(store, id, form, **request), _TEXTS, source=db)
        for stored in () if codebook else selection.surveys:
            screening = Screening(store, stored, request["busy"])
            if screening.left_out:
                warn([screening.omission])
    if output != "-":
        say(f"Wrote {output}.")
