"""What the release of format 2 wrote, against this version. See make.py."""

import json
import zipfile
from pathlib import Path

import pytest

from collector.store import Store
from tests.invitees import send
from tests.support import rows, run

WRITTEN = Path(__file__).with_name("written.zip")
PRINTED = json.loads(zipfile.ZipFile(WRITTEN).read("printed.json"))
SPENT, UNSPENT, DESIGNS = (PRINTED.pop(key) for key in ("spent", "unspent", "designs"))
ANSWERS = {"cheated": False, "drinks": "daily", "lonely": 2, "used": ["cannabis"], "missed": 3}


@pytest.fixture
def written(tmp_path):
    with zipfile.ZipFile(WRITTEN) as archive:
        archive.extractall(tmp_path / "written")
    return tmp_path / "written"


def check(db, commands=("survey list", "results staff --by team", "export staff")):
    """What was printed then is printed now, designs are the same, and invitations work once."""
    for command in commands:
        printed = rows(*command.split(), "--db", db)
        for row, old in zip(printed, PRINTED[command], strict=True):
            if (row.get("question"), row.get("option")) == ("often", "mean"):
                continue  # It counted "Do not know" then: see test_kept_points.py.
            if "design_effect" in old:  # Under a plan, intervals now take the jackknife.
                for end in ("low", "high"):
                    assert row[end] == pytest.approx(old[end], abs=1e-3)
                old = old | {end: row[end] for end in ("low", "high")}
            assert {key: row[key] for key in old} == pytest.approx(old, abs=1e-9), command
    with Store(db) as store:
        surveys = [stored.survey for stored in store.surveys.all()]
        assert {survey.id: [survey.design, survey.pin] for survey in surveys} == DESIGNS
        people = UNSPENT[0], UNSPENT[0]
        assert send(store, *people, id="wellbeing", answers=ANSWERS) == [201, 403]


def test_a_database_opens_with_the_same_figures_and_spent_invitations(written):
    check(written / "twocoin.db", PRINTED)
    with Store(written / "twocoin.db") as store:
        assert send(store, SPENT[0], id="wellbeing", answers=ANSWERS) == [403]


def test_a_backup_is_restored_with_the_same_figures(written, any_db):
    run("restore", written / "backup.db", "--db", any_db)
    check(any_db)


def test_a_postgresql_database_is_migrated_with_the_same_figures(written, postgres):
    check(postgres.from_dump(written / "postgres.sql"))


def test_an_export_gives_the_figures_of_its_stored_survey(written):
    options = "--survey", "staff", "--column", "low", "--db", written / "twocoin.db"
    [row] = rows("estimate", written / "staff.csv", *options)
    [old] = [each for each in PRINTED["results staff"] if each["question"] == "low"]
    assert (row["estimate"], row["se"]) == pytest.approx((old["estimate"], old["se"]))
