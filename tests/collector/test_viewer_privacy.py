"""Two studies differ only in which suppressed label some answers belong to. No viewer can tell."""

import json
import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from client import Refusal, parse_survey
from collector import Store
from collector.sharing.results import share
from estimator.data import suppression
from tests.fieldwork import collect, source_of
from tests.researcher import Collector
from tests.support import run

QUESTIONS = {
    "gate": "direct = true",
    "inner": 'direct = true\nshow_if = { gate = "yes" }',
    "role": 'direct = true\ntype = "choice"\noptions = ["staff", "student", "guest"]',
    "secret": "",
    "mood": 'type = "scale"\nmin = 1\nmax = 3',
    "behind": 'show_if = { gate = "yes" }',
    "nested": 'show_if = { inner = "yes" }',
    "then": 'show_if = { secret = "yes" }',
}
TEAMS = ["large", "medium", "other", "few", "fewer", "next"]
PLANS = {
    "none": "",
    "raked": "sampling.population.sex = { f = 700, m = 300 }",
    "by team": f"sampling.population.team = {{ {' = 500, '.join(TEAMS)} = 80 }}",
    "clustered": 'sampling.cluster = "team"',
}
SPLIT = ("results", "estimates", "report")
WAVES = {"first": 2027, "second": 2028}


def source(id, plan):
    top = f'series = "yearly"\nwave = {WAVES[id]}\ngroups = {{ team = {TEAMS}, sex = ["f", "m"] }}'
    return source_of(f"{top}\n{PLANS[plan]}", id, **QUESTIONS)


def responses(survey, n, random, passing=0.7):
    """The noisy responses of `n` people, who pass each direct gate with this chance."""
    truths = {id: random.random(n) < 0.4 for id in ("secret", "behind", "nested", "then")}
    truths |= {
        id: (random.random(n) > passing).astype(int) for id in ("gate", "inner")
    }  # 0 is yes.
    truths |= {id: random.integers(0, 3, n) for id in ("role", "mood")}
    return survey.randomize(survey.resolve(truths), random.bytes)


def build(path, plan, sizes, seed, *, shuffled):
    """The teams after the first three are suppressed. Their responses are dealt out among them."""
    collector = Collector(path, *(source(id, plan) for id in WAVES))
    random, store = np.random.default_rng(seed), collector.store
    for id in WAVES:
        survey, dealer = store.surveys.get(id).survey, np.random.default_rng(seed + 1)
        marks = responses(survey, sum(sizes), random)
        teams, sexes = np.repeat(TEAMS, sizes), np.resize(["f", "m"], sum(sizes))
        if shuffled:
            dealer.shuffle(teams[sum(sizes[:3]) :])
        for team, sex in set(zip(teams.tolist(), sexes.tolist(), strict=True)):
            collect(store, id, marks[(teams == team) & (sexes == sex)], team=team, sex=sex)
        store.surveys.close(id)
    return collector


def share_all(collector, by="team"):
    """As a researcher would: with the sampling plan if that is allowed, and otherwise without."""
    for id in WAVES:
        try:
            share(collector.store, id, by=by)
        except Refusal:
            share(collector.store, id, by=by, unweighted=True)


def everything(collector, **scope):
    """Each reply that a viewer can get from a route that is about a survey."""
    api, visit = (enter(read_only=True, **scope) for enter in (collector.api, collector.signed_in))
    found, client = {}, visit("/").client
    for rule in collector.app.url_map.iter_rules():
        public = rule.endpoint.startswith(("public.", "pages."))
        if public or "GET" not in rule.methods or not re.fullmatch("[^<]*<id>[^<]*", rule.rule):
            continue
        queries = ["", "?by=team"] if rule.endpoint.endswith(SPLIT) else [""]
        for path in (rule.rule.replace("<id>", "second") + query for query in queries):
            reply = (api if path.startswith("/api") else client).get(path)
            assert reply.status_code in (200, 403), path
            found[path] = reply.status_code, comparable(reply)
    return found


def comparable(reply):
    """Without the values that differ for each form, and the last digits of sums."""
    if reply.is_json:
        return json.loads(reply.text, parse_float=lambda text: round(float(text), 9))
    return re.sub(r'name="(csrf|form_id)" value="\w+"', "", reply.text)


@st.composite
def team_sizes(draw):
    """Two teams of fewer than five. Where they are fewer than five together, "next" joins them."""
    few, fewer = draw(st.integers(1, 4)), draw(st.integers(1, 4))
    joined = draw(st.integers(5, 50)) if few + fewer < 5 else 0
    return [100, *draw(st.lists(st.integers(51, 90), min_size=2, max_size=2)), few, fewer, joined]


def check_twins(folder, plan, sizes, seed):
    """Gives the rows that both show by team."""
    twins = [build(folder / f"{n}.db", plan, sizes, seed, shuffled=bool(n)) for n in range(2)]
    for twin in twins:
        share_all(twin)
    first, second = map(everything, twins)
    assert first == second, "a viewer can tell the studies apart"
    rows = first["/api/v1/surveys/second/results?by=team"][1]["rows"]
    shown = {row["question"] for row in rows if row["estimate"] is not None}
    assert shown >= QUESTIONS.keys() - {"then"}  # Small teams may have nobody behind its gate.
    assert "2027" in first["/dashboard/surveys/second?by=team"][1]
    return rows


@settings(max_examples=6, phases=[Phase.generate])
@given(plan=st.sampled_from(list(PLANS)), sizes=team_sizes(), seed=st.integers(0, 2**32))
def test_a_viewer_cannot_tell_which_suppressed_label_gave_an_answer(
    tmp_path_factory, plan, sizes, seed
):
    check_twins(tmp_path_factory.mktemp("twins"), plan, sizes, seed)


def test_a_viewer_cannot_tell_from_weighted_figures(tmp_path):
    rows = check_twins(tmp_path, "raked", [150, 120, 100, 2, 1, 90], seed=1)
    assert rows[0]["design_effect"] > 1


def test_a_rule_that_lets_the_next_smallest_label_be_seen_is_caught(tmp_path, monkeypatch):
    def primary_only(sizes, least, merged):
        return merged | ((sizes > 0) & (sizes < least))

    monkeypatch.setattr(suppression, "merge_small", primary_only)
    with pytest.raises(AssertionError, match="can tell the studies apart"):
        check_twins(tmp_path, "none", [100, 70, 60, 2, 1, 20], seed=1)


def test_reopening_changes_nothing_that_a_viewer_sees_but_the_count(tmp_path):
    collector = build(tmp_path / "db", "none", [100, 70, 60, 2, 1, 20], 1, shuffled=False)
    share_all(collector)
    store, before = collector.store, everything(collector)
    survey = store.surveys.open("second").survey
    for team in ("few", "large"):
        collect(store, "second", responses(survey, 7, np.random.default_rng(2)), team=team, sex="f")
    after, status = everything(collector), "/api/v1/surveys/second/status"
    assert after.pop(status)[1] == before.pop(status)[1] | {"reports": 267, "status": "open"}
    assert after == before


ROLES = 'direct = true\ntype = "choice"\noptions = ["staff", "manager", "director"]'
RAKED_TO_ILL = "sampling.population.ill = { yes = 1, no = 4 }"


def shared_rows(path, top, by, truths, **questions):
    """The rows that are shared for 120 people, the first 60 of whom are in the team "a"."""
    source = source_of(f'groups.team = ["a", "b"]\n{top}', ill="direct = true", **questions)
    store = Store(path, create=True)
    survey, random = store.surveys.save(parse_survey(source)).survey, np.random.default_rng(0)
    truths = {id: np.arange(120) % 3 == 0 for id in questions} | truths
    marks = survey.randomize(survey.resolve(truths), random.bytes)
    for team, own in zip("ab", np.split(marks, 2), strict=True):
        collect(store, "s", own, team=team)
    store.surveys.close("s")
    shared = share(store, "s", by=by)
    return shared.whole.rows + shared.breakdown.rows


def first_then(first, *others):
    """The first person's answer, and then these in turn, in runs of two."""
    return np.array([first, *(others[place // 2 % len(others)] for place in range(1, 120))])


ONE_OF_A_KIND = {
    "option": (ROLES, "", first_then(2, 0, 1)),
    "options of two follow-ups": (ROLES, '["manager", "director"]', first_then(2, 0, 1)),
    "ranges of two follow-ups": (
        'direct = true\ntype = "number"\nmin = 0\nmax = 2\nstep = 1',
        "{ min = 1 }",
        first_then(2, 0, 1),
    ),
    "combination of boxes": (
        'direct = true\ntype = "checklist"\noptions = ["x", "y"]',
        '["x", "y"]',
        first_then([False, True], [True, True], [True, False], [False, False]),
    ),
}


@pytest.mark.parametrize(("top", "by"), [("", "ill"), (RAKED_TO_ILL, None)])
@pytest.mark.parametrize("kind", ONE_OF_A_KIND)
def test_nobody_who_is_alone_in_one_direct_answer_shows_another(
    tmp_path, monkeypatch, kind, top, by
):
    """The first person, the only director, trades the answer to `ill` with a colleague."""
    keys, opens, role = ONE_OF_A_KIND[kind]
    questions = {"role": keys, "secret": ""}
    questions |= {"then": f"show_if = {{ role = {opens} }}"} if opens else {}

    def twins(name):
        for ill in (np.arange(120) % 2, np.array([1, 0, *np.arange(2, 120) % 2])):
            path, truths = tmp_path / f"{name}{ill[0]}.db", {"ill": ill, "role": role}
            rows = shared_rows(path, top, by, truths, **questions)
            assert all(row["estimate"] is not None for row in rows if row["question"] == "secret")
            # Their noisy answers trade labels too, among sixty others. The sizes are exact.
            yield [row if row["question"] == "role" else row["n"] for row in rows]

    first, second = twins("sound")
    assert first == second
    assert (
        "No figures are given here for “role?”"
        in run("share", "s", "--db", tmp_path / "sound0.db").stderr
    )
    monkeypatch.setattr(suppression.Breakdown, "exposed", [])
    first, second = twins("broken")
    assert first != second


@pytest.mark.parametrize(
    ("top", "by", "shown"),
    [
        ("", "ill", [None, "yes", "no"]),
        ("", "team", [None, "a", "b"]),
        (RAKED_TO_ILL, "team", [None]),
    ],
)
def test_weights_on_a_direct_answer_hide_a_teams_only_manager(tmp_path, top, by, shown):
    role = np.concatenate([np.arange(60) == 0, np.arange(60) < 30]).astype(int)
    truths = {"ill": np.arange(120) % 2, "role": role}
    rows = shared_rows(tmp_path / "db", top, by, truths, role=ROLES, secret="")
    own = [row for row in rows if row["option"] == "manager" and row["estimate"] is not None]
    assert [row["group"] for row in own] == shown


@pytest.mark.parametrize(("in_a", "in_b", "shown"), [(1, 0, 0), (1, 30, 1), (5, 30, 3)])
def test_a_mean_is_not_shared_of_the_few_who_gave_a_number(tmp_path, in_a, in_b, shown):
    keys = 'direct = true\noptional = true\ntype = "number"\nmin = 0\nmax = 9\nstep = 1'
    pay = np.where(np.tile(np.arange(60), 2) < np.repeat([in_a, in_b], 60), 7, 10)  # 10 declines.
    truths = {"ill": np.arange(120) % 2, "pay": pay}
    rows = shared_rows(tmp_path / "db", "", "team", truths, pay=keys, secret="")
    means = [row["estimate"] for row in rows if row["option"] == "mean"]
    assert means == pytest.approx([7] * shown + [None] * (3 - shown))
