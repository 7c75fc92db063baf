"""A survey's life and results, through the dashboard's pages."""

import csv
import io
import json
from fractions import Fraction
from zipfile import ZipFile

import numpy as np
import pytest
import segno
from hypothesis import given
from hypothesis import strategies as st

from client import parse_survey
from collector.findings import findings
from collector.web.dashboard import results
from collector.web.dashboard.controls import ACROSS_LABELS
from tests.collector.test_results_page import submit
from tests.fieldwork import collect, every_type_people, source_of
from tests.researcher import Collector, fill_every_type
from tests.support import EVERY_TYPE, ROOT, YES_NO, report, run

REVEAL = "Close the survey and show the results"


@pytest.fixture
def collector(tmp_path):
    collector = Collector(tmp_path / "twocoin.db", YES_NO)
    fill_every_type(collector.store)
    return collector


@pytest.fixture
def visit(collector):
    return collector.signed_in()


def send(collector, id="campus", **more):
    body = report(collector.store.surveys.get(id).survey, **more)
    return collector.app.test_client().post(f"/api/v1/surveys/{id}/reports", json=body).status_code


def download(page, name):
    link = next(a for a in page.soup("a") if a.text.strip().startswith(name))
    return page.client.get(link["href"])


def invited(page):
    content = page.press("Download the links").reply.data
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.mark.parametrize("by", [None, "site", "cheated", "used"])
def test_the_page_its_plots_and_its_downloads_hold_the_estimators_figures(collector, visit, by):
    page = visit(f"/surveys/wellbeing?by={by or ''}")
    rows = findings(collector.store, "wellbeing", by=by, anytime=True).rows
    assert download(page, "Estimates as JSON").json == rows
    assert len(download(page, "Estimates as CSV").text.splitlines()) == len(rows) + 1
    assert len(page.soup.select(".plot tbody tr")) == len(rows)
    table, row = page.soup.select_one(".plot"), rows[0]
    assert table.select_one(".estimate").text == f"{row['estimate']:.1%}"
    assert table.select_one(".interval").text.startswith(f"{row['low']:.1%} to {row['high']:.1%}")
    top = float(table.select(".axis text")[-1].text.rstrip("%"))
    drawn = [table.select_one(".range")["x1"], table.circle["cx"], table.select_one(".range")["x2"]]
    expected = [row[key] * 100 / top * 100 for key in ("low", "estimate", "high")]
    assert [float(x.rstrip("%")) for x in drawn] == pytest.approx(expected, abs=0.01)


def test_intervals_are_anytime_valid_until_the_survey_closes(collector, visit):
    page = visit("/surveys/wellbeing")
    assert download(page, "Estimates as JSON").json[0]["interval"] == "anytime"
    page = page.press("Close survey")
    assert download(page, "Estimates as JSON").json[0]["interval"] == "exact"
    assert len(download(page, "Noisy responses").text.splitlines()) == 1201
    assert "Student wellbeing" in download(page, "Report").text


def test_warnings_and_refusals_are_told_in_words(collector, visit):
    collect(collector.store, "campus", np.zeros((200, 1), bool))
    assert "significantly fewer than the coins alone allow" in visit("/surveys/campus").text
    assert "Did you mean 'site'?" in visit("/surveys/wellbeing?by=sight").text
    assert visit("/surveys/nothing").status == visit("/no/such/page").status == 404


def test_a_page_of_results_is_bounded(visit, monkeypatch):
    monkeypatch.setattr(results, "MOST_LINES", 4)
    page = visit("/surveys/wellbeing?by=site")
    assert len(page.soup.select(".plot tbody tr")) == 4
    assert "more rows do not fit" in page.text
    assert (
        "How many classes"
        in visit("/surveys/wellbeing?question=missed").soup.select_one(".finding h2").text
    )


def test_arms_are_compared(collector, visit):
    for id, coins in (("soft", ""), ("blunt", "coins = { truth = 0.3 }")):
        file = parse_survey(source_of('experiment = "tone"', id, used=coins))
        collector.store.surveys.save(file)
        collect(collector.store, id, np.arange(500)[:, None] % 5 < 2)
    page = visit("/surveys/soft?arms=true")
    assert "soft minus blunt" in page.soup.select(".plot")[1].text
    assert visit("/surveys/soft/share").value("experiment_link1") == "http://localhost/x/tone"


def test_a_draft_is_previewed_opened_closed_and_deleted(collector, visit):
    page = visit("/new").press("Save as draft", {"title": "Exams", "q0.text": "Did you?"})
    assert "Did you?" in visit("/surveys/exams/preview").reply.text
    assert send(collector, "exams") == 404
    page = page.press("Open survey")
    assert (page.value("link1"), send(collector, "exams")) == ("http://localhost/s/exams", 201)
    page.press("Close survey")
    assert send(collector, "exams") == 410
    page = visit("/surveys/exams/delete").press("Delete for good", {"confirm": "campus"})
    assert "Nothing was deleted" in page.text
    assert "Exams" not in page.press("Delete for good", {"confirm": "exams"}).text
    assert visit("/surveys/exams").status == 404


def test_a_schedule_takes_the_offset_of_its_zone_on_each_day(collector, visit):
    typed = {"opens": "2099-01-10T09:00", "closes": "2099-07-10T18:00", "zone": "Europe/Berlin"}
    page = visit("/surveys/campus/settings").press("Save schedule", typed)
    source = collector.source("campus")
    assert "opens = 2099-01-10T09:00:00+01:00\ncloses = 2099-07-10T18:00:00+02:00" in source
    assert send(collector) == 410
    page = page.press("Save schedule")
    assert collector.source("campus") == source
    page.press("Save schedule", {"opens": "", "closes": ""})
    assert (collector.source("campus").split(), send(collector)) == (YES_NO.split(), 201)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"opens": "2099-01-02T00:00", "closes": "2099-01-01T00:00"}, "must come after"),
        ({"closes": "2030-03-31T02:30", "zone": "Europe/Berlin"}, "clocks skip"),
        ({"closes": "0001-01-01T00:00", "zone": "Asia/Almaty"}, "a date and a time"),
        ({"closes": "soon"}, "a date and a time"),
        ({"zone": "UTC+99:00"}, "Choose a time zone"),
    ],
)
def test_a_refused_schedule_keeps_what_was_typed(visit, typed, message):
    page = visit("/surveys/campus/settings").press("Save schedule", typed)
    assert message in page.text
    assert {name: page.value(name) for name in typed} == typed


def test_a_series_and_a_copy_take_names_as_people_type_them(collector, visit):
    page = visit("/surveys/campus/settings").press("Save series", {"series": "Campus climate"})
    page.press("Copy survey", {"new": "Campus 2028"})
    assert collector.store.surveys.get("campus-2028").settings.series == "campus-climate"


def test_each_group_has_its_link_and_its_qr_code(visit):
    page = visit("/surveys/wellbeing/share")
    link, expected = "http://localhost/s/wellbeing?site=south", io.BytesIO()
    segno.make_qr(link, error="m").save(expected, kind="svg", scale=16, light="white")
    assert page.value("link2") == link
    assert page.client.get(page.soup.select(".qr")[1]["src"]).data == expected.getvalue()
    assert 'data-query="site=south"' in page.value("tag-link2")
    assert f"south,{link}," in download(page, "All as CSV").text


def test_a_shared_tablet_gets_a_link_of_its_own(visit):
    visit("/surveys/campus/edit").press("Save", {"shared_device": "on"})
    assert visit("/surveys/campus/share").value("tablet-link1").endswith("/s/campus?shared=1")


def test_invitations_come_from_a_count_or_a_list(collector, visit):
    rows = invited(visit("/surveys/campus/share").press("Create invitations", {"count": "4"}))
    code = rows[0]["link"].partition("#invitation=")[2]
    assert (send(collector), send(collector, invitation=code)) == (403, 201)
    assert "4 invited. There is no response rate yet." in visit("/surveys/campus/share").text

    def upload(text):
        typed = {"people": (io.BytesIO(text.encode("cp1252")), "list.csv")}
        return visit("/surveys/wellbeing/share").press("Create invitations", typed)

    assert "no column 'site'" in upload("name,place\na,north\n").text
    assert "/tmp" not in upload("").text
    page = upload("name;site\n=1+1;north\nb;south\n")
    assert [row["name"] for row in invited(page)] == ["'=1+1", "b"]
    assert "could name them" in page.text


def test_the_builder_charges_a_budget_once_there_is_one(collector, visit):
    assert not visit("/new").soup.select("#charge_to")
    collector.store.ledger.set("students", Fraction(2))
    typed = {"q0.text": "?", "charge_to": "students"}
    page = visit("/new").press("Save as draft", typed | {"title": "One"}).press("Open survey")
    assert "This charges epsilon 1.3863" in page.text
    assert not collector.store.ledger.get("students").charges
    page.press("Confirm and open")
    page = visit("/new").press("Save as draft", typed | {"title": "Two"}).press("Open survey")
    assert (page.status, "Nothing was charged" in page.text) == (409, True)
    assert "0.6137 of epsilon 2 left" in visit("/budgets").text
    assert "survey one" in visit("/budgets").text


def test_a_budget_has_no_twin_and_can_be_removed_until_it_is_used(collector, visit):
    def create(name, epsilon):
        return visit("/budgets").press("Create budget", {"name": name, "epsilon": epsilon})

    assert "Budgets" not in visit("/").text
    assert [create(*each).status for each in (("a", "1,000"), ("students", "2,5"))] == [400, 200]
    assert "already is a budget 'students'" in create("Students", "2,5").text
    assert "Budgets" in visit("/").text
    typed = {"title": "One", "q0.text": "?", "charge_to": "students"}
    draft = visit("/new").press("Save as draft", typed)
    assert visit("/budgets").press("Remove students").status == 409
    draft.press("Save", {"charge_to": ""})
    visit("/budgets").press("Remove students")
    assert collector.store.ledger.all() == []


def test_batches_of_one_day_are_told_apart_by_a_name_or_their_groups(visit):
    for typed in ({"group.site": "north"}, {"group.site": "south", "batch_name": "Late <b>"}):
        invited(
            visit("/surveys/wellbeing/share").press("Create invitations", typed | {"count": "2"})
        )
    names = [each.text for each in visit("/surveys/wellbeing/share").soup.select("form h3")]
    assert names == ["Batch 1: north", "Batch 2: Late <b>"]


def test_a_list_is_not_overruled_by_the_menu_and_may_spell_a_label_as_corrected(visit):
    def upload(text, **typed):
        typed["people"] = io.BytesIO(text.encode()), "list.csv"
        return visit("/surveys/wellbeing/share").press("Create invitations", typed)

    page = upload("name,Site\na,north\nb,south\n", **{"group.site": "north"})
    assert (page.status, "column 'Site' has 'south'" in page.text) == (400, True)
    visit("/surveys/wellbeing/edit").press("Save", {"group0.label0": "Northgate"})
    assert "site: Northgate" in visit("/surveys/wellbeing/share").text
    assert "?site=north#" in invited(upload("name,site\na,Northgate\nb,south\n"))[0]["link"]


def test_a_classroom_sees_only_protected_questions_that_everyone_was_asked(collector, visit):
    follow_up = 'id = "caught"\ntext = "Caught?"\nshow_if = { cheated = "yes" }'
    direct = 'id = "year"\ntext = "First year?"\ndirect = true'
    source = "\n[[questions]]\n".join([YES_NO.replace('"campus"', '"room"'), follow_up, direct])
    survey = collector.store.surveys.save(parse_survey(source)).survey
    assert "nothing to show" in visit("/surveys/campus/classroom").press(REVEAL).text
    random = np.random.default_rng(1)
    truths = {id: random.random(200) < 0.3 for id in ("cheated", "caught")}
    marks = survey.randomize(survey.resolve(truths | {"year": [0] * 200}), random.bytes)
    collect(collector.store, "room", marks)
    page = visit("/surveys/room/classroom")
    assert "Recorded" not in page.text
    page = page.press(REVEAL)
    assert [each.text for each in page.soup.select("h2")] == [survey.wording("cheated")]
    shown = [float(bar["value"]) for bar in page.soup("progress")]
    estimate = findings(collector.store, "room").rows[0]["estimate"]
    assert shown == pytest.approx([marks[:, 0].mean(), estimate])


def test_the_lab_responds_to_every_control_and_bounds_its_work(visit):
    def shown(query):
        figures = visit(f"/lab?{query}").soup.select("dd b, #epsilon")
        return [float(figure.text.strip("±%")) for figure in figures]

    sure, error, _, epsilon = shown("")
    assert (sure, epsilon) == (80, 1.39)
    assert error == pytest.approx(100 * (0.32 * 0.68 / 1000) ** 0.5 / 0.6, 0.03)
    assert shown("n=100000")[1] == pytest.approx(error / 10, 0.05)
    assert shown("truth=0.3")[0] < sure < shown("yes=0.9")[0]
    assert shown("prevalence=0")[1] < error
    for query in ("truth=0.01&n=10", "truth=0.99&n=1000000&prevalence=1&yes=0.01", "runs=1"):
        assert 1 <= len(visit(f"/lab?{query}").soup.select(".histogram rect")) <= 60
    for query in ("n=1000001", "runs=100001", "truth=nan", "truth=1"):
        assert visit(f"/lab?{query}").status == 400


def test_markup_and_formulas_stay_text(collector, visit):
    text = "=SUM(1)</textarea></title><i id='x' \"y\">$a$ {{7*7}}"
    quoted = json.dumps(text)
    source = f"""id = "odd"\ntitle = {quoted}\nreason = {quoted}\ngroups.site = [{quoted}, "b"]
        [[questions]]\nid = "a"\ntype = "choice"\ntext = {quoted}\noptions = [{quoted}, "b"]
        [[questions]]\nid = "b"\ntext = {quoted}"""
    collector.store.surveys.save(parse_survey(source))
    collect(collector.store, "odd", np.eye(3, dtype=bool)[[0, 1] * 20], site=text)
    collector.store.tokens.create(text)
    own = ("", "?by=site", "?by=a", "/edit", "/share", "/delete", "/report.html", "/ethics.html")
    for path in ("/", "/tokens", *(f"/surveys/odd{tail}" for tail in own)):
        page = visit(path)
        assert text in page.text, path
        assert not page.soup.select("i#x"), path
        assert "script-src 'unsafe" not in page.reply.headers["Content-Security-Policy"]
    for tail in ("estimates?by=site&", "export?", "links?"):
        lines = csv.reader(io.StringIO(visit(f"/surveys/odd/{tail}format=csv").reply.text))
        cells = {cell for line in lines for cell in line}
        assert (f"'{text}" in cells, text in cells) == (True, False)


@pytest.fixture(scope="module")
def sparse(tmp_path_factory):
    """One response from the north and none from the south, so that most figures do not exist."""
    collector = Collector(tmp_path_factory.mktemp("sparse") / "db", EVERY_TYPE)
    survey, random = collector.store.surveys.get("wellbeing").survey, np.random.default_rng(2)
    marks = survey.randomize(every_type_people(random, 1), random.bytes)
    collect(collector.store, "wellbeing", marks, site="north")
    return collector.signed_in()("/").client


@given(
    query=st.fixed_dictionaries(
        {},
        optional={
            "by": st.sampled_from(["site", "site,site", "used.cannabis", "missed", "lonely", "."]),
            "level": st.sampled_from(["0.5", "0.9999999999999999", "nan", ""]),
            "anytime": st.booleans(),
            "difference": st.permutations(["north", "south"]),
            "population": st.sampled_from([["north=1", "south=1e308"], ["north=nan"]]),
            "always_no": st.sampled_from([0, 0.5, 1]),
        },
    )
)
def test_no_view_of_the_results_is_an_internal_error(sparse, query):
    assert sparse.get("/dashboard/surveys/wellbeing", query_string=query).status_code < 500


def test_results_follow_a_changed_breakdown_and_a_survey_that_was_closed(collector, visit):
    compared = visit("/surveys/wellbeing?by=site&difference=north&difference=south")
    assert "north minus south" in compared.text
    for by, split in (("cheated", False), ("", False), ("site", True)):
        page = submit(visit, compared, "Update", {"by": by})
        assert (page.status, "north" in page.soup.select_one(".finding").text) == (200, split)
    assert "intervals are anytime-valid" in page.text
    assert "Tick at least one" in submit(visit, page, "Download this report", {"question": []}).text
    collector.store.surveys.close("wellbeing")
    assert "intervals are fixed-sample" in submit(visit, page, "Update").text


def test_results_offer_only_what_the_survey_allows_and_say_what_is_left_out(tmp_path):
    top = 'groups.village = ["a", "b", "c"]\nsampling.cluster = "village"'
    collector = Collector(tmp_path / "db", source_of(top, x="", y="", sex="direct = true"))
    survey, random = collector.store.surveys.get("s").survey, np.random.default_rng(1)
    for village in "abc":
        truths = survey.resolve({q.id: random.integers(0, 2, 100) for q in survey.asked})
        collect(collector.store, "s", survey.randomize(truths, random.bytes), village=village)
    visit = collector.signed_in()
    assert not visit("/surveys/s").soup.select("#anytime, [name^='rake.village']")
    assert "Direct questions are left out" in visit("/surveys/s?by=x").text
    for view in visit("/surveys/s/models").soup.select("#show option"):
        chosen = "cluster=village" if view["value"] == "clusters" else "term=sex"
        page = visit(f"/surveys/s/models?outcome=x&{chosen}&show={view['value']}")
        assert (page.status, view.text in page.soup.select_one("#model h2").text) == (200, True)


def test_each_look_across_a_groups_labels_has_a_tick(collector, visit):
    assert submit(visit, visit("/surveys/wellbeing"), "Look across", {"test": "true"}).status == 200
    collector.store.surveys.close("wellbeing")
    for name, (_, said) in ACROSS_LABELS.items():
        page = submit(visit, visit("/surveys/wellbeing"), "Look across", {name: "true"})
        rows = findings(collector.store, "wellbeing", by="site", **{name: True}).rows
        assert (said in page.text, download(page, "Estimates as JSON").json) == (True, rows)
        assert said not in submit(visit, page, "Update", {"by": ""}).text


def test_a_control_arm_is_never_said_to_be_protected(tmp_path):
    files = (ROOT / f"examples/validation-{arm}.toml" for arm in ("direct", "protected"))
    visit = Collector(tmp_path / "db", *(file.read_text() for file in files)).signed_in()
    for path in ("/", "/surveys/validation-direct", "/surveys/validation-protected?arms=true"):
        page = visit(path)
        assert ("recorded as given" in page.text, "50% sure" in page.text) == (True, False)
    for tab in ("edit", "share", "models", "settings", "classroom"):
        assert visit(f"/surveys/validation-direct/{tab}").status == 200


def test_whoever_takes_a_control_arms_rows_is_told_that_they_are_true_answers(tmp_path):
    arms = {"plain": "direct = true", "coins": ""}
    sources = (source_of('experiment = "e"', id, x=keys) for id, keys in arms.items())
    collector, warning = Collector(tmp_path / "db", *sources), "rows hold people's true answers"
    for id in arms:
        survey, random = collector.store.surveys.get(id).survey, np.random.default_rng(1)
        collect(collector.store, id, survey.randomize({"x": random.random(9) < 0.5}, random.bytes))
    visit = collector.signed_in()
    plain, coins, both = map(
        visit, ("/surveys/plain", "/surveys/coins", "/surveys/coins?arms=true")
    )
    assert [warning in page.text for page in (plain, coins, both)] == [True, False, True]
    assert ["coins are still in" in page.text for page in (plain, coins)] == [False, True]
    assert "asked directly in plain" in both.text
    ethics = plain.client.get(plain.soup.find("a", string="Ethics page")["href"]).text
    assert "noisy" not in ethics.partition("Exactly what is stored")[2]
    path = tmp_path / "e.zip"
    assert warning in run("export", "e", "--output", path, "--db", tmp_path / "db").stderr
    with ZipFile(path) as package:
        assert warning in package.read("README.txt").decode()
    for name in ("e.sav", "e.sqlite"):
        run("export", "e", "--output", tmp_path / name, "--db", tmp_path / "db")
        assert b"true answers" in (tmp_path / name).read_bytes()
