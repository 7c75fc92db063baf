"""The simulator's speed, and tuned surveys' variance: `python -m benchmarks.simulation`.

The variance is measured on simulated people. Their reports are drawn and serialized by the real
client and counted by a real `twocoin serve` on loopback. The estimates are read after every few
people, so each batch is one small survey, and the variance is that of those surveys' errors.
"""

import http.client
import json
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import linking
from client import Coins, parse_survey
from collector.cli.common import emit
from collector.findings import findings
from collector.store import Store
from estimator.audit import python_device
from estimator.output.rows import Row
from estimator.planning.population import assume
from estimator.planning.simulated_people import draw_people
from estimator.planning.simulation import simulate
from estimator.planning.survey_tuning import tune_survey
from tests.support import TWOCOIN, Server

# Each question's options, the budget, and the variance per respondent to reach.
DESIGNS = [([2] * 5, 3, 1.16), ([2] * 10, 3, 2.10), ([2] * 10, 5, 0.93), ([2] * 20, 5, 1.59)]
DESIGNS += [([5] * 20, 5, 3.77), ([2] * 4 + [5] * 3 + [4], 3, 3.07)]
CONNECTIONS, BATCHES = 8, 1000


def speed_row(route: str, job: Callable[[], object]) -> Row:
    seconds = min(timeit.repeat(job, number=1, repeat=3))
    return {"20 x 20 coins, 10,000 surveys each": route, "s": seconds, "target": "< 2"} | {
        "met": seconds < 2
    }


def speed_rows(n: int) -> list[Row]:
    steps = np.linspace(0.025, 0.975, 20).round(3)
    grid = [Coins(truth=truth, yes=yes) for truth in steps for yes in steps]
    span = "0.025:0.975:20"
    command = [*TWOCOIN, "simulate", "--n", str(n), "--truth", span, "--yes", span]
    return [
        speed_row(f"Python, n = {n:,}", lambda: simulate(grid, n=n, prevalence=0.2)),
        speed_row(
            f"command line, n = {n:,}",
            lambda: subprocess.run(command, check=True, capture_output=True),
        ),
    ]


def post(connection: http.client.HTTPConnection, body: bytes | str) -> None:
    connection.request("POST", "/api/v1/surveys/s/reports", body)
    assert json.load(connection.getresponse())["status"] == "stored"


def batch_errors(source: str, ids: set[str]) -> np.ndarray:
    """Each batch's unbiased estimates less the truth, for each share of these questions."""
    file = parse_survey(source)
    truths = assume(file, 0.2)
    true = np.hstack([truth.shares for id, truth in truths.items() if id in ids])
    drawn = draw_people(file.survey, truths, CONNECTIONS * BATCHES, np.random.default_rng())
    crowd = [person.answers for person in drawn.each()]
    bodies, totals = python_device(file.survey)(crowd), [[0.0] * len(true)]
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), source, options=("--rate-limit", 0))
        lines = [http.client.HTTPConnection("127.0.0.1", server.port) for _ in range(CONNECTIONS)]
        try:
            with Store(server.db) as store, ThreadPoolExecutor(CONNECTIONS) as pool:
                for start in range(0, len(bodies), CONNECTIONS):
                    list(pool.map(post, lines, bodies[start : start + CONNECTIONS]))
                    rows = findings(store, "s").rows
                    totals.append([r["unbiased"] * r["n"] for r in rows if r["question"] in ids])
        finally:
            for line in lines:
                line.close()
            server.stop()
    return np.diff(totals, axis=0) / CONNECTIONS - true


def variance_row(options: list[int], budget: float, target: float) -> Row:
    tuned = tune_survey(linking.source(options, budget))
    stated = max(tuned.rows, key=lambda row: row["variance"])
    worst = {row["question"] for row in tuned.rows if row["variance"] == stated["variance"]}
    squares = CONNECTIONS * (batch_errors(tuned.source, worst) ** 2).mean(axis=1)
    n, even_n = (max(row[key] for row in tuned.rows) for key in ("n", "even_n"))
    measured, se = squares.mean(), squares.std() / BATCHES**0.5
    return {
        "questions": linking.name(options),
        "budget": budget,
        "variance": f"{stated['variance']:.3f}",
        "measured": f"{measured:.3f} (se {se:.3f})",
        "people_vs_even_split": f"{n / even_n:.0%}",
        "target": f"<= {target:.2f}",
        "met": bool(stated["variance"] <= target and abs(measured - stated["variance"]) < 4 * se),
    }


if __name__ == "__main__":
    emit([*speed_rows(1_000), *speed_rows(30_000)], "table")
    emit([variance_row(*design) for design in DESIGNS], "table")
