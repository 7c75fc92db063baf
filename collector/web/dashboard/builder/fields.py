"""One field of the form and one key of the file.

A field writes its key only when what was typed differs from what was shown. So the file keeps all
that the form does not show, and holds any mistake until a check names it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from werkzeug.datastructures import MultiDict

from client.surveyfile.editing import Data, put
from client.surveyfile.format import Settings
from collector.web.dashboard import typed
from collector.web.dashboard.builder.translating import WORDING, Language
from estimator.planning.population import aim_of

_SWITCHES = ("invite_only", "shared_device", "optional", "direct", "shuffle")
_AIM = dict(zip(("prevalence", "margin"), aim_of(Settings()), strict=True))
_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("budget", "answer_epsilon", "epsilon", "total_epsilon"), typed.number),
    **dict.fromkeys(("importance", "trim"), typed.number),
    **dict.fromkeys(("planned", "min_group", "fpc"), typed.whole_number),
    **dict.fromkeys(("min", "max", "step", "at_least"), typed.bound),
    **dict.fromkeys(_AIM, typed.percent),
    **dict.fromkeys(("truth", "yes"), typed.share),
    **dict.fromkeys(_SWITCHES, bool),
    "experiment": partial(typed.name, between="-"),
    "assume": typed.shares,
    "id": typed.name,
    "language": typed.language,
}


def shown(table: Data, key: str, language: Language) -> str:
    value = table.get(key, _AIM.get(key, ""))
    if key in WORDING:
        return language.read(value)
    if key in _SWITCHES:
        return "on" if value is True else ""
    if key in _AIM and isinstance(value, int | float) and 0 <= value <= 1e9:
        return f"{value * 100:.10g}"
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class Fields:
    """The fields that were sent whose names start with `prefix`."""

    form: MultiDict[str, str]
    language: Language
    prefix: str = ""

    def under(self, name: str) -> "Fields":
        return replace(self, prefix=f"{self.prefix}{name}.")

    def get(self, name: str) -> str | None:
        return self.form.get(self.prefix + name)

    def rows(self, name: str) -> list[str]:
        return self.form.getlist(self.prefix + name)

    def changed(self, name: str, before: str) -> str | None:
        """What was typed, unless the field was not sent or still holds what it showed."""
        given = self.get(name)
        if given is None or typed.is_unchanged(given, before):
            return None
        return typed.lines(given).strip()

    def write(self, table: Data, *keys: str) -> None:
        """An emptied field takes its key out."""
        for key in keys:
            value: Any = self.changed(key, shown(table, key, self.language))
            if value is None:
                continue
            if key in WORDING:
                value = self.language.written(table.get(key, ""), value)
            elif key in _READERS:
                value = _READERS[key](value)
            put(table, key, None if value == "" or value is False else value)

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
