"""The server's CPU time for a whole visit over HTTPS, beside nginx's for the page alone.

Each visit has a new connection and a full handshake, and each response is distinct.
"""

import ssl
import statistics
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

import numpy as np

from benchmarks.collecting import nginx
from benchmarks.load import cpu_seconds, print_table
from client import Survey, parse_survey
from client.response import encode, new_response, response_bytes
from tests.fieldwork import source_of
from tests.pebble import self_signed
from tests.support import Server, fetch

VISITS, AT_ONCE, ROUNDS = 1500, 64, 3
GZIP = {"Accept-Encoding": "gzip"}
SOURCE = source_of(
    "[groups]\n" + "\n".join(f'g{i} = ["a", "b", "c"]' for i in range(5)),
    "campus",
    **{f"d{i}": 'type = "scale"\nmin = 1\nmax = 5\ndirect = true' for i in range(45)},
    **{f"p{i}": "" for i in range(15)},
)


def responses(survey: Survey) -> list[bytes]:
    random, length = np.random.default_rng(), response_bytes(survey)
    truths = {q.id: random.integers(max(2, len(q.options)), size=VISITS) for q in survey.asked}
    bodies = []
    for marks in survey.randomize(survey.resolve(truths)):
        groups = {name: str(random.choice(labels)) for name, labels in survey.groups.items()}
        bodies.append(encode(new_response(survey, survey.write(marks), groups), length))
    return bodies


def cost(pid: int, port: int, trust: ssl.SSLContext, bodies: Sequence[bytes]) -> float:
    """Milliseconds of CPU time for one visit. An empty body stands for the page alone."""

    def visit(body: bytes) -> None:
        with closing(HTTPSConnection("127.0.0.1", port, context=trust)) as connection:
            connection.request("GET", "/s/campus", headers=GZIP)
            assert len(connection.getresponse().read()) > 10_000
            if body:
                connection.request("POST", "/api/v1/surveys/campus/reports", body)
                assert b'"stored"' in connection.getresponse().read()

    before = cpu_seconds(pid)
    with ThreadPoolExecutor(AT_ONCE) as pool:
        list(pool.map(visit, bodies))
    return (cpu_seconds(pid) - before) / len(bodies) * 1000


def measure(folder: Path) -> dict[str, float]:
    cert, key = self_signed(folder / "tls")
    trust, survey = ssl.create_default_context(cafile=cert), parse_survey(SOURCE).survey
    options = ["--cert", cert, "--key", key, "--host", "127.0.0.1", "--rate-limit", 100_000]
    ours, pages = Server(folder, SOURCE, options=options, trust=trust), [b""] * VISITS
    try:
        (folder / "page").write_bytes(fetch(f"{ours.url}/s/campus", None, GZIP, context=trust)[2])
        with nginx(folder / "page", (cert, key)) as port:
            theirs = int((folder / "pid").read_text())
            rounds = [
                {
                    "nginx, the page alone": cost(theirs, port, trust, pages),
                    "twocoin, the page alone": cost(ours.process.pid, ours.port, trust, pages),
                    "twocoin, a whole visit": cost(
                        ours.process.pid, ours.port, trust, responses(survey)
                    ),
                }
                for _ in range(ROUNDS)
            ]
    finally:
        ours.stop()
    return {job: statistics.median(each[job] for each in rounds) for job in rounds[0]}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        found = measure(Path(folder))
    peer = found["nginx, the page alone"]
    rows = [[job, f"{spent:.2f} ms", f"{spent / peer:.2f}"] for job, spent in found.items()]
    print_table(["Over HTTPS, on a new connection", "Server's CPU time", "Against nginx"], rows)


if __name__ == "__main__":
    main()
