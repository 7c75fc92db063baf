"""The surveys and files that `interfaces` times, at the usual size (k = 1) or ten times it."""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from client import parse_survey
from collector.store import Store
from tests.fieldwork import collect, source_of
from tests.support import ROOT, TWOCOIN

_KINDS = [
    "",
    "",
    "",
    'type = "choice"\noptions = ["a", "b", "c", "d"]',
    'type = "scale"\nmin = 1\nmax = 5',
]
_DIRECT = {
    "sex": 'type = "choice"\noptions = ["f", "m"]\ndirect = true',
    "band": 'type = "choice"\noptions = ["young", "middle", "old"]\ndirect = true',
    "trust": 'type = "scale"\nmin = 1\nmax = 5\ndirect = true',
    "shift": 'type = "choice"\noptions = ["day", "late", "night"]\ndirect = true',
    "nights": 'show_if = { shift = "night" }',
    "reported": 'show_if = { q0 = "yes" }',
}
_CUMULATIVE = """
name = "rising"
budget = "patients"
epsilon = 1
person = "patient"
columns.wait.bins = {{ start = 0, width = 1, count = {} }}
tables = [{{ name = "rising", columns = ["wait"], cumulative = ["wait"] }}]
"""


def prepare(folder: Path, k: int) -> None:
    random = np.random.default_rng(k)
    _surveys(folder, k, random)
    _files(folder, k, random)
    budget = [*TWOCOIN, "budget", "set", "patients", "3"]
    subprocess.run(budget, cwd=folder, check=True, capture_output=True)


def _surveys(folder: Path, k: int, random: np.random.Generator) -> None:
    usual, long = _questions(10), _questions(10 * k)
    halves = {f"g{i}": 2 for i in range(6 if k == 1 else 9)}
    surveys = [
        (source_of(_groups(site=1), "s", **long), 10_000 * k),
        (source_of(_groups(a=10, b=10, c=k), "grid", **long), 2_000 * k),
        (source_of(_groups(**halves), "halves", **usual), 500 * k),
        (source_of(_groups(village=30 * k), "field", **usual, **_DIRECT), 10_000 * k),
    ]
    for year in range(2025, 2028):
        wave = f'series = "yearly"\nwave = "{year}"'
        surveys.append((source_of(wave, f"y{year}", **usual), 3_000 * k))
    (folder / "survey.toml").write_text(surveys[0][0])
    with Store(folder / "twocoin.db", create=True) as store:
        for source, people in surveys:
            _field(store, source, people, random)


def _questions(count: int) -> dict[str, str]:
    return {f"q{i}": _KINDS[i % 5] for i in range(count)}


def _groups(**sizes: int) -> str:
    lines = (f"{name} = {[f'{name}{i}' for i in range(size)]}" for name, size in sizes.items())
    return "\n".join(["[groups]", *lines])


def _field(store: Store, source: str, people: int, random: np.random.Generator) -> None:
    """Groups are of uneven sizes, so that some are too small for a figure."""
    survey = store.surveys.save(parse_survey(source)).survey
    truths = {q.id: random.integers(max(2, len(q.options)), size=people) for q in survey.asked}
    marks = survey.randomize(survey.resolve(truths))
    columns = []
    for labels in survey.groups.values():
        columns.append(random.choice(labels, people, p=random.dirichlet([8] * len(labels))))
    members = defaultdict(list)
    for person, *labels in zip(range(people), *map(np.ndarray.tolist, columns), strict=True):
        members[tuple(labels)].append(person)
    for labels, rows in members.items():
        collect(store, survey.id, marks[rows], **dict(zip(survey.groups, labels, strict=True)))


def _files(folder: Path, k: int, random: np.random.Generator) -> None:
    rows, clinic = 100_000 * k, ROOT / "examples" / "clinic"
    data = {
        "said": random.choice(["yes", "no"], rows, p=[0.35, 0.65]),
        "age": random.integers(18, 80, rows),
        "site": random.choice(list("abcdefgh"), rows),
        "wave": random.integers(2, size=rows),
        "class": random.integers(rows // 30, size=rows),
        "weight": random.uniform(0.5, 3, rows).round(3),
        "sex": random.choice(["f", "m"], rows),
        "band": random.choice(["young", "middle", "old"], rows),
    }
    pd.DataFrame(data).to_csv(folder / "data.csv", index=False)
    (folder / "margins.csv").write_text((ROOT / "examples" / "margins.csv").read_text())
    make = [sys.executable, clinic / "make_records.py", folder / "records.csv", str(rows)]
    subprocess.run(make, check=True)
    (folder / "plan.toml").write_text(
        (clinic / "plan.toml").read_text().replace("60000", str(rows))
    )
    (folder / "cumulative.toml").write_text(_CUMULATIVE.format(100 * k))
