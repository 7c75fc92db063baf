import re
import runpy

import pytest

from client import parse_survey
from client.surveyfile.format import QuestionEntry, SurveyEntry
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_page_is_in_the_readme_and_its_links_lead_somewhere(page):
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readmes_python_example_runs(tmp_path, capsys):
    (tmp_path / "example.py").write_text(blocks(PAGES[0], "python")[0])
    runpy.run_path(str(tmp_path / "example.py"))
    assert "estimate" in capsys.readouterr().out


def test_the_survey_file_page_has_a_valid_example_and_every_key():
    page = ROOT / "docs" / "survey-file.md"
    assert parse_survey(blocks(page, "toml")[0]).survey.id == "campus"
    for key in (*SurveyEntry.__struct_fields__, *QuestionEntry.__struct_fields__):
        assert re.search(rf"[`\[]{key}[`\]]", page.read_text(encoding="utf-8")), key
