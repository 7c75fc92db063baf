"""The survey "staff" was stored when "Do not know" still had the highest points."""

import zipfile

import pytest

from client import parse_survey
from collector.store import Store
from tests.fieldwork import find
from tests.format_2.test_format_2 import DESIGNS, WRITTEN
from tests.researcher import Collector
from tests.support import rows, run


@pytest.fixture
def source(tmp_path, monkeypatch):
    """The file as its researcher has it."""
    zipfile.ZipFile(WRITTEN).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    with Store("twocoin.db") as store, store.database.reading() as connection:
        [(text,)] = connection.run("SELECT source FROM definitions WHERE source LIKE '%mood%'")
    return text


def test_edits_copies_and_downloads_keep_the_design(source, tmp_path):
    collector = Collector("twocoin.db")
    (tmp_path / "staff.toml").write_text(f"planned = 10\n{source}")
    run("survey", "create", "staff.toml")
    embedded = run("embed", "staff.toml", "--public-url", "https://example.org").stdout
    assert DESIGNS["staff"][1] in embedded
    assert rows("estimate", "staff.csv", "--survey", "staff.toml", "--column", "low")
    api = collector.api()
    assert api.put("/api/v1/surveys/staff/file", data=f"planned = 20\n{source}").status_code == 200
    assert (
        collector.signed_in()("/surveys/staff/edit").press("Save", {"planned": "30"}).status == 200
    )
    run("survey", "copy", "staff", "again")
    downloaded = parse_survey(api.get("/api/v1/surveys/again/file").text).survey
    surveys = [downloaded, *(collector.store.surveys.get(id).survey for id in ("staff", "again"))]
    assert [[each.design, each.pin] for each in surveys] == [DESIGNS["staff"]] * 3


def test_a_restart_with_the_same_file_changes_nothing(source):
    with Store("twocoin.db") as store:
        file = parse_survey(store.surveys.completed(source))
        assert store.surveys.serve(file).revision == store.surveys.serve(file).revision
        edited = parse_survey(store.surveys.completed(f"planned = 10\n{source}"))
        assert store.surveys.serve(edited).survey.design == DESIGNS["staff"][0]


def test_results_say_that_the_score_keeps_its_points_and_the_mean_does_not(source):
    said = " ".join(run("results", "staff").output.split())
    assert "The score 'low' keeps the points that this survey was stored with" in said
    assert "“Daily” 3, “Do not know” 4" in said
    results = rows("results", "staff")
    shares = [find(results, "often", option)["estimate"] for option in "012"]
    mean = (shares[1] + 2 * shares[2]) / sum(shares)
    assert find(results, "often", "mean")["estimate"] == pytest.approx(mean)
