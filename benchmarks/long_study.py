"""Analyses of a long questionnaire from the store, beside pandas reading its export and counting.

Run `python -m benchmarks.long_study [RESPONSES]`. The survey has 45 direct questions, 15 protected
ones and five groups, and every response is distinct. Each job runs in a process of its own.
"""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from client import parse_survey
from collector.cli.common import emit
from collector.export import export_lines
from collector.findings import findings
from collector.models import regress_stored
from collector.store import Store
from tests.fieldwork import collect, source_of

GROUPS = {"site": 10, "unit": 5, "year": 3, "sex": 2, "shift": 2}
_KINDS = (
    "",
    "",
    'type = "choice"\noptions = ["a", "b", "c", "d"]',
    'type = "scale"\nmin = 1\nmax = 5',
)

JOBS: dict[str, Callable[[Store], object]] = {
    "a breakdown by a direct question": lambda store: findings(store, "s", by="d2"),
    "a breakdown by a group": lambda store: findings(store, "s", by="site"),
    "a breakdown by a protected question": lambda store: findings(store, "s", by="q0"),
    "a regression on five terms": lambda store: regress_stored(
        store, "s", "q0 ~ sex + d0 + d1 + d2 + d3"
    ),
}


def questionnaire(count: int = 60) -> dict[str, str]:
    """The keys of each question. Three in four are direct (d0, d1, ...), the rest protected."""
    direct = {f"d{i}": f"{_KINDS[i % 4]}\ndirect = true" for i in range(count * 3 // 4)}
    return direct | {f"q{i}": _KINDS[i % 4] for i in range(count // 4)}


def prepare(folder: Path, n: int) -> None:
    labels = {name: [f"{name}{i}" for i in range(size)] for name, size in GROUPS.items()}
    top = "\n".join(["[groups]", *(f"{name} = {own}" for name, own in labels.items())])
    random, every = np.random.default_rng(n), list(product(*labels.values()))
    with Store(folder / "twocoin.db", create=True) as store:
        survey = store.surveys.save(parse_survey(source_of(top, **questionnaire()))).survey
        sizes = random.multinomial(n, random.dirichlet([1] * len(every)))
        for groups, size in zip(every, sizes, strict=True):
            truths = {q.id: random.integers(len(q.choices), size=size) for q in survey.asked}
            if size:
                marks = survey.randomize(truths, random.bytes)
                collect(store, "s", marks, **dict(zip(labels, groups, strict=True)))
        with (folder / "export.csv").open("w", encoding="utf-8") as file:
            file.writelines(export_lines(store, "s"))


def measure(folder: Path, job: str | None) -> tuple[float, float]:
    """The least CPU time of three runs, and the most memory in MB. No job is the baseline."""
    times = []
    for _ in range(3):
        with Store(folder / "twocoin.db") as store:
            start = time.process_time()
            if job:
                JOBS[job](store)
            else:
                pd.read_csv(folder / "export.csv").groupby(["d2", "q0"]).size()
            times.append(time.process_time() - start)
    return min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    rows = []
    for n in map(int, sys.argv[1:] or [100_000, 1_000_000]):
        pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
        with TemporaryDirectory() as name, pool:
            pool.submit(prepare, Path(name), n).result()
            found = {job: pool.submit(measure, Path(name), job).result() for job in [None, *JOBS]}
        for job, (seconds, memory) in found.items():
            row = {"responses": n, "job": job or "pandas reads the export and counts one table"}
            ratio = f"{found[None][0] / seconds:.1f}"
            rows.append(row | {"CPU s": f"{seconds:.2f}", "speed": ratio, "MB": round(memory)})
    emit(rows, "table")


if __name__ == "__main__":
    main()
