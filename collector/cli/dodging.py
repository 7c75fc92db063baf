"""`twocoin dodging`: people who always report "no"."""

import click

import estimator
from client.errors import Refusal
from collector.cli.common import format_option
from collector.cli.data import (
    Output,
    Plan,
    Source,
    check_input,
    count_options,
    output_options,
    plan_options,
    source_options,
)
from collector.cli.designs import EPILOG, Designs, design_options
from estimator.analysis.dodging import ASSUMED
from estimator.result import Result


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
@click.option("--by", metavar="COLUMN", help="Each row's arm, where two arms had different coins.")
@click.option("--groups", nargs=2, metavar="FIRST SECOND", help="The two arms, in order.")
@count_options
@design_options
@plan_options
@source_options
@output_options
@format_option
def dodging(
    file: str | None,
    column: str,
    assume: tuple[float, ...],
    by: str | None,
    groups: tuple[str, str] | None,
    counts: tuple[tuple[int, ...], tuple[int, ...]],
    designs: Designs,
    plan: Plan,
    source: Source,
    output: Output,
    form: str,
) -> None:
    """Show how the estimate moves if some people always say no; from two arms, estimate how many.

    \b
    twocoin dodging --count 300 --n 1000 --truth 0.6 --yes 0.5 --assume 0.1
    twocoin dodging arms.csv --column q --by arm --groups a b --truth 0.6 --yes 0.9 --yes 0.1
    """
    check_input(file, counts, {"--column": column}, by, groups, plan, source)
    (count, n), level, shares = counts, output.level, assume or ASSUMED
    arms = bool(by) if file else (len(count), len(n)) != (1, 1)
    if (arms and (assume or any(vars(plan).values()))) or (groups and not by):
        raise Refusal("Two arms need --by or two counts, and take no --assume or sampling plan.")
    result: Result
    if file is None and arms:
        both = designs.of_two(None, None, [False, True])
        result = estimator.dodgers_counts(count, n, both, level=level)
    elif file is None:
        design = designs.design(None)
        result = estimator.sensitivity_counts(count[0], n[0], design, dodging=shares, level=level)
    else:
        rows = source.load(file, designs, plan, noisy=[column], by=by)
        data = rows["data"]
        if by:
            design = designs.of_groups(column, data, by, groups)
            result = estimator.dodgers(column, design, by=by, groups=groups, data=data, level=level)
        else:
            options = {"dodging": shares, "level": level, **rows}
            result = estimator.sensitivity(column, designs.design(column, data), **options)
    output.show(result, form)
