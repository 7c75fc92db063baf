"""What can be seen in serialized responses, read with no help from the code that wrote them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from zlib import crc32

import msgspec
import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from client.errors import Refusal
from client.question import Question
from client.survey import Survey

_read_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


@dataclass(frozen=True)
class Transcript:
    """Arrays with a column for each response.

    `places` has a row for each `watched` cell: where in its list the response names that cell,
    from 1, or 0. `texts` has one a question: a checksum of its answer's bytes. `outside` has
    the rest: lengths, the order of keys, any other values, the id's ends, and all but the id.
    """

    places: NDArray[np.uint8]
    texts: NDArray[np.uint32]
    outside: NDArray[np.uint32]

    @classmethod
    def read(cls, survey: Survey, responses: Sequence[str | bytes]) -> Self:
        bodies = [
            response.encode() if isinstance(response, str) else response for response in responses
        ]
        try:
            answers, outside = zip(*map(_open, bodies), strict=True)
        except (msgspec.DecodeError, KeyError) as error:
            raise Refusal(f"A response is not JSON with an id and answers: {error}.") from None
        places, texts = [], []
        for question in watched(survey):
            id = question.id
            written = [each.get(id, b"null") for each in answers]
            texts.append(np.fromiter(map(crc32, written), np.uint32))
            # Few answers are distinct, so only one of each is decoded.
            _, examples, which = np.unique(texts[-1], return_index=True, return_inverse=True)
            places.append(_places(question, [written[each] for each in examples])[:, which])
        return cls(np.vstack(places), np.array(texts), np.array(outside, np.uint32).T)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        arrays = zip(*((each.places, each.texts, each.outside) for each in batches), strict=True)
        return cls(*map(np.hstack, arrays))

    def of(self, people: Marks) -> Self:
        return type(self)(*(each.compress(people, axis=1) for each in vars(self).values()))


def watched(survey: Survey) -> list[Question]:
    """All that goes through the coins, and then the items, which no response should hold."""
    return [*survey.questions, *(q for q in survey.asked if q.id in survey.items)]


def _open(body: bytes) -> tuple[dict[str, msgspec.Raw], tuple[int, ...]]:
    response = _read_object(body)
    keys = ",".join(response)
    id, answers = bytes(response.pop("id")), _read_object(response.pop("answers"))
    frame = crc32(b"".join([keys.encode(), ",".join(answers).encode(), *response.values()]))
    whole, ends = crc32(body.replace(id, b"")), id[1:2] + id[-2:-1]
    return answers, (len(body), len(body.rstrip()), frame, int.from_bytes(ends), whole)


def _places(question: Question, texts: Sequence[msgspec.Raw | bytes]) -> NDArray[np.uint8]:
    number = {cell: row for row, cell in enumerate(question.cells)}
    places = np.zeros((len(texts), len(number) + 1), np.uint8)
    for row, text in zip(places, texts, strict=True):
        answer = msgspec.json.decode(text)
        named = answer[:255] if isinstance(answer, list) else [answer]
        row[[number.get(str(cell), -1) for cell in named]] = np.arange(1, len(named) + 1)
    return places[:, :-1].T
