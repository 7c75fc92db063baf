"""The screen, the report and the downloads tell one story."""

import csv
import io
import re
from fractions import Fraction
from urllib.parse import urlencode

import numpy as np
import pytest
from bs4 import BeautifulSoup

from collector.findings import findings
from collector.report import html_report
from collector.web.researcher.inputs import OPTIONS
from estimator.data.tally import merged
from tests.fieldwork import collect, source_of
from tests.researcher import Collector, _values, fill_every_type
from tests.support import run


@pytest.fixture
def collector(tmp_path):
    return Collector(tmp_path / "twocoin.db")


@pytest.fixture
def trial(tmp_path):
    """Arms with other wording, coins and true shares, in which nobody dodges."""
    top = 'experiment = "trial"'
    gentle = source_of(top, "gentle", x="coins = { yes = 0.2 }").replace("x?", "Asked gently?")
    blunt = source_of(top, "blunt", extra="", x="coins = { yes = 0.8 }").replace("x?", "Bluntly?")
    collector, random = Collector(tmp_path / "twocoin.db", gentle, blunt), np.random.default_rng(1)
    for id, n, share in [("gentle", 500, 0.35), ("blunt", 700, 0.2)]:
        truths = dict.fromkeys(["x", "extra"], random.random(n) < share)
        marks = collector.store.surveys.get(id).survey.randomize(truths, random.bytes)
        collect(collector.store, id, marks)
    return collector


def test_arms_are_one_experiment_everywhere(trial, tmp_path):
    page = trial.signed_in()("/surveys/gentle?arms=true")
    for fact in [
        "1,200 700 in blunt, 500 in gentle",
        "Asked gently?",
        "Bluntly?",
        "in blunt, 2.15 in gentle",
    ]:
        assert fact in page.text

    def download(name):
        return page.client.get(page.soup.select_one(f'a[href*="/{name}"]')["href"]).text

    assert "<dd>1,200</dd>" in download("report.html")
    lines = list(csv.DictReader(io.StringIO(download("export"))))
    assert [line["arm"] for line in lines] == ["blunt"] * 700 + ["gentle"] * 500
    assert {line["extra"] for line in lines[700:]} == {""}
    [tally] = merged(trial.store.counts.read(trial.store.surveys.get("gentle")).tallies)
    assert sum(line["x"] == "yes" for line in lines[700:]) == tally.counts[0]
    assert run("export", "trial", "--db", tmp_path / "twocoin.db").stdout == download("export")
    own = trial.api(editor=True, survey="gentle")
    assert own.get("/api/v1/surveys/gentle/export?arms=true").status_code == 403


def test_nobody_is_said_to_dodge_on_our_own_page(trial):
    assert {row["kind"] for row in findings(trial.store, "trial").rows} == {
        "estimate",
        "difference",
    }
    assert "odging" not in trial.signed_in()("/surveys/gentle?arms=true").text
    assert "Desharnais" not in html_report(trial.store, "trial")


def test_the_methods_do_not_say_how_people_reached_their_arm(trial):
    page = html_report(trial.store, "trial")
    assert "link sent each device" not in page
    assert "does not record whether a response came through" in page


@pytest.mark.parametrize(
    "query",
    [
        "population=north=9&population=south=1&level=0.9",
        "difference=north&difference=south",
        "always_no=0.1",
        "by=used.cannabis",
    ],
)
def test_update_keeps_what_the_address_asked_for(collector, query):
    fill_every_type(collector.store, 100)
    visit = collector.signed_in()
    page = visit(f"/surveys/wellbeing?{query}")
    sent = [(field["name"], field["value"]) for field in page.soup.select("#view input")]
    sent += [(menu["name"], page.value(menu["name"])) for menu in page.soup.select("#view select")]
    updated = visit(f"/surveys/wellbeing?{urlencode(sent)}")
    assert page.status == 200
    assert updated.soup.select_one("#findings") == page.soup.select_one("#findings")


def test_the_report_honours_always_no(collector):
    fill_every_type(collector.store, 100)
    page = collector.api().get("/api/v1/surveys/wellbeing/report.html?always_no=0.35").text
    row = findings(collector.store, "wellbeing", always_no=[0.35]).rows[1]
    assert "35% did" in page
    assert "20% did" not in page
    assert f"<td>{row['estimate']:.1%}</td></tr>" in page


def submit(visit, page, label, typed=None):
    """Presses the button of a form that puts its fields in the address."""
    form = next(b for b in page.soup("button") if b.text.startswith(label)).find_parent("form")
    sent = [
        (field["name"], value)
        for field in form.select("input, select, textarea")
        if field["name"] not in (typed or {})
        for value in ([field["value"]] if field.has_attr("checked") else _values(field))
    ]
    path = form.get("action", page.path).removeprefix("/dashboard")
    return visit(f"{path}?{urlencode([*sent, *(typed or {}).items()], doseq=True)}")


def estimates_behind(page):
    link = next(a for a in page.soup("a") if "Estimates as JSON" in a.text)
    return page.client.get(link["href"]).json


def test_each_analysis_has_a_form_that_keeps_the_other_options(collector):
    fill_every_type(collector.store, 100)
    visit = collector.signed_in()
    page = submit(visit, visit("/surveys/wellbeing?anytime=false"), "Apply", {"level": "0.9"})
    sizes = {"site": {"north": 6000, "south": 2000}}
    for label, typed, options, said in [
        ("Compare", {}, {"difference": ("north", "south")}, "comparison of north with south"),
        (
            "Weight",
            {"rake.site:north": "6,000", "rake.site:south": "2000"},
            {"difference": ("north", "south"), "rake": sizes},
            "weighted to the population",
        ),
        (
            "Combine",
            {"any_of": ["cheated", "used.cannabis"]},
            {"any_of": ["cheated", "used.cannabis"], "rake": sizes},
            "Any of: Have you ever cheated in an exam? · “Cannabis”: Which have you used",
        ),
        ("Assume", {"always_no.percent": ["5", ""]}, {"always_no": [0.05], "rake": sizes}, "if 5%"),
    ]:
        page = submit(visit, page, label, typed)
        expected = findings(collector.store, "wellbeing", by="site", level=0.9, **options).rows
        assert estimates_behind(page) == estimates_behind(submit(visit, page, label)) == expected
        assert said in page.text
    report = submit(visit, page, "Download this report", {"question": ["used"]})
    assert [each.text for each in report.soup.select(".card h3")] == [
        "1. Which have you used this year?"
    ]
    typed = {"rake.site:north": "many"}
    assert "cannot be read" in submit(visit, page, "Weight", typed).text


def test_every_option_of_the_api_has_a_control(trial):
    fill_every_type(trial.store, 50)
    visit = trial.signed_in()
    page = visit("/surveys/wellbeing?busy=include")
    names = {
        each["name"] for each in page.soup.select("select, textarea, input:not([type=hidden])")
    }
    # Two are links, and `population` is `rake` by one group.
    rest = {"arms", "waves", "population"}
    assert set(OPTIONS) - {name.partition(".")[0] for name in names} == rest
    for option in page.soup.select("#by option"):
        assert findings(trial.store, "wellbeing", by=option["value"] or None).rows
    swapped = {"difference": ["blunt", "gentle"]}
    page = submit(visit, visit("/surveys/gentle?arms=true"), "Compare", swapped)
    assert "blunt minus gentle" in page.text


def test_results_are_in_the_surveys_own_words(tmp_path):
    ends = '[{ id = "1", text = "Never" }, { id = "2", text = "Always" }]'
    choices = '[{ id = "o1", text = "Tea" }, { id = "o2", text = "Gin" }]'
    source = source_of(
        "min_group = 1",
        q1=f'type = "scale"\noptions = {ends}',
        q4=f'type = "choice"\noptions = {choices}',
    )
    collector = Collector(tmp_path / "twocoin.db", source)
    collect(collector.store, "s", np.array([[1, 0, 1, 0], [0, 1, 0, 1]] * 3, bool))
    screen = collector.signed_in()("/surveys/s?by=q4")
    report = BeautifulSoup(html_report(collector.store, "s", by="q4"), "html.parser")
    for page in screen.soup.select_one("#findings"), report.main:
        assert "answered “Tea”" in page.select_one(".plot").text
        assert "Mean, on a scale from 1 (Never) to 2 (Always)" in page.text
        assert "subgroup who answered “Gin” is too small" in page.text
        assert not re.search(r"o1|o2|\bn counts|Reports", page.text)


def test_groups_branches_and_scores_are_named_in_the_surveys_own_words(tmp_path):
    top = """groups.year_of_study = ["1", "2"]
    group_text.year_of_study.name = "Year of study"
    scores = [{ id = "low", sum_of = ["q4", "q5"], at_least = 2 }]"""
    ranks = '[{ id = "o1", text = "Junior" }, { id = "o2", text = "Senior" }]'
    direct = f'type = "choice"\ndirect = true\noptions = {ranks}'
    source = source_of(top, q1=direct, q2="", q3='show_if = { q2 = "yes" }', q4="", q5="")
    collector = Collector(tmp_path / "twocoin.db", source.replace("q1?", "Your rank?"))
    survey, random = collector.store.surveys.get("s").survey, np.random.default_rng(1)
    truths = survey.resolve({q.id: random.integers(0, 2, 200) for q in survey.asked})
    collect(collector.store, "s", survey.randomize(truths, random.bytes), year_of_study="1")
    visit = collector.signed_in()
    page = submit(visit, visit("/surveys/s"), "Compare by Your rank?")
    assert "a comparison of Junior with Senior" in page.text
    assert (
        "q3 · Yes or no, a follow-up · by answer to “Your rank?” Share of those who were asked"
        in page.text
    )
    assert "low · A sum of 2 answers: whether it reaches 2" in page.text
    for controls in (*page.soup.select("#view, .analyses"), visit("/surveys/s/models").soup.main):
        assert "Year of study" in controls.text
        assert not re.search(r"year_of_study|\bq1|\bo1|[A-Z]{4}", controls.text)
    for show, line in {
        "odds_ratios": "Your rank? Senior",
        "differences": "Your rank? Senior minus Junior",
        "predictions": "Your rank? · Junior",
        "joint_tests": "Your rank?",
    }.items():
        table = visit(f"/surveys/s/models?outcome=q2&term=q1&show={show}").soup.select_one(".plot")
        assert line in " ".join(table.text.split())
        assert not re.search(r"q1|o1|o2", table.text)
    assert "Year of study: 1" in visit("/surveys/s/share").text
    assert "no figures in this view" in visit("/surveys/s?by=q2&question=q2").text


def test_a_reader_is_told_what_the_page_means(collector):
    fill_every_type(collector.store, 50)
    read = collector.signed_in(analyst=True)
    page = read("/surveys/wellbeing")
    assert re.search(r"can reveal At most 99.99% sure .* epsilon is 8.66", page.text)
    assert ("at most 99.99% sure" in read("/").text, "psilon" in read("/").text) == (True, False)
    assert "protected answers, or 82% from one answer alone" in page.text
    assert "its plain percentages are wrong" in page.text
    assert "Once the survey closes, narrower" in page.text
    ethics = page.soup.find("a", string="Ethics page")["href"]
    assert "for ethics review" in page.client.get(ethics).text
    collector.store.surveys.close("wellbeing")
    assert "closed, so these intervals are fixed-sample" in read("/surveys/wellbeing").text


def test_the_count_is_one_total_within_the_tokens_reach(trial):
    everything, own = trial.signed_in(), trial.signed_in(analyst=True, survey="gentle")
    assert everything("/surveys/gentle/count?arms=true").reply.json == {"reports": 1200}
    assert own("/surveys/gentle/count").reply.json == {"reports": 500}
    assert own("/surveys/gentle/count?arms=true").status == 403


def test_a_budget_is_created_and_changed_but_never_replaced_unawares(collector):
    visit, ledger = collector.signed_in(), collector.store.ledger
    blank, typed = visit("/budgets"), {"name": "students", "epsilon": "2,5"}
    blank.press("Create budget", typed)
    assert "2.5 of epsilon 2.5 left" in blank.press("Create budget", typed).text
    for change, message in [({"epsilon": "9"}, "already is"), ({"epsilon": "lots"}, "a number")]:
        page = blank.press("Create budget", typed | change)
        assert (message in page.text, page.value("name")) == (True, "students")
    assert ledger.get("students").epsilon == 2.5
    visit("/budgets").press("Save limits", {"epsilon": "3", "delta": "1e-6"})
    assert ledger.get("students").limits(2030) == (3, Fraction(1, 10**6))
    assert not collector.signed_in(analyst=True)("/budgets").soup.select("main form")
