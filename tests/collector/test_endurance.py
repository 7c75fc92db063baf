"""Real server processes under load, while things go wrong."""

import os
import resource
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest

from client import parse_survey
from collector.store import Store
from collector.web import front
from tests.crowd import Crowd
from tests.postgres import Postgres
from tests.short_deadlines import use_short_deadlines
from tests.support import YES_NO, descendants, fetch, report, run, status_of, wait_until

SURVEY = parse_survey(YES_NO).survey
UNLIMITED = ["--rate-limit", 0]
REPORTS = "/api/v1/surveys/campus/reports"


def test_kills_lose_no_acknowledged_response_and_count_none_twice(serve):
    server = serve(YES_NO, options=UNLIMITED)
    with Crowd(SURVEY, [server.port]) as crowd:
        for _ in range(4):
            crowd.wait_for(201, 200)
            server.stop(signal.SIGKILL)
            server = serve(YES_NO, port=server.port, options=UNLIMITED)
    crowd.check(server.db)


def test_two_workers_share_a_file_and_a_backup_under_load_is_consistent(serve, tmp_path):
    server = serve(YES_NO, options=[*UNLIMITED, "--workers", 2])
    with Crowd(SURVEY, [server.port]) as crowd:
        crowd.wait_for(201, 300)
        before = len(crowd.acknowledged)
        run("backup", tmp_path / "backup.db", "--db", server.db)
        crowd.wait_for(201, 300)
    crowd.check(server.db)
    assert 503 not in crowd.replies
    with closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
        [figures] = backup.execute(
            "SELECT (SELECT count(*) FROM receipts), (SELECT sum(count) FROM patterns),"
            " (SELECT count FROM tallies WHERE cell = -1)"
        )
    assert len(set(figures)) == 1
    assert figures[0] >= before
    run("restore", tmp_path / "backup.db", "--db", tmp_path / "backup.db")
    restored = serve(db=tmp_path / "backup.db")
    assert fetch(restored.url + REPORTS, crowd.acknowledged[0])[0] == 200


def test_a_postgres_crash_under_two_collectors_and_a_workers_death_meanwhile_lose_nothing(serve):
    postgres = Postgres()
    try:
        db = postgres.new_database()
        servers = [serve(YES_NO, db=db, options=UNLIMITED) for _ in range(2)]
        with Crowd(SURVEY, [server.port for server in servers]) as crowd:
            crowd.wait_for(201, 300)
            postgres.crash()
            crowd.wait_for(503, 20)
            assert fetch(f"{servers[0].url}/healthz")[0] == 503
            os.kill(descendants(servers[0].process.pid)[0], signal.SIGKILL)
            wait_until(lambda: "Requests get 503" in servers[0].log.read_text())
            wait_until(lambda: status_of(f"{servers[0].url}/s/campus") == 503)
            postgres.start()
            wait_until(lambda: status_of(f"{servers[0].url}/healthz") == 200)
            crowd.wait_for(201, 300)
        crowd.check(db)
    finally:
        postgres.remove()


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_gives_503_and_collection_resumes_when_there_is_room(serve):
    server = serve(YES_NO, options=UNLIMITED)
    pid = server.process.pid
    workers = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    def leave_room(size):
        for worker in workers:
            resource.prlimit(int(worker), resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Crowd(SURVEY, [server.port]) as crowd:
        leave_room(300_000)
        crowd.wait_for(503, 100)
        assert fetch(f"{server.url}/healthz")[0] == 503
        leave_room(resource.RLIM_INFINITY)
        crowd.wait_for(201, 100)
    for room, status in [(50_000, 503), (resource.RLIM_INFINITY, 200)]:
        leave_room(room)  # With no response to show it.
        time.sleep(0.15)
        assert [fetch(f"{server.url}/healthz")[0] for _ in range(3)] == [status] * 3
    crowd.check(server.db)
    assert server.log.read_text().count("Responses get 503") == 1


def test_a_locked_database_gives_503_with_retry_after(serve, monkeypatch):
    use_short_deadlines(monkeypatch)
    server, sent = serve(YES_NO), report(SURVEY)
    with closing(sqlite3.connect(server.db)) as other:
        other.execute("BEGIN IMMEDIATE")
        status, headers, _ = fetch(server.url + REPORTS, sent)
    assert (status, headers["Retry-After"]) == (503, "2")
    assert fetch(server.url + REPORTS, sent)[0] == 201


def start_upload(server, path=REPORTS, length=200):
    upload = socket.create_connection(("127.0.0.1", server.port), timeout=60)
    upload.sendall(
        f"POST {path} HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n{{".encode()
    )
    return upload


@contextmanager
def stalled_uploads(server):
    with ExitStack() as stack:
        paths = [REPORTS, "/dashboard/"] * 100
        yield [stack.enter_context(start_upload(server, path)) for path in paths]


def is_answered(upload, seconds=0):
    poll = select.poll()
    poll.register(upload, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def test_stalled_uploads_block_nobody(serve):
    server = serve(YES_NO)
    with stalled_uploads(server) as uploads:
        assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
        assert fetch(f"{server.url}/s/campus")[0] == 200
        assert not any(map(is_answered, uploads))


def test_stalled_and_dribbling_uploads_get_a_deadline(serve, monkeypatch):
    assert front.BODY_SECONDS == 15, "as the docs say"
    use_short_deadlines(monkeypatch)
    with stalled_uploads(serve(YES_NO)) as uploads:
        # If each byte put the deadline off, these two bodies would be whole before it came.
        while dribbling := [each for each in uploads[-2:] if not is_answered(each, 0.05)]:
            for upload in dribbling:
                with suppress(ConnectionError):
                    upload.sendall(b" ")
        assert {upload.recv(12) for upload in uploads} == {b"HTTP/1.1 408"}


def test_downloads_that_nobody_reads_hold_up_neither_pages_nor_responses(serve):
    server = serve(YES_NO)
    fetch(server.url + REPORTS, report(SURVEY))
    with Store(server.db) as store:
        token = f"Bearer {store.tokens.create()}"
        with store.database.writing() as connection:
            connection.run("UPDATE patterns SET count = 1000000")
    path = "/api/v1/surveys/campus/export"
    with ExitStack() as stack:
        for _ in range(20):
            reader = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60))
            reader.sendall(
                f"GET {path} HTTP/1.1\r\nHost: a\r\nAuthorization: {token}\r\n\r\n".encode()
            )
            assert reader.recv(12) == b"HTTP/1.1 200"
        assert fetch(f"{server.url}/s/campus")[0] == 200
        assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
    assert fetch(server.url + path, None, {"Authorization": token})[2].count(b"yes") == 1_000_001
    assert server.stop() == 0
    assert "Traceback" not in server.log.read_text()


def wait_until_refused(server):
    deadline = time.monotonic() + 10
    with suppress(ConnectionError):
        while True:
            socket.create_connection(("127.0.0.1", server.port), 10).close()
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_shutdown_finishes_a_response_in_flight_and_rebuilds_the_file(serve):
    server = serve(YES_NO)
    body = str(report(SURVEY)).replace("'", '"').encode()
    with start_upload(server, length=len(body)) as upload:
        assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
        server.process.terminate()
        wait_until_refused(server)
        upload.sendall(body[1:])
        assert upload.recv(12) == b"HTTP/1.1 201"
    assert server.process.wait(60) == 0
    assert not os.path.exists(f"{server.db}-wal")
    with Store(server.db) as store:
        assert store.counts.total(store.surveys.get("campus")) == 2


def test_workers_do_not_outlive_a_killed_parent(serve):
    server = serve(YES_NO, stdin=subprocess.DEVNULL)
    server.process.kill()
    server.process.wait()
    assert fetch(serve(YES_NO, port=server.port).url + REPORTS, report(SURVEY))[0] == 201
