"""Views that hand over a file. The API serves them to a token, and the dashboard to a session."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from flask import Blueprint, Response, request
from werkzeug.exceptions import Forbidden

from client.errors import Refusal
from client.surveyfile.stored_coins import exact_source
from collector.ethics import ethics_page
from collector.export import codebook, export_file, export_lines
from collector.findings import StoredRequest, findings
from collector.intake.links import group_combinations, survey_link
from collector.report import html_report
from collector.store import StoredSurvey
from collector.web.http import base_url, current_store
from collector.web.researcher import models
from collector.web.researcher.access import current_token, needs
from collector.web.researcher.inputs import Arguments, Format, query
from collector.web.researcher.viewing import is_viewer, viewer_page, viewer_result
from collector.web.respondent import assets, pages
from collector.web.respondent.embedding import collector_tag
from estimator.output.result import Result
from estimator.output.rows import RESULT_COLUMNS, Row, to_csv, to_json

_TYPES = {
    "csv": "text/csv",
    "db": "application/vnd.sqlite3",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "dta": "application/x-stata-dta",
    "sav": "application/x-spss-sav",
    "zip": "application/zip",
    "json": "application/json",
    "toml": "application/toml",
    "html": "text/html",
    "js": "text/javascript",
    "svg": "image/svg+xml",
    "png": "image/png",
}
_DOCUMENT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


def register(blueprint: Blueprint) -> None:
    for path, view in (
        ("file", survey_file),
        ("estimates", estimates),
        ("model-table", model_table),
        ("export", export),
        ("codebook", column_table),
        ("report.html", report),
        ("ethics.html", ethics),
        ("preview", preview),
        ("links", links),
        ("form.js", form_script),
        ("qr.<any(svg, png):kind>", qr_code),
    ):
        blueprint.add_url_rule(f"/surveys/<id>/{path}", view_func=view)
    for kind in ("xlsx", "dta", "sav", "zip", "db"):
        path = f"/surveys/<id>/export.{kind}"
        blueprint.add_url_rule(path, view_func=exported_file, defaults={"kind": kind})


def attachment(name: str, content: str | bytes | Iterable[str]) -> Response:
    kind = name.rpartition(".")[2]
    response = Response(content, mimetype=_TYPES[kind])
    response.headers.set("Content-Disposition", "attachment", filename=name)
    if kind == "html":
        response.headers["Content-Security-Policy"] = _DOCUMENT_POLICY
    return response


def table(name: str, rows: Sequence[Row], columns: Sequence[str] = ()) -> Response:
    form = query(Format).format
    text = to_json(rows) if form == "json" else to_csv(rows, () if rows else columns)
    return attachment(f"{name}.{form}", text)


def analysis(arguments: Arguments | None = None) -> StoredRequest:
    """What the query asks for, if the token reaches that far."""
    asked = query(StoredRequest, arguments)
    if asked.arms and current_token().survey:
        raise Forbidden("A token for one survey cannot see the other arms of its experiment.")
    if asked.waves and current_token().survey:
        raise Forbidden("A token for one survey cannot see the other waves of its series.")
    return asked


def analyse(id: str, asked: StoredRequest) -> Result:
    return findings(current_store(), id, **msgspec.structs.asdict(asked))


def requested_results(id: str) -> Result:
    """The analysis that the query asks for. A viewer gets the shared results in its place."""
    return viewer_result(id) if is_viewer() else analyse(id, analysis())


@needs("viewing")
def survey_file(id: str) -> Response:
    return attachment(f"{id}.toml", exact_source(current_store().surveys.get(id).file))


@needs("viewing")
def estimates(id: str) -> Response:
    found = requested_results(id)
    rows = found.labelled_rows() if query(Format).format == "csv" else found.rows
    return table(f"{id}-estimates", rows, RESULT_COLUMNS)


def model_table(id: str) -> Response:
    return table(f"{id}-model", models.fitted(id)[1].rows)


def export(id: str) -> Response:
    form = query(Format).format
    lines = export_lines(current_store(), id, form, **_export_options())
    return attachment(f"{id}-noisy-responses.{form}", lines)


def exported_file(id: str, kind: str) -> Response:
    with TemporaryDirectory(prefix="twocoin-") as folder:
        export_file(current_store(), id, path := Path(folder, f"study.{kind}"), **_export_options())
        return attachment(f"{id}.{kind}", path.read_bytes())


def _export_options() -> dict[str, Any]:
    asked = analysis()
    return {"arms": asked.arms, "waves": asked.waves, "busy": asked.busy}


@needs("viewing")
def column_table(id: str) -> Response:
    asked = analysis()
    return table(
        f"{id}-codebook", codebook(current_store(), id, arms=asked.arms, waves=asked.waves)
    )


@needs("viewing")
def report(id: str) -> Response:
    if is_viewer():
        return attachment(f"{id}-report.html", viewer_page(id).document())
    options = msgspec.structs.asdict(analysis())
    questions = [each for each in request.args.getlist("question") if each]
    fitted = dict([models.fitted(id, in_report=True)]) if "outcome" in request.args else {}
    page = html_report(current_store(), id, questions=questions, models=fitted, **options)
    return attachment(f"{id}-report.html", page)


@needs("viewing")
def ethics(id: str) -> Response:
    surveys = current_store().surveys
    file = surveys.get(id).file
    page = ethics_page(file, waves=[wave.file for wave in surveys.waves(file.settings.series)])
    return attachment(f"{id}-ethics.html", page)


@needs("viewing")
def preview(id: str) -> Response:
    return pages.render_preview(current_store().surveys.get(id).file)


@needs("viewing")
def form_script(id: str) -> Response:
    return attachment(f"{id}.js", assets.form_script(current_store().surveys.get(id).file))


def link_rows(stored: StoredSurvey) -> list[dict[str, Any]]:
    """For each combination of groups, the links that apply, and the embedding tag."""
    base, experiment = base_url(), stored.settings.experiment
    return [
        {
            "groups": groups,
            "link": survey_link(base, stored.survey.id, groups),
            "experiment_link": experiment and survey_link(base, experiment, groups, kind="x"),
            "tablet_link": survey_link(base, stored.survey.id, groups | {"shared": "1"})
            if stored.survey.shared_device
            else None,
            "embed": collector_tag(stored.survey, base, query=groups),
        }
        for groups in group_combinations(stored.survey)
    ]


@needs("viewing")
def links(id: str) -> Response:
    rows = link_rows(current_store().surveys.get(id))
    if query(Format).format == "csv":
        rows = [{f"group.{k}": v for k, v in row.pop("groups").items()} | row for row in rows]
    return table(f"{id}-links", rows)


@needs("viewing")
def qr_code(id: str, kind: str) -> Response:
    """The query gives the groups. `link.to` cannot be one, because it has a dot."""
    import segno

    stored = current_store().surveys.get(id)
    groups = {name: request.args.get(name, "") for name in stored.survey.groups}
    if any(label not in stored.survey.groups[name] for name, label in groups.items()):
        raise Refusal(f"Give one of its labels for each group: {', '.join(groups)}.")
    link = survey_link(base_url(), id, groups)
    if request.args.get("link.to") == "experiment":
        if stored.settings.experiment is None:
            raise Refusal(f"Survey {id!r} is not an arm of an experiment.")
        link = survey_link(base_url(), stored.settings.experiment, groups, kind="x")
    try:
        code = segno.make_qr(link, error="m")
    except segno.DataOverflowError:
        raise Refusal("This link is too long for a QR code. Use shorter labels.") from None
    image = io.BytesIO()
    code.save(image, kind=kind, scale=16, light="white")
    return attachment(f"{id}-qr.{kind}", image.getvalue())
