"""Several collectors on one PostgreSQL database: who waits for whom, and what counts once."""

import json
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from client import parse_survey
from collector.intake.ingest import Intake, Submission
from collector.intake.validation import Checker
from collector.intake.writer import Writer
from collector.store import Store, counts, invitations, postgres
from tests.invitees import issue
from tests.support import YES_NO, report

SURVEY = parse_survey(YES_NO).survey
LOCKS = """SELECT state FROM pg_locks JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND datname = current_database()"""


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def store(url):
    with Store(url) as store:
        store.surveys.save(parse_survey(YES_NO))
        for arm in ("left", "right"):
            store.surveys.save(parse_survey('experiment = "trial"' + YES_NO.replace("campus", arm)))
        yield store


def submission(id="campus", **more):
    return Submission(id, json.dumps(report(SURVEY, **more)).encode())


def statuses(intake, *batch):
    return [reply.status for reply in intake.take(batch)]


def locks(url):
    with psycopg.connect(url) as connection:
        return [state for (state,) in connection.execute(LOCKS)]


def test_a_survey_that_waits_for_its_turn_holds_up_no_other(store, url, monkeypatch):
    monkeypatch.setattr(postgres, "_SESSION", "SET lock_timeout = '60s'")
    writer, waiting = Writer(Intake(Store(url))), Future()
    with store.database.counting(store.surveys.get("left").issuers[-1:]) as connection:
        connection.run("SELECT 1")
        assert "idle in transaction" in locks(url), "the server's timer would end this session"
        writer.submit(submission("right"), waiting.set_result)
        assert [writer.take(submission()).status for _ in range(20)] == [201] * 20
        assert not waiting.done(), "the arms of an experiment take turns"
    assert waiting.result(30).status == 201


def test_a_batch_is_checked_under_no_lock_and_takes_two_round_trips(store, url, monkeypatch):
    def check(*arguments, check=Checker.check):
        steps.append(locks(url))
        return check(*arguments)

    def exchange(*arguments, exchange=postgres._exchange):
        steps.append("round trip")
        return exchange(*arguments)

    codes, steps = issue(store, [{}] * 3), []
    statuses(intake := Intake(store), submission(invitation=codes.pop()))
    monkeypatch.setattr(Checker, "check", check)
    monkeypatch.setattr(postgres, "_exchange", exchange)
    assert statuses(intake, *(submission(invitation=code) for code in codes)) == [201, 201]
    assert steps == [[], [], "round trip", "round trip"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda store: store.surveys.close("campus"), 410),
        (lambda store: store.surveys.delete("campus"), 404),
        (lambda store: store.surveys.save(parse_survey(YES_NO + "epsilon = 1")), 409),
        (lambda store: issue(store, [{}]), 403),
    ],
)
def test_a_change_between_checking_and_counting_is_obeyed(store, monkeypatch, change, expected):
    def check_then_change(*arguments):
        monkeypatch.undo()
        checked = Checker.check(*arguments)
        change(store)
        return checked

    monkeypatch.setattr(Checker, "check", check_then_change)
    assert statuses(Intake(store), submission(), submission("left")) == [expected, 201]
    assert sum(map(store.counts.total, store.surveys.all())) == 1


def test_collectors_that_race_count_a_receipt_once_and_an_invitation_in_one_arm(store, url):
    with ExitStack() as stack, ThreadPoolExecutor(4) as pool:
        intakes = [Intake(stack.enter_context(Store(url))) for _ in range(4)]
        for code in issue(store, [{}] * 20, "trial"):
            invited = [submission(arm, invitation=code) for arm in ("left", "right") * 2]
            assert sorted(pool.map(statuses, intakes, invited)) == [[201]] + [[403]] * 3
            assert sorted(pool.map(statuses, intakes, [submission()] * 4)) == [[200]] * 3 + [[201]]
    assert sum(map(store.counts.total, store.surveys.all())) == 40


def test_a_survey_that_is_new_to_the_statistics_is_not_read_whole(store):
    stored, hashes = store.surveys.get("campus"), [bytes([n]) * 16 for n in range(20)]
    with store.database.borrowed() as connection:
        for number in (1, stored.number):
            rows = (
                f"SELECT {number}, decode(md5(n::text), 'hex'), 0 FROM generate_series(1, 9000) n"
            )
            connection.run(f"INSERT INTO invitations {rows}")
            connection.run(f"INSERT INTO receipts {rows.replace(', 0 ', ' ')}")
            if number == 1:
                connection.run("ANALYZE")
    with store.database.counting([stored.number]) as connection:
        read = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
        [(before,)] = connection.run(read)
        assert not list(counts.known_receipts(connection, stored.number, hashes))
        assert not list(invitations.unspent(connection, stored, hashes))
        assert connection.run(read)[0][0] - before < 100


def test_a_refused_statement_fails_the_whole_pipeline(store):
    def count_then_fail(number):
        with store.database.counting([number]) as connection:
            connection.insert("tallies", [(number, "{}", -1, 1)])
            connection.insert("receipts", [(number, b"same")] * 2)

    with pytest.raises(psycopg.IntegrityError):
        count_then_fail(store.surveys.get("campus").number)
    assert statuses(Intake(store), *(submission() for _ in range(1000))) == [201] * 1000
    assert store.counts.total(store.surveys.get("campus")) == 1000
