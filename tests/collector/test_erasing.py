"""Erasing never harms other surveys, and is never recorded as done when it is not."""

import sqlite3
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest
import sqlite_utils

from client import parse_survey
from collector import create_app
from collector.intake.ingest import Intake
from collector.intake.writer import Writer
from collector.store import Conflict, Store, erasing, schema
from collector.store.database import LOCK_TIMEOUT
from tests.collector.test_store import SURVEY, take
from tests.invitees import issue
from tests.support import YES_NO, fetch, report, run

OTHER = parse_survey(YES_NO.replace("campus", "other"))


@pytest.fixture(autouse=True)
def brief_pauses(monkeypatch):
    monkeypatch.setattr(erasing, "_PAUSE_SECONDS", 0.02)


def filled(db):
    store = Store(db, create=True)
    store.surveys.save(parse_survey(YES_NO))
    store.surveys.save(OTHER)
    for _ in range(5):
        take(store, report(SURVEY))
        take(store, report(OTHER.survey), id="other")
    return store


@pytest.fixture
def file(tmp_path):
    with filled(tmp_path / "twocoin.db") as store:
        yield store


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def server(url):
    with filled(url) as store:
        yield store


def ask(store, sql, *values):
    with store.database.reading() as connection:
        return connection.run(sql, *values)


def is_erased(store, id="campus"):
    return ask(store, "SELECT rebuilt FROM surveys WHERE id = ?", id) == [(schema.ERASED,)]


@contextmanager
def reader(db):
    """Another program in the middle of a read, which has touched no table of responses."""
    if str(db).startswith("postgresql"):
        connection, begin = psycopg.connect(db, autocommit=True), "ISOLATION LEVEL REPEATABLE READ"
    else:
        connection, begin = sqlite3.connect(db), ""
    with closing(connection):
        connection.execute(f"BEGIN {begin}")
        connection.execute("SELECT count(*) FROM tokens").fetchall()
        yield


def on_disk(path):
    return b"".join(each.read_bytes() for each in path.parent.glob(f"{path.name}*"))


def versions(store, id):
    """Which file each of a survey's receipts is in, where, and which transaction wrote it."""
    sql = "SELECT pg_relation_filenode(tableoid), ctid::text, xmin::text FROM receipts"
    return ask(store, f"{sql} WHERE survey = ? ORDER BY hash", store.surveys.get(id).number)


def stored_receipts(url):
    """How many receipts PostgreSQL holds, counting the old versions that no query shows."""
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE EXTENSION IF NOT EXISTS pageinspect")
        sql = "SELECT count(t_xmin) FROM heap_page_items(get_raw_page('receipts', 0))"
        return connection.execute(sql).fetchone()[0]


@pytest.mark.parametrize("log_is_empty", [False, True])
def test_sqlite_waits_for_a_reader_at_no_cost(file, log_is_empty):
    log = Path(f"{file.database.path}-wal")
    if log_is_empty:
        with file.database.writing() as connection:
            connection.run("UPDATE surveys SET state = 'closed' WHERE id = 'campus'")
        file.close()
    with reader(file.database.path):
        before = log.stat().st_size
        assert not (file.surveys.eraser.finish() if log_is_empty else file.surveys.close("campus"))
        assert log.stat().st_size - before < 3000
        assert take(file, report(OTHER.survey), id="other") == [201]
        assert not is_erased(file)
    assert file.surveys.eraser.attempt()
    assert is_erased(file)


def test_responses_wait_out_a_long_rebuild(file, monkeypatch):
    def slow_vacuum(_):
        begun.set()
        time.sleep(LOCK_TIMEOUT + 0.5)

    begun = threading.Event()
    monkeypatch.setattr(sqlite_utils.Database, "vacuum", slow_vacuum)
    with Store(file.database.path) as closer, ThreadPoolExecutor() as pool:
        closing_it = pool.submit(closer.surveys.close, "campus")
        assert begun.wait(30)
        assert take(file, report(OTHER.survey), id="other") == [201]
        assert closing_it.result()


def test_a_full_disk_is_not_filled_further_and_nothing_is_recorded(file, monkeypatch, caplog):
    with monkeypatch.context() as full:
        full.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
        assert not file.surveys.close("campus")
        Writer(Intake(file))._run_maintenance()
    logged = [line for line in caplog.messages if file.database.name in line]
    assert [("no room" in line, "503" in line) for line in logged] == [(True, False)] * 2
    assert (file.surveys.get("campus").status, is_erased(file)) == ("closed", False)


def test_responses_that_come_after_the_rewrite_are_not_recorded_as_erased(any_db, monkeypatch):
    def rewrite_then_reopen(*arguments):
        monkeypatch.undo()
        store.database.rewrite(*arguments)
        store.surveys.open("campus")
        take(store, report(SURVEY))
        close_without_erasing()
        return True

    def close_without_erasing():
        with store.database.writing() as connection:
            connection.run("UPDATE surveys SET state = 'closed' WHERE id = 'campus'")

    with filled(any_db) as store:
        close_without_erasing()
        monkeypatch.setattr(store.database, "rewrite", rewrite_then_reopen)
        store.surveys.eraser.attempt()
        assert not is_erased(store)


def test_closing_an_empty_survey_touches_no_other(server):
    server.surveys.save(parse_survey(YES_NO.replace("campus", "empty")))
    before = versions(server, "other")
    assert server.surveys.close("empty")
    assert (versions(server, "other"), is_erased(server, "empty")) == (before, True)


def test_a_large_table_is_neither_locked_nor_copied_while_others_collect(server, url, monkeypatch):
    monkeypatch.setattr("collector.store.postgres._BRIEF_BYTES", 0)
    before = versions(server, "other")
    assert server.surveys.close("campus")
    assert (versions(server, "other"), stored_receipts(url)) == (before, 10)
    assert len({transaction for *_, transaction in versions(server, "campus")}) == 1


def test_postgres_retries_until_no_snapshot_keeps_the_old_rows(server, url):
    with reader(url):
        assert not server.surveys.close("campus")
        rewritten = versions(server, "campus")
        assert not server.surveys.eraser.attempt()
        assert (versions(server, "campus"), stored_receipts(url)) == (rewritten, 15)
        assert not is_erased(server)
    assert server.surveys.eraser.finish()
    assert (is_erased(server), stored_receipts(url)) == (True, 10)


def test_an_experiments_invitations_are_rewritten_when_its_last_arm_closes(url):
    def transactions():
        return len(ask(store, "SELECT DISTINCT xmin::text FROM invitations"))

    with Store(url) as store:
        for id in ("campus", "other"):
            store.surveys.save(parse_survey('experiment = "trial"' + YES_NO.replace("campus", id)))
        for code in issue(store, [{}] * 3, "trial"):
            assert take(store, report(SURVEY, invitation=code)) == [201]
        assert (store.surveys.close("campus"), transactions()) == (True, 3)
        assert (store.surveys.close("other"), transactions()) == (True, 1)


def test_deleting_during_a_read_says_so_and_is_finished_later(any_db):
    with filled(any_db) as store:
        number = store.surveys.get("campus").number
        [(receipt,), *_] = ask(store, "SELECT hash FROM receipts WHERE survey = ?", number)
        with reader(any_db):
            said = run("survey", "delete", "campus", "--db", any_db).output
        assert "Deleted" not in said
        assert "not finished" in said
        assert "not finished" not in run("survey", "list", "--db", any_db).output
        assert ask(store, "SELECT * FROM erasures") == []
    if any_db.startswith("postgresql"):
        assert stored_receipts(any_db) == 5
    else:
        assert receipt not in on_disk(Path(any_db))


def test_a_restart_brings_no_deleted_survey_back_and_a_stop_under_a_reader_says_so(serve, tmp_path):
    with filled(path := tmp_path / "twocoin.db") as store:
        store.surveys.delete("campus")
    server = serve(YES_NO)
    assert fetch(f"{server.url}/api/v1/surveys/campus")[0] == 404
    with reader(path):
        assert server.stop() == 0
    assert "stays deleted" in server.log.read_text()
    assert "not finished" in server.log.read_text()
    with Store(path) as store:
        assert len(ask(store, "SELECT * FROM erasures")) == 1
        assert store.surveys.eraser.attempt()
        assert ask(store, "SELECT * FROM erasures") == []


def test_the_id_of_an_answered_survey_is_reused_only_on_request(any_db, tmp_path):
    (survey := tmp_path / "survey.toml").write_text(YES_NO)
    with filled(any_db) as store:
        store.surveys.delete("campus")
        with pytest.raises(Conflict, match="was deleted"):
            store.surveys.save(parse_survey(YES_NO), draft=True, update=False)
        assert "--reuse-id" in run("survey", "create", survey, "--db", any_db, ok=False).output
        said = run("survey", "copy", "other", "campus", "--db", any_db, ok=False).output
        assert said.endswith("Give it another id.\n")
        run("survey", "create", survey, "--reuse-id", "--db", any_db)
        store.surveys.delete("campus")
        assert store.surveys.serve(parse_survey(YES_NO)) is None
        with pytest.raises(Conflict, match="was deleted"):
            store.surveys.save(parse_survey(YES_NO))


def test_the_api_says_when_erasing_has_to_wait(file):
    client = create_app(file.database.path).test_client()
    token = {"Authorization": f"Bearer {file.tokens.create()}"}
    with reader(file.database.path):
        closed = client.post("/api/v1/surveys/campus/close", headers=token)
        deleted = client.delete("/api/v1/surveys/campus", headers=token)
    done = client.delete("/api/v1/surveys/other", headers=token)
    said = [(r.status_code, r.headers.get("Twocoin-Erasure")) for r in (closed, deleted, done)]
    assert said == [(200, "pending"), (204, "pending"), (204, None)]


def test_postgres_keeps_no_samples_of_any_table_and_drops_those_that_it_had(url, monkeypatch):
    def samples():
        with psycopg.connect(url, autocommit=True) as admin:
            admin.execute("ANALYZE")
            sql = "SELECT DISTINCT tablename FROM pg_stats WHERE schemaname = 'public'"
            return {table for (table,) in admin.execute(sql)} & set(schema.KEYS)

    filled(url).close()
    assert samples() == set()
    with psycopg.connect(url) as admin:  # As format 2 had it.
        admin.execute("ALTER TABLE receipts ALTER hash SET STATISTICS -1")
    assert samples() == {"receipts"}
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, []])
    Store(url).close()
    assert samples() == set()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_sqlite_is_rebuilt_beside_itself(tmp_path, monkeypatch):
    def watched_vacuum(database):
        database.conn.set_progress_handler(note_open_files, 1000)
        database.execute("VACUUM")

    def note_open_files():
        for link in Path("/proc/self/fd").iterdir():
            with suppress(OSError):
                opened.add(link.readlink())

    opened, folder = set(), tmp_path / "o'neil"
    folder.mkdir()
    monkeypatch.setattr(sqlite_utils.Database, "vacuum", watched_vacuum)
    with filled(folder / "twocoin.db") as store:
        with store.database.writing() as connection:  # More than SQLite's cache holds.
            connection.insert("scripts", [(str(n), " " * 1000) for n in range(6000)])
        assert store.surveys.close("campus")
    assert {path.parent for path in opened if path.name.startswith("etilqs_")} == {folder}
