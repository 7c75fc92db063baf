"""`twocoin estimate`: true shares from counts, or from the columns of a data file."""

from typing import Any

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
    pairs,
    plan_options,
    source_options,
)
from collector.cli.designs import EPILOG, Designs, design_options
from estimator.analysis.prevalence import combine
from estimator.result import Result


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
@design_options
@click.option(
    "--forced",
    multiple=True,
    metavar="OPTION=P",
    help="Several options: the chance that this one replaces the true answer. "
    "Give it, and any --count, once for each option.",
)
@click.option("--by", metavar="COLUMN", help="Estimate within each of this column's groups.")
@click.option(
    "--anytime", is_flag=True, help="An interval that stays valid however often you look."
)
@plan_options
@source_options
@output_options
@format_option
def estimate(
    file: str | None,
    columns: tuple[str, ...],
    counts: tuple[tuple[int, ...], tuple[int, ...]],
    designs: Designs,
    forced: tuple[str, ...],
    by: str | None,
    anytime: bool,
    plan: Plan,
    source: Source,
    output: Output,
    form: str,
) -> None:
    """Estimate a true share from counts, or from a column of FILE (CSV, Excel, Stata or SPSS).

    \b
    twocoin estimate --count 412 --n 1000 --truth 0.6 --yes 0.5
    twocoin estimate answers.csv --column cheated --truth 2/3 --yes 0.5 --by site
    twocoin estimate export.csv --survey campus.toml
    """
    if file and designs.survey and not columns:
        columns = designs.questions or tuple(designs.survey.columns)
    check_input(file, counts, {"--column": columns}, by, designs.fields, plan, source)
    if forced and (designs.typed or designs.surveys or anytime):
        raise Refusal("--forced is a whole design: give no other beside it, and no --anytime.")
    chances = pairs(forced, "--forced")
    if file is None:
        output.show(_from_counts(*counts, designs, chances, anytime, output.level), form)
        return
    whole = _whole_questions(designs, columns)
    noisy = [] if forced else [column for column in columns if column not in whole]
    rows = source.load(file, designs, plan, noisy=noisy, answers=columns, by=by)
    options = {"by": by, "level": output.level, **rows}
    results: list[Any] = []
    for place, column in enumerate(columns):
        if forced:
            results.append(estimator.estimate_options(column, forced=chances, **options))
        elif column in whole:
            results.append(_whole_question(designs, whole[column], anytime, options))
        else:
            design = designs.design(column, rows["data"], place, len(columns))
            results.append(estimator.estimate(column, design, anytime=anytime, **options))
    output.show(combine(results), form)


def _from_counts(
    count: tuple[int, ...],
    n: tuple[int, ...],
    designs: Designs,
    forced: dict[str, str],
    anytime: bool,
    level: float,
) -> Result:
    if forced:
        if len(count) != len(forced) or n not in ((), (sum(count),)):
            raise Refusal("Give --count once for each --forced, in their order. --n is their sum.")
        counts = dict(zip(forced, count, strict=True))
        return estimator.estimate_option_counts(counts, forced=forced, level=level)
    if len(count) != 1 or len(n) != 1:
        raise Refusal("Give --count and --n, once each. For two groups there is `twocoin compare`.")
    return estimator.estimate_counts(
        count[0], n[0], designs.design(None), level=level, anytime=anytime
    )


def _whole_questions(designs: Designs, columns: tuple[str, ...]) -> dict[str, str]:
    """The columns that stand for a survey's question with several options, and their questions."""
    several = {q.id for each in designs.loaded[:1] for q in each.questions if q.type != "yes_no"}
    whole = {column: id for column, id in designs.asked(columns).items() if id in several}
    if whole and len(designs.surveys) > 1:
        raise Refusal(f"{min(whole.values())!r} has several options, so it needs one --survey.")
    return whole


def _whole_question(designs: Designs, id: str, anytime: bool, options: dict[str, Any]) -> Any:
    if anytime or designs.survey is None:
        raise Refusal(f"--anytime takes yes/no columns, and {id!r} has several options.")
    return estimator.estimate_question(id, designs.survey, **options)
