"""Servers for the browser to visit, and the things that a respondent does."""

import json
import os
import re
import secrets
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from client import Survey, parse_survey
from collector.inviting import invite
from collector.store import Store
from tests.install_programs import find
from tests.support import EVERY_TYPE, ROOT, Server, run

# The last such flag wins, so the first two lines repeat what matters of Playwright's own. The rest
# start processes for every new window, which is a third of what a short test costs.
_FEATURES_OFF = """
    HttpsUpgrades HttpsFirstBalancedModeAutoEnable NetworkTimeServiceQuerying OptimizationHints
    AvoidUnnecessaryBeforeUnloadCheckSync AvoidCorsURLLoaderRestartOnRedirect PaintHolding
    PreloadTopChromeWebUI InitialWebUI WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup
    WebUIReloadButton SpareRendererForSitePerProcess
"""
_FLAGS = [
    f"--disable-features={','.join(_FEATURES_OFF.split())}",
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    # A browser trusts 127.0.0.1 as it does HTTPS. Under a name, it is plain HTTP.
    "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Playwright turns the back/forward cache off, and people's browsers do not.
LAUNCH = {
    "executable_path": find("chromium"),
    "args": _FLAGS,
    "ignore_default_args": ["--disable-back-forward-cache"],
}

UNGROUPED = EVERY_TYPE.replace('[groups]\nsite = ["north", "south"]', "")
EVERY_ANSWER = {
    "cheated": "yes",
    "drinks": "daily",
    "lonely": "5",
    "used": ["cannabis", "sedatives"],
    "missed": "13.37",
}
EVERY_FEATURE = (ROOT / "tests/browser/every-feature.toml").read_text(encoding="utf-8")


@dataclass
class Published:
    survey: Survey
    link: str
    db: str

    @property
    def counted(self):
        with Store(self.db) as store:
            return store.counts.total(store.surveys.get(self.survey.id))


class Collector(Server):
    def invite(self, name, count, **options):
        """Links to a survey or an experiment."""
        with Store(self.db) as store:
            return [
                row["link"] for row in invite(store, name, self.url, count=count, **options).rows
            ]

    def tag(self, published, *options):
        """What `twocoin embed` prints for it."""
        arguments = ("--db", self.db, "--public-url", self.url, *options)
        return run("embed", published.survey.id, *arguments).stdout

    def publish(self, source, top="", *, id=None, draft=False):
        """Stores a survey under a new id, with the keys in `top` added to its file."""
        line = f'id = "{id or secrets.token_hex(4)}"\n{top}'
        file = parse_survey(re.sub(r'id = ".*"', lambda _: line, source, count=1))
        # The page must also serve what earlier releases opened, in any language.
        with Store(self.db) as store, patch("collector.store.surveys.check_languages"):
            store.surveys.save(file, draft=draft)
        return Published(file.survey, f"{self.url}/s/{file.survey.id}", self.db)


class Site(ThreadingHTTPServer):
    """Another origin. It serves `files`, and keeps the bodies that are `posted` to it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Visitor)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.posted = {}, []
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def show(self, body, path="/"):
        head = '<!doctype html><html lang="en"><meta charset="utf-8"><title>Host</title>'
        self.files[path] = f"{head}<body>{body}"
        return self.url + path

    def add_form_script(self, source, folder, *options):
        """Serves the survey's script for a host's form, and gives its printed tag."""
        file, script = folder / "survey.toml", folder / "twocoin.js"
        file.write_text(source, encoding="utf-8")
        path = f"/{parse_survey(source).survey.id}.js"
        tag = run(
            "embed", file, "--form", "--output", script, "--script-url", path, *options
        ).stdout
        self.files[path] = script.read_text(encoding="ascii")
        return tag

    def add_package(self, *paths):
        """Serves these scripts from npm, and gives their tags."""
        self.files |= {f"/{path}": from_npm(path) for path in paths}
        return "".join(f'<script src="/{path}"></script>' for path in paths)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Visitor(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        self.send_response(200)
        self.send_header("Content-Type", "text/javascript" if ".js" in path else "text/html")
        self.end_headers()
        self.wfile.write(self.server.files.get(path, "<h1>Elsewhere</h1>").encode())

    def do_POST(self):
        self.server.posted.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.do_GET()

    def log_message(self, *_):
        pass


def from_npm(path):
    """A file of a package. Its absence skips a test, except in CI."""
    if not (file := ROOT / "node_modules" / path).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{path} needs `npm ci`")
    return file.read_text(encoding="utf-8")


def fill(page, answers=None):
    for id, answer in (answers or {"cheated": "yes"}).items():
        inputs = page.locator(f'fieldset input[name="{id}"]')
        if inputs.first.get_attribute("type") == "text" and answer != "prefer_not_to_say":
            inputs.first.fill(answer)
            continue
        for value in [answer] if isinstance(answer, str) else answer:
            inputs.and_(page.locator(f"[value={json.dumps(value, ensure_ascii=False)}]")).check()


def send(page, answers=None):
    fill(page, answers)
    page.locator("form .primary").click()


def go_back(page):
    """Playwright's own waits for a load, which a page from the back/forward cache never has."""
    page.evaluate("history.back()")


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def says(page, text):
    """Waits for this message in place of the questions."""
    expect(page.locator(".message:visible")).to_contain_text(text)
    expect(page.locator("fieldset")).to_have_count(0)


def posts(page):
    """A list that grows by the body of each POST from any tab of this device."""
    bodies = []
    page.context.on("request", lambda r: r.method == "POST" and bodies.append(r.post_data))
    return bodies


def load_coins(page, byte):
    """Makes every random byte of the coins this one. Response ids stay random."""
    page.context.add_init_script(
        f"""const real = crypto.getRandomValues.bind(crypto);
        crypto.getRandomValues = (bytes) => bytes.length === 16 ? real(bytes) : bytes.fill({byte});
        """
    )


def stored(page):
    """All that the page's origin keeps on the device, by key."""
    return page.evaluate(
        """async () => {
          const done = (request) => new Promise((resolve) => {
            request.onsuccess = () => resolve(request.result);
          });
          const all = { ...localStorage, ...sessionStorage };
          const state = !/^twocoin: (start|questions)$/.test(history.state) && history.state;
          const rest = { cookie: document.cookie, name: window.name, state };
          for (const [key, value] of Object.entries(rest)) if (value) all[key] = value;
          for (const key of (await window.caches?.keys()) ?? []) all[`cache ${key}`] = true;
          for (const { name } of await indexedDB.databases()) {
            const database = await done(indexedDB.open(name));
            for (const table of database.objectStoreNames) {
              const store = database.transaction(table).objectStore(table);
              const requests = [store.getAllKeys(), store.getAll()];
              const [keys, values] = await Promise.all(requests.map(done));
              keys.forEach((key, place) => { all[key] = values[place]; });
            }
            database.close();
          }
          return JSON.parse(JSON.stringify(all));
        }"""
    )
