"""A survey is charged in each year in which it collects, and no year is ever overdrawn."""

import random
from contextlib import suppress
from datetime import date, datetime, timedelta
from fractions import Fraction

import pytest

from client import parse_survey
from collector.store import ChargeDue, Conflict, Store, ledger
from tests.collector.test_store import dump, take
from tests.support import YES_NO, report, run

JANUARY = "opens = 2031-01-10T09:00:00Z"


def file(id="campus", schedule="", epsilon=2):
    questions = YES_NO.replace("campus", id)
    return parse_survey(f'charge_to = "students"\n{schedule}\n{questions}epsilon = {epsilon}')


@pytest.fixture
def travel(monkeypatch):
    def to(day):
        monkeypatch.setattr(ledger, "now", lambda: datetime.fromisoformat(f"{day}T12:00Z"))

    to("2030-12-10")
    return to


@pytest.fixture
def store(any_db, travel):
    with Store(any_db, create=True) as store:
        store.ledger.set("students", Fraction(3))
        yield store


def charges(store):
    return [(str(each.day), each.epsilon) for each in store.ledger.get("students").charges]


def test_a_survey_scheduled_for_next_year_is_paid_for_by_next_year(store, any_db, travel):
    store.surveys.save(file(schedule=JANUARY))
    with pytest.raises(Conflict, match="1 left for 2031"):
        store.surveys.save(file("other", JANUARY))
    with pytest.raises(Conflict, match="for 2031"):
        store.ledger.set("students", Fraction(1))
    said = run("budget", "set", "students", "3.5", "--db", any_db).output
    assert "3.5 of 3.5 left for 2030" in said
    assert "1.5 of 3.5 left for 2031" in said
    travel("2031-01-11")
    with pytest.raises(Conflict, match="left for 2031"):
        store.surveys.save(file("other"))
    assert take(store, report(file().survey)) == [201]
    assert charges(store) == [("2031-01-01", 2)]


def test_the_commands_say_which_years_paid(store, any_db, tmp_path):
    (path := tmp_path / "survey.toml").write_text(file(schedule=JANUARY).source)
    assert "paid epsilon 2 for 2031" in run("survey", "create", path, "--db", any_db).output
    assert "paid" not in run("survey", "create", path, "--db", any_db).output
    store.surveys.close("campus")
    assert "paid epsilon 2 for 2031" in run("survey", "open", "campus", "--db", any_db).output


def test_reopening_pays_in_a_later_year_only(store, travel):
    store.surveys.save(file())
    for day in ("2030-12-20", "2031-03-01", "2031-04-01"):
        store.surveys.close("campus")
        travel(day)
        store.surveys.open("campus")
    assert charges(store) == [("2030-12-10", 2), ("2031-03-01", 2)]


def test_a_survey_left_open_pays_with_the_first_response_of_a_year(store, travel):
    survey = store.surveys.save(file()).survey
    assert take(store, report(survey)) == [201]
    travel("2031-01-05")
    assert (store.surveys.close_unpaid(), take(store, report(survey, "junk"))) == ([], [400])
    assert len(charges(store)) == 1
    assert take(store, report(survey)) + take(store, report(survey)) == [201, 201]
    assert charges(store) == [("2030-12-10", 2), ("2031-01-01", 2)]


@pytest.mark.parametrize("noticed_first", [False, True])
def test_a_year_that_cannot_pay_closes_the_survey_and_loses_nothing(store, travel, noticed_first):
    survey = store.surveys.save(file()).survey
    store.surveys.save(file("other", JANUARY))
    assert take(store, kept := report(survey)) == [201]
    travel("2031-01-01")
    if noticed_first:
        assert store.surveys.close_unpaid() == ["campus"]
    assert take(store, kept, waiting := report(survey)) == [200, 410]
    assert store.surveys.get("campus").status == "closed"
    store.ledger.set("students", Fraction(4))
    store.surveys.open("campus")
    assert take(store, waiting) == [201]
    assert store.ledger.get("students").remaining(2031)[0] == 0


def test_only_a_year_that_has_not_begun_gets_its_charge_back(store):
    both = [("2030-12-10", 2), ("2031-01-01", 2)]
    store.surveys.save(file(schedule="closes = 9999-12-31T23:00:00-05:00"))
    assert charges(store) == both
    store.surveys.save(file(schedule="closes = 2031-01-01T00:00:00Z"))
    assert charges(store) == both[:1]
    store.surveys.save(file(schedule=JANUARY))
    assert charges(store) == both
    store.surveys.delete("campus")
    assert charges(store) == both[:1]
    with pytest.raises(Conflict, match="1 left for 2030"):
        store.surveys.save(file())


def test_the_charges_due_are_told_beforehand_and_change_nothing(store):
    store.surveys.save(file(epsilon=1), draft=True)
    assert store.surveys.charges_due(file(epsilon=4)) == []
    overdraft = [ChargeDue("students", 2030, 4, 3)]
    assert store.surveys.charges_due(file(epsilon=4), opening=True) == overdraft
    store.surveys.open("campus")
    before, longer = dump(store), file(schedule="closes = 2031-02-01T00:00:00Z")
    due = [ChargeDue("students", 2030, 1, 2), ChargeDue("students", 2031, 2, 3)]
    assert (store.surveys.charges_due(longer), dump(store)) == (due, before)
    store.surveys.save(longer)
    assert [epsilon for _, epsilon in charges(store)] == [1, 1, 2]


def test_charges_in_the_first_format_count_for_their_own_year(store, travel):
    survey = store.surveys.save(file(), draft=True).survey
    with store.database.writing() as connection:
        connection.run("UPDATE surveys SET state = 'open', charged = ?", '{"students":"2"}')
        connection.insert("charges", [("students", 0, "2030-02-01", "survey campus", "2", "0")])
    assert (take(store, report(survey)), len(charges(store))) == ([201], 1)
    travel("2031-01-05")
    assert (take(store, report(survey)), len(charges(store))) == ([201], 2)


def test_whatever_is_done_no_year_collects_more_than_its_cap(tmp_path, travel):
    rng, day, collected = random.Random(1), date(2030, 1, 1), set()
    files = {id: file(id, epsilon=1.25) for id in "abc"}
    with Store(tmp_path / "twocoin.db", create=True) as store:
        store.ledger.set("students", Fraction(3))
        for id in files:
            store.surveys.save(files[id], draft=True)
        for _ in range(120):
            travel(day := day + timedelta(rng.randrange(40)))
            id, later = rng.choice("abc"), ledger.now() + timedelta(200)
            with suppress(Conflict):
                if key := rng.choice(["opens", "closes", None]):
                    store.surveys.save(file(id, f"{key} = {later.isoformat()}", 1.25))
                store.surveys.open(id)
            id = rng.choice("abc")
            if take(store, report(files[id].survey), id=id) == [201]:
                collected.add((day.year, f"survey {id}"))
        paid = [(each.day.year, each.purpose) for each in store.ledger.get("students").charges]
    assert len(collected) > 5
    assert collected <= set(paid)
    assert len(paid) == len(set(paid))
    assert max(sum(year == each for each, _ in paid) for year, _ in paid) == 2
