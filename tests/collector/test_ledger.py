"""Budgets are exact, and hold against other processes and crashes."""

import signal
import subprocess
import sys
from datetime import date
from fractions import Fraction

import pandas as pd
import pytest

from collector.releases import publish
from collector.store import Conflict, Store, ledger
from estimator.publishing import parse_plan
from tests.plans import BY_SEX
from tests.support import ROOT

SPENDER = """
import sys
from fractions import Fraction
from collector.store import Conflict, Store

with Store(sys.argv[1]) as store:
    print("ready", flush=True)
    input()
    print(store.ledger.pay_for("patients", "same", sys.argv[2], Fraction(1)))
    for turn in range(20):
        try:
            print(store.ledger.pay_for("patients", f"{sys.argv[2]}{turn}", "paid", Fraction("0.1")))
        except Conflict:
            pass
"""

# Kills itself just before or after the commit, in the middle of the real command.
CRASH = """
import contextlib, os, signal, sys
from collector.cli import main
from collector.store import Store

when, db, *arguments = sys.argv[1:]
kind = type(Store(db).database)
writing = kind.writing

@contextlib.contextmanager
def fatal(self):
    with writing(self) as connection:
        yield connection
        stored = list(connection.run("SELECT 1 FROM releases"))
        if stored and when == "before":
            os.kill(os.getpid(), signal.SIGKILL)
    if stored:
        os.kill(os.getpid(), signal.SIGKILL)

kind.writing = fatal
main([*arguments, "--db", db])
"""


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "twocoin.db", create=True) as store:
        store.ledger.set("patients", Fraction(3), Fraction(2, 10**6))
        yield store


@pytest.mark.parametrize(("count", "each"), [(12, "0.25"), (30, "0.1"), (36, "1/12")])
def test_charges_fill_a_budget_exactly(store, count, each):
    for number in range(count):
        store.ledger.pay_for("patients", str(number), "", Fraction(each))
    assert store.ledger.get("patients").statement()[-1]["remaining"] == 0
    with pytest.raises(Conflict, match="epsilon 0 left"):
        store.ledger.pay_for("patients", "more", "", Fraction(1, 10**20))
    assert store.ledger.release("patients", "more") is None


def test_delta_runs_out_too(store):
    store.ledger.pay_for("patients", "a", "", Fraction(1), Fraction(2, 10**6))
    with pytest.raises(Conflict, match="delta 0 left"):
        store.ledger.pay_for("patients", "b", "", Fraction(1), Fraction(1, 10**9))


def test_a_new_year_has_a_new_budget_and_the_old_releases(store, monkeypatch):
    for name, day in ("a", date(2030, 12, 31)), ("b", date(2031, 1, 1)), ("a", date(2031, 1, 2)):
        monkeypatch.setattr(ledger, "today", lambda day=day: day)
        store.ledger.pay_for("patients", name, "", Fraction(2))
    assert [row["remaining"] for row in store.ledger.get("patients").statement()] == [1, 1]
    for epsilon in 5, 2:
        changed = store.ledger.set("patients", Fraction(epsilon))
        assert [row["remaining"] for row in changed.statement()] == [1, epsilon - 2]


def test_changing_a_budget_keeps_its_charges_and_its_delta(store):
    store.ledger.pay_for("patients", "a", "", Fraction(2))
    with pytest.raises(Conflict, match="already spent"):
        store.ledger.set("patients", Fraction(1))
    assert store.ledger.get("patients").epsilon == 3
    changed = store.ledger.set("patients", Fraction(4))
    assert changed.remaining(ledger.today().year) == (2, Fraction(2, 10**6))


def test_processes_cannot_overdraw_or_pay_twice_for_one_name(any_db):
    with Store(any_db, create=True) as store:
        store.ledger.set("patients", Fraction(3))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
        spenders = [
            subprocess.Popen([sys.executable, "-c", SPENDER, any_db, n], **pipes) for n in "abc"
        ]
        assert [spender.stdout.readline() for spender in spenders] == ["ready\n"] * 3
        for spender in spenders:
            print(file=spender.stdin, flush=True)
        said = [spender.communicate()[0].split() for spender in spenders]
        assert [spender.returncode for spender in spenders] == [0, 0, 0]
        assert len({lines[0] for lines in said}) == 1
        assert sum(lines.count("paid") for lines in said) == 20
        assert store.ledger.get("patients").remaining(ledger.today().year)[0] == 0


@pytest.mark.parametrize(("when", "charges"), [("before", 0), ("after", 1)])
def test_a_crash_never_releases_without_charging_or_charges_without_storing(
    store, tmp_path, when, charges
):
    (tmp_path / "plan.toml").write_text(BY_SEX)
    (tmp_path / "records.csv").write_text("id,sex\n1,f\n")
    arguments = [when, "twocoin.db", "publish", "plan.toml", "records.csv", "--output", "out"]
    crashed = subprocess.run(
        [sys.executable, "-c", CRASH, *arguments], cwd=tmp_path, capture_output=True
    )
    assert (crashed.returncode, crashed.stdout) == (-signal.SIGKILL, b""), crashed.stderr
    assert not (tmp_path / "out").exists()
    assert len(store.ledger.get("patients").charges) == charges
    again = publish(store, parse_plan(BY_SEX), pd.DataFrame({"id": [1], "sex": ["f"]}))
    assert again.new == (not charges)
    assert len(store.ledger.get("patients").charges) == 1
