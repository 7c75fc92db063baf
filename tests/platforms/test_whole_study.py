"""From an XLSForm, over HTTPS and through a real browser, to a package that R confirms."""

import base64
import hashlib
import socket
from zipfile import ZipFile

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from playwright.sync_api import sync_playwright

from tests.browser.support import fill, press, says
from tests.install_programs import find
from tests.pebble import Pebble
from tests.platforms.test_r import rscript
from tests.support import ROOT, rows, run

PEOPLE = 20


@pytest.fixture
def pebble(tmp_path):
    authority = Pebble(tmp_path / "pebble")
    yield authority
    authority.stop()


def verified_key(server):
    """The hash by which Chromium is told to trust the server, whose chain is checked here."""
    with (
        socket.create_connection(("127.0.0.1", server.port)) as plain,
        server.trust.wrap_socket(plain, server_hostname="localhost") as secure,
    ):
        key = x509.load_der_x509_certificate(secure.getpeercert(binary_form=True)).public_key()
    info = key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return base64.b64encode(hashlib.sha256(info).digest()).decode()


def answer(page, link, *, at_night):
    page.goto(link)
    assert page.url.startswith("https://")
    fill(page, {"shift": "night" if at_night else "day", "years": "3"})
    if at_night:
        fill(page, {"alone": "yes"})
    press(page, "Next")
    fill(page, {"safe": "1" if at_night else "3", "heard": "9"})
    press(page, "Next")
    fill(page, {"harassed": "yes", "reported": "no"} if at_night else {"harassed": "no"})
    fill(page, {"stole": "no"})
    press(page, "Flip the coins and send")
    says(page, "Your response was counted")


def test_from_an_xlsform_over_https_to_a_package_that_r_confirms(serve, pebble, tmp_path):
    form, file = ROOT / "examples" / "work.xlsx", tmp_path / "work.toml"
    run("survey", "import", form, "--protect", "harassed,stole", "--output", file)
    server = serve(options=[file, *pebble.options()], env=pebble.environment, trust=pebble.trust)
    flags = [
        "--no-proxy-server",
        "--host-resolver-rules=MAP localhost 127.0.0.1, MAP * ~NOTFOUND",
        f"--ignore-certificate-errors-spki-list={verified_key(server)}",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find("chromium"), args=flags)
        for person in range(PEOPLE):
            # The link is typed without https://, so each person also passes the redirect.
            with browser.new_context(locale="en-GB", reduced_motion="reduce") as device:
                link = f"http://localhost:{pebble.http_port}/s/work"
                answer(device.new_page(), link, at_night=person < 8)
    run("survey", "close", "work", "--db", server.db)
    found = {
        (row["question"], row["option"]): row for row in rows("results", "work", "--db", server.db)
    }
    assert found["shift", "night"]["estimate"] == pytest.approx(8 / PEOPLE)
    run("export", "work", "--db", server.db, "--output", tmp_path / "package.zip")
    with ZipFile(tmp_path / "package.zip") as archive:
        archive.extractall(tmp_path / "package")
    ran = rscript(tmp_path / "package" / "check.R")
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    harassed = found["harassed", "yes"]
    assert harassed["n"] == PEOPLE
    assert (
        f"harassed = yes  share {harassed['unbiased']:.6f}  se {harassed['se']:.6f}" in ran.stdout
    )
