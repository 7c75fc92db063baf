"""A staff survey, from closing it to each manager's page."""

import base64
import csv
import io
import sys

import numpy as np
import pytest
from bs4 import BeautifulSoup

from client import parse_survey
from collector.findings import findings
from collector.sharing.results import share, withdraw
from collector.store import Store
from tests.fieldwork import collect, source_of
from tests.researcher import Collector
from tests.support import TWOCOIN, close, rows, run

SIZES = {"North": 60, "South": 40, "R&D / <b>": 30, "East": 12, "Tiny": 2}
GROUPS = f'groups = {{ team = {list(SIZES)}, site = ["a", "b"] }}\n'
RESULTS = "/api/v1/surveys/climate/results"


def staff(top="", id="climate"):
    return source_of(GROUPS + top, id, bullied="", manages="direct = true")


def fill(store, id="climate", seed=0):
    survey, random = store.surveys.get(id).survey, np.random.default_rng(seed)
    for team, size in SIZES.items():
        truths = {name: random.random(size) < 0.4 for name in survey.columns}
        marks = survey.randomize(truths, random.bytes)
        for site, own in zip("ab", np.array_split(marks, 2), strict=True):
            collect(store, id, own, team=team, site=site)
    store.surveys.close(id)


@pytest.fixture
def collector(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    collector = Collector(tmp_path / "twocoin.db", staff())
    fill(collector.store)
    return collector


def labels_on(page):
    return {group.text for group in page.select(".plot .group")}


def test_a_viewer_gets_what_an_analyst_does_once_it_is_shared_and_nothing_else(collector):
    viewer, analyst = collector.api(read_only=True), collector.api(analyst=True)
    for path in ("results", "estimates", "report.html"):
        refusal = viewer.get(f"/api/v1/surveys/climate/{path}")
        assert (refusal.status_code, "--analyst" in refusal.json["detail"]) == (403, True)
    run("share", "climate", "--by", "team")
    for query in ("", "?by=team", "?by=team&level=0.95&anytime=false"):
        assert viewer.get(RESULTS + query).json["rows"] == analyst.get(RESULTS + query).json["rows"]
    others = "by=site by=team,site by=bullied level=0.9 anytime=true busy=exclude waves=true "
    others += "always_no=0.1 any_of=bullied rake=site:a=1&rake=site:b=2 outcome=bullied "
    others += "by=team&difference=North&difference=South rake=site,site:a=10"
    for query in others.split():
        for path in ("results", "estimates", "report.html"):
            assert viewer.get(f"/api/v1/surveys/climate/{path}?{query}").status_code == 403, query


def test_a_label_limits_a_viewer_to_its_rows_and_the_whole_sample(collector):
    share(collector.store, "climate", by="team")
    api = collector.api(label="team=North")
    assert {row["group"] for row in api.get(RESULTS).json["rows"]} == {None}
    assert {row["group"] for row in api.get(f"{RESULTS}?by=team").json["rows"]} == {"North"}
    for query in ("", "?by=team", "?label=South"):
        pages = [collector.signed_in(label="team=North")(f"/surveys/climate{query}").reply]
        pages += [api.get(f"/api/v1/surveys/climate/report.html{query}")]
        for page in pages:
            assert labels_on(BeautifulSoup(page.text, "html.parser")) == {"North", "everyone"}
        for reply in (*pages, api.get(RESULTS + query)):
            assert not [team for team in SIZES.keys() - {"North"} if team in reply.text]
    elsewhere = collector.api(label="site=a")
    assert elsewhere.get(f"{RESULTS}?by=team").status_code == 403
    assert "were not split by site" in elsewhere.get("/api/v1/surveys/climate/report.html").text


def test_a_survey_is_shared_once_when_closed_and_withdrawing_only_hides_it(collector):
    viewer, store = collector.api(read_only=True), collector.store
    run("survey", "open", "climate")
    assert "Close it first" in run("share", "climate", ok=False).stderr
    run("survey", "close", "climate")
    assert "not by 'bullied'" in run("share", "climate", "--by", "bullied", ok=False).stderr
    assert "for East and Tiny" in run("share", "climate", "--by", "team").stderr
    first = viewer.get(f"{RESULTS}?by=team").json
    run("share", "climate", "--withdraw")
    assert viewer.get(RESULTS).status_code == 403
    store.surveys.open("climate")
    fill(store, seed=1)
    assert "only once" in run("share", "climate", "--by", "site", ok=False).stderr
    assert viewer.get(RESULTS).status_code == 403
    run("share", "climate")
    assert viewer.get(f"{RESULTS}?by=team").json == first
    assert findings(store, "climate", by="team").rows != first["rows"]


def test_a_restore_cannot_make_room_for_a_second_version(collector, any_db):
    collector.store.close()
    run("backup", "before.db")
    run("restore", "before.db", "--db", db := any_db.replace("twocoin.db", "live.db"))
    with Store(db) as store:
        first = share(store, "climate", by="team")
        withdraw(store, "climate")
    run("restore", "before.db", "--db", db)
    assert "only once" in run("share", "climate", "--by", "site", "--db", db, ok=False).stderr
    with Store(db) as store:
        assert store.shares.find(store.surveys.get("climate")).withdrawn
        assert share(store, "climate") == first
        store.surveys.delete("climate")
        with store.database.reading() as connection:
            assert connection.run("SELECT * FROM shares") == []


def test_weights_that_could_single_someone_out_are_refused_until_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = "sampling.population.site = { a = 900, b = 100 }"
    odd = f"min_group = 10\n{plan}"  # The merged cell has 14 people, but seven on each site.
    collector = Collector(tmp_path / "twocoin.db", staff(plan, "even"), staff(odd))
    for id in ("even", "climate"):
        fill(collector.store, id)
    store, viewer = collector.store, collector.api(read_only=True)
    assert share(store, "even", by="team").result().rows == list(
        map(close, findings(store, "even").rows)
    )
    for command in (["share", "climate", "--by"], ["report", "climate", "--output", "o", "--each"]):
        assert "--unweighted" in run(*command, "team", ok=False).stderr
        run(*command, "team", "--unweighted")
    assert "design_effect" not in viewer.get(RESULTS).json["rows"][0]
    assert "are unweighted" in viewer.get("/api/v1/surveys/climate/report.html").text
    assert "are unweighted" in (tmp_path / "o" / "team-North.html").read_text()


def test_a_wave_shows_other_waves_only_if_they_are_shared_and_covered(tmp_path):
    years = {"first": 2027, "second": 2028, "third": 2029}
    sources = (staff(f'series = "yearly"\nwave = {year}', id) for id, year in years.items())
    collector = Collector(tmp_path / "twocoin.db", *sources)
    for id in years:
        fill(collector.store, id)

    def waves(**scope):
        page = collector.signed_in(label="team=North", **scope)("/surveys/second")
        return {
            year
            for year in years.values()
            if any(str(year) in each for each in labels_on(page.soup))
        }

    for id in ("first", "second"):
        share(collector.store, id, by="team")
    assert (waves(), waves(survey="second")) == ({2027, 2028}, set())
    withdraw(collector.store, "first")
    assert waves() == set()
    assert collector.api(read_only=True).get("/api/v1/surveys/yearly/results").status_code == 403


def test_from_the_preview_to_each_managers_page(collector, tmp_path):
    owner = collector.signed_in()
    preview = owner("/surveys/climate/viewers?by=team&label=North")
    assert labels_on(preview.soup) == {"North", "everyone"}
    assert collector.api(read_only=True).get(RESULTS).status_code == 403
    page, again = preview.press("Share"), preview.press("Share")
    table = base64.b64decode(page.soup.select_one("[download]")["href"].partition(",")[2]).decode()
    links = {row["for"]: row["link"] for row in csv.DictReader(io.StringIO(table))}
    assert list(links) == [*SIZES, "All results"]
    assert again.value("link1") == links["North"]
    run("report", "climate", "--each", "team", "--output", "pages")
    files = [BeautifulSoup(path.read_text(), "html.parser") for path in tmp_path.glob("pages/*")]
    assert len(files) == len(SIZES)
    visit = collector.signed_in()  # A shared computer, where someone else is signed in.
    for team in SIZES:
        seen = visit(links[team].partition("/dashboard")[2]).press("See the results")
        assert f"{team} , beside everyone" in seen.text
        assert ("There are no figures for" in seen.text) == (team in ("East", "Tiny"))
        assert seen.soup.select_one(".shared") in [file.select_one(".shared") for file in files]
    assert visit("/tokens").status == 403
    owner("/tokens").press("Revoke North")
    assert (
        "any more" in visit(links["North"].partition("/dashboard")[2]).press("See the results").text
    )
    fresh = owner("/surveys/climate/viewers").press("Make links", {"for": "team=North"})
    assert (
        "North , beside"
        in visit(fresh.value("link1").partition("/dashboard")[2]).press("See the results").text
    )


def test_links_pages_and_files_name_a_team_by_its_wording_and_not_its_code(collector, tmp_path):
    teams = '[{ id = "1", text = "Sales" }, { id = "2", text = "Legal\\nand tax" }]'
    source = source_of(Q1=f'type = "choice"\ndirect = true\noptions = {teams}', Q2="")
    collector.store.surveys.save(file := parse_survey(source))
    survey, random = file.survey, np.random.default_rng(1)
    truths = survey.resolve({id: random.integers(0, 2, 60) for id in survey.columns})
    collect(collector.store, "s", survey.randomize(truths, random.bytes))
    collector.store.surveys.close("s")
    links = rows("share", "s", "--by", "Q1", "--links", "https://example.org")
    assert [link["for"] for link in links] == ["Sales", "Legal and tax", "All results"]
    run("report", "s", "--each", "Q1", "--output", "pages")
    page = BeautifulSoup((tmp_path / "pages/Q1-Sales.html").read_text("utf-8"), "html.parser")
    assert page.h2.text == "Sales, beside everyone"
    assert "Legal" not in page.text


def test_a_link_signs_in_only_a_viewer(collector):
    link = f"/sign-in?viewer={collector.store.tokens.create()}"
    assert collector.visitor()(link).press("See the results").status == 400


def test_an_editor_shares_but_makes_no_token(collector):
    editor = collector.signed_in(editor=True, survey="climate")
    assert (
        "The results are shared" in editor("/surveys/climate/viewers?by=team").press("Share").text
    )
    assert len(collector.store.tokens.all()) == 1


def test_the_command_prints_links_and_says_what_each_token_sees(collector):
    links = rows("share", "climate", "--by", "team", "--links", "https://example.org/")
    assert links[0]["link"].startswith("https://example.org/dashboard/sign-in?viewer=tc_")
    made = run("token", "create", "--read-only", "--survey", "climate", "--label", "team=North")
    assert collector.store.tokens.check(made.stdout.strip()).label == ("team", "North")
    assert "for team “North” and everyone" in made.stderr
    for options, said in {
        "--survey climate": "--editor",
        "--editor": "--survey",
        "--analyst --read-only": "one role",
        "--analyst --label team=North": "one role",
        "--label team=Nroth": "Did you mean 'team=North'?",
        "--label North": "NAME=LABEL",
    }.items():
        assert said in run("token", "create", *options.split(), ok=False).stderr
    assert collector.api().post("/api/v1/tokens", json={"survey": "climate"}).status_code == 400


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a pseudo-terminal.")
def test_at_a_terminal_the_command_asks_first(collector):
    import os
    import pty
    import subprocess

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    done = subprocess.run([*TWOCOIN, "share", "climate"], stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert (done.returncode, b"Share these results?" in done.stderr) == (1, True)
    assert collector.store.shares.find(collector.store.surveys.get("climate")) is None


def test_whatever_combines_several_direct_answers_is_left_out(tmp_path):
    questions = {"a": "direct = true", "b": "direct = true", "secret": ""}
    questions |= {"both": 'direct = true\nshow_if = { a = "yes", b = "yes" }'}
    questions |= {"then": 'show_if = { both = "yes" }'}
    collector = Collector(tmp_path / "db", source_of(id="climate", **questions))
    survey, random = collector.store.surveys.get("climate").survey, np.random.default_rng(0)
    truths = {id: random.integers(0, 2, 400) for id in questions}
    collect(collector.store, "climate", survey.randomize(survey.resolve(truths), random.bytes))
    collector.store.surveys.close("climate")
    owner, path = collector.api(), "/api/v1/surveys/climate/shared-results"
    assert owner.post(path, json={"by": "both"}).status_code == 400
    assert owner.post(path).json["responses"] == 400
    shared = collector.api(read_only=True).get(RESULTS).json
    assert {row["question"] for row in shared["rows"]} == {"a", "b", "secret"}
    assert any("leave out" in note and "both?" in note for note in shared["notes"])


def test_a_manager_is_not_told_to_edit_the_survey_file(tmp_path):
    teams = [f"t{number}" for number in range(12)]
    collector = Collector(tmp_path / "db", source_of(f"groups.team = {teams}", bullied=""))
    for place, team in enumerate(teams):
        collect(collector.store, "s", np.arange(100)[:, None] < 25 + place % 2 * 40, team=team)
    collector.store.surveys.close("s")
    [for_viewers] = share(collector.store, "s", by="team").whole.warnings
    [for_researchers] = findings(collector.store, "s").warnings
    assert for_viewers.endswith("times as wide.")
    assert "survey file" in for_researchers
