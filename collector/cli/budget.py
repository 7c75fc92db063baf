"""`twocoin budget`."""

import click

from client.errors import Refusal
from collector.cli.common import db_option, emit, format_option, say
from collector.store import Store, ledger
from estimator.publishing import composition
from estimator.publishing.composition import amount, spelled

_CHARGE_COLUMNS = ("day", "purpose", "epsilon", "remaining", "delta", "remaining_delta")


@click.group()
def budget() -> None:
    """Set and inspect yearly privacy budgets."""


@budget.command("set")
@click.argument("name")
@click.argument("epsilon")
@click.option("--delta", help="The yearly delta, which only models spend. [default: 0, or as set]")
@db_option
def set_budget(name: str, epsilon: str, delta: str | None, db: str) -> None:
    """Create or change the budget of one population, for each calendar year."""
    limits = amount(epsilon, "epsilon"), None if delta is None else amount(delta, "delta")
    with Store(db, create=True) as store:
        say(_balance(store.ledger.set(name, *limits)))


@budget.command()
@click.argument("name")
@db_option
@format_option
def show(name: str, db: str, form: str) -> None:
    """List each charge, and what remained of its year's budget after it."""
    with Store(db) as store:
        found = store.ledger.get(name)
    emit(found.statement(), form, _CHARGE_COLUMNS)
    say(_balance(found))


@budget.command("list")
@db_option
@format_option
def list_budgets(db: str, form: str) -> None:
    """List every budget, and what remains of it this year."""
    columns = ("name", "epsilon", "delta", "remaining", "remaining_delta")
    with Store(db) as store:
        budgets = store.ledger.all()
    year = ledger.today().year
    values = [(b.name, *map(float, (b.epsilon, b.delta, *b.remaining(year)))) for b in budgets]
    emit([dict(zip(columns, row, strict=True)) for row in values], form, columns)


@budget.command()
@click.argument("name")
@click.argument("release")
@click.option("--output", required=True, metavar="DIR", help="The folder to write it to.")
@db_option
def fetch(name: str, release: str, output: str, db: str) -> None:
    """Write out a release that this budget has paid for. It costs nothing."""
    from collector.releases import stored_release

    with Store(db) as store:
        paths = stored_release(store, name, release).write(output)
    say(*(f"Wrote {path}" for path in paths))


@budget.command()
@click.option("--epsilon", required=True, help="The yearly budget.")
@click.option(
    "--releases",
    default="1,4,12,52,365",
    show_default=True,
    metavar="N[,N...]",
    help="The numbers of releases a year to compare.",
)
@click.option("--n", type=int, help="Also show the margin of a survey repeated on this many.")
@click.option("--prevalence", default=0.5, show_default=True, help="That survey's true share.")
@click.option("--delta", help="Also show what tighter composition allows with this delta.")
@format_option
def cadence(
    epsilon: str, releases: str, n: int | None, prevalence: float, delta: str | None, form: str
) -> None:
    """See what releasing more often does to the error of each release."""
    try:
        counts = [int(count) for count in releases.split(",")]
    except ValueError:
        raise Refusal(f"--releases takes whole numbers such as 12,52, not {releases!r}.") from None
    slack = None if delta is None else float(amount(delta, "delta"))
    yearly = float(amount(epsilon, "epsilon"))
    emit(composition.cadence(yearly, counts, n=n, prevalence=prevalence, delta=slack).rows, form)
    if delta is not None:
        say("The ledger adds epsilons up, so it does not grant what tighter composition allows.")


def _balance(found: ledger.Budget) -> str:
    return "\n".join(_left(found, year) for year in found.current_years())


def _left(found: ledger.Budget, year: int) -> str:
    epsilon, delta = found.remaining(year)
    left = f"epsilon {spelled(epsilon)} of {spelled(found.epsilon)}"
    if found.delta:
        left += f" and delta {spelled(delta)} of {spelled(found.delta)}"
    return f"The budget {found.name!r} has {left} left for {year}."
