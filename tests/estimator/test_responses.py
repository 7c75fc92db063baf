"""Counts, a file and the store are one dataset, so an analysis gives the same figures of each."""

import inspect
from typing import Annotated

import numpy as np
import pandas as pd
import pytest
import yaml

import estimator
from client import Refusal
from collector import create_app
from collector.cli.options import request_options
from collector.findings import StoredRequest, findings
from collector.screening import Screening
from collector.store import Store
from estimator import Design, Responses, analyse
from estimator.analysis.request import Request, about, options_of
from estimator.data.tally import merged
from tests import study
from tests.support import close, rows, run

SIZES = {"north": 3, "south": 1}
FIGURES = ("n", "estimate", "se", "low", "high", "unbiased")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def table(folder):
    return study.write(folder)


@pytest.fixture(scope="module")
def store(folder, table):
    with Store(folder / "twocoin.db") as store:
        yield store


@pytest.fixture(scope="module")
def sources(table, store):
    whole = Screening(store, store.surveys.get("study"), whole=True).responses()
    return Responses.from_export(table, study.SURVEY), whole


def same(first, *others):
    assert len(first) > 0
    for other in others:
        for one, two in zip(first, other, strict=True):
            assert dict(one) == close({key: two[key] for key in one}, rel=1e-7, abs=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"by": "site,year", "anytime": True},
        {"by": "site", "difference": ["south", "north"]},
        {"by": "site", "population": SIZES},
        {"by": "year", "always_no": [0.1], "level": 0.9},
        {"by": "drinks"},
        {"by": "used.a"},
    ],
    ids=str,
)
def test_a_request_gives_the_same_figures_from_every_source(options, sources, store):
    same(*(analyse(each, **options) for each in sources), findings(store, "study", **options))


@pytest.mark.parametrize(
    "plan", [{"post_strata": "site", "population": SIZES}, {"strata": "site"}], ids=str
)
@pytest.mark.parametrize(
    "analysis",
    [
        lambda responses: analyse(responses, by="year"),
        lambda responses: analyse(responses, by="year", difference=["first", "second"]),
        lambda responses: analyse(responses, by="cheated"),
        lambda responses: estimator.sensitivity(responses, model="false-no"),
        lambda responses: estimator.correlate("used.a", responses, "used.c"),
        lambda responses: estimator.correlate("cheated", responses, "drinks.daily"),
        lambda responses: estimator.regress("cheated ~ year", responses),
    ],
)
def test_a_planned_analysis_gives_the_same_figures_from_every_source(analysis, plan, sources):
    same(*(analysis(each.with_plan(**plan)) for each in sources))


@pytest.mark.parametrize("plan", [{"post_strata": "site", "population": SIZES}, {"strata": "site"}])
def test_tallies_alone_give_weighted_shares_and_means_of_single_options(table, store, plan):
    stored = store.surveys.get("study")
    tallied = Responses.from_tallies(stored.survey, merged(store.counts.read(stored).tallies))
    ids = ["cheated", "drinks", "used", "missed"]
    tallied = Responses(list(map(tallied.find, ids)), tallied.sample, tallied=True)
    whole = Responses.from_export(table, study.SURVEY, ids, **plan)
    for options in ({}, {"by": "year", "difference": ["first", "second"]}):
        same(analyse(tallied.with_plan(**plan), **options), analyse(whole, **options))


def test_plain_counts_give_them_too(table, store):
    coins, yes = study.SURVEY.channel("stole"), (table.stole == "yes").groupby(table.site)
    k, n = yes.sum().tolist(), yes.size().tolist()
    for counted, options in (
        (estimator.estimate_counts(sum(k), sum(n), coins), {}),
        (estimator.compare_counts(k, n, coins), {"by": "site", "difference": ["north", "south"]}),
        (
            estimator.sensitivity_counts(sum(k), sum(n), coins, dodging=[0, 0.1], model="false-no"),
            {"always_no": [0.1]},
        ),
    ):
        stored = [row for row in findings(store, "study", **options) if row.question == "stole"]
        same([{key: row[key] for key in FIGURES} for row in counted], stored)


def test_the_commands_agree_on_a_post_stratified_mean_and_a_cross_table(folder, table):
    sizes = ["--population", "north=3", "--population", "south=1"]
    file = ["estimate", folder / "study.csv", "--survey", folder / "study.toml"]
    stored = ["results", "study", "--db", folder / "twocoin.db"]
    whole = [row for row in rows(*stored, "--by", "site", *sizes) if row["group"] is None]
    same(rows(*file, "--post-strata", "site", *sizes), whole)
    same(rows(*file, "--by", "cheated"), rows(*stored, "--by", "cheated"))


def test_the_two_models_of_dodging_have_two_names():
    counts = ["dodging", "--count", 380, "--n", 1000, "--truth", 0.6, "--yes", 0.5, "--assume", 0.2]
    [overruling], [entered] = rows(*counts), rows(*counts, "--model", "false-no")
    assert (overruling["dodging"], overruling["estimate"]) == pytest.approx((0.2, 0.458333))
    assert (entered["always_no"], entered["estimate"]) == pytest.approx((0.2, 0.375))
    assert "noncompliance" in run(*counts).stderr


def test_each_option_is_declared_once_and_appears_everywhere(folder, table):
    text = create_app(folder / "twocoin.db").test_client().get("/api/v1/openapi.yaml").text
    paths = yaml.safe_load(text)["paths"]
    for option in options_of(StoredRequest):
        flag = f"--{option.name.replace('_', '-')}"
        assert option.name in inspect.signature(findings).parameters
        assert flag in run("results", "--help").stdout
        assert flag in run("report", "--help").stdout
        for path in ("estimates", "results", "report.html"):
            described = paths[f"/api/v1/surveys/{{id}}/{path}"]["get"]["parameters"]
            assert option.description in [each.get("description") for each in described]
        if option.name in Request.__struct_fields__:
            assert flag in run("estimate", "--help").stdout
            assert option.name in inspect.signature(estimator.estimate).parameters


def test_a_new_option_needs_only_its_declaration():
    class Longer(Request, kw_only=True):
        trim_at: Annotated[float, about("Trim the weights.")] = 5.0

    command = request_options(Longer)(lambda request: request)
    assert command.__click_params__[0].opts == ["--trim-at"]
    assert options_of(Longer)[-1].typed_schema == {"type": "number"}


def test_a_result_prints_plots_and_is_its_rows(store):
    result = findings(store, "study", by="site")
    assert result.rows() is result.rows
    assert isinstance(result.rows, list)
    assert result["south"].n == result.rows[1]["n"] == result.to_frame().n[1]
    assert "cheated" in repr(result)
    assert result.plot().axes
    with pytest.raises(AttributeError, match="Pick a row"):
        result.estimate  # noqa: B018


def test_a_term_that_rests_on_one_cluster_has_no_standard_error():
    random = np.random.default_rng(1)
    school, age = np.repeat(np.arange(12), 60), random.normal(size=720)
    data = {"y": random.random(720) < 0.45, "school": school, "age": age}
    data = pd.DataFrame(data | {"arm": np.where(school, "control", "treated")})
    coins = Design.coins(truth=0.6, yes=0.5)
    fit = estimator.regress("y ~ arm + age", coins, data=data, clusters="school")
    assert [row.p is None for row in fit] == [row.se is None for row in fit] == [False, True, False]
    assert fit[1].coefficient is not None
    assert "one cluster" in fit.warnings[0]
    treated, control = fit.predict({"arm": "treated"}, {"arm": "control"})
    assert (treated.se, control.se > 0.01) == (None, True)
    assert fit.predict().low < fit.predict().estimate
    linear = estimator.regress_linear(
        "age ~ y + arm", coins, noisy="y", data=data, clusters="school"
    )
    assert [row.se is None for row in linear] == [False, False, True]


def test_a_code_for_a_missing_value_is_refused_until_it_is_named(tmp_path, table):
    table.assign(age=table.age.mask(table.index < 3, -99)).to_csv(tmp_path / "coded.csv")
    command = ["regress", tmp_path / "coded.csv", "cheated ~ age", "--truth", 0.6, "--yes", 0.5]
    refusal = run(*command, ok=False).stderr
    assert all(word in refusal for word in ("'age' holds -99", "--missing", "--not-missing"))
    assert "897 rows" in run(*command, "--missing", -99).stderr
    assert "900 rows" in run(*command, "--not-missing", -99).stderr
    with pytest.raises(Refusal) as raised:
        estimator.correlate(
            "cheated", Design.warner(statement=0.8), [-99, *table.age[1:]], data=table
        )
    assert raised.value.options == ["missing", "not_missing"]
    assert "--" not in str(raised.value)
