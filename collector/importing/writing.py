"""Writing a form as a survey file, once it is known which of its questions are sensitive."""

import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Any

from client import limits
from client.errors import Refusal, nearest
from client.options import as_number, is_non_answer
from client.question import NOT_ASKED, SKIP, Text
from client.surveyfile.editing import Data, rewritten
from client.surveyfile.reading import parse_survey
from collector.importing.bands import bands
from collector.importing.branching import kept_rule, plain_number, show_if
from collector.importing.form import Choice, Entry, Form, Words, names_in, parts_of, tests_in
from collector.importing.naming import Names, slug
from collector.importing.rules import Rule, Rules

_DECLINING = re.compile(r"(?i)(i )?(would |'d )?(prefer|rather) not (to )?(say|answer|disclose)\.?")
_WIDER = "is asked of more people than in the source, as twocoin cannot keep all of its condition"
_EVERYONE = "is asked of everyone, as twocoin cannot keep its condition"


@dataclass(frozen=True)
class Imported:
    """A survey file's text, the ids of its questions, and notes on all that was not kept."""

    source: str
    protected: list[str]
    direct: list[str]
    notes: list[str]


def import_form(form: Form, protect: Collection[str]) -> Imported:
    """Write the survey file of a questionnaire that `read_form` has read.

    Parameters
    ----------
    form
        The questionnaire.
    protect
        The sensitive questions, or grids, by their names. Whatever depends on one of them is
        protected too, and every other question is direct.

    Returns
    -------
    Imported
        The file's `source`, the ids that are `protected` and `direct`, and `notes` for the user.
    """
    writer = _Writer(form, _protected(form, protect))
    for entry in form.entries:
        writer.add(entry)
    protected = [id for id, question in writer.questions.items() if "direct" not in question]
    if not protected:
        raise Refusal(
            " ".join(["None of the questions to protect can be imported.", *writer.notes()])
        )
    for entry in form.questions:
        if entry.id in protected and not _names(entry) & {*protect}:
            writer.note(entry, "is protected too, as it depends on a protected question")
    source = rewritten("", writer.data()).lstrip()
    parse_survey(source)
    direct = [id for id in writer.questions if id not in protected]
    return Imported(source, protected, direct, writer.notes())


def _names(entry: Entry) -> set[str]:
    return {entry.name, entry.id, entry.copy_of, entry.grid.name if entry.grid else ""} - {""}


def _protected(form: Form, protect: Collection[str]) -> set[Entry]:
    """Those named, and all that depend on them, even through what is not imported."""
    known = dict.fromkeys(name for entry in form.entries for name in sorted(_names(entry)))
    for name in protect:
        if name not in known:
            problem = f"There is no question {name!r:.70}. {nearest(name, known)}"
            raise Refusal(problem, field="protect")
    if not protect:
        raise Refusal("Name at least one sensitive question.", field="protect")
    users: dict[str, list[Entry]] = {}
    for entry in form.entries:
        for key in entry.uses | names_in(entry.shown):
            users.setdefault(key, []).append(entry)
    found, waiting = set[Entry](), [each for each in form.entries if _names(each) & {*protect}]
    while waiting:
        found.add(entry := waiting.pop())
        waiting += [user for key in entry.keys for user in users.pop(key, [])]
    return found


@dataclass
class _Page:
    """`notes` come before the `questions`. Unless it is `separate`, it may join the one before."""

    title: Words
    separate: bool
    notes: list[tuple[Entry, Rule, bool]] = field(default_factory=list)
    questions: list[Entry] = field(default_factory=list)


class _Writer:
    def __init__(self, form: Form, protected: set[Entry]) -> None:
        self._form, self._protected, self._rules = form, protected, Rules()
        self._protected_ids = {entry.id for entry in protected}
        self._pages, self._strings = [_Page({}, separate=True)], dict[str, dict[str, str]]()
        self._notes: dict[tuple[str, str], dict[str, None]] = {}
        self._tests, self._cells = tests_in(entry.shown for entry in form.entries), 0
        self.questions: dict[str, Data] = {}

    def note(self, entry: Entry, change: str, kind: str = "Changed") -> None:
        self._notes.setdefault((kind, change), {})[entry.id or entry.copy_of or entry.name] = None

    def notes(self) -> list[str]:
        """What was left out comes first. Entries with the same fate share a line."""
        lines = sorted(self._notes.items(), key=lambda line: line[0][0] != "Left out")
        worded = (
            f"{kind}: {', '.join(ids)}. {'Each' if len(ids) > 1 else 'It'} {change}."
            for (kind, change), ids in lines
        )
        return [*worded, *self._form.notes]

    def add(self, entry: Entry) -> None:
        page = self._pages[-1]
        if entry.kind == "page":
            self._pages.append(_Page(entry.text, separate=True))
        elif entry.kind == "hidden":
            self.note(
                entry, "is a calculation or metadata, which twocoin does not keep", "Left out"
            )
        elif entry.left_out:
            self.note(entry, entry.left_out, "Left out")
        elif entry.kind == "note":
            if page.questions:
                self._pages.append(page := _Page(page.title, separate=False))
            page.notes.append((entry, *self._rules.resolve(entry.shown)))
        elif reason := self._add_question(entry):
            self.note(entry, reason, "Left out")
        else:
            page.questions.append(entry)

    def _add_question(self, entry: Entry) -> str:
        """The reason why it cannot be imported after all, if there is one."""
        direct = entry not in self._protected
        if len(self.questions) == limits.QUESTIONS:
            return f"is past the limit of {limits.QUESTIONS} questions"
        if self._cells + limits.FACES > limits.CELLS:
            return f"is past the limit of {limits.CELLS:,} options in all"
        rule, exact = kept_rule(self._rules, entry.shown, self._protected_ids)
        if not rule:
            return "is shown to nobody in the source"
        question, answers = self._answers(entry, direct)
        declines = any(
            _DECLINING.fullmatch(text) for o in entry.options for text in o.text.values()
        )
        blanks = entry.codes + ([] if entry.required and exact else [""])
        if blanks and not declines:
            question["optional"] = True
            answers |= {} if entry.kind == "checklist" else {SKIP: blanks}
        if direct:
            question["direct"] = True
        if rule != [{}]:
            first, *others = self._show_if(entry, rule)
            question["show_if"] = [first, *others] if others else first
        changes = entry.changes + ([] if exact else [_EVERYONE if rule == [{}] else _WIDER])
        if entry.codes:
            changes.append("offers “prefer not to say” in place of its codes for no answer")
        if blanks and declines:
            changes.append("must be answered, as it has its own option for declining")
        for change in changes:
            self.note(entry, change)
        self.questions[entry.id] = question
        self._cells += len(answers) + 2
        self._rules.add(replace(entry, kind=question.get("type", "choice")), answers, rule)
        return ""

    def _show_if(self, entry: Entry, rule: Rule) -> list[Data]:
        """Declining a protected gate cannot lead anywhere of its own: for yes/no it is a no."""
        alternatives = show_if(self._rules, rule)
        for id, test in alternatives[0].items():
            if id in self._protected_ids and SKIP in self._rules.gates[id].answers:
                listed = [test] if isinstance(test, str) else test
                yes_no = "type" not in self.questions[id]
                kept = [each for each in listed if each != SKIP]
                if (SKIP in listed) != (yes_no and "no" in kept):
                    self.note(entry, f"treats those who decline {id} differently from the source")
                return [{id: kept if kept[1:] else kept[0]}]
        return alternatives

    def _answers(self, entry: Entry, direct: bool) -> tuple[Data, dict[str, list[str]]]:
        """The keys that say what may be answered; and for each answer, the source's own."""
        if entry.kind == "number" and direct and not entry.values[1:]:
            self.note(entry, f"is asked in bands, as it has over {limits.OPTIONS} values")
            found = bands(entry, (each for each in self._tests if each.name == entry.keys[0]))
            listed = [{"id": id, "text": " – ".join(ends)} for id, ends in found.items()]
            return {"type": "choice", "options": listed}, found
        if entry.kind == "number":
            low, high = (entry.values[0], entry.values[-1]) if direct else entry.ends
            keys = {"type": "number", "min": plain_number(low), "max": plain_number(high)}
            keys |= {"step": plain_number(entry.step)} if direct and entry.step != 1 else {}
            return keys, {f"{v:.15g}": [f"{v:.15g}"] for v in entry.values or entry.ends}
        if pair := self._yes_and_no(entry):
            if [option.name for option in pair] != ["yes", "no"]:
                self.note(entry, "records yes and no in place of the source's codes")
            return {}, {"yes": [pair[0].key], "no": [pair[1].key]}
        ids = Names([SKIP, NOT_ASKED, "mean"])
        options = {
            ids.new(" ".join(each.name.split())[:190] or "_"): each for each in entry.options
        }
        if any(id != each.name for id, each in options.items()):
            self.note(entry, "has an option with a new name, as its own was taken")
        missing = [
            id for id, o in options.items() if o.missing or any(map(is_non_answer, o.text.values()))
        ]
        ordered = _is_scale([as_number(id) for id in options if id not in missing])
        kind = "choice" if entry.kind == "scale" and not ordered else entry.kind
        written = []
        for id, option in options.items():
            marks = {
                "missing": kind == "scale" and id in missing,
                "last": entry.shuffle and kind != "scale" and option.last,
                "exclusive": kind == "checklist" and option.exclusive,
            }
            text = self._text(option.text) or id
            written.append({"id": id, "text": text} | {key: True for key in marks if marks[key]})
        keys = {"type": kind, "options": written}
        keys |= {"shuffle": True} if entry.shuffle and kind != "scale" else {}
        return keys, {id: [option.key] for id, option in options.items()}

    def _yes_and_no(self, entry: Entry) -> list[Choice]:
        """Its options for yes and no, if it has no other. The page takes their translations."""
        if entry.kind == "checklist" or len(entry.options) != 2:
            return []
        for yes, no in entry.options, entry.options[::-1]:
            words = {tag: {"yes": yes.text[tag], "no": no.text.get(tag, "")} for tag in yes.text}
            english = [
                t for t, w in words.items() if [*map(str.lower, w.values())] == ["yes", "no"]
            ]
            named = (yes.name.lower(), no.name.lower()) == ("yes", "no")
            own = {tag: pair for tag, pair in words.items() if tag not in english}
            fits = all(
                not tag.startswith("en")
                and all(0 < len(word.split()) < 3 and "{" not in word for word in pair.values())
                and self._strings.get(tag, pair) == pair
                for tag, pair in own.items()
            )
            if (english or named) and fits:
                self._strings |= own
                return [yes, no]
        return []

    def _text(self, *parts: Words, joint: str = " ") -> Text:
        """The parts, one after another in each language. A plain text is in the default one."""
        language, given = self._form.language, [each for each in parts if each]
        tags = dict.fromkeys(tag for each in given for tag in each)
        texts = {
            tag: joint.join(p.get(tag) or p.get(language) or next(iter(p.values())) for p in given)
            for tag in tags
        }
        return texts if texts.keys() - {language} else texts.get(language, "")

    def data(self) -> Data:
        sections, questions = list[Data](), list[Data]()
        ids = Names([*self.questions])
        for page in self._pages:
            own, text = list(self._grouped(page, ids)), self._introduction(page)
            questions += own
            if sections and not (page.separate or text):
                sections[-1]["questions"] += [each["id"] for each in own]
            elif own or text:
                wording = _filled({"title": self._text(page.title), "text": text})
                sections.append(wording | {"questions": [each["id"] for each in own]})
        form = self._form
        top = {"id": slug(form.name).lower() or "imported", "title": form.title.strip() or "Survey"}
        top |= _filled({"language": form.language, "strings": self._strings})
        return top | {"sections": sections, "questions": questions}

    def _introduction(self, page: _Page) -> Text:
        """A note that only some see stays if the page is shown to none but them."""
        kept = []
        asked = [term for each in page.questions for term in self._rules.gates[each.id].shown]
        for entry, rule, exact in page.notes:
            inherited = page.questions and all(
                {*parts_of(entry.shown)} <= {*parts_of(each.shown)} for each in page.questions
            )
            if not (inherited or (exact and self._rules.covers(rule, asked or [{}]))):
                self.note(entry, "is a note that only some people see", "Left out")
                continue
            kept += [entry.text, entry.hint]
            for change in entry.changes:
                self.note(entry, change)
        return self._text(*kept, joint="\n\n")

    def _grouped(self, page: _Page, ids: Names) -> Iterator[Data]:
        """Neighbours from one grid stay a grid for as long as they are alike."""
        for (grid, keys), run in groupby(page.questions, lambda e: (e.grid, self.questions[e.id])):
            entries = list(run)
            if grid and entries[1:] and keys.get("type") not in ("checklist", "number"):
                whole = replace(entries[0], id=ids.new(slug(grid.name) or "grid"))
                items = [self._wording(each) for each in entries]
                yield (
                    self._wording(replace(whole, text=grid.text, hint=grid.hint))
                    | keys
                    | {"items": items}
                )
            else:
                stem = [grid.text, grid.hint] if grid else []
                yield from (self._wording(each, *stem) | keys for each in entries)

    def _wording(self, entry: Entry, stem: Words | None = None, hint: Words | None = None) -> Data:
        text = self._text(stem or {}, entry.text, joint=" – ")
        if not text:
            self.note(entry, "has no wording, so it shows its name")
        wording = {"text": text or entry.id, "hint": self._text(hint or {}, entry.hint)}
        return {"id": entry.id} | _filled(wording)


def _is_scale(points: list[float]) -> bool:
    """Ids give a mean only if they are evenly spaced numbers, or all words, which count from 1."""
    steps = {round(other - one, 9) for one, other in pairwise(points)}
    if any(map(math.isnan, points)):
        return len(points) > 1 and all(map(math.isnan, points))
    return len(steps) == 1 and steps != {0}


def _filled(table: dict[str, Any]) -> Data:
    return {key: value for key, value in table.items() if value}
