"""What a survey owes its budget: its whole epsilon, once in each year in which it collects."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction

import msgspec

from client.survey import Survey
from client.surveyfile.format import Settings
from collector.store import ledger
from collector.store.database import Connection


@dataclass(frozen=True)
class ChargeDue:
    """`remaining` is what the year has left before this charge, so less means an overdraft."""

    budget: str
    year: int
    epsilon: Fraction
    remaining: Fraction


def years(settings: Settings) -> range:
    """The year in which an open survey next collects, and the one after if `closes` reaches it.

    Any later year pays when it comes, so a distant closing time ties up no budget.
    """
    now = ledger.now()
    if settings.closes and settings.closes <= now:
        return range(0)
    first = _year(max(now, settings.opens or now))
    last = _year(settings.closes - timedelta.resolution) if settings.closes else first
    return range(first, min(last, first + 1) + 1)


def due(connection: Connection, survey: Survey, settings: Settings) -> list[ChargeDue]:
    """What these years have not yet paid of the survey's epsilon, were it open."""
    if settings.charge_to is None:
        return []
    budget = ledger.require(connection, settings.charge_to)
    paid = list(_own_charges(budget, survey.id, _totals(connection, survey.id)))
    cost = Fraction(math.ceil(survey.epsilon * 10**4), 10**4)
    return [
        ChargeDue(budget.name, year, rest, budget.remaining(year)[0])
        for year in years(settings)
        if (rest := cost - sum(each.epsilon for each in paid if each.day.year == year)) > 0
    ]


def owed(connection: Connection, survey: Survey, settings: Settings) -> ChargeDue | None:
    """What must be paid before an open survey's next response can count."""
    year = years(settings)[:1]
    return next((each for each in due(connection, survey, settings) if each.year in year), None)


def pay(connection: Connection, id: str, charge: ChargeDue, earliest: date = date.min) -> None:
    """Enter the charge under New Year's Day, or under `earliest` if that is later."""
    day = max(date(charge.year, 1, 1), earliest)
    ledger.charge(connection, charge.budget, _purpose(id), charge.epsilon, day=day)
    _add_to_total(connection, id, charge.budget, charge.epsilon)


def settle(connection: Connection, survey: Survey, settings: Settings, *, open: bool) -> None:
    """Make the ledger fit a survey that has just changed, or refuse an overdraft.

    A year that has not begun has lost no privacy, so it gets back what it no longer has to pay.
    """
    wanted = {(settings.charge_to, year) for year in years(settings) if open}
    totals = _totals(connection, survey.id)
    for name in totals:
        for each in _own_charges(ledger.require(connection, name), survey.id, totals):
            if each.day.year > ledger.today().year and (name, each.day.year) not in wanted:
                ledger.cancel(connection, name, each)
                _add_to_total(connection, survey.id, name, -each.epsilon)
    for charge in due(connection, survey, settings) if open else ():
        pay(connection, survey.id, charge, ledger.today())


def _year(time: datetime) -> int:
    return min(time, datetime.max.replace(tzinfo=UTC)).astimezone(UTC).year


def _purpose(id: str) -> str:
    return f"survey {id}"


def _totals(connection: Connection, id: str) -> dict[str, Fraction]:
    """All that each budget has paid for this survey, over the years."""
    found = connection.run("SELECT charged FROM surveys WHERE id = ?", id)
    texts = msgspec.json.decode(found[0][0], type=dict[str, str]) if found else {}
    return {budget: Fraction(text) for budget, text in texts.items()}


def _add_to_total(connection: Connection, id: str, budget: str, epsilon: Fraction) -> None:
    totals = _totals(connection, id)
    totals[budget] = totals.get(budget, 0) + epsilon
    text = msgspec.json.encode(totals, enc_hook=str).decode()
    connection.run("UPDATE surveys SET charged = ? WHERE id = ?", text, id)


def _own_charges(
    budget: ledger.Budget, id: str, totals: dict[str, Fraction]
) -> Iterator[ledger.Charge]:
    """The latest charges that make up its total. Earlier ones are of a deleted survey."""
    left = totals.get(budget.name, Fraction(0))
    for charge in reversed(budget.charges):
        if left > 0 and charge.purpose == _purpose(id):
            left -= charge.epsilon
            yield charge
