"""`twocoin dodging`: people who always say "no"."""

from typing import Any, get_args

import click

import estimator
from client.errors import Refusal
from collector.cli.data import Reader, analysis_options, check_input, count_options
from collector.cli.designs import EPILOG, Designs
from collector.cli.options import Output, request_options
from collector.cli.sampling import PlanColumns
from estimator.analysis.dodging import ASSUMED, Model
from estimator.analysis.request import Request
from estimator.data.responses import COUNTED, Responses


@click.command(epilog=EPILOG)
@click.argument("file", required=False)
@click.option("--column", metavar="COLUMN", help="The noisy answers.")
@click.option(
    "--assume",
    type=float,
    multiple=True,
    metavar="SHARE",
    help=f"A share who always say no. [default: {', '.join(f'{x:g}' for x in ASSUMED)}]",
)
@click.option(
    "--model",
    type=click.Choice(get_args(Model)),
    default="noncompliance",
    show_default=True,
    help="Whether their no overrules the coins, or goes through them as on twocoin's own page.",
)
@click.option("--by", metavar="COLUMN", help="Each row's arm, where two arms had different coins.")
@click.option("--groups", nargs=2, metavar="FIRST SECOND", help="The two arms, in order.")
@count_options
@request_options(Request, "level")
@analysis_options
def dodging(
    file: str | None,
    column: str,
    assume: tuple[float, ...],
    model: Model,
    by: str | None,
    groups: tuple[str, str] | None,
    counts: tuple[tuple[int, ...], tuple[int, ...]],
    designs: Designs,
    plan: PlanColumns,
    source: Reader,
    output: Output,
    request: dict[str, Any],
) -> None:
    """Show how the estimate moves if some people always say no; from two arms, estimate how many.

    \b
    twocoin dodging --count 300 --n 1000 --truth 0.6 --yes 0.5 --assume 0.1
    twocoin dodging arms.csv --column q --by arm --groups a b --truth 0.6 --yes 0.9 --yes 0.1
    """
    check_input(file, counts, {"--column": column}, by, groups, plan, source)
    count, n = counts
    arms = bool(by) if file else (len(count), len(n)) != (1, 1)
    if (arms and (assume or model != "noncompliance")) or (groups and not by):
        raise Refusal("Two arms need --by or two counts, and take no --assume or --model.")
    if file:
        responses = source.load(file, designs, plan, [column], by=by, groups=groups)
    elif arms:
        responses = Responses.from_counts(count, n, designs.of_two(None, None, [False, True]))
    else:
        responses = Responses.from_counts(count[0], n[0], designs.design(None))
    if arms:
        output.show(estimator.dodgers(responses, by=by or COUNTED, groups=groups, **request))
    else:
        assumed = assume or ASSUMED
        output.show(estimator.sensitivity(responses, dodging=assumed, model=model, **request))
