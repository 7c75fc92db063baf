"""The secrets that an audit plants, and the views of a report that might give them away.

The first view of each game is the likelihood ratio under the stated design, which nothing can beat
if the device is honest (Neyman and Pearson, 1933). The others look for what a faulty one adds.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks
from client.question import SKIP, Question
from client.survey import Part, Survey
from estimator.audit.guesser import View
from estimator.audit.transcript import Transcript
from estimator.inference.share import Floats

Games = Iterator[tuple[Marks, View]]

_EVIDENCE_STEPS = 16


def candidates(question: Question) -> list[tuple[Any, Any, int, int]]:
    """Pairs of true answers, and the cells that they stand for. Every answer is in a pair."""
    skip = [SKIP] * question.optional
    if question.type == "yes_no":
        return [(no, "yes", 0, 0) for no in ("no", *skip)]
    if question.type == "checklist":
        return [(none, list(question.cells), 0, 0) for none in ([], *skip)]
    answers = [*question.values, *skip] if question.type == "number" else question.cells
    pairs = [(answers[i - 1], answers[i], i - 1, i) for i in range(len(answers))]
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
    pair: NDArray[np.int16]
    secrets: Marks

    def answers(self, people: slice) -> list[Any]:
        if len(self.secrets) > 1:
            return [self.question.write(boxes) for boxes in self.secrets[:, people].T.tolist()]
        pairs = candidates(self.question)
        picked = zip(self.pair[people].tolist(), self.secrets[0, people].tolist(), strict=True)
        return [pairs[pair][second] for pair, second in picked]

    def truths(self, which: int) -> list[NDArray[Any]]:
        """Everyone's first or second candidate, as a mechanism takes it."""
        if not self.question.exclusive:
            return [np.full(len(self.pair), bool(which))] * len(self.question.cells)
        return [np.array([pair[2 + which] for pair in candidates(self.question)])[self.pair]]

    def answered(self, *, truly: bool = True) -> list[NDArray[Any]]:
        """Everyone's true candidate for each answer, or the other one."""
        pairs = zip(self.secrets, self.truths(0), self.truths(1), strict=True)
        return [np.where(secret == truly, second, first) for secret, first, second in pairs]

    def places(self, places: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Where each report names its first candidate, and where its second."""
        cells = np.array([pair[2:] for pair in candidates(self.question)])
        return np.take_along_axis(places, cells[self.pair].T, axis=0)

    def misses(self, places: NDArray[np.uint8]) -> Marks:
        """For each answer, whether the report fails to hold the truth."""
        if not self.question.exclusive:
            return np.asarray((places > 0) != self.secrets)
        first, second = self.places(places)
        return np.asarray(np.where(self.secrets, second, first) == 0)


def plant(
    survey: Survey, trials: int, rng: np.random.Generator, shared: Marks | None = None
) -> dict[str, Plant]:
    """Independent secrets for every answer and box, or one `shared` secret that decides all."""
    plants = {}
    for question in survey.questions:
        pair = rng.integers(len(candidates(question)), size=trials, dtype=np.int16)
        rows = 1 if question.exclusive else len(question.cells)
        secrets = rng.integers(2, size=(rows, trials), dtype=bool) if shared is None else shared
        plants[question.id] = Plant(question, pair, np.atleast_2d(secrets))
    return plants


@dataclass(frozen=True)
class Round:
    """People with planted secrets, and the reports that their devices sent."""

    survey: Survey
    plants: Mapping[str, Plant]
    seen: Transcript

    def single_answers(self) -> Iterator[tuple[Question, Games]]:
        """Each question's games. The guesser knows every answer and box but the one at stake."""
        misses = {id: each.misses(self._places(id)) for id, each in self.plants.items()}
        everywhere = sum(each.sum(axis=0) for each in misses.values())
        texts = dict(zip(self.survey.columns, self.seen.texts, strict=True))
        for part in self.survey.parts:
            linked = sum(misses[id].sum(axis=0) for id in part.places)
            evidence = self._evidence_on_each(part)
            for question in part.questions:
                # An answer's own miss is taken out of the counts, as it would give the secret away.
                known = [
                    (next(evidence), linked - missed, everywhere - missed)
                    for missed in misses[question.id]
                ]
                games = self._option if question.exclusive else self._boxes
                yield question, games(self.plants[question.id], texts[question.id], known)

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

    def _evidence_on_each(self, part: Part) -> Iterator[Floats]:
        """The graded log-likelihood ratio of each answer's candidates, given all the others."""
        plants, mechanism = [self.plants[id] for id in part.places], part.mechanism
        true = [each for plant in plants for each in plant.answered()]
        false = (each for plant in plants for each in plant.answered(truly=False))
        secrets = (secret for plant in plants for secret in plant.secrets)
        reports = self._reports(part)
        actual = mechanism.log_chances(reports, true)
        for place, (other, secret) in enumerate(zip(false, secrets, strict=True)):
            swapped = mechanism.log_chances(reports, [*true[:place], other, *true[place + 1 :]])
            ratio = np.where(secret, actual - swapped, swapped - actual)
            yield _graded(ratio, mechanism.channels[place].epsilon)

    def all_answers(self, secret: Marks, parts: tuple[Part, ...]) -> Games:
        """The games for a shared secret. Unless `parts` are all, only their answers are seen."""
        evidence = sum(map(self._evidence, parts), start=np.zeros(len(secret)))
        most = sum(part.mechanism.total_epsilon for part in parts)
        graded = _graded(evidence, most)
        views: list[View] = [[graded], [evidence > 0]]
        for feature in self.seen.outside if parts == self.survey.parts else ():
            views += [[feature], [feature, graded]]
        return ((secret, view) for view in views)

    def _evidence(self, part: Part) -> Floats:
        """The stated design's log-likelihood ratio of the second candidates against the first."""
        reports = self._reports(part)
        first, second = (
            part.mechanism.log_chances(
                reports, [each for q in part.questions for each in self.plants[q.id].truths(which)]
            )
            for which in (0, 1)
        )
        return second - first

    def _reports(self, part: Part) -> Marks:
        return np.vstack([self._places(id) for id in part.places]).T > 0

    def _places(self, id: str) -> NDArray[np.uint8]:
        return self.seen.places[self.survey.columns[id]]


def _graded(evidence: Floats, most: float) -> Floats:
    """Whole numbers from 0. A report of the wrong shape can seem to hold more than the most."""
    return np.rint((np.clip(evidence / most, -1, 1) + 1) * _EVIDENCE_STEPS)
