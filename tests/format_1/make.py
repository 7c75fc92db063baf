"""Has version 0.1.0 write the fixtures beside this file. They never need to be made again.

    git worktree add ../twocoin-0.1.0 7199663
    PYTHONPATH=$PWD/../twocoin-0.1.0 python tests/format_1/make.py

`written.zip` holds a database, a backup of it, a `pg_dump` of its transfer to PostgreSQL, and that
version's `client` package. `printed.json` holds what its commands printed, with the token and the
invitations. The respondents are simulated.
"""

import json
import os
import random
import subprocess
import tempfile
import zipfile
from pathlib import Path

from client import Respondent
from tests.postgres import Postgres
from tests.support import EVERY_TYPE, ROOT, YES_NO, Server, rows, run

HERE = Path(__file__).resolve().parent
SURVEYS = [
    f'charge_to = "students"\n{EVERY_TYPE}',
    YES_NO,
    YES_NO.replace("campus", "ended"),
    *(f'experiment = "trial"{YES_NO.replace("campus", arm)}' for arm in ("arm-a", "arm-b")),
]
COMMANDS = [
    "survey list",
    "token list",
    "budget show students",
    *(f"results {id}" for id in ("wellbeing", "campus", "ended", "trial")),
    "results wellbeing --by site",
    "results wellbeing --by cheated",
    "export wellbeing",
]


def answer(link, **answers):
    with tempfile.TemporaryDirectory() as device:
        Respondent(link, memory=device).answer({"cheated": random.random() < 0.3} | answers)


def collect(url):
    invitations = {"spent": [], "unspent": []}
    for site, answers in (("north", 32), ("south", 25)):
        options = "--count", 40, "--group", f"site={site}", "--public-url", url
        for place, row in enumerate(rows("invite", "wellbeing", *options)):
            if place < answers:
                answer(
                    row["link"],
                    drinks=random.choice(["never", "monthly", "weekly", "daily"]),
                    lonely=random.randint(1, 5),
                    used=random.sample(["cannabis", "stimulants", "sedatives"], place % 3),
                    missed=random.randint(0, 20),
                )
            invitations["spent" if place < answers else "unspent"].append([site, row["link"][-32:]])
    for id in ("campus", "ended", "arm-a", "arm-b"):
        for _ in range(23):
            answer(f"{url}/s/{id}")
    return invitations


def dump_from_postgres():
    server = Postgres()
    try:
        run("transfer", url := server.new_database())
        command = [server.bin / "pg_dump", "--no-owner", "--rows-per-insert=500", url]
        Path("postgres.sql").write_bytes(subprocess.check_output(command))
    finally:
        server.remove()


def make(folder):
    os.chdir(folder)
    run("budget", "set", "students", 30)
    token = run("token", "create", "--name", "analyst", "--read-only").stdout.strip()
    server = Server(folder, *SURVEYS)
    try:
        invitations = collect(server.url)
        run("survey", "close", "ended")
        run("backup", "backup.db")
    finally:
        server.stop()
    printed = {command: rows(*command.split()) for command in COMMANDS}
    lines = (
        f"{json.dumps(key)}: {json.dumps(value)}"
        for key, value in ({"token": token} | invitations | printed).items()
    )
    (HERE / "printed.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    dump_from_postgres()
    with zipfile.ZipFile(HERE / "written.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("twocoin.db", "backup.db", "postgres.sql"):
            archive.write(name)
        for path in sorted(ROOT.glob("client/*.py")):
            archive.write(path, path.relative_to(ROOT))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
