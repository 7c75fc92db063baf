"""What a plan is said to show, and what would help it, against the real analysis."""

import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from scipy import stats

from client import Coins, Refusal, parse_survey
from estimator import estimate_counts, simulate_power
from estimator.inference.share import shares
from estimator.planning.alternatives import alternatives
from estimator.planning.feasibility import feasibility
from estimator.planning.precision import respondents_needed
from estimator.planning.sample_size import Comparison, Margin
from estimator.planning.tuning import tune
from tests.fieldwork import source_of
from tests.researcher import Collector
from tests.support import ROOT, rows, run

HARD = {
    "gate": "assume = 0.1",
    "told": 'show_if = { gate = "yes" }',
    "stole": "assume = 0.02",
    "lied": "",
}


def checked(tmp_path, source, *options):
    (path := tmp_path / "s.toml").write_text(source)
    return " ".join(run("survey", "check", path, *options).stderr.split())


def test_the_lab_tune_and_check_give_the_margin_that_a_report_prints(tmp_path):
    coins = Coins(truth=0.4, yes=0.5)
    found = estimate_counts(308, 1000, coins)
    assert (found.low, found.high - found.estimate) == pytest.approx((0, 0.074), abs=0.0005)
    planned = tune(coins, Margin(prevalence=0.02, margin=0.05), n=1000)
    assert planned["margin"] == pytest.approx(0.074, abs=0.0005)
    lab = Collector(tmp_path / "t.db").signed_in()("/lab?truth=0.4&yes=0.5&prevalence=0.02&n=1000")
    assert "±7.4" in lab.text
    source = source_of("planned = 1000", x="assume = 0.02\ncoins = { truth = 0.4 }")
    assert "The margin is ±7.4 points" in checked(tmp_path, source)


def test_check_says_that_the_respondents_for_a_margin_cannot_show_a_rare_trait(tmp_path):
    source = source_of(x="assume = 0.04")
    plan = feasibility(parse_survey(source))
    [whole] = plan.questions["x"]

    def power(share, n):
        counts = np.arange(n + 1)
        return stats.binom.pmf(counts, n, 0.2 + 0.6 * share) @ (shares(counts, n, 0.8, 0.2).low > 0)

    assert whole.power == pytest.approx(power(0.04, plan.n))
    assert power(whole.detectable, plan.n) == pytest.approx(0.8)
    assert power(0.04, whole.needed_to_detect) == pytest.approx(0.8, abs=0.015)
    said = checked(tmp_path, source)
    assert f"the assumed 4% cannot: its interval would exclude zero in {whole.power:.0%}" in said
    assert "cannot:" not in checked(tmp_path, source_of(x="assume = 0.3"))


def test_the_smallest_differences_have_the_stated_power():
    teams = f"planned = 3000\ngroups.team = {list(range(40))}"
    whole, team = feasibility(parse_survey(source_of(teams, x=""))).questions["x"]
    halves = Comparison(prevalence=0.2, versus=0.2 + whole.difference)
    assert tune(Coins(), halves, n=3000)["power"] == pytest.approx(0.8, abs=0.01)
    counts = np.arange(76)
    rest = round(2925 * 0.32)
    tails = stats.hypergeom.sf([counts - 1, counts], 3000, rest + counts, 75)
    named = tails.mean(axis=0) < 0.025 / 40
    chances = stats.binom.pmf(counts, 75, 0.32 + 0.6 * team.difference)
    assert (team.n, chances @ named) == (75, pytest.approx(0.8, abs=0.06))


def test_a_plan_that_cannot_work_gets_changes_in_the_order_of_the_people_that_they_save(tmp_path):
    source = source_of("planned = 3000\nbudget = 2", **HARD)
    file = parse_survey(source)
    plan = feasibility(file)
    changes = alternatives(file, plan)
    assert not plan.workable
    assert {each.kind for each in changes} == {"direct", "drop", "level", "score"}
    assert [each.saved for each in changes] == sorted((c.saved for c in changes), reverse=True)
    by_hand = {
        ("direct", ("gate",)): HARD | {"gate": "assume = 0.1\ndirect = true"},
        ("drop", ("told",)): {id: keys for id, keys in HARD.items() if id != "told"},
    }
    needed = {(each.kind, each.ids): each.needed for each in changes}
    for change, questions in by_hand.items():
        assert needed[change] == respondents_needed(
            parse_survey(source_of("budget = 2", **questions))
        )
    said = checked(tmp_path, source)
    assert "This plan cannot meet its aim" in said
    assert f"1. {changes[0]}" in said
    assert "would help" not in checked(tmp_path, source_of("planned = 3000", x=""))


@pytest.mark.parametrize("planned", [1, 2, 30, 10**9])
def test_any_planned_number_can_be_put_in_words(planned):
    number = 'type = "number"\nmin = 0\nmax = 9\nshow_if = { gate = "yes" }'
    top = f'planned = {planned}\ngroups.g = ["a", "b", "c"]'
    source = source_of(top, **HARD, days=number, never="assume = 0", always="assume = 1")
    for figures in feasibility(parse_survey(source)).questions.values():
        said = " ".join(sentence for each in figures for sentence in each.sentences())
        assert not re.search(r"\b(nan|inf|None)\b|\de[+-]", said)


def test_a_direct_control_arm_needs_fewer_people_and_a_file_agrees(tmp_path):
    (path := tmp_path / "s.toml").write_text(source_of(x=""))
    [both], [control] = (rows("tune", "--versus", 0.1, *o) for o in ([], ["--direct-control"]))
    assert control["direct_n"] < control["n"] < 0.7 * both["n"]
    assert rows("tune", path, "--versus", 0.1, "--direct-control")[0]["n"] == control["n"]
    assert "needs --versus" in run("tune", "--direct-control", ok=False).output


def test_the_simulated_power_of_two_arms_is_the_exact_power():
    first, second = (parse_survey(source_of(id=id, x=f"assume = 0.{id}")) for id in "42")
    [row] = simulate_power(first, against=second, n=200, runs=120, seed=1)
    exact = tune(Coins(), Comparison(prevalence=0.4, versus=0.2), n=400)["power"]
    assert row.power == pytest.approx(exact, abs=3 * row.se)
    assert row.median == pytest.approx(0.2, abs=0.03)
    with pytest.raises(Refusal, match="Both arms have the id"):
        simulate_power(first, against=first)


def test_a_model_has_power_for_its_effects_alone():
    age = 'type = "number"\nmin = 20\nmax = 60\ndirect = true'
    file = parse_survey(source_of('groups.g = ["a", "b"]', age=age, y="assume = 0.4"))
    found = simulate_power(file, model="y ~ age + g", effects={"age": 0.08}, runs=20, seed=1)
    assert (found["age"].power, found["age"].median) == pytest.approx((1, 0.08), abs=0.02)
    assert found["g[T.b]"].power < 0.3


def test_the_ethics_page_carries_what_can_be_shown_and_the_power(tmp_path, monkeypatch):
    monkeypatch.setitem(simulate_power.__kwdefaults__, "runs", 10)
    (other := tmp_path / "other.toml").write_text(source_of(id="other", x="assume = 0.7"))
    page = tmp_path / "ethics.html"
    checked(
        tmp_path,
        source_of("planned = 500", x="assume = 0.04"),
        "--ethics",
        page,
        "--against",
        other,
    )
    said = BeautifulSoup(page.read_text("utf-8"), "html.parser").text
    assert "the assumed 4% cannot" in said
    assert "between the arms on 'x' (yes) has a power of 100%" in said
    assert "Arm 'other' has 1,000 respondents, and assumes 70% for 'x'" in said


def test_a_control_arm_assumes_the_prevalence_and_has_nothing_to_tune():
    protected, direct = (
        ROOT / "examples" / f"validation-{arm}.toml" for arm in ("protected", "direct")
    )
    options = "--assume", "cheated=0.5", "--n", 4000, "--runs", 3, "--seed", 1
    cheated, copied = rows("simulate", protected, "--against", direct, *options)
    assert (cheated["median"], copied["median"]) == pytest.approx((0.3, 0), abs=0.03)
    assert "no coins to tune" in run("tune", direct, ok=False).output
