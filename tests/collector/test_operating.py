"""The collector's processes under signals, other platforms' habits and researchers' work."""

import configparser
import mimetypes
import os
import re
import select
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from client import parse_survey
from collector import create_app
from collector.store import Store
from collector.store.sessions import Sessions
from collector.web.relay import Broken, Process, WsgiCall
from collector.web.server import first_sign_in
from tests.short_deadlines import use_short_deadlines
from tests.support import ROOT, TWOCOIN, YES_NO, descendants, fetch, report, rows, run, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

SURVEY = parse_survey(YES_NO).survey
REPORTS = "/api/v1/surveys/campus/reports"


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except OSError:
        return True


def bearer(server):
    return {"Authorization": f"Bearer {run('token', 'create', '--db', server.db).stdout.strip()}"}


@contextmanager
def at_a_terminal(*arguments):
    """Runs twocoin on a pseudo-terminal. Gives the process, and a wait for a pattern's output."""
    ours, theirs = os.openpty()
    printed = bytearray()

    def expect(pattern):
        while not (found := re.search(pattern, printed.decode(errors="replace"))):
            assert select.select([ours], [], [], 90)[0], printed
            printed.extend(os.read(ours, 4096))
        return found

    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    command = list(map(str, [*TWOCOIN, *arguments]))
    process = subprocess.Popen(command, start_new_session=True, **streams)
    try:
        yield process, expect
    finally:
        process.terminate()
        process.wait(60)
        os.close(ours)
        os.close(theirs)


def hangup(disposition):
    return {"preexec_fn": lambda: signal.signal(signal.SIGHUP, disposition)}


def test_closing_the_terminal_stops_serve_as_ctrl_c_does(serve):
    server = serve(YES_NO, **hangup(signal.SIG_DFL))
    assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
    fetch(f"{server.url}/dashboard/")
    processes = descendants(server.process.pid)
    os.killpg(server.process.pid, signal.SIGHUP)
    assert server.process.wait(30) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in processes)
    assert not re.search("ERROR|Traceback|erased", server.log.read_text())
    assert rows("results", "campus", "--db", server.db)[0]["n"] == 1


def test_serve_prints_the_sign_in_link_and_loads_only_what_each_process_needs(serve):
    def libraries(pid):
        return set(re.findall(r"/(pandas|scipy)/", Path(f"/proc/{pid}/maps").read_text()))

    server = serve(YES_NO)
    [link] = re.findall(r"Sign in: +(\S+)", server.log.read_text())
    assert f'value="{link.partition("=")[2]}"' in fetch(link)[2].decode()
    assert libraries(server.process.pid) == set()
    assert ["pandas" in libraries(pid) for pid in descendants(server.process.pid)] == [False] * 2


def test_serve_says_so_when_it_stops_with_the_order_of_arrival_kept(serve, monkeypatch):
    use_short_deadlines(monkeypatch)
    server = serve(YES_NO)
    assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
    with closing(sqlite3.connect(server.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert server.stop() == 1
    assert "order of arrival was not erased" in server.log.read_text()


def test_under_nohup_serve_goes_on_with_the_same_processes(serve):
    server = serve(YES_NO, **hangup(signal.SIG_IGN))
    fetch(f"{server.url}/dashboard/")
    processes = descendants(server.process.pid)
    os.killpg(server.process.pid, signal.SIGHUP)
    time.sleep(0.5)
    assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
    assert descendants(server.process.pid) == processes


def test_respondents_are_served_while_researchers_make_no_progress_at_all(serve, monkeypatch):
    use_short_deadlines(monkeypatch)
    server = serve(YES_NO)
    token, surveys = bearer(server), f"{server.url}/api/v1/surveys"
    assert fetch(surveys, headers=token)[0] == 200
    worker, researchers = descendants(server.process.pid)
    os.kill(researchers, signal.SIGSTOP)
    with ThreadPoolExecutor(7) as pool:
        try:
            waiting = [pool.submit(fetch, surveys, headers=token) for _ in range(7)]
            status, headers, body = next(as_completed(waiting)).result()
            assert (status, headers["Retry-After"], b"busy" in body) == (503, "10", True)
            for path in ("/healthz", "/api/v1/surveys/campus", "/s/campus", "/offline.js"):
                assert fetch(server.url + path)[0] == 200
            assert fetch(server.url + REPORTS, method="OPTIONS")[0] == 200
            assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
            assert sum(each.done() for each in waiting) == 1
        finally:
            os.kill(researchers, signal.SIGKILL)
    assert sum(b"was killed" in each.result()[2] for each in waiting) == 6
    assert fetch(surveys, headers=token)[0] == 200
    assert server.log.read_text().count("ran out of memory") == 1
    _, researchers = descendants(server.process.pid)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: has_ended(researchers))


def test_abandoned_analyses_are_stopped_and_the_dashboard_answers(serve):
    server = serve(YES_NO)
    [(name, token)] = bearer(server).items()
    assert fetch(f"{server.url}/dashboard/")[0] == 200
    _, researchers = descendants(server.process.pid)
    os.kill(researchers, signal.SIGSTOP)  # As slow as an analysis can be.
    request = f"GET /api/v1/surveys/campus/results HTTP/1.1\r\nHost: a\r\n{name}: {token}\r\n\r\n"
    with ExitStack() as readers:
        for _ in range(8):
            reader = readers.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            reader.sendall(request.encode())
        assert fetch(f"{server.url}/healthz")[0] == 200
    assert fetch(f"{server.url}/dashboard/")[0] == 200
    wait_until(lambda: has_ended(researchers))
    assert not re.search("killed|Traceback|ERROR", server.log.read_text())


@pytest.mark.parametrize("path", ["/api/v1/surveys", "/dashboard/"])
def test_running_out_of_memory_is_named(tmp_path, monkeypatch, path):
    browser = create_app(tmp_path / "twocoin.db").test_client()
    browser.set_cookie("twocoin_session", "0" * 48)
    monkeypatch.setattr("collector.store.sqlite.SQLite.begin", lambda *_, **__: bytes(2**60))
    reply = browser.get(path, headers={"Authorization": "Bearer tc_0_0"})
    assert (reply.status_code, "ran out of memory" in reply.text) == (503, True)


def test_a_terminal_always_gets_a_sign_in_link_and_a_log_only_the_first_time(serve, tmp_path):
    run("token", "create", "--db", db := tmp_path / "twocoin.db")
    with at_a_terminal("serve", "--db", db, "--port", 0) as (_, expect):
        code = expect(r"sign-in\?code=(\w+) ")[1]
    with Store(db) as store:
        assert store.tokens.check(Sessions(store.database).redeem(code))
        assert first_sign_in(store, "") is None


def test_ctrl_c_stops_the_demo_in_the_middle_of_its_crowd_and_says_so():
    with at_a_terminal("demo", "--n", 20_000) as (process, expect):
        expect("flipping their coins")
        os.killpg(process.pid, signal.SIGINT)
        assert not re.search("Unexpected|Traceback|truth", expect(r"(?s).*Stopping.*Aborted")[0])
        assert process.wait(60) == 1


@pytest.mark.parametrize("prefix", ["/s", "/x", "/api", "/api/v1", "/assets", "/dashboard", "/a/b"])
def test_any_prefix_works_whether_or_not_the_proxy_takes_it_off(tmp_path, prefix):
    app = create_app(tmp_path / "twocoin.db", public_url=f"https://example.org{prefix}")
    hosting = app.extensions["twocoin.hosting"]
    for rule in app.url_map.iter_rules():
        path = re.sub("<.*?>", "campus", rule.rule)
        assert path == "/" or hosting.local(prefix + path) == hosting.local(path) == path
    app.extensions["twocoin.store"].surveys.save(parse_survey(YES_NO))
    for start in ("", prefix):
        assert app.test_client().get(f"{start}/s/campus").status_code == 200
        assert app.test_client().post(start + REPORTS, json=report(SURVEY)).status_code == 201


def endless(environ, start_response):
    start_response("200 OK", [])
    try:
        while True:
            yield environ["wsgi.input"].getvalue() * 70_000
            assert not environ["fail"]
    finally:
        Path(environ["closed"]).touch()


def make_endless():
    return endless


def test_a_download_from_the_other_process_is_closed_when_left_and_breaks_when_it_fails(tmp_path):
    process, closed = Process(make_endless), tmp_path / "closed"
    for ticket, fail in enumerate([False, True]):
        request = WsgiCall({"fail": fail, "closed": f"{closed}{ticket or ''}"}, b"x")
        assert process.start(ticket, request).result(60) == (200, [], b"x" * 70_000, True)
    assert process.advance(0).result(60).more
    with pytest.raises(Broken):
        process.advance(1).result(60)
    assert not closed.exists()
    process.drop(0)
    wait_until(closed.exists)


def test_output_in_a_windows_code_page(serve):
    options = 'type = "choice"\noptions = ["да", "нет"]'
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    server = serve(YES_NO + options, options=["--public-url", "https://example.org"], env=windows)
    assert "█" in server.log.read_text(encoding="utf-8")
    command = [*TWOCOIN, "results", "campus", "--db", server.db]
    done = subprocess.run(command, env=windows, capture_output=True, check=True)
    assert "нет" in done.stdout.decode()


def test_scripts_keep_their_type_whatever_the_registry_says(tmp_path):
    mimetypes.add_type("text/plain", ".js")
    browser = create_app(tmp_path / "twocoin.db").test_client()
    with browser.get("/dashboard/static/page.js") as reply:
        assert reply.mimetype == "text/javascript"


def test_in_the_container_serve_prints_links_that_the_host_can_open():
    image = dict(re.findall(r"^ENV (\w+)=(.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE))
    script = "from collector.cli.serve import own_url; print(own_url('0.0.0.0', 8000))"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | image)
    assert printed == b"http://localhost:8000\n"


def test_the_unit_has_a_user_and_can_read_its_password():
    text = (ROOT / "deploy" / "twocoin.service").read_text()
    unit = configparser.ConfigParser(strict=False)
    unit.read_string(text)
    _, user, *_, home = (ROOT / "deploy" / "twocoin.sysusers").read_text().split()
    assert user == unit["Service"]["User"]
    assert home == f"/var/lib/{unit['Service']['StateDirectory']}"
    assert f"PGPASSFILE={home}/.pgpass" in text
