"""Reading an XLSForm, as ODK, KoboToolbox and SurveyCTO use it (https://xlsform.org)."""

import ast
import re
import unicodedata
from collections import deque
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from pathlib import Path

from babel import Locale

from client import limits
from client.errors import Refusal
from client.options import as_number
from collector.importing import form
from collector.importing.form import Choice, Condition, Entry, Form, Grid, Words, all_of
from collector.importing.repeats import ANOTHER, COPY_OF, Row, take_body, unrolled
from collector.importing.xpath import REFERENCE, Evaluator, numbers_in, parse
from estimator.files.workbook import cell_text, read_sheets

_YES = ("yes", "true", "true()", "1")
_COLUMNS = {
    **dict.fromkeys(["relevance", "bind::relevant"], "relevant"),
    **dict.fromkeys(["calculate", "bind::calculate"], "calculation"),
    **{"caption": "label", "readonly": "read_only", "value": "name", "title": "form_title"},
}
_TYPE = re.compile(
    r"(select[ _]one(?:[ _]from[ _]file|[ _]external)?|select[ _]multiple(?:[ _]from[ _]file)?"
    r"|(?:begin|end)[ _]\w+|\S*) *(\S*) *(.*)",
    re.IGNORECASE,
)
_METADATA = re.compile(
    r"calculate\w*|hidden|start|end|today|deviceid|subscriberid|simserial|phonenumber|username"
    r"|email|audit|caseid|comments|start.geopoint|\w+.external|background.\w+"
)
_CLOSED = re.compile(r"(?i)select|score|int|decimal|range")
_NOT_FORMATTING = re.compile(r"(?i)<(?!/?(span|font|b|strong|i|em|u|p|br|div|h\d|ul|ol|li|a)\b)")
_LONGEST_SCALE = 11


@dataclass(frozen=True)
class _Group:
    """What a group passes on to the rows within it."""

    title: Words
    shown: Condition = True
    uses: frozenset[str] = frozenset()
    left_out: str = ""
    grid: Grid | None = None
    all_in_grid: bool = False
    choices: str = ""


def read_xlsform(path: Path) -> Form:
    grids = read_sheets(path, hidden=True)
    sheets = {name.strip().lower(): _rows(grid) for name, grid in grids.items()}
    if not any("type" in row for row in sheets.get("survey", [])):
        raise Refusal("An XLSForm needs a sheet called survey, with the columns type and name.")
    form.check_size(len(sheets["survey"]))
    settings = next(iter(sheets.get("settings", [])), {})
    reader = _Reader(sheets["survey"], sheets.get("choices", []), settings)
    title = settings.get("form_title", path.stem)
    name = settings.get("form_id", path.stem)
    return Form(name, title, reader.language, reader.entries(), reader.notes)


def _rows(grid: list[list[object]]) -> list[Row]:
    """The filled cells of each row, by column. Only a language keeps its case and spaces."""
    filled = [row for row in grid if row.count("") < len(row)]
    header = []
    for cell in filled[0] if filled else ():
        name, *rest = re.split(r"\s*::?\s*", cell_text(cell), maxsplit=1)
        name = name.lower().replace(" ", "_")
        whole = "::".join([_COLUMNS.get(name, name), *rest])
        header.append(_COLUMNS.get(whole, whole))
    pairs = (zip(header, row, strict=False) for row in filled[1:])
    return [{key: cell_text(cell) for key, cell in row if cell_text(cell)} for row in pairs]


def _language_tag(name: str) -> str | None:
    """
    >>> [_language_tag(name) for name in ("Kiswahili (sw)", "french", "pt-BR", "Elvish")]
    ['sw', 'fr', 'pt-BR', None]
    """
    known, name = Locale("en").languages, unicodedata.normalize("NFKC", name)
    if found := re.fullmatch(r"(?:.*\()?\s*([A-Za-z]{2,3})((?:-\w{2,8}){0,3})\s*\)?", name, re.A):
        return found[1].lower() + found[2].replace("_", "-")
    tags = {called.lower(): tag for tag, called in known.items() if "_" not in tag}
    own = {str(Locale(tag).language_name).lower(): tag for tag in ("ar", "de", "es", "fr", "pt")}
    return (tags | own).get(name.lower())


class _Reader:
    def __init__(self, survey: list[Row], choices: list[Row], settings: Row) -> None:
        self._rows = [row for row in survey if row.get("disabled", "").lower() not in _YES]
        self._lists: dict[str, list[Row]] = {}
        for row in choices:
            self._lists.setdefault(row.get("list_name", ""), []).append(row)
        columns = dict.fromkeys(key for row in [*survey, *choices] for key in row)
        named = [key.removeprefix("label::") for key in columns if key.startswith("label::")]
        self._tags = {name: tag for name in named if (tag := _language_tag(name))}
        default = settings.get("default_language", "")
        if named and "label" not in columns and not self._tags:
            self._tags = {default if default in named else named[0]: "en"}
        others = ["en"] if "label" in columns else [*self._tags.values(), "en"]
        self.language = self._tags.get(default) or _language_tag(default) or others[0]
        self.notes = [
            f"Left out: the language {name!r:.70}, which is not known. Give its tag in brackets, "
            "as in label::Swahili (sw)."
            for name in named
            if name not in self._tags
        ]
        self._calculations: dict[str, tuple[Condition, ast.expr]] = {}

    def entries(self) -> list[Entry]:
        found, groups, waiting = list[Entry](), [_Group({})], deque(self._rows)
        while waiting:
            form.check_size(len(found) + len(waiting))
            row = waiting.popleft()
            kind, choices, rest = _TYPE.findall(" ".join(row.get("type", "").split()))[0]
            kind, within = kind.lower().replace(" ", "_"), groups[-1]
            if not kind:
                continue
            if kind == "begin_repeat":
                waiting.extendleft(reversed(self._repeat(row, take_body(waiting), found)))
                continue
            if kind.startswith(("begin_", "end_")):
                if kind.startswith("begin_"):
                    groups.append(self._group(kind, row, within))
                elif len(groups) > 1:
                    groups.pop()
                found.append(Entry([], "", "page", groups[-1].title))
                continue
            name = row.get("name", f"unnamed {len(found)}")
            own = self._group(kind, row, within)
            entry = Entry(
                [name], name, "other", self._words(row, "label"), self._words(row, "hint")
            )
            entry.shown, entry.uses, entry.left_out = own.shown, own.uses, own.left_out
            if COPY_OF in row:  # Each copy uses the others, so that they are protected together.
                entry.keys += row[COPY_OF].split("\n")
                entry.copy_of, entry.uses = entry.keys[1], entry.uses | {entry.keys[1]}
            entry.required = row.get("required", "").lower() in _YES
            if "label" in row.get("appearance", "").split():  # It only heads a grid's columns.
                grid = Grid(name, entry.text or within.title, entry.hint)
                groups[-1] = replace(within, grid=grid)
                continue
            self._fill(entry, kind, row, choices or within.choices, within)
            if "other" in rest and entry.options:
                entry.options.append(Choice("other", "other", {self.language: "Other"}, last=True))
                entry.changes.append(form.TEXT_BOX)
            found.append(entry)
        return found

    def _repeat(self, row: Row, body: list[Row], earlier: list[Entry]) -> list[Row]:
        if not any(_CLOSED.match(each.get("type", "")) for each in body):
            return [row | {"type": "begin_loop"}, *body, {"type": "end_loop"}]
        rows, note = unrolled(row, body, earlier)
        self.notes.append(note)
        return rows

    def _group(self, kind: str, row: Row, within: _Group) -> _Group:
        """Each row adds its condition to those of the groups that it is in."""
        own = Evaluator(self._calculations).condition(parse(row.get("relevant", "true()")))
        title = self._words(row, "label")
        gridded = kind == "begin_score" or "table-list" in row.get("appearance", "")
        looped = kind in ("begin_loop", "begin_kobomatrix")
        return _Group(
            title=within.title if gridded or not title else title,
            shown=all_of([within.shown, own]),
            uses=within.uses.union(*map(REFERENCE.findall, row.values())),
            left_out=within.left_out or (form.REPEATED if looped else ""),
            grid=Grid(row.get("name", ""), title, self._words(row, "hint")) if gridded else None,
            all_in_grid=gridded,
            choices=row.get("kobo--score-choices", ""),
        )

    def _fill(self, entry: Entry, kind: str, row: Row, choices: str, within: _Group) -> None:
        """Give the entry its kind and its answers, or the reason why it is left out."""
        appearance, reason = row.get("appearance", ""), ""
        parameters = dict(re.findall(r"(\w+) *= *([^\s,;]+)", row.get("parameters", "").lower()))
        computed = "calculation" in row and not (entry.text or entry.hint)
        if _METADATA.fullmatch(kind) or computed:
            entry.kind = "hidden"
            if "calculation" in row and not entry.left_out:
                self._calculations[entry.name] = entry.shown, parse(row["calculation"])
        elif kind == "note":
            entry.kind = "note"
        elif row.get("read_only", "").lower() in _YES:
            reason = "is read-only, so nobody answers it"
        elif "file" in kind or "external" in kind or "search(" in appearance:
            reason = "is an upload" if kind == "file" else "takes its options from another file"
        elif kind in ("select_one", "select_multiple", "score__row"):
            listed = within.all_in_grid or "list" in appearance
            entry.grid = within.grid if listed and kind != "select_multiple" else None
            scale = "likert" in appearance or entry.grid
            entry.kind = "checklist" if "multiple" in kind else "scale" if scale else "choice"
            entry.shuffle = parameters.get("randomize") == "true"
            self._give_options(entry, row, choices)
        elif kind == ANOTHER:
            entry.kind, entry.options = "choice", [Choice(w, w, {"en": w}) for w in ("yes", "no")]
        elif kind in ("acknowledge", "trigger"):
            entry.kind, entry.options = "checklist", [Choice("OK", "OK", {self.language: "OK"})]
        elif kind in ("integer", "int", "decimal"):
            reason = _give_ends(entry, parse(row.get("constraint", "true()")), kind != "decimal")
        elif kind == "range":
            defaults = {"start": "1", "end": "10", "step": "1"}
            start, end, step = (as_number(parameters.get(*each)) for each in defaults.items())
            reason = _give_range(entry, min(start, end), max(start, end), abs(step))
        else:
            reason = form.FREE_TEXT if kind == "text" else f"is of the type {kind[:30]}"
        entry.left_out = entry.left_out or reason
        entry.changes += _losses(row)

    def _give_options(self, entry: Entry, row: Row, choices: str) -> None:
        listed = [each for each in self._lists.get(choices, []) if "name" in each]
        listed = listed[: limits.OPTIONS + 1]  # One too many is enough to leave it out.
        entry.options = [Choice(r["name"], r["name"], self._words(r, "label")) for r in listed]
        entry.changes += {loss for each in listed for loss in _losses(each)}
        entry.uses = entry.uses.union(*(REFERENCE.findall(" ".join(r.values())) for r in listed))
        if "constraint" in row and len(listed) <= limits.BOXES:
            _give_exclusive(entry, parse(row["constraint"]))
        elif "constraint" in row:
            entry.changes.append(form.RULE)

    def _words(self, row: Row, column: str) -> Words:
        cells = {self.language: row.get(column, "")}
        cells |= {t: row[key] for n, t in self._tags.items() if (key := f"{column}::{n}") in row}
        texts = {tag: _without_formatting(cell, column) for tag, cell in cells.items()}
        return {tag: text for tag, text in texts.items() if text}


def _without_formatting(cell: str, column: str) -> str:
    """A label loses its Markdown's headings and emphasis, which only a hint could show."""
    text = form.plain_text(_NOT_FORMATTING.sub("&lt;", cell).replace("\n", "<br>"))
    text = re.sub(r"(?m)^#{1,6} +(?=[^\Wa-z])", "", text)
    return re.sub(r"(\*\*|__)([^*_]+)\1", r"\2", text) if column == "label" else text


def _losses(row: Row) -> list[str]:
    wording = (cell for key, cell in row.items() if key.startswith(("label", "hint")))
    found = {
        form.PIPED: any(map(REFERENCE.search, wording)),
        form.MEDIA: any(key.startswith(("media", "image", "audio", "video")) for key in row),
        form.ALL_OPTIONS: "choice_filter" in row,
        "lost its default answer": "type" in row and bool({"default", "calculation"} & {*row}),
    }
    return [loss for loss, applies in found.items() if applies]


def _give_exclusive(entry: Entry, constraint: ast.expr) -> None:
    """Try the constraint on some answers, to find the boxes that must be ticked alone."""

    def allowed(*boxes: Choice) -> Condition:
        return Evaluator(this=" ".join(box.key for box in boxes)).condition(constraint)

    answers = [[box] for box in entry.options]
    if entry.kind == "checklist" and len(entry.options) > 1:
        for box in entry.options:
            others = (other for other in entry.options if other is not box)
            box.exclusive = all(allowed(box, other) is False for other in others)
        free = [box for box in entry.options if not box.exclusive]
        answers += [*map(list, combinations(free, 2)), *filter(None, [free])]
    if not all(allowed(*answer) is True for answer in answers):
        entry.changes.append(form.RULE)


def _give_ends(entry: Entry, constraint: ast.expr, whole: bool) -> str:
    """Try the constraint around its own constants. A lone value, such as -99, means no answer."""

    def allowed(value: float) -> bool:
        return Evaluator(this=f"{value:.15g}").condition(constraint) is not False

    marks = sorted(numbers_in(constraint))
    spans = [(low, high) for low, high in pairwise(marks) if allowed((low + high) / 2)]
    if not spans or allowed(marks[0] - 1) or allowed(marks[-1] + 1):
        return form.UNBOUNDED
    low, high = spans[0][0], spans[-1][1]
    step = 1 if whole else form.finest_step(low, high, 0.01)
    low, high = low + step * (not allowed(low)), high - step * (not allowed(high))
    entry.kind, entry.ends, entry.step = "number", (low, high), step
    entry.codes = [f"{mark:.15g}" for mark in marks if allowed(mark) and not low <= mark <= high]
    tried = (Evaluator(this=f"{value:.15g}").condition(constraint) for value in entry.values)
    if not all(each is True for each in tried):
        entry.changes.append(form.RULE)
    entry.changes += [] if whole else [form.in_steps(step)]
    return ""


def _give_range(entry: Entry, low: float, high: float, step: float) -> str:
    if not (step > 0 and low < high):
        return form.UNBOUNDED
    entry.kind, entry.ends, entry.step = "number", (low, high), step
    if step == 1 and low % 1 == 0 and high - low < _LONGEST_SCALE:
        points = [f"{value:.0f}" for value in entry.values]
        entry.kind, entry.options = "scale", [Choice(each, each, {}) for each in points]
    return ""
