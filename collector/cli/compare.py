"""`twocoin compare` and `twocoin correlate`: how a noisy answer goes with something else."""

from typing import Any

import click

import estimator
from client.errors import Refusal
from collector.cli.data import Reader, analysis_options, check_input, count_options
from collector.cli.designs import EPILOG, Designs
from collector.cli.options import Output, request_options
from collector.cli.sampling import PlanColumns
from estimator.analysis.request import Request
from estimator.data.responses import COUNTED, Responses


@click.command(epilog=EPILOG)
@click.argument("file", required=False)
@click.option("--column", metavar="COLUMN", help="The noisy answers.")
@click.option("--by", metavar="COLUMN", help="Each row's group or wave.")
@click.option("--groups", nargs=2, metavar="FIRST SECOND", help="The two groups, in order.")
@count_options
@request_options(Request, "level")
@analysis_options
def compare(
    file: str | None,
    column: str,
    by: str,
    groups: tuple[str, str] | None,
    counts: tuple[tuple[int, ...], tuple[int, ...]],
    designs: Designs,
    plan: PlanColumns,
    source: Reader,
    output: Output,
    request: dict[str, Any],
) -> None:
    """Estimate and test the difference between two groups or waves: the first minus the second.

    \b
    twocoin compare --count 412 --n 1000 --count 350 --n 1000 --truth 0.6 --yes 0.5
    twocoin compare answers.csv --column cheated --by wave --truth 0.6 --yes 0.5
    """
    check_input(file, counts, {"--column": column, "--by": by}, groups, plan, source)
    if file is None:
        both = designs.of_two(None, None, [False, True])
        responses, by = Responses.from_counts(*counts, both), COUNTED
    else:
        responses = source.load(file, designs, plan, [column], by=by, groups=groups)
    output.show(estimator.compare(responses, by=by, groups=groups, **request))


@click.command(epilog=EPILOG)
@click.argument("file")
@click.option(
    "--column", "columns", multiple=True, metavar="COLUMN", help="Noisy answers: give one or two."
)
@click.option("--with", "ordinary", metavar="COLUMN", help="Ordinary numbers, beside one --column.")
@request_options(Request, "level")
@analysis_options
def correlate(
    file: str,
    columns: tuple[str, ...],
    ordinary: str | None,
    designs: Designs,
    plan: PlanColumns,
    source: Reader,
    output: Output,
    request: dict[str, Any],
) -> None:
    """Estimate the correlation of a true answer with a number, or with another true answer.

    \b
    twocoin correlate answers.csv --column cheated --with age --truth 0.6 --yes 0.5
    twocoin correlate export.csv --column cheated --column copied --survey campus.toml
    """
    names = [*columns, *filter(None, [ordinary])]
    if len(set(names)) != 2 or len(names) != 2:
        raise Refusal("Give two different columns: --column twice, or --column and --with.")
    responses = source.load(file, designs, plan, columns, covariates=names[len(columns) :])
    first, second = [*(str(each.name) for each in responses.answers), *names[len(columns) :]]
    output.show(estimator.correlate(first, responses, second, **request))
