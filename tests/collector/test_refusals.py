"""Each interface words a refusal's remedy in its own terms."""

import ast
import io
import re

import pytest

from client.errors import Remark
from estimator import Result
from tests.researcher import Collector
from tests.support import ROOT, YES_NO, run

NAMES = "name,email\nBjörn Größe,b@example.org\nŁukasz Wałęsa,l@example.org\n"
LIST = NAMES.encode("cp1250")


@pytest.fixture
def collector(tmp_path):
    collector = Collector(tmp_path / "twocoin.db", YES_NO)
    with collector.store:
        yield collector


def test_only_the_commands_spell_flags():
    # Certificates are ordered by `serve` alone, so their messages have no other reader.
    commands = {*ROOT.glob("collector/cli/*.py"), ROOT / "collector/web/https/ordering.py"}
    for package in ("client", "estimator", "collector"):
        for path in set((ROOT / package).rglob("*.py")) - commands:
            nodes = list(ast.walk(ast.parse(path.read_bytes())))
            docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
            for node in nodes:
                if isinstance(node, ast.Constant) and node not in docstrings:
                    text = re.sub("`twocoin [^`]*`", "a whole command", str(node.value))
                    assert not re.search(r"(^|\s)--[a-z]+\b(?![\w-]*:)", text), path


def test_the_command_takes_a_lists_encoding(collector, tmp_path):
    (tmp_path / "people.csv").write_bytes(LIST)
    command = ["invite", "campus", tmp_path / "people.csv", "--db", tmp_path / "twocoin.db"]
    assert "with --encoding." in run(*command).stderr
    assert "with --encoding." in run(*command, "--encoding", "utf-8", ok=False).stderr
    assert "Łukasz Wałęsa" in run(*command, "--encoding", "cp1250").stdout


def test_the_api_takes_a_lists_encoding(collector):
    def post(query):
        url = f"/api/v1/surveys/campus/invitations{query}"
        return collector.api().post(url, data=LIST, content_type="text/csv").json

    assert post("")["notes"][0].endswith("with the parameter encoding.")
    for wrong in ("utf-8", "latin-99", "%00"):
        problem = post(f"?encoding={wrong}")
        assert problem["field"] == "encoding"
        assert problem["detail"].endswith("with the parameter encoding.")
    assert post("?encoding=cp1250")["rows"][1]["name"] == "Łukasz Wałęsa"


def test_the_dashboard_takes_a_lists_encoding(collector):
    def upload(encoding):
        typed = {"people": (io.BytesIO(LIST), "people.csv"), "encoding": encoding}
        return collector.signed_in()("/surveys/campus/share").press("Create invitations", typed)

    for page in (upload(""), upload("utf-8")):
        assert "with the menu “Encoding of a CSV list”." in page.text
        assert "encoding=" not in page.text
    assert "Łukasz Wałęsa" in upload("cp1250").press("Download the links").reply.text


def test_the_api_gives_the_field_and_no_remedy_that_it_lacks(collector):
    api = collector.api()
    assert api.get("/api/v1/simulation?n=3").json["field"] == "n"
    assert api.post("/api/v1/tokens", json={"read_only": 3}).json["field"] == "read_only"
    faulty = api.post("/api/v1/check", data=f"{YES_NO}epsilon = -1").json
    assert faulty["field"] == "questions.cheated.epsilon"
    with collector.store.database.writing() as connection:
        connection.run("INSERT INTO deleted (id, answered) VALUES ('old', 1)")
    problem = api.post("/api/v1/surveys", data=YES_NO.replace("campus", "old")).json
    assert problem["detail"].endswith("Give it another id.")


def test_a_column_that_a_survey_misses_is_refused_with_the_files_own(tmp_path):
    (tmp_path / "s.toml").write_text(YES_NO)
    (tmp_path / "a.csv").write_text("Q1,site\nyes,north\nno,south\n")
    said = run("estimate", tmp_path / "a.csv", "--survey", tmp_path / "s.toml", ok=False).stderr
    assert "Known: 'Q1', 'site'." in said


def test_a_page_words_warnings_as_well_as_notes():
    remark = Remark("It is skewed.", "Try {busy}.")
    result = Result(notes=[remark], warnings=[remark])
    result.word({"busy": "the menu"}.get)
    assert result.notes == result.warnings == ["It is skewed. Try the menu."]
