"""`twocoin report`: one HTML page on a collected survey, or on a data file."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from client.errors import Refusal
from collector.cli.common import db_option, named_values, say, write_output
from collector.cli.data import Reader, source_options
from collector.cli.designs import SAME_COINS, Designs
from collector.cli.options import request_options, wave_option
from collector.cli.regress import fit_file
from collector.cli.sampling import PlanColumns, plan_options
from collector.findings import StoredRequest
from collector.models import regress_stored
from collector.report import html_report
from collector.store import Store
from estimator.analysis.waves import Waves
from estimator.output.result import Result

_WEIGHTING = ("population", "rake", "trim")
"""A request and a file's plan both have these options."""


@click.command()
@click.argument("id", metavar="ID|FILE")
@click.option(
    "--question", "questions", multiple=True, metavar="ID", help="Show only these, in this order."
)
@click.option(
    "--model",
    "formulas",
    multiple=True,
    metavar="FORMULA",
    help="Add this regression. Repeat it for more.",
)
@request_options(StoredRequest, without=_WEIGHTING)
@click.option("--survey", metavar="FILE", help="The survey file of a data FILE.")
@click.option(
    "--field",
    "fields",
    multiple=True,
    callback=named_values,
    metavar="QUESTION=COLUMN",
    help="What a host's form calls a question's column, or twocoin_design's.",
)
@click.option("--same-coins", is_flag=True, help=SAME_COINS.help)
@wave_option
@plan_options
@source_options
@click.option(
    "--output", metavar="FILE", help="Where to write it; - is standard output.  [default: ID.html]"
)
@db_option
def report(
    id: str,
    questions: tuple[str, ...],
    formulas: tuple[str, ...],
    survey: str | None,
    fields: dict[str, str],
    wave: str | None,
    plan: PlanColumns,
    source: Reader,
    output: str | None,
    db: str,
    same_coins: bool,
    request: dict[str, Any],
) -> None:
    """Write an HTML report: a page of findings, then plots, tables and a methods paragraph.

    \b
    twocoin report wellbeing --by site
    twocoin report export.csv --survey wellbeing.toml --question cheated
    """
    level, models = request["level"], dict[str, Result]()
    if survey:
        if any([request.pop("arms"), request.pop("waves"), request.pop("busy")]):
            raise Refusal("--arms, --waves and --busy are for a collected survey, not for a file.")
        designs = Designs({}, (survey,), (), fields, db, same_coins)
        asked, by = designs.loaded[0], request["by"]
        columns = [asked.question(each).id for each in questions or asked.columns]
        if (splitting := (by or "").partition(".")[0]) in asked.columns:
            columns, by = [*columns, splitting], None
        responses = source.load(id, designs, plan, list(dict.fromkeys(columns)), by=by, wave=wave)
        models = {text: fit_file(id, text, designs, plan, source, level=level) for text in formulas}
        study = Waves.split(responses, wave) if wave else responses
        page = html_report(study, questions=questions, models=models, **request)
        name, read = asked.id, id
    else:
        if Path(id).suffix or fields or wave or any(vars(source).values()):
            raise Refusal("A report on a data file needs its survey file: give --survey.")
        if plan.inclusion or plan.keywords.keys() - set(_WEIGHTING):
            raise Refusal("A collected survey takes its sampling plan from its own survey file.")
        request |= {key: plan.keywords.get(key) for key in _WEIGHTING}
        if formulas and any(request[key] for key in (*_WEIGHTING, "arms", "waves", "anytime")):
            raise Refusal("A model is of one survey under its declared plan, with fixed intervals.")
        with Store(db) as store:
            fit = partial(regress_stored, store, id, level=level, busy=request["busy"])
            models = {text: fit(text) for text in formulas}
            page = html_report(store, id, questions=questions, models=models, **request)
        name, read = id, db
    output = output or f"{name}.html"
    write_output(output, [page], [".html", ".htm"], source=read)
    if output != "-":
        say(f"Wrote {output}.")
