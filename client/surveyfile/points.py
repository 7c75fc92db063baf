"""Settling which options of a scale get points, and keeping those of a stored survey.

Earlier versions gave every option points. A device adds them up before the coins, so a stored
survey cannot change them. Its file names such scales in `kept_points`.
"""

import json
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from client.errors import Refusal, Remark
from client.mistake import Mistake
from client.options import Option, is_non_answer, missing_by_id
from client.survey import Survey
from client.surveyfile.toml import parse

_COMMENT = "# These scales keep the points that this survey was stored with.\n"
_ADDED = re.compile(rf"\A{re.escape(_COMMENT)}kept_points = .*\n")


def settled(options: Sequence[Option]) -> tuple[Option, ...]:
    """A scale's options with the missing ones marked. Points that would mislead are refused."""
    missing = missing_by_id(options)
    scored = [option for option, skipped in zip(options, missing, strict=True) if not skipped]
    for option in scored:
        if option.missing is None and is_non_answer(option.text):
            wording = option.wordings[0][:70]
            raise Mistake(
                f"the option {wording!r} would get points, and count in means and scores. List it "
                'in options with missing = true, as in { id = "dk", text = "Do not know", '
                "missing = true }. If it is meant to have points, write missing = false",
                f"“{wording}” would get points, and count in means and scores. Mark it as missing.",
                field="options",
            )
    words = [option for option in scored if not option.numbered]
    for place, option in enumerate(scored if 0 < len(words) < len(scored) else (), 1):
        if option.numbered and float(option.id) != place:
            word = words[0].wordings[0][:70]
            raise Mistake(
                f"the option {word!r} has no number as its id, while others do. Give it its "
                'points, as in { id = 3, text = "3 or more" }, or else missing = true',
                f"“{word}” has no number, while other options do. Give it one, or mark it missing.",
                field="options",
            )
    pairs = zip(options, missing, strict=True)
    return tuple(replace(option, missing=True) if skipped else option for option, skipped in pairs)


def with_kept_points(source: str, stored: Survey) -> str:
    """A file for this stored survey, with the line that it needs to keep the survey's points."""
    ids = [q.id for q in stored.asked if q.type == "scale" and not _is_settled(q.options)]
    if not ids or "kept_points" in parse(source):
        return source
    return f"{_COMMENT}kept_points = {json.dumps(ids)}\n{source}"


def as_written(source: str) -> str:
    """The file as it was before `with_kept_points`."""
    return _ADDED.sub("", source)


def points_in_words(survey: Survey, id: str) -> str:
    """Such as: “Never” 0, “Daily” 1, “Do not know” none."""
    labels, found = survey.labels(id), survey.points(id)
    worth = {option: "none" if value is None else f"{value:g}" for option, value in found.items()}
    if all(labels[option].partition(":")[0] == value for option, value in worth.items()):
        return "as numbered"
    return ", ".join(f"“{labels[option]}” {value}" for option, value in worth.items())


def kept_points_notes(survey: Survey) -> Iterator[Remark]:
    """Where a stored survey's options have other points than a new survey's would."""
    for score in survey.scores:
        items = [q for q in map(survey.question, score.items) if q.type == "scale"]
        if kept := [item for item in items if not _is_settled(item.options)]:
            yield Remark(
                "The score {score} keeps the points that this survey was stored with, so every "
                "option of {items} adds points: {listed}. A new survey would give none to an "
                "option such as “Do not know”.",
                score=score.id,
                items=[item.id for item in kept],
                listed=Remark(points_in_words(survey, kept[0].id)),
            )
    if ids := [
        q.id for q in survey.reported if q.type == "scale" and q.mean_points != q.score_points
    ]:
        yield Remark(
            "The mean of {ids} leaves out options such as “Do not know”. The version of twocoin "
            "that stored this survey gave them points, so its means were different.",
            ids=ids,
        )


def _is_settled(options: tuple[Option, ...]) -> bool:
    try:
        return settled(options) == options
    except Refusal:
        return False
