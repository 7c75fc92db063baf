"""`results` and `export`: what a collected survey found."""

from typing import Any

import click

from client.errors import Refusal
from collector.cli.common import db_option, say, warn, write_output, written
from collector.cli.endings import output_format
from collector.cli.options import Output, output_options, request_options
from collector.findings import StoredRequest, findings, select
from collector.screening import Screening
from collector.store import Store

_TEXTS = {".csv": "csv", ".json": "json"}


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
@click.option("--codebook", is_flag=True, help="Write what each column holds, and no responses.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "json", "csv", "xlsx", "dta", "sav", "zip", "sqlite"]),
    help="zip is a replication package.  [default: by the file's ending, or csv]",
)
@click.option("--output", default="-", metavar="FILE", help="Write this file, not standard output.")
@db_option
def export(
    id: str, codebook: bool, form: str | None, output: str, db: str, request: dict[str, Any]
) -> None:
    """Write the noisy responses to survey ID, one a row, sorted so that arrival order is lost.

    \b
    twocoin export wellbeing --output noisy.csv
    twocoin export wellbeing --output noisy.dta     # or .xlsx, .sav or .db
    twocoin export wellbeing --output package.zip   # for a reviewer
    """
    from collector.export import export_file, export_lines
    from collector.export.columns import entries
    from collector.export.files import ENDINGS, WRITERS

    form = output_format(output, _TEXTS if codebook else _TEXTS | ENDINGS, form)
    if form in WRITERS and codebook:
        raise Refusal(f"The format {form} holds the responses too. Omit --codebook.")
    if form in WRITERS and output == "-":
        raise Refusal(f"The format {form} needs a name for its file. Give --output FILE.{form}.")
    with Store(db) as store:
        selection = select(store, id, arms=request["arms"], waves=request["waves"])
        texts = [*_TEXTS, ".txt"]
        if form in WRITERS:
            export_file(store, id, output, form, **request)
        elif codebook:
            write_output(output, [written(entries(selection), form)], texts, source=db)
        else:
            write_output(output, export_lines(store, id, form, **request), texts, source=db)
        for stored in () if codebook else selection.surveys:
            screening = Screening(store, stored, request["busy"])
            if screening.left_out:
                warn([screening.omission])
        warn([] if codebook else selection.export_warnings)
    if output != "-":
        say(f"Wrote {output}.")
