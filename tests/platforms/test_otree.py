"""The documented recipe in a real oTree server, from the click to `twocoin estimate`."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from playwright.sync_api import expect, sync_playwright

from client import parse_survey
from tests.browser.support import LAUNCH, fill, load_coins, press
from tests.support import ROOT, YES_NO, fetch, free_port, rows, run
from tests.test_docs import blocks

OTREE = "otree==6.0.15"
DESIGN = parse_survey(YES_NO).survey.design

SETTINGS = """
SESSION_CONFIGS = [dict(name="study", app_sequence=["study"], num_demo_participants=1)]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)
LANGUAGE_CODE = "en"
SECRET_KEY = "test"
"""
APP = """
from otree.api import *

class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = "study", None, 1

class Subsession(BaseSubsession): pass
class Group(BaseGroup): pass
{recipe}
    allow_back_button = True
    timeout_seconds = 600

class Intro(Page): pass
class End(Page): pass

page_sequence = [Intro, Sensitive, End]
"""


@pytest.fixture(scope="module")
def otree(tmp_path_factory):
    """The address of a server, and the file of the survey that it asks."""
    folder, port = tmp_path_factory.mktemp("otree"), free_port()
    project, environment = folder / "project", folder / "venv"
    for name in ("study", "_static"):
        (project / name).mkdir(parents=True)
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, environment], check=True)
    subprocess.run([*uv, "pip", "install", "--python", environment, OTREE], check=True)
    (survey := folder / "campus.toml").write_text(YES_NO)
    script = ("--output", project / "_static/twocoin.js", "--script-url", "/static/twocoin.js")
    tag = run("embed", survey, "--form", *script).stdout
    [recipe] = blocks(ROOT / "docs/how-to/embedding.md", "py")
    (project / "settings.py").write_text(SETTINGS)
    (project / "study/__init__.py").write_text(APP.format(recipe=recipe.rstrip()))
    contents = {"Intro": "", "Sensitive": tag + "{{ back_button }}", "End": ""}
    for name, content in contents.items():
        page = (
            "{{ block title }}%s{{ endblock }}{{ block content }}%s{{ next_button }}{{ endblock }}"
        )
        (project / f"study/{name}.html").write_text(page % (name, content))
    path = {"PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    command = [environment / "bin/otree", "devserver", f"127.0.0.1:{port}"]
    server = subprocess.Popen(command, cwd=project, env=os.environ | path, start_new_session=True)
    try:
        yield wait_for(f"http://127.0.0.1:{port}"), survey
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def wait_for(url):
    for _ in range(600):
        with suppress(OSError):
            fetch(url)
            return url
        time.sleep(0.1)
    raise AssertionError("oTree did not start.")


@pytest.fixture
def participant(otree):
    """Makes a new person on a new device, who has reached the questions."""

    def start():
        page = browser.new_context(locale="en-GB").new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        load_coins(page, 0)
        page.clock.install()
        page.goto(f"{otree[0]}/demo/study")
        page.goto(page.locator("a[href*=InitializeParticipant]").first.get_attribute("href"))
        press(page, "Next")
        expect(page.locator("fieldset")).to_be_visible()
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(**LAUNCH)
        yield start
        browser.close()


def is_on(page, title):
    expect(page.locator(".otree-title")).to_have_text(title, timeout=30_000)


def test_back_next_and_the_time_limit(otree, participant, tmp_path):
    page = participant()
    press(page, "Back")
    is_on(page, "Intro")
    press(page, "Next")
    press(page, "Next")
    expect(page.get_by_text("Choose an answer")).to_be_visible()
    fill(page, {"cheated": "yes"})
    press(page, "Next")
    is_on(page, "End")

    for answers in ({"cheated": "no"}, None):
        page = participant()
        if answers:
            fill(page, answers)
        page.clock.fast_forward(601_000)
        is_on(page, "End")

    export = tmp_path / "export.csv"
    export.write_bytes(fetch(f"{otree[0]}/api/export_app?app=study")[2])
    assert export.read_text(encoding="utf-8-sig").count(DESIGN) == 2
    options = ("--survey", otree[1], "--field", "cheated=player.cheated")
    [row] = rows("estimate", export, *options)
    assert (row["n"], row["estimate"]) == (2, pytest.approx(0.5))
