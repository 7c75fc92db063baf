"""Showing a declared key in a field of the form, and reading it back.

A field writes its key only when what was typed differs from what was shown. So the file keeps all
that the form does not show, and holds any mistake until a check names it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from msgspec import Struct
from werkzeug.datastructures import MultiDict

from client.surveyfile.editing import Data, put
from client.surveyfile.schema import Control, Key, keys
from collector.web.dashboard import typed
from collector.web.dashboard.builder.form_language import Language

_READERS: dict[Control | None, Callable[[str], Any]] = {
    "switch": bool,
    "name": typed.name,
    "language": typed.language,
    "number": typed.number,
    "whole": typed.whole_number,
    "amount": typed.amount,
    "percent": typed.percent,
    "share": typed.share,
    "shares": typed.shares,
}


def shown(key: Key, value: Any, language: Language) -> str:
    """A key's value as its field holds it."""
    if key.kind == "wording":
        return language.read(value)
    if key.kind == "switch":
        return "on" if value is True else ""
    if key.kind == "percent" and isinstance(number := typed.number(str(value)), int | float):
        return f"{min(number, 1e9) * 100:.10g}"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def applies(key: Key, question: Data) -> bool:
    """Whether this question, as it now is, has a use for the key."""
    if key.name == "step" and not question.get("direct"):
        return False
    is_listed = question.get("type") == "scale" and "options" in question
    return key.applies(question) and not (is_listed and key.name in ("min", "max", "labels"))


@dataclass(frozen=True)
class Fields:
    """The fields that were sent whose names start with `prefix`."""

    form: MultiDict[str, str]
    language: Language
    prefix: str = ""

    def under(self, name: str) -> "Fields":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def rows(self, name: str) -> list[str]:
        return self.form.getlist(self.prefix + name)

    def changed(self, name: str, before: str) -> str | None:
        """What was typed, unless the field was not sent or still holds what it showed."""
        given = self.form.get(self.prefix + name)
        if given is None or typed.is_unchanged(given, before):
            return None
        return typed.lines(given).strip()

    def write(self, table: Data, shape: type[Struct], *also: str) -> None:
        """Write each key that has a panel, and `also` these. An emptied field takes its key out."""
        for name, key in keys(shape).items():
            before = table.get(name, "")
            given = self.changed(name, shown(key, before, self.language))
            if given is None or not (key.panel or name in also):
                continue
            if key.kind == "wording":
                value = self.language.written(before, given)
            else:
                value = _READERS.get(key.kind, str)(given)
            put(table, name, None if value == "" or value is False else value)

    def write_text(self, texts: Data, key: str, name: str, default: str = "") -> None:
        """Wording under any key. While there is none, the main language has the `default`."""
        text = texts.get(key, default)
        if (given := self.changed(name, self.language.read(text))) is not None:
            text = self.language.written(text, given)
            put(texts, key, None if text in ("", default) else text)


def keep(table: Data, key: str, value: Any) -> None:
    """Put a table or list that may be empty, and leave an empty one in the file as it is."""
    if value or table.get(key):
        put(table, key, value or None)
