"""Every route with each kind of token, those that the releases stored included. See make.py."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest

from collector.sharing.results import share
from tests.fieldwork import collect
from tests.researcher import Collector

EVERYONE = {
    *("root", "api.description", "api.list_surveys", "api.check", "api.tune", "api.simulation"),
    *(f"dashboard.{name}" for name in ("asset", "nowhere", "home", "lab")),
    *(f"dashboard.{name}" for name in ("sign_in", "start_session", "sign_out")),
}
QUESTIONNAIRE = (
    "survey_file",
    "column_table",
    "ethics",
    "preview",
    "form_script",
    "links",
    "qr_code",
)
VIEWING = {
    *(f"{side}.{name}" for side in ("api", "dashboard") for name in QUESTIONNAIRE),
    *(
        f"{side}.{name}"
        for side in ("api", "dashboard")
        for name in ("results", "estimates", "report")
    ),
    "api.status",
}
EDITING_PAGES = {
    "import_questionnaire",
    "new",
    "edit",
    "settings",
    "confirm_delete",
    "viewers",
    "tokens",
    "list_tokens",
}
BEYOND_ONE_SURVEY = {"api.copy_survey", "dashboard.copy_survey"}

STORED_ROLES = {
    "writing all": "owner",
    "writing campus": "editor",
    "writing staff": "viewer",
    **dict.fromkeys(["read-only all", "read-only campus", "read-only staff"], "viewer"),
}
NEW_TOKENS = [
    {"editor": True, "survey": "staff"},
    {"analyst": True},
    {"analyst": True, "survey": "staff"},
    {"read_only": True, "survey": "staff", "label": "staff=yes"},
]


def may(token, endpoint, method, id):
    """The table of roles, said once more."""
    if endpoint in EVERYONE or token.role == "owner":
        return True
    if token.survey not in (None, id):
        return False
    if token.role == "editor":
        return endpoint not in BEYOND_ONE_SURVEY
    if method != "GET" or endpoint.partition(".")[2] in EDITING_PAGES:
        return False
    return token.role == "analyst" or endpoint in VIEWING


def requests(app, ids):
    """Deleting and signing out come last, as they end what the others need."""
    found = [
        (rule.endpoint, method, id, re.sub("<.*>", "svg", rule.rule.replace("<id>", id or "")))
        for rule in app.url_map.iter_rules()
        if not rule.endpoint.startswith(("public.", "pages."))
        for id in (ids if "<id>" in rule.rule else [None])
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"})
    ]
    return sorted(
        found, key=lambda each: [each[0].endswith(e) for e in ("delete_survey", "sign_out")]
    )


def upgraded(folder, format):
    """The release's database, with the results of every survey shared, and its tokens."""
    with zipfile.ZipFile(Path(__file__).with_name(f"format-{format}.zip")) as archive:
        archive.extractall(folder)
    collector = Collector(folder / "twocoin.db")
    for stored in collector.store.surveys.all():
        survey, truths = stored.survey, np.arange(20) % 2
        collect(collector.store, survey.id, survey.randomize(dict.fromkeys(survey.columns, truths)))
        collector.store.surveys.close(survey.id)
        share(collector.store, survey.id)
    return collector, json.loads((folder / "tokens.json").read_text())


def walk(collector, secret):
    """Checks each request against the table of roles, and gives those that were admitted."""
    token, admitted = collector.store.tokens.check(secret), set()
    page = collector.visitor()("/sign-in").press("Sign in", {"token": secret})
    bodies = {"dashboard": {"csrf": page.value("csrf")}, "api": '{"id": "copied"}', "root": ""}
    ids = sorted(
        (each.survey.id for each in collector.store.surveys.all()),
        key=lambda id: id == token.survey,
    )
    for endpoint, method, id, path in requests(collector.app, ids):
        if endpoint != "dashboard.start_session":
            data, headers = (
                bodies[endpoint.partition(".")[0]],
                {"Authorization": f"Bearer {secret}"},
            )
            status = page.client.open(path, method=method, data=data, headers=headers).status_code
            assert status not in (401, 500), (method, path)
            assert (status != 403) == may(token, endpoint, method, id), (token.role, method, path)
            admitted |= {f"{method} {path}"} if status != 403 else set()
    return admitted


@pytest.mark.parametrize(
    ("format", "name"),
    [
        (format, name)
        for format in (1, 2)
        for name in STORED_ROLES
        if format > 1 or "staff" not in name
    ],
)
def test_no_stored_token_gains_anything(tmp_path, format, name):
    collector, tokens = upgraded(tmp_path, format)
    secret, before = tokens[name]["secret"], tokens[name]["admitted"]
    assert collector.store.tokens.check(secret).role == STORED_ROLES[name]
    admitted = walk(collector, secret) & before.keys()
    assert len(admitted) > 25
    assert [request for request in admitted if not before[request]] == []


@pytest.mark.parametrize("options", NEW_TOKENS)
def test_a_new_token_reaches_the_routes_of_its_role_and_no_others(tmp_path, options):
    collector, _ = upgraded(tmp_path, 2)
    admitted = walk(collector, collector.store.tokens.create(**options))
    assert ("GET /api/v1/surveys/staff/export" in admitted) == ("label" not in options)
