"""`twocoin regress`: a regression with a noisy answer as its outcome, or as a predictor."""

from typing import Any

import click

import estimator
from client.errors import Refusal
from collector.cli.data import Output, PlanColumns, Reader, analysis_options
from collector.cli.designs import EPILOG, Designs
from collector.cli.options import pairs, request_options
from estimator.analysis.request import Request
from estimator.output.result import Result


@click.command(epilog=EPILOG)
@click.argument("file")
@click.argument("formula")
@click.option(
    "--errors",
    type=click.Choice(["observed", "expected", "sandwich"]),
    help="The kind of standard error. [default: observed; sandwich with a sampling plan]",
)
@click.option("--odds-ratios", is_flag=True, help="Print odds ratios in place of coefficients.")
@click.option("--likelihood-ratios", is_flag=True, help="Test each term by refitting without it.")
@click.option("--predict", is_flag=True, help="Print the mean predicted share.")
@click.option(
    "--at",
    multiple=True,
    metavar="NAME=VALUE[;...]",
    help="Print the predicted share were everyone to have these values. Repeat it for more rows.",
)
@click.option("--noisy", metavar="COLUMN", help="Linear regression, with this noisy predictor.")
@click.option(
    "--method",
    type=click.Choice(["moments", "likelihood"]),
    help="How to fit a linear regression. [default: moments]",
)
@request_options(Request, "level")
@analysis_options
def regress(
    file: str,
    formula: str,
    designs: Designs,
    noisy: str | None,
    method: Any,
    plan: PlanColumns,
    source: Reader,
    output: Output,
    request: dict[str, Any],
    **logistic: Any,
) -> None:
    """Fit a logistic regression of a noisy answer, or with --noisy a linear one on it.

    FORMULA is written as in R, and is run as Python code.

    \b
    twocoin regress answers.csv "cheated ~ age + sex" --truth 2/3 --yes 0.5
    twocoin regress answers.csv "grade ~ cheated + age" --noisy cheated --truth 2/3 --yes 0.5
    """
    from estimator.regression.formula import Formula

    if any(logistic.values()) if noisy else method:
        raise Refusal("--method goes with --noisy; --errors, ratios and predictions go without it.")
    parsed = Formula(formula)
    answer = noisy or parsed.outcome
    ordinary = [name for name in parsed.columns if name != answer]
    responses = source.load(file, designs, plan, [answer], covariates=ordinary)
    if noisy:
        method = method or "moments"
        output.show(
            estimator.regress_linear(formula, responses, noisy=noisy, method=method, **request)
        )
    else:
        fit = estimator.regress(formula, responses, errors=logistic.pop("errors"), **request)
        output.show(_view(fit, **logistic))


def _view(
    fit: Any, odds_ratios: bool, likelihood_ratios: bool, predict: bool, at: tuple[str, ...]
) -> Result:
    if odds_ratios + likelihood_ratios + bool(predict or at) > 1:
        raise Refusal("Give one of --odds-ratios, --likelihood-ratios and --predict (or --at).")
    view: Result = fit
    if predict or at:
        view = fit.predict(*[{}] * predict, *(pairs(each.split(";"), "--at") for each in at))
    elif odds_ratios or likelihood_ratios:
        view = fit.odds_ratios() if odds_ratios else fit.likelihood_ratios()
    return view
