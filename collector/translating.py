"""A spreadsheet of a survey's wording for a translator, and its way back into the file."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from client.errors import Refusal, check_type, names
from client.languages import interface_tag
from client.surveyfile.editing import Data, rewritten
from client.surveyfile.reading import parse_survey
from client.surveyfile.schema import check_text
from client.surveyfile.toml import parse
from client.surveyfile.translation import Wording, translatable
from client.surveyfile.wording import english

_WORKSHEET = "Translation"
_COLUMNS = ("key", "note", "original")
_NOTES = {
    "title": "The survey's title",
    "description": "Its introduction",
    "consent": "What people must agree to first",
    "sections": "A page's heading or introduction",
    "questions": "A question",
    "hint": "Help under the question",
    "options": "An answer",
    "labels": "A label",
    "items": "A row under the question above",
    "scores": "What a score measures",
    "group_text": "The name of a group",
}
_STRING = "A button or message of the page"


class _Row(NamedTuple):
    key: str
    note: str
    original: str
    translation: str
    put: Callable[[str], None]


class Translated(NamedTuple):
    """The survey file's new text, its new language, and the rows that were left out, in words."""

    source: str
    language: str
    warnings: list[str]


def translation_sheet(source: str, language: str) -> bytes:
    """A spreadsheet in which a translator fills in one column.

    Parameters
    ----------
    source : str
        The text of a survey file.
    language : str
        The tag of the language to translate into, such as "sw" or "pt-BR".

    Returns
    -------
    bytes
        An Excel workbook with a row for each text: its key, a note, the original, and any
        translation that the file has. If twocoin lacks the language, the page's own buttons and
        messages follow.
    """
    import xlsxwriter

    data, buffer = _checked(source, language), io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        sheet = book.add_worksheet(_WORKSHEET)
        text = {"text_wrap": True, "valign": "top", "num_format": "@"}
        for column, (width, colour) in enumerate([(30, "#666666")] * 2 + [(60, "#000000")] * 2):
            sheet.set_column(column, column, width, book.add_format(text | {"font_color": colour}))
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, [*_COLUMNS, language], book.add_format({"bold": True}))
        for row, each in enumerate(_rows(data, language), 1):
            for column, cell in enumerate(each[:4]):
                if cell:
                    sheet.write_string(row, column, cell)
    return buffer.getvalue()


def read_translation(source: str, path: str | Path, language: str | None = None) -> Translated:
    """Put a translator's sheet into a survey file. Its comments and its design stay.

    Parameters
    ----------
    source : str
        The text of the survey file.
    path : str or Path
        The sheet from `translation_sheet`, filled in and saved as a workbook or as CSV. An empty
        cell changes nothing.
    language : str, optional
        The language's tag. By default it is the heading of the translations' column.

    Returns
    -------
    Translated
        The new text as `source`, the `language`, and `warnings` about rows that were left out
        because the survey has changed since the sheet was written.
    """
    from estimator.files.table import read_table

    try:
        table = read_table(path, guess=False)
    except Refusal as refusal:
        if refusal.field != ("sheet",):
            raise
        table = read_table(path, sheet=_WORKSHEET, guess=False)  # The translator has added others.
    table = table.rename(columns=str.casefold)
    heading, language = _language_column(list(table.columns), language)
    data = _checked(source, language)
    given: dict[str, tuple[str, str]] = {}
    for key, original, text in table[["key", "original", heading]].itertuples(index=False):
        if text and given.setdefault(key, (original, text))[1] != text:
            raise Refusal(f"The sheet has two translations of {key[:70]!r}.")
    if not given:
        raise Refusal(f"The sheet's column {language!r} is empty. The translations go there.")
    for each in _rows(data, language):
        original, text = given.get(each.key, ("", ""))
        if text and original.split() == each.original.split():
            each.put(text.replace("\r\n", "\n"))
            del given[each.key]
    changed = f"Left out, as the survey no longer has the text that was translated: {names(given)}."
    translated = parse_survey(rewritten(source, data))
    return Translated(translated.source, language, [changed] if given else [])


def _language_column(headings: list[str], language: str | None) -> tuple[str, str]:
    """The heading of the translations, in lower case, and their language's tag."""
    others = [heading for heading in headings if heading not in _COLUMNS]
    if not (others and {"key", "original"} <= set(headings)):
        raise Refusal("This is no translator's sheet: its headings must be as they were written.")
    if language is None:
        first, *rest = others[0].split("-")
        cased = (part.title() if len(part) == 4 else part.upper() for part in rest)
        return others[0], "-".join([first, *cased])
    if language.casefold() not in others:
        raise Refusal(f"The sheet translates into {others[0]!r}, not {language!r}.")
    return language.casefold(), language


def _checked(source: str, language: str) -> Data:
    check_type(language, str, "language", "a tag such as 'sw'")
    check_text({language: ""}, "language")
    return parse(parse_survey(source).source)


def _rows(data: Data, language: str) -> Iterator[_Row]:
    """A survey that is written in `language` needs only the page's strings."""
    main, strings = data.get("language", "en"), data.get("strings", {})

    def put_text(wording: Wording, text: str) -> None:
        wording.put(wording.by_tag(main) | {language: text})

    def put_string(key: str, text: str) -> None:
        data.setdefault("strings", {}).setdefault(language, {})[key] = text

    for each in translatable(data):
        if language != main or main not in each.by_tag(main):
            keys = each.path[::2] if each.path[0] != "sections" else ["sections"]
            note = next(_NOTES[key] for key in reversed(keys) if key in _NOTES)
            given = each.by_tag(main).get(language, "")
            yield _Row(each.key, note, each.original(main), given, partial(put_text, each))
    reworded = strings.get(main, {}) if language != main else {}
    brought = strings.get(language, {})
    for key, text in english().items():
        if key in reworded or key in brought or not (interface_tag(language) or "." in key):
            note = "The language's name for itself" if key == "language" else _STRING
            note += ". Keep the words in braces as they are" if "{" in text else ""
            cells = f"strings.{key}", note, reworded.get(key, text), brought.get(key, "")
            yield _Row(*cells, partial(put_string, key))
