"""Checking a response against its survey, and reducing it to the cells that it marks."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from client.condition import Branch, holds
from client.limits import RESPONSE_BYTES
from client.question import Answer
from client.questionnaire import score_of
from client.response import Response
from client.survey import Survey
from collector.intake.replies import TOO_LARGE, Reply, problem
from collector.store.counts import Marked, labels_key
from collector.store.renaming import Renaming, renamed
from collector.store.sealing import PrivateKey, unseal


class _Sealed(msgspec.Struct, forbid_unknown_fields=True):
    sealed: bytes


_decode = msgspec.json.Decoder(Response).decode
_UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)

_MALFORMED = problem(
    400,
    'A response is a JSON object of "id" (32 hex digits), "design" and "answers", with "groups" '
    'and "invitation" where the survey uses them, and nothing else.',
)
_OTHER_DESIGN = problem(409, "This response was made for other questions or coins.")
_OTHER_KEY = problem(400, "This response was not sealed to this collector's key for this survey.")


class Checker:
    """Holds a survey's look-up tables, as every response passes through here."""

    def __init__(
        self,
        survey: Survey,
        earlier: Mapping[str, Renaming] | None = None,
        keys: Sequence[PrivateKey] = (),
    ) -> None:
        self.survey, self._earlier, self._keys = survey, earlier or {}, keys
        self._questions = []
        for question in survey.reported:
            start, channel = survey.columns[question.id].start, survey.channel(question.id)
            places = {cell: start + place for place, cell in enumerate(question.cells)}
            size = channel.size if channel.exclusive else None
            single = {cell: (place,) for cell, place in places.items()} if size == 1 else None
            boxed = question.type == "yes_no" and not question.direct
            words = {"yes": (start,), "no": ()} if boxed else single
            self._questions.append((question.id, words, places, size))
        self._alone = [
            (
                question.id,
                frozenset(question.cells) - {o.id for o in question.options if not o.exclusive},
            )
            for question in survey.direct
            if not question.exclusive
        ]
        self._exits = [section.end_if for section in survey.sections if section.end_if]
        self._scores = [
            (
                score,
                {
                    q.id: dict(zip(q.cells, q.addends, strict=False))
                    for q in map(survey.question, score.items)
                },
            )
            for score in survey.scores
            if score.direct
        ]
        self._labels = {name: frozenset(labels) for name, labels in survey.groups.items()}

    def _check_sealed(self, body: bytes) -> tuple[Response, Marked] | Reply:
        try:
            sealed = msgspec.json.decode(body, type=_Sealed).sealed
        except _UNREADABLE:
            return TOO_LARGE if len(body) > RESPONSE_BYTES else _MALFORMED
        opened = unseal(sealed, self.survey.id, self._keys)
        return _OTHER_KEY if opened is None else self.check(opened, opened=True)

    def check(self, body: bytes, *, opened: bool = False) -> tuple[Response, Marked] | Reply:
        """A body that is no plain response may be a sealed one, unless it has been `opened`."""
        try:
            response = _decode(body)
        except _UNREADABLE:
            return _MALFORMED if opened else self._check_sealed(body)
        if len(body) > RESPONSE_BYTES:
            return TOO_LARGE
        if response.design != self.survey.design:
            if response.design not in self._earlier:
                return _OTHER_DESIGN
            response.answers = renamed(
                response.answers, self._earlier[response.design], self.survey
            )
        cells: list[int] = []
        for id, words, places, size in self._questions:
            answer = response.answers.get(id)
            if words is not None:
                marked = words.get(answer) if isinstance(answer, str) else None
            else:
                marked = _listed(answer, places, size)
            if marked is None:
                return problem(400, f"The answer to {id!r} is missing, or not one that it allows.")
            cells += marked
        if contradiction := self._contradiction(response.answers):
            return problem(400, contradiction)
        if len(response.answers) > len(self._questions) or len(response.groups) > len(self._labels):
            return problem(400, "The response has an answer or a group that the survey does not.")
        for name, labels in self._labels.items():
            if response.groups.get(name) not in labels:
                return problem(400, f"The group {name!r} is missing, or not one of its labels.")
        return response, (labels_key(response.groups), tuple(cells))

    def _contradiction(self, answers: dict[str, Any]) -> str | None:
        """Why no device could have sent these direct answers together."""
        for id, alone in self._alone:
            if len(answers[id]) > 1 and not alone.isdisjoint(answers[id]):
                return f"The answer to {id!r} has a box that cannot go with another."
        for score, items in self._scores:
            total = sum(addends[answers[id]] for id, addends in items.items())
            if answers[score.id] != score.cells[score_of(score, total)]:
                return f"The score {score.id!r} is not that of its items."

        def chosen(branch: Branch) -> bool:
            given = answers[branch.question]
            return not set(branch.options).isdisjoint([given] if isinstance(given, str) else given)

        if self._exits and any(holds(condition, chosen) for condition in self._exits):
            return "Whoever gives these answers is not eligible for the survey."
        return None


def _listed(
    answer: Answer | None, places: dict[str, int], size: int | None
) -> tuple[int, ...] | None:
    """Any order but the options' own could carry information, so it is the sign of a bad client."""
    if not isinstance(answer, list) or size not in (None, len(answer)):
        return None
    cells = [places[cell] for cell in answer if cell in places]
    return tuple(cells) if len(cells) == len(answer) and cells == sorted(set(cells)) else None
