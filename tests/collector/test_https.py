"""HTTPS without a proxy, against Pebble on loopback."""

import http.client
import json
import os
import re
import socket
import ssl
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from client import Refusal, parse_survey
from collector.web import server
from collector.web.https.certificates import ManagedCertificate
from collector.web.https.ordering import Authority
from collector.web.https.redirect import redirecting
from tests.collector.test_recovery import as_service
from tests.crowd import Crowd
from tests.pebble import Pebble, self_signed
from tests.support import YES_NO, descendants, fetch, free_port, run, wait_until

SURVEY = parse_survey(YES_NO).survey


@pytest.fixture(scope="module")
def pebble(tmp_path_factory):
    authority = Pebble(tmp_path_factory.mktemp("pebble"))
    yield authority
    authority.stop()


def served_certificate(collector):
    return ssl.get_server_certificate(("127.0.0.1", collector.port))


def redirect(port, path):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", path, headers={"Host": "elsewhere.example"})
        reply = connection.getresponse()
        return reply.status, reply.headers["Location"]


def test_one_command_serves_https_renews_under_load_and_restarts_with_no_order(serve, pebble):
    options = [*pebble.options(), "--rate-limit", 0]
    collector = serve(YES_NO, options=options, env=pebble.environment, trust=pebble.trust)
    log, orders = collector.log.read_text(), pebble.issued()
    assert "terms: data:text/plain" in log
    assert f"Answer:   {collector.url}/s/campus" in log
    assert redirect(pebble.http_port, "/s/campus?a=b") == (301, f"{collector.url}/s/campus?a=b")
    for port in (pebble.http_port, collector.port):
        with socket.create_connection(("127.0.0.1", port), source_address=("127.0.0.9", 0)) as odd:
            odd.sendall(b"neither TLS nor HTTP at all\r\n\r\n")
            odd.recv(1)
    [stored] = collector.log.parent.glob("twocoin.db-certificates/*/localhost.pem")
    assert {path.stat().st_mode & 0o077 for path in stored.parent.iterdir()} == {0}
    first, [worker] = served_certificate(collector), descendants(collector.process.pid)
    with Crowd(SURVEY, [collector.port], devices=4, trust=pebble.trust) as crowd:
        crowd.wait_for(201, 20)
        stored.unlink()
        wait_until(lambda: not Path(f"/proc/{worker}").exists())
        crowd.wait_for(201, 20)
    crowd.check(collector.db)
    assert 503 not in crowd.replies
    assert (renewed := served_certificate(collector)) != first
    assert collector.stop() == 0
    assert not re.search(r"127\.0\.0\.9|ERROR|Traceback", collector.log.read_text())
    collector = serve(options=options, env=pebble.environment, trust=pebble.trust)
    assert (served_certificate(collector), pebble.issued()) == (renewed, orders + 1)


def test_a_given_certificate_is_served_and_replaced_only_by_a_sound_one(serve, tmp_path):
    cert, key = self_signed(tmp_path / "issued")
    options = ["--cert", cert, "--key", key, "--host", "127.0.0.1"]
    collector = serve(YES_NO, options=options, trust=ssl.create_default_context(cafile=cert))
    assert f"collecting at {collector.url}" in collector.log.read_text()
    cookie = fetch(f"{collector.url}/dashboard/sign-in", context=collector.trust)[1]["Set-Cookie"]
    assert "Secure" in cookie
    first, (new_cert, new_key) = cert.read_text(), self_signed(tmp_path / "renewed")
    new_cert.replace(cert)
    wait_until(lambda: "is not the key of" in collector.log.read_text())
    assert served_certificate(collector) == first
    new_key.replace(key)
    wait_until(lambda: served_certificate(collector) == cert.read_text())


@pytest.mark.parametrize(("days", "orders"), [(-1, [1, 2]), (4, [0, 1]), (5, [0, 0])])
def test_renewal_is_due_in_the_last_third_and_a_failure_is_not_repeated_at_once(
    tmp_path, days, orders
):
    def order():
        attempts.append(None)
        raise Refusal("No.")

    attempts, counts = [], []
    certificate = ManagedCertificate(self_signed(tmp_path, days=days)[0], order)
    for step in (certificate.obtain, certificate._renew_if_due, certificate._renew_if_due):
        with suppress(Refusal):
            step()
        counts.append(len(attempts))
    assert counts == [*orders, orders[-1]]


def refusal(tmp_path, *options, env=None):
    where = ["--db", tmp_path / "twocoin.db", "--port", 0, "--host", "127.0.0.1"]
    return run("serve", *where, *options, ok=False, env=env).output


def test_a_failed_challenge_says_what_to_do(pebble, tmp_path):
    def refused(domain, *options):
        return refusal(tmp_path, *pebble.options(domain), *options, env=pebble.environment)

    elsewhere = ["--http-port", free_port()]
    assert "Open ports 80 and 443" in refused("closed.test", *elsewhere)
    pebble.dns("set-servfail", host="missing.test")
    assert "no DNS record" in refused("missing.test")
    with HTTPServer(("127.0.0.1", pebble.http_port), BaseHTTPRequestHandler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,)).start()
        try:
            assert "Another server answered" in refused("wrong.test", *elsewhere)
            assert "Stop the program that uses it" in refused("busy.test")
        finally:
            other.shutdown()


def test_an_authority_that_cannot_be_used_is_named_as_the_cause(pebble, tmp_path):
    class Limited(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(429 if self.path == "/limited" else 200)
            self.end_headers()
            problem = {"type": "urn:ietf:params:acme:error:rateLimited", "detail": "Retry at 9."}
            self.wfile.write(json.dumps(problem).encode() if self.path == "/limited" else b"<p>")

    def refused(directory):
        return refusal(tmp_path, *pebble.options(), "--acme-directory", directory)

    assert "does not trust" in refused(pebble.directory)
    assert "cannot be reached" in refused(f"https://127.0.0.1:{free_port()}/")
    with HTTPServer(("127.0.0.1", 0), Limited) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        try:
            url = f"http://127.0.0.1:{mock.server_port}"
            assert re.search("Wait until.*Retry at 9", refused(f"{url}/limited"))
            assert "not that of an ACME authority" in refused(f"{url}/page")
        finally:
            mock.shutdown()


def test_an_authority_that_needs_an_account_binding(tmp_path, monkeypatch):
    secret = "c2VjcmV0" * 8
    keys = {"externalAccountBindingRequired": True, "externalAccountMACKeys": {"ours": secret}}
    pebble, answers = Pebble(tmp_path / "pebble", **keys), {}
    try:
        monkeypatch.setattr(os, "environ", pebble.environment)
        authority = Authority(pebble.directory, tmp_path, answers, print)
        with pytest.raises(Refusal, match="TWOCOIN_ACME_BINDING"):
            authority.order("localhost")
        monkeypatch.setenv("TWOCOIN_ACME_BINDING", f"ours:{secret}")
        with redirecting(server.listen("127.0.0.1", pebble.http_port), "", answers):
            assert b"BEGIN CERTIFICATE" in authority.order("localhost")
    finally:
        pebble.stop()


@pytest.mark.skipif(os.geteuid() != 0, reason="changes user")
def test_a_missing_privilege_says_what_to_do():
    with as_service(), pytest.raises(Refusal, match="sudo"):
        server.claim("127.0.0.1", 443)


def test_mistaken_options_are_refused(tmp_path):
    cert, key = self_signed(tmp_path / "one", "*.example.org")
    old_cert, old_key = self_signed(tmp_path / "old", days=-1)
    for options, cause in [
        (["--cert", cert], "go together"),
        (["--cert", cert, "--key", old_key], "not the key of"),
        (["--cert", key, "--key", cert], "PEM format"),
        (["--cert", old_cert, "--key", old_key], "expired"),
        (["--cert", cert, "--key", key], "with --domain"),
        *(
            (["--domain", name], "a name alone")
            for name in ("https://a.test/", "*.a.test", "1.2.3.4")
        ),
    ]:
        assert cause in refusal(tmp_path, *options)
