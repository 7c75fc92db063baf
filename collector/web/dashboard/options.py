"""Editing a question's options, so that ids and translations stay with what they mean."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any, Literal

from client import limits
from client.surveyfile.editing import Data, put
from collector.store.renaming import is_respelled, origins
from collector.web.dashboard import typed
from collector.web.dashboard.translating import Language, option_table

Stage = Literal["draft", "asked", "answered"]
"""Once a survey is asked, a corrected option keeps its id. Once it is answered, every one does."""

_POINTS_SHOWN = 11


def fill_options(question: Data, rows: list[str], language: Language, stage: Stage) -> None:
    """Take in a row for each option. An empty row removes one, and each further line adds one."""
    old = question.get("options", [])
    shown = [language.read(option_table(option).get("text", "")) for option in old]
    typed_rows = [_row(before, row) for before, row in zip_longest(shown, rows)]
    if language.is_translation:
        pairs = zip(old, typed_rows, strict=False)
        put(
            question, "options", [_reworded(o, " ".join(row), language) for o, row in pairs] or None
        )
        return
    wordings = [wording for row in typed_rows for wording in row]
    homes = [
        None if line else place for place, row in enumerate(typed_rows) for line in range(len(row))
    ]
    sources = _sources(shown, wordings, homes, stage)
    options = []
    for wording, was in zip(wordings, sources, strict=True):
        if was is None:
            options.append(wording)
            continue
        option = _reworded(old[was], wording, language)
        if wording != shown[was] and _id_follows(question, old[was], shown[was], wording, stage):
            option = wording if option["text"] == wording else option | {"id": wording}
        options.append(option)
    _rearrange(question, options, sources)


def move_option(question: Data, place: int, step: int) -> int:
    """The option's new place. At either end it stays."""
    old = question.get("options", [])
    if not (0 <= place < len(old) and 0 <= place + step < len(old)):
        return place
    order: list[Any] = list(range(len(old)))
    order.insert(place + step, order.pop(place))
    _rearrange(question, [old[was] for was in order], order)
    return place + step


def is_ranged(question: Data) -> bool:
    """Whether the form shows it as a lowest and a highest number."""
    kind = question.get("type")
    return kind == "number" or (
        kind == "scale" and ("options" not in question or bool(_span(question)))
    )


def ends(question: Data) -> Data:
    """Its min and max. A scale with labels has them as the ids of its options."""
    span = _span(question)
    found = {"min": span[0], "max": span[-1]} if span else {}
    return found | {key: question[key] for key in ("min", "max") if key in question}


def labels(question: Data, language: Language) -> dict[int, str]:
    """The points of a scale that the form offers to label, and their labels."""
    points, texts = _points(ends(question)) or _span(question), _texts(question)
    found = {point: _label(point, texts, language) for point in points}
    few = len(points) <= _POINTS_SHOWN
    return {p: label for p, label in found.items() if few or p in (points[0], points[-1], *texts)}


def fill_scale(
    question: Data, limits_typed: Data, given: Mapping[str, str], language: Language, stage: Stage
) -> None:
    """Take in a scale's min and max, and the labels that were `given` by point."""
    texts, points = _texts(question), _points(limits_typed)
    shown = {point: _label(point, texts, language) for point in points or _span(question)}
    wanted = {p: " ".join(_row(label, given.get(str(p)))) for p, label in shown.items()}
    if wanted == shown and limits_typed == ends(question):
        return
    moves = {}
    if not language.is_translation and stage != "answered":
        moves = {_label(point, texts, language): text for point, text in texts.items()}
    options: list[Any] = []
    for point, label in wanted.items():
        text = texts.get(point, str(point))
        if label != shown[point] and (label or language.is_translation):
            text = language.written(moves.get(label) or text, label)
        elif label != shown[point]:
            text = str(point)
        options.append(point if text == str(point) else {"id": point, "text": text})
    labelled = any(isinstance(option, dict) for option in options)
    put(question, "options", options if labelled else None)
    for key in ("min", "max"):
        put(question, key, None if labelled and points else limits_typed.get(key))


def _row(shown: str | None, row: str | None) -> list[str]:
    """The wordings in one field. A field that was not sent, or not changed, has what it showed."""
    if shown is not None and (row is None or typed.is_unchanged(row, shown)):
        return [shown]
    return typed.listed(row or "")


def _sources(
    shown: list[str], wordings: list[str], homes: list[int | None], stage: Stage
) -> list[int | None]:
    """The old place of each option. `homes` are the rows in which they were typed.

    A wording is its old self wherever it now stands. Other words in an option's own row reword
    it, unless the list was retyped in another order, when a row's number means nothing.
    """
    found = {}
    if stage != "answered" and len(wordings) + len(shown) <= 4 * limits.OPTIONS:
        alike = origins(shown, wordings).items()
        found = {now: was for now, was in alike if is_respelled(shown[was], wordings[now])}
    reordered = any(homes[now] != was for now, was in found.items())
    free = set() if reordered else set(range(len(shown))) - set(found.values())
    return [found.get(now, home if home in free else None) for now, home in enumerate(homes)]


def _id_follows(question: Data, option: Any, shown: str, wording: str, stage: Stage) -> bool:
    """An id that is only the option's wording changes with it, where nothing rests on the id."""
    is_score = question.get("type") == "scale" and not isinstance(typed.number(shown), str)
    if is_score and isinstance(typed.number(wording), str):
        return False
    held = stage == "answered" or (stage == "asked" and is_respelled(shown, wording))
    return not held and str(option_table(option).get("id")) == shown


def _reworded(option: Any, wording: str, language: Language) -> Any:
    table = option_table(option)
    text = language.written(table.get("text", ""), wording)
    return option if text == table.get("text", "") else table | {"text": text}


def _rearrange(question: Data, options: list[Any], sources: list[Any]) -> None:
    """The expected shares move with their options."""
    count, assumed = len(question.get("options", [])), question.get("assume")
    reordered = len(sources) == count and None not in sources
    if reordered and isinstance(assumed, list) and len(assumed) >= count:
        question["assume"] = [assumed[was] for was in sources] + assumed[count:]
    put(question, "options", options or None)


def _points(limits_given: Data) -> range:
    low, high = limits_given.get("min"), limits_given.get("max")
    if not (isinstance(low, int | float) and isinstance(high, int | float)) or low % 1 or high % 1:
        return range(0)
    return range(int(low), int(high) + 1) if low < high < low + limits.OPTIONS else range(0)


def _span(question: Data) -> range:
    """The ids of its options, if they are whole numbers in a row."""
    ids = [str(option_table(option).get("id")) for option in question.get("options", [])]
    points = _points({"min": typed.number(ids[0]), "max": typed.number(ids[-1])} if ids else {})
    return points if ids == list(map(str, points)) else range(0)


def _texts(question: Data) -> dict[int, Any]:
    """The wording of each point that has more than its number."""
    tables = zip(_span(question), map(option_table, question.get("options", [])), strict=False)
    return {p: table["text"] for p, table in tables if table.get("text", str(p)) != str(p)}


def _label(point: int, texts: dict[int, Any], language: Language) -> str:
    label = language.read(texts.get(point, ""))
    return "" if label == str(point) else label
