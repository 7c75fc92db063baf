"""The surveys and files that `interfaces` times, at the usual size (k = 1) or ten times it.

Each stored survey asks the long questionnaire, and k multiplies its responses. For the files and
the draft, k multiplies the questions, up to the limit of 500.
"""

import subprocess
import sys
from collections import defaultdict
from io import BytesIO
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from benchmarks.long_study import GROUPS, questionnaire
from client import parse_survey
from collector.sharing.results import share
from collector.store import Store
from collector.translating import translation_sheet
from tests.fieldwork import collect, source_of
from tests.source_forms import qsf, question, xlsform
from tests.support import ROOT, TWOCOIN

_FOLLOW_UPS = {"nights": 'show_if = { d2 = "a" }', "reported": 'show_if = { q0 = "yes" }'}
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
    _questionnaires(folder, min(60 * k, 500))
    _files(folder, k, random)
    budget = [*TWOCOIN, "budget", "set", "patients", "3"]
    subprocess.run(budget, cwd=folder, check=True, capture_output=True)


def _surveys(folder: Path, k: int, random: np.random.Generator) -> None:
    usual = questionnaire()
    halves = {f"g{i}": 2 for i in range(6 if k == 1 else 9)}
    surveys = [
        (source_of(_groups(**GROUPS), "s", **usual), 10_000 * k),
        (source_of(_groups(a=10, b=10, c=k), "grid", **usual), 2_000 * k),
        (source_of(_groups(**halves), "halves", **usual), 500 * k),
        (source_of(_groups(village=30 * k), "field", **usual, **_FOLLOW_UPS), 10_000 * k),
        (source_of(_groups(team=40 * k), "staff", **usual), 4_000 * k),
        (source_of(_groups(team=40 * k), "shared", **usual), 4_000 * k),
    ]
    for year in range(2025, 2028):
        wave = f'series = "yearly"\nwave = "{year}"'
        surveys.append((source_of(wave, f"y{year}", **usual), 3_000 * k))
    with Store(folder / "twocoin.db", create=True) as store:
        for source, people in surveys:
            _field(store, source, people, random)
        for id in ("staff", "shared"):
            store.surveys.close(id)
        share(store, "shared", by="team")


def _questionnaires(folder: Path, count: int) -> None:
    questions = questionnaire(count)
    source = source_of(_groups(**GROUPS), "draft", **questions)
    (folder / "survey.toml").write_text(source)
    (folder / "arm.toml").write_text(source_of(_groups(**GROUPS), "arm", **questions))
    with Store(folder / "twocoin.db") as store:
        store.surveys.save(parse_survey(source), draft=True)
    sheet = openpyxl.load_workbook(BytesIO(translation_sheet(source, "sw")))
    for row in sheet.active.iter_rows(min_row=2):
        row[3].value = f"{row[2].value} (sw)"
    sheet.save(folder / "translated.xlsx")
    qsf(folder / "form.qsf", [question(i, *"abcd") for i in range(count)])
    rows = [["select_one abcd", f"Q{i}", f"Question {i}?"] for i in range(count)]
    choices = [["list_name", "name", "label"], *(["abcd", each, each] for each in "abcd")]
    xlsform(folder / "form.xlsx", survey=[["type", "name", "label"], *rows], choices=choices)


def _groups(**sizes: int) -> str:
    lines = (f"{name} = {[f'{name}{i}' for i in range(size)]}" for name, size in sizes.items())
    return "\n".join(["[groups]", *lines])


def _field(store: Store, source: str, people: int, random: np.random.Generator) -> None:
    """Groups are of uneven sizes, so that some are too small for a figure."""
    survey = store.surveys.save(parse_survey(source)).survey
    truths = {q.id: random.integers(len(q.choices), size=people) for q in survey.asked}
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
    sites = "".join(f"site,site{i},{100 + i}\n" for i in range(GROUPS["site"]))
    (folder / "sites.csv").write_text(f"column,label,size\n{sites}d0,yes,445\nd0,no,600\n")
    (folder / "margins.csv").write_text((ROOT / "examples" / "margins.csv").read_text())
    make = [sys.executable, clinic / "make_records.py", folder / "records.csv", str(rows)]
    subprocess.run(make, check=True)
    (folder / "plan.toml").write_text(
        (clinic / "plan.toml").read_text().replace("60000", str(rows))
    )
    (folder / "cumulative.toml").write_text(_CUMULATIVE.format(100 * k))
