import html
import json
import re

import numpy as np
import pytest

from client import parse_survey
from collector.findings import findings
from collector.report import html_report
from collector.store import Store
from tests.fieldwork import collect, every_type_people, find, source_of
from tests.support import EVERY_TYPE, run


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "twocoin.db", create=True) as store:
        yield store


def fill(store, source, truths, **groups):
    survey = store.surveys.save(parse_survey(source)).survey
    collect(store, survey.id, survey.randomize(truths, np.random.default_rng(1).bytes), **groups)


def methods_of(page):
    return html.unescape(re.search(r'methods">(.*?)</p>', page)[1])


def test_the_command_writes_a_self_contained_report(store, tmp_path, monkeypatch):
    fill(store, EVERY_TYPE, every_type_people(np.random.default_rng(1), 1200), site="north")
    monkeypatch.chdir(tmp_path)
    run("report", "wellbeing", "--db", "twocoin.db")
    page = (tmp_path / "wellbeing.html").read_text(encoding="utf-8")
    row = find(findings(store, "wellbeing"), "cheated")
    assert f"{row['low']:.1%} to {row['high']:.1%}" in page
    assert "Study stimulants" in page
    assert not re.search(r"src=|href=|url\(", page)
    assert page.count("<circle") == len(findings(store, "wellbeing").rows)
    end = float(re.search(r'x="100.00%" y="12">(\d+)%', page)[1]) / 100
    assert f'cx="{row["estimate"] / end:.2%}"' in page
    for fact in [
        "1,200 reports",
        "'cheated', the true answer was sent with probability 0.6",
        "ε = 1.39 for one answer and 3 for all",
        "range 0 to 20",
        "privacy with ε = 8.66",
        "exact 95% intervals",
    ]:
        assert fact in methods_of(page)
    assert "Biometrika" in page
    assert "Korn" not in page


@pytest.mark.parametrize(
    ("options", "shown", "method"),
    [
        ({"by": "y"}, "answered yes", "joint distribution"),
        ({"difference": ["b", "a"]}, "b minus a", "likelihood ratio"),
        ({"by": "g", "population": {"a": 1, "b": 2}}, "everyone", "post-stratified"),
        ({"anytime": True, "level": 0.9}, "90% interval", "90% confidence sequences"),
    ],
)
def test_the_methods_follow_the_analysis(store, options, shown, method):
    source, truths = source_of('[groups]\ng = ["a", "b"]', x="", y=""), np.arange(400) < 200
    for label in "ab":
        fill(store, source, {"x": truths, "y": truths}, g=label)
    page = html_report(store, "s", **options)
    assert shown in page
    assert method in methods_of(page)


def test_an_experiment_shows_each_wording(store):
    for id, yes in [("gentle", 0.2), ("blunt", 0.8)]:
        source = source_of('experiment = "trial"', id, x=f"coins = {{ yes = {yes} }}")
        fill(store, source.replace("x?", f"Asked the {id} way?"), {"x": np.arange(400) < 100})
    page = html_report(store, "trial")
    assert "Asked the gentle way?" in page
    assert "Asked the blunt way?" in page


def test_a_survey_without_reports_has_a_report(store):
    store.surveys.save(parse_survey(source_of(x='type = "scale"\nmin = 1\nmax = 30', y="")))
    page = html_report(store, "s")
    assert "are no reports yet" in page
    assert "<svg" not in page
    assert "a random set of 6 of the 30 options" in methods_of(page)


def test_markup_and_formulas_stay_text(store):
    text = r'<script>"$\nope{$ {{ 7 * 7 }}'
    keys = f'type = "choice"\noptions = {json.dumps([text, "mean"])}'
    source = source_of(f"[groups]\ng = [{json.dumps(text)}, 'empty']", x=keys)
    source = source.replace('"A survey"', json.dumps(text)).replace('"x?"', json.dumps(text))
    fill(store, source, {"x": np.arange(50) % 2}, g=text)
    page = html_report(store, "s", by="g")
    assert "<script" not in page
    assert f"<bdi>{text}</bdi>" in html.unescape(page)
    assert "Mean" not in page
