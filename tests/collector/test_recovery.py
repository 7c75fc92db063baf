"""What operators do to a database: copy over it, move it, suspend a writer, or run as root."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from client import Refusal, parse_survey
from collector import create_app
from collector.store import Store, Unavailable, files, schema, wal
from collector.store.backups import back_up
from tests.collector.test_store import SURVEY, take, total
from tests.support import YES_NO, fetch, posix_only, report, run, wait_until

REPORTS = "/api/v1/surveys/campus/reports"
NOBODY = 65534

SUSPENDED = """
import os, signal, sys
from collector.store import Store

with Store(sys.argv[1]).database.writing():
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
"""


def collect(store, count):
    for _ in range(count):
        assert take(store, report(SURVEY)) == [201]


@pytest.fixture
def path(tmp_path):
    """A stopped collector's file, with five responses."""
    with Store(tmp_path / "twocoin.db", create=True) as store:
        store.surveys.save(parse_survey(YES_NO))
        collect(store, 5)
    return tmp_path / "twocoin.db"


def copy_elsewhere(target, *sources):
    """In another process, as closing a file here would drop SQLite's POSIX locks on it."""
    if sys.platform == "win32":
        for source in sources:
            with open(target / source.name if target.is_dir() else target, "ab") as file:
                file.truncate(0)
                file.write(source.read_bytes())
    else:
        subprocess.run(["cp", *sources, target], check=True)


def crash(path):
    """The files as a kill would leave them, in a folder where nothing has them open."""
    folder = Path(tempfile.mkdtemp(dir=path.parent))
    copy_elsewhere(folder, path, *path.parent.glob(f"{path.name}-wal"))
    return folder / path.name


def plain_copy(path, copy):
    shutil.copy(path, copy)


def backup(path, copy):
    with Store(path) as store:
        back_up(store, copy)


def backup_that_was_looked_at(path, copy):
    backup(path, copy)
    run("survey", "list", "--db", copy)


def backup_as_the_first_release_made_it(path, copy):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("VACUUM INTO ?", [str(copy)])


@pytest.mark.parametrize("later", [1, 300])
@pytest.mark.parametrize(
    "make", [plain_copy, backup, backup_that_was_looked_at, backup_as_the_first_release_made_it]
)
def test_a_copy_put_beside_a_stale_log_is_refused_and_left_whole(path, make, later):
    make(path, copy := path.with_name("copy"))
    with Store(path, create=True) as store:
        collect(store, later)
        left = crash(path)
    shutil.copy(copy, left)
    assert "log of another database" in run("survey", "list", "--db", left, ok=False).output
    assert left.read_bytes() == copy.read_bytes()
    wal.log_of(left).unlink()
    with Store(left) as store:
        assert total(store) == 5


@pytest.mark.parametrize("noticed", [False, True])
@pytest.mark.parametrize("make", [plain_copy, backup])
def test_a_copy_put_over_a_database_in_use_is_never_written_to(path, make, noticed):
    make(path, copy := path.with_name("copy"))
    with Store(path, create=True) as store:
        collect(store, 30)
        copy_elsewhere(path, copy)
        for request in (lambda: collect(store, 1), lambda: total(store)) if noticed else ():
            with pytest.raises(Unavailable, match="replaced"):
                request()
    assert path.read_bytes() == copy.read_bytes()
    with pytest.raises(Refusal, match="log of another database"):
        Store(path)


def test_a_backup_that_the_first_release_opened_is_told_from_the_file_it_copied(path):
    backup_as_the_first_release_made_it(path, copy := path.with_name("copy"))
    with closing(sqlite3.connect(copy)) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
    with Store(path) as store:
        collect(store, 3)
        left = crash(path)
    shutil.copy(copy, left)
    with pytest.raises(Refusal, match="log of another database"):
        Store(left)


def test_a_files_own_log_is_always_replayed(path):
    with Store(path, create=True) as store:
        for round, count in enumerate([1, 300, 1, 2]):
            before = total(store)
            collect(store, count)
            if round % 2:
                store.surveys.close("campus")
                store.surveys.open("campus")
            Store(path, create=True).close()
            with Store(crash(path)) as recovered:
                assert total(recovered) == before + count


def test_a_damaged_file_is_refused_before_it_is_migrated(path, monkeypatch):
    with closing(sqlite3.connect(path)) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'receipts'")
    with path.open("r+b") as file:
        file.seek((page - 1) * 1024 + 3)
        file.write(b"\0\2")  # Two of its five rows.
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, []])
    with pytest.raises(Refusal, match="damaged"):
        Store(path)


def test_a_moved_database_takes_no_more_responses_and_keeps_all_that_it_took(path):
    posix_only("Windows does not let an open file be moved or deleted")
    with Store(path) as store:
        collect(store, 3)
        moved = path.rename(path.with_name("moved.db"))
        for _ in range(2):
            with pytest.raises(Unavailable, match="moved"):
                take(store, report(SURVEY))
        with pytest.raises(Refusal, match="log of another database"):
            Store(path, create=True)
        with Store(moved) as other:
            assert total(other) == 8
        moved.rename(path)
        collect(store, 1)
        assert total(store) == 9


def test_deleting_the_log_under_a_collector_loses_nothing(path):
    posix_only("Windows does not let an open file be moved or deleted")
    with Store(path) as store:
        collect(store, 3)
        wal.log_of(path).unlink()
        with pytest.raises(Unavailable, match="its log"):
            take(store, report(SURVEY))
        collect(store, 1)
        assert total(store) == 9


def test_a_suspended_writer_gives_503_to_responses_and_health_checks(serve, any_db):
    def status(number):
        time.sleep(number / 4)
        sent = (REPORTS, report(SURVEY)) if number % 2 else ("/healthz", None)
        return fetch(server.url + sent[0], sent[1])[0], time.monotonic()

    server = serve(YES_NO, db=any_db)
    with subprocess.Popen(
        [sys.executable, "-c", SUSPENDED, any_db], stdout=subprocess.PIPE
    ) as stuck:
        try:
            stuck.stdout.readline()
            with ThreadPoolExecutor(4) as pool:
                statuses, times = zip(*pool.map(status, range(4)), strict=True)
        finally:
            stuck.send_signal(signal.SIGKILL)
    assert statuses == (503,) * 4
    assert max(times) - min(times) < 2, "latecomers share the first one's wait"
    assert [status(0)[0], status(1)[0]] == [200, 201]


def test_suspended_postgres_backends_give_503_and_are_replaced(postgres, monkeypatch):
    monkeypatch.setattr("collector.store.postgres._PROMPT_SECONDS", 0.3)
    browser = create_app(url := postgres.new_database()).test_client()
    with Store(url) as store:
        store.surveys.save(parse_survey(YES_NO))
    sql = "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
    for request in (
        lambda: browser.get("/api/v1/surveys/campus"),
        lambda: browser.post(REPORTS, json=report(SURVEY)),
        lambda: browser.get("/healthz"),
    ):
        wait_until(lambda request=request: request().status_code < 300)
        with psycopg.connect(url) as admin:
            backends = admin.execute(f"{sql} AND pid <> pg_backend_pid()").fetchall()
        try:
            for (pid,) in backends:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSTOP)
            assert request().status_code == 503
        finally:
            for (pid,) in backends:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)


def test_postgres_is_unhealthy_while_it_can_only_be_read(postgres):
    """That is what hosted ones do when their disk is full."""
    app = create_app(url := postgres.new_database())
    with psycopg.connect(url, autocommit=True) as admin:
        for setting, status in [("on", 503), ("off", 200)]:
            name = admin.info.dbname
            admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {setting}")
            app.extensions["twocoin.store"].close()
            assert app.test_client().get("/healthz").status_code == status


def test_the_first_request_after_postgres_has_dropped_its_connections_works(postgres):
    with Store(url := postgres.new_database()) as store:
        store.surveys.save(parse_survey(YES_NO))
        for request in (lambda: take(store, report(SURVEY)) == [201], lambda: total(store) == 1):
            with psycopg.connect(url) as admin:
                admin.execute(
                    "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
                    " WHERE datname = current_database() AND pid <> pg_backend_pid()"
                )
            assert request()


@contextmanager
def as_service():
    os.seteuid(NOBODY)
    try:
        yield
    finally:
        os.seteuid(0)


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="changes user")
def test_what_root_leaves_behind_does_not_stop_the_service():
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        with Store(path := Path(folder, "twocoin.db"), create=True) as store:
            store.surveys.save(parse_survey(YES_NO))
            owners = {file.name[10:]: file.stat().st_uid for file in path.parent.iterdir()}
        assert owners == dict.fromkeys(["", "-lock", "-wal", "-shm"], NOBODY)
        os.chown(f"{path}-lock", 0, 0)
        with as_service(), Store(path) as store:
            collect(store, 1)


def test_windows_is_told_who_may_read_a_file(monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "run", lambda command, **_: commands.append(command))
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setenv("SYSTEMROOT", "D:")
    files.restrict(Path("twocoin.db"))
    assert commands[0][0] == os.path.join("D:", "System32", "icacls.exe")
    assert commands[0][1:4] == ["twocoin.db", "/inheritance:r", "/grant:r"]
