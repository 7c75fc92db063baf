"""Batches of invitations, on SQLite and PostgreSQL, through every interface."""

import csv
import io
import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from client import parse_survey
from collector.inviting import invite, prepare, response_rate
from collector.store import Conflict, batches
from collector.store.batches import NewBatch
from tests.researcher import Collector, Page
from tests.support import TWOCOIN, YES_NO, report, rows, run

URL = "https://example.org"
SITES = '[groups]\nsite = ["north", "south"]\n'


def arm(id, groups=SITES):
    return f'experiment = "trial"{YES_NO.replace("campus", id)}{groups}'


@pytest.fixture
def collector(any_db):
    collector = Collector(any_db, YES_NO, arm("a"), arm("b"))
    with collector.store:
        yield collector


def send(collector, link="", id="campus"):
    groups = {} if id == "campus" else {"groups": {"site": "north"}}
    sent = report(collector.store.surveys.get(id).survey, invitation=link[-32:] or None, **groups)
    return collector.app.test_client().post(f"/api/v1/surveys/{id}/reports", json=sent).status_code


def links(collector, count, id="campus"):
    groups = {} if id == "campus" else {"site": "north"}
    return [
        row["link"] for row in invite(collector.store, id, URL, count=count, groups=groups).rows
    ]


def listed(collector, id="campus"):
    found = collector.api().get(f"/api/v1/surveys/{id}/invitations").json
    return [(batch["batch"], batch["invitations"], batch["status"]) for batch in found]


def progress(collector, id="campus"):
    status = collector.api().get(f"/api/v1/surveys/{id}/status").json
    return status["invited"], status["answered"]


def hashes(collector):
    with collector.store.database.reading() as connection:
        return connection.run("SELECT count(*) FROM invitations")[0][0]


def test_an_experiments_invitation_works_in_any_arm_and_once_in_all(collector, any_db):
    options = "--count", 8, "--group", "site=north", "--public-url", URL, "--db", any_db
    made = [row["link"] for row in rows("invite", "trial", *options)]
    assert made[0][:-32] == f"{URL}/x/trial?site=north#invitation="
    collector.store.surveys.save(parse_survey(arm("later")))
    for link, first, second in zip(
        made, ["a", "b", "later"] * 2, ["b", "a", "a"] * 2, strict=False
    ):
        assert (send(collector, link, first), send(collector, link, second)) == (201, 403)
    with ThreadPoolExecutor(6) as threads:
        statuses = threads.map(lambda id: send(collector, made[-1], id), "ababab")
    assert sorted(statuses) == [201, *[403] * 5]
    assert [send(collector, id=id) for id in ("a", "b", "campus")] == [403, 403, 201]
    assert progress(collector, "a") == progress(collector, "b") == (8, 7)


def test_an_experiments_arms_must_stay_fit_for_its_links(collector):
    surveys = collector.store.surveys
    surveys.save(parse_survey(arm("odd", groups="")))
    with pytest.raises(Conflict, match="different groups"):
        links(collector, 1, "trial")
    surveys.delete("odd")
    [link] = links(collector, 1, "trial")
    with pytest.raises(Conflict, match="group 'site'"):
        surveys.save(parse_survey(arm("odd", groups="")))
    with pytest.raises(Conflict, match="cannot leave"):
        surveys.save(parse_survey(arm("a").replace("trial", "other")))
    surveys.delete("a")
    assert send(collector, link, "b") == 201
    surveys.delete("b")
    assert hashes(collector) == 0
    assert not surveys.save(parse_survey(arm("c"))).invite_only


def test_a_token_for_one_arm_cannot_reach_the_experiments_invitations(collector):
    links(collector, 1, "trial")
    api, asked = collector.api(editor=True, survey="a"), {"count": 1, "groups": {"site": "north"}}
    for path in ("trial/invitations{}", "a/invitations{}?arms=true"):
        url = f"/api/v1/surveys/{path}"
        assert api.post(url.format(""), json=asked).status_code == 403
        assert api.get(url.format("")).status_code == 403
        assert api.delete(url.format("/1")).status_code == 403
    assert "Any arm" not in collector.signed_in(editor=True, survey="a")("/surveys/a/share").text
    assert listed(collector, "trial") == [(1, 1, "live")]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="There is no /dev/full.")
def test_links_that_could_not_be_written_are_not_made(collector, any_db):
    with open("/dev/full", "wb") as full:
        command = [*TWOCOIN, "invite", "campus", "--count", "3", "--db", any_db]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode != 0
    assert "No space left" in result.stderr
    assert (listed(collector), hashes(collector), send(collector)) == ([], 0, 201)


def test_a_batch_cut_off_half_way_counts_for_nothing_and_is_swept_later(collector, monkeypatch):
    """All that a killed process leaves is what it had staged. Responses pass between its steps."""
    whole, statuses = batches._hashes, []

    def interrupted(batch):
        for chunk in whole(batch):
            yield chunk
            statuses.append(send(collector))

    monkeypatch.setattr(batches, "_AT_A_TIME", 10)
    mailing = prepare(collector.store, "campus", URL, count=35)
    with monkeypatch.context() as patch:
        patch.setattr(batches, "_hashes", interrupted)
        collector.store.invitations.stage(mailing.batch)
    assert statuses == [201] * 4
    assert (listed(collector), progress(collector), hashes(collector)) == ([], (0, 0), 35)
    [kept] = links(collector, 1)
    assert send(collector, next(mailing.rows())["link"]) == 403
    later = batches.today() + timedelta(days=2)
    monkeypatch.setattr(batches, "today", lambda: later)
    links(collector, 1)
    assert (hashes(collector), send(collector, kept)) == (2, 201)


def test_a_reply_that_is_not_taken_whole_makes_no_batch(collector):
    reply = collector.api().post("/api/v1/surveys/campus/invitations", json={"count": 50})
    next(iter(reply.response))
    reply.close()
    assert (listed(collector), send(collector)) == ([], 201)


def test_two_requests_for_one_batch_make_it_once(collector, monkeypatch):
    monkeypatch.setattr(batches, "_AT_A_TIME", 10)
    invitations = collector.store.invitations
    batch = NewBatch(invitations.destination("campus"), [{}] * 45)
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda b: (invitations.stage(b), invitations.activate(b)), [batch] * 3))
    assert (listed(collector), hashes(collector)) == ([(1, 45, "live")], 45)


def test_a_revoked_batch_stops_working_and_leaves_the_response_rate(collector, any_db):
    lost, sent = links(collector, 10), links(collector, 10)
    assert [send(collector, link) for link in sent[:5]] == [201] * 5
    assert progress(collector) == (20, 5)
    assert "no batch '3'" in run("invite", "campus", "--revoke", 3, "--db", any_db, ok=False).output
    run("invite", "campus", "--revoke", 1, "--db", any_db)
    shown = rows("invite", "campus", "--list", "--db", any_db)
    assert [batch["status"] for batch in shown] == ["revoked", "live"]
    assert (send(collector, lost[0]), progress(collector)) == (403, (10, 5))
    assert collector.api().delete("/api/v1/surveys/campus/invitations/2").status_code == 204
    assert (send(collector, sent[-1]), send(collector), progress(collector)) == (403, 403, (20, 5))


@pytest.mark.parametrize("answers", [1, 5, 6])
def test_nothing_shows_whether_a_batch_of_one_was_used(tmp_path, answers):
    def seen(singled_out_answers):
        db = tmp_path / f"{singled_out_answers}.db"
        collector, said = Collector(db, YES_NO), []
        people = links(collector, 6) + links(collector, 1)
        for link in (people[::-1] if singled_out_answers else people)[:answers]:
            assert send(collector, link) == 201
            said.append(progress(collector))
        for batch in (1, 2):
            said += [
                run("invite", "campus", "--revoke", batch, "--list", "--db", db).output,
                collector.api().get("/api/v1/surveys/campus/status").json,
                collector.signed_in()("/surveys/campus/share").text,
                response_rate(collector.store, collector.store.surveys.get("campus")),
            ]
        return said

    assert seen(True) == seen(False)


def test_the_response_rate_is_exact_from_min_group_upward(collector):
    collector.store.surveys.save(parse_survey(f"min_group = 3{YES_NO}"))
    answered = [send(collector, link) and progress(collector)[1] for link in links(collector, 7)]
    assert answered == [0, 0, 3, 4, 5, 6, 7]
    said = response_rate(collector.store, collector.store.surveys.get("campus"))
    assert "100.0%: 7 of 7 invitations." in said


def download(page):
    text = page.press("Download the links").reply.text
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_the_dashboard_asks_first_and_only_the_download_makes_a_batch(collector):
    visit = collector.signed_in()
    share = visit("/surveys/campus/share")
    asking = share.press("Create invitations", {"count": "4"})
    assert "Make 4 invitations and shut the open link?" in asking.text
    assert (listed(collector), hashes(collector), send(collector)) == ([], 0, 201)
    first = download(asking)
    reloaded = share.press("Create invitations", {"count": "4"})
    assert "the same links" in reloaded.text
    assert download(asking) == download(reloaded) == first
    assert listed(collector) == [(1, 4, "live")]
    assert (send(collector), send(collector, first[0]["link"])) == (403, 201)
    builder = visit("/surveys/campus/edit")
    assert builder.soup.select_one("#invite_only[checked][disabled]")
    builder.press("Save", {"title": "Renamed"})
    assert "Renamed" in collector.source("campus")
    assert "invite_only" not in collector.source("campus")
    assert "Revoked" in visit("/surveys/campus/share").press("Revoke batch 1").text
    assert send(collector, first[1]["link"]) == 403
    assert "has been revoked" in asking.press("Download the links").text


def test_the_dashboard_invites_a_list_to_an_experiment(collector):
    share = collector.signed_in()("/surveys/a/share")

    def ask(name):
        people = io.BytesIO(f"name,site\n{name},north\n".encode()), "list.csv"
        return share.press("Create invitations", {"people": people})

    [first], [second] = download(ask("Zoë")), download(ask("Ann"))
    assert (first["name"], first["link"][:-32]) == (
        "Zoë",
        "http://localhost/x/trial?site=north#invitation=",
    )
    assert (send(collector, first["link"], "b"), send(collector, second["link"], "a")) == (201, 201)
    assert "did not arrive whole" in ask("Bo").press("Download the links", {"list": "eJw"}).text
    page = Page(share.client, share.client.get("/dashboard/surveys/b/share"))
    page.press("Revoke batch 2 of the experiment")
    assert [status for *_, status in listed(collector, "trial")] == ["live", "revoked"]


@pytest.mark.parametrize("form", ["json", "csv"])
def test_the_api_invites_to_an_experiment_and_says_where_to_revoke(collector, form):
    api, asked = collector.api(), {"count": 2, "groups": {"site": "north"}}
    reply = api.post(f"/api/v1/surveys/a/invitations?arms=true&format={form}", json=asked)
    text = reply.text
    made = json.loads(text)["rows"] if form == "json" else list(csv.DictReader(io.StringIO(text)))
    assert "/x/trial?site=north#" in made[0]["link"]
    assert send(collector, made[0]["link"], "b") == 201
    assert api.delete(reply.location).status_code == 204
    assert send(collector, made[1]["link"], "b") == 403
