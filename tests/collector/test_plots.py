"""The one plot model, which serves the dashboard and the report."""

import csv

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup

from client import Coins, parse_survey
from collector.findings import findings
from collector.report import html_report
from collector.report.plots import sections
from estimator import Responses, Result, analyse
from estimator.regression.outcomes import regress
from tests.fieldwork import collect, source_of
from tests.researcher import Collector, fill_every_type
from tests.support import run


def cells(panel):
    rows = BeautifulSoup(panel.__html__(), "html.parser").select("tbody tr")
    return [[cell.text.strip() for cell in row.select("th, td:not(.drawn)")] for row in rows]


def test_the_dashboard_and_the_report_draw_the_same_tables(tmp_path):
    collector = Collector(tmp_path / "twocoin.db")
    fill_every_type(collector.store, 200)
    asked = {"difference": ("north", "south")}
    screen = collector.signed_in()(
        "/surveys/wellbeing?difference=north&difference=south&anytime=false"
    )
    report = BeautifulSoup(html_report(collector.store, "wellbeing", **asked), "html.parser")
    tables = screen.soup.select(".plot")
    assert tables == report.select(".plot")[: len(tables)]
    gap = findings(collector.store, "wellbeing", **asked).rows[2]
    assert tables[1].caption.text == "Difference in the share, in percentage points"
    assert tables[1].select_one(".estimate").text == f"{gap['estimate'] * 100:+.1f}"
    assert "Approximate 95% interval" in tables[1].text
    assert "Approximate" not in tables[0].text
    assert "*" not in screen.text


def test_results_without_a_survey_are_drawn_too():
    [section] = sections(analyse(Responses.from_counts(412, 1000, Coins())))
    assert cells(section.panels[0]) == [["yes", "35.3%", "30.2% to 40.5%"]]
    random = np.random.default_rng(1)
    age = random.normal(size=2000)
    data = pd.DataFrame({"age": age, "y": random.random(2000) < 0.2 + 0.6 / (1 + np.exp(age))})
    model = regress("y ~ age", Coins(), data=data)
    [section] = sections(model)
    [panel], term = section.panels, model["age"]
    shown = f"{term.coefficient:.2f}", f"{term.low:.2f} to {term.high:.2f}"
    assert cells(panel)[1] == ["age", *(each.replace("-", "−") for each in shown), "< 0.001"]
    assert panel.caption == "Coefficient"
    assert 0 in panel.axis.ticks
    [[odds]] = (section.panels for section in sections(model.odds_ratios()))
    line = BeautifulSoup(odds.__html__(), "html.parser").select_one("line.reference")
    assert line["x1"] == odds.axis.at(1)


def test_results_are_in_the_surveys_own_words_wherever_people_read_them(tmp_path):
    collector, db = Collector(tmp_path / "twocoin.db"), tmp_path / "twocoin.db"
    top = 'groups.g = ["n", "s"]\ngroup_text.g = { name = "Site", labels = { n = "North" } }'
    choice = 'type = "choice"\noptions = [{ id = "Medecine", text = "Medicine" }, "Law"]'
    survey = collector.store.surveys.save(parse_survey(source_of(top, x=choice, y=""))).survey
    truths = {"x": np.arange(100) % 2, "y": np.arange(100) < 30}
    for label in "ns":
        collect(
            collector.store, "s", survey.randomize(truths, np.random.default_rng(1).bytes), g=label
        )
    printed = run("results", "s", "--by", "g", "--format", "csv", "--db", db).stdout
    served = collector.api(analyst=True).get("/api/v1/surveys/s/estimates?by=g&format=csv").text
    first = next(csv.DictReader(printed.splitlines()))
    assert printed == served
    assert (first["option"], first["option_text"], first["group_text"]) == (
        "Medecine",
        "Medicine",
        "North",
    )
    compared = findings(collector.store, "s", difference=["n", "s"])
    assert "x · Medicine · North minus s" in [
        t.get_text() for t in compared.plot().axes[1].get_yticklabels()
    ]
    report = html_report(collector.store, "s", by="g", any_of=["y", "x.Medecine"])
    text = BeautifulSoup(report, "html.parser").select_one(".card").text
    assert all(words in text for words in ("Any of: y? · “Medicine”: x?", "by Site", "North"))
    assert "any_of" not in text


def test_an_odds_ratio_keeps_three_digits_at_any_size():
    row = {"term": "g", "odds_ratio": 4.2371, "low": 0.16412, "high": 109.4}
    look = {"value": "odds_ratio", "percent": False, "reference": 1}
    [card] = sections(Result().with_rows([row], plotting=look))
    assert cells(card.panels[0]) == [["g", "4.24", "0.164 to 109"]]


def test_a_report_with_a_model_has_the_intervals_of_the_results_tab(tmp_path):
    collector = Collector(tmp_path / "twocoin.db")
    fill_every_type(collector.store, 200)
    visit = collector.signed_in()
    model = visit("/surveys/wellbeing/models?outcome=cheated&term=site")
    report = visit(
        model.soup.select_one('a[href*="report.html"]')["href"].removeprefix("/dashboard")
    )
    tab = visit("/surveys/wellbeing")
    assert "anytime-valid" in tab.text
    assert report.soup.select_one(".plot") == tab.soup.select_one(".plot")


def test_a_models_joint_tests_are_a_table_and_its_differences_one_plot():
    random = np.random.default_rng(1)
    data = pd.DataFrame({"x": random.normal(size=900), "g": ["a", "b", "c"] * 300})
    model = regress("y ~ x + g", Coins(), data=data.assign(y=random.random(900) < 0.5))
    [[tests]], test = (
        (card.panels for card in sections(model.joint_tests())),
        model.joint_tests()["g"],
    )
    assert cells(tests)[1] == ["g", f"{test.statistic:.2f}", "2", f"{test.p:.3f}"]
    [[differences]] = (card.panels for card in sections(model.differences()))
    assert (len(differences.lines), differences.contrast) == (3, True)
