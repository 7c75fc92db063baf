"""No figure for fewer than `min_group` responses, and no way to work one out."""

import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from client import Refusal, parse_survey
from collector.findings import findings
from collector.report import html_report
from collector.sharing.analysis import shareable
from estimator.data import suppression
from tests.fieldwork import collect, find, source_of
from tests.researcher import Collector
from tests.support import close, rows

GROUPS = '[groups]\nsite = ["a", "b", "c"]\nsex = ["f", "m"]'
FIGURES = ("estimate", "se", "low", "high", "unbiased")
TOO_FEW, REVEALING = "too few reports", "would reveal a smaller group"


@pytest.fixture
def filled(tmp_path):
    def fill(top="", id="s", **sizes):
        """A keyword such as `af=3` gives the responses of a site and a sex, half of them yes."""
        collector = Collector(
            tmp_path / "twocoin.db", source_of(f"{top}\n{GROUPS}", id, x="", y="")
        )
        for (site, sex), n in sizes.items():
            marks = np.arange(n)[:, None] % [2, 3] == 0
            collect(collector.store, id, marks, site=site, sex=sex)
        return collector

    return fill


def withheld(found):
    hidden = [row for row in found.rows if row.get("withheld")]
    assert not any(row.get(key) is not None for row in hidden for key in (*FIGURES, "p"))
    return {row["group"]: row["withheld"] for row in hidden}


def test_no_interface_gives_a_figure_for_one_response(filled, tmp_path):
    collector = filled(af=1)
    printed = rows("results", "s", "--db", tmp_path / "twocoin.db")
    for row in printed[0], collector.api().get("/api/v1/surveys/s/estimates").json[0]:
        assert (row["n"], row["withheld"], {row[key] for key in FIGURES}) == (1, TOO_FEW, {None})
    for options in (
        {},
        {"by": "y"},
        {"by": "site"},
        {"always_no": [0.1]},
        {"population": {"a": 1}, "by": "site"},
    ):
        found = findings(collector.store, "s", **options)
        assert {row["estimate"] for row in found.rows} == {None}
        assert "fewer than 5" in found.warnings[0]
    for page in html_report(collector.store, "s"), collector.signed_in()("/surveys/s").reply.text:
        assert "Too few responses" in page
        assert "100.0%" not in page
        assert 'cy="50%"' not in page


@pytest.mark.parametrize(("top", "n"), [("", 5), ("min_group = 1", 1)])
def test_min_group_responses_are_enough(filled, top, n):
    assert findings(filled(top, af=n).store, "s").rows[0]["estimate"] is not None


def test_a_small_row_is_covered_by_the_next_smallest_and_the_rest_are_untouched(filled):
    store = filled(af=60, bf=40, cf=2).store
    filled("min_group = 1", "open", af=60, bf=40, cf=2)
    found = findings(store, "s", by="site")
    assert withheld(found) == {"b": REVEALING, "c": TOO_FEW}
    assert [row["n"] for row in found.rows[:3]] == [60, 40, 2]
    plain = findings(store, "open", by="site")
    assert found.rows[0] == plain.rows[0] | {"withheld": None}
    assert findings(store, "s").rows == findings(store, "open").rows
    assert withheld(findings(store, "s", by="site", difference=["a", "c"])).keys() == {
        "c",
        "a minus c",
    }
    weighted = findings(store, "s", by="site", population={"a": 1, "b": 1, "c": 10**6})
    assert withheld(weighted).keys() == {"b", "c"}


def test_small_rows_cover_each_other(filled):
    store = filled(af=60, bf=3, cf=3).store
    assert withheld(findings(store, "s", by="site")) == {"b": TOO_FEW, "c": TOO_FEW}


def test_of_equally_small_labels_the_first_covers(filled):
    store = filled(af=40, bf=40, cf=2).store
    assert withheld(findings(store, "s", by="site")) == {"a": REVEALING, "c": TOO_FEW}


def test_an_empty_label_costs_no_other_its_figure(filled):
    found = findings(filled(af=40, bf=40).store, "s", by="site")
    assert (withheld(found), found.warnings) == ({}, ["There are no responses from 'c'."])


def test_crossed_groups_are_one_table(filled):
    store = filled(af=50, am=50, bf=40, bm=30, cf=20, cm=2).store
    assert not withheld(findings(store, "s", by="site")) | withheld(findings(store, "s", by="sex"))
    assert withheld(findings(store, "s", by="sex,site")) == {"f / c": REVEALING, "m / c": TOO_FEW}


def test_no_warning_quotes_the_answers_of_a_hidden_row(filled):
    store = filled("min_group = 100", af=200, bf=200).store
    collect(store, "s", np.ones((90, 2), bool), site="c", sex="f")
    assert "90" not in " ".join(findings(store, "s", by="site").warnings)


def test_a_small_arm_hides_its_difference_too(filled):
    filled('experiment = "trial"', "one", af=50)
    found = findings(filled('experiment = "trial"', "two", af=2).store, "trial")
    assert withheld(found) == {"two": TOO_FEW, "two minus one": REVEALING}


def test_a_subgroup_of_a_question_can_be_too_small(tmp_path):
    options = f'type = "choice"\nepsilon = 6\noptions = {json.dumps(list("pqr"))}'
    store = Collector(tmp_path / "twocoin.db", source_of(c=options, x="epsilon = 3")).store
    chosen = np.repeat(np.eye(3, dtype=bool), [60, 30, 4], axis=0)
    collect(store, "s", np.hstack([chosen, np.arange(94)[:, None] % 2 == 0]))
    found = findings(store, "s", by="c")
    assert withheld(found) == {"q": REVEALING, "r": TOO_FEW}
    assert find(found, "x", group="p")["estimate"] == pytest.approx(0.5, abs=0.01)
    assert withheld(findings(store, "s", by="c.r")) == {"yes": TOO_FEW, "no": REVEALING}
    assert not withheld(findings(store, "s", by="c.p"))


def test_an_analyst_may_export_a_small_group(filled):
    assert len(filled(af=50, bm=4).api(analyst=True).get("/api/v1/surveys/s/export").json) == 54


TEAM = source_of(
    '[groups]\ndept = ["law", "medicine", "music", "theology"]',
    complained="direct = true",
    handled='direct = true\nshow_if = { complained = "yes" }',
    appealed='show_if = { handled = "no" }',
    bullied="",
)


def staff(path, top="", **depts):
    """Each department has its size, how many complained, and how many of those said no to that."""
    collector = Collector(path, f"{top}\n{TEAM}")
    survey, random = collector.store.surveys.get("s").survey, np.random.default_rng(1)
    for dept, (n, complained, unfair) in depts.items():
        truths = {id: random.random(n) < 0.5 for id in ("appealed", "bullied")}
        truths["complained"] = (np.arange(n) >= complained).astype(int)
        truths["handled"] = (np.arange(n) < unfair).astype(int)
        collect(collector.store, "s", survey.randomize(survey.resolve(truths)), dept=dept)
    return collector


def sizes(found, question):
    own = [row for row in found.rows if (row["question"], row["option"]) == (question, "yes")]
    return [(row["n"], row["estimate"] is not None) for row in own]


def test_a_suppressed_follow_up_has_no_size_and_starts_from_its_gates_table(tmp_path):
    depts = {"law": (90, 40, 20), "medicine": (80, 30, 9), "music": (20, 10, 2)}
    store = staff(tmp_path / "t.db", **depts, theology=(3, 3, 1)).store
    found = findings(store, "s", by="dept")
    assert sizes(found, "complained") == [(90, True), (80, True), (20, False), (3, False)]
    assert sizes(found, "handled") == [(40, True), (30, True), (None, False), (None, False)]
    assert sizes(found, "appealed") == [(20, True), *[(None, False)] * 3]
    assert "theology" not in " ".join(found.warnings + found.notes)
    assert "Too few responses" in html_report(store, "s", by="dept")


def test_a_breakdown_by_a_suppressed_follow_up_gives_no_sizes(tmp_path):
    store = staff(tmp_path / "t.db", law=(90, 3, 0)).store
    assert sizes(findings(store, "s"), "handled") == [(None, False)]
    found = findings(store, "s", by="handled")
    assert {(row["n"], row["withheld"]) for row in found.rows} == {(None, TOO_FEW)}
    assert len(found.warnings) == 1


def test_a_tiny_sample_gives_no_sizes_by_a_direct_answer(tmp_path):
    found = findings(staff(tmp_path / "t.db", law=(3, 3, 0)).store, "s", by="complained")
    assert {(row["n"], row["withheld"]) for row in found.rows} == {(None, TOO_FEW)}


def test_a_breakdown_by_the_gate_keeps_its_follow_up(tmp_path):
    found = findings(staff(tmp_path / "t.db", law=(90, 30, 9)).store, "s", by="complained")
    assert sizes(found, "handled") == [(30, True), (0, False)]


def test_a_margin_whose_name_has_a_comma_is_no_server_error(tmp_path):
    api = staff(tmp_path / "t.db", law=(90, 3, 0)).api(analyst=True)
    reply = api.get("/api/v1/surveys/s/results?rake=complained,complained:yes=10")
    assert (reply.status_code, "no size for 'no'" in reply.text) == (400, True)


def test_too_many_shares_who_dodge_are_refused_at_once(filled):
    with pytest.raises(Refusal, match="at most 101"):
        findings(filled(af=50).store, "s", by="site,sex", always_no=[k / 4000 for k in range(2000)])


@pytest.mark.parametrize("by", ["dept,complained", "bullied", "appealed", "dpt"])
def test_shared_results_are_split_by_one_group_or_direct_question(tmp_path, by):
    store = staff(tmp_path / "t.db", law=(90, 30, 9)).store
    with pytest.raises(Refusal, match="one group or direct question"):
        shareable(store, store.surveys.get("s"), by)


@pytest.mark.parametrize(
    ("music", "refused"), [((20, 10, 5), False), ((20, 10, 1), True), ((3, 0, 0), True)]
)
def test_weights_are_not_shared_while_they_set_a_few_apart(tmp_path, music, refused):
    plan = "sampling.population.dept = { law = 1, music = 3 }"
    store = staff(tmp_path / "t.db", plan, law=(90, 40, 20), music=music).store
    stored = store.surveys.get("s")
    assert shareable(store, stored, weighted=False).whole[0].interval == "exact"
    if refused:
        with pytest.raises(Refusal, match="sets apart fewer than 5"):
            shareable(store, stored)
    else:
        assert shareable(store, stored).whole.rows == list(map(close, findings(store, "s").rows))


TEAMS = [f"t{number}" for number in range(12)]


def twin_results(folder, seed, plan):
    """Two studies in which the responses of the suppressed teams are dealt out differently."""
    random = np.random.default_rng(seed)
    source = f"{plan}\n{TEAM}".replace('["law", "medicine", "music", "theology"]', str(TEAMS))
    source = source.replace("[groups]", '[groups]\nsex = ["f", "m"]')
    survey = parse_survey(source).survey
    team = np.repeat(np.arange(12), [0, 1, 2, 3, 4, 4, 4, 4, 4, 200, 220, 240])
    truths = {id: random.integers(2, size=team.size) for id in survey.columns}
    truths["complained"][: 26 * bool(plan)] = 1
    marks = survey.randomize(survey.resolve(truths), random.bytes)
    sex = np.arange(team.size) % 2
    for twin in range(2):
        store = Collector(folder / f"{seed}-{twin}.db", source).store
        for label, own in itertools.product(range(12), range(2)):
            members = marks[(team == label) & (sex == own)]
            collect(store, "s", members, dept=TEAMS[label], sex="fm"[own])
        whole, split, _ = shareable(store, store.surveys.get("s"), "dept")
        yield [(each.rows, each.notes, each.warnings) for each in (whole, split)]
        team[:26] = random.permutation(team[:26])


@pytest.mark.parametrize("plan", ["", "sampling.population.sex = { f = 1, m = 2 }"])
def test_results_do_not_tell_which_suppressed_label_gave_an_answer(tmp_path, monkeypatch, plan):
    for seed in range(3):
        first, second = twin_results(tmp_path, seed, plan)
        assert first == second
    monkeypatch.setattr(suppression, "merge_small", lambda sizes, least, merged: merged)
    first, second = twin_results(tmp_path, 9, "")
    assert first != second


@given(st.lists(st.integers(0, 12), min_size=1, max_size=8), st.integers(1, 9), st.data())
def test_no_shown_or_merged_cell_is_small(sizes, least, data):
    sizes = np.array(sizes)
    before = np.array([data.draw(st.booleans()) for _ in sizes])
    merged = suppression.merge_small(sizes, least, before)
    assert np.all(merged >= before)
    assert not np.any((sizes[~merged] > 0) & (sizes[~merged] < least))
    assert not 0 < sizes[merged].sum() < min(least, sizes.sum())
    assert np.count_nonzero(merged & ~before & (sizes >= least)) <= 1
