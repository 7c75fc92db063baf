"""Building a survey in a form, or as a file. Nothing is stored until it is saved.

The page carries the file's text. Each button sends it back with what was typed, and gets the page
for the changed text, so no edit needs the server to remember anything.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import tomlkit
from flask import request
from werkzeug import Response
from werkzeug.exceptions import Forbidden

from client.errors import Refusal
from client.surveyfile.editing import rewritten
from client.surveyfile.format import check_text
from client.surveyfile.keeping import exact_source
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.toml import decode_text, parse
from collector.store import Conflict, NotFound, StoredSurvey
from collector.store.counts import digest
from collector.web.dashboard import options, translating, typed, wording
from collector.web.dashboard.confirming import Unconfirmed, save_confirmed
from collector.web.dashboard.frame import blueprint, go, page, refused
from collector.web.dashboard.survey_form import Draft, Form
from collector.web.dashboard.surveys import survey_page
from collector.web.dashboard.typed import lines
from collector.web.http import current_store
from collector.web.researcher import downloads, overview
from collector.web.researcher.access import current_token, is_reading, needs
from collector.web.researcher.inputs import Aim
from collector.web.respondent import pages
from estimator.output import explanation
from estimator.planning.survey_tuning import tune_survey

_BLANK = 'id = ""\ntitle = ""\nbudget = 4\n\n[[questions]]\nid = "q1"\ntext = ""\n'


@dataclass
class _Edit:
    """The state of the page. `seen` fingerprints the stored file that the edit began from, and
    `before` is the text that Undo brings back.
    """

    stored: StoredSurvey | None
    source: str
    seen: str = ""
    as_file: bool = False
    language: str = ""
    focus: str = ""
    before: str = ""
    notes: list[str] = field(default_factory=list)
    asking: Unconfirmed | None = None

    @property
    def frozen(self) -> bool:
        return bool(self.stored and current_store().counts.total(self.stored))

    @property
    def unsaved(self) -> bool:
        return self.source != (lines(self.stored.source) if self.stored else _BLANK)

    def read(self, source: str) -> SurveyFile:
        """The file as it would be saved, with the stored coins where it keeps them."""
        file = parse_survey(source)
        return self.stored.revised_to(file) if self.stored else file

    def draft(self) -> Draft:
        return Draft.read(self.source, self.language)

    def take(self, draft: Draft) -> None:
        self.source = rewritten(self.source, draft.data)

    def fill(self, form: Form) -> None:
        draft = self.draft()
        asked = self.stored and self.stored.state != "draft"
        draft.fill(form, "answered" if self.frozen else "asked" if asked else "draft")
        self.take(draft)

    def named(self) -> str:
        """The source, with a free id from the title where the form was given none."""
        if self.as_file:
            return self.source
        draft, surveys = self.draft(), current_store().surveys
        draft.check()
        if draft.data.get("id"):
            return self.source
        taken = {stored.survey.id for stored in surveys.all()} | surveys.deleted()
        named = ((id, rewritten(self.source, draft.data | {"id": id})) for id in draft.ids())
        # This very draft does not take up its id, or a double click would save it twice.
        return next(source for id, source in named if id not in taken or _is_saved(id, source))


@blueprint.route("/new", methods=["GET", "POST"])
@needs("writing")
def new() -> Response:
    return _show(_Edit(None, _BLANK)) if is_reading() else _act(None)


@blueprint.route("/surveys/<id>/edit", methods=["GET", "POST"])
@needs("writing")
def edit(id: str) -> Response:
    stored = current_store().surveys.get(id)
    return _show(_Edit(stored, stored.source, _seen(stored))) if is_reading() else _act(stored)


@blueprint.post("/upload")
def upload() -> Response:
    """A file that is refused opens in the editor, where it can be put right."""
    if not (sent := request.files.get("file")):
        raise Refusal("Choose a survey file to upload.")
    edit = _Edit(None, decode_text(sent.read()), as_file=True)
    try:
        return _save(edit)
    except Refusal as refusal:
        return _show(edit, *refused(refusal))


def _act(stored: StoredSurvey | None) -> Response:
    form = request.form
    edit = _Edit(stored, lines(form.get("source", "")), form.get("seen", ""), "as_file" in form)
    edit.language = form.get("shown_language", "")
    action, _, argument = form.get("action", "save").partition(":")
    try:
        if not edit.as_file:
            # A change of type is a step of its own, so that it can be undone.
            edit.fill(Form(pair for pair in form.items(multi=True) if pair[0] != argument))
        match action:
            case "save":
                return _save(edit)
            case "plan":
                return page("plan", **_plan(edit))
            case "preview":
                return pages.render_preview(edit.read(edit.named()).survey)
            case "download":
                return _download(edit)
        _change(edit, action, argument)
    except Refusal as refusal:
        if action == "plan":
            return page("plan", problem=str(refusal))
        if action == "preview":  # It has a tab of its own, and the form is still in the other.
            raise
        return _show(edit, *refused(refusal))
    except Unconfirmed as asking:
        edit.asking, edit.focus = asking, "asking"
    except Forbidden as refusal:
        return _show(edit, 403, refusal.description)
    return _show(edit)


def _download(edit: _Edit) -> Response:
    """Work in progress can be downloaded too, though it is no survey yet."""
    source = edit.named()
    with suppress(Refusal):
        source = exact_source(edit.read(source))
    return downloads.attachment(
        f"{edit.stored.survey.id if edit.stored else 'survey'}.toml", source
    )


def _change(edit: _Edit, action: str, argument: str) -> None:
    """Every button but those that leave the page. The focus goes where the work goes on."""
    if action in ("tune", "retype", "remove", "reset"):
        edit.before = edit.source
    match action:
        case "undo":
            edit.source, edit.focus = lines(request.form.get("before", "")), "save"
        case "retype":
            edit.fill(Form({argument: request.form.get(argument, "")}))
            edit.focus = argument
        case "tune":
            _tune(edit)
        case "file":
            edit.as_file, edit.focus = True, "source"
        case "form":
            edit.draft()
            edit.as_file, edit.focus = False, "title"
        case "language":
            tag = argument or typed.language(request.form.get("new_language", "").strip())
            check_text({tag: ""}, "the new language")
            edit.language, edit.focus = tag, "title"
        case "add" | "reset" | "up" | "down" | "remove":
            draft = edit.draft()
            edit.focus = _rearrange(draft, action, argument)
            edit.take(draft)
        case "raise" | "lower":
            draft = edit.draft()
            edit.focus = _move_option(draft, action, argument)
            edit.take(draft)


def _move_option(draft: Draft, action: str, argument: str) -> str:
    """The button names a row of the form, and the rows above it may hold any number of options."""
    number, _, row = argument.partition(".")
    rows = request.form.getlist(f"q{number}.option")
    if number not in map(str, range(len(draft.questions))) or row not in map(str, range(len(rows))):
        raise Refusal("There is no such option.")
    place = sum(len(typed.listed(each)) for each in rows[: int(row)])
    if typed.listed(rows[int(row)]):
        step = -1 if action == "raise" else 1
        place = options.move_option(draft.questions[int(number)], place, step)
    return f"q{number}.{action}{place}"


def _rearrange(draft: Draft, action: str, argument: str) -> str:
    count = len(draft.questions)
    if action == "reset":
        draft.reset_coins()
        return "tune"
    if action == "add" and argument in wording.TYPES:
        draft.add(argument)
        return f"q{count}.text"
    if argument not in map(str, range(count)):
        raise Refusal("There is no such question.")
    place = int(argument)
    if action == "remove":
        draft.remove(place)
        return f"q{max(place - 1, 0)}.text" if count > 1 else "title"
    step = -1 if action == "up" else 1
    draft.move(place, step)
    return f"q{place + step}.{action if 0 < place + step < count - 1 else 'text'}"


def _tune(edit: _Edit) -> None:
    tuned = tune_survey(edit.named())
    unnamed = edit.named() != edit.source
    edit.source, edit.focus = tuned.source, "tune"
    if unnamed:  # The title may yet change, and the id with it.
        edit.fill(Form({"id": ""}))
    edit.notes = ["The coins are tuned. Save to keep them.", *tuned.notes]


def _save(edit: _Edit) -> Response:
    file, stored, done = parse_survey(edit.named()), edit.stored, "saved"
    if stored is None:
        try:
            current_store().surveys.save(file, draft=True, update=False)
        except Conflict:
            if not _is_saved(file.survey.id, file.source):
                raise
    elif edit.seen != _seen(stored) and file.source != lines(stored.source):
        edit.seen = _seen(stored)
        raise Conflict(
            "This survey was changed elsewhere after you began. Save again to replace that "
            "version with yours, or load the page afresh to see it."
        )
    else:
        lagging = translating.translations_lag(parse(stored.source), parse(file.source))
        done = save_confirmed(stored, file, "reworded" if lagging else done)
    return go("edit", id=file.survey.id, done=done)


def _is_saved(id: str, source: str) -> bool:
    """Whether exactly this is stored as a draft already."""
    with suppress(NotFound):
        stored = current_store().surveys.get(id)
        return (stored.state, stored.source) == ("draft", source)
    return False


def _seen(stored: StoredSurvey) -> str:
    return digest(stored.source).hex()


def _plan(edit: _Edit) -> dict[str, Any]:
    """The privacy and precision of the survey as it stands, or what keeps them from being known."""
    try:
        file = _plannable(edit)
        rows = overview.plan_rows(file, Aim())
    except Refusal as refusal:
        return {"problem": str(refusal)}
    return {"file": file, "rows": rows, "words": explanation}


def _plannable(edit: _Edit) -> SurveyFile:
    """Wording is no part of the design, so the figures need not wait for it."""
    if edit.as_file:
        return edit.read(edit.source)
    draft = edit.draft()
    draft.check()
    draft.data["id"] = draft.data.get("id") or next(draft.ids())
    for table, key in [(draft.data, "title"), *((q, "text") for q in draft.questions)]:
        table[key] = table.get(key) or "?"
    return edit.read(tomlkit.dumps(draft.data))


def _culprit(draft: Draft, error: str) -> str | None:
    """The field to go to, where the message names a question or the title."""
    for place, question in enumerate(draft.questions):
        if error.startswith(f"Question {question.get('id')!r}"):
            return f"q{place}.text"
    return "title" if error.startswith("title") else None


def _show(edit: _Edit, status: int = 200, error: str | None = None) -> Response:
    draft = None
    if not edit.as_file:
        with suppress(Refusal):
            draft = edit.draft()
    values = _plan(edit) | {
        "edit": edit,
        "draft": draft,
        "error": error,
        "culprit": draft and error and _culprit(draft, error),
        "frozen": edit.frozen,
        "option_table": translating.option_table,
        "scales": options,
        "budgets": [] if current_token().survey else current_store().ledger.all(),
    }
    if edit.stored:
        return survey_page("builder", edit.stored, status, **values)
    return page("builder", status, **values)
