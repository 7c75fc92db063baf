"""Yearly privacy budgets, what has been charged to them, and the releases that were paid for."""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from fractions import Fraction

from client.errors import Refusal, nearest
from client.surveyfile.format import check_label
from collector.store.database import Connection, Database
from collector.store.errors import Conflict, NotFound

_NONE = Fraction(0)


@dataclass(frozen=True)
class Charge:
    """The year of `day` pays. A survey's charge for a later year has that New Year's Day."""

    day: date
    purpose: str
    epsilon: Fraction
    delta: Fraction


@dataclass(frozen=True)
class Budget:
    """What may be spent on one population in each calendar year (UTC), and every charge so far."""

    name: str
    epsilon: Fraction
    delta: Fraction
    charges: tuple[Charge, ...]
    past: dict[int, tuple[Fraction, Fraction]]  # The limits of years that ended before a change.

    def limits(self, year: int) -> tuple[Fraction, Fraction]:
        return self.past.get(year, (self.epsilon, self.delta))

    def remaining(self, year: int) -> tuple[Fraction, Fraction]:
        """The epsilon and the delta that are left of that year's budget."""
        charges = [charge for charge in self.charges if charge.day.year == year]
        epsilon, delta = self.limits(year)
        return (
            epsilon - sum(charge.epsilon for charge in charges),
            delta - sum(charge.delta for charge in charges),
        )

    def statement(self) -> list[dict[str, str | float]]:
        """A row for each charge, with what was then left of its year's limits."""
        rows: list[dict[str, str | float]] = []
        left: dict[int, tuple[Fraction, Fraction]] = {}
        for each in self.charges:
            epsilon, delta = left.get(each.day.year, self.limits(each.day.year))
            epsilon, delta = left[each.day.year] = epsilon - each.epsilon, delta - each.delta
            rows.append(
                {
                    "day": each.day.isoformat(),
                    "purpose": each.purpose,
                    "epsilon": float(each.epsilon),
                    "remaining": float(epsilon),
                    "delta": float(each.delta),
                    "remaining_delta": float(delta),
                }
            )
        return rows

    def current_years(self) -> list[int]:
        """This year, and each later one that has been charged."""
        this = today().year
        return sorted({max(this, charge.day.year) for charge in self.charges} | {this})

    def check(
        self, purpose: str, epsilon: Fraction, delta: Fraction = _NONE, year: int | None = None
    ) -> None:
        """Refuse a charge that would overdraw the budget of that year, by default this one."""
        year = year or today().year
        costs = zip(("epsilon", "delta"), (epsilon, delta), self.remaining(year), strict=True)
        for kind, cost, left in costs:
            if cost > left:
                from estimator.publishing.composition import spelled

                raise Conflict(
                    f"The budget {self.name!r} has {kind} {spelled(left)} left for {year}, "
                    f"and {purpose} needs {spelled(cost)}. Nothing was charged."
                )


def now() -> datetime:
    return datetime.now(UTC)


def today() -> date:
    return now().date()


def charge(
    connection: Connection,
    name: str,
    purpose: str,
    epsilon: Fraction,
    delta: Fraction = _NONE,
    *,
    day: date | None = None,
) -> None:
    """Charge inside the writing transaction that does what is paid for: both happen, or neither."""
    if epsilon <= 0 or delta < 0:
        raise Refusal("A charge must be positive.")
    budget, day = require(connection, name), day or today()
    budget.check(purpose, epsilon, delta, day.year)
    [(last,)] = connection.run(
        "SELECT coalesce(max(number), -1) FROM charges WHERE budget = ?", name
    )
    record = (name, last + 1, day.isoformat(), purpose, str(epsilon), str(delta))
    connection.insert("charges", [record])


def cancel(connection: Connection, name: str, charge: Charge) -> None:
    """Take back what a year that has not begun was charged for this purpose."""
    sql = "DELETE FROM charges WHERE budget = ? AND purpose = ? AND day = ?"
    connection.run(sql, name, charge.purpose, charge.day.isoformat())


def _names(connection: Connection) -> list[str]:
    return sorted(name for (name,) in connection.run("SELECT name FROM budgets"))


def _folded(name: str) -> list[str]:
    return name.casefold().split()


def require(connection: Connection, name: str) -> Budget:
    if name not in (names := _names(connection)):
        raise NotFound(
            f"There is no budget {name[:70]!r}: `twocoin budget set` makes one.",
            hint=nearest(name, names),
        )
    [limits] = connection.run("SELECT epsilon, delta FROM budgets WHERE name = ?", name)
    records = connection.run(
        "SELECT day, purpose, epsilon, delta FROM charges WHERE budget = ? ORDER BY number", name
    )
    charges = tuple(
        Charge(date.fromisoformat(day), purpose, Fraction(epsilon), Fraction(delta))
        for day, purpose, epsilon, delta in records
    )
    years = connection.run("SELECT year, epsilon, delta FROM past_budgets WHERE name = ?", name)
    past = {year: (Fraction(epsilon), Fraction(delta)) for year, epsilon, delta in years}
    return Budget(name, Fraction(limits[0]), Fraction(limits[1]), charges, past)


def _keep_past_limits(connection: Connection, old: Budget) -> None:
    for year in {charge.day.year for charge in old.charges} - {*old.past, *old.current_years()}:
        connection.insert("past_budgets", [(old.name, year, str(old.epsilon), str(old.delta))])


def _release(connection: Connection, budget: str, name: str) -> str | None:
    sql = "SELECT content FROM releases WHERE budget = ? AND name = ?"
    return next((content for (content,) in connection.run(sql, budget, name)), None)


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def set(self, name: str, epsilon: Fraction, delta: Fraction | None = None) -> Budget:
        """Create a budget, or change it to no less than this year, or a later one, has spent.

        Without `delta`, a new budget has none and an old one keeps its own.
        """
        check_label(name, "the budget's name")
        if epsilon <= 0 or not 0 <= (delta or 0) < 1:
            raise Refusal("A budget needs an epsilon above 0, and a delta from 0 to below 1.")
        with self._database.writing() as connection:
            if name in _names(connection):
                _keep_past_limits(connection, old := require(connection, name))
                delta = old.delta if delta is None else delta
            elif twins := [each for each in _names(connection) if _folded(each) == _folded(name)]:
                raise Conflict(
                    f"There already is a budget {twins[0]!r}. A second one would let the same "
                    "people be charged twice as much."
                )
            connection.run("DELETE FROM budgets WHERE name = ?", name)
            connection.insert("budgets", [(name, str(epsilon), str(delta or _NONE))])
            budget = require(connection, name)
            for year in budget.current_years():
                if min(budget.remaining(year)) < 0:
                    raise Conflict(
                        f"The budget {name!r} has already spent more than that for {year}."
                    )
            return budget

    def remove(self, name: str) -> None:
        """Remove a budget that has paid for nothing, and that no survey names."""
        with self._database.writing() as connection:
            if require(connection, name).charges:
                raise Conflict(f"The budget {name!r} has charges, which must stay on record.")
            for (settings,) in connection.run("SELECT settings FROM definitions"):
                if json.loads(settings).get("charge_to") == name:
                    raise Conflict(f"A survey is to be charged to the budget {name!r}.")
            connection.run("DELETE FROM budgets WHERE name = ?", name)

    def get(self, name: str) -> Budget:
        with self._database.reading() as connection:
            return require(connection, name)

    def names(self) -> list[str]:
        with self._database.reading() as connection:
            return _names(connection)

    def all(self) -> list[Budget]:
        with self._database.reading() as connection:
            return [require(connection, name) for name in _names(connection)]

    def release(self, budget: str, name: str) -> str | None:
        """The release that was stored under this name, if any."""
        with self._database.reading() as connection:
            return _release(connection, budget, name)

    def pay_for(
        self, budget: str, name: str, content: str, epsilon: Fraction, delta: Fraction = _NONE
    ) -> str:
        """Charge for a release and store it. Only what this returns may be shown to anyone.

        Where another process stored the name first, that is its release, and nothing is charged.
        """
        with self._database.writing() as connection:
            if (earlier := _release(connection, budget, name)) is not None:
                return earlier
            charge(connection, budget, f"release {name}", epsilon, delta)
            connection.insert("releases", [(budget, name, content)])
        return content
