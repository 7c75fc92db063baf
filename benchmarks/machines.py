"""Responses a second from one, two and four collectors that share a database, near or far."""

import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.load import collector, listening, load, medians, print_table
from client import parse_survey
from collector.store import Store
from tests.postgres import Postgres
from tests.support import YES_NO, free_port

COLLECTORS, CONNECTIONS, SECONDS, DELAY_MS = (1, 2, 4), 256, 2, 3
SURVEYS = ["campus", "second", "third", "fourth"]


def rows(label: str, folder: Path, db: str) -> list[list[str]]:
    with Store(db, create=True) as store:
        for id in SURVEYS:
            store.surveys.save(parse_survey(YES_NO.replace("campus", id)))
    with ExitStack() as stack:
        ports = [stack.enter_context(collector(folder, db)).port for _ in range(max(COLLECTORS))]
        runs = {
            (surveys, n): partial(
                load, ports[:n], "report", SECONDS, CONNECTIONS, SURVEYS[:surveys]
            )
            for surveys in (1, len(SURVEYS))
            for n in COLLECTORS
        }
        found = medians(runs)
    return [
        [
            label,
            str(surveys),
            *("{:,.0f}, {:.0f} ms".format(*found[surveys, n]) for n in COLLECTORS),
        ]
        for surveys in (1, len(SURVEYS))
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, postgres, port = Path(name), Postgres(), free_port()
        stack.callback(postgres.remove)
        proxy = f"-m benchmarks.delay {port} {postgres.port} {DELAY_MS}".split()
        stack.enter_context(listening(port, [sys.executable, *proxy]))
        far = postgres.new_database().replace(f":{postgres.port}/", f":{port}/")
        table = rows("SQLite", folder, str(folder / "twocoin.db"))
        table += rows("PostgreSQL", folder, postgres.new_database())
        table += rows(f"PostgreSQL, {DELAY_MS} ms away", folder, far)
    print_table(["Database", "Surveys", "One collector", "Two", "Four"], table)


if __name__ == "__main__":
    main()
