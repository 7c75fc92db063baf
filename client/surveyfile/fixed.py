"""Coins that stay as they were once fitted, for as long as a file asks for the same.

Another version, or another platform, may fit the same file differently. Questions are named here
by their places, so that correcting an id or a wording changes nothing.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
from msgspec import structs

from client.errors import Refusal
from client.question import Option, Question
from client.survey import Part, Survey
from client.surveyfile.allowance import Allowance
from client.surveyfile.format import FixedEntry, QuestionEntry


def request_of(survey: Survey, asked: Sequence[Allowance], budget: float | None) -> str:
    """A fingerprint of all that fitting reads in the survey's file."""
    place = {question.id: at for at, question in enumerate(survey.questions)}
    facts = [
        [
            [place[question.id] for question in each.asked],
            list(map(_demand, each.entries, each.asked)),
            [[each.steps.get(q.id), each.sizes.get(q.id)] for q in each.asked],
            [[round(limit.epsilon, 9), *map(place.get, limit.questions)] for limit in each.joint],
            round(each.total, 9),
        ]
        for each in asked
    ]
    return hashlib.sha256(msgspec.json.encode([budget, facts])).hexdigest()[:16]


def _demand(entry: QuestionEntry, question: Question) -> list[Any]:
    size: Any = len(question.cells)
    if entry.type == "number":  # Its points come from the fitting, and its blanks do not.
        size = [entry.min, entry.max, size - len(question.options)]
    limits = [entry.coins, entry.epsilon, entry.total_epsilon]
    facts = [entry.type, entry.optional, size, limits, entry.weight, entry.target]
    return facts if question.boxes_per_tick == 1 else [*facts, "exclusive"]


def fixed_of(survey: Survey, request: str) -> FixedEntry:
    """The survey's exact coins, and the points that its numbers are rounded to."""
    place = {question.id: at for at, question in enumerate(survey.questions)}
    mechanisms = [
        part.describe() | {"questions": [place[id] for id in part.places]} for part in survey.parts
    ]
    points = [list(q.cells[: len(q.options)]) for q in survey.questions if q.type == "number"]
    return FixedEntry(request, mechanisms, points)


def with_fixed(survey: Survey, fixed: FixedEntry) -> Survey:
    """The survey's own questions and wording, on these coins."""
    questions = list(survey.questions)
    numbers = [at for at, question in enumerate(questions) if question.type == "number"]
    if len(numbers) != len(fixed.points):
        raise Refusal("it needs a list of points for each number")
    for at, points in zip(numbers, fixed.points, strict=True):
        options = tuple(Option(point, point) for point in points)
        questions[at] = structs.replace(questions[at], options=options)
    parts = tuple(_part(fields, questions) for fields in fixed.mechanisms)
    known = {question.id: question for question in questions}
    asked, scores = (tuple(known.get(q.id, q) for q in qs) for qs in (survey.asked, survey.scores))
    return replace(survey, asked=asked, scores=scores, parts=parts, uncertain_coins={})


def _part(fields: dict[str, Any], questions: Sequence[Question]) -> Part:
    try:
        return Part.restore([questions[at] for at in fields["questions"]], fields)
    except (LookupError, TypeError, msgspec.ValidationError):
        raise Refusal("a mechanism is not as it was written. Download the file again") from None
