"""The true loss of a whole release, from what reaches the noise with and without one person."""

import numpy as np
import pandas as pd
import pytest

from estimator.publishing import _tables, parse_plan
from estimator.publishing._release import draw
from tests.plans import CLINIC

PLAN = parse_plan("max_records = 2\n" + CLINIC.replace("count = 30", "count = 4"))
VALUES = {
    "clinic": ["alder", "ford", "elm", "nowhere"],
    "sex": ["female", "male", ""],
    "age": ["3", "70", "1,234"],
    "diagnosis": ["asthma", "gout"],
    "wait": ["0", "3", "NA"],
}
ORDINARY = {"clinic": "alder", "sex": "male", "age": "3", "diagnosis": "asthma", "wait": "0"}


@pytest.fixture
def release(monkeypatch):
    """Gives the files and each noised vector over its scale. `noisy` replaces those vectors."""

    def make(records, noisy=None):
        seen, given = [], iter(noisy or [])

        def measure(measurement, integers):
            seen.append(integers * measurement.map(1))
            return next(given) / measurement.map(1) if noisy else integers * 1.0

        monkeypatch.setattr(_tables, "measure", measure)
        return draw(PLAN, records, {})[:2], seen

    return make


@pytest.mark.parametrize("rows", [1, 1000])
def test_a_person_costs_at_most_epsilon_and_reaches_the_files_only_through_the_noise(release, rows):
    random = np.random.default_rng(rows)
    others = pd.DataFrame({name: random.choice(values, 300) for name, values in VALUES.items()})
    others["patient"] = np.arange(300) // 2
    both = pd.concat([others, pd.DataFrame([ORDINARY | {"patient": -1}] * rows)])
    _, without = release(others)
    files, within = release(both, without)
    loss = sum(np.abs(one - other).sum() for one, other in zip(within, without, strict=True))
    assert 0.99 < loss / (PLAN.epsilon * min(rows, 2) / 2) <= 1 + 1e-9
    assert files == release(others, without)[0]
