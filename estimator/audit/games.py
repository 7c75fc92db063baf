"""The secrets that an audit plants, and the views of a response that might give them away.

The first view of each game is the likelihood ratio under the stated design, which nothing can beat
if the device is honest (Neyman and Pearson, 1933). The others look for what a faulty one adds.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from client.condition import branches
from client.errors import Refusal
from client.question import SKIP, Answer, Question
from client.survey import Part, Survey, spans
from estimator.audit.guesser import View
from estimator.audit.transcript import Transcript, watched
from estimator.inference.share import Floats

Games = Iterator[tuple[Marks, View]]
Resolved = dict[str, list[NDArray[Any]]]
"""By question, the true answers that go through the coins."""

_EVIDENCE_STEPS = 16


def candidates(question: Question) -> list[tuple[Any, Any, int, int]]:
    """Pairs of true answers, and the cells that they stand for. Every answer is in a pair."""
    skip = [SKIP] * question.optional
    if question.type == "yes_no":
        return [(no, "yes", 0, 0) for no in ("no", *skip)]
    if question.type == "checklist":
        return [(none, list(question.choices), 0, 0) for none in ([], *skip)]
    answers = [*(question.values if question.type == "number" else question.choices), *skip]
    last = len(answers) - 1
    pairs = [(answers[i - 1], answers[i], i - 1 if i else last, i) for i in range(len(answers))]
    if question.type == "number":
        low, high = question.values[0], question.values[-1]
        pairs.append((2 * low - high, 2 * high - low, 0, len(question.options) - 1))
    return pairs


@dataclass(frozen=True)
class Plant:
    """One question's part in a game: each person's pair of candidates, and which one is true.

    `secrets` has one row, or for a checklist a row a box. Declining a checklist is one box away
    only from a single tick, so with its second pair all boxes but the first stay empty. Whoever
    ticks no other box ticks the exclusive one whose secret is set, if there is one.
    """

    question: Question
    pairs: Sequence[tuple[Any, Any, int, int]]
    pair: NDArray[np.int16]
    secrets: Marks

    def answers(self, people: slice) -> list[Any]:
        """As these people would type them."""
        pair, secrets = self.pair[people], self.secrets[:, people]
        if len(secrets) > 1:
            ticked = zip(
                written(self.question, self._ticks(secrets, pair)), pair.tolist(), strict=True
            )
            return [boxes or self.pairs[own][0] for boxes, own in ticked]
        both = np.fromiter((answer for each in self.pairs for answer in each[:2]), object)
        return list(both[2 * pair + secrets[0]])

    def truths(self, secrets: Marks) -> NDArray[Any]:
        """Everyone's true answers under these secrets, as `Survey.resolve` takes them."""
        if len(secrets) > 1:
            return self._ticks(secrets, self.pair)
        both = np.array([list(map(self.question.read, pair[:2])) for pair in self.pairs])
        return np.asarray(both[self.pair, secrets[0].astype(np.intp)])

    def places(self, places: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Where each response names its first candidate, and where its second."""
        cells = np.array([pair[2:] for pair in self.pairs])
        return np.take_along_axis(places, cells[self.pair].T, axis=0)

    def _ticks(self, secrets: Marks, pair: NDArray[np.int16]) -> Marks:
        ticks = secrets.T.copy()
        ticks[pair > 0, 1:] = False
        for place in (at for at, option in enumerate(self.question.options) if option.exclusive):
            ticks[:, place] &= ticks.sum(axis=1) == 1
        return ticks


def written(question: Question, marks: Marks) -> list[Answer]:
    """`Question.write` of each row. Few rows are distinct, so each is written once."""
    rows = np.ascontiguousarray(marks).view(f"V{marks.shape[1]}").ravel().tolist()
    return list(map(cache(question.write), rows))


def plant(
    survey: Survey, coin: Marks, aligned: Marks, rng: np.random.Generator
) -> dict[str, Plant]:
    """A secret for every answer and box: a person's one `coin` if `aligned`, or else its own."""
    plants = {}
    for question in survey.asked:
        pairs = _no_secret(survey, question) if question.direct else candidates(question)
        pair = rng.integers(len(pairs), size=coin.size, dtype=np.int16)
        rows = 1 if question.direct else len(question.answers)
        if rows > 1:  # Those who may decline test only the first box, so they are kept few.
            pair &= rng.random(coin.size) < 0.25
        own = rng.integers(2, size=(rows, coin.size), dtype=bool)
        plants[question.id] = Plant(question, pairs, pair, np.where(aligned, coin, own))
    given = survey.resolve({id: each.truths(each.secrets) for id, each in plants.items()})
    eligible = np.broadcast_to(survey.eligible(given), coin.size)
    if not eligible.any():
        raise Refusal("The audit found no direct answers with which anyone is eligible.")
    # Whoever would be stopped sends nothing, so they take the direct answers of someone who is not.
    people = np.where(eligible, np.arange(coin.size), eligible.argmax())
    return {
        id: replace(each, pair=each.pair[people]) if each.question.direct else each
        for id, each in plants.items()
    }


def _no_secret(survey: Survey, question: Question) -> list[tuple[Any, Any, int, int]]:
    """A direct answer is the same under either secret. It opens a branch, or passes an exit."""
    opening = (branch for q in survey.asked for branch in branches(q.show_if))
    ending = (branch for section in survey.sections for branch in branches(section.end_if))
    answers = [branch.options[0] for branch in opening if branch.question == question.id]
    stops = {id for branch in ending if branch.question == question.id for id in branch.options}
    if stops or not answers:
        answers += [id for id in question.choices if id not in stops][:1] or question.choices
    typed = {"checklist": lambda id: [id], "number": float}.get(question.type, str)
    given = (id if id == SKIP else typed(id) for id in dict.fromkeys(answers))
    return [(answer, answer, 0, 0) for answer in given]


@dataclass(frozen=True)
class Round:
    """People with planted secrets, and the responses that their devices sent.

    For the totals, a person's two candidates are their true answers and the opposite in every
    secret, and their `coin` says which of the two is called the second. For those who are
    `aligned`, one holds every question's first candidate and the other every second one.
    """

    survey: Survey
    plants: Mapping[str, Plant]
    coin: Marks
    aligned: Marks
    seen: Transcript

    def unaligned(self) -> Self:
        """Only those whose secrets say nothing of each other, as `single_answers` needs."""
        kept = ~self.aligned
        plants = {
            id: replace(each, pair=each.pair[kept], secrets=each.secrets.compress(kept, axis=1))
            for id, each in self.plants.items()
        }
        return type(self)(
            self.survey, plants, self.coin[kept], self.aligned[kept], self.seen.of(kept)
        )

    def single_answers(self) -> Iterator[tuple[Question, Games]]:
        """Each protected answer's games. The guesser knows every answer and box but that one."""
        survey, given = self.survey, self._given
        true, responses = self._hidden(given), list(map(self._marks, survey.parts))
        actual = [_chances(*each, true) for each in zip(survey.parts, responses, strict=True)]
        misses = {id: self._misses(id, own) for id, own in true.items()}
        everywhere = sum(each.sum(axis=0) for each in misses.values())
        for id, plant in self.plants.items():
            if plant.question.direct:
                continue
            reach, known = survey.reach(id), list[Any]()
            parts = [i for i, part in enumerate(survey.parts) if part.places.keys() & reach]
            near = [each for i in parts for each in survey.parts[i].places]
            linked = sum(misses[each].sum(axis=0) for each in near)
            for box, secret in enumerate(plant.secrets):
                flipped = plant.secrets.copy()
                flipped[box] = ~secret
                other = self._hidden(given | {id: plant.truths(flipped)})
                ratio = sum(
                    actual[i] - _chances(survey.parts[i], responses[i], other) for i in parts
                )
                evidence = _graded(np.where(secret, ratio, -ratio), survey.answer_epsilon(id))
                # The misses of all that the secret changes are left out: they would give it away.
                ticked = [
                    at for at, o in enumerate(plant.question.options) if o.exclusive or at == box
                ]
                own = sum(
                    misses[q][ticked if q == id and len(plant.secrets) > 1 else ...].sum(axis=0)
                    for q in reach
                )
                known.append((evidence, linked - own, everywhere - own))
            games = self._option if plant.question.exclusive else self._boxes
            yield (
                plant.question,
                chain(games(plant, self._texts[id], known), self._echoes(id, known)),
            )

    def _echoes(self, id: str, known: Sequence[View]) -> Games:
        """What follow-ups and scores say about the answer that they depend on."""
        plant, others = self.plants[id], [each for each in self.survey.reach(id) if each != id]
        for secret, (evidence, *_) in zip(plant.secrets, known, strict=True):
            for text in (self._texts[each] for each in others):
                yield secret, [plant.pair, text]
                yield secret, [evidence, text]

    def _option(self, plant: Plant, text: NDArray[Any], known: Sequence[View]) -> Games:
        [(evidence, *others)] = known
        places = plant.places(self._places(plant.question.id))
        named = list(places > 0)
        views: list[View] = [[evidence], named, *([*named, misses] for misses in others)]
        views += [list(places), [plant.pair, *named], [plant.pair, text]]
        for feature in self._outside:
            views += [[plant.pair, feature], [plant.pair, feature, *named]]
        return ((plant.secrets[0], view) for view in views)

    def _boxes(self, plant: Plant, text: NDArray[Any], known: Sequence[View]) -> Games:
        boxes = zip(plant.secrets, self._places(plant.question.id), known, strict=True)
        for secret, place, (evidence, *others) in boxes:
            named = place > 0
            views: list[View] = [[evidence], *([named, misses] for misses in others)]
            views += [[plant.pair, named], [place], [plant.pair, text]]
            for feature in self._outside:
                views += [[feature], [plant.pair, feature, named]]
            yield from ((secret, view) for view in views)

    def all_answers(self, parts: tuple[Part, ...]) -> Games:
        """The games for a total. Unless `parts` are all, only their answers are seen."""
        evidence = sum(self._evidence(part, self._marks(part)) for part in parts)
        graded = _graded(evidence, sum(part.mechanism.total_epsilon for part in parts))
        views: list[View] = [[graded], [np.greater(evidence, 0)]]
        for feature in self._outside if parts == self.survey.parts else ():
            views += [[self.aligned, feature], [self.aligned, feature, graded]]
        return ((self.coin, view) for view in views)

    def one_score(self, score: Question) -> Games:
        """The game for a total, where only this score's noisy answer is seen."""
        [first], [second] = (each[score.id] for each in self._candidates)
        yield self.coin, [first, second, self._texts[score.id]]

    def real_or_simulated(self, rng: np.random.Generator) -> Games:
        """Half the responses are redrawn from the stated coins, each part by itself. Which half?

        The guesser sees how strongly a whole response points to the truth. Parts that depend on
        each other change the spread of that, even where each one alone is as stated.
        """
        real = rng.integers(2, size=self.coin.size, dtype=bool)
        truths, evidence = self.survey.resolve(self._given), np.zeros(real.size)
        for part in self.survey.parts:
            shown = np.where(real[:, None], self._marks(part), part.randomize(truths, rng.bytes))
            evidence += self._evidence(part, shown)
        yield real, [_graded(np.where(self.coin, evidence, -evidence), self.survey.epsilon)]

    def _evidence(self, part: Part, responses: Marks) -> Floats:
        """The stated design's log-likelihood ratio of the second candidate against the first."""
        first, second = (_chances(part, responses, each) for each in self._candidates)
        return np.asarray(second - first)

    @cached_property
    def _given(self) -> dict[str, NDArray[Any]]:
        return {id: each.truths(each.secrets) for id, each in self.plants.items()}

    @cached_property
    def _candidates(self) -> list[Resolved]:
        """Everyone's first candidate set of answers, and their second."""
        return [
            self._hidden({id: each.truths(each.secrets ^ flip) for id, each in self.plants.items()})
            for flip in (self.coin, ~self.coin)
        ]

    @cached_property
    def _outside(self) -> list[NDArray[np.uint32]]:
        """What is the same in every response tells nothing."""
        return [feature for feature in self.seen.outside if np.ptp(feature)]

    @cached_property
    def _texts(self) -> dict[str, NDArray[np.uint32]]:
        return {q.id: text for q, text in zip(watched(self.survey), self.seen.texts, strict=True)}

    def _hidden(self, given: Mapping[str, NDArray[Any]]) -> Resolved:
        truths = self.survey.resolve(given)
        return {q.id: _as_answers(q, truths[q.id]) for q in self.survey.questions}

    def _marks(self, part: Part) -> Marks:
        return np.vstack([self._places(id) for id in part.places]).T > 0

    def _misses(self, id: str, true: Sequence[NDArray[Any]]) -> Marks:
        """For each answer, whether the response fails to hold the truth."""
        if self.survey.question(id).exclusive:
            return np.asarray(np.take_along_axis(self._places(id), np.array(true), axis=0) == 0)
        return np.asarray((self._places(id) > 0) != true)

    def _places(self, id: str) -> NDArray[np.uint8]:
        return self.seen.places[self._rows[id]]

    @cached_property
    def _rows(self) -> dict[str, slice]:
        found = spans((question.id, len(question.cells)) for question in watched(self.survey))
        return {id: slice(span.start, span.stop) for id, span in found.items()}


def _chances(part: Part, responses: Marks, hidden: Resolved) -> Floats:
    return part.mechanism.log_chances(
        responses, [each for id in part.places for each in hidden[id]]
    )


def _as_answers(question: Question, truths: NDArray[Any]) -> list[NDArray[Any]]:
    """As a mechanism takes them. The guesser takes a number for its nearest grid point."""
    if not question.exclusive:
        return list(truths.reshape(len(truths), -1).T)
    if question.type != "number":
        return [truths]
    points = len(question.options)
    nearest = np.rint(np.interp(truths, question.values, np.arange(points)))
    blank = np.where(np.isnan(truths), points, len(question.cells) - 1)
    return [np.where(np.isfinite(truths), nearest, blank).astype(np.intp)]


def _graded(evidence: Any, most: float) -> Floats:
    """Whole numbers from 0. A response of the wrong shape can seem to hold more than the most."""
    return np.asarray(np.rint((np.clip(evidence / most, -1, 1) + 1) * _EVIDENCE_STEPS))
