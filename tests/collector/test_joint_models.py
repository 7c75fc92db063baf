"""Follow-ups, protected terms and direct outcomes: the same from a store, a file or the API."""

import shlex

import numpy as np
import pytest

from client import parse_survey
from tests.fieldwork import collect, source_of
from tests.researcher import Collector
from tests.support import close, rows, run

QUESTIONS = {
    "job": "direct = true\noptional = true",
    "hours": 'type = "scale"\nmin = 1\nmax = 4\ndirect = true',
    "perks": 'type = "checklist"\noptions = ["car", "gym"]\ndirect = true',
    "harmed": "",
    "told": 'show_if = { harmed = "yes" }',
    "drinks": 'type = "choice"\noptions = ["never", "often", "daily"]',
    "used": 'type = "checklist"\noptions = ["u", "v"]',
}
TOP = """budget = 8
groups.site = ["a", "b", "c"]
sampling.population.site = { a = 1, b = 200, c = 300 }"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(1)
    source = source_of(TOP, **QUESTIONS)
    (folder / "s.toml").write_text(source)
    collector = Collector(folder / "twocoin.db")
    survey = collector.store.surveys.save(parse_survey(source)).survey
    for site, n in {"a": 3, "b": 500, "c": 500}.items():
        truths = {id: random.random(n) < 0.5 for id in ("harmed", "told")}
        truths |= {id: random.integers(0, 3, n) for id in ("job", "hours", "drinks")}
        truths |= {id: random.random((n, 2)) < 0.3 for id in ("used", "perks")}
        collect(
            collector.store, "s", survey.randomize(survey.resolve(truths), random.bytes), site=site
        )
    run("export", "s", "--output", folder / "s.csv", "--db", folder / "twocoin.db")
    return folder, collector


@pytest.mark.parametrize(
    "model",
    [
        "'told ~ job' --penalty weak",
        "'harmed ~ drinks.daily + used.v + hours' --differences",
        "'any_of(drinks.often, drinks.daily, used.u) ~ C(hours)' --joint-tests",
        "'job ~ harmed' --at harmed=no --at harmed=yes --differences",
        "'perks.gym ~ job' --odds-ratios",
        "'hours ~ job' --joint-tests",
        "'hours.2 ~ job' --penalty none",
    ],
)
def test_the_store_and_its_export_give_the_same_model(study, model, monkeypatch):
    monkeypatch.chdir(study[0])
    stored = rows("regress", "s", *shlex.split(model))
    exported = rows("regress", "s.csv", *shlex.split(model), "--survey", "s.toml")
    assert stored == [close(row, rel=1e-3, abs=1e-5) for row in exported]
    assert all(row["p"] is not None for row in stored)


def test_the_api_takes_a_penalty_and_a_protected_term_and_blanks_a_small_label(study, monkeypatch):
    monkeypatch.chdir(study[0])
    query = "outcome=job&term=harmed&term=site&penalty=weak&show=differences"
    found = study[1].api().get(f"/api/v1/surveys/s/model?{query}").json["rows"]
    typed = rows("regress", "s", "job ~ harmed + site", "--penalty", "weak", "--differences")
    assert found == [close(row) for row in typed]
    blank = {row["group"]: row["estimate"] is None for row in found}
    assert blank == {"yes minus no": False, "c minus b": False, "a minus b": True}
