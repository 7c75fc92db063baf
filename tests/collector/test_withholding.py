"""No figure for fewer than `min_group` reports, and no way to work one out."""

import itertools
import json

import numpy as np
import pytest

from collector.findings import findings
from collector.report import html_report
from collector.store import counts
from tests.fieldwork import collect, find, source_of
from tests.researcher import Collector
from tests.support import rows

GROUPS = '[groups]\nsite = ["a", "b", "c"]\nsex = ["f", "m"]'
FIGURES = ("estimate", "se", "low", "high", "unbiased")
TOO_FEW, REVEALING = "too few reports", "would reveal a smaller group"


@pytest.fixture
def filled(tmp_path):
    def fill(top="", id="s", **sizes):
        """A keyword such as `af=3` gives the reports of a site and a sex, half of them yes."""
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


def test_no_interface_gives_a_figure_for_one_report(filled, tmp_path):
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
        assert "Too few reports" in page
        assert "100.0%" not in page
        assert 'cy="50%"' not in page


@pytest.mark.parametrize(("top", "n"), [("", 5), ("min_group = 1", 1)])
def test_min_group_reports_are_enough(filled, top, n):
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


def test_one_small_combination_costs_neither_margin(filled):
    store = filled(af=50, am=50, bf=40, bm=30, cf=20, cm=2).store
    assert not withheld(findings(store, "s", by="site")) | withheld(findings(store, "s", by="sex"))
    assert withheld(findings(store, "s", by="sex,site")).keys() == {
        f"{sex} / {site}" for sex in "fm" for site in "bc"
    }


def test_two_large_margins_that_differ_by_a_few_people(filled):
    store = filled(af=50, am=2, bm=50).store
    assert withheld(findings(store, "s", by="sex")) == {"f": REVEALING, "m": REVEALING}


def test_no_combination_of_requests_isolates_a_few_reports(tmp_path):
    """Every request is made. No linear combination of those answered may lie in a few reports."""
    random, shown = np.random.default_rng(1), 0
    for trial in range(25):
        id, least = f"s{trial}", int(random.choice([3, 5]))
        source = source_of(f"min_group = {least}\n{GROUPS}", id, x="")
        store = Collector(tmp_path / "twocoin.db", source).store
        every = itertools.product("abc", "fm", (False, True))
        cells = {cell: n for cell in every if (n := int(random.choice([0, 0, 1, 2, 4, 7, 20])))}
        reports = []
        for (site, sex, busy), n in cells.items():
            key = counts.labels_key({"site": site, "sex": sex})
            reports += [(counts.busy_key(key) if busy else key, (0,) * (i % 2)) for i in range(n)]
        with store.database.writing() as connection:
            counts.add(connection, store.surveys.get(id), [b""], reports)
        sizes, known = np.array(list(cells.values())), [np.zeros(len(cells))]
        for by, busy in itertools.product(
            [None, "site", "sex", "site,sex"], ["include", "exclude"]
        ):
            for row in findings(store, id, by=by, busy=busy).rows:
                if row["estimate"] is not None:
                    labels = set(row["group"].split(" / ")) if by else set()
                    kept = [busy == "include" or not c[2] or cells[c] < least for c in cells]
                    known.append(np.array([labels <= set(cell) for cell in cells]) * kept)
                    assert known[-1] @ sizes == row["n"]
        shown += len(known) - 1
        matrix, small = np.array(known), np.flatnonzero(sizes < least)
        for count in range(1, least):
            for few in map(list, itertools.combinations(small, count)):
                if sizes[few].sum() < least:
                    rest = np.delete(matrix, few, axis=1)
                    assert np.linalg.matrix_rank(rest) == np.linalg.matrix_rank(matrix), cells
    assert shown > 250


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
    assert withheld(findings(store, "s", by="c.q")).keys() == {"yes", "no"}
    assert not withheld(findings(store, "s", by="c.p"))


def test_a_read_only_export_is_whole_or_refused(filled):
    collector, path = filled(af=50, bm=4), "/surveys/s/export"
    reader, visit = collector.api(read_only=True), collector.signed_in(read_only=True)
    refused = reader.get(f"/api/v1{path}")
    assert (refused.status_code, visit(path).status) == (403, 403)
    assert "fewer than 5 reports" in refused.text
    assert not visit("/surveys/s").soup.select('a[href*="/export"]')
    assert len(collector.api().get(f"/api/v1{path}").json) == 54
    filled(bm=1)
    assert len(reader.get(f"/api/v1{path}").json) == 55
