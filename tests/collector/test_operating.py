"""The collector's processes under signals, other platforms' habits and researchers' work."""

import configparser
import mimetypes
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from client import parse_survey
from collector import create_app
from collector.web.relay import Broken, Process, WsgiCall
from tests.hasty import use_short_deadlines
from tests.support import ROOT, TWOCOIN, YES_NO, fetch, report, rows, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")

SURVEY = parse_survey(YES_NO).survey
REPORTS = "/api/v1/surveys/campus/reports"


def descendants(pid):
    """Each generation of a process's descendants, without multiprocessing's own tracker."""
    children = [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
        if b"resource_tracker" not in Path(f"/proc/{child}/cmdline").read_bytes()
    ]
    return [*children, *(each for child in children for each in descendants(child))]


def wait_until_ended(pid):
    deadline = time.monotonic() + 60
    while True:
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z"):
                return
        except OSError:
            return
        assert time.monotonic() < deadline
        time.sleep(0.02)


def hangup(disposition):
    return {"preexec_fn": lambda: signal.signal(signal.SIGHUP, disposition)}


def test_closing_the_terminal_stops_it_as_ctrl_c_does(serve):
    server = serve(YES_NO, **hangup(signal.SIG_DFL))
    assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
    fetch(f"{server.url}/dashboard/")
    processes = descendants(server.process.pid)
    os.killpg(server.process.pid, signal.SIGHUP)
    assert server.process.wait(30) == 0
    assert not any(Path(f"/proc/{pid}").exists() for pid in processes)
    assert not re.search("ERROR|Traceback|erased", server.log.read_text())
    assert rows("results", "campus", "--db", server.db)[0]["n"] == 1


def test_it_prints_the_sign_in_link_and_loads_only_what_each_process_needs(serve):
    def libraries(pid):
        return set(re.findall(r"/(pandas|scipy)/", Path(f"/proc/{pid}/maps").read_text()))

    server = serve(YES_NO)
    [link] = re.findall(r"Sign in: +(\S+)", server.log.read_text())
    assert f'value="{link.partition("=")[2]}"' in fetch(link)[2].decode()
    assert libraries(server.process.pid) == set()
    assert ["pandas" in libraries(pid) for pid in descendants(server.process.pid)] == [False] * 2


def test_it_says_so_when_it_stops_with_the_order_of_arrival_kept(serve, monkeypatch):
    use_short_deadlines(monkeypatch)
    server = serve(YES_NO)
    assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
    with closing(sqlite3.connect(server.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert server.stop() == 1
    assert "order of arrival was not erased" in server.log.read_text()


def test_under_nohup_it_goes_on_with_the_same_processes(serve):
    server = serve(YES_NO, **hangup(signal.SIG_IGN))
    fetch(f"{server.url}/dashboard/")
    processes = descendants(server.process.pid)
    os.killpg(server.process.pid, signal.SIGHUP)
    time.sleep(0.5)
    assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
    assert descendants(server.process.pid) == processes


def test_respondents_are_served_while_researchers_make_no_progress_at_all(serve):
    server = serve(YES_NO)
    token = {"Authorization": f"Bearer {run('token', 'create', '--db', server.db).stdout.strip()}"}
    heavy = f"{server.url}/api/v1/surveys/campus/report.html"
    assert fetch(f"{server.url}/api/v1/surveys", headers=token)[0] == 200
    worker, researchers = descendants(server.process.pid)
    os.kill(researchers, signal.SIGSTOP)
    with ThreadPoolExecutor(8) as pool:
        try:
            waiting = [pool.submit(fetch, heavy, headers=token) for _ in range(8)]
            for path in ("/healthz", "/api/v1/surveys/campus", "/s/campus", "/offline.js"):
                assert fetch(server.url + path)[0] == 200
            assert fetch(server.url + REPORTS, method="OPTIONS")[0] == 200
            assert fetch(server.url + REPORTS, report(SURVEY))[0] == 201
            assert not any(each.done() for each in waiting)
        finally:
            os.kill(researchers, signal.SIGKILL)
    assert {each.result()[0] for each in waiting} <= {200, 503}
    assert fetch(f"{server.url}/api/v1/surveys", headers=token)[0] == 200
    _, researchers = descendants(server.process.pid)
    os.kill(worker, signal.SIGKILL)
    wait_until_ended(researchers)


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
    deadline = time.monotonic() + 60
    while not closed.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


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


def test_in_the_container_it_prints_links_that_the_host_can_open():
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
