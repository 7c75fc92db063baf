"""Kills and crashes under load, then a count of what was acknowledged and what is kept."""

import random
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.load import FILE
from tests.crowd import Crowd
from tests.postgres import Postgres
from tests.support import YES_NO, Server

KILLS, CRASHES, COLLECTORS = 50, 5, 4
OPTIONS = ["--rate-limit", 10**9]  # The crowd has one address, which is still counted.


def killed_collector(folder: Path) -> Crowd:
    server = Server(folder, YES_NO, options=OPTIONS)
    try:
        with Crowd(FILE.survey, [server.port], 32, seconds=600) as crowd:
            for _ in range(KILLS):
                crowd.wait_for(201, random.randint(100, 1500))
                server.stop(signal.SIGKILL)
                server = Server(folder, YES_NO, port=server.port, options=OPTIONS)
    finally:
        server.stop()
    crowd.check(server.db)
    return crowd


def crashed_postgres(folder: Path) -> Crowd:
    with ExitStack() as stack:
        postgres, ports = Postgres(), []
        stack.callback(postgres.remove)
        db = postgres.new_database()
        for _ in range(COLLECTORS):
            server = Server(folder, YES_NO, db=db, options=OPTIONS)
            stack.callback(server.stop)
            ports.append(server.port)
        with Crowd(FILE.survey, ports, 32, seconds=600) as crowd:
            for _ in range(CRASHES):
                crowd.wait_for(201, random.randint(100, 1500))
                postgres.crash()
                postgres.start()
            crowd.wait_for(201, 100)
        crowd.check(db)
    return crowd


def main() -> None:
    for trial, name in (
        (killed_collector, f"{KILLS} kills"),
        (crashed_postgres, f"{CRASHES} PostgreSQL crashes under {COLLECTORS} collectors"),
    ):
        with tempfile.TemporaryDirectory() as folder:
            crowd = trial(Path(folder))
        print(
            f"{name}: all {len(crowd.acknowledged):,} acknowledged responses are counted once. "
            f"{crowd.replies.count(200)} had been stored before their reply was cut off."
        )


if __name__ == "__main__":
    main()
