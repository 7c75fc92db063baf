"""Files that version 0.1.0 fitted differently, with what it wrote. See make_coins.py."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from client import Refusal, load_coins, load_survey, parse_survey
from client.surveyfile.stored_coins import exact_source
from collector.store import Conflict, Store
from estimator import estimate_question
from tests.fieldwork import source_of
from tests.researcher import Collector
from tests.support import rows, run

IDS = ["plain", "mixed", "sheet"]


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    with zipfile.ZipFile(Path(__file__).with_name("coins.zip")) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TWOCOIN_DB", "old.db")
    return json.loads(Path("printed.json").read_text())


def figures(row):
    return pytest.approx([row[key] for key in ("estimate", "low", "high")], abs=1e-9)


def estimated(id, survey, *options):
    [row] = rows("estimate", f"{id}.csv", "--column", "a", "--survey", survey, *options)
    return figures(row).expected


@pytest.mark.parametrize("id", IDS)
def test_an_old_export_is_refused_until_its_coins_are_named(old, id):
    refused = run("estimate", f"{id}.csv", "--survey", f"{id}.toml", ok=False).stderr
    assert "no fingerprint" in refused
    assert "--same-coins" in refused
    with Store("old.db") as store:
        stored = store.surveys.get(id)
    Path("definition.json").write_text(json.dumps(stored.definition()))
    for named in (id, f"{id}.js", "definition.json"):
        assert estimated(id, named) == figures(old[id])
    data = pd.read_csv(f"{id}.csv")
    with pytest.raises(Refusal, match="no fingerprint"):
        estimate_question("a", load_survey(f"{id}.toml").survey, data=data)
    found = estimate_question("a", load_coins(f"{id}.js"), data=data)
    assert [found.estimate, found.low, found.high] == figures(old[id])


def test_the_file_alone_serves_as_the_refusal_says(old):
    counts = "estimate", "--count", 9, "--n", 30, "--question", "a", "--survey", "plain.toml"
    assert "`budget = 10`" in run(*counts, ok=False).stderr
    Path("ten.toml").write_text("budget = 10\n" + Path("plain.toml").read_text())
    assert estimated("plain", "ten.toml") == figures(old["plain"])
    assert estimated("sheet", "sheet.toml", "--same-coins") == figures(old["sheet"])


def test_last_years_export_with_this_years_file_is_refused():
    Path("new.toml").write_text(Path("sheet.toml").read_text().replace("budget = 3", "budget = 5"))
    run("estimate", "sheet.csv", "--survey", "new.toml", ok=False)
    Path("new.csv").write_text(run("export", "sheet").stdout)
    refused = run("estimate", "new.csv", "--survey", "new.toml", "--same-coins", ok=False)
    assert "other questions or coins" in refused.stderr
    with pytest.raises(Refusal, match="did not come from"):
        estimate_question("a", load_survey("new.toml"), data=pd.read_csv("new.csv"))
    assert estimated("new", "sheet.toml") == estimated("sheet", "sheet")


@pytest.mark.parametrize("id", [*IDS, "draft", "unanswered"])
def test_correcting_the_wording_keeps_the_coins_and_so_does_a_download(id):
    design, source = load_coins(f"{id}.js").design, Path(f"{id}.toml").read_text()
    with Store("old.db") as store:
        assert store.surveys.serve(parse_survey(source)).survey.design == design
        stored = store.surveys.save(parse_survey(source.replace('"a?"', '"A?"')))
    assert (stored.survey.design, stored.survey.question("a").text) == (design, "A?")
    assert parse_survey(exact_source(stored.file)).survey.design == design
    for name in (id, f"{id}.toml"):
        assert rows("survey", "check", name)[0]["total_epsilon"] == stored.survey.epsilon
        assert design in run("embed", name, "--public-url", "https://example.org").stdout


def test_a_written_budget_is_never_overruled_by_the_stored_coins():
    def save(id, budget):
        source = f"budget = {budget}\n" + Path(f"{id}.toml").read_text()
        return store.surveys.save(parse_survey(source)).survey

    with Store("old.db") as store:
        assert save("draft", 3).epsilon <= 3
        with pytest.raises(Conflict, match="coins"):
            save("plain", 3)
        downloaded = exact_source(store.surveys.get("mixed").file)
        assert save("mixed", 10).design == load_coins("mixed.js").design
    assert parse_survey(downloaded.replace("budget = 10", "budget = 4")).survey.epsilon <= 4


def test_a_file_that_raises_no_doubt_has_the_coins_that_it_had(old):
    sure = 0
    for top, questions, design in old["designs"]:
        survey = parse_survey(source_of(top, **questions)).survey
        if all("they are the ones" in doubt for doubt in survey.uncertain_coins.values()):
            sure += 1
            assert survey.design == design, (top, questions)
    assert sure >= 20


def test_the_builder_and_the_api_keep_the_coins_too():
    collector, design = Collector("old.db"), load_coins("mixed.js").design
    visit, api = collector.signed_in(), collector.api()
    for id in ("mixed", "unanswered"):
        page = visit(f"/surveys/{id}/edit")
        assert "Coins kept as they were stored" in page.text
        page.press("Save", {"q0.text": "A?"})
        stored = collector.store.surveys.get(id)
        assert (stored.survey.design, stored.survey.question("a").text) == (design, "A?")
        source = page.client.get(f"/dashboard/surveys/{id}/file").text
        assert parse_survey(source).survey.design == design
        reply = api.put(f"/api/v1/surveys/{id}/file", data=source.replace("b?", "B?"))
        assert reply.status_code == 200
        assert collector.store.surveys.get(id).survey.design == design
    collector.store.close()
