"""A stored survey's [sampling] table reaches every result, and singles nobody out."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from client import Refusal, parse_survey
from collector.findings import findings
from collector.report import html_report
from estimator import Responses, analyse
from tests.fieldwork import collect, source_of
from tests.researcher import Collector
from tests.support import rows, run

EXAMPLES = Path(__file__).parents[2] / "examples"
VILLAGES = pd.read_csv(EXAMPLES / "villages.csv")
COINS = 'coins = { truth = "2/3", yes = 0.5 }'
LABELS = {name: sorted(set(VILLAGES[name])) for name in ("village", "sex", "band")}
CLUSTERED = '[sampling]\ncluster = "village"\n'
SIZES = """population.sex = { f = 5100, m = 4900 }
population.band = { young = 4500, middle = 3400, old = 2100 }"""


def source(plan, groups=LABELS, top="", id="s"):
    listed = "\n".join(f"{name} = {list(labels)}" for name, labels in groups.items())
    return source_of(f"{top}\n[groups]\n{listed}\n{plan}", id, hunted=COINS, sold=COINS)


def filled(path, text, people):
    collector, survey = Collector(path / "twocoin.db", text), parse_survey(text).survey
    for labels, own in people.groupby(list(survey.groups)):
        marks = np.column_stack([own.hunted == "yes", own.index % 3 == 0])
        collect(collector.store, survey.id, marks, **dict(zip(survey.groups, labels, strict=True)))
    return collector


@pytest.fixture(scope="module")
def villages(tmp_path_factory):
    """Collected with no plan. Calling it declares one."""
    path = tmp_path_factory.mktemp("villages")
    collector = filled(path, source(""), VILLAGES)

    def declare(plan, top=""):
        collector.store.surveys.save(parse_survey(source(plan, top=top)))
        (path / "s.toml").write_text(source(plan, top=top))
        return collector

    declare.path = path
    return declare


def figures(row):
    return row["estimate"], row["se"]


def test_unlike_villages_without_a_plan_are_asked_about(villages):
    found = findings(villages("").store, "s")
    [warning] = [each for each in found.warnings if "Were they sampled" in each]
    assert 'cluster = "village"' in warning
    assert {row.interval for row in found} == {"approximate"}
    assert findings(villages("").store, "s", by="village")[0].interval == "exact"
    assert findings(villages("[sampling]").store, "s")[0].interval == "exact"


def test_an_export_of_unlike_villages_without_a_plan_is_asked_about(villages):
    export = villages.path / "export.csv"
    export.write_text(run("export", "s", "--db", villages.path / "twocoin.db").stdout)
    for plan, asked in (("", True), ("[sampling]", False)):
        villages(plan)
        said = run("estimate", export, "--survey", villages.path / "s.toml").output
        assert ("Were they sampled" in said, "Exact 95%" in said) == (asked, not asked)


def test_like_villages_without_a_plan_keep_exact_intervals(tmp_path):
    shuffled = VILLAGES.assign(hunted=np.random.default_rng(0).permutation(VILLAGES.hunted))
    store = filled(tmp_path, source("", {"village": LABELS["village"]}), shuffled).store
    assert findings(store, "s")[0].interval == "exact"


@pytest.mark.parametrize(
    ("plan", "top", "expected"),
    [
        (CLUSTERED, "", (0.298551, 0.036544)),
        (f"[sampling]\n{SIZES}", "", (0.310946, 0.021566)),
        (CLUSTERED + SIZES, "", (0.310946, 0.037464)),
    ],
)
def test_a_plan_declared_after_collection_gives_the_figures_of_r(villages, plan, top, expected):
    assert figures(findings(villages(plan, top).store, "s")[0]) == pytest.approx(expected, abs=1e-6)
    export = villages.path / "export.csv"
    export.write_text(run("export", "s", "--db", villages.path / "twocoin.db").stdout)
    typed = rows("estimate", export, "--survey", villages.path / "s.toml")
    called = analyse(Responses.from_export(pd.read_csv(export), parse_survey(source(plan))))
    assert figures(typed[0]) == figures(called[0]) == pytest.approx(expected, abs=1e-6)


def test_a_part_of_an_export_keeps_the_weights_of_the_whole(villages):
    store = villages(CLUSTERED + SIZES, "min_group = 1").store
    export = villages.path / "export.csv"
    export.write_text(run("export", "s", "--db", villages.path / "twocoin.db").stdout)
    part = rows("estimate", export, "--survey", villages.path / "s.toml", "--where", "sex=f")
    assert figures(part[0]) == pytest.approx(figures(findings(store, "s", by="sex")["f"]))


def test_a_request_can_rake_a_clustered_survey(villages):
    sizes = parse_survey(source(f"[sampling]\n{SIZES}")).settings.sampling.population
    found = findings(villages(CLUSTERED).store, "s", rake=sizes)[0]
    assert found.estimate == pytest.approx(0.310946, abs=1e-6)
    assert found.se == pytest.approx(0.037464, abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"by": "sex"},
        {"by": "village"},
        {"by": "sold"},
        {"by": "sex", "difference": ("f", "m")},
        {"by": "sex", "population": {"f": 1, "m": 1}},
        {"always_no": [0.1]},
    ],
)
def test_every_result_honours_the_plan(villages, options):
    simple = findings(villages("[sampling]").store, "s", **options)
    found = findings(villages(CLUSTERED).store, "s", **options)
    assert {row.interval for row in found} == {"approximate"}
    assert len({tuple(row) for row in found.rows}) == 1
    if options.get("by") == "village":
        assert figures(found[0]) == pytest.approx(figures(simple[0]), rel=0.03)
    else:
        assert found[0].se != pytest.approx(simple[0].se, rel=0.01)


def test_an_open_clustered_survey_refuses_anytime_and_is_still_shown(villages):
    collector = villages(CLUSTERED)
    for by in (None, "sold"):
        with pytest.raises(Refusal, match="anytime interval cannot"):
            findings(collector.store, "s", anytime=True, by=by)
    page = collector.signed_in()("/surveys/s").reply
    assert page.status_code == 200
    assert "29.9%" in page.text


def test_the_methods_paragraph_describes_the_plan(villages):
    page = html_report(villages(f"{CLUSTERED}trim = 4\n{SIZES}").store, "s")
    for words in ("sampled in clusters", "raked", "Binder", "4 times"):
        assert words in page
    assert "Clopper" not in page


def test_margins_in_a_request(villages):
    collector, margins = villages("[sampling]"), pd.read_csv(EXAMPLES / "margins.csv")
    query = "&".join(f"rake={c}:{label}={size}" for c, label, size in margins.to_numpy())
    fetched = collector.api().get(f"/api/v1/surveys/s/estimates?{query}").json
    database = ["--db", villages.path / "twocoin.db"]
    assert fetched == rows("results", "s", "--rake", EXAMPLES / "margins.csv", *database)
    assert figures(fetched[0]) == pytest.approx((0.310946, 0.021566), abs=1e-6)


def test_arms_each_have_their_plan(tmp_path):
    for arm in "ab":
        text = source(CLUSTERED, {"village": LABELS["village"]}, 'experiment = "e"', arm)
        store = filled(tmp_path, text, VILLAGES).store
    first, _, difference = findings(store, "e")[:3]
    assert (first.se, difference.se) == pytest.approx((0.036544, 0.036544 * 2**0.5), abs=1e-6)


@pytest.mark.parametrize("people", [0, 3, 20])
def test_the_first_responses_of_a_clustered_survey(tmp_path, people):
    collector = filled(tmp_path, source(CLUSTERED), VILLAGES[:people])
    row = findings(collector.store, "s")[0]
    assert (row.n, row.se, row.estimate is None) == (people, None, people < 5)
    assert collector.signed_in()("/surveys/s").reply.status_code == 200


def test_small_clusters_keep_their_own_place_in_the_plan(tmp_path):
    people = VILLAGES[VILLAGES.groupby("village").cumcount() < np.where(VILLAGES.index < 99, 9, 3)]
    found = []
    for folder, top in (("default", ""), ("open", "min_group = 1")):
        (tmp_path / folder).mkdir()
        store = filled(tmp_path / folder, source(CLUSTERED + SIZES, top=top), people).store
        found.append(findings(store, "s").rows)
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ('cluster = "vilage"', "Did you mean 'village'"),
        ('cluster = "hunted"', "not a group or a direct question"),
        ('clusters = "village"', "clusters"),
        ("population.sex = { f = 1, male = 1 }", "no label 'male'"),
        ("population.sex = { f = 1, m = 1 }\npopulation.band = { old = 9 }", "margins disagree"),
        ('cluster = "sex"\npopulation.sex = { f = 1, m = 1 }', "they are strata"),
        ("trim = 3", "needs a population"),
        ('cluster = "village"\nfpc = 100', "not clusters"),
    ],
)
def test_a_faulty_plan_is_refused_with_the_file(plan, message):
    with pytest.raises(Refusal, match=message):
        parse_survey(source(f"[sampling]\n{plan}"))
