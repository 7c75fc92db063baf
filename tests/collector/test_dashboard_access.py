"""Who gets in, on every route of the dashboard and the API."""

import re
import time

import pytest

from collector.store import sessions
from collector.web.server import first_sign_in
from tests.researcher import Collector, Page
from tests.support import EVERY_TYPE, YES_NO

OPEN_TO_ALL = {
    "api.description",
    "dashboard.asset",
    "dashboard.sign_in",
    "dashboard.start_session",
    "root",
}
OF_NO_SURVEY = {
    *("api.list_surveys", "api.check", "api.tune", "api.simulation"),
    *("dashboard.home", "dashboard.lab", "dashboard.sign_out", "dashboard.nowhere"),
}


@pytest.fixture
def collector(tmp_path):
    return Collector(tmp_path / "twocoin.db", YES_NO, EVERY_TYPE)


def routes(app, id="campus"):
    """Every method of every route that is neither a respondent's nor listed as open."""
    for rule in app.url_map.iter_rules():
        if rule.endpoint not in OPEN_TO_ALL and not rule.endpoint.startswith(("public.", "pages.")):
            path = re.sub("<.*>", "svg", rule.rule.replace("<id>", id))
            yield from ((rule.endpoint, method, path) for method in rule.methods - {"OPTIONS"})


def statuses(collector, id, **scope):
    page, api = collector.signed_in(**scope)("/"), collector.api(**scope)
    for endpoint, method, path in routes(collector.app, id):
        if endpoint not in OF_NO_SURVEY:
            client = api if endpoint.startswith("api.") else page.client
            reply = client.open(path, method=method, data={"csrf": page.value("csrf")})
            yield endpoint, method, reply.status_code


def test_every_route_is_closed_without_a_token(collector):
    page = collector.visitor()("/sign-in")
    walked = list(routes(collector.app))
    assert len(walked) > 80
    for endpoint, method, path in walked:
        for headers in ({}, {"Authorization": "Bearer tc_wrong"}):
            data = {"csrf": page.value("csrf")}
            reply = page.client.open(path, method=method, headers=headers, data=data)
            if endpoint.startswith("api."):
                assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
            else:
                assert reply.location.startswith("/dashboard/sign-in"), endpoint


def test_an_analyst_changes_nothing_and_reads_results(collector):
    found = list(statuses(collector, "campus", analyst=True))
    assert {status for _, method, status in found if method not in ("GET", "HEAD")} == {403}
    refused = {end for end, method, status in found if method == "GET" and status != 200}
    pages = (
        "new",
        "edit",
        "settings",
        "confirm_delete",
        "tokens",
        "import_questionnaire",
        "viewers",
    )
    refused -= {"api.model", "api.model_table", "dashboard.model_table"}  # They need an outcome.
    refused -= {"dashboard.chosen_report"}  # It needs a question.
    assert refused == {"api.list_tokens", *(f"dashboard.{name}" for name in pages)}


def test_a_token_for_one_survey_learns_nothing_of_another(collector):
    for id in ("campus", "missing"):
        assert {
            status for *_, status in statuses(collector, id, editor=True, survey="wellbeing")
        } == {403}
    visit, api = (
        collector.signed_in(editor=True, survey="wellbeing"),
        collector.api(editor=True, survey="wellbeing"),
    )
    assert [row["id"] for row in api.get("/api/v1/surveys").json] == ["wellbeing"]
    assert "Student wellbeing" in visit("/").text
    assert "campus" not in visit("/").reply.text.lower()
    assert api.get("/api/v1/surveys/wellbeing/estimates").status_code == 200
    for path in ("estimates", "results", "report.html"):
        assert api.get(f"/api/v1/surveys/wellbeing/{path}?arms=true").status_code == 403
    assert visit("/surveys/wellbeing?arms=true").status == 403


@pytest.mark.parametrize("key", ["experiment", "charge_to"])
def test_a_token_for_one_survey_cannot_reach_others_through_its_file(collector, key):
    source = f'{key} = "theirs"\n{YES_NO}'
    reply = collector.api(editor=True, survey="campus").put(
        "/api/v1/surveys/campus/file", data=source
    )
    page = collector.signed_in(editor=True, survey="campus")("/surveys/campus/edit").press(
        "Edit as file"
    )
    assert reply.status_code == page.press("Save", {"source": source}).status == 403
    assert collector.source("campus") == YES_NO


def test_no_change_is_taken_from_another_site(collector):
    mine, theirs = collector.signed_in()("/"), collector.signed_in()("/")
    forgeries = [
        ({}, {}),
        ({"csrf": theirs.value("csrf")}, {}),
        ({"csrf": "é"}, {}),
        ({"csrf": mine.value("csrf")}, {"Sec-Fetch-Site": "same-site"}),
    ]
    paths = [p for end, method, p in routes(collector.app) if method == "POST" and "board" in end]
    for path in [*paths, "/dashboard/sign-in"]:
        for data, headers in forgeries:
            assert mine.client.post(path, data=data, headers=headers).status_code == 403


def test_a_session_does_not_open_the_api(collector):
    assert collector.signed_in()("/").client.get("/api/v1/surveys").status_code == 401


def test_the_first_link_is_spent_by_a_post_and_once(any_db):
    collector = Collector(any_db)
    link, other = (first_sign_in(collector.store, "http://localhost/") for _ in range(2))
    path = link.removeprefix("http://localhost/dashboard")
    first, second = collector.visitor()(path), collector.visitor()(path)
    assert collector.store.tokens.all() == []
    secret = first.press("Sign in").value("secret")
    assert "has been used" in second.press("Sign in").text
    assert collector.visitor()(other.partition("/dashboard")[2]).press("Sign in").status == 400
    assert first_sign_in(collector.store, "http://localhost") is None
    assert collector.visitor()("/").press("Sign in", {"token": secret}).path == "/dashboard/"
    collector.store.close()


def test_a_links_code_is_no_session_and_a_session_no_code(tmp_path):
    collector = Collector(tmp_path / "db")
    client = collector.app.test_client()
    client.set_cookie("twocoin_session", first_sign_in(collector.store, "").partition("=")[2])
    assert client.get("/dashboard/").status_code == 303
    client = collector.signed_in(analyst=True)("/").client
    secret = client.get_cookie("twocoin_session", path="/dashboard").value
    assert collector.visitor()(f"/sign-in?code={secret}").press("Sign in").status == 400


def test_links_and_sessions_expire(tmp_path, monkeypatch):
    collector = Collector(tmp_path / "db")
    link, now = first_sign_in(collector.store, ""), time.time()
    visit = collector.signed_in()
    monkeypatch.setattr(time, "time", lambda: now + sessions.LINK_SECONDS + 60)
    assert collector.visitor()(link.removeprefix("/dashboard")).press("Sign in").status == 400
    assert visit("/").path == "/dashboard/"
    monkeypatch.setattr(time, "time", lambda: now + sessions.SESSION_SECONDS + 60)
    assert visit("/").path == "/dashboard/sign-in"


def test_a_session_holds_on_another_machine_until_its_token_is_revoked(any_db):
    one, other = Collector(any_db), Collector(any_db)
    cookie = one.signed_in()("/").client.get_cookie("twocoin_session", path="/dashboard")
    client = other.app.test_client()
    client.set_cookie(cookie.key, cookie.value)
    assert client.get("/dashboard/").status_code == 200
    one.store.tokens.revoke(one.store.tokens.all()[0].id)
    assert client.get("/dashboard/").status_code == 303
    one.store.close()
    other.store.close()


def test_signing_in_changes_the_cookie_and_signing_out_ends_it(collector):
    page = collector.visitor()("/surveys/campus?by=site&anytime=false")
    before = page.client.get_cookie("twocoin_session", path="/dashboard").value
    assert "not known" in page.press("Sign in", {"token": "tc_wrong"}).text
    page = page.press("Sign in", {"token": collector.store.tokens.create()})
    assert page.reply.request.full_path == "/dashboard/surveys/campus?by=site&anytime=false"
    during = page.client.get_cookie("twocoin_session", path="/dashboard").value
    assert page.press("Sign out").path == "/dashboard/sign-in"
    for secret in (before, during):
        page.client.set_cookie("twocoin_session", secret, path="/dashboard")
        assert page.client.get("/dashboard/").status_code == 303


@pytest.mark.parametrize("wanted", ["//example.org", "https://example.org", "../s/x", "%0D%0Aa:b"])
def test_signing_in_leads_only_into_the_dashboard(collector, wanted):
    reply = collector.signed_in()("/").client.get(f"/dashboard/sign-in?next={wanted}")
    assert re.fullmatch(r"/dashboard/[\w%/.]*", reply.location)
    assert ".." not in reply.location


def test_under_a_sub_path_the_cookie_and_every_link_stay_within_it(tmp_path):
    collector = Collector(tmp_path / "db", YES_NO, public_url="https://localhost/surveys")
    client = collector.app.test_client()
    reply = client.get("/surveys/dashboard/sign-in")
    flags = set(reply.headers["Set-Cookie"].split("; "))
    assert {"Path=/surveys/dashboard", "HttpOnly", "Secure", "SameSite=Lax"} <= flags
    Page(client, reply).press("Sign in", {"token": collector.store.tokens.create()})
    for path in ("", "lab", "tokens", "surveys/campus/edit", "surveys/campus/share"):
        page = Page(client, client.get(f"/surveys/dashboard/{path}"))
        links = re.findall(r'(?:href|src|action)="([^#"][^"]*)"', page.reply.text)
        assert links
        assert all(link.startswith("/surveys/") for link in links)
    assert page.value("link1") == "https://localhost/surveys/s/campus"
    assert client.get("/surveys/").location == "/surveys/dashboard/"


def test_a_broken_database_is_told_without_its_name(collector, tmp_path):
    page = collector.visitor()("/sign-in")
    token = collector.store.tokens.create()
    collector.store.close()
    (tmp_path / "twocoin.db").write_bytes(b"not a database" * 100)
    page = page.press("Sign in", {"token": token})
    assert (page.status, "twocoin.db" in page.text) == (503, False)


def test_an_internal_error_is_a_page_and_is_logged_without_its_text(collector, monkeypatch, caplog):
    def fail(_):
        raise KeyError("a secret")

    visit = collector.signed_in()
    monkeypatch.setattr(collector.store.counts, "total", fail)
    page = visit("/surveys/campus")
    assert (page.status, "made an error" in page.text, "Sign out" in page.text) == (500, True, True)
    assert "Internal error: KeyError" in caplog.text
    assert "KeyError: " not in caplog.text
    assert "a secret" not in page.text


def test_respondents_get_no_cookie(collector):
    client = collector.app.test_client()
    for path in ("/", "/s/campus", "/api/v1/surveys/campus", "/api/v1/surveys", "/healthz"):
        assert "Set-Cookie" not in client.get(path).headers


def test_tokens_are_made_and_revoked_in_the_dashboard(collector):
    page = collector.signed_in(name="Mine")("/tokens")
    assert "last owner's token" in page.press("Revoke Mine").text
    page = page.press("Create token", {"name": "Board", "survey": "campus"})
    made = collector.store.tokens.check(page.value("secret"))
    assert (made.name, made.role, made.survey) == ("Board", "viewer", "campus")
    assert "never sees a single response" in page.text
    visit = collector.visitor()
    assert "Campus life" in visit("/").press("Sign in", {"token": page.value("secret")}).text
    assert "is revoked" in page.press("Revoke Board").text
    assert visit("/").path == "/dashboard/sign-in"
