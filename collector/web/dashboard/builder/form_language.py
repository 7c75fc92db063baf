"""Wording in a survey file's data, as it is shown and written in one language."""

from dataclasses import dataclass
from typing import Any

from client.surveyfile.editing import Data
from client.surveyfile.translation import wordings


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


def change_main_language(data: Data, old: str, new: str) -> None:
    """File the wording under the language that it is in.

    If there is a translation into `new`, that one takes the lead and the rest stays `old`.
    Otherwise the survey was in `new` all along, under the wrong tag.
    """
    if new == old:
        return
    strings, texts = data.get("strings", {}), wordings(data)
    translated = any(new in each.by_tag(old) for each in texts)
    if not translated and old in strings and new not in strings:
        strings[new] = strings.pop(old)
    for each in texts:
        if translated:
            each.put(each.by_tag(old))
        elif isinstance(each.text, dict):
            each.put({new if tag == old else tag: words for tag, words in each.text.items()})


def remove_language(data: Data, language: Language) -> None:
    for each in wordings(data):
        if language.read(each.text):
            each.put(language.written(each.text, ""))
    data.get("strings", {}).pop(language.shown, None)


def translations_lag(old: Data, new: Data) -> bool:
    """Whether some wording was changed in the main language, and not in another."""
    main = new.get("language", "en")

    def originals(data: Data) -> dict[tuple[str, str], str | None]:
        texts = [each.by_tag(main) for each in wordings(data)]
        return {pair: text.get(main) for text in texts for pair in text.items()}

    before = originals(old)
    return any(before.get(pair) not in (None, now) for pair, now in originals(new).items())
