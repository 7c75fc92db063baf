"""Writes synthetic patients: `python examples/clinic/make_records.py records.csv [PEOPLE]`."""

import sys

import numpy as np
import pandas as pd

DIAGNOSES = ["asthma", "depression", "diabetes", "hypertension", "migraine", "fracture"]
SMALL_CLINIC = 150


def patients(people: int = 60_000) -> pd.DataFrame:
    random = np.random.default_rng(0)
    clinic = random.choice(["alder", "birch", "cedar", "dune", "elm"], people)
    clinic[:SMALL_CLINIC] = "ford"
    age = np.rint(100 * random.beta(2, 2.5, people)).astype(int)
    wait = np.minimum(random.geometric(0.15, people) - 1, 29)
    diagnosis = random.choice(DIAGNOSES, people, p=[0.15, 0.2, 0.2, 0.3, 0.1, 0.05])
    log_odds = -4 + 0.06 * age + 0.08 * wait + 1.2 * (diagnosis == "diabetes")
    columns = {
        "patient": [f"P{number:07}" for number in range(people)],
        "clinic": clinic,
        "sex": random.choice(["female", "male"], people),
        "age": age,
        "diagnosis": diagnosis,
        "wait": wait,
        "readmitted": np.where(random.logistic(size=people) < log_odds, "yes", "no"),
    }
    return pd.DataFrame(columns)


if __name__ == "__main__":
    patients(*map(int, sys.argv[2:])).to_csv(sys.argv[1], index=False)
