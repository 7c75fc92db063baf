"""An output whose ending names a format gets that format, or a refusal."""

import json
from pathlib import Path

import pytest

from tests.researcher import Collector, fill_every_type
from tests.support import run

WRITING = [
    "export wellbeing --output",
    "export wellbeing --codebook --output",
    "report wellbeing --output",
    "invite wellbeing --count 2 --group site=north --output",
    "results wellbeing --plot",
    "embed wellbeing --public-url https://example.org --output",
    "backup",
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    fill_every_type(Collector(folder / "twocoin.db").store, 40)
    return folder


@pytest.fixture(autouse=True)
def folder(study, monkeypatch):
    monkeypatch.chdir(study)


@pytest.mark.parametrize("command", WRITING)
def test_a_format_that_a_command_cannot_write_is_refused(command):
    refusal = run(*command.split(), "out.DOCX", ok=False).stderr
    assert ".docx" in refusal
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.dta", b"<stata_dta>"),
        ("a.SAV", b"$FL2"),
        ("a.xlsx", b"PK"),
        ("a.zip", b"PK"),
        ("a.db", b"SQLite"),
        ("a.json", b"["),
        ("a.txt", b"site,"),
        ("a.2030-01-31", b"site,"),
    ],
)
def test_an_export_has_the_format_of_its_ending(name, start):
    run("export", "wellbeing", "--output", name)
    assert Path(name).read_bytes().startswith(start)


def test_invitations_have_the_format_of_their_ending():
    run(*WRITING[3].split(), "links.json")
    assert len(json.loads(Path("links.json").read_text())) == 2


@pytest.mark.parametrize("name", ["b.csv", "b.dta"])
def test_a_format_that_contradicts_the_ending_is_refused(name):
    said = run("export", "wellbeing", "--format", "json", "--output", name, ok=False).stderr
    assert "cannot hold the format json" in said
