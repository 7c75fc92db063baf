"""Measuring a survey's privacy from its responses, exactly as they are sent.

The audit is a game. Each simulated person has two candidate answers, and a secret fair coin says
which is true. A guesser sees the serialized response, both candidates and the person's other
answers, and may guess or pass. Where epsilon holds, nobody is right in more than e**epsilon / (1 +
e**epsilon) of their guesses, so a lower bound on the hit rate is a lower bound on epsilon.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np

from client.chance import SYSTEM, Source
from client.errors import Refusal
from client.response import encode, new_response, response_bytes
from client.survey import Survey, survey_of
from client.surveyfile.reading import SurveyFile
from estimator.audit.games import Plant, Round, plant, written
from estimator.audit.guesser import Outcome, play
from estimator.audit.transcript import Transcript
from estimator.output.result import Result, Row, Rows
from estimator.planning.checks import check_count

Device = Callable[[list[dict[str, Any]]], Sequence[str | bytes]]
"""Gives a serialized response for each person's true answers, which are as `Survey.draw` takes."""

FALSE_ALARM = 1e-9
_BATCH, _BATCH_CELLS = 5_000, 2_000_000
_PER_ALIGNED = 4  # For this many people with a coin for each answer, one more has a single coin.
_PLOT = {"value": "measured_epsilon", "axis": "Measured epsilon", "percent": False, "reference": 0}
_MOST_TRIALS, _MOST_CELLS = 10**7, 4 * 10**8


@dataclass(frozen=True)
class Finding:
    """A stated epsilon, beside what the guesser achieved against it."""

    subject: str
    epsilon: float
    outcome: Outcome

    @property
    def holds(self) -> bool:
        return self.outcome.epsilon <= self.epsilon

    def __str__(self) -> str:
        return (
            f"{self.subject}: epsilon is stated as {self.epsilon:.3f}, and measured to be at least "
            f"{self.outcome.epsilon:.3f}. The guesser was right {self.outcome.success:.1%} of the "
            "time."
        )


@dataclass(kw_only=True, repr=False)
class Audit(Result):
    """Findings for each protected answer and score, each linked set, and the whole response.

    `composed_total` adds up the bounds of the survey's parts, which assumes their independence.
    It is None for a single part, and where the responses show that they are not as stated.
    """

    questions: Mapping[str, Finding]
    linked: Sequence[Finding]
    whole: Finding
    composed_total: float | None
    trials: int

    @property
    def broken(self) -> list[str]:
        """The claims that the responses disprove."""
        return self.warnings


def python_device(survey: Survey | SurveyFile, source: Source = SYSTEM) -> Device:
    """The steps that `Respondent` takes from true answers to a request's body, for many at once.

    Parameters
    ----------
    survey : Survey or SurveyFile
        What `load_survey` returns.
    source : callable, optional
        Gives that many random bytes. By default it is the system's generator.

    Returns
    -------
    callable
        For `audit`. It takes each person's true answers, and gives each one's serialized response.
    """
    survey = survey_of(survey)
    length = response_bytes(survey)
    groups = {name: labels[0] for name, labels in survey.groups.items()}

    def respond(people: list[dict[str, Any]]) -> list[bytes]:
        truths: dict[str, Any] = {}
        for question in survey.asked:
            # Few answers are distinct, but a checklist's are lists, which cannot be cached.
            read = question.read if question.type == "checklist" else cache(question.read)
            truths[question.id] = list(map(read, map(itemgetter(question.id), people)))
        marks = survey.randomize(survey.resolve(truths), source)
        noisy = {q.id: written(q, marks[:, survey.columns[q.id]]) for q in survey.reported}
        return [encode(new_response(survey, answers, groups), length) for answers in _by_row(noisy)]

    return respond


def audit(
    survey: Survey | SurveyFile,
    respond: Device | None = None,
    *,
    trials: int | None = None,
    seed: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Audit:
    """Test every stated epsilon of a survey against the responses that a device really sends.

    An honest device fails the whole audit with a chance of at most one in a billion.

    Parameters
    ----------
    survey : Survey or SurveyFile
        What `load_survey` returns.
    respond : callable, optional
        The device under test, by default `python_device(survey)`. It takes a list of people's true
        answers, and gives a serialized response for each.
    trials : int, optional
        People to test each answer on, by default up to 200,000. A quarter as many more test the
        totals.
    seed : int, optional
        Gives the same figures every time.
    progress : callable, optional
        Called with the share that is done.

    Returns
    -------
    Audit
        A `Result` with a row for each protected answer. `broken` lists the disproved claims.
    """
    survey = survey_of(survey)
    if not survey.parts:
        raise Refusal("This survey has only direct questions, so there are no coins to audit.")
    if trials is None:
        trials = max(10_000, min(200_000, 6_000_000 // (4 * len(survey.asked) + survey.cells)))
    check_count(trials, "trials", min(_MOST_TRIALS, _MOST_CELLS // survey.cells), least=1_000)
    rng = np.random.default_rng(seed)
    respond = respond or python_device(survey, SYSTEM if seed is None else rng.bytes)
    # The aligned are spread evenly, since the guesser learns from the first people.
    aligned = np.arange(trials + trials // _PER_ALIGNED) % (_PER_ALIGNED + 1) == _PER_ALIGNED
    coin = rng.integers(2, size=aligned.size, dtype=bool)
    plants = plant(survey, coin, aligned, rng)
    everyone = Round(survey, plants, coin, aligned, _collect(survey, plants, respond, progress))

    # Each answer, score and part, and the whole response, has an equal share of the false alarms.
    risk = FALSE_ALARM / (len(survey.asked) + len(survey.scores) + len(survey.parts) + 1)
    questions = _questions(everyone, risk)
    outcome = play(everyone.all_answers(survey.parts), risk)
    whole = Finding("The whole response", survey.epsilon, outcome)
    parts, linked = _parts(everyone, risk)
    notes = [str(each) for each in (*linked, whole) if each.holds]
    totals: Row = {"total_epsilon": whole.epsilon, "measured_total": outcome.epsilon}
    if parts:
        totals["composed_total"], note = _composed(everyone, parts, rng)
        notes.append(note)
    broken = [str(each) for each in (*questions.values(), *parts, whole) if not each.holds]
    if not broken:
        notes.append(f"No claim was broken in {coin.size:,} responses.")
    return Audit(
        rows=Rows(_row(id, finding) | totals for id, finding in questions.items()),
        notes=notes,
        warnings=broken,
        plotting=dict(_PLOT),
        questions=questions,
        linked=linked,
        whole=whole,
        composed_total=totals.get("composed_total"),
        trials=trials,
    )


def _questions(everyone: Round, risk: float) -> dict[str, Finding]:
    survey = everyone.survey
    found = {
        q.id: Finding(f"Question {q.id}", survey.answer_epsilon(q.id), play(games, risk))
        for q, games in everyone.unaligned().single_answers()
    }
    for score in (each for each in survey.scores if not each.direct):
        outcome = play(everyone.one_score(score), risk)
        found[score.id] = Finding(f"Score {score.id}", survey.answer_epsilon(score.id), outcome)
    return found


def _parts(everyone: Round, risk: float) -> tuple[list[Finding], list[Finding]]:
    """For every part, and for those that link several answers. None if there is only one."""
    parts, every, linked = everyone.survey.parts, [], []
    for part in parts if len(parts) > 1 else ():
        subject, mechanism = f"The coins of {', '.join(part.places)}", part.mechanism
        outcome = play(everyone.all_answers((part,)), risk)
        every.append(Finding(subject, mechanism.total_epsilon, outcome))
        if mechanism.total_odds > mechanism.odds:
            linked.append(every[-1])
    return every, linked


def _composed(
    everyone: Round, parts: Sequence[Finding], rng: np.random.Generator
) -> tuple[float | None, str]:
    """The sum of the parts' bounds, unless whole responses speak against it, and what to say.

    A large total shows only in responses too rare to be counted, so no direct bound comes near it.
    """
    if play(everyone.real_or_simulated(rng), FALSE_ALARM).epsilon > 0:
        return None, (
            "Whole responses differ from those of the stated, independent coins, so the bounds of "
            "the separate coins are not added up."
        )
    total = sum(each.outcome.epsilon for each in parts)
    return total, (
        f"The bounds of the {len(parts)} separate sets of coins add up to {total:.3f}. That bounds "
        "the total if they are independent, and a test of whole responses found no sign against it."
    )


def _row(id: str, finding: Finding) -> Row:
    return {
        "question": id,
        "epsilon": finding.epsilon,
        "measured_epsilon": finding.outcome.epsilon,
        "success": finding.outcome.success,
        "success_limit": 1 / (1 + math.exp(-finding.epsilon)),
        "holds": finding.holds,
    }


def _collect(
    survey: Survey,
    plants: dict[str, Plant],
    respond: Device,
    progress: Callable[[float], None] | None,
) -> Transcript:
    count, batches = len(plants[survey.asked[0].id].pair), []
    step = min(_BATCH, _BATCH_CELLS // survey.cells)
    for start in range(0, count, step):
        batch = slice(start, start + step)
        people = _by_row({id: each.answers(batch) for id, each in plants.items()})
        responses = respond(people)
        if len(responses) != len(people):
            raise Refusal(
                f"The device gave {len(responses):,} responses for {len(people):,} people."
            )
        batches.append(Transcript.read(survey, responses))
        if progress:
            progress((start + len(people)) / count)
    return Transcript.join(batches)


def _by_row(columns: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    rows = zip(*columns.values(), strict=True)
    return list(map(dict, map(zip, repeat(list(columns)), rows)))
