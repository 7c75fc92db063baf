"""Pages, visits and durable responses a second, beside nginx, bare granian and plain Flask."""

import sys
import tempfile
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path

import sqlite_utils

from benchmarks.load import Job, Rate, collector, listening, load, medians, print_table
from tests.support import fetch, free_port, program

SECONDS = 3
JOBS: dict[Job, str] = {"page": "The page", "visit": "A whole visit", "report": "A response"}


def nginx(page: Path, tls: tuple[Path, Path] | None = None) -> AbstractContextManager[int]:
    """`tls` is a certificate and its key."""
    folder, port = page.parent, free_port()
    folder.chmod(0o755)  # Started by root, its workers run as nobody.
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    secure = ""
    if tls:
        secure = " ssl; ssl_protocols TLSv1.3; ssl_certificate {}; ssl_certificate_key {}".format(
            *tls
        )
    (folder / "nginx.conf").write_text(
        "daemon off; worker_processes auto; pid pid; events {} http { access_log off; sendfile on;"
        " tcp_nopush on; open_file_cache max=10; keepalive_requests 1000000;"
        + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        + f"server {{ listen 127.0.0.1:{port}{secure};"
        + f" location = /s/campus {{ alias {page}; }} }} }}"
    )
    return listening(port, [program("nginx"), "-p", str(folder), "-e", "log", "-c", "nginx.conf"])


def granian(options: str, **environment: str) -> AbstractContextManager[int]:
    port = free_port()
    command = f"-m granian --port {port} --no-log {options}".split()
    return listening(port, [sys.executable, *command], **environment)


def plain_flask(folder: Path, workers: int, threads: int) -> AbstractContextManager[int]:
    path = folder / f"plain-{workers}-{threads}.db"
    with sqlite_utils.Database(path) as db:
        db.enable_wal()
        db.create_table("reports", {"id": str, "survey": str, "answers": str}, pk="id")
    options = f"--interface wsgi --workers {workers} --blocking-threads {threads}"
    return granian(f"{options} benchmarks.plain_flask:app", BASELINE_DB=str(path))


def measure() -> dict[tuple[str, Job], Rate]:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder, start = Path(name), stack.enter_context
        ours, page = start(collector(folder)), folder / "page"
        page.write_bytes(fetch(f"{ours.url}/s/campus", None, {"Accept-Encoding": "gzip"})[2])
        bare = start(granian("benchmarks.bare_granian:app", BASELINE_PAGE=str(page)))
        flasks = [start(plain_flask(folder, *each)) for each in ((1, 1), (1, 4), (2, 1))]
        ports: dict[tuple[str, Job], int] = {("nginx", "page"): start(nginx(page))}
        for job in JOBS:
            ports["twocoin", job], ports["granian", job] = ours.port, bare
        ports["flask", "report"] = max(flasks, key=lambda port: load([port], "report", SECONDS))
        runs = {key: partial(load, [port], key[1], SECONDS) for key, port in ports.items()}
        return medians(runs)


def main() -> None:
    found = measure()
    nginx, flask = found["nginx", "page"].per_second, found["flask", "report"].per_second
    yardsticks = {
        "page": (nginx, f"nginx, {nginx:,.0f} pages", 0.5),
        "visit": (nginx, f"nginx, {nginx:,.0f} pages", 0.14),
        "report": (flask, f"Plain Flask, {flask:,.0f} responses", 6),
    }
    rows = []
    for job, name in JOBS.items():
        (rate, p99), (peer, against, goal) = found["twocoin", job], yardsticks[job]
        figures = [f"{rate:,.0f}", f"{p99:.0f} ms", f"{found['granian', job].per_second:,.0f}"]
        verdict = f"{goal}, {'met' if rate >= goal * peer else 'missed'}"
        rows.append([name, *figures, against, f"{rate / peer:.2f}", verdict])
    head = ["Job", "A second", "99th percentile", "Bare granian", "Against", "Ratio", "Goal"]
    print_table(head, rows)


if __name__ == "__main__":
    main()
