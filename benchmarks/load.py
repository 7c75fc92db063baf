"""What the benchmarks of collecting share: servers on loopback, and wrk to load them."""

import os
import secrets
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from client import parse_survey
from tests.support import YES_NO, Server, descendants, program

FILE = parse_survey(YES_NO)
Job = Literal["page", "visit", "report"]
Key = TypeVar("Key")


class Rate(NamedTuple):
    """Jobs a second, and the 99th percentile of a request in milliseconds."""

    per_second: float
    p99: float


def load(
    ports: Sequence[int],
    job: Job,
    seconds: int,
    connections: int = 64,
    surveys: Sequence[str] = ("campus",),
) -> Rate:
    """The ports share the connections. A visit is two requests: the page, then a response."""
    runs = []
    for port in ports:
        command = [program("wrk"), "-t1", f"-c{connections // len(ports)}", f"-d{seconds}s"]
        command += ["-s", str(Path(__file__).with_suffix(".lua")), f"http://127.0.0.1:{port}"]
        command += ["--", job, FILE.survey.design, secrets.token_hex(8), *surveys]
        runs.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    rate = slowest = 0.0
    for run in runs:
        requests, failed, took, p99 = map(float, run.communicate()[0].splitlines()[-1].split())
        if failed:
            print(f"{failed:.0f} of {requests:.0f} requests failed.", file=sys.stderr)
        rate, slowest = rate + (requests - failed) / took, max(slowest, p99)
    return Rate(rate / 2 if job == "visit" else rate, slowest)


def medians(runs: Mapping[Key, Callable[[], Rate]], rounds: int = 3) -> dict[Key, Rate]:
    """The rounds are interleaved, so that a drift in the machine's speed touches all alike."""
    found = [{key: run() for key, run in runs.items()} for _ in range(rounds)]
    return {
        key: Rate(*map(statistics.median, zip(*(each[key] for each in found), strict=True)))
        for key in runs
    }


@contextmanager
def collector(folder: Path, db: str | Path | None = None) -> Iterator[Server]:
    """With the default rate limit, so every response's address is counted."""
    server = Server(folder, YES_NO, db=db, options=["--proxies", 1])
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def listening(port: int, command: Sequence[str], **environment: str) -> Iterator[int]:
    """Runs a program that listens on this port."""
    with subprocess.Popen(command, env=os.environ | environment) as process:
        try:
            for _ in range(300):
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port
        finally:
            process.terminate()


def cpu_seconds(pid: int) -> float:
    """Of a process and its descendants, on Linux."""
    clocks = (~each << 3 | 2 for each in [pid, *descendants(pid)])  # See clock_getcpuclockid(3).
    return sum(map(time.clock_gettime, clocks))


def print_table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """In Markdown."""
    print(f"\n| {' | '.join(head)} |\n{'|---' * len(head)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")
