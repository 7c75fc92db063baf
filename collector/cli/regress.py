"""`twocoin regress`: a regression with a noisy answer as its outcome, or as a predictor."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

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
from estimator.data.keys import AnswerRef
from estimator.regression import Errors, Penalty, View

if TYPE_CHECKING:
    from estimator.regression.fitted import Fitted
    from estimator.regression.formula import Formula


@click.command(epilog=EPILOG)
@click.argument("file", metavar="FILE|ID")
@click.argument("formula")
@click.option(
    "--penalty",
    type=click.Choice(get_args(Penalty)),
    help="One method whatever the data. [default: weak only if an interval is unbounded without]",
)
@click.option(
    "--errors",
    type=click.Choice(get_args(Errors)),
    help="The kind of standard error. [default: observed; sandwich with a sampling plan]",
)
@click.option(
    "--protected",
    multiple=True,
    metavar="COLUMN",
    help="A covariate that holds noisy yes/no responses too. A survey's need not be named.",
)
@click.option("--odds-ratios", is_flag=True, help="Print odds ratios in place of coefficients.")
@click.option("--likelihood-ratios", is_flag=True, help="Add each coefficient's deviance.")
@click.option("--joint-tests", is_flag=True, help="Print one test for each whole factor.")
@click.option(
    "--differences",
    is_flag=True,
    help="Print adjusted differences in the share: for each label, or between the --at settings.",
)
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
    """Model an answer in FILE or in the collected survey ID; or with --noisy, a number.

    FORMULA is written as in R, and is run as Python code.

    \b
    twocoin regress answers.csv "cheated ~ age + sex" --truth 2/3 --yes 0.5
    twocoin regress hunting "any_of(hunted, traded) ~ sex"
    twocoin regress hunting "hunted ~ sex + traded" --differences
    twocoin regress hunting "hunted ~ sex + (1|village)"
    twocoin regress answers.csv "grade ~ cheated + age" --noisy cheated --truth 2/3 --yes 0.5
    """
    from estimator.regression.formula import Formula

    if any(options.values()) if noisy else method:
        raise Refusal("--method goes with --noisy; the other options of a model go without it.")
    parsed = Formula(formula).protecting(options.pop("protected"))
    chosen = {name: options.pop(name) for name in ("errors", "penalty")}
    show, at = _view(**options)
    # A file needs a design, and a survey's id has no dot or slash.
    if not (designs.typed or designs.surveys or Path(file).suffix or Path(file).name != file):
        if any_given(noisy, designs.questions, designs.fields, plan, source):
            raise Refusal(
                "Options for reading a file, a sampling plan or --noisy need a file and its "
                "design. A collected survey takes its plan from [sampling]."
            )
        with Store(designs.db) as store:
            found = regress_stored(store, file, parsed, show=show, at=at, **chosen, **request)
        return output.show(found)
    if request.pop("busy"):
        raise Refusal("--busy is for a collected survey, not for a file.")
    if not noisy:
        fit = fit_file(file, parsed, designs, plan, source, **chosen, **request)
        return output.show(fit.view(show, at))
    ordinary = [name for name in parsed.columns if name != noisy]
    responses = source.load(file, designs, plan, [noisy], covariates=ordinary)
    method = method or "moments"
    return output.show(
        estimator.regress_linear(formula, responses, noisy=noisy, method=method, **request)
    )


def fit_file(
    file: str,
    formula: "str | Formula",
    designs: Designs,
    plan: PlanColumns,
    source: Reader,
    **options: Any,
) -> "Fitted":
    from estimator.regression.formula import Formula

    parsed = Formula(formula) if isinstance(formula, str) else formula
    questions = {q.id: q for q in designs.survey.reported} if designs.survey else {}
    asked = {name: questions.get(AnswerRef.parse(name).question) for name in parsed.columns}
    parsed = parsed.protecting([n for n in parsed.covariates if (q := asked[n]) and not q.direct])
    # A question is read whole if its options are one answer, so that models know how they relate.
    answers = list(
        dict.fromkeys(
            q.id if (q := asked[name]) and (q.exclusive or q.direct) else name
            for name in (*parsed.answers, *parsed.protected)
        )
    )
    responses = source.load(file, designs, plan, answers, covariates=parsed.ordinary)
    return estimator.regress(parsed, responses, **options)


def _view(
    odds_ratios: bool,
    likelihood_ratios: bool,
    joint_tests: bool,
    differences: bool,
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
        "joint_tests": joint_tests,
        "differences": differences,
        "predictions": predict or bool(at and not differences),
        "clusters": each_cluster,
    }
    if len(chosen := [view for view, given in flags.items() if given]) > 1:
        raise Refusal(
            "Give one of --odds-ratios, --likelihood-ratios, --joint-tests, --differences, "
            "--each-cluster and --predict (or --at)."
        )
    return chosen[0] if chosen else "coefficients", settings
