from dataclasses import replace

import numpy as np
import pytest

from client import Refusal, parse_survey
from collector import html_report
from collector.findings import findings
from tests.fieldwork import collect, every_type_people, source_of
from tests.researcher import Collector
from tests.support import EVERY_TYPE, rows, run

SITES = '[groups]\nsite = ["north", "south"]'
RAKED = "\n[sampling]\npopulation.site = { north = 900, south = 100 }"


def wave_of(name, more="", **questions):
    top = f'series = "climate"\nwave = "{name}"\n{SITES}{more}'
    return source_of(top, f"w{name}", **(questions or {"cheated": ""}))


def fill(store, source, share, north=600, south=600):
    survey = store.surveys.save(parse_survey(source)).survey
    random = np.random.default_rng([north, south, round(share * 100)])
    for site, n in (("north", north), ("south", south)):
        truths = {q.id: random.random(n) < share for q in survey.questions}
        collect(store, survey.id, survey.randomize(truths, random.bytes), site=site)


@pytest.fixture
def collector(tmp_path):
    collector = Collector(tmp_path / "twocoin.db")
    for name, share in (("2027", 0.5), ("2028", 0.4), ("2030", 0.2)):
        fill(collector.store, wave_of(name, RAKED), share)
    collector.db = tmp_path / "twocoin.db"
    return collector


def test_each_wave_keeps_its_own_plan_and_every_interface_agrees(collector):
    fill(collector.store, wave_of("2031"), 0.1)
    collector.store.surveys.copy("w2031", "draft", wave="2032")
    result, api = findings(collector.store, "climate"), collector.api(analyst=True)
    assert [row.wave for row in result][3:] == [
        *("2031", "2028 minus 2027", "2030 minus 2028", "2031 minus 2030", "per year")
    ]
    for name in ("2027", "2031"):
        alone = findings(collector.store, f"w{name}")
        assert (result[name].estimate, result[name].se) == (alone.estimate, alone.se)
    assert result["per year"].low < -0.1 < result["per year"].high < 0
    assert rows("results", "climate", "--db", collector.db) == result.rows
    assert api.get("/api/v1/surveys/climate/results").json["rows"] == result.rows
    assert api.get("/api/v1/surveys/w2027/results?waves=true").json["rows"] == result.rows
    assert "use --waves" in run("results", "w2027", "--db", collector.db).output


def test_the_check_and_the_ethics_page_give_the_total_of_all_waves(collector, tmp_path):
    (file := tmp_path / "wave.toml").write_text(wave_of("2027", RAKED))
    check = ("survey", "check", file, "--ethics", page := tmp_path / "ethics.html", "--db")
    stored = collector.api(read_only=True).get("/api/v1/surveys/w2027/ethics.html").text
    for text in (run(*check, collector.db).output, page.read_text(), stored):
        said = " ".join(text.split())
        assert "has 3 waves" in said
        assert "Together they have epsilon 4.16" in said  # Three times ln 4.
    assert "epsilon 5.55" in " ".join(run(*check, tmp_path / "none.db").output.split())


def test_an_export_of_the_series_gives_the_same_figures(collector, tmp_path):
    run("export", "climate", "--db", collector.db, "--output", path := tmp_path / "all.csv")
    file = [path, "--survey", "w2030", "--db", collector.db, "--wave", "wave"]
    for by in ([], ["--by", "site"]):
        stored = rows("results", "climate", "--db", collector.db, *by)
        assert rows("estimate", *file, *by) == [pytest.approx(row) for row in stored]
    (tmp_path / "s.toml").write_text(wave_of("2030", RAKED))
    file[2] = tmp_path / "s.toml"
    assert "The trend is clear" in run("report", *file, "--output", "-").stdout


@pytest.mark.parametrize("sizes", [(2, 1), (600, 2), (0, 0)])
def test_no_change_or_trend_rests_on_too_few_responses(collector, sizes):
    store, by = collector.store, "site" if sizes[0] > 5 else None
    before = findings(store, "climate", by=by)
    fill(store, wave_of("2029"), 0.9, *sizes)
    after = findings(store, "climate", by=by)
    assert {row.estimate for row in after if "2029" in row.wave} == {None}
    trends = [[(r.estimate, r.se) for r in each if r.kind == "trend"] for each in (before, after)]
    assert trends[0] == trends[1]
    assert after.warnings[0].startswith("Too few responses" if any(sizes) else "In wave '2029'")
    assert after.plot().axes


def test_changed_questions_are_pointed_out(collector):
    reworded = wave_of("2031", cheated="", stole="").replace("cheated?", "Ever cheated?")
    fill(collector.store, reworded, 0.1)
    result = findings(collector.store, "climate")
    [warning] = result.warnings
    assert "'2030' and '2031': “cheated?” and “Ever cheated?”" in warning
    assert [row.wave for row in result if row.question == "stole"] == ["2031"]
    assert any("'stole' leave out waves" in note for note in result.notes)


def test_every_type_of_question_has_a_trend(tmp_path):
    store, random = Collector(tmp_path / "db").store, np.random.default_rng(1)
    source = f'series = "s"\nwave = 8\n{EVERY_TYPE}\n[sampling]\ncluster = "site"\n'
    first = store.surveys.save(parse_survey(source)).survey
    for wave in ("9", "10"):
        store.surveys.open(store.surveys.copy(first.id, f"w{wave}", wave=wave).survey.id)
    for id in (first.id, "w9", "w10"):
        for site in ("north", "south"):
            marks = first.randomize(every_type_people(random, 200), random.bytes)
            collect(store, id, marks, site=site)
    trends = [row for row in findings(store, "s") if row.kind == "trend"]
    assert {row.question for row in trends} == set(first.columns)
    assert all(row.low < 0 < row.high for row in trends)
    assert "In 10, " in html_report(store, "s", by="site")


def test_a_copy_keeps_the_coins_whatever_its_file_would_get_today(tmp_path):
    collector = Collector(tmp_path / "db")
    top = 'series = "climate"\nexperiment = "x"\ncloses = 2999-01-01T00:00:00Z'
    today = parse_survey(source_of(top, "first", cheated=""))
    other = parse_survey(source_of(top, "first", cheated="epsilon = 1.1")).survey
    surveys = collector.store.surveys
    surveys.save(replace(today, survey=other))
    run("survey", "copy", "first", "second", "--wave", "2", "--db", tmp_path / "db")
    copy = surveys.get("second")
    assert (copy.status, copy.wave, copy.settings.closes) == ("draft", "2", None)
    assert copy.settings.experiment is None
    assert copy.survey.design == other.design != today.survey.design
    edited = source_of('series = "climate"\nwave = 3', "second", cheated='hint = "Ever"')
    api = collector.api()
    assert api.put("/api/v1/surveys/second/file", data=edited).json["wave"] == "3"
    api.put("/api/v1/surveys/second/schedule", json={"closes": "2999-01-01T00:00:00Z"})
    assert api.post("/api/v1/surveys/second/copy", json={"id": "third"}).status_code == 201
    page = collector.signed_in()("/surveys/third/settings").press("Save series", {"wave": "4"})
    page = page.press("Copy survey", {"new": "fourth", "new_wave": "5"})
    assert page.value("wave") == "5"
    assert {stored.survey.design for stored in surveys.all()} == {other.design}


@pytest.mark.parametrize(
    ("new", "wave", "problem"),
    [
        ("w2028", None, "already is a survey"),
        ("x", "2028", "already is the wave"),
        ("a b", None, "letters"),
    ],
)
def test_a_bad_copy_changes_nothing(collector, new, wave, problem):
    with pytest.raises(Refusal, match=problem):
        collector.store.surveys.copy("w2027", new, wave=wave)
    assert len(collector.store.surveys.all()) == 3


def test_a_token_for_one_survey_reaches_no_other_wave(collector):
    api, base = collector.api(editor=True, survey="w2027"), "/api/v1/surveys"
    for path in ("results", "estimates", "export", "report.html"):
        assert api.get(f"{base}/w2027/{path}").status_code == 200
        assert api.get(f"{base}/w2027/{path}?waves=true").status_code == 403
        assert api.get(f"{base}/climate/{path}").status_code == 403
    assert api.post(f"{base}/w2027/copy", json={"id": "x"}).status_code == 403
    moved = collector.source("w2027").replace("climate", "other")
    assert api.put(f"{base}/w2027/file", data=moved).status_code == 403
    visit = collector.signed_in(editor=True, survey="w2027")
    assert "Compare the waves" not in visit("/surveys/w2027").text
    assert visit("/surveys/w2027?waves=true").status == 403
    assert visit("/surveys/w2027/count?waves=true").status == 403


def test_the_page_and_the_report_give_the_waves(collector):
    visit = collector.signed_in()
    assert "Compare the waves" in visit("/surveys/w2027").text
    text = visit("/surveys/w2027?waves=true&by=site").text
    assert "north · 2030 minus 2028" in text
    assert "south · per year" in text
    report = html_report(collector.store, "climate")
    assert "In 2030, about " in report
    assert "Trends are ordinary least-squares slopes" in report
    assert "experiment" not in report
    assert "In 2030, about " in html_report(collector.store, "climate", difference=("2030", "2027"))
