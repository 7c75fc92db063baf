"""A researcher at the dashboard and the API of an application in this process, without scripts."""

from urllib.parse import urljoin

import numpy as np
from bs4 import BeautifulSoup
from werkzeug.datastructures import MultiDict

from client import parse_survey
from collector import create_app
from tests.fieldwork import collect, every_type_people
from tests.support import EVERY_TYPE


class Page:
    def __init__(self, client, reply):
        self.client, self.reply, self.status = client, reply, reply.status_code
        self.soup = BeautifulSoup(
            reply.text if reply.mimetype == "text/html" else "", "html.parser"
        )
        self.text = " ".join(self.soup.get_text(" ").split())
        self.path = reply.request.script_root + reply.request.path

    def value(self, name):
        field = self.soup.select_one(f'[name="{name}"], [id="{name}"]')
        return _values(field)[0]

    def press(self, label, typed=None):
        """Submits the form of this button as a browser would, after typing into its fields."""
        button = self.soup.find("button", value=label) if ":" in label else None
        button = button or next(b for b in self.soup("button") if _label(b) == label)
        owner, data = button.get("form"), MultiDict()
        form = self.soup.find(id=owner) if owner else button.find_parent("form")
        for field in [*form.select("input, textarea, select"), button]:
            if field.has_attr("name") and not field.has_attr("disabled"):
                for value in _values(field):
                    data.add(field["name"], value.replace("\n", "\r\n"))
        for name, value in (typed or {}).items():
            assert form.select_one(f'[name="{name}"]:not([disabled])'), f"no field {name}"
            data.setlist(name, value if isinstance(value, list) else [value])
        url = urljoin(self.path, button.get("formaction") or form.get("action", ""))
        reply = self.client.post(url, data=data, follow_redirects=True)
        return Page(self.client, reply)


def _label(button):
    return button.get("aria-label") or " ".join(button.text.split())


def _values(field):
    if field.name == "textarea":
        return [field.text.removeprefix("\n")]
    if field.name == "select":
        return [(field.select_one("[selected]") or field.option)["value"]]
    if field.get("type") in ("checkbox", "file"):
        return [field.get("value", "on")] if field.has_attr("checked") else []
    return [field.get("value", "")]


class Collector:
    def __init__(self, db, *sources, **options):
        self.app = create_app(db, **options)
        self.store = self.app.extensions["twocoin.store"]
        for source in sources:
            self.store.surveys.save(parse_survey(source))

    def source(self, id):
        return self.store.surveys.get(id).source

    def api(self, **scope):
        """A client with a new token."""
        client = self.app.test_client()
        client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {self.store.tokens.create(**scope)}"
        return client

    def visitor(self):
        """A function from a path under /dashboard to its page, with cookies of its own."""
        client = self.app.test_client()
        return lambda path: Page(client, client.get(f"/dashboard{path}", follow_redirects=True))

    def signed_in(self, **scope):
        visit = self.visitor()
        visit("/sign-in").press("Sign in", {"token": self.store.tokens.create(**scope)})
        return visit


def fill_every_type(store, n=600, source=EVERY_TYPE):
    survey, random = store.surveys.save(parse_survey(source)).survey, np.random.default_rng(1)
    for site, cheating in (("north", 0.35), ("south", 0.2)):
        marks = survey.randomize(every_type_people(random, n, cheating), random.bytes)
        collect(store, survey.id, marks, site=site)
