"""The public definition: a survey as JSON, which is all that a device learns from the server."""

from typing import Annotated, Any

import msgspec

from client import limits
from client.errors import Refusal
from client.question import Question, Text
from client.questionnaire import Grid, Section
from client.response import response_bytes
from client.survey import GroupText, Part, Survey

_Ids = Annotated[list[str], msgspec.Meta(min_length=1)]
_FEW = msgspec.Meta(max_length=limits.QUESTIONS)


class _Definition(msgspec.Struct):
    id: str
    title: Text
    design: str
    questions: Annotated[tuple[Question, ...], _FEW]
    mechanisms: Annotated[list[dict[str, Any]], _FEW]
    description: Text = ""
    consent: Text = ""
    language: str = "en"
    groups: dict[str, tuple[str, ...]] = {}
    shared_device: bool = False
    scores: Annotated[tuple[Question, ...], _FEW] = ()
    sections: Annotated[tuple[Section, ...], _FEW] = ()
    grids: Annotated[tuple[Grid, ...], _FEW] = ()
    group_text: dict[str, GroupText] = {}
    strings: dict[str, dict[str, str]] = {}


_COPIED = [
    name for name in _Definition.__struct_fields__ if name not in ("questions", "mechanisms")
]
_ONLY_IF_USED = {"direct", "show_if", "shuffle", "reverse", "end_if", "items", "at_least"}
_ONLY_IF_USED |= {"scores", "sections", "grids", "group_text", "strings"}


def to_definition(survey: Survey) -> dict[str, Any]:
    """The survey as JSON-ready data. `epsilon` is for reading: a device works out its own."""
    copied = {name: msgspec.to_builtins(getattr(survey, name)) for name in _COPIED}
    for name in ("scores", "sections"):
        copied[name] = list(map(_used, copied[name]))
    return _used(copied) | {
        "questions": [_used(msgspec.to_builtins(question)) for question in survey.asked],
        "mechanisms": [part.describe() for part in survey.parts],
        "languages": survey.languages,
        "epsilon": survey.epsilon,
        "report_bytes": response_bytes(survey),
    }


def from_definition(data: bytes | str) -> Survey:
    """The survey that this JSON defines, trusting nothing in it that can be worked out."""
    try:
        given = msgspec.json.decode(data, type=_Definition)
        questions = {question.id: question for question in (*given.questions, *given.scores)}
        parts = [_part(fields, questions) for fields in given.mechanisms]
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(f"This is not a twocoin survey: {error}") from None
    copied = {name: getattr(given, name) for name in _COPIED if name != "design"}
    survey = Survey(asked=given.questions, parts=tuple(parts), **copied)
    if survey.design != given.design:
        raise Refusal("The survey's fingerprint does not match its questions and coins.")
    return survey


def _used(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value or key not in _ONLY_IF_USED}


def _part(fields: dict[str, Any], questions: dict[str, Question]) -> Part:
    ids = msgspec.convert(fields.get("questions"), _Ids)
    if any(id not in questions for id in ids):
        raise Refusal("A mechanism names a question that the survey does not have.")
    return Part.restore([questions[id] for id in ids], fields)
