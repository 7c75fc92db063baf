"""Collecting with 5,000,000 responses stored, and beside a thousand stalled uploads."""

import os
import resource
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from benchmarks.load import FILE, collector, load, medians, print_table
from collector.store import Store, counts
from tests.support import Server, fetch, report

REPORTS = "/api/v1/surveys/campus/reports"
SIZES, SECONDS = (1000, 5_000_000), 3


def filled(db: Path, stored: int) -> Path:
    with Store(db, create=True) as store:
        survey = store.surveys.save(FILE)
        for done in range(0, stored, 500_000):
            size = min(500_000, stored - done)
            with store.database.writing() as connection:
                receipts = [os.urandom(16) for _ in range(size)]
                counts.add(connection, survey, receipts, [("{}", (0,)), ("{}", ())] * (size // 2))
    return db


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
    """The 99th percentile of a response on a new connection, with 1,000 uploads hanging."""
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
        dbs = [filled(folder / f"{size}.db", size) for size in SIZES]
        servers = [stack.enter_context(collector(folder, db)) for db in dbs]
        reading = reading_times(servers)
        rates = medians({each: partial(load, [each.port], "report", SECONDS) for each in servers})
        rows = [
            [
                f"{size:,}",
                f"{rate:,.0f}",
                f"{p99:.0f} ms",
                f"{memory(server):.0f} MB",
                f"{ms:.1f} ms",
            ]
            for size, (server, (rate, p99)), ms in zip(SIZES, rates.items(), reading, strict=True)
        ]
        stalled = beside_stalled_uploads(servers[0])
    head = ["Stored at the start", "Responses a second", "99th percentile", "Memory", "Estimates"]
    print_table(head, rows)
    print(f"\nWith 1,000 stalled uploads open, a response's 99th percentile is {stalled:.0f} ms.")


if __name__ == "__main__":
    main()
