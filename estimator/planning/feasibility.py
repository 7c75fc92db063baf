"""What a planned number of respondents can and cannot show, before anyone has answered."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from scipy import special

from client.errors import Refusal
from client.surveyfile.reading import SurveyFile
from estimator.planning.fieldwork import SIMPLE
from estimator.planning.population import aim_of
from estimator.planning.precision import Precision, precisions
from estimator.planning.sample_size import Detection, Margin, detectable_share

POWER, LEVEL = 0.8, 0.95
UNREALISTIC = 10_000
"""A survey that plans no number is taken to be unable to reach more respondents than this."""

FOOTNOTE = (
    "“Can show” means in at least 80% of studies, at the 95% level. The figures take each "
    "question's assumed shares, a simple sample, and labels of equal size. A label's difference "
    "allows for testing every label on every protected question."
)


class Sensitivity(NamedTuple):
    """What `n` people can show about a question: the whole sample, or one label of a `group`.

    Figures are shares, or for a mean are in the question's own units. None is "none at all".
    `difference` is the smallest that can be shown between a label and the rest, or between two
    halves of the whole sample. `detectable` is the smallest share that can be shown to be above
    zero. `rarest` is the smallest assumed share, and `power` the chance of showing it to be so.
    """

    group: str | None
    n: int
    is_mean: bool
    margin: float | None
    difference: float | None
    detectable: float | None = None
    rarest: float | None = None
    power: float | None = None
    needed_to_detect: int | None = None

    @property
    def too_rare(self) -> bool:
        return self.power is not None and self.power < POWER

    def amount(self, value: float) -> str:
        """A margin or a difference, with its unit."""
        return _two_digits(value) if self.is_mean else f"{_two_digits(value * 100)} points"

    def sentences(self) -> Iterator[str]:
        who = f"For each label of {self.group!r}, with about {self.n:,} people, the"
        who = who if self.group else "The"
        if self.margin is None:
            yield f"{who} responses are too few for any figure."
            return
        margin = "margin of the mean" if self.is_mean else "margin"
        yield f"{who} {margin} is ±{self.amount(self.margin)}."
        if self.too_rare and self.rarest and not self.group:
            some = f"Only a share of {_percent(self.detectable)} or more" if self.detectable else ""
            yield (
                f"{some or 'No share'} can be shown to be above zero, and the assumed "
                f"{_percent(self.rarest)} cannot: its interval would exclude zero in "
                f"{self.power:.0%} of studies."
            )
            if self.needed_to_detect:
                yield f"Showing it takes {self.needed_to_detect:,} respondents."
        elif self.detectable and not self.group:
            yield f"A share of {_percent(self.detectable)} or more can be shown to be above zero."
        sides = "one label and the rest" if self.group else "two halves of the sample"
        if self.difference is None:
            yield f"No difference between {sides} can be shown, however large."
        else:
            size = self.amount(self.difference)
            yield f"A difference between {sides} can be shown only if it is {size} or more."


@dataclass(frozen=True)
class Feasibility:
    """`needed` holds each protected question's respondents for the `margin` that the file aims at.

    `questions` holds what `n` respondents can show: the whole sample first, then each group.
    """

    n: int
    planned: int | None
    margin: float
    needed: dict[str, int]
    questions: dict[str, list[Sensitivity]]

    @property
    def most_needed(self) -> int:
        return max(self.needed.values(), default=0)

    @property
    def workable(self) -> bool:
        return self.most_needed <= (self.planned or UNREALISTIC)

    @property
    def verdict(self) -> str:
        aim = f"A margin of ±{self.margin * 100:g} points"
        said = f"{aim} on every protected question needs {self.most_needed:,} respondents"
        if self.workable:
            return f"{said}, and {self.n:,} are planned." if self.planned else f"{said}."
        limit = f"the {self.n:,} that are planned" if self.planned else "most studies can reach"
        hardest = max(self.needed, key=self.needed.__getitem__)
        cause = f" {hardest!r} needs the most." if len(set(self.needed.values())) > 1 else ""
        return f"This plan cannot meet its aim. {said}, which is more than {limit}.{cause}"

    def alike(self) -> dict[tuple[Sensitivity, ...], list[str]]:
        """Each different set of figures, with the questions that have it."""
        found: dict[tuple[Sensitivity, ...], list[str]] = {}
        for id, figures in self.questions.items():
            found.setdefault(tuple(figures), []).append(id)
        return found


def feasibility(file: SurveyFile) -> Feasibility:
    """At the file's `planned` respondents, or else at a realistic number for its margin."""
    (prevalence, margin), found = aim_of(file.settings), precisions(file)
    target = Margin(prevalence=prevalence, margin=margin)
    needed = {id: each.needed(target, SIMPLE) for id, each in found.items()}
    n = file.settings.planned or min(max(needed.values(), default=0), UNREALISTIC)
    groups = {name: len(labels) for name, labels in file.survey.groups.items() if len(labels) > 1}
    questions = {
        id: [_whole(each, n), *(_label(each, n, *group, len(found)) for group in groups.items())]
        for id, each in found.items()
    }
    return Feasibility(n, file.settings.planned, margin, needed, questions)


def _whole(precision: Precision, n: int) -> Sensitivity:
    figures = _sensitivity(precision, None, n, _difference(precision, n / 2, n / 2, 1))
    shares, effective = precision.truth.shares, math.floor(n * precision.efficiency)
    if figures.is_mean or figures.margin is None or not effective or not shares.any():
        return figures
    test = Detection(prevalence=float(shares[shares > 0].min()), power=POWER)
    figures = figures._replace(
        detectable=detectable_share(precision.rates, effective, POWER),
        rarest=test.prevalence,
        power=test.achieved(precision.rates, effective),
    )
    if figures.too_rare:
        with suppress(Refusal):  # Over a billion.
            needed = math.ceil(test.needed(precision.rates) / precision.efficiency)
            figures = figures._replace(needed_to_detect=needed)
    return figures


def _label(precision: Precision, n: int, group: str, labels: int, questions: int) -> Sensitivity:
    own, tests = n / labels, (labels if labels > 2 else 1) * questions
    return _sensitivity(precision, group, round(own), _difference(precision, own, n - own, tests))


def _sensitivity(
    precision: Precision, group: str | None, n: int, difference: float | None
) -> Sensitivity:
    truth, margin = precision.truth, precision.margin(n, LEVEL)
    unit = float(np.ptp(truth.values)) if truth.for_mean else 1
    return Sensitivity(
        group,
        n,
        truth.for_mean,
        margin * unit if margin < 1 else None,
        difference and difference * unit,
    )


def _difference(precision: Precision, n: float, rest: float, tests: int) -> float | None:
    """The smallest rise in `n` people over the `rest` that is significant with chance `POWER`.

    It is the normal approximation, with Bonferroni's correction for so many `tests`.
    """
    critical, spare = special.ndtri([1 - (1 - LEVEL) / 2 / tests, POWER])
    n, rest = n * precision.efficiency, rest * precision.efficiency
    if precision.truth.for_mean:
        gap = (critical + spare) * math.sqrt(precision.own_variance * (1 / n + 1 / rest))
        return float(gap) if gap < 1 else None
    variance, shares = precision.rates.variance, precision.truth.shares
    share = shares[variance(shares).argmax()]
    share = min(share, 1 - share) if precision.rates.of_yes(share) > 0.5 else share
    gaps = np.linspace(0, 1 - share, 2001)
    if_equal = np.sqrt(variance(share + gaps * n / (n + rest)) * (1 / n + 1 / rest))
    in_truth = np.sqrt(variance(share + gaps) / n + variance(share) / rest)
    shown = gaps[gaps >= critical * if_equal + spare * in_truth]
    return float(shown[0]) if shown.size else None


def _two_digits(value: float) -> str:
    return f"{Decimal(f'{value:.2g}'):,f}"


def _percent(share: float) -> str:
    return f"{_two_digits(share * 100)}%"
