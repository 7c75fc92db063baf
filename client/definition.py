"""The public definition: a survey as JSON, which is all that a device learns from the server."""

from typing import Annotated, Any

import msgspec

from client import limits
from client.chance import exact
from client.coins import Coins
from client.die import Die
from client.errors import Refusal
from client.linked import LinkedCoins
from client.question import Question, Text
from client.report import report_bytes
from client.survey import Mechanism, Part, Survey


class _Mechanism(msgspec.Struct, tag_field="kind"):
    questions: Annotated[list[str], msgspec.Meta(min_length=1)]


class _Coins(_Mechanism, tag="coins"):
    truth: str
    yes: str


class _Die(_Mechanism, tag="die"):
    truth: str
    size: int


class _Linked(_Mechanism, tag="linked"):
    weights: list[Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,40}\Z")]]


class _Definition(msgspec.Struct):
    id: str
    title: Text
    design: str
    questions: Annotated[tuple[Question, ...], msgspec.Meta(max_length=limits.QUESTIONS)]
    mechanisms: Annotated[list[_Coins | _Die | _Linked], msgspec.Meta(max_length=limits.QUESTIONS)]
    description: Text = ""
    consent: Text = ""
    language: str = "en"
    groups: dict[str, tuple[str, ...]] = {}
    shared_device: bool = False


_COPIED = [name for name in _Definition.__struct_fields__ if name != "mechanisms"]


def to_definition(survey: Survey) -> dict[str, Any]:
    """The survey as JSON-ready data. `epsilon` is for reading: a device works out its own."""
    return {name: msgspec.to_builtins(getattr(survey, name)) for name in _COPIED} | {
        "mechanisms": [part.describe() for part in survey.parts],
        "languages": survey.languages,
        "epsilon": survey.epsilon,
        "report_bytes": report_bytes(survey),
    }


def from_definition(data: bytes | str) -> Survey:
    """The survey that this JSON defines, trusting nothing in it that can be worked out."""
    try:
        given = msgspec.json.decode(data, type=_Definition)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(f"This is not a twocoin survey: {error}") from None
    questions = {question.id: question for question in given.questions}
    if any(id not in questions for mechanism in given.mechanisms for id in mechanism.questions):
        raise Refusal("A mechanism names a question that the survey does not have.")
    parts = []
    for mechanism in given.mechanisms:
        hidden = tuple(questions[id] for id in mechanism.questions)
        parts.append(Part(hidden, _build(mechanism, hidden[0])))
    copied = {name: getattr(given, name) for name in _COPIED if name != "design"}
    survey = Survey(parts=tuple(parts), **copied)
    if survey.design != given.design:
        raise Refusal("The survey's fingerprint does not match its questions and coins.")
    return survey


def _build(given: _Coins | _Die | _Linked, question: Question) -> Mechanism:
    if isinstance(given, _Coins):
        return Coins(truth=given.truth, yes=given.yes)
    if isinstance(given, _Die):
        return Die(options=len(question.cells), size=given.size, truth=exact(given.truth, "truth"))
    return LinkedCoins(tuple(map(int, given.weights)))
