"""`twocoin regress`: a regression with a noisy answer as its outcome, or as a predictor."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import estimator
from client.errors import Refusal
from collector.cli.data import Reader, analysis_options, any_given
from collector.cli.designs import EPILOG, Designs
from collector.cli.options import Output, pairs, request_options
from collector.cli.sampling import PlanColumns
from collector.findings import StoredRequest
from collector.models import regress_stored
from collector.store import Store
from estimator.regression import View

if TYPE_CHECKING:
    from estimator.regression.fitted import Fitted


@click.command(epilog=EPILOG)
@click.argument("file", metavar="FILE|ID")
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
@click.option("--each-cluster", is_flag=True, help="Print each cluster of the random intercept.")
@click.option("--noisy", metavar="COLUMN", help="Linear regression, with this noisy predictor.")
@click.option(
    "--method",
    type=click.Choice(["moments", "likelihood"]),
    help="How to fit a linear regression. [default: moments]",
)
@request_options(StoredRequest, "level", "busy")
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
    **options: Any,
) -> None:
    """Model a protected answer in FILE or in the collected survey ID; or with --noisy, a number.

    FORMULA is written as in R, and is run as Python code.

    \b
    twocoin regress answers.csv "cheated ~ age + sex" --truth 2/3 --yes 0.5
    twocoin regress hunting "any_of(hunted, traded) ~ sex"
    twocoin regress hunting "hunted ~ sex + (1|village)"
    twocoin regress answers.csv "grade ~ cheated + age" --noisy cheated --truth 2/3 --yes 0.5
    """
    from estimator.regression.formula import Formula

    if any(options.values()) if noisy else method:
        raise Refusal("--method goes with --noisy; --errors, ratios and predictions go without it.")
    parsed, errors = Formula(formula), options.pop("errors")
    show, at = _view(**options)
    # A file needs a design, and a survey's id has no dot or slash.
    if not (designs.typed or designs.surveys or Path(file).suffix or Path(file).name != file):
        if any_given(noisy, designs.questions, designs.fields, plan, source):
            raise Refusal(
                "Options for reading a file, a sampling plan or --noisy need a file and its "
                "design. A collected survey takes its plan from [sampling]."
            )
        with Store(designs.db) as store:
            found = regress_stored(store, file, parsed, show=show, at=at, errors=errors, **request)
        return output.show(found)
    if request.pop("busy"):
        raise Refusal("--busy is for a collected survey, not for a file.")
    if not noisy:
        fit = fit_file(file, formula, designs, plan, source, errors=errors, **request)
        return output.show(fit.view(show, at))
    ordinary = [name for name in parsed.columns if name != noisy]
    responses = source.load(file, designs, plan, [noisy], covariates=ordinary)
    method = method or "moments"
    return output.show(
        estimator.regress_linear(formula, responses, noisy=noisy, method=method, **request)
    )


def fit_file(
    file: str, formula: str, designs: Designs, plan: PlanColumns, source: Reader, **options: Any
) -> "Fitted":
    from estimator.regression.formula import Formula

    parsed = Formula(formula)
    answers = list(dict.fromkeys(parsed.answers))
    responses = source.load(file, designs, plan, answers, covariates=parsed.ordinary)
    return estimator.regress(parsed, responses, **options)


def _view(
    odds_ratios: bool,
    likelihood_ratios: bool,
    predict: bool,
    at: tuple[str, ...],
    each_cluster: bool,
) -> tuple[View, list[dict[str, str]]]:
    """The table that the flags ask for, and the settings of any predictions."""
    settings: list[dict[str, str]] = [{}] if predict else []
    settings += (pairs(each.split(";"), "--at") for each in at)
    flags: dict[View, bool] = {
        "odds_ratios": odds_ratios,
        "likelihood_ratios": likelihood_ratios,
        "predictions": bool(settings),
        "clusters": each_cluster,
    }
    if len(chosen := [view for view, given in flags.items() if given]) > 1:
        raise Refusal(
            "Give one of --odds-ratios, --likelihood-ratios, --each-cluster and --predict "
            "(or --at)."
        )
    return chosen[0] if chosen else "coefficients", settings
