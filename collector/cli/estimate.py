"""`twocoin estimate`: true shares from counts, or from the columns of a data file."""

from typing import Any

import click

import estimator
from client.errors import Refusal
from collector.cli.data import Reader, analysis_options, check_input, count_options
from collector.cli.designs import EPILOG, Designs
from collector.cli.options import Output, pairs, request_options, wave_option
from collector.cli.sampling import PlanColumns
from estimator.analysis.request import Request
from estimator.data.responses import Responses


@click.command(epilog=EPILOG)
@click.argument("file", required=False)
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="COLUMN",
    help="Noisy answers. Repeat it for several.",
)
@count_options
@click.option(
    "--forced",
    multiple=True,
    metavar="OPTION=P",
    help="Several options: the chance that this one replaces the true answer. "
    "Give it, and any --count, once for each option.",
)
@wave_option
@request_options(Request, without=["population", "rake", "trim"])
@analysis_options
def estimate(
    file: str | None,
    columns: tuple[str, ...],
    counts: tuple[tuple[int, ...], tuple[int, ...]],
    designs: Designs,
    forced: tuple[str, ...],
    wave: str | None,
    plan: PlanColumns,
    source: Reader,
    output: Output,
    request: dict[str, Any],
) -> None:
    """Estimate a true share from counts, or from a column of FILE (CSV, Excel, Stata or SPSS).

    \b
    twocoin estimate --count 412 --n 1000 --truth 0.6 --yes 0.5
    twocoin estimate answers.csv --column cheated --truth 2/3 --yes 0.5 --by site
    twocoin estimate export.csv --survey campus.toml
    """
    if file and designs.survey and not columns:
        columns = designs.questions or tuple(designs.survey.columns)
    by = request["by"]
    check_input(file, counts, {"--column": columns}, by, wave, designs.fields, plan, source)
    if forced and (designs.typed or designs.surveys):
        raise Refusal("--forced is a whole design: give no other beside it.")
    chances = pairs(forced, "--forced")
    if file is None:
        responses = _from_counts(*counts, designs, chances)
    else:
        answers, by = designs.splitting(columns, by)
        responses = source.load(file, designs, plan, answers, forced=chances, by=by, wave=wave)
    if wave:
        output.show(estimator.trend(responses, wave=wave, **request))
    else:
        output.show(estimator.estimate(responses, **request))


def _from_counts(
    count: tuple[int, ...], n: tuple[int, ...], designs: Designs, forced: dict[str, str]
) -> Responses:
    if forced:
        if len(count) != len(forced) or n not in ((), (sum(count),)):
            raise Refusal("Give --count once for each --forced, in their order. --n is their sum.")
        return Responses.from_option_counts(dict(zip(forced, count, strict=True)), forced)
    if len(count) != 1 or len(n) != 1:
        raise Refusal("Give --count and --n, once each. For two groups there is `twocoin compare`.")
    return Responses.from_counts(count[0], n[0], designs.design(None))
