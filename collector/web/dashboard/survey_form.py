"""The builder's form as a view of a survey's file.

A field shows one key, and writes it only when what was typed differs from what was shown. So the
file keeps all that the form does not show, and holds any mistake until a check names it.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import count, zip_longest
from typing import Any

import msgspec
from werkzeug.datastructures import MultiDict

from client import limits
from client.errors import Refusal
from client.surveyfile.editing import Data, put
from client.surveyfile.format import ONLY_FOR, Settings
from client.surveyfile.toml import parse
from collector.web.dashboard import options, translating, typed
from collector.web.dashboard.options import Stage
from collector.web.dashboard.translating import WORDING, Language
from collector.web.researcher.inputs import Aim
from estimator.planning.precision import aim_of

Form = MultiDict[str, str]

_SWITCHES = ("invite_only", "shared_device", "optional")
_COINS = ("truth", "yes")
_AIM = dict(zip(("prevalence", "margin"), aim_of(Settings()), strict=True))
_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("budget", "epsilon", "total_epsilon", "importance"), typed.number),
    **dict.fromkeys(("planned", "min_group"), typed.whole_number),
    **dict.fromkeys(("min", "max"), typed.bound),
    **dict.fromkeys(_AIM, typed.percent),
    **dict.fromkeys(_COINS, typed.share),
    **dict.fromkeys(_SWITCHES, bool),
    "assume": typed.shares,
    "id": typed.name,
    "experiment": partial(typed.name, between="-"),
    "language": typed.language,
}
_SURVEY = (
    *("title", "description", "consent", "id", "budget", "reason", "planned", "min_group", *_AIM),
    *("invite_only", "shared_device", "experiment", "charge_to", "completion_code"),
    "completion_url",
)
_QUESTION = (
    *("text", "hint", "id", "type", "optional", "epsilon", "total_epsilon", "importance"),
    "assume",
)


class _Question(msgspec.Struct):
    id: str = ""
    type: str = ""
    options: list[Any] = []
    coins: dict[str, Any] = {}


class _Linked(msgspec.Struct):
    questions: list[str]


class _Outline(msgspec.Struct):
    """As much as a file needs for the form to show it."""

    language: str = ""
    questions: list[_Question] = []
    groups: dict[str, list[Any]] = {}
    linked: list[_Linked] = []


@dataclass
class Draft:
    """A file's data, with wording shown and written in one `language` (by default its own)."""

    data: Data
    language: str = ""

    @classmethod
    def read(cls, source: str, language: str = "") -> "Draft":
        data = parse(source)
        try:
            outline = msgspec.convert(data, _Outline)
        except msgspec.ValidationError as error:
            raise Refusal(f"The form cannot show this file: {error}.") from None
        if len(outline.questions) > limits.QUESTIONS:
            raise Refusal(f"A survey has up to {limits.QUESTIONS} questions.")
        return cls(data, "" if language == data.get("language", "en") else language)

    @property
    def own_language(self) -> str:
        return str(self.data.get("language", "en"))

    @property
    def questions(self) -> list[Data]:
        return list(self.data.get("questions", []))

    @property
    def shown(self) -> Language:
        return Language(self.own_language, self.language or self.own_language)

    @property
    def main(self) -> Language:
        return Language(self.own_language, self.own_language)

    @property
    def languages(self) -> list[str]:
        tags = [self.own_language, *translating.tags(self.data), self.language]
        return [tag for tag in dict.fromkeys(tags) if tag]

    def show(self, table: Data, key: str) -> str:
        value = table.get(key, _AIM.get(key, ""))
        if key in WORDING:
            return self.shown.read(value)
        if key in _SWITCHES:
            return "on" if value is True else ""
        if key == "type":
            return str(value or "yes_no")
        if key in _AIM and isinstance(value, int | float) and 0 <= value <= 1e9:
            return f"{value * 100:.10g}"
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    def is_linked(self, question: Data) -> bool:
        return any(question.get("id") in each["questions"] for each in self.data.get("linked", []))

    def fill(self, form: Form, stage: Stage = "draft") -> None:
        """Take in what was typed."""
        for key in _SURVEY:
            self._write(self.data, key, form.get(key))
        if "group" in form:
            self._fill_groups(form.getlist("group"), form.getlist("labels"))
        renamed = {}
        for place, question in enumerate(self.questions):
            before = deepcopy(question)
            self._fill_question(question, form, f"q{place}.", stage)
            if self.show(question, "type") != self.show(before, "type"):
                _retype(question)
            own_coins = {"type", "epsilon", "coins"}
            unlinked = any(question.get(key) != before.get(key) for key in own_coins)
            renamed[before.get("id")] = None if unlinked else question.get("id")
        self._relink(renamed)
        # Last, because the wording was shown in the main language as it was.
        main = self.own_language
        self._write(self.data, "language", form.get("language"))
        translating.change_main_language(self.data, main, self.own_language)

    def check(self) -> None:
        """Refuse what the file's own checks would describe in terms that the form does not use."""
        try:
            msgspec.convert({key: self.data.get(key) for key in _AIM}, Aim)
        except msgspec.ValidationError:
            raise Refusal(
                "Expect from 0 to 100% yes, and a margin from 0.1 to 50 points."
            ) from None
        for question in filter(options.is_ranged, self.questions):
            if "options" in question and {"min", "max"} & question.keys():
                raise Refusal(
                    f"Question {question.get('id')!r}: a scale runs from a lower whole number to "
                    f"a higher one, with up to {limits.OPTIONS} points."
                )

    def add(self, kind: str) -> None:
        taken = {question.get("id") for question in self.questions}
        id = next(f"q{n}" for n in count(len(self.questions) + 1) if f"q{n}" not in taken)
        question = {"id": id, "text": ""} | ({} if kind == "yes_no" else {"type": kind})
        _retype(question)
        self.data["questions"] = [*self.questions, question]

    def move(self, place: int, step: int) -> None:
        questions = self.data["questions"]
        questions.insert(max(place + step, 0), questions.pop(place))

    def remove(self, place: int) -> None:
        self._relink({self.data["questions"].pop(place).get("id"): None})
        put(self.data, "questions", self.questions or None)

    def reset_coins(self) -> None:
        self.data.pop("linked", None)
        for question in self.questions:
            for key in ("coins", "epsilon", "total_epsilon"):
                question.pop(key, None)

    def ids(self) -> Iterator[str]:
        """Ever more ids that read like the title."""
        stem = "-".join(typed.words(self.main.read(self.data.get("title", "")))[:4])[:56]
        yield (stem := stem or "survey")
        yield from (f"{stem}-{number}" for number in count(2))

    def _write(self, table: Data, key: str, given: str | None) -> None:
        if given is None or typed.is_unchanged(given, self.show(table, key)):
            return
        value: Any = typed.lines(given).strip()
        if key in WORDING:
            value = self.shown.written(table.get(key, ""), value)
        elif key in _READERS:
            value = _READERS[key](value)
        needed = key in ("id", "title", "text")
        put(table, key, None if (value == "" or value is False) and not needed else value)

    def _fill_groups(self, names: list[str], labels: list[str]) -> None:
        old, groups = self.data.get("groups", {}), {}
        for called, given in zip_longest(map(str.strip, names), labels, fillvalue=""):
            name, listed = typed.name(called), typed.listed(given)
            if name or listed:
                # A name that is typed twice keeps both lists, for the check to object to.
                key = next(k for k in (name + "?" * n for n in count()) if k not in groups)
                same = key in old and listed == list(map(str, old[key]))
                groups[key] = old[key] if same else listed
        if groups != old:
            put(self.data, "groups", groups or None)

    def _fill_question(self, question: Data, form: Form, prefix: str, stage: Stage) -> None:
        is_scale = question.get("type") == "scale" and options.is_ranged(question)
        ends = options.ends(question) if is_scale else question
        for key in ("min", "max"):
            self._write(ends, key, form.get(prefix + key))
        if is_scale:
            start = f"{prefix}label."
            labels = {key.removeprefix(start): form[key] for key in form if key.startswith(start)}
            options.fill_scale(question, ends, labels, self.shown, stage)
        for key in _QUESTION:
            self._write(question, key, form.get(prefix + key))
        coins = dict(question.get("coins", {}))
        for key in _COINS:
            self._write(coins, key, form.get(prefix + key))
        if coins != question.get("coins", {}):
            put(question, "coins", coins or None)
        if rows := form.getlist(prefix + "option"):
            options.fill_options(question, rows, self.shown, stage)

    def _relink(self, renamed: dict[Any, Any]) -> None:
        """Follow changes of id into [[linked]], where None takes a question out."""
        for table in self.data.get("linked", []):
            ids = (renamed.get(id, id) for id in table["questions"])
            table["questions"] = [id for id in ids if id is not None]
            for key in table.keys() & {"steps", "sizes"}:
                moved = {renamed.get(id, id): number for id, number in table[key].items()}
                table[key] = {id: number for id, number in moved.items() if id is not None}
        linked = [table for table in self.data.get("linked", []) if len(table["questions"]) > 1]
        if linked != self.data.get("linked", []):
            put(self.data, "linked", linked or None)


def _retype(question: Data) -> None:
    """Drop the keys that a question's new type cannot have, and give it a range if it needs one."""
    kind = question.get("type", "yes_no")
    for key in ["assume", *(key for key, kinds in ONLY_FOR.items() if kind not in kinds)]:
        question.pop(key, None)
    if kind in ("scale", "number") and "options" not in question:
        question.setdefault("min", 1 if kind == "scale" else 0)
        question.setdefault("max", 5 if kind == "scale" else 10)
