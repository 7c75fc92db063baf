"""The secrets that an audit plants, and the views of a report that might give them away.

The first view of each game is the likelihood ratio under the stated design, which nothing can beat
if the device is honest (Neyman and Pearson, 1933). The others look for what a faulty one adds.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from client.question import SKIP, Question
from client.survey import Part, Survey
from estimator.audit.guesser import View
from estimator.audit.transcript import Transcript, watched
from estimator.inference.share import Floats

Games = Iterator[tuple[Marks, View]]
Hidden = dict[str, list[NDArray[Any]]]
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

    `secrets` has one row, or for a checklist whose boxes are secret one by one, a row a box.
    """

    question: Question
    pairs: Sequence[tuple[Any, Any, int, int]]
    pair: NDArray[np.int16]
    secrets: Marks

    def answers(self, people: slice) -> list[Any]:
        if len(self.secrets) > 1:
            return [self.question.write(boxes) for boxes in self.secrets[:, people].T.tolist()]
        picked = zip(self.pair[people].tolist(), self.secrets[0, people].tolist(), strict=True)
        return [self.pairs[pair][second] for pair, second in picked]

    def truths(self, secrets: Marks) -> NDArray[Any]:
        """Everyone's true answers under these secrets, as `Survey.resolve` takes them."""
        if len(secrets) > 1:
            return secrets.T
        both = np.array([list(map(self.question.read, pair[:2])) for pair in self.pairs])
        return np.asarray(both[self.pair, secrets[0].astype(np.intp)])

    def places(self, places: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Where each report names its first candidate, and where its second."""
        cells = np.array([pair[2:] for pair in self.pairs])
        return np.take_along_axis(places, cells[self.pair].T, axis=0)


def plant(
    survey: Survey, trials: int, rng: np.random.Generator, shared: Marks | None = None
) -> dict[str, Plant]:
    """Independent secrets for every answer and box, or one `shared` secret that decides all."""
    plants = {}
    for question in survey.asked:
        pairs = _no_secret(survey, question) if question.direct else candidates(question)
        pair = rng.integers(len(pairs), size=trials, dtype=np.int16)
        rows = 1 if question.direct else len(question.answers)
        secrets = rng.integers(2, size=(rows, trials), dtype=bool) if shared is None else shared
        plants[question.id] = Plant(question, pairs, pair, np.atleast_2d(secrets))
    return plants


def _no_secret(survey: Survey, question: Question) -> list[tuple[Any, Any, int, int]]:
    """A direct answer is the same under either secret, and opens one of its branches."""
    branches = (q.show_if for q in survey.asked if q.show_if and q.show_if.question == question.id)
    answers = [branch.options[0] for branch in branches] or [question.choices[0]]
    typed = {"checklist": lambda id: [id], "number": float}.get(question.type, str)
    return [(typed(id), typed(id), 0, 0) for id in dict.fromkeys(answers)]


@dataclass(frozen=True)
class Round:
    """People with planted secrets, and the reports that their devices sent."""

    survey: Survey
    plants: Mapping[str, Plant]
    seen: Transcript

    def single_answers(self) -> Iterator[tuple[Question, Games]]:
        """Each protected answer's games. The guesser knows every answer and box but that one."""
        survey, given = self.survey, self._given
        true = self._hidden(given)
        actual = [self._chances(part, true) for part in survey.parts]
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
                ratio = sum(actual[i] - self._chances(survey.parts[i], other) for i in parts)
                evidence = _graded(np.where(secret, ratio, -ratio), survey.answer_epsilon(id))
                # The misses of all that the secret changes are left out: they would give it away.
                own = sum(misses[q][box] if q == id else misses[q].sum(axis=0) for q in reach)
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
        for feature in self.seen.outside:
            views += [[plant.pair, feature], [plant.pair, feature, *named]]
        return ((plant.secrets[0], view) for view in views)

    def _boxes(self, plant: Plant, text: NDArray[Any], known: Sequence[View]) -> Games:
        boxes = zip(plant.secrets, self._places(plant.question.id), known, strict=True)
        for secret, place, (evidence, *others) in boxes:
            named = place > 0
            views: list[View] = [[evidence], *([named, misses] for misses in others)]
            views += [[named], [place], [plant.pair, text]]
            views += [[plant.pair, feature, named] for feature in self.seen.outside]
            yield from ((secret, view) for view in views)

    def all_answers(self, secret: Marks, parts: tuple[Part, ...]) -> Games:
        """The games for a shared secret. Unless `parts` are all, only their answers are seen."""
        evidence = sum(map(self._evidence, parts), start=np.zeros(len(secret)))
        most = sum(part.mechanism.total_epsilon for part in parts)
        graded = _graded(evidence, most)
        views: list[View] = [[graded], [evidence > 0]]
        for feature in self.seen.outside if parts == self.survey.parts else ():
            views += [[feature], [feature, graded]]
        return ((secret, view) for view in views)

    def one_score(self, secret: Marks, score: Question) -> Games:
        """The games for a shared secret, where only this score's noisy answer is seen."""
        [first], [second] = (each[score.id] for each in self._sheets)
        yield secret, [first, second, self._texts[score.id]]

    def _evidence(self, part: Part) -> Floats:
        """The stated design's log-likelihood ratio of the second candidates against the first."""
        first, second = (self._chances(part, each) for each in self._sheets)
        return second - first

    @cached_property
    def _given(self) -> dict[str, NDArray[Any]]:
        return {id: each.truths(each.secrets) for id, each in self.plants.items()}

    @cached_property
    def _sheets(self) -> list[Hidden]:
        """Everyone's first candidates, and their second."""
        secrets = (np.full((1, self.seen.texts.shape[1]), which) for which in (False, True))
        return [self._hidden({id: p.truths(s) for id, p in self.plants.items()}) for s in secrets]

    @cached_property
    def _texts(self) -> dict[str, NDArray[np.uint32]]:
        return {q.id: text for q, text in zip(watched(self.survey), self.seen.texts, strict=True)}

    def _hidden(self, given: Mapping[str, NDArray[Any]]) -> Hidden:
        truths = self.survey.resolve(given)
        return {q.id: _as_answers(q, truths[q.id]) for q in self.survey.questions}

    def _chances(self, part: Part, hidden: Hidden) -> Floats:
        reports = np.vstack([self._places(id) for id in part.places]).T > 0
        return part.mechanism.log_chances(reports, [a for id in part.places for a in hidden[id]])

    def _misses(self, id: str, true: Sequence[NDArray[Any]]) -> Marks:
        """For each answer, whether the report fails to hold the truth."""
        if self.survey.question(id).exclusive:
            return np.asarray(np.take_along_axis(self._places(id), np.array(true), axis=0) == 0)
        return np.asarray((self._places(id) > 0) != true)

    def _places(self, id: str) -> NDArray[np.uint8]:
        return self.seen.places[self._rows[id]]

    @cached_property
    def _rows(self) -> dict[str, slice]:
        questions = watched(self.survey)
        ends = zip(questions, accumulate(len(q.cells) for q in questions), strict=True)
        return {q.id: slice(end - len(q.cells), end) for q, end in ends}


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


def _graded(evidence: Floats, most: float) -> Floats:
    """Whole numbers from 0. A report of the wrong shape can seem to hold more than the most."""
    return np.rint((np.clip(evidence / most, -1, 1) + 1) * _EVIDENCE_STEPS)
