"""The copies of replies that `twocoin serve` keeps: always Flask's own, recent, and anonymous."""

import http.client
import random
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from werkzeug.test import EnvironBuilder

from client import parse_survey
from collector import Store, create_app
from collector.web import caching
from collector.web.relay import WsgiCall
from collector.web.respondent import assets
from tests.support import YES_NO

ARM = 'experiment = "trial"' + YES_NO.replace('"Campus life"', '{ en = "Life", kk = "Өмір" }')
PATHS = [
    *("/s/campus", "/s/campus/", "/s/campus%23invitation=VISITOR", "/x/trial", "/s/VISITOR"),
    *("/api/v1/surveys/campus", "/api/v1/surveys/campus%23VISITOR", "/offline.js"),
    *(f"/assets/{assets.version()}/{name}" for name in ("fr.json", "embed.js")),
    "/assets/VISITOR/fr.json",
]
QUERIES = [
    "",
    "",
    "?lang=de",
    "?PROLIFIC_PID=VISITOR&lang=kk",
    "?lang=VISITOR",
    "?lang=ru%23VISITOR",
]
HEADERS = {
    "Accept-Language": ["fr-CA,en;q=0.5", "de;q=0.1,kk", "x-VISITOR", "kk;q=VISITOR,,*"],
    "Accept-Encoding": ["gzip, br", "gzip;q=0", "VISITOR"],
    "X-Forwarded-Prefix": ["/sub"],
}


def visits(count):
    """Targets and lists of headers, in which a name may come twice."""
    rng = random.Random(1)
    for _ in range(count):
        chosen = [
            (k, v) for k, all in HEADERS.items() for v in rng.choices(all, k=rng.randrange(3))
        ]
        yield rng.choice(PATHS) + rng.choice(QUERIES), chosen


def get(connection, target, headers=()):
    connection.putrequest("GET", target, skip_accept_encoding=True)
    for header in headers:
        connection.putheader(*header)
    connection.endheaders()
    reply = connection.getresponse()
    return reply.status, reply.headers, reply.read()


def test_a_busy_server_answers_as_flask_alone_does_and_shows_changes_in_a_second(serve):
    server = serve(ARM, options=["--proxies", 1])
    flask = create_app(server.db, proxies=1).test_client()
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, 30)) as connection:
        asked = list(visits(400))
        served = [get(connection, *visit) for visit in asked]
        for (target, headers), (status, head, body) in zip(asked, served, strict=True):
            own = flask.get(target, headers=headers)
            assert (status, body) == (own.status_code, own.data), (target, headers)
            assert all(head[name] == value for name, value in own.headers)
        with Store(server.db) as store:
            store.surveys.close("campus")
        changed, late = time.monotonic(), False
        while not late:
            late = time.monotonic() - changed > 1
            bodies = [get(connection, path)[2] for path in PATHS[2:4] + PATHS[5:6]]
        assert all(b'"status":"closed"' in body for body in bodies)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    """A cache on a clock that each request moves by 10 ms, and the times when Flask was asked."""
    app = create_app(tmp_path / "twocoin.db")
    rig = SimpleNamespace(now=0.0, asked=[], surveys=app.extensions["twocoin.store"].surveys)
    rig.surveys.save(parse_survey(ARM))
    app.before_request(lambda: rig.asked.append(rig.now))
    monkeypatch.setattr(caching, "time", SimpleNamespace(monotonic=lambda: rig.now))
    rig.cache = caching.ReplyCache(app)

    def ask(target, headers=()):
        rig.now += 0.01
        built = EnvironBuilder(target, headers=dict(headers))
        environ = built.get_environ()
        named = {name.lower(): value for name, value in headers}
        visit = caching.Visit(environ["PATH_INFO"], built.query_string, named)
        return rig.cache.find(visit) or rig.cache.fetch(visit, WsgiCall(environ, b"")).result(30)

    rig.ask = ask
    return rig


def test_a_crowd_with_links_and_browsers_of_their_own_shares_two_replies_a_second(rig):
    for person in range(100):
        rig.ask(
            f"/s/campus%23invitation={person}?pid={person}", [("Accept-Language", f"fr-{person}")]
        )
    assert len(rig.asked) == 2
    rig.surveys.delete("campus")
    assert [rig.ask("/s/campus?lang=fr").status for _ in range(100)][-49:] == [404] * 49


def test_an_edit_shows_at_once_after_a_pause(rig):
    rig.ask("/s/campus")
    rig.surveys.save(parse_survey(ARM.replace("Life", "Edited")))
    rig.now += 0.1
    assert b"Edited" in rig.ask("/s/campus").chunk


def test_a_copy_is_not_used_past_a_second_however_long_its_renewal_takes(rig):
    rig.ask("/s/campus")
    found = []
    for _ in range(100):
        rig.now += 0.01
        found.append(rig.cache.find(caching.Visit("/s/campus", "", {})) is not None)
    assert (found[:85].count(False), any(found[95:])) == (1, False)


def test_nothing_of_a_visitor_is_kept_and_memory_is_bounded(rig, monkeypatch):
    monkeypatch.setattr(caching, "_ENTRIES", 20)
    for visit in visits(200):
        rig.ask(*visit)
    assert "VISITOR" not in repr(vars(rig.cache))
    assert len(rig.cache._entries) == 20
    rig.now += 1
    rig.cache.expire()
    assert not rig.cache._entries
    assert not rig.cache._choices
