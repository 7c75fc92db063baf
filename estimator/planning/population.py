"""What a plan assumes about the true answers, and simulated people who give them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from client.condition import Branch, gates
from client.errors import Refusal
from client.mechanisms.aim import Aim
from client.question import SKIP, Question
from client.survey import Survey
from client.surveyfile.allowance import DEFAULT_PREVALENCE as DEFAULT_PREVALENCE
from client.surveyfile.allowance import for_mean
from client.surveyfile.format import QuestionEntry, Settings
from client.surveyfile.reading import SurveyFile
from estimator.inference.share import Floats
from estimator.planning.checks import check_share

Assumption = float | Sequence[float]

DEFAULT_MARGIN = 0.05

_NUMBER_VALUES = 101
_PILOT = 20_000


@dataclass(frozen=True)
class Truth:
    """The true answers to one question, among the share of all people who are `asked` it.

    `chances` are of a yes, of each box or of each cell. For a protected number they are of evenly
    spaced values from its minimum to its maximum, and nobody declines.
    """

    question: Question
    chances: Floats
    for_mean: bool = False
    asked: float = 1.0

    @cached_property
    def aim(self) -> Aim:
        return Aim(tuple(self.shares.tolist()), self.question.mean_points if self.for_mean else ())

    @cached_property
    def values(self) -> Floats:
        """The numbers that people give, for a number; the scores of the options, for a scale."""
        values = self.question.values
        if _is_rounded(self.question):
            return np.linspace(values[0], values[-1], len(self.chances))
        return np.array(values)

    @cached_property
    def shares(self) -> Floats:
        """The true share of each cell. A number is shared between its two nearest grid points."""
        if not _is_rounded(self.question):
            return self.chances
        points = len(self.question.options)
        position = np.linspace(0, points - 1, len(self.chances))
        nearness = np.maximum(0, 1 - np.abs(np.arange(points)[:, None] - position))
        return np.append(nearness @ self.chances, [0.0] * (len(self.question.cells) - points))

    @property
    def counted(self) -> Any:
        """Which of `values` count in a mean."""
        return True if _is_rounded(self.question) else np.array(self.question.has_points)

    @property
    def mean(self) -> float | None:
        """The mean of a scale or a number, among those who answer."""
        if self.question.type not in ("scale", "number"):
            return None
        return float(
            np.average(self.values, weights=self.chances[: len(self.values)] * self.counted)
        )

    def of(self, options: Sequence[str]) -> float:
        """The share who give one of these answers, or tick one of these boxes."""
        chances = self.chances
        if self.question.type == "yes_no" and not self.question.direct:
            chances = np.append(chances, 1 - chances)
        own = chances[list(map(self.question.gate_options.index, options))]
        return float(1 - np.prod(1 - own) if self.question.type == "checklist" else own.sum())

    def draw(self, n: int, rng: np.random.Generator) -> NDArray[Any]:
        """The answers of `n` people, as `Survey.randomize` takes them."""
        if self.question.exclusive:
            picked = rng.choice(len(self.chances), n, p=self.chances)
            return self.values[picked] if _is_rounded(self.question) else picked
        marks = rng.random((n, len(self.chances))) < self.chances
        if alone := [at for at, option in enumerate(self.question.options) if option.exclusive]:
            # Those who tick no exclusive box make up the other boxes' shares, as far as they can.
            picked = np.searchsorted(self.chances[alone].cumsum(), rng.random(n))
            rest = max(1 - self.chances[alone].sum(), 1e-9)
            marks = (rng.random(marks.shape) < self.chances / rest) & (picked == len(alone))[
                :, None
            ]
            marks[:, alone] = picked[:, None] == np.arange(len(alone))
        return marks[:, 0] if self.question.type == "yes_no" else marks


def _is_rounded(question: Question) -> bool:
    return question.type == "number" and not question.direct


def aim_of(
    settings: Settings, prevalence: float | None = None, margin: float | None = None
) -> tuple[float, float]:
    """The share to expect and the margin to reach: as given, or as in the file, or the usual."""
    return (
        next(p for p in (prevalence, settings.prevalence, DEFAULT_PREVALENCE) if p is not None),
        next(m for m in (margin, settings.margin, DEFAULT_MARGIN) if m is not None),
    )


def assume(
    file: SurveyFile,
    prevalence: float | None = None,
    given: Mapping[str, Assumption] | None = None,
) -> dict[str, Truth]:
    """Each question's truth: as `given`, or else as its key `assume` says, or else by default."""
    prevalence = aim_of(file.settings, prevalence)[0]
    check_share(prevalence, "prevalence")
    assumed = {file.survey.question(id).id: value for id, value in (given or {}).items()}
    truths: dict[str, Truth] = {}
    for q in (*file.survey.asked, *file.survey.scores):
        try:
            truths[q.id] = truth_of(q, file.entries[q.id], prevalence, assumed.get(q.id))
        except Refusal as refusal:
            if q.id not in assumed:
                refusal.field = ("scores" if q.items else "questions", q.id, "assume")
            raise
    return _as_routed(file.survey, truths)


def _as_routed(survey: Survey, truths: dict[str, Truth]) -> dict[str, Truth]:
    """With the share who are asked each question, and with what direct answers imply.

    Several conditions, early exits and direct scores rest on several answers at once. Their shares
    are those of simulated people.
    """
    gated = {id for section in survey.sections for id in gates(section.end_if)}
    if gated or any(map(survey.combines_direct, survey.reported)):
        people = survey.resolve(draw_answers(survey, truths, _PILOT, np.random.default_rng(0)))
    for q in (*survey.asked, *survey.scores):
        if q.direct and (q.items or q.id in gated):
            marks = q.mark(people[q.id])[np.broadcast_to(survey.meets(q.show_if, people), _PILOT)]
            chances = marks.mean(axis=0) if len(marks) else truths[q.id].chances
            truths[q.id] = replace(truths[q.id], chances=chances)
        if isinstance(q.show_if, Branch):
            gate = truths[q.show_if.question]
            truths[q.id] = replace(truths[q.id], asked=gate.asked * gate.of(q.show_if.options))
        elif q.show_if:
            asked = float(survey.meets(q.show_if, people).mean())
            truths[q.id] = replace(truths[q.id], asked=asked)
    return truths


def draw_answers(
    survey: Survey, truths: Mapping[str, Truth], n: int, rng: np.random.Generator
) -> dict[str, NDArray[Any]]:
    """The true answers of `n` eligible people, each question drawn on its own."""
    answers = {question.id: truths[question.id].draw(n, rng) for question in survey.asked}
    if not any(section.end_if for section in survey.sections):
        return answers
    pool = {q.id: truths[q.id].draw(max(n, _PILOT), rng) for q in survey.asked}
    if not (eligible := np.flatnonzero(survey.eligible(survey.resolve(pool)))).size:
        raise Refusal("With the shares that are assumed, nobody is eligible.")
    rows = rng.choice(eligible, n)
    return answers | {q.id: pool[q.id][rows] for q in survey.asked if q.direct}


def truth_of(
    question: Question, entry: QuestionEntry, prevalence: float, given: Assumption | None = None
) -> Truth:
    assumed = entry.assume if given is None else given
    return Truth(question, _chances(question, assumed, prevalence), for_mean(entry))


def _chances(question: Question, assumed: Assumption | None, prevalence: float) -> Floats:
    """By default a yes or a box has the chance `prevalence`, and options or values are even."""
    check_share(prevalence, "prevalence")
    name = f"Question {question.id!r}: assume"
    if assumed is None and not (question.exclusive or question.direct):
        assumed = prevalence
    if assumed is None or np.ndim(assumed) == 0:
        return _from_one_figure(question, assumed, name)
    chances = np.array(assumed, np.float64)
    for chance in chances:
        check_share(chance, f"{name}: each share")
    cells = len(question.cells)
    most = cells - bool(question.show_if) if question.exclusive else len(question.options) or 1
    if _is_rounded(question):
        fits, wanted = len(chances) >= 2, "two or more"
    else:
        fits, wanted = len(chances) in (most, len(question.options) or 1), str(most)
    if not fits:
        raise Refusal(f"{name} lists {len(chances)} shares, but the question takes {wanted}.")
    if not question.exclusive:
        return np.pad(chances, (0, cells - len(chances)))
    if question.type == "yes_no" and len(chances) == 1:
        return _from_one_figure(question, chances[0], name)
    if abs(chances.sum() - 1) > 0.02:
        raise Refusal(f"{name} must list shares that add up to 1, not {chances.sum():g}.")
    if question.type == "scale" and not chances[: len(question.options)] @ question.has_points:
        raise Refusal(f"{name} leaves nobody who answers.")
    padding = 0 if _is_rounded(question) else cells - len(chances)
    return np.pad(chances / chances.sum(), (0, padding))


def _from_one_figure(question: Question, figure: Any, name: str) -> Floats:
    padding = len(question.cells) - len(question.choices)
    if question.type in ("yes_no", "checklist"):
        check_share(share := 0.5 if figure is None else figure, name)
        if question.exclusive:
            return np.pad([float(share), 1 - share], (0, padding))
        return np.pad(np.full(len(question.options) or 1, float(share)), (0, max(padding, 0)))
    values = np.array(question.values)
    if _is_rounded(question):
        values, padding = np.linspace(values[0], values[-1], _NUMBER_VALUES), 0
    if figure is None:
        return np.pad(np.full(len(values), 1 / len(values)), (0, padding))
    if question.type == "choice":
        raise Refusal(f"{name} must list a share for each of the {len(values)} options.")
    if not values.min() <= figure <= values.max():
        raise Refusal(f"{name} must be a mean from {values.min():g} to {values.max():g}.")
    counted = np.broadcast_to(True if _is_rounded(question) else question.has_points, len(values))
    chances = np.zeros(len(values))
    chances[counted] = _most_even(values[counted], figure)
    return np.pad(chances, (0, padding))


def _most_even(values: Floats, mean: float) -> Floats:
    """The chances of greatest entropy that have this mean: proportional to exp(tilt * value)."""
    gaps = (values - mean) / (np.ptp(values) or 1)
    low, high = -1e4, 1e4
    for _ in range(60):
        tilt = (low + high) / 2
        chances: Floats = special.softmax(tilt * gaps)
        low, high = (tilt, high) if chances @ gaps < 0 else (low, tilt)
    return chances


def as_typed(question: Question, drawn: NDArray[Any]) -> list[Any]:
    """Answers in the form that `Survey.randomize` takes, in the form that `Survey.draw` takes."""
    if _is_rounded(question):
        return [SKIP if number != number else number for number in drawn.tolist()]
    if question.exclusive:
        return [question.cells[place] for place in drawn.tolist()]
    return [question.write(marks) for marks in drawn.reshape(-1, len(question.cells)).tolist()]
