"""A few named levels of privacy, so that the trade against sample size needs no epsilon."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import tomlkit

from client.surveyfile.allowance import DEFAULT_BUDGET, DEFAULT_EPSILON
from client.surveyfile.editing import Data, put
from client.surveyfile.reading import parse_survey
from client.surveyfile.toml import parse
from estimator.output.explanation import most_sure
from estimator.planning.precision import respondents_needed


@dataclass(frozen=True)
class PrivacyLevel:
    """Two keys of a survey file. With no `answer_epsilon`, an answer has the default of ln 4."""

    name: str
    budget: float
    answer_epsilon: float | None = None

    @property
    def meaning(self) -> str:
        """What it promises a respondent.

        >>> PRIVACY_LEVELS["standard"].meaning
        'From a toss-up, nobody can become more than 96% sure about you, or 80% from one answer.'
        """
        limits = self.budget, self.answer_epsilon or DEFAULT_EPSILON
        whole, one = (most_sure(Fraction(f"{math.exp(each):.9f}")) for each in limits)
        return (
            f"From a toss-up, nobody can become more than {whole}% sure about you, or {one}% from "
            "one answer."
        )

    def apply(self, data: Data) -> None:
        """Make all of a file's coins follow this level, in place of any that it writes."""
        data["budget"] = self.budget
        put(data, "answer_epsilon", self.answer_epsilon)
        for key in ("linked", "fixed"):
            data.pop(key, None)
        items = [item for question in data["questions"] for item in question.get("items", ())]
        for table in (*data["questions"], *items, *data.get("scores", ())):
            for key in ("coins", "epsilon", "total_epsilon"):
                table.pop(key, None)

    def respondents(self, source: str) -> int:
        """How many people this survey file needs at this level, for the margin that it aims at."""
        return respondents_after(source, self.apply)

    @property
    def keys(self) -> str:
        """The level as a survey file writes it."""
        each = f", answer_epsilon = {self.answer_epsilon:g}" if self.answer_epsilon else ""
        return f"budget = {self.budget:g}{each}"


@lru_cache(maxsize=16)
def respondents_after(source: str, edit: Callable[[Data], None]) -> int:
    """How many people a survey file would need after this edit, with its coins fitted anew."""
    data = parse(source)
    data.pop("fixed", None)
    edit(data)
    return respondents_needed(parse_survey(tomlkit.dumps(data)))


PRIVACY_LEVELS = {
    level.name: level
    for level in (
        PrivacyLevel("high", 1.5, 1),
        PrivacyLevel("standard", round(DEFAULT_BUDGET)),
        PrivacyLevel("low", 5, 2),
    )
}


def level_of(data: Data) -> PrivacyLevel | None:
    """The level that all of a file's coins follow, if there is one."""
    for level in PRIVACY_LEVELS.values():
        levelled = deepcopy(data)
        level.apply(levelled)
        if levelled == {"budget": DEFAULT_BUDGET} | data:
            return level
    return None
