"""What version 0.1.0 wrote, and its Python respondent, against this version. See make.py."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from client import Respondent
from collector.store import Store
from collector.store.backups import back_up
from tests.invitees import read, send
from tests.support import YES_NO, rows, run

HERE = Path(__file__).parent
PRINTED = json.loads((HERE / "printed.json").read_text())
TOKEN = PRINTED.pop("token")
SPENT, UNSPENT = (
    [({"site": site}, code) for site, code in PRINTED.pop(key)] for key in ("spent", "unspent")
)
ANSWERS = {"cheated": False, "drinks": "daily", "lonely": 2, "used": ["cannabis"], "missed": 3}


@pytest.fixture
def written(tmp_path):
    with zipfile.ZipFile(HERE / "written.zip") as archive:
        archive.extractall(tmp_path / "written")
    return tmp_path / "written"


def check(db):
    """Every figure that was printed then is printed now, and tokens and invitations work."""
    for command, expected in PRINTED.items():
        printed = rows(*command.split(), "--db", db)
        for row, old in zip(printed, expected, strict=True):
            assert {key: row[key] for key in old} == pytest.approx(old, abs=1e-9), command
    assert "57 of 80 invitations" in run("results", "wellbeing", "--db", db).stderr
    batches = rows("invite", "wellbeing", "--list", "--db", db)
    assert batches == [{"batch": 1, "made": None, "invitations": 80, "status": "live"}]
    with Store(db) as store:
        assert store.tokens.check(TOKEN).name == "analyst"
        people = SPENT[0], UNSPENT[0], UNSPENT[0]
        assert send(store, *people, id="wellbeing", answers=ANSWERS) == [403, 201, 403]


@pytest.mark.parametrize("name", ["twocoin.db", "backup.db"])
def test_a_database_and_a_backup_open_with_the_same_figures(written, name):
    check(written / name)


def test_a_backup_is_restored_with_the_same_figures_and_left_as_it_was(written, any_db):
    content = (written / "backup.db").read_bytes()
    run("restore", written / "backup.db", "--db", any_db)
    assert (written / "backup.db").read_bytes() == content
    check(any_db)


def test_a_backup_is_restored_over_its_own_database(written):
    run("restore", written / "backup.db", "--db", written / "twocoin.db")
    check(written / "twocoin.db")


def test_a_database_is_transferred_with_the_same_figures(written, postgres):
    run("transfer", url := postgres.new_database(), "--db", written / "twocoin.db")
    check(url)


def test_a_postgresql_database_is_migrated_with_the_same_figures(written, postgres):
    check(postgres.from_dump(written / "postgres.sql"))


def test_a_new_backup_beside_an_old_one_names_nobody(written):
    def changed(name):
        back_up(store, written / name)
        return sum(row[2] for row in read(written / name, UNSPENT)[0])

    south = [person for person in UNSPENT if person[0]["site"] == "south"]
    with Store(written / "twocoin.db") as store:
        send(store, UNSPENT[0], *south[:4], id="wellbeing", answers=ANSWERS)
        assert changed("first.db") == 0
        assert {row[2:] for row in read(written / "first.db", UNSPENT)[0]} == {(0, 1, None)}
        send(store, south[4], id="wellbeing", answers=ANSWERS)
        assert changed("second.db") == 5


OLD_RESPONDENT = """
import json, sys
import client
assert "written" in client.__file__
for link, memory, answers in json.loads(sys.argv[1]):
    try:
        print(client.Respondent(link, memory=memory).answer(answers).status)
    except client.Refusal as refusal:
        print(refusal)
"""


def test_the_old_respondent_counts_and_so_does_a_response_that_it_left_waiting(written, serve):
    def old(*people):
        command = [sys.executable, "-c", OLD_RESPONDENT, json.dumps(people)]
        only_old = os.environ | {"PYTHONPATH": str(written)}
        return subprocess.check_output(command, cwd=written, env=only_old, text=True).splitlines()

    server = serve(YES_NO.replace("campus", "fresh"), db=written / "twocoin.db")
    url, no = server.url, {"cheated": False}
    invited = f"{url}/s/wellbeing?site={UNSPENT[0][0]['site']}#invitation={UNSPENT[0][1]}"
    said = old(
        (f"{url}/s/campus", "a", no),
        (f"{url}/s/fresh", "a", no),
        (invited, "a", ANSWERS),
        (f"{url}/s/ended", "b", no),
    )
    assert said[:3] == ["stored"] * 3
    assert "410" in said[3]
    shutil.copytree(written / "b", written / "twin")
    run("survey", "open", "ended", "--db", server.db)
    upgraded = Respondent(f"{url}/s/ended", memory=written / "b")
    assert upgraded.has_drawn
    assert upgraded.answer({}).status == "stored"
    assert old((f"{url}/s/ended", "twin", {})) == ["already stored"], "it was the same report"
    assert Respondent(f"{url}/s/campus", memory=written / "a").answer(no).status == "already stored"
    counted = {row["id"]: row["reports"] for row in rows("survey", "list", "--db", server.db)}
    assert [counted[id] for id in ("campus", "fresh", "wellbeing", "ended")] == [24, 1, 58, 24]
