"""A response on the wire: noisy answers under a random id, padded to one length per survey."""

import secrets
from collections.abc import Mapping
from typing import Annotated

import msgspec

from client.question import Answer
from client.survey import Survey

INVITATION_LENGTH = 32

_Hex32 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-fA-F]{32}\Z")]


class Response(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    id: _Hex32
    design: str
    groups: dict[str, str] = {}
    answers: dict[str, Answer]
    invitation: str | None = None


def new_response(survey: Survey, answers: dict[str, Answer], groups: Mapping[str, str]) -> Response:
    """A response of these noisy answers."""
    return Response(
        id=secrets.token_hex(16), design=survey.design, groups=dict(groups), answers=answers
    )


def encode(response: Response, length: int) -> bytes:
    """The body to send. Its length tells a watcher of the network nothing, not even the noise."""
    return msgspec.json.encode(response).ljust(length)


def response_bytes(survey: Survey) -> int:
    """The length of the longest response that this survey can have."""

    def size(text: str) -> int:
        return len(msgspec.json.encode(text))

    answers = {}
    for question in survey.reported:
        most = survey.channel(question.id).size if question.exclusive else len(question.cells)
        longest = set(sorted(question.cells, key=size)[-most:])
        answers[question.id] = question.write([cell in longest for cell in question.cells])
    groups = {name: max(labels, key=size) for name, labels in survey.groups.items()}
    response = new_response(survey, answers, groups)
    response.invitation = "0" * INVITATION_LENGTH
    return len(msgspec.json.encode(response))
