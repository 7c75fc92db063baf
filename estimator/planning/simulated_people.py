"""Simulated respondents, whose protected answers may depend on their groups and direct answers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from client.errors import Refusal, nearest
from client.survey import Survey
from client.surveyfile.reading import SurveyFile
from estimator.data.factor import Indices
from estimator.data.responses import Responses
from estimator.data.tally import Patterns
from estimator.inference.share import Floats
from estimator.planning.population import Truth, as_typed, assume, draw_answers

_WAVE = "wave"
_LARGEST = 10


class Person(NamedTuple):
    """The labels on their link, and their true answers as they would type them."""

    groups: dict[str, str]
    answers: dict[str, Any]


class People(NamedTuple):
    """For each group, each person's label by its position. For each question, their true answer."""

    survey: Survey
    labels: dict[str, Indices]
    answers: dict[str, NDArray[Any]]

    def each(self) -> list[Person]:
        groups, asked = self.survey.groups, self.survey.asked
        typed = zip(*(as_typed(q, self.answers[q.id]) for q in asked), strict=True)
        return [
            Person(
                {name: groups[name][codes[place]] for name, codes in self.labels.items()},
                {question.id: answer for question, answer in zip(asked, answers, strict=True)},
            )
            for place, answers in enumerate(typed)
        ]

    def responses(self, rng: np.random.Generator) -> Responses:
        """What a collector would hold, after the device's own branches, scores and coins."""
        survey = self.survey
        marks = survey.randomize(survey.resolve(self.answers), rng.bytes)
        cells = np.zeros(len(marks), np.intp)
        for name, codes in self.labels.items():
            cells = cells * len(survey.groups[name]) + codes
        order, patterns = np.argsort(cells, kind="stable"), []
        for rows in np.split(order, np.flatnonzero(np.diff(cells[order])) + 1):
            labels = {name: survey.groups[name][own[rows[0]]] for name, own in self.labels.items()}
            patterns.append(Patterns(labels, marks[rows], np.ones(rows.size, np.int64)))
        return Responses.from_patterns(survey, patterns)


class Effects:
    """What is added to the log odds of each protected yes/no answer.

    A term is one of these:

    - NAME.LABEL, for those with that label of a group or that answer to a direct question;
    - a direct scale or number, for each point above its mean;
    - a group, whose labels each get a normal shift with this standard deviation;
    - "wave", for each survey after the first.
    """

    def __init__(self, survey: Survey, sizes: Mapping[str, float], rng: np.random.Generator):
        direct = {question.id: question for question in survey.direct if question.exclusive}
        labels = {**survey.groups, **{id: question.cells for id, question in direct.items()}}
        slopes = [id for id, question in direct.items() if question.scored]
        known = [_WAVE, *survey.groups, *slopes]
        known += [f"{name}.{label}" for name in labels for label in labels[name]]
        for term, size in sizes.items():
            if term not in known:
                raise Refusal(f"There is no term {term[:70]!r}. {nearest(term, known)}")
            if not abs(size) <= _LARGEST:
                raise Refusal(f"An effect is from -{_LARGEST} to {_LARGEST}, not {size:g}.")
        self.per_wave = 0 if _WAVE in labels else sizes.get(_WAVE, 0)
        self.slopes = {id: sizes[id] for id in slopes if id in sizes}
        self.shifts = {
            name: {label: sizes.get(f"{name}.{label}", 0) for label in own}
            for name, own in labels.items()
        }
        for name in (name for name in survey.groups if name in sizes):
            for label in labels[name]:
                self.shifts[name][label] += rng.normal() * sizes[name]

    def of(self, people: People, truths: Mapping[str, Truth]) -> Floats:
        """Each person's sum of effects."""
        survey, total = people.survey, np.zeros(1)
        given = survey.resolve(people.answers)
        columns = [(name, survey.groups[name], codes) for name, codes in people.labels.items()]
        columns += [(q.id, q.cells, given[q.id]) for q in survey.direct if q.exclusive]
        for name, labels, codes in columns:
            shifts = np.array([self.shifts.get(name, {}).get(x, 0) for x in labels], np.float64)
            if name in self.slopes:
                points = (truths[name].values - (truths[name].mean or 0)) * truths[name].counted
                shifts[: len(points)] += self.slopes[name] * points
            total = total + shifts[codes]
        return total


def draw_people(
    survey: Survey,
    truths: Mapping[str, Truth],
    n: int,
    rng: np.random.Generator,
    effects: Effects | None = None,
    wave: int = 0,
) -> People:
    """`n` people who fall evenly into the groups. But for `effects`, answers are independent."""
    answers = draw_answers(survey, truths, n, rng)
    labels = {name: rng.integers(len(own), size=n) for name, own in survey.groups.items()}
    people = People(survey, labels, answers)
    if effects:
        shift = effects.of(people, truths) + wave * effects.per_wave
        for id in (q.id for q in survey.asked if q.type == "yes_no" and not q.direct):
            answers[id] = rng.random(n) < special.expit(special.logit(truths[id].chances) + shift)
    return people


def simulate_people(
    files: Sequence[SurveyFile], n: int, effects: Mapping[str, float], seed: int | None = None
) -> list[People]:
    """For each survey in turn, `n` people. `effects` are the sizes of `Effects`."""
    rng = np.random.default_rng(seed)
    added = Effects(files[0].survey, effects, rng)
    return [
        draw_people(file.survey, assume(file), n, rng, added, wave)
        for wave, file in enumerate(files)
    ]
