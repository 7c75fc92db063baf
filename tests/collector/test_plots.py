"""The one plot model, which serves the dashboard and the report."""

import numpy as np
import pandas as pd
from bs4 import BeautifulSoup

from client import Coins
from collector.findings import findings
from collector.report import html_report
from collector.report.plots import sections
from estimator import Responses, analyse
from estimator.regression.outcomes import regress
from tests.researcher import Collector, fill_every_type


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
