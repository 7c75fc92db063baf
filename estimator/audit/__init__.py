"""Measuring a survey's privacy from its reports, exactly as they are sent.

The audit is a game. Each simulated person has two candidate answers, and a secret fair coin says
which is true. A guesser sees the serialized report, both candidates and the person's other answers,
and may guess or pass. Where epsilon holds, nobody is right in more than e**epsilon / (1 +
e**epsilon) of their guesses, so a lower bound on the hit rate is a lower bound on epsilon.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from client.chance import SYSTEM, Source
from client.errors import Refusal
from client.report import encode, new_report, report_bytes
from client.survey import Survey
from client.surveyfile.reading import SurveyFile
from estimator.audit.games import Plant, Round, plant
from estimator.audit.guesser import Outcome, play
from estimator.audit.transcript import Transcript
from estimator.output.result import Result, Row, Rows
from estimator.planning.checks import check_count

Device = Callable[[list[dict[str, Any]]], Sequence[str | bytes]]
"""Gives a serialized report for each person's true answers, which are as `Survey.draw` takes."""

FALSE_ALARM = 1e-9
_BATCH = 5_000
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
    """Findings for each protected answer and score, each linked set, and the whole sheet."""

    questions: Mapping[str, Finding]
    linked: Sequence[Finding]
    sheet: Finding
    trials: int

    @property
    def broken(self) -> list[str]:
        """The claims that the reports disprove."""
        return self.warnings


def python_device(survey: Survey | SurveyFile, source: Source = SYSTEM) -> Device:
    """The steps that `Respondent` takes from true answers to a request's body, for many at once."""
    survey = survey.survey
    length = report_bytes(survey)
    groups = {name: labels[0] for name, labels in survey.groups.items()}

    def respond(people: list[dict[str, Any]]) -> list[bytes]:
        truths: dict[str, Any] = {
            q.id: [q.read(person[q.id]) for person in people] for q in survey.asked
        }
        noisy = map(survey.write, survey.randomize(survey.resolve(truths), source))
        return [encode(new_report(survey, answers, groups), length) for answers in noisy]

    return respond


def audit(
    survey: Survey | SurveyFile,
    respond: Device | None = None,
    *,
    trials: int | None = None,
    seed: int | None = None,
    progress: Callable[[float], None] | None = None,
) -> Audit:
    """Test every stated epsilon on two rounds of `trials` people each.

    `respond` is the device under test, by default the Python client. An honest one fails the
    whole audit with a chance of at most `FALSE_ALARM`.
    """
    survey = survey.survey
    if trials is None:
        trials = max(10_000, min(200_000, 6_000_000 // (4 * len(survey.asked) + survey.cells)))
    check_count(trials, "trials", min(_MOST_TRIALS, _MOST_CELLS // survey.cells), least=1_000)
    rng = np.random.default_rng(seed)
    respond = respond or python_device(survey, SYSTEM if seed is None else rng.bytes)
    report = progress or (lambda done: None)
    linked = [part for part in survey.parts if part.mechanism.total_odds > part.mechanism.odds]
    risk = FALSE_ALARM / (len(survey.asked) + len(survey.scores) + len(linked) + 1)

    apart = _collect(survey, plant(survey, trials, rng), respond, lambda done: report(done / 2))
    outcomes = {question.id: play(games, risk) for question, games in apart.single_answers()}
    questions = {
        id: Finding(f"Question {id}", survey.answer_epsilon(id), outcome)
        for id, outcome in outcomes.items()
    }
    secret = rng.integers(2, size=trials, dtype=bool)
    plants = plant(survey, trials, rng, secret)
    together = _collect(survey, plants, respond, lambda done: report(0.5 + done / 2))
    sets = [
        Finding(
            f"All of {', '.join(question.id for question in part.questions)}",
            part.mechanism.total_epsilon,
            play(together.all_answers(secret, (part,)), risk),
        )
        for part in linked
        if len(survey.parts) > 1
    ]
    for score in survey.scores:
        outcome = play(together.one_score(secret, score), risk)
        questions[score.id] = Finding(f"Score {score.id}", survey.answer_epsilon(score.id), outcome)
    whole = play(together.all_answers(secret, survey.parts), risk)
    sheet = Finding("The whole sheet", survey.epsilon, whole)
    broken = [str(each) for each in (*questions.values(), *sets, sheet) if not each.holds]
    notes = [str(each) for each in (*sets, sheet) if each.holds]
    if not broken:
        notes.append(f"No claim was broken in {2 * trials:,} reports.")
    return Audit(
        rows=Rows(_row(id, finding, sheet) for id, finding in questions.items()),
        notes=notes,
        warnings=broken,
        plotting=dict(_PLOT),
        questions=questions,
        linked=sets,
        sheet=sheet,
        trials=trials,
    )


def _row(id: str, finding: Finding, sheet: Finding) -> Row:
    return {
        "question": id,
        "epsilon": finding.epsilon,
        "measured_epsilon": finding.outcome.epsilon,
        "success": finding.outcome.success,
        "success_limit": 1 / (1 + math.exp(-finding.epsilon)),
        "holds": finding.holds,
        "total_epsilon": sheet.epsilon,
        "measured_total": sheet.outcome.epsilon,
    }


def _collect(
    survey: Survey, plants: dict[str, Plant], respond: Device, report: Callable[[float], None]
) -> Round:
    trials, batches = len(plants[survey.asked[0].id].pair), []
    step = min(_BATCH, 2_000_000 // survey.cells)
    for start in range(0, trials, step):
        columns = [each.answers(slice(start, start + step)) for each in plants.values()]
        people = [dict(zip(plants, answers, strict=True)) for answers in zip(*columns, strict=True)]
        reports = respond(people)
        if len(reports) != len(people):
            raise Refusal(f"The device gave {len(reports):,} reports for {len(people):,} people.")
        batches.append(Transcript.read(survey, reports))
        report((start + len(people)) / trials)
    return Round(survey, plants, Transcript.join(batches))
