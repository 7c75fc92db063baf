import csv
import io

import pandas as pd
import pytest

from collector.inviting import Mailing
from tests.support import YES_NO, rows, run

GROUPED = YES_NO + '[groups]\nsite = ["north", "São Paulo"]\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TWOCOIN_PUBLIC_URL", "https://example.org/surveys/")
    (tmp_path / "survey.toml").write_text(GROUPED, encoding="utf-8")
    run("survey", "create", "survey.toml")
    return tmp_path


def test_a_mailing_list_comes_back_with_links_and_none_of_it_is_kept(folder):
    people = ["email;site", *(f"p{i}@example.org; North" for i in range(12)), "=1+1;São Paulo"]
    (folder / "people.csv").write_bytes("\r\n".join(people).encode("cp1252"))
    result = run("invite", "campus", "people.csv", "--output", "links.csv")
    merged = list(csv.DictReader(io.StringIO((folder / "links.csv").read_text("utf-8-sig"))))
    assert [row["email"] for row in merged[-2:]] == ["p11@example.org", "'=1+1"]
    assert merged[0]["link"].startswith(
        "https://example.org/surveys/s/campus?site=north#invitation="
    )
    assert "?site=S%C3%A3o%20Paulo#" in merged[-1]["link"]
    assert len({row["link"] for row in merged}) == 13
    assert "site = São Paulo (1)" in result.stderr
    assert "site = north" not in result.stderr
    assert (folder / "links.csv").stat().st_mode & 0o777 == 0o600
    kept = b"".join(path.read_bytes() for path in folder.glob("twocoin.db*"))
    assert b"example.org" not in kept
    assert merged[0]["link"][-32:].encode() not in kept
    assert (
        "already exists"
        in run("invite", "campus", "people.csv", "--output", "links.csv", ok=False).output
    )
    assert "invited before" in run("invite", "campus", "links.csv", ok=False).output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["people.csv"], "Person 2 in the file: 'nort' is not a label of the group 'site'"),
        (["--count", 3], "Say which site"),
        (["--count", 3, "--group", "sight=north"], "Did you mean 'site'?"),
        (["--count", 10**9, "--group", "site=north"], "1,000,000"),
        ([], "either a number of invitations or a file"),
    ],
)
def test_a_refused_list_invites_nobody(folder, arguments, message):
    (folder / "people.csv").write_text("email,site\na@example.org,north\nb@example.org,nort\n")
    assert message in run("invite", "campus", *arguments, "--output", "links.csv", ok=False).output
    assert not (folder / "links.csv").exists()
    assert (
        "open link no longer works"
        in run("invite", "campus", "--count", 1, "--group", "site=north").stderr
    )
    assert len(rows("invite", "campus", "--count", 2, "--group", "site=north")) == 2


@pytest.mark.parametrize(
    "header", ["notes,Faculty name", "notes,FACULDADE", "Faculdade,faculty_name"]
)
def test_a_groups_column_can_be_headed_as_people_write_its_name(folder, header):
    group = '[groups]\nfaculty_name = ["Arts"]\n[group_text.faculty_name]\nname.pt = "Faculdade"'
    (folder / "survey.toml").write_text(YES_NO + group)
    run("survey", "create", "survey.toml")
    (folder / "people.csv").write_text(f"email,{header}\na@example.org,Artes,Arts\n")
    [person] = rows("invite", "campus", "people.csv")
    assert list(person) == ["email", *header.split(","), "link"]
    assert "?faculty_name=Arts#" in person["link"]


def test_sheets_stand_only_for_the_group_that_has_no_column(folder):
    (folder / "survey.toml").write_text(GROUPED + 'faculty_name = ["Arts"]', encoding="utf-8")
    run("survey", "create", "survey.toml")
    with pd.ExcelWriter(folder / "people.xlsx") as book:
        for number, site in enumerate(["São Paulo", "north"]):
            people = pd.DataFrame({"email": [f"p{number}@example.org"], "Faculty name": "Arts"})
            people.to_excel(book, sheet_name=site, index=False)
    assert "?site=north&faculty_name=Arts#" in rows("invite", "campus", "people.xlsx")[1]["link"]


def test_inviting_to_an_arm_warns_that_the_experiments_link_breaks(folder):
    (folder / "survey.toml").write_text(f'experiment = "trial"{YES_NO}', encoding="utf-8")
    run("survey", "create", "survey.toml")
    assert "/x/trial now turns away" in run("invite", "campus", "--count", 1).stderr


def test_a_group_given_twice_is_refused():
    groups = "--group", "site=north", "--group", "site=São Paulo"
    assert "given twice" in run("invite", "campus", "--count", 1, *groups, ok=False).stderr


def test_a_command_that_loses_its_file_name_to_another_leaves_no_live_batch(folder, monkeypatch):
    whole = Mailing.csv

    def overtaken(mailing):
        (folder / "links.csv").write_text("the other's links")
        return whole(mailing)

    monkeypatch.setattr(Mailing, "csv", overtaken)
    run(
        "invite", "campus", "--count", 2, "--group", "site=north", "--output", "links.csv", ok=False
    )
    assert (folder / "links.csv").read_text() == "the other's links"
    assert [batch["status"] for batch in rows("invite", "campus", "--list")] == ["revoked"]
