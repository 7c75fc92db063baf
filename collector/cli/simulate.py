"""`twocoin simulate`."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import click

from client.chance import exact
from client.errors import Refusal
from client.mechanisms.coins import Coins
from client.surveyfile.format import Settings
from client.surveyfile.reading import SurveyFile
from collector.cli.common import db_option, emit, format_option, named_values, refuse_given, say
from collector.cli.planning import (
    PlannedTest,
    against_option,
    effect_option,
    explain,
    level_option,
    model_option,
    seed_option,
)
from collector.cli.progress import progress
from collector.cli.sources import find_file
from estimator.output.rows import Row
from estimator.planning import simulation
from estimator.planning.checks import check_count
from estimator.planning.population import aim_of

_WHOLE_RANGE = "0.05:0.95:19"
_DEFAULT_N = 1000


@click.command()
@click.argument("file", metavar="[SURVEY.toml|ID]", required=False)
@click.option("--n", type=int, help="People in a survey.  [default: the file's `planned`, or 1000]")
@click.option(
    "--prevalence",
    type=float,
    help="The true share of yes, where a question assumes none.  [default: the file's, or 0.2]",
)
@click.option(
    "--truth",
    metavar="P[,P...]",
    help="The first coin: a list, or FIRST:LAST:COUNT.  [default: 0.6; with --plot, a range]",
)
@click.option(
    "--yes",
    metavar="Q[,Q...]",
    help="The second coin: a list, or FIRST:LAST:COUNT.  [default: 0.5; with --plot, a range]",
)
@click.option(
    "--assume",
    multiple=True,
    callback=named_values,
    metavar="QUESTION=X[,X...]",
    help="A question's true share, shares or mean, in place of its `assume` in the file.",
)
@click.option(
    "--always-no",
    default=0.0,
    help='The share who always answer "no". Their device still flips the coins.',
)
@click.option(
    "--dodging", default=0.0, help='The share who respond "no" whatever the coins say, as on paper.'
)
@click.option(
    "--runs",
    type=int,
    help="Surveys to simulate.  [default: 10000; for a file, up to 2000; for power, 400]",
)
@click.option("--show", is_flag=True, help="Print one small survey, person by person.")
@click.option("--plot", metavar="FILE", help="Draw error against privacy: .png, .svg or .pdf.")
@against_option
@model_option
@effect_option
@level_option
@seed_option
@db_option
@format_option
def simulate(
    file: str | None,
    n: int | None,
    truth: str | None,
    yes: str | None,
    assume: dict[str, str],
    always_no: float,
    dodging: float,
    runs: int | None,
    show: bool,
    plot: str | None,
    db: str,
    form: str,
    **setting: Any,
) -> None:
    """See how coins, or a whole survey, would perform.

    Prints the mean, bias and root mean square error of the estimate, and how often its interval
    covers the truth and how wide it is. With --against or --model, prints the power of that test.
    """
    test = PlannedTest(*map(setting.pop, PlannedTest._fields))
    if file:
        refuse_given(("truth", "yes", "show"), "does not go with a survey file")
    else:
        refuse_given(("assume", *test._fields), "needs a survey file")
    coins = _grid(truth, yes, whole_range=bool(plot))
    planned = find_file(file, db) if file else None
    assumed = {id: _figures(written) for id, written in assume.items()}
    if runs is not None:
        setting["runs"] = runs
    if planned and any(test):
        refuse_given(("always_no", "dodging", "plot"), "does not go with --against or --model")
        power = test.power(planned, db, n=n, assumed=assumed, **setting)
        emit(power.rows, form)
        explain(power.notes)
        return
    settings = planned.settings if planned else Settings()
    setting["prevalence"] = aim_of(settings, setting["prevalence"])[0]
    if show:
        _show(coins, 10 if n is None else n, form, setting)
        return
    setting["reluctance"] = simulation.Reluctance(always_no=always_no, dodging=dodging)
    if n is None:
        n = settings.planned or _DEFAULT_N
    survey = _survey_rows(planned, n, assumed, setting) if planned else []
    grid: Sequence[Row] = []
    if plot or not file:
        grid = simulation.simulate(coins, n=n, progress=progress("Simulating"), **setting).rows
    emit(survey or grid, form)
    if plot:
        from estimator.output.plots import save
        from estimator.planning.plots import simulation_plot

        save(simulation_plot(grid, survey), plot)
        say(f"Wrote {plot}.")


def _show(coins: list[Coins], n: int, form: str, setting: dict[str, Any]) -> None:
    refuse_given(("plot", "runs", "always_no", "dodging"), "does not go with --show")
    if len(coins) > 1:
        raise Refusal("--show takes one value of --truth and one of --yes.")
    rows, working = simulation.worked_example(coins[0], n=n, **setting)
    emit(rows, form)
    say("", working)


def _survey_rows(
    file: SurveyFile, n: int, assumed: dict[str, Any], setting: dict[str, Any]
) -> Sequence[Row]:
    from estimator.planning.survey_simulation import default_runs, simulate_survey

    say(f"Simulating {setting.get('runs', default_runs(file.survey)):,} surveys.")
    found = simulate_survey(file, n=n, assumed=assumed, progress=progress("Simulating"), **setting)
    say(*found.notes)
    return found.rows


def _figures(written: str) -> float | list[float]:
    try:
        numbers = [float(figure) for figure in written.split(",")]
    except ValueError:
        raise Refusal(f"--assume takes numbers after the =, not {written!r:.70}.") from None
    return numbers[0] if len(numbers) == 1 else numbers


def _grid(truth: str | None, yes: str | None, *, whole_range: bool) -> list[Coins]:
    truths = _chances((_WHOLE_RANGE if whole_range else "0.6") if truth is None else truth, "truth")
    yeses = _chances((_WHOLE_RANGE if whole_range else "0.5") if yes is None else yes, "yes")
    check_count(len(truths) * len(yeses), "The number of pairs of coins", simulation.MOST_COINS)
    return [Coins(truth=first, yes=second) for first in truths for second in yeses]


def _chances(written: str, name: str) -> list[Fraction]:
    if ":" not in written:
        return [exact(each, name) for each in written.split(",")]
    *ends, count = written.split(":")
    if len(ends) != 2 or not count.isdecimal() or len(count) > 40:
        raise Refusal(f"A range of {name} looks like {_WHOLE_RANGE}, not {written!r:.70}.")
    check_count(int(count), f"The count in a range of {name}", simulation.MOST_COINS, least=2)
    first, last = (exact(end, name) for end in ends)
    return [first + (last - first) * step / (int(count) - 1) for step in range(int(count))]
