"""Importing a questionnaire: choosing its sensitive questions, with what each choice costs."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from flask import request
from werkzeug import Response

from client.errors import Refusal
from client.surveyfile.editing import rewritten
from client.surveyfile.reading import parse_survey
from client.surveyfile.toml import parse
from collector.importing import ENDINGS, Form, Imported, import_form, read_form
from collector.importing.form import Entry, names_in
from collector.store.counts import digest
from collector.web.dashboard.builder.edit import Edit
from collector.web.dashboard.frame import blueprint, go, page, refused
from collector.web.dashboard.uploads import packed, unpacked
from collector.web.researcher.access import is_reading, needs
from collector.web.researcher.inputs import uploaded
from estimator.planning import precision

_PLANNED_ENTRIES = 600
"""Each cost takes an import of the whole form, so a request plans this many entries at most."""


class Cost(NamedTuple):
    needed: int
    with_follow_ups: bool


@blueprint.route("/import", methods=["GET", "POST"])
@needs("writing")
def import_questionnaire() -> Response:
    if is_reading():
        return page("builder/import", endings=ENDINGS)
    name, content = request.form.get("name", ""), request.form.get("content", "")
    try:
        if sent := request.files.get("file"):
            name, content = sent.filename or "", packed(sent.read())
        with uploaded(name, unpacked(content), called="The file") as path:
            form = read_form(path)
    except Refusal as refusal:
        status, error = refused(refusal)
        return page("builder/import", status, endings=ENDINGS, error=error)
    ticked, action = request.form.getlist("protect"), request.form.get("action")
    imported, needed, hardest, status, problem = None, 0, "", 200, ""
    try:
        if ticked:
            imported = import_form(form, ticked)
            # What is left out depends on the ticks, and must have been listed for these.
            if action == "create" and request.form.get("listed", "") == _digest(imported):
                source = rewritten(imported.source, parse(imported.source) | {"id": ""})
                return go("edit", id=Edit(None, source).save()[0], done="saved")
            needed, hardest = _needed(imported)
        elif action == "create":
            raise Refusal("Tick at least one sensitive question.")
    except Refusal as refusal:
        status, problem = refused(refusal)
    protected = imported.protected if imported else []
    chosen: dict[str, object] = {
        "ticked": ticked,
        "protected": protected,
        "imported": imported,
        "needed": needed,
    }
    chosen |= {"hardest": hardest, "costs": dict(_costs(form, ticked, protected))}
    carried = {"name": name, "content": content, "listed": imported and _digest(imported)}
    return page("builder/import", status, form=form, error=problem, **chosen, **carried)


def _digest(imported: Imported) -> str:
    return digest(*imported.notes).hex() if imported.notes else ""


def _needed(imported: Imported) -> tuple[int, str]:
    """The most respondents that a protected question needs, and its id."""
    rows = precision.needs(parse_survey(imported.source))
    return max((row["n"], row["question"]) for row in rows)


def _costs(form: Form, ticked: list[str], protected: list[str]) -> Iterator[tuple[str, Cost]]:
    """The cost of protecting each further question. Those alike are planned once."""
    used = {key for entry in form.entries for key in entry.uses | names_in(entry.shown)}
    alike: dict[object, list[Entry]] = {}
    for entry in (each for each in form.questions if each.id not in protected):
        is_linked = entry.shown is not True or not used.isdisjoint(entry.keys)
        shape = entry.kind, len(entry.options), entry.required, entry.ends, bool(entry.codes)
        texts = frozenset(
            str(each.text).lower() for each in entry.options if len(entry.options) == 2
        )
        alike.setdefault(entry.id if is_linked else (shape, texts), []).append(entry)
    # Gates come last: one can pull the whole form under the coins, which is slow to plan.
    kinds = sorted(alike.values(), key=lambda kind: (not used.isdisjoint(kind[0].keys), -len(kind)))
    for entries in islice(kinds, _PLANNED_ENTRIES // len(form.entries)):
        with suppress(Refusal):
            imported = import_form(form, [*ticked, entries[0].id])
            cost = Cost(_needed(imported)[0], len(imported.protected) > len(protected) + 1)
            yield from ((each.id, cost) for each in entries)
