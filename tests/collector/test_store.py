"""One suite for SQLite and PostgreSQL."""

import json
import random
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import numpy as np
import psycopg
import pytest

from client import Coins, Refusal, parse_survey
from client.survey import Part
from collector.intake.ingest import Intake, Submission
from collector.screening import Screening
from collector.store import Conflict, NotFound, Store, Unavailable, counts, schema, sealing
from collector.store.backups import back_up, transfer
from estimator.data.tally import merged
from tests.invitees import issue
from tests.support import EVERY_TYPE, YES_NO, report, run

SURVEY = parse_survey(YES_NO).survey
GROUPED = YES_NO + '[groups]\nsite = ["north", "south"]\n'


@pytest.fixture
def store(any_db):
    with Store(any_db, create=True) as opened:
        opened.surveys.save(parse_survey(YES_NO))
        yield opened


def take(store, *reports, id="campus"):
    batch = [Submission(id, json.dumps(each).encode()) for each in reports]
    return [reply.status for reply in Intake(store).take(batch)]


def total(store):
    return store.counts.total(store.surveys.get("campus"))


def dump(store):
    with store.database.reading() as connection:
        return {
            t: connection.run(f"SELECT * FROM {t} ORDER BY {k}") for t, k in schema.KEYS.items()
        }


def every_type_reports(count):
    survey, rng = parse_survey(EVERY_TYPE).survey, np.random.default_rng(1)
    true = {"drinks": "never", "lonely": 2, "used": ["cannabis"], "missed": 4}
    return [
        report(
            survey, answers=survey.draw(true, rng.bytes), groups={"site": ("north", "south")[i % 2]}
        )
        for i in range(count)
    ]


def test_tallies_and_patterns_hold_exactly_what_was_sent(store):
    stored = store.surveys.save(parse_survey(EVERY_TYPE))
    reports = every_type_reports(300)
    for start in range(0, 300, 100):
        assert set(take(store, *reports[start : start + 100], id="wellbeing")) == {201}
    whole = Screening(store, stored, whole=True).patterns()
    pairs = list(zip(merged(store.counts.read(stored).tallies), whole, strict=True))
    assert [tally.groups for tally, _ in pairs] == [{"site": "north"}, {"site": "south"}]
    for tally, patterns in pairs:
        sent = [json.dumps(r["answers"]) for r in reports if r["groups"] == tally.groups]
        rows = np.repeat(patterns.marks, patterns.counts, axis=0)
        assert sorted(json.dumps(stored.survey.write(row)) for row in rows) == sorted(sent)
        assert (tally.n, tally.counts.tolist()) == (150, rows.sum(axis=0).tolist())


def test_a_response_counts_once_within_a_batch_later_and_after_closing(store):
    first = report(SURVEY)
    assert take(store, first, first) == [201, 200]
    assert take(store, first | {"id": first["id"].upper(), "answers": {"cheated": "no"}}) == [200]
    store.surveys.close("campus")
    assert take(store, first, report(SURVEY)) == [200, 410]
    assert total(store) == 1


def test_a_failure_part_way_through_a_batch_stores_none_of_it(store, monkeypatch):
    def add_then_fail(*arguments, add=counts.add):
        add(*arguments)
        raise RuntimeError

    before = dump(store)
    monkeypatch.setattr(counts, "add", add_then_fail)
    with pytest.raises(RuntimeError):
        take(store, report(SURVEY))
    assert dump(store) == before


def test_twenty_simultaneous_uses_of_one_invitation_count_once(store, any_db):
    stored = store.surveys.get("campus")
    [code, _] = issue(store, [{}, {}])
    reports = [report(SURVEY, invitation=code) for _ in range(20)]

    def use(each):
        with Store(any_db) as own:
            return take(own, each)[0]

    with ThreadPoolExecutor(20) as pool:
        statuses = list(pool.map(use, reports))
    assert sorted(statuses) == [201] + [403] * 19
    assert take(store, reports[statuses.index(201)]) == [200]
    assert (total(store), store.invitations.progress(stored)) == (1, (2, 0))


def test_an_invitation_is_spent_only_by_a_response_that_counts(store):
    store.surveys.save(parse_survey(GROUPED))
    [code] = issue(store, [{"site": "north"}])
    good = {"invitation": code, "groups": {"site": "north"}}
    assert take(
        store,
        report(SURVEY, "maybe", **good),
        report(SURVEY, groups={"site": "north"}),
        report(SURVEY, invitation=code, groups={"site": "south"}),
        report(SURVEY, **good),
        report(SURVEY, **good),
    ) == [400, 403, 403, 201, 403]
    assert code not in repr(dump(store))


@pytest.mark.parametrize(
    ("changed", "reason"),
    [
        (YES_NO + "coins = { truth = 0.7 }", "the coins of question 'cheated' changed"),
        (YES_NO.replace('"cheated"', '"copied"'), "its questions were"),
        (YES_NO + "optional = true", "whether it is optional"),
        (GROUPED, "the group 'site' changed"),
    ],
)
def test_the_design_is_frozen_by_the_first_response(store, changed, reason):
    store.surveys.save(parse_survey(changed))
    store.surveys.save(parse_survey(YES_NO))
    take(store, report(SURVEY))
    with pytest.raises(Conflict, match=reason):
        store.surveys.save(parse_survey(changed))
    assert store.surveys.get("campus").survey == SURVEY


def test_wording_can_be_corrected_and_the_stored_coins_are_never_recomputed(store):
    other_rounding = replace(SURVEY, parts=(Part(SURVEY.questions, Coins(truth=0.599999)),))
    store.surveys.delete("campus")
    store.surveys.save(replace(parse_survey(YES_NO), survey=other_rounding))
    assert take(store, report(other_rounding)) == [201]
    survey = store.surveys.save(
        parse_survey(YES_NO.replace("an exam", "a test")), reword=True
    ).survey
    assert (survey.design, survey.questions[0].text[-7:]) == (other_rounding.design, "a test?")


def test_a_restart_with_the_same_file_undoes_no_later_edit(store):
    first, second, third = (parse_survey(YES_NO.replace("life", word)) for word in "abc")
    store.surveys.serve(first)
    assert store.surveys.serve(second).survey.title == "Campus b"
    store.surveys.save(third)
    assert store.surveys.serve(second).survey.title == "Campus c"
    with pytest.raises(Conflict, match="both been edited"):
        store.surveys.serve(first)
    store.surveys.save(first)
    assert store.surveys.serve(first).survey.title == "Campus a"


def test_a_collector_sees_changes_that_another_process_makes(store, any_db):
    intake, changed = Intake(store), parse_survey(YES_NO + "epsilon = 1")

    def status(survey, answer="yes"):
        return intake.take([Submission("campus", json.dumps(report(survey, answer)).encode())])[0][
            0
        ]

    assert status(SURVEY, "maybe") == 400
    with Store(any_db) as other:
        other.surveys.save(changed)
        assert (status(SURVEY), status(changed.survey)) == (409, 201)
        other.surveys.delete("campus")
    assert status(changed.survey) == 404
    assert {table for table, rows in dump(store).items() if rows} == {"deleted"}


def test_the_servers_clock_opens_and_closes_a_survey(store):
    def schedule(key, hours):
        time = (datetime.now(UTC) + timedelta(hours=hours)).isoformat()
        return store.surveys.save(parse_survey(f"{key} = {time}\n{YES_NO}")).status

    assert (schedule("opens", 1), take(store, report(SURVEY))) == ("scheduled", [410])
    assert (schedule("closes", 1), take(store, report(SURVEY))) == ("open", [201])
    assert (schedule("closes", -1), take(store, report(SURVEY))) == ("closed", [410])
    with pytest.raises(Conflict, match="past its closing time"):
        store.surveys.open("campus")


def test_a_survey_is_charged_once_when_it_opens_and_for_any_rise(store):
    def file(epsilon):
        return parse_survey(f'charge_to = "students"\n{YES_NO}epsilon = {epsilon}')

    def charges():
        return [charge.epsilon for charge in store.ledger.get("students").charges]

    store.surveys.delete("campus")
    store.ledger.set("students", Fraction(1))
    store.surveys.save(file(2), draft=True)
    assert take(store, report(file(2).survey)) == [404]
    with pytest.raises(Conflict, match="budget 'students'"):
        store.surveys.open("campus")
    assert (store.surveys.save(file(0.25)).status, charges()) == ("draft", [])
    for step in (store.surveys.open, store.surveys.close, store.surveys.open):
        step("campus")
    store.surveys.save(file(0.35))
    assert charges() == [Fraction("0.25"), Fraction("0.1")]
    with pytest.raises(Conflict):
        store.surveys.save(file(1.1))
    assert store.surveys.get("campus").survey == file(0.35).survey


def test_tokens_are_stored_hashed_and_can_be_revoked(store):
    secret = store.tokens.create("lab", read_only=True, survey="campus")
    token = store.tokens.check(secret)
    assert (token.read_only, token.covers("campus"), token.covers("other")) == (True, True, False)
    assert secret[-40:] not in repr(dump(store))
    store.tokens.revoke(token.id)
    assert store.tokens.check(secret) is None
    with pytest.raises(NotFound):
        store.tokens.create(editor=True, survey="other")


@pytest.mark.parametrize("id", ["nope", "a\0b", "' OR 1=1 --", "%s", "\udcff"])
def test_an_odd_id_is_simply_not_found(store, id):
    with pytest.raises(NotFound):
        store.surveys.get(id)


def test_an_open_reader_does_not_hold_up_responses(store):
    with store.database.reading() as reader:
        assert reader.run("SELECT count(*) FROM receipts") == [(0,)]
        assert take(store, report(SURVEY)) == [201]
        assert reader.run("SELECT count(*) FROM receipts") == [(0,)]


def test_a_backup_restores_everything(store, tmp_path):
    take(store, kept := report(SURVEY))
    store.tokens.create()
    store.ledger.set("students", Fraction(3))
    back_up(store, tmp_path / "backup.db")
    assert sys.platform == "win32" or (tmp_path / "backup.db").stat().st_mode & 0o777 == 0o600
    with Store(tmp_path / "backup.db") as restored:
        assert dump(restored) == dump(store)
        assert take(restored, kept, report(SURVEY)) == [200, 201]
    with pytest.raises(Refusal, match="never replaces"):
        back_up(store, tmp_path / "backup.db")


def test_a_later_format_is_migrated_to_whole_and_then_refused_by_this_one(
    store, any_db, monkeypatch
):
    take(store, report(SURVEY))
    before, step = dump(store), ["CREATE TABLE later (a TEXT NOT NULL, PRIMARY KEY (a))"]
    with monkeypatch.context() as later:
        later.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, [*step, "SELECT nonsense"]])
        with pytest.raises(Exception, match="nonsense"):
            Store(any_db)
        later.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS[:-1], step])
        with Store(any_db) as migrated:
            assert dump(migrated) == before
    with pytest.raises(Refusal, match="newer twocoin"):
        Store(any_db)


def test_the_key_list_names_every_table(store):
    made = [s.split()[2] for step in schema.MIGRATIONS for s in step if "CREATE TABLE" in s]
    assert made == list(schema.KEYS)


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("PRAGMA user_version = 99", "newer twocoin"),
        ("PRAGMA application_id = 7", "another program"),
    ],
)
def test_a_file_that_is_not_ours_to_change_is_left_untouched(tmp_path, sql, message):
    path = tmp_path / "twocoin.db"
    Store(path, create=True).close()
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA journal_mode = DELETE; {sql}")
    before = path.read_bytes()
    assert message in run("token", "create", "--db", path, ok=False).output
    assert path.read_bytes() == before


def test_a_missing_or_broken_database_is_named_without_its_password(tmp_path, postgres):
    (tmp_path / "text.db").write_text("not a database, " * 20)
    with pytest.raises(Unavailable, match="not a database"):
        Store(tmp_path / "text.db")
    assert "no database at" in run("survey", "list", "--db", tmp_path / "no.db", ok=False).output
    assert not (tmp_path / "no.db").exists()
    url = f"postgresql://twocoin:hunter2@127.0.0.1:{postgres.port}/absent"
    message = run("survey", "list", "--db", url, ok=False).output
    assert "absent" in message
    assert "hunter2" not in message


def test_postgres_in_another_encoding_keeps_text_or_refuses_it(postgres):
    file, url = parse_survey(YES_NO.replace("Campus life", "Жизнь")), postgres.new_database()
    with psycopg.connect(url, autocommit=True) as admin:
        for name in ("sql_ascii", "latin1"):
            admin.execute(f"CREATE DATABASE {name} ENCODING {name} LOCALE 'C' TEMPLATE template0")
    server = url.rpartition("/")[0]
    with Store(f"{server}/sql_ascii") as store:
        assert store.surveys.save(file).source == file.source
        assert take(store, report(SURVEY)) == [201]
    with Store(f"{server}/latin1") as store, pytest.raises(Refusal, match="LATIN1"):
        store.surveys.save(file)
    with pytest.raises(Refusal, match="no schema"):
        Store(f"{url}?options=-csearch_path%3Dabsent")


def fill_in_two_orders(tmp_path):
    """Two copies of one database, given the same responses in different orders and batches."""
    with Store(tmp_path / "empty.db", create=True) as store:
        store.surveys.save(parse_survey(EVERY_TYPE))
        sealing.ensure_key(store.database)  # Or each backup would make a random key of its own.
        reports = every_type_reports(1500)
        codes = issue(store, [r["groups"] for r in reports + reports], "wellbeing")
    reports = [r | {"invitation": code} for r, code in zip(reports, codes, strict=False)]
    for seed in (1, 2):
        path = tmp_path / f"{seed}.db"
        path.write_bytes((tmp_path / "empty.db").read_bytes())
        random.Random(seed).shuffle(reports)
        with Store(path) as store:
            for start in range(0, len(reports), 50 * seed):
                take(store, *reports[start : start + 50 * seed], id="wellbeing")
            yield store


def pages(path):
    """The raw file past its header, which counts commits."""
    return path.read_bytes()[100:]


def test_closing_and_backing_up_erase_the_order_of_arrival_from_the_raw_file(tmp_path):
    live, backups, closed, logs = [], [], [], []
    for store in fill_in_two_orders(tmp_path):
        path = store.database.path
        with store.database.borrowed() as connection:
            connection.run("PRAGMA wal_checkpoint(PASSIVE)")
        live.append(pages(path))
        back_up(store, path.with_suffix(".backup"))
        backups.append(pages(path.with_suffix(".backup")))
        assert store.surveys.close("wellbeing")
        closed.append(pages(path))
        logs.append(path.with_name(f"{path.name}-wal").stat().st_size)
    assert live[0] != live[1], "without the rebuild, the order shows"
    assert backups[0] == backups[1]
    assert closed[0] == closed[1]
    assert max(logs) < 3 * 1024, "only the header, and the page that marks the survey as rebuilt"


def test_closing_erases_the_order_of_arrival_from_postgres_rows(postgres):
    def rows():
        with store.database.reading() as connection:
            return connection.run("SELECT xmin::text, hash FROM receipts ORDER BY ctid")

    with Store(postgres.new_database()) as store:
        store.surveys.save(parse_survey(YES_NO))
        for _ in range(20):
            take(store, report(SURVEY))
        assert len({transaction for transaction, _ in rows()}) == 20
        store.surveys.close("campus")
        assert len({transaction for transaction, _ in rows()}) == 1
        assert rows() == sorted(rows())
        assert total(store) == 20


def test_transfer_moves_everything_once_and_only_from_a_stopped_collector(
    tmp_path, postgres, monkeypatch
):
    monkeypatch.setattr("collector.store.sqlite.LOCK_TIMEOUT", 0.1)
    path, url = tmp_path / "twocoin.db", postgres.new_database()
    with Store(path, create=True) as store:
        store.surveys.save(parse_survey(YES_NO))
        store.tokens.create()
        take(store, kept := report(SURVEY))
        before = dump(store)
        with Store(path) as source, Store(url) as target, pytest.raises(Refusal, match="in use"):
            transfer(source, target)
    run("transfer", url, "--db", path)
    with Store(url) as moved:
        assert dump(moved) == before
        assert take(moved, kept, report(SURVEY)) == [200, 201]
    assert "not empty" in run("transfer", url, "--db", path, ok=False).output
    assert "twocoin backup" in run("transfer", "other.db", "--db", path, ok=False).output
