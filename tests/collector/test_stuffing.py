"""Made-up responses through an open link, and the honest crowds that must not be taken for them."""

import json
import secrets
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from client.errors import Refusal
from collector.export import export_lines
from collector.findings import findings
from collector.intake.ingest import Intake, Submission
from collector.intake.rate_limit import RateLimit
from collector.report import html_report
from tests.fieldwork import near, source_of
from tests.researcher import Collector
from tests.support import YES_NO, fetch, report, rows, run

SITES = '[groups]\nsite = ["north", "south"]'


class Survey(Collector):
    """Survey `s`, whose responses go through the intake with the address that they came from."""

    def __init__(self, db, top="", rate_limit=5000, **questions):
        super().__init__(db, source_of(top, **questions or {"x": ""}))
        self.db, self.survey = db, self.store.surveys.get("s").survey
        self.intake, self.random = Intake(self.store, rate_limit), np.random.default_rng(1)

    def send(self, profiles, address=None, **groups):
        bodies = (report(self.survey, answers=profile, groups=groups) for profile in profiles)
        batch = [
            Submission("s", json.dumps(body).encode(), address or secrets.token_hex(8))
            for body in bodies
        ]
        assert {reply.status for reply in self.intake.take(batch)} == {201}

    def honest(self, n, share, address=None, **groups):
        truths = {q.id: self.random.random(n) < share for q in self.survey.questions}
        marks = self.survey.randomize(truths, self.random.bytes)
        self.send(map(self.survey.write, marks), address, **groups)

    def found(self, **options):
        return findings(self.store, "s", **options)

    def exported(self, **options):
        return Counter("".join(export_lines(self.store, "s", **options)).splitlines()[1:])


@pytest.fixture
def db(tmp_path):
    return tmp_path / "twocoin.db"


@pytest.fixture
def stuffed(db):
    survey = Survey(db)
    survey.honest(1000, 0.1)
    survey.send([{"x": "yes"}] * 2000, "203.0.113.7")
    return survey


def test_what_honest_coins_cannot_have_made_is_left_out_and_said(any_db):
    survey = Survey(any_db)
    survey.honest(1000, 0.1)
    survey.send([{"x": "yes"}] * 2000, "203.0.113.7")
    found = survey.found()
    [row], [warning] = found.rows, found.warnings
    assert (row["n"], row["interval"]) == (1030, "approximate")
    assert row["estimate"] < 0.2
    assert "1,970 of the 3,000 responses" in warning
    assert "busy address" in warning
    assert survey.exported().total() == 1030
    survey.store.close()


def test_one_option_decides_everywhere(stuffed):
    api, visit = stuffed.api(), stuffed.signed_in()
    for busy, n in [(None, 1030), ("exclude", 1030), ("include", 3000)]:
        options, query = ["--db", stuffed.db, *(["--busy", busy] if busy else [])], busy or ""
        assert [row["n"] for row in rows("results", "s", *options)] == [n]
        exported = run("export", "s", *options)
        assert exported.stdout.splitlines()[0] == "x,twocoin_design"
        assert (len(exported.stdout.split()) - 1, "left out" in exported.stderr) == (n, n < 3000)
        assert f"<td>{n:,}</td>" in run("report", "s", "--output", "-", *options).stdout
        assert api.get(f"/api/v1/surveys/s/estimates?busy={query}").json[0]["n"] == n
        assert len(api.get(f"/api/v1/surveys/s/export?busy={query}").json) == n
        page = visit(f"/surveys/s?busy={query}")
        assert page.value("busy") == query
        assert ("3,000 1,970 from busy addresses are left out" in page.text) == (n < 3000)
        link = page.soup.select_one('a[href*="/export"]')["href"]
        assert len(page.client.get(link).text.split()) - 1 == n
    assert stuffed.found(busy="include").rows[0]["interval"] == "approximate"
    assert "and were excluded" in html_report(stuffed.store, "s")
    assert "have exact" not in html_report(stuffed.store, "s")
    assert api.get("/api/v1/surveys/s/estimates?busy=some").status_code == 400
    with pytest.raises(Refusal, match="include or exclude"):
        stuffed.found(busy=True)


def test_possible_responses_that_differ_stay_in_with_a_warning(db):
    survey = Survey(db, x="", y="")
    survey.honest(1000, 0.1)
    survey.honest(500, 0.9, "203.0.113.7")
    found = survey.found()
    assert [(row["n"], row["interval"]) for row in found.rows] == [(1500, "approximate")] * 2
    assert "differ from the rest" in found.warnings[0]
    assert [row["n"] for row in survey.found(by="y").rows] == [1500] * 2
    without = survey.found(busy="exclude")
    assert (without[0].n, near(without[0], 0.1)) == (1030, True)
    for page in html_report(survey.store, "s"), survey.signed_in()("/surveys/s").text:
        assert "differ from the rest" in page


def test_a_classroom_is_included_without_a_word(db):
    survey = Survey(db)
    survey.honest(300, 0.3)
    survey.honest(300, 0.3, "203.0.113.7")
    found = survey.found()
    assert [(row["n"], row["interval"]) for row in found.rows] == [(600, "exact")]
    assert not found.warnings
    assert "address" not in " ".join(found.notes)
    assert "270 of the 600" in " ".join(survey.found(busy="exclude").notes)


def test_a_tablet_is_compared_within_its_own_group(db):
    survey = Survey(db, f"shared_device = true\n{SITES}")
    survey.honest(500, 0.05, site="north")
    survey.honest(500, 0.95, "203.0.113.7", site="south")
    assert not survey.found().warnings


def test_stuffing_in_one_group_is_not_diluted_by_a_classroom_in_another(db):
    survey = Survey(db, SITES)
    survey.honest(800, 0.1, "203.0.113.1", site="north")
    survey.send([{"x": "yes"}] * 200, "203.0.113.7", site="south")
    assert "ballot stuffing. They are left out" in survey.found().warnings[0]


def test_a_proxy_that_hides_every_address_is_named(db):
    survey = Survey(db)
    survey.honest(200, 0.3, "127.0.0.1")
    assert "proxies=" in " ".join(survey.found().notes)
    assert survey.found().rows[0]["n"] == 200


def test_without_a_rate_limit_nothing_is_counted_apart(db):
    survey = Survey(db, rate_limit=0)
    survey.send([{"x": "yes"}] * 200, "203.0.113.7")
    assert survey.found(busy="exclude").rows[0]["n"] == 200


def test_identical_responses_are_noticed_though_each_share_is_possible(db):
    survey = Survey(db, "budget = 10", **dict.fromkeys("abcde", ""))
    profile = dict.fromkeys("abcde", "yes")
    survey.honest(300, 0.1)
    assert not survey.found().warnings
    survey.send([profile] * 300)
    [warning] = survey.found().warnings
    assert "identical" in warning


def test_two_alternating_responses_from_one_address_are_impossible(db):
    survey = Survey(db, **dict.fromkeys("abcdef", ""))
    survey.honest(300, 0.5)
    survey.send([dict.fromkeys("abcdef", word) for word in ("yes", "no")] * 200, "203.0.113.7")
    assert survey.found().rows[0]["n"] == 330


def test_stuffing_spread_thinly_over_groups_is_left_out(db):
    sites = [f"site{i}" for i in range(40)]
    survey = Survey(db, f"[groups]\nsite = {json.dumps(sites)}")
    survey.send([{"x": "yes"}] * 30, "203.0.113.7", site="site0")
    for site in sites:
        survey.honest(8, 0.1, site=site)
        survey.send([{"x": "yes"}] * 4, "203.0.113.7", site=site)
    assert survey.found().rows[0]["n"] == 350
    assert survey.exported(busy="include").total() == 510


def test_an_address_is_busy_for_under_an_hour(monkeypatch):
    limit, now = RateLimit(2000), [1000.0]
    monkeypatch.setattr("collector.intake.rate_limit.time.monotonic", lambda: now[0])
    assert [limit.count(1, "203.0.113.7")[1] for _ in range(32)] == [False] * 30 + [True] * 2
    assert not limit.count(2, "203.0.113.7")[1]
    now[0] += 3000
    assert limit.count(1, "203.0.113.7")[1]
    now[0] += 500
    assert not limit.count(1, "203.0.113.7")[1]


def test_many_addresses_take_no_more_memory_by_the_hour(monkeypatch):
    limit, now = RateLimit(2000), [1000.0]
    monkeypatch.setattr("collector.intake.rate_limit.time.monotonic", lambda: now[0])
    limit.forget()
    tracemalloc.start()
    try:
        for address in range(20_000):
            now[0] += 0.1
            assert limit.count(1, str(address)) == (0, False)
        assert tracemalloc.get_traced_memory()[1] < 200_000
    finally:
        tracemalloc.stop()


def test_workers_share_the_first_thirty_and_no_address_is_stored(serve):
    server = serve(YES_NO, options=["--workers", 2, "--proxies", 1])
    survey = Collector(server.db).store.surveys.get("campus").survey
    url, sender = f"{server.url}/api/v1/surveys/campus/reports", {"X-Forwarded-For": "203.0.113.7"}
    assert {fetch(url, report(survey), sender)[0] for _ in range(130)} == {201}
    server.stop()
    assert 15 <= rows("results", "campus", "--db", server.db)[0]["n"] <= 30
    with open(server.db, "rb") as file:
        assert b"203.0.113" not in file.read() + server.log.read_bytes()
