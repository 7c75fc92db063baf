"""Wording in a survey file's data, as it is shown and written in one language."""

from dataclasses import dataclass
from typing import Any

from client.surveyfile.editing import Data

WORDING = ("title", "description", "consent", "text", "hint")


@dataclass(frozen=True)
class Language:
    """`main` is the language of plain text, and `shown` the one that the form is in."""

    main: str
    shown: str

    @property
    def is_translation(self) -> bool:
        return self.shown != self.main

    def read(self, text: Any) -> str:
        """Wording that the main language lacks is shown as respondents would see it."""
        texts = self._by_tag(text)
        fallback = "" if self.is_translation else next(iter(texts.values()), "")
        return str(texts.get(self.shown, fallback))

    def written(self, text: Any, wording: str) -> Any:
        """The text with this wording, and its other languages as they are."""
        if wording == self.read(text):
            return text
        given = self._by_tag(text) | {self.shown: wording}
        texts = {tag: words for tag, words in given.items() if words}
        return texts if set(texts) - {self.main} else texts.get(self.main, "")

    def _by_tag(self, text: Any) -> Data:
        return text if isinstance(text, dict) else {self.main: text}


def option_table(option: Any) -> Data:
    return option if isinstance(option, dict) else {"id": option, "text": str(option)}


def tags(data: Data) -> list[str]:
    """Every language that some wording names."""
    texts = [*(table[key] for table, key in _wordings(data)), data.get("strings")]
    return list(dict.fromkeys(tag for text in texts if isinstance(text, dict) for tag in text))


def change_main_language(data: Data, old: str, new: str) -> None:
    """File the wording under the language that it is in.

    If there is a translation into `new`, that one takes the lead and the rest stays `old`.
    Otherwise the survey was in `new` all along, under the wrong tag.
    """
    if new == old:
        return
    strings = data.get("strings", {})
    translated = new in tags(data | {"strings": {}})
    if not translated and old in strings and new not in strings:
        strings[new] = strings.pop(old)
    for question in data.get("questions", []) if translated else ():
        for place, option in enumerate(question.get("options", [])):
            if isinstance(option, str):
                question["options"][place] = option_table(option)
    for table, key in _wordings(data):
        text = table[key]
        if not translated and isinstance(text, dict):
            table[key] = {new if tag == old else tag: words for tag, words in text.items()}
        elif translated and text and isinstance(text, str):
            table[key] = {old: text}


def translations_lag(old: Data, new: Data) -> bool:
    """Whether some wording was changed in the main language, and not in another."""
    main = new.get("language", "en")

    def pairs(data: Data) -> dict[tuple[str, str], Any]:
        texts = [text for table, key in _wordings(data) if isinstance(text := table[key], dict)]
        return {(tag, words): text.get(main) for text in texts for tag, words in text.items()}

    before = pairs(old)
    return any(before.get(pair) not in (None, now) for pair, now in pairs(new).items())


def _wordings(data: Data) -> list[tuple[Data, str]]:
    """Each table and key that holds wording."""
    questions, groups = data.get("questions", []), list(data.get("group_text", {}).values())
    rows = [row for each in questions for key in ("options", "items") for row in each.get(key, [])]
    tables = [data, *questions, *data.get("sections", []), *data.get("scores", [])]
    tables += [row for row in rows if isinstance(row, dict)]
    labels = [each.get("labels", {}) for each in (*questions, *groups)]
    return [
        *((table, key) for table in tables for key in WORDING if key in table),
        *((group, "name") for group in groups if "name" in group),
        *((table, key) for table in labels for key in table),
    ]
