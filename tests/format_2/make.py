"""Has the release of format 2 write the fixtures beside this file. They never need making again.

    git worktree add ../twocoin-format-2 ae6442a
    PYTHONPATH=$PWD/../twocoin-format-2 python tests/format_2/make.py

`written.zip` holds a database, a backup of it, a `pg_dump` of its transfer to PostgreSQL, the
exports of its surveys, and `printed.json` with what its commands printed and the invitations. The
respondents are simulated.
"""

import json
import os
import random
import subprocess
import tempfile
import zipfile
from pathlib import Path

import msgspec

from client import parse_survey
from client.report import new_report
from collector.intake.deciding import Intake, Submission
from collector.store import Store
from tests.invitees import issue
from tests.postgres import Postgres
from tests.support import EVERY_TYPE, YES_NO, rows, run

HERE = Path(__file__).resolve().parent
STAFF = """
id = "staff"
title = "Staff climate"
groups = { team = ["north", "south", "east", "west"] }

[[questions]]
id = "complained"
text = "Have you made a formal complaint this year?"
direct = true

[[questions]]
id = "punished"
text = "Were you treated worse for it?"
show_if = { complained = "yes" }

[[questions]]
id = "often"
type = "scale"
text = "How often do you work late?"
options = [OPTIONS]
direct = true

[[questions]]
id = "mood"
type = "scale"
text = "How often was each of these true?"
options = [OPTIONS]
items = [{ id = "flat", text = "I felt flat" }, { id = "worried", text = "I felt worried" }]

[[scores]]
id = "low"
sum_of = ["mood"]
at_least = 6
""".replace(
    "OPTIONS",
    '{ id = "0", text = "Never" }, { id = "1", text = "Some days" }, '
    '{ id = "2", text = "Daily" }, { id = "dk", text = "Do not know" }',
)
PLANNED = f"""
groups = {{ school = {list("abcdefghij")}, sex = ["f", "m"] }}
sampling = {{ cluster = "school", population = {{ sex = {{ f = 5100, m = 4900 }} }} }}
{YES_NO.replace("campus", "schools")}"""
SURVEYS = [
    f'charge_to = "students"\n{EVERY_TYPE}',
    STAFF,
    PLANNED,
    *(f'series = "yearly"\nwave = {y}{YES_NO.replace("campus", f"y{y}")}' for y in (2025, 2026)),
    *(f'experiment = "trial"{YES_NO.replace("campus", arm)}' for arm in ("arm-a", "arm-b")),
]
COMMANDS = [
    "survey list",
    "budget show students",
    *(f"results {id}" for id in ("wellbeing", "staff", "schools", "yearly", "trial")),
    "results wellbeing --by site",
    "results wellbeing --by cheated",
    "results staff --by team",
    "results staff --by complained",
    "export wellbeing",
    "export staff",
]


def true_answer(question):
    if question.type == "yes_no":
        return random.random() < 0.35
    ids = [option.id for option in question.options]
    if question.type == "checklist":
        return random.sample(ids, random.randrange(len(ids)))
    return random.randint(0, 20) if question.type == "number" else random.choice(ids)


def answer(store, id, groups, code=None):
    survey = store.surveys.get(id).survey
    answers = {question.id: true_answer(question) for question in survey.asked}
    if answers.get("complained") is False:
        del answers["punished"]
    report = new_report(survey, survey.draw(answers), groups)
    report.invitation = code
    [reply] = Intake(store).take([Submission(id, msgspec.json.encode(report))])
    assert reply.status == 201, reply


def collect(store):
    groups = [{"site": site} for site in ("north", "south") for _ in range(60)]
    people = random.sample(list(zip(groups, issue(store, groups, "wellbeing"), strict=True)), 120)
    for person in people[:90]:
        answer(store, "wellbeing", *person)
    for id in ("staff", "schools", "y2025", "y2026", "arm-a", "arm-b"):
        named = store.surveys.get(id).survey.groups
        for _ in range(400 if named else 60):
            answer(store, id, {name: random.choice(labels) for name, labels in named.items()})
    return {"spent": people[:90], "unspent": people[90:]}


def make(folder):
    os.chdir(folder)
    run("budget", "set", "students", 30)
    with Store("twocoin.db") as store:
        for source in SURVEYS:
            store.surveys.save(parse_survey(source))
        printed = collect(store)
        printed["designs"] = {
            s.survey.id: [s.survey.design, s.survey.pin] for s in store.surveys.all()
        }
    run("survey", "close", "y2025")
    run("backup", "backup.db")
    run("export", "staff", "--output", "staff.csv")
    printed |= {command: rows(*command.split()) for command in COMMANDS}
    Path("printed.json").write_text(json.dumps(printed))
    server = Postgres()
    try:
        run("transfer", url := server.new_database())
        command = [server.bin / "pg_dump", "--no-owner", "--rows-per-insert=500", url]
        Path("postgres.sql").write_bytes(subprocess.check_output(command))
    finally:
        server.remove()
    with zipfile.ZipFile(HERE / "written.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("twocoin.db", "backup.db", "postgres.sql", "staff.csv", "printed.json"):
            archive.write(name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
