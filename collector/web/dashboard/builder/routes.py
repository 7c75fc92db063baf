"""The builder's pages, and the buttons that act on the whole edit."""

from contextlib import suppress
from typing import Any

from flask import request
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from client.errors import Refusal
from client.languages import interface_tag
from client.mistake import Mistake
from client.surveyfile import format
from client.surveyfile.points import points_in_words
from client.surveyfile.reading import parse_survey
from client.surveyfile.sampling import SamplingPlan
from client.surveyfile.schema import check_text, keys
from client.surveyfile.stored_coins import exact_source
from client.surveyfile.toml import decode_text, parse
from client.surveyfile.translation import gaps
from client.surveyfile.wording import english
from collector.importing import ENDINGS
from collector.store import StoredSurvey
from collector.translating import read_translation, translation_sheet
from collector.web.dashboard import typed
from collector.web.dashboard.builder import (
    actions,
    conditions,
    fields,
    group_fields,
    option_fields,
    presets,
)
from collector.web.dashboard.builder.draft import Draft
from collector.web.dashboard.builder.edit import Edit
from collector.web.dashboard.builder.field_errors import FieldError, field_error
from collector.web.dashboard.builder.form_language import option_table, remove_language
from collector.web.dashboard.builder.importing import import_questionnaire
from collector.web.dashboard.builder.plan import plan_of, plan_of_file
from collector.web.dashboard.confirming import Unconfirmed
from collector.web.dashboard.frame import blueprint, go, page, refused
from collector.web.dashboard.surveys import survey_page
from collector.web.http import current_store
from collector.web.researcher import downloads, editing
from collector.web.researcher.access import current_token, is_reading, needs
from collector.web.researcher.inputs import uploaded
from collector.web.respondent import pages
from estimator.planning.feasibility import FOOTNOTE
from estimator.planning.levels import PRIVACY_LEVELS

_HELPERS = {
    "keys": keys,
    "entries": format,
    "SamplingPlan": SamplingPlan,
    "levels": PRIVACY_LEVELS,
    "english": english,
    "footnote": FOOTNOTE,
    "conditions": conditions,
    "fields": fields,
    "gaps": gaps,
    "interface_tag": interface_tag,
    "points_in_words": points_in_words,
    "group_fields": group_fields,
    "option_fields": option_fields,
    "presets": presets,
    "option_table": option_table,
}


@blueprint.route("/new", methods=["GET", "POST"])
@needs("writing")
def new() -> Response:
    if not is_reading():
        return _act(None)
    name = request.args.get("example")
    return _show(Edit(None, presets.example(name) if name else presets.BLANK))


@blueprint.route("/surveys/<id>/edit", methods=["GET", "POST"])
@needs("writing")
def edit(id: str) -> Response:
    stored = current_store().surveys.get(id)
    if not is_reading():
        return _act(stored)
    source, language = typed.lines(stored.source), request.args.get("language", "")
    known = language in stored.survey.languages
    return _show(Edit(stored, source, source, language=language if known else ""))


@blueprint.post("/upload")
def upload() -> Response:
    """A file that is refused opens in the editor, where it can be put right."""
    if not (sent := request.files.get("file")):
        raise Refusal("Choose a survey file to upload.")
    if (sent.filename or "").lower().endswith(ENDINGS):
        return import_questionnaire()
    edit = Edit(None, decode_text(sent.read()), as_file=True)
    try:
        return _save(edit)
    except Refusal as refusal:
        return _show(edit, refusal)


def _act(stored: StoredSurvey | None) -> Response:
    form = request.form
    source, base = (typed.lines(form.get(name, "")) for name in ("source", "base"))
    undo, redo = (list(map(typed.lines, form.getlist(name))) for name in ("earlier", "later"))
    edit = Edit(stored, source, base, "as_file" in form, form.get("shown_language", ""), undo, redo)
    action, *arguments = form.get("action", "save").split(":")
    try:
        draft = None if edit.as_file else edit.filled(form)
        if action == "plan":
            return page("builder/plan", **_values(edit, draft))
        if draft:
            edit.take(draft.data)
        match action:
            case "save":
                return _save(edit)
            case "preview":
                return _preview(edit)
            case "download":
                return _download(edit)
            case "sheet":
                return _download_sheet(edit)
        _change(edit, action, arguments)
    except (Refusal, Forbidden) as refusal:
        return _show(edit, refusal)
    except Unconfirmed as asking:
        edit.focus = "asking"
        return _show(edit, asking=asking)
    return _show(edit)


def _save(edit: Edit) -> Response:
    id, done = edit.save()
    return go("edit", id=id, done=done, language=edit.language or None)


def _preview(edit: Edit) -> Response:
    """It has a tab of its own, so a refusal must not open a second form there."""
    try:
        return pages.render_preview(edit.revised(parse_survey(edit.finished())))
    except Refusal as refusal:
        message = str(refusal) if edit.as_file else field_error(edit.draft(), refusal).message
        return page("error", 400, heading="Nothing to preview yet", message=message)


def _download(edit: Edit) -> Response:
    """Work in progress can be downloaded too, though it is no survey yet."""
    source = edit.finished()
    with suppress(Refusal):
        source = exact_source(edit.revised(parse_survey(source)))
    name = edit.stored.survey.id if edit.stored else "survey"
    return downloads.attachment(f"{name}.toml", source)


def _download_sheet(edit: Edit) -> Response:
    tag = edit.draft().shown.shown
    return downloads.attachment(f"translation-{tag}.xlsx", translation_sheet(edit.finished(), tag))


def _take_sheet(edit: Edit) -> None:
    """Put a translator's sheet into the form, as one step that can be undone."""
    source, sent = parse_survey(edit.finished()).source, request.files.get("sheet")
    try:
        if not sent:
            raise Refusal("Choose the sheet that came back.")
        with uploaded(sent.filename or "", sent.read(), called="The sheet") as path:
            found = read_translation(source, path)
    except Refusal as refusal:
        said = format.advice(refusal) if refusal.field[:1] == ("strings",) else refusal.problem
        raise Mistake(said, said, field="sheet") from None
    edit.take(parse(found.source) | {"id": edit.draft().data.get("id", "")})
    edit.language, edit.warnings, edit.focus = found.language, found.warnings, "title"


def _change(edit: Edit, action: str, arguments: list[str]) -> None:
    """Every button but those that leave the page. The focus goes where the work goes on."""
    form = request.form
    match [action, *arguments]:
        case ["undo"]:
            edit.travel(edit.undo, edit.redo)
            edit.focus = "undo" if edit.undo else "redo"
        case ["redo"]:
            edit.travel(edit.redo, edit.undo)
            edit.focus = "redo" if edit.redo else "undo"
        case ["show", name]:
            edit.focus = name
        case ["file"]:
            edit.take(edit.draft().finished().data)
            edit.as_file, edit.focus = True, "source"
        case ["form"]:
            edit.draft()
            edit.as_file, edit.focus = False, "title"
        case ["language-sheet"]:
            _take_sheet(edit)
        case ["language-remove"] if (draft := edit.draft()).language:
            remove_language(draft.data, draft.shown)
            edit.take(draft.data)
            edit.language, edit.focus = "", "undo"
        case ["language", tag]:
            tag = tag or typed.language(form.get("new_language", "").strip())
            check_text({tag: ""}, "new_language")
            edit.language, edit.focus = tag, "title"
        case _:
            draft = edit.draft()
            edit.focus = actions.apply(draft, [action, *arguments])
            edit.take(draft.data)


def _values(edit: Edit, draft: Draft | None) -> dict[str, Any]:
    if draft:
        plan = plan_of(draft, edit.revised, choosing=not edit.frozen)
    else:
        plan = plan_of_file(edit.source, edit.revised)
    return _HELPERS | {"edit": edit, "draft": draft, "plan": plan}


def _show(
    edit: Edit, refusal: Refusal | Forbidden | None = None, asking: Unconfirmed | None = None
) -> Response:
    draft, status, error = None, 200, None
    if not edit.as_file:
        with suppress(Refusal):
            draft = edit.draft()
    with suppress(Refusal):
        if edit.stored and not asking and (conflicts := edit.conflicts()):
            asking = Unconfirmed(conflicts, edit.stored.revision)
    if isinstance(refusal, Forbidden):
        status, error = 403, FieldError("", refusal.description)
    elif refusal:
        status, message = refused(refusal)
        error = (
            field_error(draft, refusal)
            if draft and status in (400, 409)
            else FieldError("", message)
        )
    if error:
        edit.focus = error.control
    budgets = [] if current_token().survey else current_store().ledger.names()
    locked = ["id"] if edit.stored else []
    locked += ["invite_only"] if edit.stored and edit.stored.has_invitations else []
    locked += editing.BEYOND_ONE_SURVEY if current_token().survey else ()
    values = _values(edit, draft) | {"error": error, "locked": locked, "budgets": budgets}
    if edit.stored:
        return survey_page("builder/page", edit.stored, status, asking=asking, **values)
    return page("builder/page", status, **values)
