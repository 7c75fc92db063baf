import base64
import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from bs4 import BeautifulSoup

from client import load_survey, parse_survey
from client.errors import Refusal
from collector.findings import findings
from collector.report import html_report
from collector.store import Store
from estimator import Responses
from tests import study
from tests.fieldwork import collect, every_type_people, find, source_of
from tests.support import EVERY_TYPE, ROOT, run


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
    assert not re.search(r'src=(?!"data:image/svg)|href=|url\(|<script', page)
    assert page.count("<circle") == len(findings(store, "wellbeing").rows)
    end = float(re.search(r'x="100.00%" y="12">(\d+)%', page)[1]) / 100
    assert f'cx="{row["estimate"] / end:.2%}"' in page
    for fact in [
        "1,200 responses",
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
        ({"by": "g", "test": True}, "Test of any difference between the groups", "score test"),
        ({"by": "g", "against_rest": True}, "a minus the rest", "exact conditional test"),
        ({"any_of": ["x", "y"]}, "At least one", "profile-likelihood"),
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


def test_a_survey_without_responses_has_a_report(store):
    store.surveys.save(parse_survey(source_of(x='type = "scale"\nmin = 1\nmax = 30', y="")))
    page = html_report(store, "s")
    assert "are no responses yet" in page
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
    figure = ElementTree.fromstring(figures_of(page)[0])
    assert "<script>" in "".join(figure.itertext())


def figures_of(page):
    return [base64.b64decode(each) for each in re.findall(r'src="data:[^,]*,([^"]*)', page)]


def first_page(page):
    return " ".join(BeautifulSoup(page, "html.parser").select_one("#summary").text.split())


def exactly(store, source, **yes):
    """1,000 responses in each group, of which so many say yes. 200 mean 0%, and 800 mean 100%."""
    store.surveys.save(parse_survey(source))
    for label, counts in yes.items():
        collect(store, "s", np.arange(1000)[:, None] < counts, g=label)


def test_chosen_questions_come_in_their_order_with_a_table_and_a_figure_to_paste(store):
    exactly(store, source_of('budget = 5\ngroups.g = ["a"]', x="", y="", z=""), a=[500, 380, 260])
    page = html_report(store, "s", questions=["z", "x"])
    soup = BeautifulSoup(page, "html.parser")
    assert [each.text for each in soup.select(".card h3")] == ["1. z?", "2. x?"]
    assert "y?" not in page
    row = find(findings(store, "s"), "z")
    cells = [each.text for each in soup.select("details table")[0].select("tbody th, tbody td")]
    interval = f"{row['low']:.1%} to {row['high']:.1%}"
    assert cells == ["Yes", "10.0%", interval, f"{row['se']:.1%}", "1,000"]
    figure = ElementTree.fromstring(figures_of(page)[0])
    ticks = {each.text: each.get("x") for each in figure.findall("{*}text")}
    assert figure.find("{*}circle").get("cx") == ticks["10%"]
    with pytest.raises(Refusal, match="no question 'w'"):
        html_report(store, "s", questions=["w"])


def test_a_file_gives_the_report_that_the_store_gives(tmp_path, monkeypatch):
    table = study.write(tmp_path, 300)
    monkeypatch.chdir(tmp_path)

    def report(*arguments):
        return run("report", *arguments, "--output", "-").stdout

    def shown(page):
        return BeautifulSoup(page, "html.parser").select(".findings, .plot")

    file = "study.csv", "--survey", "study.toml"
    for options in ["--by", "site"], ["--by", "stole", "--question", "lonely"]:
        assert shown(report(*file, *options)) == shown(report("study", *options))
    assert shown(html_report(Responses.from_export(table, study.SURVEY))) == shown(report("study"))
    clustered = report(*file, "--cluster", "class", "--question", "cheated")
    assert "Approximate 95% interval" in clustered
    assert "allow for how the sample was drawn" in first_page(clustered)
    assert "have exact" not in methods_of(clustered)
    assert "give --survey" in run("report", "study.csv", ok=False).output
    assert "collected survey" in run("report", *file, "--arms", ok=False).output
    run("report", *file)
    assert "300 responses" in methods_of((tmp_path / "study.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("n", [1, 4, 30])
def test_every_analysis_of_a_small_sample_can_be_put_in_words(store, n):
    for site in ("north", "south"):
        people = every_type_people(np.random.default_rng(n), n)
        fill(store, f"min_group = 1\n{EVERY_TYPE}", people, site=site)
    for options in [
        {"by": "missed"},
        {"by": "used.cannabis", "anytime": True},
        {"difference": ["south", "north"]},
        {"rake": {"site": {"north": 9, "south": 1}}, "always_no": [0.5]},
    ]:
        said = first_page(html_report(store, "wellbeing", **options))
        assert "5. How many classes" in said
        assert not re.search(r"\b(nan|inf|None)\b|[{}]|±0(\.0+)?[ )]", said)


BRANCHED = source_of(
    "budget = 8",
    member="direct = true",
    gate="epsilon = 4",
    told='show_if = { gate = "yes" }',
    other="epsilon = 3",
)


@pytest.fixture
def branched(store):
    """Half of the people are asked the follow-up, and half of those say yes to it."""
    survey, people = parse_survey(BRANCHED).survey, np.arange(8000)
    truths = {"gate": people % 2 == 0, "told": people % 4 == 0, "other": people < 4000}
    fill(store, BRANCHED, survey.resolve(truths | {"member": people // 4 % 2}))
    return store


def test_a_follow_up_says_whose_share_it_is(branched):
    page = html_report(branched, "s", questions=["told"])
    assert re.search(r"1\. told\? Of those who were asked, about (4|5)\d%", first_page(page))
    assert "Share of those who were asked" in page
    crossed = html_report(branched, "s", by="other", questions=["told", "gate"])
    assert "Whether the groups differ on questions 1 and 2" in first_page(crossed)
    assert "Share of people, whether asked or not" in crossed
    assert "answered no or were not asked" in html_report(branched, "s", by="told")


def test_a_report_on_direct_answers_does_not_call_them_noisy(branched):
    page = html_report(branched, "s", by="member")
    assert "Groups are by answer to “member?”" in first_page(page)
    assert "4,000" in BeautifulSoup(page, "html.parser").select_one(".plot").text
    assert methods_of(page).startswith("Answers to the protected questions were collected")
    assert "joint distribution" not in methods_of(page)


def test_a_model_beside_anytime_shares_says_that_its_intervals_are_not(branched, tmp_path):
    options = "--model", "other ~ member", "--anytime", "--db", tmp_path / "twocoin.db"
    page = run("report", "s", *options, "--output", "-").stdout
    assert "a model’s intervals hold only if" in page
    assert "likelihood-ratio p-values" in methods_of(page)


def test_a_report_on_any_of_lists_the_coins(branched):
    page = BeautifulSoup(html_report(branched, "s", any_of=["gate", "other"]), "html.parser")
    named = page.select('[aria-label="The coins"] tbody th')
    assert [each.text for each in named] == ["gate", "told", "other"]
    with pytest.raises(Refusal, match="not both"):
        html_report(branched, "s", any_of=["gate", "other"], questions=["gate"])


def test_the_methods_name_every_item_of_a_score(store):
    store.surveys.save(load_survey(ROOT / "examples" / "screening.toml"))
    assert "'mood8' and 'mood9'" in methods_of(html_report(store, "screening"))
