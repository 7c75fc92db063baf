"""Run as a module, this is `twocoin` with short deadlines, for tests that wait for one to pass.

A worker runs the main module again, under another name, and so gets the same deadlines.
"""

import sys

from collector.cli.__main__ import run
from collector.store import database


def use_short_deadlines(monkeypatch):
    """For the servers that a test starts from now on."""
    from tests.support import ROOT

    monkeypatch.setattr("tests.support.TWOCOIN", [sys.executable, "-m", __name__])
    monkeypatch.chdir(ROOT)


if __name__ == "__main__":
    database.LOCK_TIMEOUT = 0.2
    run()
elif __name__ == "__mp_main__":
    database.LOCK_TIMEOUT = 0.2

    from collector.web import front

    front.BODY_SECONDS = front.STALLED_SECONDS = 1
