"""Input far past a stated limit is refused by the real command, within caps on memory and CPU."""

import subprocess
import sys
import time

import pytest

from client.surveyfile.editing import rewritten
from client.surveyfile.toml import parse
from tests.fieldwork import source_of
from tests.support import TWOCOIN

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")

CAPPED = ["prlimit", "--data=600000000", "--cpu=20"]
MANY = list(range(50_000))
GROUPS = "[groups]\n" + "".join(f"g{i} = {list(range(100))}\n" for i in range(100))


def refusal(*arguments):
    done = subprocess.run([*CAPPED, *TWOCOIN, *arguments], capture_output=True, text=True)
    assert done.returncode in (1, 2)
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("limit", "source"),
    {
        "500 questions": source_of(**{f"q{i}": "" for i in range(20_000)}),
        "256 options": source_of(q=f'type = "choice"\noptions = {MANY}'),
        "64 options": source_of(q=f'type = "checklist"\noptions = {MANY}'),
        "1,000 combinations": source_of(GROUPS, q=""),
    }.items(),
    ids=lambda value: value[:18],
)
def test_a_survey_past_a_limit(tmp_path, limit, source):
    (tmp_path / "survey.toml").write_text(source)
    assert limit in refusal("survey", "check", tmp_path / "survey.toml")


@pytest.mark.parametrize(
    ("limit", "source"),
    [
        ("8 dotted parts", "a" + ".a" * 20_000 + " = 1"),
        ("8 dotted parts", "x = '''#''''\n[a" + """ . "#" .'"'""" * 20_000 + "]"),
        ("over 8 are nested", "a = " + "{a.a.a = " * 300 + "1" + "}" * 300),
        ("100,000 tables", "".join(f"[k{i}.a.a.a.a.a.a.a]\n" for i in range(40_000))),
    ],
    ids=lambda value: value[:18],
)
def test_toml_that_costs_far_more_than_its_size(tmp_path, limit, source):
    (tmp_path / "deep.toml").write_text(source)
    assert limit in refusal("survey", "check", tmp_path / "deep.toml")


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_dots_and_brackets_in_wording_and_comments_are_no_keys(quote):
    wording = "a.b." * 20 + "[{" * 20
    source = f'x = "\\"\\\\" # "{wording}\ntext = {quote}{wording}{quote}'
    assert parse(source) == {"x": '"\\', "text": wording}


def test_editing_a_file_of_many_comments_takes_no_quadratic_time():
    source, start = "#\n" * 30_000 + "x = 1\n", time.process_time()
    assert rewritten(source, {"x": 2}) == source.replace("1", "2")
    assert time.process_time() - start < 5


def test_a_file_without_end():
    assert "1 MB" in refusal("survey", "check", "/dev/zero")
    assert "1 MB" in refusal("publish", "/dev/zero", "--dry-run")


@pytest.mark.parametrize(
    "option", ["--n=1000000000000", "--runs=1000000000000", "--truth=0.1:0.9:1000000000"]
)
def test_a_simulation_past_a_limit(option):
    assert ",000" in refusal("simulate", option)
