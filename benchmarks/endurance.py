"""Fifty SIGKILLs under load on loopback, then a count of what was acknowledged and what is kept."""

import random
import signal
import tempfile
from pathlib import Path

from client import parse_survey
from tests.crowd import Crowd
from tests.support import YES_NO, Server

KILLS = 50


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, options = Path(name), ["--rate-limit", 0]
        server = Server(folder, YES_NO, options=options)
        try:
            with Crowd(parse_survey(YES_NO).survey, [server.port], 32, seconds=600) as crowd:
                for _ in range(KILLS):
                    crowd.wait_for(201, random.randint(100, 1500))
                    server.stop(signal.SIGKILL)
                    server = Server(folder, YES_NO, port=server.port, options=options)
        finally:
            server.stop()
        crowd.check(server.db)
    print(
        f"{KILLS} kills: all {len(crowd.acknowledged):,} acknowledged reports are counted once. "
        f"{crowd.replies.count(200)} had been stored before a kill cut off their reply."
    )


if __name__ == "__main__":
    main()
