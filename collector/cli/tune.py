"""`twocoin tune`."""

from typing import Any

import click

from client.mechanisms.coins import Coins
from collector.cli.common import (
    emit,
    format_option,
    lazy_db_option,
    refuse_given,
    typed_options,
    write_output,
)
from collector.cli.planning import explain, level_option
from collector.cli.sources import read_source
from estimator.output.explanation import coins_in_words
from estimator.planning import tuning
from estimator.planning.fieldwork import Fieldwork
from estimator.planning.sample_size import Comparison, Detection, Margin, Target

_LIMITS = ("epsilon", "epsilon_yes", "epsilon_no", "posterior", "prior")
_FIELDWORK = ("response_rate", "subgroup", "icc", "cluster_size")
_TESTS = ("power", "null", "versus", "one_sided", "direct_control")
_MARGIN_OR_POWER = "does not go with a test: aim for a margin or for power"


@click.command()
@click.argument("file", metavar="[SURVEY.toml]", required=False)
@click.option("--epsilon", type=float, help="The most that a response may reveal.  [default: ln 4]")
@click.option("--epsilon-yes", type=float, help='The limit for a "yes" response alone.')
@click.option("--epsilon-no", type=float, help='The limit for a "no" response alone.')
@click.option("--posterior", type=float, help='The highest chance of the trait after a "yes".')
@click.option("--prior", type=float, help="The chance before it.  [default: the prevalence]")
@click.option("--truth", metavar="P", help="Use this first coin, in place of a limit.")
@click.option("--yes", metavar="Q", help="Use this second coin, in place of a limit.")
@click.option(
    "--prevalence", default=0.2, show_default=True, help="The true share of yes that you expect."
)
@click.option(
    "--margin", default=0.05, show_default=True, help="The margin of error wanted, as in ±0.05."
)
@click.option("--power", type=float, help="Aim for a test with this power, such as 0.8.")
@click.option("--null", type=float, help="The share that the test is to rule out.  [default: 0]")
@click.option("--versus", type=float, help="Test against a second group with this true share.")
@click.option(
    "--direct-control", is_flag=True, help="That second group is an arm that is asked directly."
)
@click.option("--one-sided", is_flag=True, help="Test in the expected direction only.")
@click.option("--n", type=int, help="Show what this many respondents achieve instead.")
@click.option("--response-rate", default=1.0, help="The share of those invited who will answer.")
@click.option("--subgroup", default=1.0, help="The share in the smallest subgroup that matters.")
@click.option("--icc", type=float, help="The intraclass correlation of true answers in a cluster.")
@click.option("--cluster-size", type=int, help="The respondents in each cluster.")
@click.option("--budget", type=float, help="A survey's total epsilon.  [default: the file's]")
@click.option("--no-link", is_flag=True, help="Do not link a survey's questions.")
@click.option("--output", metavar="TUNED.toml", help="Where to write the tuned survey file.")
@level_option
@lazy_db_option
@format_option
def tune(file: str | None, form: str, **given: Any) -> None:
    """Choose coins and a sample size, for one question or a whole survey file.

    The coins are the most accurate within your limits. `n` is the respondents needed, and
    `direct_n` those that a question without coins would need.
    """
    fieldwork = Fieldwork(**{key: given[key] for key in _FIELDWORK})
    if file:
        single = ("null", "one_sided", "truth", "yes", "n")
        refuse_given((*_LIMITS, *single), "does not go with a survey file")
        if given["versus"] is None:
            refuse_given(("power",), "does not go with a survey file, unless --versus is given")
        else:
            refuse_given(("margin",), _MARGIN_OR_POWER)
        _tune_file(file, fieldwork, form, given)
        return
    refuse_given(("budget", "no_link", "output"), "needs a survey file")
    target, coins = _target(given), _coins(given)
    emit(tuning.tune(coins, target, fieldwork, n=given["n"]).rows, form)
    explain([coins_in_words(coins, given["prior"] or given["prevalence"])])


def _coins(given: dict[str, Any]) -> Coins:
    if written := {key: given[key] for key in ("truth", "yes") if given[key] is not None}:
        refuse_given(_LIMITS[:-1], "does not go with --truth or --yes")
        return Coins(**written)
    chosen = {key: given[key] for key in _LIMITS if given[key] is not None}
    return tuning.choose_coins(**{"prior": given["prevalence"]} | chosen)


def _target(given: dict[str, Any]) -> Target:
    common = {key: given[key] for key in ("prevalence", "level")}
    test = {key: given[key] for key in _TESTS if given[key] is not None and given[key] is not False}
    if given["n"] is not None:
        refuse_given(("margin",), "does not go with --n, which works the margin out")
    if not test:
        return Margin(margin=given["margin"], **common)
    refuse_given(("margin",), _MARGIN_OR_POWER)
    if "versus" not in test:
        refuse_given(("direct_control",), "needs --versus, the share who say yes in that arm")
        return Detection(**common, **test)
    refuse_given(("null",), "does not go with --versus")
    return Comparison(**common, **test)


def _tune_file(file: str, fieldwork: Fieldwork, form: str, given: dict[str, Any]) -> None:
    from estimator.planning.survey_tuning import tune_survey

    output = given["output"]
    keys = ("budget", "prevalence", "margin", "level", "versus", "power", "direct_control")
    aims = {key: given[key] for key in keys if key in typed_options()}
    text = read_source(file, given["db"])
    tuned = tune_survey(text, fieldwork=fieldwork, link=not given["no_link"], **aims)
    if output:
        write_output(output, [tuned.source], [".toml"], source=file)
    if output == "-":
        explain(tuned.notes)
        return
    emit(tuned.rows, form)
    explain([*tuned.notes, f"Wrote {output}." if output else "Give --output to write the file."])
