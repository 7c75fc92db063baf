import re
import shutil
from subprocess import CalledProcessError

import pytest

from client import Refusal, parse_survey
from tests import key_tables
from tests.manual import NOT_RUN, Reader, fences, furnish
from tests.support import ROOT, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial/first-survey.md"
GUIDES = set(TUTORIAL.parent.iterdir()) - {TUTORIAL}  # test_guides.py follows them.
RELEASED = ROOT / "tests" / "released_examples.md"


def blocks(page, language):
    return [text for words, text in fences(page) if words == [language]]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_page_is_in_the_readme_and_its_links_lead_somewhere(page):
    link = f"({page.relative_to(ROOT).as_posix()})"
    assert page == PAGES[0] or link in PAGES[0].read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("furnished")
    furnish(folder)
    return folder


@pytest.fixture
def reader(furnished, tmp_path, serve, monkeypatch):
    shutil.copytree(furnished, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    return Reader(serve, monkeypatch)


@pytest.mark.parametrize(
    "page", [*(page for page in PAGES if page not in GUIDES), RELEASED], ids=lambda page: page.name
)
def test_every_example_runs(page, reader):
    reader.follow(page)


@pytest.mark.parametrize(
    "example",
    [
        "python\nimport twocoin; twocoin.Coins(truth=2)",
        "sh\ntwocoin results nothing",
        "sh\nfalse\ntrue",
        "console\n$ twocoin estimate --count 4 --n 9 --truth 0.6 --yes 0.5\n0.123",
    ],
)
def test_a_wrong_example_is_caught(example, reader, tmp_path):
    (tmp_path / "page.md").write_text(f"```{example}\n```\n")
    with pytest.raises((AssertionError, Refusal, CalledProcessError)):
        reader.follow(tmp_path / "page.md")


def test_few_examples_are_left_out_and_the_rest_use_the_one_import():
    found = [block for page in PAGES for block in fences(page)]
    assert sum(NOT_RUN in words for words, _ in found) <= 10
    for words, text in found:
        assert words, f"A block names its language: {text}"
        if words[0] == "python":
            assert not re.search(r"(?m)^(from|import) (client|estimator|collector)\b", text)


def test_the_survey_file_page_has_a_valid_example_and_current_tables():
    page = ROOT / "docs/reference/survey-file.md"
    assert parse_survey(blocks(page, "toml")[0]).survey.id == "campus"
    text = page.read_text(encoding="utf-8")
    assert text == key_tables.updated(text), "Run: python -m tests.key_tables"


def test_the_tutorial_has_the_example_file_and_quotes_its_check():
    page, example = TUTORIAL, ROOT / "examples" / "exams.toml"
    assert blocks(page, "toml") == ["# exams.toml\n" + example.read_text("utf-8")]
    checked = " ".join(run("survey", "check", example).output.split())
    for figure in ("80%", "95%", "995 respondents"):
        assert figure in page.read_text("utf-8")
        assert figure in checked
