"""The respondents' API, through the Flask application alone and through `twocoin serve`."""

import http.client
import json
import socket
import threading
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from client import limits, parse_survey
from collector import Store, create_app
from collector.intake import writer
from collector.intake.hosting import Hosting
from collector.intake.ingest import Intake, Submission
from collector.intake.rate_limit import DEFAULT_RATE_LIMIT, RateLimit
from collector.intake.validation import Checker
from collector.web.respondent import assets
from tests.support import EVERY_TYPE, YES_NO, Server, fetch, report, rows, run

PANEL = 'completion_code = "C0DE"\n' + YES_NO
SURVEY = parse_survey(YES_NO).survey
LONG = YES_NO.replace("campus", "long") + f'type = "choice"\noptions = {list("abcdefghijkl")}'
REPORTS = "/api/v1/surveys/campus/reports"


@pytest.fixture(scope="module", params=["flask", "serve"])
def collector(request, tmp_path_factory):
    """A function that posts a body and gives the status, headers and reply; and the database."""
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "serve":
        server = Server(folder, PANEL)
        yield (lambda body, path=REPORTS: fetch(server.url + path, body)), server.db
        server.stop()
        return
    client = create_app(db := folder / "twocoin.db").test_client()
    with Store(db) as store:
        store.surveys.save(parse_survey(PANEL))

    def post(body, path=REPORTS):
        reply = client.post(path, data=json.dumps(body) if isinstance(body, dict) else body)
        return reply.status_code, reply.headers, reply.data

    yield post, db


def count(db):
    return rows("survey", "list", "--db", db)[0]["reports"]


def test_a_response_is_stored_once_and_acknowledged_with_the_completion_code(collector):
    (post, db), sent = collector, report(SURVEY)
    before, first, again = count(db), post(sent), post(json.dumps(sent).encode().ljust(500))
    assert (first[0], json.loads(first[2])) == (
        201,
        {"status": "stored", "completion_code": "C0DE"},
    )
    assert (again[0], count(db)) == (200, before + 1)
    assert first[1]["Access-Control-Allow-Origin"] == "*"
    assert "Set-Cookie" not in first[1]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (b"", 400),
        (b"[]", 400),
        (b'{"id": "\xffMARK"}', 400),
        (b"[" * 60_000, 400),
        (report(SURVEY, id="MARK"), 400),
        (report(SURVEY, id="a" * 32 + "\n"), 400),
        (report(SURVEY, "MARK"), 400),
        (report(SURVEY, True), 400),
        (report(SURVEY, ["yes"]), 400),
        (report(SURVEY, answers={}), 400),
        (report(SURVEY, answers={"cheated": "no", "MARK": "no"}), 400),
        (report(SURVEY, groups={"MARK": "MARK"}), 400),
        (report(SURVEY, MARK=1), 400),
        (report(SURVEY, design="MARK"), 409),
        (json.dumps(report(SURVEY)).encode().ljust(limits.RESPONSE_BYTES + 1), 413),
    ],
    ids=lambda value: str(value) if isinstance(value, int) else "",
)
def test_a_bad_response_changes_nothing_and_is_not_echoed(collector, body, expected):
    post, db = collector
    before = count(db)
    status, headers, reply = post(body)
    assert (status, headers["Content-Type"]) == (expected, "application/problem+json")
    assert json.loads(reply)["status"] == expected
    assert b"MARK" not in reply
    assert b"C0DE" not in reply
    assert count(db) == before


@pytest.mark.parametrize("id", ["campos", "%00", "%FF"])
def test_an_unknown_survey_is_404_and_names_no_other(collector, id):
    status, _, reply = collector[0](report(SURVEY), f"/api/v1/surveys/{id}/reports")
    assert status == 404
    assert b"campus" not in reply


@pytest.mark.parametrize("answer", ["a", ["a"], ["b", "a", "c"], ["a", "a", "b"], ["a", "b", "z"]])
def test_a_subset_must_be_whole_and_in_order(answer):
    survey = parse_survey(LONG + "\nepsilon = 1.1").survey
    check = Checker(survey).check
    assert check(json.dumps(report(survey, ["a", "b", "c"])).encode())[1] == ("{}", (0, 1, 2))
    assert check(json.dumps(report(survey, answer)).encode()).status == 400


values = st.recursive(
    st.none() | st.integers() | st.sampled_from(["yes", "never", "cannabis", "0", "north", ""]),
    lambda inner: st.lists(inner, max_size=3),
)


@given(st.dictionaries(st.sampled_from(["cheated", "drinks", "used", "missed", "x"]), values))
def test_any_answers_are_refused_or_read_back_exactly(changes):
    survey = parse_survey(EVERY_TYPE).survey
    answers = {
        "cheated": "no",
        "drinks": "daily",
        "lonely": "1",
        "used": [],
        "missed": "0",
    } | changes
    body = json.dumps(report(survey, answers=answers, groups={"site": "north"})).encode()
    first, second, *_ = Checker(survey).check(body)
    if first != 400:
        marks = [cell in second[1] for cell in range(survey.cells)]
        assert {q.id: q.write(marks[survey.columns[q.id]]) for q in survey.questions} == answers


def test_results_are_private_and_the_definition_is_public(tmp_path):
    client = create_app(db := tmp_path / "twocoin.db").test_client()
    with Store(db) as store:
        store.surveys.save(parse_survey(PANEL))
    definition = client.get("/api/v1/surveys/campus")
    assert definition.json["design"] == SURVEY.design
    assert "C0DE" not in definition.text
    assert client.get("/api/v1/surveys/campus/estimates").status_code == 401
    assert client.get("/healthz").status_code == 200


def test_bodies_are_capped_however_they_are_framed(serve):
    server = serve(YES_NO)

    def status(body, method="POST", path=REPORTS, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", server.port, 10)) as connection:
            connection.request(method, path, body, headers)
            return connection.getresponse().status

    sent = json.dumps(report(SURVEY)).encode()
    assert status(iter([sent[:20], sent[20:]])) == 201
    assert status(iter([sent, b" " * limits.RESPONSE_BYTES])) == 413
    assert status(sent.ljust(5_000_000)) == 413
    assert status(None, **{"Content-Length": str(10**12)}) == 413
    assert status(None, "HEAD", "/s/campus") == 200
    assert status(None, "GET", "/s/campus", **{"Accept-Language": "\xe9"}) == 200
    assert status(None, "GET", "/s/campus", **{"Accept-Language": "x," * 100_000}) == 200
    assert status(b"") == status(b"{}", **{"X-Forwarded-For": "\xe9"}) == 400
    assert "Traceback" not in server.log.read_text()


def test_an_embedding_tag_outlives_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(assets, "version", lambda: "0123abcd")
        earlier.setattr(assets, "embed_script", lambda: "// earlier")
        create_app(tmp_path / "twocoin.db")
    client = create_app(tmp_path / "twocoin.db").test_client()
    assert client.get("/assets/0123abcd/embed.js").text == "// earlier"
    assert client.get(f"/assets/{assets.version()}/embed.js").text == assets.embed_script()
    assert client.get("/assets/%00/embed.js").status_code == 404


def test_no_address_or_user_agent_reaches_a_file_or_a_log(serve, tmp_path):
    server = serve(YES_NO, options=["--proxies", 1])
    marks = {"User-Agent": "MARKED-AGENT", "X-Forwarded-For": "203.0.113.77", "Cookie": "a=MARKED"}
    requests = [
        ("GET", "/s/campus?PROLIFIC_PID=MARKED", None, 200),
        ("POST", REPORTS, json.dumps(sent := report(SURVEY)), 201),
        ("POST", REPORTS, "MARKED", 400),
        ("GET", "/MARKED", None, 404),
    ]
    for method, path, body, status in requests:
        connection = http.client.HTTPConnection("127.0.0.1", server.port, 30, ("127.77.78.79", 0))
        connection.request(method, path, body, marks)
        assert connection.getresponse().status == status
        connection.close()
    for broken in (
        b"MARKED\r\n\r\n",
        b"GET /s/campus?\xffMARKED HTTP/1.1\r\nHost: \xff\r\n\r\n",
        b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nMARKED",
    ):
        with socket.create_connection(("127.0.0.1", server.port), 30, ("127.77.78.79", 0)) as raw:
            raw.sendall(broken)
    assert fetch(f"{server.url}/healthz")[0] == 200
    files = [path for path in tmp_path.iterdir() if path.suffix != ".toml"]
    kept = b"".join(path.read_bytes() for path in files)
    assert {path.stat().st_mode & 0o777 for path in files if ".db" in path.name} == {0o600}
    server.stop()
    kept += Path(server.db).read_bytes() + server.log.read_bytes()
    assert b"Campus life" in kept
    for mark in ("MARKED", "203.0.113.77", "127.77.78.79", "Traceback", sent["id"]):
        assert mark.encode() not in kept


def test_an_internal_error_is_logged_without_the_request(tmp_path, caplog, monkeypatch):
    def fail(*arguments):
        raise KeyError(arguments)

    client = create_app(tmp_path / "twocoin.db").test_client()
    monkeypatch.setattr("collector.store.surveys.Surveys.find", fail)
    path = "/api/v1/surveys/" + "marked".upper()
    assert client.get(path).status_code == client.post(f"{path}/reports").status_code == 500
    assert caplog.text.count("Internal error: KeyError") == 2
    assert "MARKED" not in caplog.text


def test_overload_is_answered_at_once_and_queued_responses_share_a_commit(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_QUEUE", 10)
    busy, release, batches, answers = threading.Event(), threading.Event(), [], []

    class Slow(Intake):
        def take(self, batch):
            batches.append(len(batch))
            busy.set()
            release.wait()
            return super().take(batch)

    queue = writer.Writer(Slow(Store(tmp_path / "twocoin.db", create=True)))
    queue.submit(Submission("a", b""), answers.append)
    busy.wait()
    done = threading.Semaphore(0)
    for _ in range(10):
        queue.submit(Submission("a", b""), lambda _: done.release())
    assert queue.take(Submission("a", b"")).headers["Retry-After"]
    assert not answers, "nothing is answered before its commit"
    release.set()
    assert all(done.acquire(timeout=30) for _ in range(10))
    assert batches == [1, 10]


def test_the_rate_limit_believes_forwarded_addresses_only_when_told_to(serve, tmp_path):
    def statuses(server):
        senders = ["203.0.113.1"] * 3 + ["203.0.113.9, 203.0.113.1", "203.0.113.2"]
        return [
            fetch(server.url + REPORTS, report(SURVEY), {"X-Forwarded-For": s})[0] for s in senders
        ]

    assert statuses(serve(YES_NO, options=["--rate-limit", 2])) == [201, 201, 429, 429, 429]
    behind = serve(options=["--rate-limit", 2, "--proxies", 1])
    assert statuses(behind) == [201, 201, 429, 429, 201]
    links = rows("invite", "campus", "--count", 3, "--db", behind.db)
    invited = [report(SURVEY, invitation=row["link"][-32:]) for row in links]
    assert [fetch(behind.url + REPORTS, each)[0] for each in invited] == [201] * 3
    assert "only this machine" in run("invite", "campus", "--count", 1, "--db", behind.db).stderr


def test_a_lecture_hall_passes_the_default_limit_and_a_flood_waits_a_minute(monkeypatch):
    limit, now = RateLimit(DEFAULT_RATE_LIMIT), [1000.0]
    monkeypatch.setattr("collector.intake.rate_limit.time.monotonic", lambda: now[0])
    assert not any(limit.count(1, f"2001:db8::{i:x}")[0] for i in range(2000))
    assert limit.count(1, "2001:db8::ffff")[0] == 60
    assert not limit.count(1, "2001:db8:0:1::1")[0]
    now[0] += 60
    assert not limit.count(1, "2001:db8::1")[0]


def test_a_prefix_is_taken_off_only_at_a_whole_segment():
    hosting = Hosting("https://example.org/s/")
    assert [hosting.local(path) for path in ("/s/s/a", "/sa", "/healthz")] == [
        "/s/a",
        "/sa",
        "/healthz",
    ]
