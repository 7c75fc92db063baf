"""`twocoin publish`."""

from typing import Any

import click

from client.errors import Refusal
from collector.cli.common import db_option, emit, format_option, say, warn
from collector.cli.options import file_options
from estimator import publishing
from estimator.publishing.composition import spelled

_PRIVATE = "Not for publication"


@click.command()
@click.argument("plan_file", metavar="PLAN.toml")
@click.argument("records", required=False)
@click.option("--output", metavar="DIR", help="The folder for the tables and the public note.")
@click.option("--name", help="The release's name, in place of the one in the plan.")
@click.option("--dry-run", is_flag=True, help="Predict the errors. Reads and spends nothing.")
@click.option("--allocations", is_flag=True, help="A dry run that compares splits of epsilon.")
@click.option("--check", is_flag=True, help="Say which records would be left out. Spends nothing.")
@click.option("--membership-test", is_flag=True, help="Test the plan's model. Spends nothing.")
@file_options
@db_option
@format_option
def publish(
    plan_file: str,
    records: str | None,
    output: str | None,
    name: str | None,
    dry_run: bool,
    allocations: bool,
    check: bool,
    membership_test: bool,
    reading: dict[str, Any],
    db: str,
    form: str,
) -> None:
    """Release tables from records that you hold, and charge them to a budget.

    Asking again for a release of the same name writes out the stored one, at no cost.
    """
    if (dry_run or allocations) + check + membership_test > 1:
        raise Refusal("Choose one of --dry-run, --check and --membership-test.")
    plan = publishing.load_plan(plan_file, name)
    if dry_run or allocations:
        _dry_run(plan, allocations, form)
    elif check or membership_test:
        if records is None:
            raise Refusal("Give the records' file after the plan's.")
        if check:
            say(*(f"{_PRIVATE}: {r}" for r in publishing.check_records(plan, records, **reading)))
        else:
            tested = publishing.membership_test(plan, records, **reading)
            emit(tested.rows, form)
            say(*tested.notes)
    elif output is None:
        raise Refusal("Give --output DIR for the release, or --dry-run to predict its errors.")
    else:
        _release(plan, records, reading, output, db, form)


def _dry_run(plan: "publishing.Plan", by_allocation: bool, form: str) -> None:
    forecast = publishing.Forecast(plan)
    compared = publishing.allocations(forecast)
    if by_allocation:
        emit([row for each in compared for row in each.rows()], form)
    else:
        emit(forecast.strategies(), form, ("table", "strategy", "rmse", "chosen"))
    say(*(each.summary() for each in compared))
    if plan.model:
        say(f"The model gets epsilon {float(plan.model_epsilon):.3g}; --membership-test tries it.")
    warn(forecast.warnings())


def _release(
    plan: "publishing.Plan",
    records: str | None,
    reading: dict[str, Any],
    output: str,
    db: str,
    form: str,
) -> None:
    from collector import releases
    from collector.store import NotFound, Store

    try:
        store = Store(db)
    except NotFound as absent:
        start = (
            f"`twocoin budget set {plan.entry.budget} EPSILON` makes one, with the plan's budget"
        )
        raise NotFound(f"{absent.problem} {start}.", remedy=absent.remedy) from None
    with store:
        release = releases.publish(store, plan, records, **reading)
    say(*(f"{_PRIVATE}: {remark}" for remark in release.remarks))
    warn(release.cautions)
    if release.new:
        say(f"Charged epsilon {spelled(plan.epsilon)} to {plan.entry.budget!r} for {release.name}.")
    else:
        say(
            f"Release {release.name} was already made, on {release.day}. This is the stored one: "
            "nothing was charged. New figures need a new --name."
        )
    emit([{"file": str(path)} for path in release.write(output)], form)
