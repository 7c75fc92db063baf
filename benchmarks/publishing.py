"""Errors and speed of published tables: `python -m benchmarks.publishing`.

The repeated releases use OpenDP's real noise, so their figures vary a little from run to run.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from collector.cli.common import emit
from estimator.output.rows import Row
from estimator.publishing import Forecast, parse_plan
from estimator.publishing._tables import NoisyTable, estimate
from estimator.publishing.forecast import TableDesign
from estimator.publishing.queries import Array

CLINIC = Path(__file__).parent.parent / "examples" / "clinic"
TWOCOIN = [sys.executable, "-m", "collector.cli"]
CUMULATIVE = """
name = "benchmark"
budget = "benchmark"
epsilon = 1
person = "id"
columns.x.bins = {{ start = 0, width = 1, count = {} }}
tables = [{{ name = "rising", columns = ["x"], cumulative = ["x"] }}]
"""
TARGETS = {
    (30, "direct"): (41, 43),
    (30, "histogram"): (5.3, 5.6),
    (30, "optimised"): (0, 4.4),
    (256, "histogram"): (15, 17),
    (256, "optimised"): (0, 7.5),
}

# The least that a script must do for the same histograms: no strategy, consistency or ledger.
BY_HAND = """
import sys, pandas as pd
from opendp import domains, measurements, metrics, mod
mod.enable_features("contrib")
integers = domains.vector_domain(domains.atom_domain(T=int))
noise = measurements.make_laplace(integers, metrics.l1_distance(T=int), 8.0)
people = pd.read_csv(sys.argv[1]).drop_duplicates("patient")
people["age"] = pd.cut(people.age, [0, 18, 40, 65, 200], right=False)
for columns in ["clinic", "age", "sex", "diagnosis"], ["clinic", "wait"]:
    noise(people.groupby(columns, observed=False).size().tolist())
"""


def repeated(design: TableDesign, true: Array, runs: int, finished: int) -> Row:
    """The RMSE of many releases before rounding, and of the first few as they are published."""
    workload, geography = design.table.workload, design.table.geography
    truth = np.vstack(geography.sums(workload.answer(true)))
    fits = [estimate(design, true) for _ in range(runs)]
    unbiased = np.array([np.vstack(geography.sums(workload.answer(fit))) for fit in fits])
    figures = [np.vstack(NoisyTable.of(design, fit).figures) for fit in fits[:finished]]
    count, _, low, high = np.moveaxis(np.array(figures), -1, 0)
    return {
        "predicted": f"{design.rmse:.2f}",
        "runs": runs,
        "observed": f"{np.sqrt(np.mean((unbiased - truth) ** 2)):.2f}",
        "as_published": f"{np.sqrt(np.mean((count - truth) ** 2)):.2f}",
        "covered": f"{np.mean((low <= truth) & (truth <= high)):.1%}",
    }


def error_rows() -> list[Row]:
    rows: list[Row] = []
    for bins, runs in (30, 2000), (256, 600):
        for design in Forecast(parse_plan(CUMULATIVE.format(bins))).candidates[0]:
            if target := TARGETS.get((bins, design.strategy.name)):
                found = repeated(design, np.full((1, bins), 1000), runs, runs // 3)
                row = {"counts": f"{bins} cumulative", "strategy": design.strategy.name, **found}
                agrees = abs(float(found["observed"]) / design.rmse - 1) < 0.08
                met = agrees and target[0] <= design.rmse <= target[1]
                rows.append({**row, "target": "{} to {}".format(*target), "met": met})
    design = Forecast(parse_plan((CLINIC / "plan.toml").read_text())).chosen[0]
    for name, cells in ("clinic, even", 40), ("clinic, 90% empty", 4):
        shares = (np.arange(40) < cells) / cells
        true = np.random.default_rng(0).multinomial([11_970] * 5 + [150], shares)
        found = repeated(design, true, 400, 40)
        rows.append({"counts": name, "strategy": design.strategy.name, **found})
    return rows


def seconds(folder: str, *command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def speed_rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        db = ["--db", "twocoin.db"]
        seconds(folder, sys.executable, CLINIC / "make_records.py", "records.csv", "1000000")
        seconds(folder, *TWOCOIN, "budget", "set", "patients", "3", "--delta", "1e-6", *db)
        plan = (CLINIC / "plan.toml").read_text().replace("total = 60000", "total = 1000000")
        Path(folder, "plan.toml").write_text(plan)
        rows: list[Row] = []
        for job, file in ("tables", "plan.toml"), ("model", CLINIC / "model.toml"):
            took = seconds(folder, *TWOCOIN, "publish", file, "records.csv", "--output", job, *db)
            row = {"1,000,000 records": f"twocoin publish, {job}", "seconds": f"{took:.1f}"}
            rows.append({**row, "target": "under 10", "met": took < 10})
        took = seconds(folder, sys.executable, "-c", BY_HAND, "records.csv")
    return [*rows, {"1,000,000 records": "bare pandas and OpenDP", "seconds": f"{took:.1f}"}]


def main() -> None:
    emit(error_rows(), "table")
    print()
    emit(speed_rows(), "table")


if __name__ == "__main__":
    main()
