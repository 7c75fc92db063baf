"""`twocoin report`: one HTML page on a collected survey, or on a data file."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from client.errors import Refusal
from collector.cli.common import db_option, refuse_given, say, typed_options, write_output
from collector.cli.data import Reader, any_given, source_options
from collector.cli.designs import EXPORT_OPTIONS, Designs
from collector.cli.options import bundle, request_options, wave_option
from collector.cli.regress import fit_file
from collector.cli.sampling import PlanColumns, plan_options
from collector.cli.share import write_each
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
@click.option("--each", metavar="NAME", help="Write a page for each label, to the folder --output.")
@click.option("--unweighted", is_flag=True, help="With --each, leave out the sampling plan.")
@request_options(StoredRequest, without=_WEIGHTING)
@click.option("--survey", metavar="FILE", help="The survey file of a data FILE.")
@bundle("exported", dict, *EXPORT_OPTIONS)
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
    each: str | None,
    unweighted: bool,
    survey: str | None,
    exported: dict[str, Any],
    wave: str | None,
    plan: PlanColumns,
    source: Reader,
    output: str | None,
    db: str,
    request: dict[str, Any],
) -> None:
    """Write an HTML report: a page of findings, then plots, tables and a methods paragraph.

    \b
    twocoin report wellbeing --by site
    twocoin report wellbeing --each site --output pages
    twocoin report export.csv --survey wellbeing.toml --question cheated
    """
    if each:
        others = sorted(typed_options().keys() - {"id", "each", "unweighted", "output", "db"})
        refuse_given(others, "does not go with --each, which writes the pages of shared results")
        return write_each(db, id, each, Path(output or id), unweighted=unweighted)
    if unweighted:
        raise Refusal("--unweighted goes with --each.")
    level, models = request["level"], dict[str, Result]()
    if survey:
        if any([request.pop("arms"), request.pop("waves"), request.pop("busy")]):
            raise Refusal("--arms, --waves and --busy are for a collected survey, not for a file.")
        designs = Designs({}, (survey,), (), db=db, **exported)
        asked = designs.loaded[0]
        shown = [asked.question(one).id for one in dict.fromkeys(questions or asked.columns)]
        answers, by = designs.splitting(shown, request["by"])
        responses = source.load(id, designs, plan, answers, by=by, wave=wave)
        models = {text: fit_file(id, text, designs, plan, source, level=level) for text in formulas}
        study = Waves.split(responses, wave) if wave else responses
        page = html_report(study, questions=questions, models=models, **request)
        name, read = asked.id, id
    else:
        if Path(id).suffix or any_given(*exported.values(), wave, source):
            raise Refusal("A report on a data file needs its survey file: give --survey.")
        if plan.inclusion or plan.keywords.keys() - set(_WEIGHTING):
            raise Refusal("A collected survey takes its sampling plan from its own survey file.")
        request |= {key: plan.keywords.get(key) for key in _WEIGHTING}
        if formulas and any(request[key] for key in (*_WEIGHTING, "arms", "waves")):
            raise Refusal("A model is of one survey, under its declared plan.")
        with Store(db) as store:
            fit = partial(regress_stored, store, id, level=level, busy=request["busy"])
            models = {text: fit(text) for text in formulas}
            page = html_report(store, id, questions=questions, models=models, **request)
        name, read = id, db
    output = output or f"{name}.html"
    write_output(output, [page], [".html", ".htm"], source=read)
    if output != "-":
        say(f"Wrote {output}.")
