"""Simulated people for a rehearsal, whose secrets may depend on who they are."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from client.errors import Refusal, nearest
from client.survey import Survey
from client.surveyfile.reading import SurveyFile
from estimator.planning.population import assume, people

_WAVE = "wave"
_LARGEST = 10


class Person(NamedTuple):
    """The labels on their link, and their true answers as they would type them."""

    groups: dict[str, str]
    answers: dict[str, Any]


def crowds(
    files: Sequence[SurveyFile], n: int, effects: Mapping[str, float], seed: int | None = None
) -> list[list[Person]]:
    """For each survey in turn, `n` people who fall evenly into its groups.

    `effects` add to the log odds of each protected yes/no answer. A term is NAME.LABEL, of a group
    or a direct question; "wave", for each survey after the first; or a group, whose labels then
    each have a normal shift with that standard deviation.
    """
    rng, groups = np.random.default_rng(seed), files[0].survey.groups
    _check(effects, files[0].survey)
    shifts = dict(effects)
    for name in (name for name in groups if name in effects):
        for label in groups[name]:
            term = f"{name}.{label}"
            shifts[term] = shifts.get(term, 0) + rng.normal() * effects[name]
    step = 0 if _WAVE in groups else effects.get(_WAVE, 0)
    return [_crowd(file, n, shifts, step * place, rng) for place, file in enumerate(files)]


def _check(effects: Mapping[str, float], survey: Survey) -> None:
    labels = {**survey.groups, **{q.id: q.choices for q in survey.direct if q.exclusive}}
    known = [_WAVE, *survey.groups, *(f"{name}.{each}" for name in labels for each in labels[name])]
    for term, size in effects.items():
        if term not in known:
            raise Refusal(f"There is no term {term[:70]!r}. {nearest(term, known)}")
        if not abs(size) <= _LARGEST:
            raise Refusal(f"An effect is from -{_LARGEST} to {_LARGEST}, not {size:g}.")


def _crowd(
    file: SurveyFile, n: int, shifts: Mapping[str, float], start: float, rng: np.random.Generator
) -> list[Person]:
    survey, truths = file.survey, assume(file)
    secrets = [q.id for q in survey.asked if q.type == "yes_no" and not q.direct]
    crowd = []
    for answers in people(truths, n, rng):
        groups = {name: each[rng.integers(len(each))] for name, each in survey.groups.items()}
        known = groups | {question.id: answers[question.id] for question in survey.direct}
        shift = start + sum(shifts.get(f"{name}.{label}", 0) for name, label in known.items())
        for id in secrets:
            chance = special.expit(special.logit(truths[id].chances[0]) + shift)
            answers[id] = "yes" if rng.random() < chance else "no"
        crowd.append(Person(groups, answers))
    return crowd
