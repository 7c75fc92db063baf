"""The public functions take what the others return, and their results are of one kind."""

import inspect
import io
import json
import re
from collections.abc import Mapping
from typing import Unpack, get_origin

import numpy as np
import pandas as pd
import pytest

import twocoin
from tests.fieldwork import survey_of
from tests.support import ROOT

FILE = twocoin.load_survey(ROOT / "examples" / "campus.toml")
ARM = twocoin.load_survey(ROOT / "examples" / "exams.toml")
COINS = twocoin.Coins(truth=0.6, yes=0.5)
DATA = pd.DataFrame({"cheated": [1, 0, 0, 1, 1, 0, 0] * 20, "x": range(140), "g": ["a", "b"] * 70})
MARGIN = twocoin.Margin(prevalence=0.2, margin=0.05)
COLUMN, GROUPS = {"data": DATA}, {"data": DATA, "by": "g"}

TAKE_A_SURVEY = {
    "audit": lambda f, survey: f(survey, trials=1000, seed=1),
    "collector_tag": lambda f, survey: f(survey, "https://example.org"),
    "estimate_question": lambda f, survey: f("cheated", survey, data=DATA),
    "ethics_page": lambda f, survey: f(survey),
    "form_script": lambda f, survey: f(survey),
    "form_tag": lambda f, survey: f(survey, "campus.js"),
    "python_device": lambda f, survey: f(survey),
    "regress": lambda f, survey: f("cheated ~ x", survey, data=DATA),
    "simulate_power": lambda f, survey: f(survey, against=ARM, runs=1),
    "simulate_survey": lambda f, survey: f(survey, n=500, runs=50),
    "tune_survey": lambda f, survey: f(survey, budget=3),
}
TAKE_COINS = {
    "cell_shares": lambda f, coins: pd.Series(f(coins, [40], 100)).explode().tolist(),
    "compare": lambda f, coins: f("cheated", coins, **GROUPS),
    "compare_counts": lambda f, coins: f([40, 30], [100, 100], coins),
    "correlate": lambda f, coins: f("cheated", coins, "x", **COLUMN),
    "estimate": lambda f, coins: f("cheated", coins, **COLUMN),
    "estimate_counts": lambda f, coins: f(40, 100, coins),
    "regress": lambda f, coins: f("cheated ~ x", coins, **COLUMN),
    "regress_linear": lambda f, coins: f("x ~ cheated", coins, noisy="cheated", **COLUMN),
    "sensitivity": lambda f, coins: f("cheated", coins, **COLUMN),
    "sensitivity_counts": lambda f, coins: f(40, 100, coins),
    "simulate": lambda f, coins: f(coins, n=500, prevalence=0.2, seed=1),
    "trend": lambda f, coins: f("cheated", coins, wave="g", **COLUMN),
    "tune": lambda f, coins: f(coins, MARGIN),
}
# The first two need a pair of designs, which only a Design can be. A mean has no yes/no coins.
TAKE_OTHER_COINS = {"dodgers", "dodgers_counts", "mean_score"}


def taking(*kinds):
    """The public functions that have a parameter of one of these types."""
    functions = inspect.getmembers(twocoin, inspect.isfunction)
    return {
        name
        for name, function in functions
        for parameter in inspect.signature(function).parameters.values()
        if set(re.findall(r"\w+", str(parameter.annotation))) & set(kinds)
    }


@pytest.mark.parametrize("name", twocoin.__all__)
def test_a_public_name_documents_its_parameters_and_result_and_names_its_keywords(name):
    public = getattr(twocoin, name)
    _, *parts = re.split(r"^(.+)\n-{3,}\n", inspect.getdoc(public), flags=re.MULTILINE)
    sections, signature = dict(zip(parts[::2], parts[1::2], strict=True)), inspect.signature(public)
    if inspect.isclass(public) and "Attributes" in sections:  # Functions return it.
        return
    listed = sections.get("Parameters", "") + sections.get("Other Parameters", "")
    headings = " ".join(re.findall(r"^[\w*][^:\n]*", listed, flags=re.MULTILINE))
    assert set(re.findall(r"\w+", headings)) == set(signature.parameters)
    if not inspect.isclass(public) and signature.return_annotation is not None:
        assert sections.keys() & {"Returns", "Yields"}
    for each in signature.parameters.values():
        if each.kind is each.VAR_KEYWORD:
            assert get_origin(each.annotation) is Unpack or "Unpack[" in str(each.annotation)


def test_every_function_that_takes_a_survey_or_coins_is_listed():
    assert {"audit", "tune"} <= taking("Survey", "Coins")
    assert taking("Survey", "SurveyFile") <= set(TAKE_A_SURVEY)
    coins = taking("Coins", "Design", "AnyDesign", "Channel", "Mechanism")
    assert coins <= set(TAKE_COINS) | TAKE_OTHER_COINS


@pytest.mark.parametrize("name", TAKE_A_SURVEY)
def test_a_function_takes_what_load_survey_returns(name):
    assert FILE.survey.survey is FILE.survey
    assert TAKE_A_SURVEY[name](getattr(twocoin, name), FILE)


@pytest.mark.parametrize("name", TAKE_COINS)
def test_a_design_or_a_surveys_channel_gives_the_figures_of_the_same_coins(name):
    designs = COINS, twocoin.Design.warner(statement=0.8), FILE.channel("cheated")
    expected, *others = (TAKE_COINS[name](getattr(twocoin, name), each) for each in designs)
    for found in others:
        if isinstance(found, twocoin.Result):
            frame = found.to_frame().drop(
                columns=["yes_given_yes", "yes_given_no"], errors="ignore"
            )
            pd.testing.assert_frame_equal(frame, expected.to_frame()[frame.columns])
        else:
            assert found == pytest.approx(expected)


def test_planning_takes_a_design_in_which_the_trait_makes_no_likelier():
    crosswise, mirrored = (twocoin.Design.crosswise(innocuous=p) for p in (0.25, 0.75))
    for target in (
        twocoin.Detection(prevalence=0.2),
        twocoin.Comparison(prevalence=0.2, versus=0.4),
    ):
        assert twocoin.tune(crosswise, target).n == twocoin.tune(mirrored, target).n
    found = twocoin.simulate(crosswise, n=2000, prevalence=0.3, seed=1)
    assert found.mean == pytest.approx(0.3, abs=0.002)
    assert 0.94 < found.coverage < 0.97
    proving = twocoin.Design.forced_response(forced_yes=0.2, forced_no=0)
    assert twocoin.tune(proving, MARGIN).epsilon is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: twocoin.tune(COINS, MARGIN),
        lambda: twocoin.simulate(COINS, n=np.int64(100), prevalence=0.2),
        lambda: twocoin.simulate([COINS, twocoin.Coins(truth=0.3)], n=100, prevalence=0.2),
        lambda: twocoin.simulate_survey(FILE, n=np.int64(100), runs=50),
        lambda: twocoin.tune_survey(FILE, budget=np.int64(2)),
        lambda: twocoin.audit(FILE, trials=1000, seed=1),
        lambda: twocoin.cadence(3, [12, 52]),
        lambda: twocoin.anonymity(DATA, ["g"], "cheated"),
    ],
)
def test_planning_audit_and_publishing_all_return_a_result(make):
    result = make()
    assert isinstance(result, twocoin.Result)
    assert json.loads(json.dumps(result.rows())) == result.rows
    assert all(column in str(result) for column in result.to_frame())
    assert all(note in str(result) for note in result.notes + result.warnings)
    assert result.plot().axes[0].lines


def test_tune_is_also_its_row():
    assert type(twocoin.tune(COINS, MARGIN, n=np.int64(500)).n) is int
    tuned = twocoin.tune(COINS, MARGIN)
    assert isinstance(tuned, Mapping)
    assert dict(tuned) == {**tuned} == dict(tuned.items()) == tuned.rows[0] == tuned[0]
    assert ("n" in tuned, tuned["n"], tuned.get("power")) == (True, tuned.n, None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: twocoin.parse_survey(ROOT), "source must be a file's text"),
        (lambda: twocoin.tune_survey(FILE.survey), "load_survey returns.*not Survey"),
        (lambda: twocoin.simulate_survey("campus.toml", n=100), "load_survey.*not str"),
        (lambda: twocoin.simulate_survey(FILE, n=100, assumed=0.3), "assumed must be a dict"),
        (lambda: twocoin.simulate_survey(FILE, n=100, reluctance=0.1), "must be a Reluctance"),
        (lambda: twocoin.simulate(COINS, n=100, prevalence=[0.1]), "prevalence must be one number"),
        (lambda: twocoin.tune(COINS, 0.05), "target must be a Margin"),
        (lambda: twocoin.tune(COINS, MARGIN, 1000), "fieldwork must be a Fieldwork"),
        (lambda: twocoin.estimate_question("cheated", "campus.toml", data=DATA), "load_survey"),
        (lambda: twocoin.Responses.from_export(DATA, COINS), "load_survey returns, not Coins"),
        (lambda: twocoin.audit("campus.toml"), "load_survey returns, not str"),
        (lambda: twocoin.form_script("campus.toml"), "load_survey returns, not str"),
        (lambda: twocoin.ethics_page(FILE.survey), "load_survey returns, not Survey"),
        (lambda: twocoin.findings("twocoin.db", "campus"), "store must be an open Store"),
        (lambda: twocoin.codebook("twocoin.db", "campus"), "store must be an open Store"),
        (lambda: twocoin.html_report("twocoin.db", "campus"), "source must be an open Store"),
        (lambda: twocoin.read_table("a.csv", missing=[-99]), "missing must be a dict"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(TypeError, match=message):
        call()


def test_a_missing_definition_is_refused_as_a_missing_survey_file_is(tmp_path):
    with pytest.raises(twocoin.Refusal, match=r"gone\.json: Cannot read"):
        twocoin.load_coins(tmp_path / "gone.json")


def test_a_count_cannot_exceed_its_n_and_one_column_may_be_bare():
    with pytest.raises(twocoin.Refusal, match="from 0 to its n"):
        twocoin.cell_shares(COINS, [140], 100)
    assert twocoin.anonymity(pd.DataFrame({"town": ["a", "a"]}), "town").k == 2


def test_a_die_takes_its_chance_as_coins_do():
    assert twocoin.Die(options=4, truth=0.6).rates == twocoin.Die(options=4, truth="3/5").rates


def test_a_gap_in_a_list_of_labels_is_no_group():
    found = twocoin.estimate([1, 0, 1], COINS, by=["a", np.nan, "b"])
    assert [row["group"] for row in found] == ["a", "b"]
    with pytest.raises(twocoin.Refusal, match='To cross columns, name them as in "site,year"'):
        twocoin.estimate("cheated", COINS, data=DATA, by=["g", "x"])


def test_codes_may_be_bare_or_in_an_array_and_a_masked_answer_is_missing():
    answers = np.ma.array([0, 1, 9, 1], mask=[0, 0, 0, 1])
    found = twocoin.yes_no(answers, yes=0, no=1, missing=np.array([8, 9]))
    np.testing.assert_array_equal(found, [1, 0, np.nan, np.nan])


def test_read_table_takes_one_name_or_code_bare_and_refuses_a_mistyped_one(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("site,age\nnorth,9\nsouth,-99\n")
    for code in ("-99", -99, [-99]):
        table = twocoin.read_table(path, numbers="Age", missing={"Age": code})
        assert list(table) == ["site", "Age"]
        np.testing.assert_array_equal(table["Age"], [9, np.nan])
    assert list(twocoin.read_table(path, pd.Index(["age", "site"]))) == ["age", "site"]
    assert list(twocoin.read_table(path, "site", missing={"age": -99})) == ["site"]
    for name in ("AGE", "agee"):
        with pytest.raises(twocoin.Refusal, match="Did you mean 'age'"):
            twocoin.read_table(path, missing={name: [-99]})
    with pytest.raises(twocoin.Refusal, match="decimal must be"):
        twocoin.read_table(path, decimal="comma")


def test_a_plot_names_each_row_and_shows_in_a_notebook():
    def labels(result):
        return [label.get_text() for label in result.plot().axes[0].get_yticklabels()]

    found = twocoin.sensitivity("cheated", COINS, dodging=[0.1, 0.2], **GROUPS)
    assert labels(found)[1:3] == ["b · if 10% always say no", "a · if 20% always say no"]
    assert labels(twocoin.cadence(3, [12, 52])[1:]) == ["52 a year"]
    figure = twocoin.tune(COINS, MARGIN, n=500).plot()
    assert figure.axes[0].get_xlabel() == "The margin with 500 respondents"
    assert figure._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(("lost", "row"), [("drinks", "EU,None"), ("region", "NA,Some")])
def test_a_label_that_pandas_took_for_a_gap_is_not_left_out(lost, row):
    drinks = 'type = "choice"\noptions = ["None", "Some"]\nepsilon = 1'
    survey = survey_of('groups.region = ["EU", "NA"]', drinks=drinks)
    text = f"region,drinks\nEU,Some\n{row}\n"
    with pytest.raises(twocoin.Refusal, match=f"'{lost}' has gaps.*keep_default_na=False"):
        twocoin.estimate_question("drinks", survey, data=pd.read_csv(io.StringIO(text)))
    data = pd.read_csv(io.StringIO(text), keep_default_na=False)
    assert twocoin.estimate_question("drinks", survey, data=data)[0].n == 2
