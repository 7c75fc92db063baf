"""The power of a planned test, from simulated studies that are analysed as real ones would be."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from client.errors import Refusal, check_type, names
from client.surveyfile.reading import SurveyFile
from estimator.analysis.dispatch import analyse
from estimator.inference.confidence import check_level
from estimator.output.result import Result, Row, Rows, figures
from estimator.planning.checks import check_count
from estimator.planning.population import Assumption, Truth, aim_of, assume
from estimator.planning.reidentification import sample_size
from estimator.planning.simulated_people import Effects, draw_people
from estimator.planning.simulation import OnProgress, Seed

DEFAULT_RUNS = 400

_MOST_CELLS = 5 * 10**7
_PLOT = {"value": "power", "axis": "Power", "reference": 0.8}

Study = Callable[[], Iterable[tuple[Row, Any, Any]]]
"""Simulates one study, and gives each test's naming columns, estimate and p-value."""


class Power(Result):
    """A row for each test."""

    def sentences(self) -> Iterable[str]:
        for row in self.rows:
            test = f"the term {row['term']}" if "term" in row else "the difference between the arms"
            where = f" on {row['question']!r} ({row['option']})" if "question" in row else ""
            yield f"The test of {test}{where} has a power of {row['power']:.0%}."


def simulate_power(
    file: SurveyFile,
    *,
    against: SurveyFile | None = None,
    model: str | None = None,
    effects: Mapping[str, float] | None = None,
    n: int | None = None,
    prevalence: float | None = None,
    assumed: Mapping[str, Assumption] | None = None,
    runs: int = DEFAULT_RUNS,
    level: float = 0.95,
    seed: Seed = None,
    progress: OnProgress | None = None,
) -> Power:
    """The power of a comparison between two arms, or of a regression model.

    Simulated people answer through the survey's real coins, and each study is analysed by
    `analyse` or `regress` with their default settings.

    Parameters
    ----------
    file : SurveyFile
        What `load_survey` returns. Its keys `assume` give the true answers.
    against : SurveyFile, optional
        Another arm, with assumptions of its own, to compare with on every protected question.
    model : str, optional
        A formula, such as "cheated ~ rank + gender". Give this or `against`.
    effects : dict, optional
        For a model, what each term adds to the log odds of a protected yes/no answer:
        `{"rank.junior": 0.7}` for a label, or `{"age": 0.03}` for each point of a direct number.
    n : int, optional
        The respondents in each arm or study. By default each file's `planned`, or 1,000.
    prevalence : float, optional
        The true share of yes where a question assumes none. By default the file's, or 0.2.
    assumed : dict, optional
        By question of `file`, a true share, shares or mean in place of its key `assume`.
    runs : int
        The number of studies.
    level : float
        A test is significant where its p-value is below 1 - level.
    seed : int or numpy.random.Generator, optional
        Gives the same figures every time.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Result
        A row for each difference or term: its `median` estimate, its `power`, and the `se` of
        that power from the simulation. The notes state the assumptions.
    """
    check_type(file, SurveyFile, "file", "what load_survey or parse_survey returns")
    check_type(against, SurveyFile | None, "against", "what load_survey or parse_survey returns")
    check_count(runs, "runs", 100_000)
    check_level(level)
    if (against is None) == (model is None):
        raise Refusal("Power is that of one test.", remedy="Give either {against} or {model}.")
    rng = np.random.default_rng(seed)
    if against:
        if effects:
            raise Refusal("Effects go with a model. Arms differ by what their files assume.")
        arms = [
            (one, assume(one, prevalence, {**_as_in_other_arm(one, other, prevalence), **given}))
            for one, other, given in ((file, against, assumed or {}), (against, file, {}))
        ]
        study, notes = _comparison(arms, n, rng)
    else:
        truths = assume(file, prevalence, assumed)
        study, notes = _regression(file, truths, str(model), effects or {}, n, rng)
    notes.append(
        f"Power is the share of {runs:,} simulated studies in which p was below {1 - level:.3g}, "
        "with no correction for the number of tests. They were simple samples of candid people."
    )
    if not (rows := Rows(_power(study, runs, level, progress))):
        raise Refusal("That model or comparison has nothing to test.")
    return Power(rows=rows, notes=notes, level=level, plotting=dict(_PLOT))


def _power(study: Study, runs: int, level: float, progress: OnProgress | None) -> Iterable[Row]:
    """A study that gives a test no figure counts against its power."""
    found = defaultdict(list)
    for done in range(1, runs + 1):
        for naming, estimate, p in study():
            found[tuple(naming.items())].append((estimate, p))
        if progress:
            progress(done / runs)
    for columns, outcomes in found.items():
        estimates, p_values = np.array(outcomes, np.float64).T
        power, known = np.sum(p_values < 1 - level) / runs, estimates[np.isfinite(estimates)]
        median = np.median(known) if known.size else None
        se = np.sqrt(power * (1 - power) / runs)
        yield dict(columns) | figures(median=median, power=power, se=se)


def _as_in_other_arm(
    file: SurveyFile, other: SurveyFile, prevalence: float | None
) -> dict[str, float]:
    """In a control arm, a direct question that assumes nothing has the prevalence, not a half."""
    protected = {question.id for question in other.survey.questions}
    return {
        q.id: aim_of(file.settings, prevalence)[0]
        for q in file.survey.direct
        if q.id in protected
        and q.type in ("yes_no", "checklist")
        and file.entries[q.id].assume is None
    }


def _comparison(
    arms: Sequence[tuple[SurveyFile, Mapping[str, Truth]]], n: int | None, rng: np.random.Generator
) -> tuple[Study, list[str]]:
    ids, sizes = [file.survey.id for file, _ in arms], [_size(file, n) for file, _ in arms]
    if ids[0] == ids[1]:
        raise Refusal(f"Both arms have the id {ids[0]!r}. Give each its own.", field="against")
    first, second = (file.survey for file, _ in arms)
    protected = {question.id for question in (*first.questions, *second.questions)}
    if not (shared := [id for id in first.columns if id in protected and id in second.columns]):
        raise Refusal("The arms share no protected question. Questions are matched by their ids.")

    def study() -> Iterable[tuple[Row, Any, Any]]:
        responses = {}
        for id, size, (file, truths) in zip(ids, sizes, arms, strict=True):
            drawn = draw_people(file.survey, truths, size, rng).responses(rng)
            responses[id] = replace(drawn, answers=[a for a in drawn.answers if a.name in shared])
        for row in analyse(responses, difference=(ids[0], ids[1])).rows:
            if row["kind"] == "difference":
                yield {key: row[key] for key in ("question", "option")}, row["estimate"], row["p"]

    notes = [f"Each difference is arm {ids[0]!r} minus arm {ids[1]!r}."]
    for id, size, (_, truths) in zip(ids, sizes, arms, strict=True):
        said = "; ".join(_assumption(truths[each]) for each in shared)
        notes.append(f"Arm {id!r} has {size:,} respondents, and assumes {said}.")
    return study, notes


def _regression(
    file: SurveyFile,
    truths: Mapping[str, Truth],
    model: str,
    effects: Mapping[str, float],
    n: int | None,
    rng: np.random.Generator,
) -> tuple[Study, list[str]]:
    from estimator.regression.formula import Formula  # These two load pandas.
    from estimator.regression.outcomes import regress

    survey, size, formula = file.survey, _size(file, n), Formula(model)

    def study() -> Iterable[tuple[Row, Any, Any]]:
        people = draw_people(survey, truths, size, rng, Effects(survey, effects, rng))
        for row in regress(formula, people.responses(rng)).rows:
            if row["term"] != "Intercept":
                yield {"term": row["term"]}, row["coefficient"], row["p"]

    secrets = [q.id for q in survey.asked if q.type == "yes_no" and not q.direct]
    said = "; ".join(_assumption(truths[id]) for id in secrets)
    added = ", ".join(f"{term} {size:+g}" for term, size in effects.items())
    return study, [
        f"The model is {model}, with {size:,} respondents.",
        f"Before any effect, it assumes {said}. The effects on their log odds are: {added}."
        if effects and secrets
        else "No term has any effect, so each power is a rate of false positives.",
    ]


def _size(file: SurveyFile, n: int | None) -> int:
    size = sample_size(file) if n is None else n
    check_count(size, "For power, n", _MOST_CELLS // (file.survey.cells + 25), least=10)
    return size


def _assumption(truth: Truth) -> str:
    id = truth.question.id
    if items := truth.question.items:
        return f"for {id!r} what follows from independent answers to {names(items)}"
    if truth.mean is not None:
        return f"a mean of {truth.mean:.3g} for {id!r}"
    shown = truth.chances[: len(truth.question.options) or 1]
    return f"{', '.join(f'{share * 100:.3g}%' for share in shown)} for {id!r}"
