"""Editing options and a grid's items, so that ids and translations stay with what they mean."""

from collections.abc import Iterator
from itertools import count, zip_longest
from typing import Any, Literal

from msgspec import Struct

from client import limits
from client.surveyfile.editing import Data, put
from client.surveyfile.format import ItemEntry, OptionEntry
from client.surveyfile.schema import Key, keys
from collector.store.spelling import is_respelled, origins
from collector.web.dashboard import typed
from collector.web.dashboard.builder.fields import Fields, keep
from collector.web.dashboard.builder.form_language import Language, option_table

Stage = Literal["draft", "asked", "answered"]
"""Once a survey is asked, a corrected option keeps its id. Once it is answered, every one does."""

_POINTS_SHOWN = 11


def fill_options(question: Data, fields: Fields, stage: Stage) -> dict[str, str | None]:
    """Gives the new id of each option that there was, or None where it is gone."""
    old, language = question.get("options", []), fields.language
    scores = _further_scores(question)
    options: list[Any] = []
    sources = []
    for wording, was, home in _retyped(old, fields.rows("options"), language, stage):
        option: Any = {"id": next(scores), "text": wording} if scores and was is None else wording
        if was is not None:
            option = _reworded(old[was], wording, language)
            if option != old[was] and _id_follows(question, old[was], wording, language, stage):
                option = option | {"id": wording}
                option = wording if option == option_table(wording) else option
        sources.append(was)
        options.append(_marked(option, OptionEntry, old, home, fields.under("options")))
    _rearrange(question, options, sources)
    kept = dict(zip(sources, map(_id, options), strict=True))
    return {_id(option): kept.get(was) for was, option in enumerate(old)}


def fill_items(grid: Data, fields: Fields, stage: Stage, taken: set[str]) -> None:
    old, language = grid["items"], fields.language
    ids = (id for number in count(1) if (id := f"{grid.get('id')}_{number}") not in taken)
    grid["items"] = []
    for wording, was, home in _retyped(old, fields.rows("items"), language, stage):
        item = {"id": next(ids)} if was is None else old[was]
        item = _reworded(item, wording, language)
        grid["items"].append(_marked(item, ItemEntry, old, home, fields.under("items")))


def row_switches(shape: type[Struct], question: Data) -> list[Key]:
    """The ticks that stand beside each option or item of this question."""
    matters = {"missing": question.get("type") == "scale", "last": question.get("shuffle")}
    switches = (key for key in keys(shape).values() if key.kind == "switch")
    return [key for key in switches if key.applies(question) and matters.get(key.name, True)]


def as_options(scale: Data) -> None:
    """List a scale's points as options, which can be added to and marked one by one."""
    labels = scale.get("labels", {})
    scale["options"] = [{"id": n, "text": labels.get(str(n), str(n))} for n in points(scale)]


def move_row(question: Data, key: str, place: int, step: int) -> int:
    """The new place of an option or an item. At either end it stays."""
    old = question.get(key, [])
    if not (0 <= place < len(old) and 0 <= place + step < len(old)):
        return place
    order: list[Any] = list(range(len(old)))
    order.insert(place + step, order.pop(place))
    if key == "options":
        _rearrange(question, [old[was] for was in order], order)
    else:
        question[key] = [old[was] for was in order]
    return place + step


def points(scale: Data) -> range:
    """From its lowest number to its highest, if those make a scale."""
    low, high = scale.get("min"), scale.get("max")
    if not (isinstance(low, int | float) and isinstance(high, int | float)) or low % 1 or high % 1:
        return range(0)
    return range(int(low), int(high) + 1) if low < high < low + limits.OPTIONS else range(0)


def labelled_points(scale: Data) -> list[str]:
    """The points that the form offers to label: on a long scale, its ends and any with a label."""
    every, labels = list(map(str, points(scale))), scale.get("labels", {})
    if len(every) <= _POINTS_SHOWN:
        return every or list(labels)
    return [point for point in every if point in (every[0], every[-1], *labels)]


def fill_labels(scale: Data, fields: Fields, stage: Stage) -> None:
    """A label that is typed at another point takes its translations along."""
    old, language = scale.get("labels", {}), fields.language
    can_move = not language.is_translation and stage != "answered"
    moving = {language.read(text): text for text in old.values() if can_move}
    labels = {}
    for point in list(map(str, points(scale))) or old:
        text = old.get(point, "")
        given = fields.changed(f"label.{point}", language.read(text))
        if given or (given == "" and language.is_translation):
            text = language.written(moving.get(given, text), given)
        if text and (given != "" or language.is_translation):
            labels[point] = text
    keep(scale, "labels", labels)


def _retyped(
    old: list[Any], rows: list[str], language: Language, stage: Stage
) -> list[tuple[str, int | None, int | None]]:
    """Each wording, its old place and its row. An empty row removes one; a new line adds one."""
    shown = [language.read(option_table(each).get("text", "")) for each in old]
    typed_rows = [_row(before, row) for before, row in zip_longest(shown, rows)]
    if language.is_translation:
        return [(" ".join(row), place, place) for place, row in enumerate(typed_rows[: len(old)])]
    wordings = [wording for row in typed_rows for wording in row]
    homes = [
        None if line else place for place, row in enumerate(typed_rows) for line in range(len(row))
    ]
    return list(zip(wordings, _sources(shown, wordings, homes, stage), homes, strict=True))


def _marked(
    entry: Any, shape: type[Struct], old: list[Any], row: int | None, fields: Fields
) -> Any:
    """An option or an item, with any ticks and points that were changed in its row."""
    before = option_table(old[row]) if row is not None and row < len(old) else {}
    table = dict(option_table(entry))
    for name, key in keys(shape).items():
        was = "on" if before.get(name) else ""
        if key.kind == "switch" and (given := fields.changed(f"{name}.{row}", was)) is not None:
            put(table, name, bool(given) or None)
    if given := fields.changed(f"points.{row}", own_points(before)):
        table["id"] = number if isinstance(number := typed.number(given), int) else str(number)
    return entry if table == option_table(entry) else table


def own_points(option: Any) -> str:
    """A scale's option is worth its id, if that is a number."""
    id = _id(option)
    return "" if isinstance(typed.number(id), str) else id


def _row(shown: str | None, row: str | None) -> list[str]:
    """The wordings in one field. A field that was not sent, or not changed, has what it showed."""
    if shown is not None and (row is None or typed.is_unchanged(row, shown)):
        return [shown]
    return typed.listed(row or "")


def _sources(
    shown: list[str], wordings: list[str], homes: list[int | None], stage: Stage
) -> list[int | None]:
    """The old place of each wording. `homes` are the rows in which they were typed.

    A wording is its old self wherever it now stands. Other words in an option's own row reword
    it, unless the list was retyped in another order, when a row's number means nothing.
    """
    found = {}
    if wordings == shown:
        return list(range(len(shown)))
    if stage != "answered" and len(wordings) + len(shown) <= 4 * limits.OPTIONS:
        alike = origins(shown, wordings).items()
        found = {now: was for now, was in alike if is_respelled(shown[was], wordings[now])}
    reordered = any(homes[now] != was for now, was in found.items())
    free = set() if reordered else set(range(len(shown))) - set(found.values())
    return [found.get(now, home if home in free else None) for now, home in enumerate(homes)]


def _further_scores(question: Data) -> Iterator[int] | None:
    """Where a scale's ids are its scores, a new option needs one, or all would count from 1."""
    tables = map(option_table, question.get("options", []))
    ids = [option.get("id") for option in tables if not option.get("missing")]
    numbers = [id for id in ids if isinstance(id, int)]
    is_scored = question.get("type") == "scale" and ids and numbers == ids
    taken = set(map(_id, question.get("options", [])))
    return (n for n in count(max(numbers) + 1) if str(n) not in taken) if is_scored else None


def _id_follows(
    question: Data, option: Any, wording: str, language: Language, stage: Stage
) -> bool:
    """An id that is only the option's wording changes with it, where nothing rests on the id."""
    shown = language.read(option_table(option).get("text", ""))
    is_score = question.get("type") == "scale" and not isinstance(typed.number(shown), str)
    if language.is_translation or (is_score and isinstance(typed.number(wording), str)):
        return False
    held = stage == "answered" or (stage == "asked" and is_respelled(shown, wording))
    return not held and _id(option) == shown


def _id(option: Any) -> str:
    return str(option_table(option).get("id"))


def _reworded(option: Any, wording: str, language: Language) -> Any:
    table = option_table(option)
    text = language.written(table.get("text", ""), wording)
    return option if text == table.get("text", "") else table | {"text": text}


def _rearrange(question: Data, options: list[Any], sources: list[Any]) -> None:
    """The expected shares move with their options."""
    size = len(question.get("options", []))
    reordered = len(sources) == size and None not in sources
    for table in (question, *question.get("items", ())):
        assumed = table.get("assume")
        if reordered and isinstance(assumed, list) and len(assumed) >= size:
            table["assume"] = [assumed[was] for was in sources] + assumed[size:]
    keep(question, "options", options)
