"""The researcher's API, with every reply checked against the OpenAPI file."""

import re
from fractions import Fraction

import pytest
import schemathesis
import yaml
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from client import parse_survey
from collector.findings import findings
from collector.web.api.routes import described
from tests.researcher import Collector, fill_every_type
from tests.support import YES_NO, report, rows

TEXT = described()
DESCRIPTION = yaml.safe_load(TEXT)
SCHEMA = schemathesis.openapi.from_dict(DESCRIPTION)
OPERATIONS = [
    (method.upper(), path)
    for path, item in DESCRIPTION["paths"].items()
    for method in item
    if method != "parameters"
]
CHECKS = [
    schemathesis.checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]

schemathesis.serializer.alias("application/toml", "text/plain")


def filled(folder):
    collector = Collector(folder / "twocoin.db", YES_NO)
    fill_every_type(collector.store, 100)
    collector.store.ledger.set("students", Fraction(3))
    return collector


@pytest.fixture
def collector(tmp_path):
    return filled(tmp_path)


@pytest.fixture
def call(collector):
    """Makes a request that must get this status, and a reply that is as described."""
    client = collector.api()

    def call(method, path, status=200, *, query=None, body=None, media="application/json", **at):
        operation = SCHEMA[f"/api/v1{path}"][method]
        given = {"json": body} if media == "application/json" else {"data": body}
        url = operation.path.format(**at)
        reply = client.open(url, method=method, query_string=query, content_type=media, **given)
        assert reply.status_code == status, reply.text
        assert status >= 400 or str(status) in operation.definition.raw["responses"]
        operation.Case(path_parameters=at).validate_response(reply, checks=CHECKS)
        return reply.json if reply.is_json else reply

    return call


def test_the_file_is_served_and_lists_exactly_the_applications_routes(collector):
    assert collector.app.test_client().get("/api/v1/openapi.yaml").text == TEXT
    SCHEMA.validate()
    served = {
        (method, re.sub(r"<(?:[^>]*:)?(\w+)>", r"{\1}", rule.rule))
        for rule in collector.app.url_map.iter_rules()
        if rule.endpoint.startswith(("api.", "public."))
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    assert served == set(OPERATIONS)


def test_a_whole_study(call):
    toml = {"media": "application/toml"}
    source = "charge_to = 'students'" + YES_NO.replace("campus", "exams")
    [plan] = call("POST", "/check", body=source, query={"margin": 0.03}, **toml)["rows"]
    tuned = call("POST", "/tune", body=source, query={"margin": 0.03, "budget": 1}, **toml)
    assert tuned["rows"][0]["n"] > plan["n"] > 1000
    assert call("POST", "/surveys", 201, body=source, **toml)["status"] == "draft"
    call("POST", "/surveys", 409, body=source, **toml)
    call("GET", "/surveys/{id}", 404, id="exams")
    call("PUT", "/surveys/{id}/file", body=tuned["source"], id="exams", **toml)
    assert call("GET", "/surveys/{id}/file", id="exams").text == tuned["source"]
    call("PUT", "/surveys/{id}/schedule", 400, body={"closes": "2099-01-01T00:00:00"}, id="exams")
    times = {"closes": "2099-01-01T00:00:00+05:00"}
    assert times.items() < call("PUT", "/surveys/{id}/schedule", body=times, id="exams").items()
    assert call("POST", "/surveys/{id}/open", id="exams")["status"] == "open"
    assert call("GET", "/budgets")[0]["remaining"] == pytest.approx(2, abs=1e-3)
    assert call("GET", "/surveys/{id}", id="exams")["status"] == "open"
    person, _ = call("POST", "/surveys/{id}/invitations", 201, body={"count": 2}, id="exams")[
        "rows"
    ]
    sent = report(parse_survey(tuned["source"]).survey, invitation=person["link"][-32:])
    call("POST", "/surveys/{id}/reports", 201, body=sent, id="exams")
    call("POST", "/surveys/{id}/reports", 200, body=sent, id="exams")
    status = call("POST", "/surveys/{id}/close", id="exams")
    assert [status[key] for key in ("status", "reports", "invited")] == ["closed", 1, 2]
    assert status in call("GET", "/surveys")
    [exported] = call("GET", "/surveys/{id}/export", id="exams")
    assert (list(exported), exported["cheated"]) == (["cheated", "twocoin_design"], "yes")
    call("DELETE", "/surveys/{id}", 204, id="exams")
    call("GET", "/surveys/{id}/status", 404, id="exams")


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ({}, []),
        ({"by": "site", "level": 0.9}, ["--by", "site", "--level", "0.9"]),
        ({"by": "cheated", "anytime": "true"}, ["--by", "cheated", "--anytime"]),
    ],
)
def test_estimates_are_the_command_lines(call, tmp_path, query, options):
    expected = rows("results", "wellbeing", *options, "--db", tmp_path / "twocoin.db")
    assert call("GET", "/surveys/{id}/estimates", query=query, id="wellbeing") == expected
    assert call("GET", "/surveys/{id}/results", query=query, id="wellbeing")["rows"] == expected
    text = call("GET", "/surveys/{id}/estimates", query=query | {"format": "csv"}, id="wellbeing")
    assert text.text.startswith("question,option,group,n,estimate,se,low,high,unbiased")


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ({"difference": ["north", "south"]}, None),
        ({"always_no": [0.1, 0.2]}, None),
        ({"population": ["north=9", "south=1"]}, {"population": {"north": 9, "south": 1}}),
    ],
)
def test_repeated_parameters_reach_the_estimator(call, collector, query, options):
    expected = findings(collector.store, "wellbeing", **options or query).rows
    assert call("GET", "/surveys/{id}/estimates", query=query, id="wellbeing") == expected


def test_files_for_sharing(call):
    assert call("GET", "/surveys/{id}/links", id="wellbeing")[1]["groups"] == {"site": "south"}
    image = call("GET", "/surveys/{id}/qr.{kind}", id="campus", kind="png")
    assert image.data.startswith(b"\x89PNG")
    call("GET", "/surveys/{id}/qr.{kind}", 400, id="wellbeing", kind="svg")
    for name in ("preview", "report.html", "ethics.html", "form.js"):
        assert "Campus life" in call("GET", f"/surveys/{{id}}/{name}", id="campus").text
    people = {"body": "mail,site\na@example.org,north\n", "media": "text/csv", "id": "wellbeing"}
    call("POST", "/surveys/{id}/invitations", 400, query={"format": "xml"}, **people)
    assert call("GET", "/surveys/{id}/status", id="wellbeing")["invited"] == 0
    text = call("POST", "/surveys/{id}/invitations", 201, query={"format": "csv"}, **people).text
    assert "a@example.org,north,http://localhost/s/wellbeing?site=north#invitation=" in text
    call("DELETE", "/surveys/{id}/invitations/{batch}", 404, id="wellbeing", batch=2)
    call("DELETE", "/surveys/{id}/invitations/{batch}", 204, id="wellbeing", batch=1)
    [batch] = call("GET", "/surveys/{id}/invitations", id="wellbeing")
    assert (batch["invitations"], batch["status"]) == (1, "revoked")


def test_tokens_and_the_simulation(call, collector):
    made = call("POST", "/tokens", 201, body={"name": "R", "read_only": True})
    assert collector.store.tokens.check(made.pop("token")).read_only
    assert "never sees a single response" in made.pop("in_words")
    assert made in call("GET", "/tokens")
    call("DELETE", "/tokens/{token_id}", 204, token_id=made["id"])
    [last] = call("GET", "/tokens")
    call("DELETE", "/tokens/{token_id}", 409, token_id=last["id"])
    [row] = call("GET", "/simulation", query={"truth": 0.5, "prevalence": 0.3})
    assert row["mean"] == pytest.approx(0.3, abs=0.002)


def test_a_missing_survey_does_not_name_the_others(call):
    assert "campus" not in call("GET", "/surveys/{id}/estimates", 404, id="campos")["detail"]


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    collector = filled(tmp_path_factory.mktemp("fuzzed"))
    schema = schemathesis.openapi.from_dict(DESCRIPTION | {"servers": [{"url": "/"}]})
    schema.app = collector.app
    return schema, {"Authorization": f"Bearer {collector.store.tokens.create()}"}


@pytest.mark.parametrize(("method", "path"), sorted(OPERATIONS, key=lambda op: op[0] == "DELETE"))
@settings(max_examples=10, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(data=st.data())
def test_no_input_gives_an_internal_error(fuzzed, method, path, data):
    schema, headers = fuzzed
    operation = schema[path][method]
    modes = st.one_of(operation.as_strategy(mode) for mode in schemathesis.GenerationMode)
    case = data.draw(modes)
    if "{id}" in path and data.draw(st.integers(0, 4)) < 4:
        case.path_parameters["id"] = "campus" if "report.html" in path else "wellbeing"
    case.call_and_validate(headers=headers, checks=CHECKS)


@settings(max_examples=20)
@given(body=st.binary(max_size=30) | st.text(max_size=30).map(lambda text: YES_NO + text))
def test_no_body_gives_an_internal_error(fuzzed, body):
    schema, headers = fuzzed
    for method, path in OPERATIONS:
        if "requestBody" in DESCRIPTION["paths"][path][method.lower()]:
            client, url = schema.app.test_client(), path.format(id="campus")
            assert client.open(url, method=method, data=body, headers=headers).status_code < 500
