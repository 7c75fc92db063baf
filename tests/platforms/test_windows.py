"""twocoin as a Windows program, under Wine. File times and permissions differ on Windows itself."""

import os
import re
import shlex
import signal
from contextlib import contextmanager, suppress

import pytest

from client import Respondent
from collector.store import Store
from tests.manual import fences
from tests.platforms.wine import Windows
from tests.support import ROOT, fetch

TWOCOIN = ["-m", "collector.cli"]


@pytest.fixture(scope="module")
def windows():
    return Windows()


@contextmanager
def serving(windows, folder, *arguments):
    """Gives the URL of a collector. Ctrl+C then has to stop it cleanly."""
    with windows.start(*TWOCOIN, *arguments, "--port", 0, cwd=folder) as process:
        try:
            printed = ""
            while not (url := re.search(r"Dashboard: +(\S+)/dashboard/", printed)):
                line = process.stdout.readline()
                assert line, printed
                printed += line
            yield url[1]
            os.killpg(process.pid, signal.SIGINT)
            printed = process.communicate(timeout=120)[0]
            assert (process.returncode, printed.split(":")[0].strip()) == (0, "Stopping"), printed
            assert not re.search("Unexpected|Traceback|not finished", printed)
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise


def test_the_tutorial_runs_on_windows(windows, tmp_path):
    for words, text in fences(ROOT / "docs/tutorial/first-survey.md"):
        if words == ["toml"]:
            (tmp_path / "exams.toml").write_text(text, encoding="utf-8", newline="\r\n")
        elif words == ["python"]:
            (tmp_path / "example.py").write_text(text, encoding="utf-8")
            windows.run("example.py", cwd=tmp_path)
        for line in text.splitlines() if words == ["sh"] else ():
            _, *arguments = shlex.split(line, comments=True)
            if arguments[0] != "serve":
                printed = windows.run(*TWOCOIN, *arguments, cwd=tmp_path)
                assert "Traceback" not in printed
                continue
            with serving(windows, tmp_path, *arguments) as url:
                assert b"twocoin" in fetch(f"{url}/dashboard/")[2]
                for number in range(6):
                    device = Respondent(f"{url}/s/exams", memory=tmp_path / str(number))
                    device.answer({"level": "graduate", "cheated": True, "ghostwritten": False})
    with Store(tmp_path / "twocoin.db") as store:
        assert store.counts.total(store.surveys.get("exams")) == 6
    assert {"exams.png", "rehearsal.html"} <= {path.name for path in tmp_path.iterdir()}


def test_more_workers_are_refused(windows, tmp_path):
    printed = windows.run(*TWOCOIN, "serve", "--workers", 2, cwd=tmp_path, status=1)
    assert "only one worker" in printed


@pytest.mark.parametrize("name", ["store", "backups", "erasing", "recovery"])
def test_the_stores_tests(windows, name):
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "--capture=sys"]
    printed = windows.run("-m", "pytest", *options, f"tests/collector/test_{name}.py", cwd=ROOT)
    print(printed)
    assert int(re.search(r"(\d+) passed", printed)[1]) >= 8
