"""How fast `twocoin serve` stores reports durably, beside plain Flask. Loopback only; needs wrk."""

import os
import resource
import secrets
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import sqlite_utils

from client import parse_survey
from collector.store import Store, counts
from tests.support import YES_NO, Server, fetch, free_port, report

FILE = parse_survey(YES_NO)
REPORTS = "/api/v1/surveys/campus/reports"
ROUNDS, SECONDS = 3, 5


def load(url: str, seconds: int = SECONDS) -> tuple[float, float]:
    """Reports stored a second at 64 connections, and the 99th percentile in milliseconds."""
    script = Path(__file__).with_name("reports.lua")
    command = f"wrk -t1 -c64 -d{seconds}s -s".split()
    command += [str(script), url + REPORTS, "--", FILE.survey.design, secrets.token_hex(8)]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    requests, failed, took, p99 = map(float, output.splitlines()[-1].split())
    if failed:
        print(f"{failed:.0f} requests to {url} failed, and are not counted.", file=sys.stderr)
    return (requests - failed) / took, p99


@contextmanager
def ours(folder: Path, stored: int) -> Iterator[Server]:
    db = folder / f"ours-{stored}.db"
    with Store(db, create=True) as store:
        survey = store.surveys.save(FILE)
        for done in range(0, stored, 500_000):
            size = min(500_000, stored - done)
            with store.database.writing() as connection:
                receipts = [os.urandom(16) for _ in range(size)]
                counts.add(connection, survey, receipts, [("{}", (0,)), ("{}", ())] * (size // 2))
    server = Server(folder, db=db, options=["--rate-limit", 0])
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def plain_flask(folder: Path, workers: int, threads: int) -> Iterator[str]:
    path, port = folder / f"plain-{workers}-{threads}.db", free_port()
    with sqlite_utils.Database(path) as db:
        db.enable_wal()
        db.create_table("reports", {"id": str, "survey": str, "answers": str}, pk="id")
    options = f"--port {port} --workers {workers} --blocking-threads {threads} --no-log"
    command = f"-m granian --interface wsgi {options} benchmarks.plain_flask:app".split()
    process = subprocess.Popen(
        [sys.executable, *command], env=os.environ | {"BASELINE_DB": str(path)}
    )
    try:
        for _ in range(300):
            with suppress(OSError):
                fetch(f"http://127.0.0.1:{port}/")
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def memory(server: Server) -> float:
    """Megabytes resident in the server's largest process."""
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    pages = max(int(Path(f"/proc/{child}/statm").read_text().split()[1]) for child in children)
    return pages * resource.getpagesize() / 1e6


def reading_times(servers: list[Server]) -> list[float]:
    """The median milliseconds for the API's estimates."""
    tokens = []
    for server in servers:
        with Store(server.db) as store:
            tokens.append({"Authorization": f"Bearer {store.tokens.create()}"})
    times: list[list[float]] = [[] for _ in servers]
    for _ in range(200):
        for server, token, taken in zip(servers, tokens, times, strict=True):
            start = time.perf_counter()
            assert fetch(f"{server.url}/api/v1/surveys/campus/estimates", None, token)[0] == 200
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) * 1000 for taken in times]


def beside_stalled_uploads(server: Server) -> float:
    """The 99th percentile of a report on a new connection, with 1,000 uploads hanging."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    with ExitStack() as stack:
        for _ in range(1000):
            upload = stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            upload.sendall(
                f"POST {REPORTS} HTTP/1.1\r\nHost: a\r\nContent-Length: 99\r\n\r\n{{".encode()
            )
        times = []
        for _ in range(1000):
            start = time.perf_counter()
            assert fetch(server.url + REPORTS, report(FILE.survey))[0] == 201
            times.append(time.perf_counter() - start)
    return statistics.quantiles(times, n=100)[98] * 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        small, large = (stack.enter_context(ours(folder, n)) for n in (1000, 5_000_000))
        reading = reading_times([small, large])
        urls = {"twocoin, 1,000 stored": small.url, "twocoin, 5,000,000 stored": large.url}
        for workers, threads in ((1, 1), (1, 4), (2, 1)):
            label = f"plain Flask, {workers} x {threads} threads"
            urls[label] = stack.enter_context(plain_flask(folder, workers, threads))
        for url in urls.values():
            load(url, 1)
        warm = memory(large)
        runs = [[load(url) for url in urls.values()] for _ in range(ROUNDS)]
        medians = [
            tuple(map(statistics.median, zip(*each, strict=True)))
            for each in zip(*runs, strict=True)
        ]
        sizes = memory(small), warm, memory(large)
        stalled = beside_stalled_uploads(small)
    for label, (rate, p99) in zip(urls, medians, strict=True):
        print(f"{label:30} {rate:8,.0f} reports/s   p99 {p99:6.1f} ms")
    print("memory: {:.0f} MB small; {:.0f} MB large, {:.0f} MB after the load".format(*sizes))
    print("estimates: {:.2f} ms small, {:.2f} ms large".format(*reading))
    (rate, p99), (rate_large, _), (best, best_p99) = *medians[:2], max(medians[2:])
    for target, figure, met in [
        ("3 times the best plain Flask", rate / best, rate >= 3 * best),
        ("p99 at most plain Flask's (ratio)", p99 / best_p99, p99 <= best_p99),
        ("0.7 of the speed at 5,000,000", rate_large / rate, rate_large >= 0.7 * rate),
        ("estimates at most 2 times slower", reading[1] / reading[0], reading[1] <= 2 * reading[0]),
        ("p99 under 50 ms beside 1,000 stalled", stalled, stalled < 50),
    ]:
        print(f"{target:40} {figure:6.2f}  {'met' if met else 'MISSED'}")


if __name__ == "__main__":
    main()
