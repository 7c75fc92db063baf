"""The Python respondent, against a real collector and against servers that misbehave."""

import json
import os
import pty
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from client import Refusal, Respondent, parse_survey
from client.definition import to_definition
from tests.support import EVERY_TYPE, TWOCOIN, YES_NO, rows, run

MANY = YES_NO + "".join(f'[[questions]]\nid = "q{i}"\ntext = "?"\n' for i in range(40))
ANSWERS = dict.fromkeys(parse_survey(MANY).survey.columns, "yes")


class Scripted(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, to_definition(parse_survey(self.server.source).survey))

    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        if status := self.server.script.pop(0):
            self.reply(status, {"status": "stored" if status == 201 else "ok", "detail": "No."})

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def scripted():
    """Answers each response with the next status of its script; None drops the connection."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.source, server.bodies = MANY, []
        server.link = f"http://127.0.0.1:{server.server_port}/s/campus"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_the_same_response_is_resent_until_it_is_acknowledged(scripted, tmp_path):
    scripted.script = [None, 503, 201]
    assert Respondent(scripted.link, memory=tmp_path).answer(ANSWERS).status == "stored"
    assert (len(scripted.bodies), len(set(scripted.bodies))) == (3, 1)
    assert {path.read_bytes() for path in tmp_path.iterdir()} <= {b"done", b""}


def test_no_refusal_new_answer_or_changed_design_causes_a_second_draw(scripted, tmp_path):
    scripted.script = [400, 503, 409, 201]
    for source in (MANY, MANY, "budget = 9\n" + MANY):
        scripted.source = source
        with pytest.raises(Refusal, match="The server answered"):
            Respondent(scripted.link, memory=tmp_path, patience=0).answer(ANSWERS)
    [kept] = [path.read_bytes() for path in tmp_path.iterdir() if path.stat().st_size]
    assert json.loads(kept) == json.loads(scripted.bodies[0])
    for _ in range(2):
        Respondent(f"{scripted.link}/?lang=pt", memory=tmp_path).answer({})
    assert (len(scripted.bodies), len(set(scripted.bodies))) == (4, 1)


def test_only_the_collectors_own_words_count_as_an_acknowledgement(scripted, tmp_path):
    scripted.script = [200, 201]
    with pytest.raises(Refusal, match="unreadable"):
        Respondent(scripted.link, memory=tmp_path).answer(ANSWERS)
    assert Respondent(scripted.link, memory=tmp_path).answer({}).status == "stored"
    assert scripted.bodies[0] == scripted.bodies[1]


def test_simultaneous_runs_on_one_device_send_one_response(scripted, tmp_path):
    scripted.script = [201] * 8
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(lambda _: Respondent(scripted.link, memory=tmp_path).answer(ANSWERS), range(8))
        )
    assert len(scripted.bodies) == 1


def test_a_second_invitation_draws_again_only_for_someone_else(scripted, tmp_path):
    scripted.script = [403, 201, 201]
    used, other, spare, late = (f"{scripted.link}#invitation={digit * 32}" for digit in "1234")

    def answer(link, **who):
        return Respondent(link, memory=tmp_path).answer(ANSWERS, **who).status

    with pytest.raises(Refusal, match="you are done"):
        answer(used)
    with pytest.raises(Refusal, match="Someone has already answered"):
        answer(other)
    assert answer(other, same_person=False) == answer(spare, same_person=True) == "stored"
    assert {answer(link, same_person=False) for link in (used, other, spare)} == {"already stored"}
    assert answer(late, same_person=True) == "already stored"
    first, second, third = map(json.loads, scripted.bodies)
    assert third == first | {"invitation": "3" * 32}
    assert second["id"] != first["id"]
    assert {path.read_bytes() for path in tmp_path.iterdir()} <= {b"done", b""}


def test_what_was_kept_with_no_invitation_still_counts(scripted, tmp_path):
    scripted.script = [410, 201]
    with pytest.raises(Refusal, match="was not counted"):
        Respondent(scripted.link, memory=tmp_path).answer(ANSWERS)
    respond = ("respond", f"{scripted.link}#invitation={'1' * 32}", "--memory", tmp_path)
    assert "--someone-else" in run(*respond, ok=False).output
    assert "already flipped" in run(*respond, "--same-person").output
    assert len({json.loads(body)["id"] for body in scripted.bodies}) == 1


@pytest.mark.parametrize(
    "ending",
    ["%23invitation={}", "?a=b%23invitation%3D{}", "%2523invitation%253D{}", "#invitation={}?u=x"],
)
def test_a_rewritten_invitation_works_and_a_truncated_one_is_told_first(scripted, tmp_path, ending):
    scripted.script, code = [201], "ab" * 16
    with pytest.raises(Refusal, match="incomplete"):
        Respondent(scripted.link + ending.format(code[:-1]), memory=tmp_path)
    Respondent(scripted.link + ending.format(code), memory=tmp_path).answer(ANSWERS)
    assert json.loads(scripted.bodies[0])["invitation"] == code


def test_a_link_that_has_lost_its_invitation_is_not_called_used(scripted, tmp_path):
    scripted.script = [403]
    with pytest.raises(Refusal, match="has none"):
        Respondent(f"{scripted.link}#invitatio", memory=tmp_path).answer(ANSWERS)


def test_a_pinned_design_is_enforced(scripted):
    with pytest.raises(Refusal, match="pinned"):
        Respondent(scripted.link, design=parse_survey(YES_NO).survey.design)


def test_a_preview_link_counts_nothing(scripted, tmp_path):
    with pytest.raises(Refusal, match="preview"):
        Respondent(f"{scripted.link}?preview=1", memory=tmp_path)


@pytest.mark.parametrize(
    "link", ["campus", "file:///s/campus", "http://127.0.0.1:x/s/a", "http://127.0.0.1/"]
)
def test_a_bad_link_is_explained(link):
    assert "looks like" in run("respond", link, "a=b", ok=False).output


def test_the_command_answers_every_type_by_invitation_and_at_a_terminal(serve, tmp_path):
    server = serve(EVERY_TYPE)
    invite = ["invite", "wellbeing", "--db", server.db, "--public-url", server.url]
    first, second = (row["link"] for row in rows(*invite, "--count", 2, "--group", "site=south"))
    answers = ["drinks=never", "lonely=3", "used=cannabis, sedatives", "missed=2.5"]

    def respond(link, device, **options):
        return run("respond", link, *answers, "--memory", tmp_path / device, **options).output

    assert "must give 'site'" in respond(f"{server.url}/s/wellbeing", "a", ok=False)
    assert "Sent." in respond(first, "a")
    assert "already flipped" in respond(first, "a")
    assert "needs an invitation" in respond(first, "b", ok=False)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"perhaps\nno\nweekly\n2\n\nprefer_not_to_say\n")
    command = [*TWOCOIN, "respond", second, "--memory", tmp_path / "c"]
    asked = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert "takes yes or no" in asked.stderr
    assert "about 80 times in 100" in asked.stderr
    assert "no coins: site = south" in asked.stderr
    assert "Sent." in asked.stderr
    assert rows("results", "wellbeing", "--db", server.db)[0]["n"] == 2


def test_a_mailers_second_query_leaves_the_group_whole(scripted, tmp_path):
    scripted.source = EVERY_TYPE
    link = f"{scripted.link}?site=north?utm_source=x"
    assert Respondent(link, memory=tmp_path).groups == {"site": "north"}


def test_one_draw_serves_all_arms_of_an_experiment_and_waves_add_up(serve, tmp_path):
    direct = '[[questions]]\nid = "staff"\ntext = "?"\ndirect = true'
    source = f'series = "s"\nexperiment = "trial"{YES_NO}{direct}'
    later = source.replace("campus", "later").replace('experiment = "trial"', "")
    server = serve(source, source.replace("campus", "other"), later)
    first, second, third = (
        Respondent(f"{server.url}/s/{id}", memory=tmp_path / "memory", patience=0)
        for id in ("campus", "other", "later")
    )
    assert third.earlier_epsilon == 0
    run("survey", "close", "campus", "--db", server.db)
    with pytest.raises(Refusal, match="closed"):
        first.answer({"cheated": "yes", "staff": "no"})
    run("survey", "open", "campus", "--db", server.db)
    assert [arm.answer({}).status for arm in (second, first)] == ["stored", "already stored"]
    counted = {row["id"]: row["reports"] for row in rows("survey", "list", "--db", server.db)}
    assert counted == {"campus": 1, "other": 0, "later": 0}
    assert third.earlier_epsilon == pytest.approx(first.survey.epsilon)

    page = tmp_path / "ethics.html"
    checked = run("survey", "check", "later", "--ethics", page, "--db", server.db).output
    for text in (" ".join(checked.split()), page.read_text(encoding="utf-8")):
        assert "has 2 waves" in text
        assert "epsilon 2.78, which is moderate" in text
        assert "at most 95% sure" in text
