"""Every wording of a survey file, and what each of its languages lacks."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from babel import Locale
from msgspec import Struct

from client.errors import names
from client.languages import interface_tag, nearest_tag
from client.mistake import Mistake
from client.options import Text
from client.survey import Survey
from client.surveyfile.editing import Data
from client.surveyfile.format import SurveyEntry
from client.surveyfile.schema import keys
from client.surveyfile.wording import english

PROMISE = (
    *("promise", "promiseMixed", "promiseWeak", "promiseLittle", "control", "worst", "worstMixed"),
    *("how", "howMixed", "whoSees", "identifying", "innocent", "innocentAny", "truthful"),
    *("pictureYes", "pictureOption", "pictureNumber", "pictureScore", "protected", "direct"),
)
"""The interface's strings that tell a respondent how their answers are treated."""

CONSENT = ("consent", "agree", "decline")

Path = tuple[str, ...]


class Wording(NamedTuple):
    """One text in a file's data, which `put` replaces. An id that stands for a text counts too.

    Tables in a list appear in `path` by their ids, or else by their numbers.
    """

    path: Path
    text: Text
    put: Callable[[Text], None]

    @property
    def key(self) -> str:
        return ".".join(self.path)

    def by_tag(self, main: str) -> dict[str, str]:
        return self.text if isinstance(self.text, dict) else {main: self.text}

    def original(self, main: str) -> str:
        texts = self.by_tag(main)
        return str(texts.get(main, next(iter(texts.values()), "")))


class Gaps(NamedTuple):
    """What a language lacks: the keys of the survey's `wordings`, and the interface's `strings`."""

    language: str
    wordings: list[str]
    strings: list[str]
    blocking: bool
    """Whether its promise or its consent would be in another language."""

    def __str__(self) -> str:
        lacks = [f"{len(self.wordings):,} of the survey's texts ({names(self.wordings, 12)})"]
        lacks = lacks if self.wordings else []
        if self.strings:
            lacks.append(f"{len(self.strings):,} of the page's buttons and messages")
        said = f"{language_name(self.language)} lacks {', and '.join(lacks)}."
        if self.blocking:
            said += " Its promise or consent would be in another language, so it cannot be opened."
        return said


def language_name(tag: str) -> str:
    """
    >>> language_name("sw"), language_name("pt-BR"), language_name("qq")
    ('Swahili (sw)', 'Portuguese (pt-BR)', "Language 'qq'")
    """
    name = Locale("en").languages.get(tag.partition("-")[0])
    return f"{name} ({tag})" if name else f"Language {tag!r}"


def wordings(data: Data) -> list[Wording]:
    """All that respondents read in a file's data, but for its `strings`. It need not be valid."""
    found = [*_declared(data, SurveyEntry, ()), *_of_groups(data)]
    return [each for each in found if each.text and isinstance(each.text, str | dict)]


def _declared(table: Data, shape: type[Struct], path: Path) -> Iterator[Wording]:
    for name, key in keys(shape).items():
        value, here = table.get(name), (*path, name)
        if key.kind == "wording" and name in table:
            yield Wording(here, table[name], partial(table.__setitem__, name))
        elif name == "labels":
            for label, text in value.items() if isinstance(value, dict) else ():
                yield Wording((*here, label), text, partial(table[name].__setitem__, label))
        elif key.table and isinstance(value, list):
            for place, row in enumerate(value):
                if isinstance(row, dict):
                    yield from _declared(row, key.table, (*here, str(row.get("id", place + 1))))
                elif name == "options" and isinstance(row, str):
                    yield Wording(
                        (*here, row, "text"), row, partial(_put_option, value, place, row)
                    )


def _put_option(options: list[Any], place: int, id: str, text: Text) -> None:
    """An option that was plain text keeps that as its id."""
    options[place] = {"id": id, "text": text}


def _of_groups(data: Data) -> Iterator[Wording]:
    def put(path: Path, text: Text) -> None:
        table = data
        for name in path[:-1]:
            table = table.setdefault(name, {})
        table[path[-1]] = text

    for group, labels in data.get("groups", {}).items():
        given = data.get("group_text", {}).get(group, {})
        texts: dict[Path, Text] = {("name",): given.get("name", group)}
        texts |= {("labels", x): given.get("labels", {}).get(x, x) for x in map(str, labels)}
        for rest, text in texts.items():
            path = ("group_text", group, *rest)
            yield Wording(path, text, partial(put, path))


def translatable(data: Data) -> list[Wording]:
    """The wordings with letters in them. A figure reads the same in any language."""
    main = data.get("language", "en")
    return [each for each in wordings(data) if any(map(str.isalpha, each.original(main)))]


def languages(data: Data) -> list[str]:
    """The main language, then every other that some wording or string names."""
    main = data.get("language", "en")
    tags = (tag for each in wordings(data) for tag in each.by_tag(main))
    return list(dict.fromkeys([main, *tags, *data.get("strings", ())]))


def gaps(data: Data) -> list[Gaps]:
    """What is lacking, for each language of a file's data that lacks anything."""
    main, texts, found = data.get("language", "en"), translatable(data), []
    tags, own = languages(data), data.get("strings", {})
    blocked = _unfit(tags, main, data.get("consent", ""), own)
    for tag in tags:
        lacking = [each.key for each in texts if not nearest_tag([tag], list(each.by_tag(main)))]
        strings = _lacking_strings(tag, own)
        if lacking or strings:
            found.append(Gaps(tag, lacking, strings, tag in blocked))
    return found


def check_languages(survey: Survey, before: Survey | None = None) -> None:
    """Refuse to open a survey in a language whose promise or consent would be in another.

    `before` is the survey as it is open already, whose languages may stay as they are.
    """
    for tag, needed in _blocked(survey).items():
        if not (before and tag in _blocked(before)):
            lacking = "the page's promise and consent buttons" if needed else "the consent text"
            said = f"{language_name(tag)} lacks {lacking}, which would be in another language."
            how = f" Under [strings.{tag}], give {names(needed, 30)}." if needed else ""
            raise Mistake(
                f"Survey {survey.id!r} cannot be opened: {said}{how} `twocoin survey translate` "
                "writes all that a translator needs.",
                f"{said} Translate that, or remove the language.",
                field="strings" if needed else "consent",
            )


def _blocked(survey: Survey) -> dict[str, list[str]]:
    return _unfit(survey.languages, survey.language, survey.consent, survey.strings)


def _unfit(tags: list[str], main: str, consent: Text, strings: Any) -> dict[str, list[str]]:
    """The languages that lack the consent text or an essential string, with those strings."""
    essential = PROMISE + CONSENT if consent else PROMISE
    given = list(consent) if isinstance(consent, dict) else [main]
    needed = {tag: [k for k in _lacking_strings(tag, strings) if k in essential] for tag in tags}
    return {t: needed[t] for t in tags if needed[t] or (consent and not nearest_tag([t], given))}


def _lacking_strings(tag: str, strings: Any) -> list[str]:
    """Those that would be in English. The strings of `pt` also serve `pt-BR`."""
    if interface_tag(tag):
        return []
    given = {key for each in strings if f"{tag}-".startswith(f"{each}-") for key in strings[each]}
    return [key for key in english() if key not in given and "." not in key]
