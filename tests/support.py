"""Running the real command and the real server from tests."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from click.testing import CliRunner

from collector.cli import main
from tests.install_programs import find

ROOT = Path(__file__).parent.parent
TWOCOIN = [sys.executable, "-m", "collector.cli"]

YES_NO = """
id = "campus"
title = "Campus life"

[[questions]]
id = "cheated"
text = "Have you ever cheated in an exam?"
"""
EVERY_TYPE = (ROOT / "examples" / "every-type.toml").read_text(encoding="utf-8")


def run(*arguments, ok=True, **options):
    """Runs `twocoin` in this process. A crash is raised; a refusal needs ok=False."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)
    assert (result.exit_code == 0) == ok, result.output
    return result


def rows(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def close(row, **tolerance):
    """A row to compare with, whose figures are approximate."""
    return {k: pytest.approx(v, **tolerance) if isinstance(v, float) else v for k, v in row.items()}


def program(package):
    """Where a system package's program is. Its absence skips a test, except in CI."""
    if not (path := find(package)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{package} is not installed")
    return path


def posix_only(reason):
    if sys.platform == "win32":
        pytest.skip(reason)


def report(survey, answer="yes", **more):
    """A response with a new id, for a survey of yes/no questions."""
    answers = {question.id: answer for question in survey.questions}
    return {"id": secrets.token_hex(16), "design": survey.design, "answers": answers} | more


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch(url, body=None, headers=None, method=None, context=None):
    """The status, headers and body of the reply. A dict is sent as JSON."""
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = {"Content-Type": "application/json", **(headers or {})}
    try:
        request = urllib.request.Request(url, data, headers, method=method)
        reply = urllib.request.urlopen(request, timeout=30, context=context)
    except urllib.error.HTTPError as error:
        reply = error
    with reply:
        return reply.status, reply.headers, reply.read()


def status_of(url):
    """None while nothing answers there."""
    try:
        return fetch(url)[0]
    except OSError:
        return None


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def descendants(pid):
    """Each generation of a process's descendants, without multiprocessing's own tracker."""
    children = [
        int(child)
        for task in Path(f"/proc/{pid}/task").iterdir()
        for child in (task / "children").read_text().split()
        if b"resource_tracker" not in Path(f"/proc/{child}/cmdline").read_bytes()
    ]
    return [*children, *(each for child in children for each in descendants(child))]


class Server:
    """A `twocoin serve` process on loopback. All that it prints goes to the file `log`.

    `trust` is the SSL context of its clients, if its options make it serve HTTPS.
    """

    def __init__(self, folder, *sources, db=None, port=None, options=(), trust=None, **popen):
        self.db = str(db or folder / "twocoin.db")
        self.port = port or free_port()
        self.trust = trust
        self.url = f"https://localhost:{self.port}" if trust else f"http://127.0.0.1:{self.port}"
        self.log = folder / f"server-{self.port}.log"
        files = [folder / f"survey-{self.port}-{i}.toml" for i in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_text(source, encoding="utf-8")
        command = [*TWOCOIN, "serve", *files, "--db", self.db, "--port", self.port, *options]
        with self.log.open("ab") as log:
            start = log.tell()
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, start_new_session=True, **popen
            )
        self._wait_until_up(start)

    def _wait_until_up(self, start):
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                announced = b"Dashboard:" in self.log.read_bytes()[start:]
                if announced and fetch(f"{self.url}/healthz", context=self.trust)[0] == 200:
                    return
            except OSError:
                pass
            time.sleep(0.05)
        self.stop(signal.SIGKILL)
        raise AssertionError(f"The server did not start:\n{self.log.read_text()}")

    def stop(self, how=signal.SIGTERM):
        """SIGTERM goes to the main process alone; SIGKILL to its workers too."""
        if self.process.poll() is None:
            (os.killpg if how == signal.SIGKILL else os.kill)(self.process.pid, how)
        return self.process.wait(60)
