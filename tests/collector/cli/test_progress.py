"""What a slow command shows while people wait."""

import io
import threading
from contextlib import redirect_stderr, redirect_stdout

import pytest

from collector.cli import main, results
from collector.cli.progress import progress
from collector.store import Store
from estimator.output.result import Result, Rows


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.written = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        count = super().write(text)
        if text:
            self.written.set()
        return count


def test_progress_shows_only_on_slow_work(capsys):
    for times in ([0, 1], [0, 3, 3, 4]):
        report = progress("Working", iter(times).__next__)
        report(0.5)
        report(1)
    assert capsys.readouterr().err == "Working: 50%\nWorking: 100%\n"


@pytest.mark.parametrize("slow", [True, False])
def test_a_terminal_shows_seconds_until_the_rows_come(tmp_path, monkeypatch, slow):
    Store(db := tmp_path / "twocoin.db", create=True).close()
    terminal = Terminal()

    def findings(*_, **__):
        assert not slow or terminal.written.wait(60)
        return Result(rows=Rows([{"question": "cheated"}]))

    monkeypatch.setattr(results, "findings", findings)
    monkeypatch.setattr("collector.cli.progress._DELAY_SECONDS", 0 if slow else 600)
    with redirect_stdout(terminal), redirect_stderr(terminal):
        main(["results", "campus", "--db", str(db)], standalone_mode=False)
    *ticks, rest = terminal.getvalue().split("\r")
    assert any(tick.startswith("Working: ") for tick in ticks) == slow
    assert rest.endswith("\ncheated\n")
    assert not "".join(ticks[-1:]).strip()
