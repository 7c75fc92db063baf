"""How many people a survey's direct answers could single out, before anyone has answered.

A person whose answers have the chance p is alone among n with the chance (1 - p) ** (n - 1). That
is averaged over simulated people, who answer each question independently, with its assumed shares.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from client.surveyfile.reading import SurveyFile
from estimator.planning.population import assume, draw_answers

USUAL_SAMPLE = 1_000

_PEOPLE = 20_000


class Exposure(NamedTuple):
    """By the groups and the direct answers up to question `id`: how many people are expected to
    be `alone`, and how many to be among fewer than `min_group`.
    """

    id: str
    alone: int
    few: int


def sample_size(file: SurveyFile) -> int:
    return file.settings.planned or USUAL_SAMPLE


def exposures(file: SurveyFile) -> Iterator[Exposure]:
    """One for each direct question, in the order in which they are asked."""
    survey, n, rng = file.survey, sample_size(file), np.random.default_rng(0)
    truths = assume(file)
    drawn = survey.resolve(draw_answers(survey, truths, _PEOPLE, rng))
    chance = np.full(_PEOPLE, 1 / np.prod([len(labels) for labels in survey.groups.values()]))
    for question in (each for each in survey.asked if each.direct):
        shares, given = truths[question.id].chances, drawn[question.id]
        own = shares[given] if question.exclusive else np.where(given, shares, 1 - shares).prod(1)
        chance *= np.where(survey.meets(question.show_if, drawn), own, 1)
        others = 0, min(max(file.settings.min_group - 2, 0), n - 1)
        alone, few = (round(n * special.bdtr(most, n - 1, chance).mean()) for most in others)
        yield Exposure(question.id, alone, few)
