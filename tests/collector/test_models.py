"""Models of a stored survey: the figures of its export, and none for too few responses."""

import numpy as np
import pytest
from bs4 import BeautifulSoup
from scipy import special

from client import Refusal, parse_survey
from client.errors import no_options
from collector import Store
from collector.findings import findings
from collector.models import regress_stored
from estimator.output.wording import Wording
from tests.fieldwork import collect, source_of
from tests.researcher import Collector
from tests.support import close, rows, run

GROUPS = '[groups]\nsite = ["a", "b", "c", "__import__(\'os\')"]\nsex = ["f", "m"]'
ODD = "__import__('os')"


def fill(store, sizes, top=GROUPS, names=("site", "sex")):
    """`sizes` has the number of responses of each combination of labels."""
    source = source_of(top, y="", z="", mood='type = "scale"\noptions = ["1", "2", "3"]')
    survey, random = store.surveys.save(parse_survey(source)).survey, np.random.default_rng(1)
    for labels, n in sizes.items():
        share = special.expit(random.normal(-0.3, 0.7))
        truths = {
            "y": random.random(n) < share,
            "z": random.random(n) < 0.2,
            "mood": random.integers(0, 3, n),
        }
        collect(
            store,
            "s",
            survey.randomize(truths, random.bytes),
            **dict(zip(names, labels, strict=True)),
        )
    return source


def crossing(**sites):
    sites[ODD] = sites.pop("odd", 0)
    return {(site, sex): n for site, n in sites.items() if n for sex in "fm"}


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "twocoin.db", create=True) as store:
        yield store


def withheld(result):
    hidden = [row for row in result if row.get("withheld")]
    assert all(row[key] is None for row in hidden for key in ("low", "high", "p") if key in row)
    return [row.get("term") or row.group for row in hidden]


@pytest.mark.parametrize(
    "plan", ["", 'cluster = "village"', 'cluster = "village"\npopulation.sex = { f = 3, m = 1 }']
)
def test_the_store_gives_the_models_of_its_export(store, tmp_path, plan):
    villages = [f"v{number:02}" for number in range(14)]
    top = f'[groups]\nvillage = {villages}\nsex = ["f", "m"]\n' + (plan and f"[sampling]\n{plan}")
    sizes = {(village, sex): 40 for village in villages for sex in "fm"}
    (tmp_path / "s.toml").write_text(fill(store, sizes, top, ("village", "sex")))
    db, file = ("--db", tmp_path / "twocoin.db"), tmp_path / "s.csv"
    run("export", "s", "--output", file, *db)
    for model in (
        ["y ~ sex", "--odds-ratios"],
        ["y ~ sex + (1|village)"],
        ["y ~ sex + (1|village)", "--each-cluster"],
        ["mood ~ sex", "--at", "sex=f"],
        ["any_of(y, z, mood.3) ~ sex"],
    ):
        stored, exported = (
            rows("regress", "s", *model, *db),
            rows("regress", file, *model, "--survey", tmp_path / "s.toml"),
        )
        assert stored == [close(row, rel=1e-4) for row in exported]
    any_of = ["--any-of", "y", "--any-of", "mood.3", "--by", "sex"]
    stored, exported = (
        rows("results", "s", *any_of, *db),
        rows("estimate", file, *any_of, "--survey", tmp_path / "s.toml"),
    )
    assert stored == [close(row | {"interval": "approximate"}) for row in exported]
    assert ("sandwich" in " ".join(regress_stored(store, "s", "y ~ sex").notes)) == bool(plan)


def test_a_small_category_gets_no_figure_and_is_never_the_reference(store):
    fill(store, crossing(a=1, b=200, c=300, odd=100))
    for formula in ("y ~ site", "y ~ site + sex", "mood ~ site", "any_of(y, z) ~ site"):
        found = regress_stored(store, "s", formula)
        assert withheld(found) == ["site[T.a]"]
        assert sum(row.se is not None for row in found) == len(found) - 1
        assert "fewer than 5" in found.warnings[0]
    for show in ("odds_ratios", "likelihood_ratios"):
        assert withheld(regress_stored(store, "s", "y ~ site", show=show)) == ["site[T.a]"]
    predicted = regress_stored(store, "s", "y ~ site", show="predictions")
    assert withheld(predicted) == ["site=a"]
    assert withheld(regress_stored(store, "s", "y ~ (1|site)", show="clusters")) == ["a"]


def test_a_small_cell_gets_no_interaction(store):
    fill(store, crossing(a=100, b=200, c=300) | {("b", "m"): 3})
    assert withheld(regress_stored(store, "s", "y ~ site * sex")) == ["site[T.b]:sex[T.m]"]
    assert not withheld(regress_stored(store, "s", "y ~ site + sex"))


@pytest.mark.parametrize(
    ("sizes", "cause"), [({}, "no responses yet"), (crossing(a=2), "Too few responses")]
)
def test_a_survey_with_too_few_responses_has_no_model(store, sizes, cause):
    fill(store, sizes)
    with pytest.raises(Refusal, match=cause):
        regress_stored(store, "s", "y ~ 1")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["s", "y ~ sight"], "Did you mean 'site'"),
        (["s", "y ~ (1|z)"], "itself noisy"),
        (["s", "y ~ sex", "--cluster", "site"], "takes its plan from"),
        (["s", "y ~ sex", "--each-cluster"], "needs a model with a random intercept"),
        (["t", "y ~ sex"], "no survey"),
    ],
)
def test_the_command_names_what_is_wrong(store, tmp_path, arguments, cause):
    fill(store, crossing(a=50, b=50))
    assert cause in run("regress", *arguments, "--db", tmp_path / "twocoin.db", ok=False).output


@pytest.fixture
def collector(tmp_path):
    collector = Collector(tmp_path / "twocoin.db")
    fill(collector.store, crossing(a=100, b=200, c=300, odd=50) | {("b", "m"): 3})
    return collector


def test_the_api_takes_names_and_runs_none_of_them(collector, tmp_path):
    api, path = collector.api(), "/api/v1/surveys/s/model"
    asked = {"outcome": ["y", "mood.3"], "term": ["site", "sex", "site:sex"], "level": 0.9}
    right = regress_stored(collector.store, "s", "any_of(y, mood.3) ~ site * sex", level=0.9)
    assert api.get(path, query_string=asked).json["rows"] == right.rows
    table = api.get(f"{path}-table", query_string=asked | {"format": "csv"}).text
    assert table.count("\n") == len(right) + 1
    code = f"I(open({str(tmp_path / 'ran')!r}, 'w'))"
    for name in ("outcome", "term", "cluster", "show"):
        assert api.get(path, query_string={"outcome": "y", name: code}).status_code == 400
    assert not (tmp_path / "ran").exists()
    assert api.get(path).status_code == api.get(f"{path}?outcome=y&rake=sex:f=1").status_code == 400


def test_the_dashboard_fits_what_is_ticked(collector):
    visit = collector.signed_in()
    page = visit("/surveys/s/models")
    offered = {(box["name"], box["value"]) for box in page.soup.select("#choice [type=checkbox]")}
    assert offered >= {
        ("outcome", "y"),
        ("outcome", "mood"),
        ("outcome", "mood.2"),
        ("term", "site:sex"),
    }
    for show, line in (
        ("coefficients", "sd(site)"),
        ("odds_ratios", "sex m"),
        ("predictions", "sex · f"),
        ("clusters", ODD),
    ):
        page = visit(f"/surveys/s/models?outcome=y&term=sex&cluster=site&show={show}")
        assert "y ~ sex + (1|site)" in page.text
        assert line in page.soup.select_one("table.plot").text
    assert [box["value"] for box in page.soup.select("[checked]")] == ["y", "sex"]
    assert (
        "too few responses"
        in visit("/surveys/s/models?outcome=mood&term=site&term=sex&term=site:sex").text
    )
    assert "needs an outcome" in visit("/surveys/s/models?cluster=&show=coefficients").text
    assert "Any of: y? · z?" in visit("/surveys/s?any_of=y&any_of=z&by=sex").text
    assert "takes no waves" in visit("/surveys/s/models?outcome=y&waves=true").text


def test_a_report_holds_the_model_that_it_is_given(collector, tmp_path):
    db, file, toml = ("--db", tmp_path / "twocoin.db"), tmp_path / "s.csv", tmp_path / "s.toml"
    run("export", "s", "--output", file, *db)
    toml.write_text(collector.source("s"))
    asked, api = ["--model", "y ~ sex", "--output", "-"], collector.api()
    pages = [
        run("report", "s", *asked, *db).stdout,
        run("report", file, "--survey", toml, *asked).stdout,
        api.get("/api/v1/surveys/s/report.html?outcome=y&term=sex").text,
    ]
    right = regress_stored(collector.store, "s", "y ~ sex")["sex[T.m]"].coefficient
    for page in pages:
        table = BeautifulSoup(page, "html.parser").find("code", string="y ~ sex").find_next("table")
        shown = table.select("td.estimate")[1].text.replace("−", "-")
        assert float(shown) == pytest.approx(right, abs=0.006)
    for query in "outcome=y&show=odds_ratios", "any_of=y&any_of=z&by=sex":
        assert api.get(f"/api/v1/surveys/s/report.html?{query}").status_code == 200


def test_direct_questions_are_covariates_and_a_rare_follow_up_has_no_model(store, tmp_path):
    source = source_of(
        shift='type = "choice"\noptions = ["day", "night", "boss"]\ndirect = true',
        year='type = "scale"\noptions = ["1", "2", "3"]\ndirect = true\noptional = true',
        y="",
        bribed='show_if = { shift = "boss" }',
    )
    survey, random = store.surveys.save(parse_survey(source)).survey, np.random.default_rng(1)
    shift, year = np.repeat([0, 1, 2], [600, 400, 2]), random.integers(0, 4, 1002)
    truths = {"shift": shift, "year": year, "y": random.random(1002) < 0.2 + 0.1 * year}
    collect(store, "s", survey.randomize(truths | {"bribed": shift == 2}, random.bytes))
    db, file, toml = ("--db", tmp_path / "twocoin.db"), tmp_path / "s.csv", tmp_path / "s.toml"
    run("export", "s", "--output", file, *db)
    toml.write_text(source)
    for formula in "y ~ year", "y ~ center(year)", "y ~ C(year)":
        exported = rows("regress", file, formula, "--survey", toml)
        assert rows("regress", "s", formula, *db) == [close(row, rel=1e-6) for row in exported]
    found = regress_stored(store, "s", "y ~ shift + year")
    assert withheld(found) == ["shift[T.boss]"]
    assert found["year"].low > 0
    for outcome in "bribed", "any_of(y, bribed)":
        with pytest.raises(Refusal, match="Too few responses"):
            regress_stored(store, "s", f"{outcome} ~ 1")
    assert findings(store, "s", any_of=["bribed"]).estimate is None


def test_references_follow_the_survey_and_numbered_groups_say_how_they_are_taken(store, tmp_path):
    band = 'type = "choice"\noptions = ["young", "middle", "old"]\ndirect = true'
    source = source_of('[groups]\nyear = ["9", "10", "11"]', y="", band=band, staff="direct = true")
    survey, random = store.surveys.save(parse_survey(source)).survey, np.random.default_rng(1)
    for year in survey.groups["year"]:
        truths = {id: random.integers(2, size=300) for id in ("y", "staff")}
        truths["band"] = random.integers(3, size=300)
        collect(store, "s", survey.randomize(truths, random.bytes), year=year)
    db, file = ("--db", tmp_path / "twocoin.db"), tmp_path / "s.csv"
    run("export", "s", "--output", file, *db)
    stored = regress_stored(store, "s", "y ~ band + staff + year")
    terms = ["band[T.middle]", "band[T.old]", "staff[T.yes]", "year[T.10]", "year[T.11]"]
    assert [row.term for row in stored] == ["Intercept", *terms]
    assert "taken as categories" in stored.notes[0]
    exported = rows("regress", file, "y ~ band + staff + C(year)", "--survey", "s", *db)
    assert [row["coefficient"] for row in exported] == pytest.approx(
        [row.coefficient for row in stored], abs=1e-6
    )
    assert "C(year)" in run("regress", file, "y ~ year", "--survey", "s", *db).stderr


@pytest.mark.parametrize("margins", ["", "population.sex = { f = 3, m = 1 }"])
def test_a_covariate_with_many_values_leaves_the_plan_whole(store, tmp_path, margins):
    villages, random = [f"v{number}" for number in range(12)], np.random.default_rng(1)
    top = f'[groups]\nvillage = {villages}\nsex = ["f", "m"]\n[sampling]\ncluster = "village"\n'
    age = 'type = "number"\nmin = 18\nmax = 80\ndirect = true'
    survey = store.surveys.save(parse_survey(source_of(top + margins, y="", age=age))).survey
    for village in villages:
        for sex in "fm":
            truths = {"y": random.random(20) < random.random(), "age": random.choice(63, 20)}
            collect(store, "s", survey.randomize(truths, random.bytes), village=village, sex=sex)
    db, file = ("--db", tmp_path / "twocoin.db"), tmp_path / "s.csv"
    run("export", "s", "--output", file, *db)
    for model in ("y ~ sex + age", "y ~ sex + age + (1|village)"):
        exported = rows("regress", file, model, "--survey", "s", *db)
        assert rows("regress", "s", model, *db) == [close(row, rel=1e-4) for row in exported]
    run("report", "s", "--model", "y ~ age", "--output", tmp_path / "r.html", *db)
    assert "Covariate randomized response models" in (tmp_path / "r.html").read_text("utf-8")


def test_a_note_counts_the_responses_that_are_left_out_and_not_their_patterns(store):
    source = source_of(
        y="", age='type = "number"\nmin = 0\nmax = 9\ndirect = true\noptional = true'
    )
    survey = store.surveys.save(parse_survey(source)).survey
    truths = {"y": np.arange(300) % 3 == 0, "age": np.tile([1, 2, 10, 3, 10], 60)}
    collect(store, "s", survey.randomize(truths, np.random.default_rng(1).bytes))
    result = regress_stored(store, "s", "y ~ age")
    assert "120 rows are missing 'age' and left out." in result.notes
    result.word(no_options, Wording([survey]).name)
    assert "120 rows are missing “age?” and left out." in result.notes
