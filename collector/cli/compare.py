"""`twocoin compare` and `twocoin correlate`: how a noisy answer goes with something else."""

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


@click.command(epilog=EPILOG)
@click.argument("file", required=False)
@click.option("--column", metavar="COLUMN", help="The noisy answers.")
@click.option("--by", metavar="COLUMN", help="Each row's group or wave.")
@click.option("--groups", nargs=2, metavar="FIRST SECOND", help="The two groups, in order.")
@count_options
@design_options
@plan_options
@source_options
@output_options
@format_option
def compare(
    file: str | None,
    column: str,
    by: str,
    groups: tuple[str, str] | None,
    counts: tuple[tuple[int, ...], tuple[int, ...]],
    designs: Designs,
    plan: Plan,
    source: Source,
    output: Output,
    form: str,
) -> None:
    """Estimate and test the difference between two groups or waves: the first minus the second.

    \b
    twocoin compare --count 412 --n 1000 --count 350 --n 1000 --truth 0.6 --yes 0.5
    twocoin compare answers.csv --column cheated --by wave --truth 0.6 --yes 0.5
    """
    check_input(file, counts, {"--column": column, "--by": by}, groups, plan, source)
    if file is None:
        both = designs.of_two(None, None, [False, True])
        output.show(estimator.compare_counts(*counts, both, level=output.level), form)
        return
    rows = source.load(file, designs, plan, noisy=[column], by=by)
    design = designs.of_groups(column, rows["data"], by, groups)
    options = {"by": by, "groups": groups, "level": output.level, **rows}
    output.show(estimator.compare(column, design, **options), form)


@click.command(epilog=EPILOG)
@click.argument("file")
@click.option(
    "--column", "columns", multiple=True, metavar="COLUMN", help="Noisy answers: give one or two."
)
@click.option("--with", "ordinary", metavar="COLUMN", help="Ordinary numbers, beside one --column.")
@design_options
@plan_options
@source_options
@output_options
@format_option
def correlate(
    file: str,
    columns: tuple[str, ...],
    ordinary: str | None,
    designs: Designs,
    plan: Plan,
    source: Source,
    output: Output,
    form: str,
) -> None:
    """Estimate the correlation of a true answer with a number, or with another true answer.

    \b
    twocoin correlate answers.csv --column cheated --with age --truth 0.6 --yes 0.5
    twocoin correlate export.csv --column cheated --column copied --survey campus.toml
    """
    names = [*columns, *filter(None, [ordinary])]
    if len(set(names)) != 2 or len(names) != 2:
        raise Refusal("Give two different columns: --column twice, or --column and --with.")
    rows = source.load(file, designs, plan, noisy=columns, covariates=names[len(columns) :])
    data = rows["data"]
    first, *second = (designs.design(c, data, i, len(columns)) for i, c in enumerate(columns))
    linked = bool(second) and designs.share_a_mechanism(*columns)
    options = {"linked": linked, "level": output.level, **rows}
    output.show(estimator.correlate(names[0], first, names[1], *second, **options), form)
