"""Has version 0.1.0 write `coins.zip`. Run it as make.py is run.

It holds survey files that are now fitted differently, with their database, exports and forms'
scripts, the estimates that were printed, and the fingerprints of random files. The respondents are
simulated.
"""

import json
import os
import random
import tempfile
import zipfile
from pathlib import Path

from client import Refusal, Respondent, parse_survey
from tests.fieldwork import source_of
from tests.support import Server, rows, run

HERE = Path(__file__).resolve().parent
CHOICE, NUMBER = 'type = "choice"\noptions = ["x", "y", "z"]', 'type = "number"\nmin = 0\nmax = 9'
BOXES = 'type = "checklist"\noptions = ["p", "q", "r", "s"]'
ANSWERS = {"": False, CHOICE: "x", NUMBER: 3}
FIVE = dict.fromkeys("abcde", "")
SURVEYS = {
    "plain": ("", FIVE),
    "mixed": ("", FIVE | {"f": CHOICE, "g": CHOICE, "h": NUMBER, "i": ""}),
    "sheet": ("budget = 3", FIVE),
}


def designs():
    kinds = ["", "", "", "epsilon = 1", "importance = 3", CHOICE, NUMBER, BOXES]
    for _ in range(80):
        top = random.choice(["", "budget = 2", "budget = 10", "budget = 10"])
        questions = {id: random.choice(kinds) for id in "abcd"[: random.randint(1, 4)]}
        try:
            yield top, questions, parse_survey(source_of(top, **questions)).survey.design
        except Refusal:
            continue


def make(folder):
    os.chdir(folder)
    os.environ["TWOCOIN_DB"] = "old.db"
    unused = {"draft": SURVEYS["plain"], "unanswered": SURVEYS["mixed"]}
    for id, (top, questions) in (SURVEYS | unused).items():
        Path(f"{id}.toml").write_text(source_of(top, id, **questions))
        run("survey", "create", f"{id}.toml", *["--draft"] * (id == "draft"))
        run("embed", f"{id}.toml", "--form", "--output", f"{id}.js")
    server, printed = Server(folder, db=folder / "old.db"), {"designs": list(designs())}
    try:
        for id, (_, questions) in SURVEYS.items():
            for person in range(28):
                answers = {q: ANSWERS[keys] for q, keys in questions.items()} | {"a": person < 14}
                Respondent(f"{server.url}/s/{id}", memory=f"device-{person}").answer(answers)
            run("export", id, "--output", f"{id}.csv")
            [printed[id]] = rows("estimate", f"{id}.csv", "--column", "a", "--survey", f"{id}.toml")
    finally:
        server.stop()
    Path("printed.json").write_text(json.dumps(printed))
    with zipfile.ZipFile(HERE / "coins.zip", "w", zipfile.ZIP_LZMA) as archive:
        for path in sorted(Path().iterdir()):
            if path.suffix in (".db", ".toml", ".js", ".csv", ".json"):
                archive.write(path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder))
