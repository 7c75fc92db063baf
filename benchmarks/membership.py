"""Membership inference with and without privacy: `python -m benchmarks.membership`.

Half of the records are trained on. The guesser's threshold is chosen on other rows than it is
scored on. The private model has epsilon 1 and delta 1e-6, with OpenDP's real noise.
"""

import numpy as np
import pandas as pd

from collector.cli.common import emit
from estimator.output.rows import Row
from estimator.publishing import membership_test, parse_plan

RUNS = 5
PLAN = """
name = "benchmark"
budget = "benchmark"
epsilon = 1
delta = 1e-6
person = "id"
model = {{ outcome = "y", positive = 1, features = {} }}
columns.y.categories = [0, 1]
"""


def tested(rows: int, features: int, correlation: float) -> list[Row]:
    """Normal features within loose bounds, and an outcome that follows a logistic model of them."""
    random = np.random.default_rng(0)
    inputs = np.sqrt(1 - correlation) * random.normal(size=(rows, features))
    inputs += np.sqrt(correlation) * random.normal(size=(rows, 1))
    log_odds = inputs @ random.normal(size=features)
    outcomes = random.logistic(size=rows) < 2.5 * log_odds / log_odds.std()
    names = [f"x{number}" for number in range(features)]
    records = pd.DataFrame(inputs, columns=names).assign(id=range(rows), y=outcomes * 1)
    bounds = "".join(f"columns.{name} = {{ min = -5, max = 5 }}\n" for name in names)
    return list(membership_test(parse_plan(PLAN.format(names) + bounds), records, runs=RUNS))


def main() -> None:
    rows = []
    for size, features, correlation in (2_000, 1_000, 0), (20_000, 20, 0), (20_000, 50, 0.5):
        ordinary, private = tested(size, features, correlation)
        row = {"trained_on": size // 2, "features": features, "correlation": f"{correlation:g}"}
        for figure in "guesser", "accuracy":
            row |= {
                figure: f"{ordinary[figure]:.1%}",
                f"private_{figure}": f"{private[figure]:.1%}",
            }
        if features == 1_000:
            target = "guesser > 70%, private < 55%"
            met = ordinary["guesser"] > 0.7 and private["guesser"] < 0.55
        else:
            target, met = "loses <= 2 points", ordinary["accuracy"] - private["accuracy"] <= 0.02
        rows.append(row | {"target": target, "met": met})
    print(f"Means of {RUNS} runs")
    emit(rows, "table")


if __name__ == "__main__":
    main()
