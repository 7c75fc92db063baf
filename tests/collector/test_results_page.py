"""The screen, the report and the downloads tell one story."""

import csv
import io
from urllib.parse import urlencode

import numpy as np
import pytest

from collector.findings import findings
from collector.report import html_report
from tests.fieldwork import collect, source_of
from tests.researcher import Collector, fill_every_type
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
    for fact in ["1,200 700 in blunt, 500 in gentle", "Asked gently?", "Bluntly?", "at most"]:
        assert fact in page.text

    def download(name):
        return page.client.get(page.soup.select_one(f'a[href*="/{name}"]')["href"]).text

    assert "<dd>1,200</dd>" in download("report.html")
    lines = list(csv.DictReader(io.StringIO(download("export"))))
    assert [line["arm"] for line in lines] == ["blunt"] * 700 + ["gentle"] * 500
    assert {line["extra"] for line in lines[700:]} == {""}
    [tally] = trial.store.counts.tallies(trial.store.surveys.get("gentle"))
    assert sum(line["x"] == "yes" for line in lines[700:]) == tally.counts[0]
    assert run("export", "trial", "--db", tmp_path / "twocoin.db").stdout == download("export")
    own = trial.api(survey="gentle")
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
    assert "does not record whether a report came through" in page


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
