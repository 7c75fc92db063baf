"""The researcher's API, as openapi.yaml describes it."""

from dataclasses import asdict
from datetime import datetime
from importlib.resources import files
from itertools import chain
from typing import Any

import msgspec
from flask import Blueprint, Response, request, url_for

from client.errors import worded
from client.mechanisms.coins import Coins
from client.surveyfile.points import with_kept_points
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.toml import decode_text
from collector.intake.replies import problem
from collector.sharing import results as sharing
from collector.store import StoredSurvey
from collector.store.ledger import today
from collector.web.http import current_store, respond
from collector.web.researcher import access, downloads, editing, invitations, models, overview
from collector.web.researcher.access import admit, is_public, needs
from collector.web.researcher.inputs import (
    MODEL_OPTIONS,
    OPTIONS,
    Format,
    PlanQuery,
    Trial,
    body,
    parameter,
    query,
)
from estimator.output.explanation import total_in_words
from estimator.output.rows import plain
from estimator.planning.simulation import simulate
from estimator.planning.survey_tuning import tune_survey

blueprint = Blueprint("api", __name__, url_prefix="/api/v1")
downloads.register(blueprint)


class _Schedule(msgspec.Struct, forbid_unknown_fields=True):
    opens: datetime | None = None
    closes: datetime | None = None


class _NewCopy(msgspec.Struct, forbid_unknown_fields=True):
    id: str
    wave: str | None = None


class _Replacement(msgspec.Struct):
    reword: bool = False


class _Invitations(msgspec.Struct, forbid_unknown_fields=True):
    count: int
    groups: dict[str, str] = {}


class _Reach(msgspec.Struct):
    arms: bool = False


class _List(msgspec.Struct):
    encoding: str | None = None


class _Sharing(msgspec.Struct, forbid_unknown_fields=True):
    by: str | None = None
    unweighted: bool = False


class _NewToken(msgspec.Struct, forbid_unknown_fields=True):
    name: str = ""
    editor: bool = False
    analyst: bool = False
    read_only: bool = False
    survey: str | None = None
    label: str | None = None


@blueprint.before_request
def require_token() -> Response | None:
    if is_public():
        return None
    given = request.authorization
    token = current_store().tokens.check(given.token or "") if given else None
    if token is None:
        response = respond(problem(401, "Send a token: Authorization: Bearer TOKEN."))
        response.headers["WWW-Authenticate"] = "Bearer"
        return response
    admit(token)
    return None


@blueprint.get("/openapi.yaml")
@needs("no token")
def description() -> Response:
    return Response(described(), mimetype="application/yaml")


def described() -> str:
    """The OpenAPI description. An analysis's parameters come from their one declaration."""
    text = (files(__package__) / "openapi.yaml").read_text(encoding="utf-8")
    declared = {"ANALYSIS": OPTIONS, "MODEL": MODEL_OPTIONS}
    declared |= {name.upper(): {name: OPTIONS[name]} for name in ("level", "arms", "waves", "busy")}
    for mark, options in declared.items():
        parameters = [
            {"name": name, "in": "query", "schema": o.typed_schema, "description": o.description}
            for name, o in options.items()
        ]
        text = text.replace(mark, msgspec.json.encode(parameters).decode()[1:-1])
    return text


@blueprint.get("/surveys")
@needs("any token")
def list_surveys() -> Response:
    return _json([overview.status(stored) for stored in overview.visible_surveys()])


@blueprint.post("/surveys")
def create_survey() -> Response:
    return _created(current_store().surveys.save(_sent_file(), draft=True, update=False))


@blueprint.post("/surveys/<id>/copy")
def copy_survey(id: str) -> Response:
    asked = body(_NewCopy)
    return _created(editing.copy(id, asked.id, asked.wave))


def _created(stored: StoredSurvey) -> Response:
    response = _json(overview.status(stored), 201)
    response.location = url_for(".status", id=stored.survey.id)
    return response


@blueprint.get("/surveys/<id>/status")
@needs("viewing")
def status(id: str) -> Response:
    return _json(overview.status(current_store().surveys.get(id)))


@blueprint.put("/surveys/<id>/file")
def replace_file(id: str) -> Response:
    stored, reword = current_store().surveys.get(id), query(_Replacement).reword
    source = with_kept_points(decode_text(request.get_data()), stored.survey)
    editing.replace_survey(stored, parse_survey(source), reword=reword)
    return status(id)


@blueprint.put("/surveys/<id>/schedule")
def schedule(id: str) -> Response:
    times, stored = body(_Schedule), current_store().surveys.get(id)
    file = editing.scheduled(stored, times.opens, times.closes, stored.settings.time_zone)
    editing.replace_survey(stored, file)
    return status(id)


@blueprint.post("/surveys/<id>/open")
def open_survey(id: str) -> Response:
    current_store().surveys.open(id)
    return status(id)


@blueprint.post("/surveys/<id>/close")
def close_survey(id: str) -> Response:
    erased = current_store().surveys.close(id)
    return _noting(erased, status(id))


@blueprint.delete("/surveys/<id>")
def delete_survey(id: str) -> Response:
    return _noting(current_store().surveys.delete(id), Response(status=204))


@blueprint.get("/surveys/<id>/results")
@needs("viewing")
def results(id: str) -> Response:
    found = downloads.requested_results(id)
    return _json({"rows": found.rows, **_remarks(found.warnings, found.notes)})


@blueprint.post("/surveys/<id>/shared-results")
def share_results(id: str) -> Response:
    shared = sharing.share(current_store(), id, **msgspec.structs.asdict(body(_Sharing)))
    return _json({key: getattr(shared, key) for key in ("day", "responses", "by", "unweighted")})


@blueprint.delete("/surveys/<id>/shared-results")
def withdraw_results(id: str) -> Response:
    sharing.withdraw(current_store(), id)
    return Response(status=204)


@blueprint.get("/surveys/<id>/model")
def model(id: str) -> Response:
    found = models.fitted(id)[1]
    return _json({"rows": found.rows, **_remarks(found.warnings, found.remarks())})


@blueprint.post("/surveys/<id>/invitations")
def make_invitations(id: str) -> Response:
    form, arms = query(Format).format, query(_Reach).arms
    if request.mimetype == "text/csv":
        upload = ("people.csv", request.get_data())
        mailing = invitations.mailing(id, upload, arms=arms, encoding=query(_List).encoding)
    else:
        asked = msgspec.structs.asdict(body(_Invitations))
        mailing = invitations.mailing(id, None, arms=arms, **asked)
    number = current_store().invitations.stage(mailing.batch)
    if form == "csv":
        lines = invitations.delivered(mailing, mailing.csv())
        response = downloads.attachment(f"{id}-invited.csv", lines)
    else:
        told = {"batch": number, **_remarks(mailing.warnings, mailing.notes_once_made)}
        pieces = chain([msgspec.json.encode(told).decode()[:-1], ',"rows":'], mailing.json(), "}")
        response = Response(invitations.delivered(mailing, pieces), mimetype="application/json")
    response.status_code = 201
    response.location = url_for(".revoke_batch", id=id, batch=number, arms="true" if arms else None)
    return response


@blueprint.get("/surveys/<id>/invitations")
def list_batches(id: str) -> Response:
    to = invitations.destination(id, arms=query(_Reach).arms)
    return _json(current_store().invitations.batches(to))


@blueprint.delete("/surveys/<id>/invitations/<batch>")
def revoke_batch(id: str, batch: str) -> Response:
    current_store().invitations.revoke(invitations.destination(id, arms=query(_Reach).arms), batch)
    return Response(status=204)


@blueprint.post("/check")
@needs("any token")
def check() -> Response:
    file = _sent_file()
    rows = overview.plan_rows(file, query(PlanQuery))
    return _json({"rows": rows, "notes": [total_in_words(file.survey), *file.notes]})


@blueprint.post("/tune")
@needs("any token")
def tune() -> Response:
    tuned = tune_survey(decode_text(request.get_data()), **msgspec.structs.asdict(query(PlanQuery)))
    return _json({"source": tuned.source, "rows": tuned.rows, "notes": tuned.notes})


@blueprint.get("/simulation")
@needs("any token")
def simulation() -> Response:
    trial = query(Trial)
    coins = Coins(truth=trial.truth, yes=trial.yes)
    return _json(
        simulate(
            coins, n=trial.n, prevalence=trial.prevalence, runs=trial.runs, seed=trial.seed
        ).rows
    )


@blueprint.get("/budgets")
def budgets() -> Response:
    year = today().year
    return _json(
        [
            asdict(budget) | {"remaining": budget.remaining(year)[0]}
            for budget in current_store().ledger.all()
        ]
    )


@blueprint.get("/tokens")
@needs("writing")
def list_tokens() -> Response:
    return _json([token.row() for token in current_store().tokens.all()])


@blueprint.post("/tokens")
def create_token() -> Response:
    tokens = current_store().tokens
    secret = tokens.create(**msgspec.structs.asdict(body(_NewToken)))
    token = tokens.check(secret)
    assert token
    return _json(token.row() | {"token": secret, "in_words": token.in_words}, 201)


@blueprint.delete("/tokens/<token_id>")
def revoke_token(token_id: str) -> Response:
    access.revoke(token_id)
    return Response(status=204)


def _remarks(warnings: list[str], notes: list[str]) -> dict[str, list[str]]:
    return {
        "warnings": [worded(warning, parameter) for warning in warnings],
        "notes": [worded(note, parameter) for note in notes],
    }


def _noting(erased: bool, response: Response) -> Response:
    if not erased:
        response.headers["Twocoin-Erasure"] = "pending"
    return response


def _sent_file() -> SurveyFile:
    return parse_survey(decode_text(request.get_data()))


def _json(value: Any, status: int = 200) -> Response:
    text = msgspec.json.encode(value, enc_hook=_number)
    return Response(text, status, mimetype="application/json")


def _number(value: Any) -> Any:
    """A NumPy number, or one of the ledger's fractions."""
    return plain(value) if hasattr(value, "item") else float(value)
