"""The builder's form as a view of a survey's file.

A field shows one key, and writes it only when what was typed differs from what was shown. So the
file keeps all that the form does not show, and holds any mistake until a check names it.
"""

import re
import unicodedata
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import count, zip_longest
from typing import Any

import msgspec
from werkzeug.datastructures import MultiDict

from client import limits
from client.errors import Refusal
from client.file_format import ONLY_FOR
from client.toml_editing import Data, put
from client.toml_file import parse

Form = MultiDict[str, str]

_WORDING = ("title", "description", "consent", "text", "hint")
_NUMBERS = ("budget", "planned", "min", "max", "epsilon", "total_epsilon", "importance", "assume")
_SWITCHES = ("invite_only", "shared_device", "optional")
_COINS = ("truth", "yes")
_SURVEY = (
    *("title", "description", "consent", "id", "budget", "reason", "planned"),
    *("invite_only", "shared_device", "experiment", "charge_to", "completion_code"),
    "completion_url",
)
_QUESTION = (
    *("text", "hint", "id", "type", "optional", "min", "max", "epsilon", "total_epsilon"),
    *("importance", "assume"),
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
    def languages(self) -> list[str]:
        tables = [self.data, *self.questions]
        tables += [option_table(o) for q in self.questions for o in q.get("options", [])]
        texts = [table.get(key) for table in tables for key in _WORDING]
        tags = [tag for text in texts if isinstance(text, dict) for tag in text]
        return [tag for tag in dict.fromkeys([self.own_language, *tags, self.language]) if tag]

    def show(self, table: Data, key: str, language: str | None = None) -> str:
        value = table.get(key, "")
        if key in _WORDING:
            tag = (self.language if language is None else language) or self.own_language
            value = self._translations(value).get(tag, "")
        if key in _SWITCHES:
            return "on" if value is True else ""
        if key == "type":
            return str(value or "yes_no")
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    def is_linked(self, question: Data) -> bool:
        return any(question.get("id") in each["questions"] for each in self.data.get("linked", []))

    def fill(self, form: Form, *, keep_ids: bool) -> None:
        """Take in what was typed. With `keep_ids`, rewording an option leaves its id as it is."""
        for key in _SURVEY:
            self._write(self.data, key, form.get(key))
        if "group" in form:
            self._fill_groups(form.getlist("group"), form.getlist("labels"))
        renamed = {}
        for place, question in enumerate(self.questions):
            before = deepcopy(question)
            self._fill_question(question, form, f"q{place}.", keep_ids)
            if self.show(question, "type") != self.show(before, "type"):
                _retype(question)
            own_coins = {"type", "epsilon", "coins"}
            unlinked = any(question.get(key) != before.get(key) for key in own_coins)
            renamed[before.get("id")] = None if unlinked else question.get("id")
        self._relink(renamed)
        # Last, because the wording was shown in the main language as it was.
        self._write(self.data, "language", form.get("language"))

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

    def name_after_title(self) -> None:
        """Give a survey that has no id yet one that reads like its title."""
        if not self.data.get("id"):
            words = re.findall(r"[a-z0-9]+", unaccented(self.show(self.data, "title", "")).lower())
            self.data["id"] = "-".join(words[:4])[:64] or "survey"

    def _translations(self, text: Any) -> Data:
        return text if isinstance(text, dict) else {self.own_language: text}

    def _write(self, table: Data, key: str, typed: str | None) -> None:
        if typed is None or _is_unchanged(typed, self.show(table, key)):
            return
        value: Any = lines(typed).strip()
        if key in _WORDING:
            value = self._reworded(table.get(key, ""), value)
        elif key in _SWITCHES:
            value = bool(value)
        elif key == "assume" and "," in value:
            value = [_number(share) for share in value.split(",")]
        elif key in _NUMBERS or key in _COINS:
            value = _number(value)
        needed = key in ("id", "title", "text")
        put(table, key, None if (value == "" or value is False) and not needed else value)

    def _reworded(self, text: Any, wording: str) -> Any:
        given = self._translations(text) | {self.language or self.own_language: wording}
        texts = {tag: words for tag, words in given.items() if words}
        return texts if set(texts) - {self.own_language} else texts.get(self.own_language, "")

    def _fill_groups(self, names: list[str], labels: list[str]) -> None:
        old, groups = self.data.get("groups", {}), {}
        for name, typed in zip_longest(map(str.strip, names), labels, fillvalue=""):
            listed = [label.strip() for label in lines(typed).split("\n") if label.strip()]
            if name or listed:
                # A name that is typed twice keeps both lists, for the check to object to.
                key = next(k for k in (name + "?" * n for n in count()) if k not in groups)
                same = key in old and listed == list(map(str, old[key]))
                groups[key] = old[key] if same else listed
        if groups != old:
            put(self.data, "groups", groups or None)

    def _fill_question(self, question: Data, form: Form, prefix: str, keep_ids: bool) -> None:
        for key in _QUESTION:
            self._write(question, key, form.get(prefix + key))
        coins = dict(question.get("coins", {}))
        for key in _COINS:
            self._write(coins, key, form.get(prefix + key))
        if coins != question.get("coins", {}):
            put(question, "coins", coins or None)
        if typed := form.getlist(prefix + "option"):
            pairs = zip_longest(question.get("options", []), typed)
            options = [o for pair in pairs for o in self._options(*pair, keep_ids=keep_ids)]
            put(question, "options", options or None)

    def _options(self, old: Any, typed: str | None, *, keep_ids: bool) -> list[Any]:
        """What one option becomes: itself, none if it was emptied, or one for each line."""
        table = deepcopy(option_table(old))
        if old is not None and (typed is None or _is_unchanged(typed, self.show(table, "text"))):
            return [old]
        listed = [line.strip() for line in lines(typed or "").split("\n") if line.strip()]
        if old is None or not (self.language or (listed and (keep_ids or isinstance(old, dict)))):
            return listed
        self._write(table, "text", listed[0] if listed else "")
        return [table] if self.language else [table, *listed[1:]]

    def _relink(self, renamed: dict[Any, Any]) -> None:
        """Follow changes of id into [[linked]], where None takes a question out."""
        for table in self.data.get("linked", []):
            ids = (renamed.get(id, id) for id in table["questions"])
            table["questions"] = [id for id in ids if id is not None]
        linked = [table for table in self.data.get("linked", []) if len(table["questions"]) > 1]
        if linked != self.data.get("linked", []):
            put(self.data, "linked", linked or None)


def option_table(option: Any) -> Data:
    return option if isinstance(option, dict) else {"id": option, "text": str(option)}


def lines(typed: str) -> str:
    """Browsers send every line break as CRLF."""
    return typed.replace("\r\n", "\n")


def unaccented(text: str) -> str:
    return unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()


def _is_unchanged(typed: str, shown: str) -> bool:
    """A one-line field drops the line breaks of what it is given."""
    return lines(typed).strip() in (lines(shown).strip(), re.sub("[\r\n]", "", shown).strip())


def _number(typed: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(typed)
    return typed.strip()


def _retype(question: Data) -> None:
    """Drop the keys that a question's new type cannot have, and give it a range if it needs one."""
    kind = question.get("type", "yes_no")
    for key in ["assume", *(key for key, kinds in ONLY_FOR.items() if kind not in kinds)]:
        question.pop(key, None)
    if kind in ("scale", "number") and "options" not in question:
        question.setdefault("min", 1 if kind == "scale" else 0)
        question.setdefault("max", 5 if kind == "scale" else 10)
