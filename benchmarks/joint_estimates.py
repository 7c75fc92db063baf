"""The error and coverage of "any of" and of follow-ups behind a protected gate, at rare traits.

Run `python -m benchmarks.joint_estimates`. Each simulated survey is one label of a breakdown.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from client import Survey
from collector.cli.common import emit
from estimator import Responses, analyse
from estimator.data.factor import Factor
from estimator.output.rows import Row
from tests.fieldwork import patterns, survey_of

RUNS, SIZES = 1000, (100, 1000, 3000)

GATED = 'show_if = { gate = "yes" }'
CHOICE = 'type = "choice"\noptions = ["a", "b", "c", "d"]\n'


def figures(survey: Survey, truths: dict[str, Any], truth: float, seed: int, **options: Any) -> Row:
    """Of the last question's first option. The unbiased figure is limited to [0, 1]."""
    marks = survey.randomize(survey.resolve(truths), np.random.default_rng(seed).bytes)
    responses = Responses.from_patterns(survey, [patterns(marks)])
    runs = Factor([str(run) for run in range(RUNS)], np.arange(len(marks)) // (len(marks) // RUNS))
    responses.sample.factors = {"run": runs}
    last = responses if options else replace(responses, answers=responses.answers[-1:])
    rows = analyse(replace(last, survey=None), by="run", **options).rows[:RUNS]
    estimate, unbiased, low, high = (
        np.array([row[key] for row in rows], float)
        for key in ("estimate", "unbiased", "low", "high")
    )
    both = np.isfinite(estimate + unbiased)
    ours, plain = (
        np.sqrt(np.mean((each[both] - truth) ** 2)) if both.sum() >= 100 else None
        for each in (estimate, np.clip(unbiased, 0, 1))
    )
    return {
        "error": ours and f"{ours:.3f}",
        "of unbiased": plain and f"{plain:.3f}",
        "covers": f"{np.mean((low <= truth) & (truth <= high)):.1%}",
        "no estimate": f"{np.isnan(estimate).mean():.0%}",
    }


def any_of(n: int) -> Iterator[Row]:
    """Each trait is held by half of a group at risk, and by nobody else."""
    for asked, chosen, share in (
        *((asked, 3, share) for asked in (3, 5, 8, 10) for share in (0.002, 0.02, 0.05, 0.1)),
        *((8, chosen, share) for chosen in (2, 5, 8) for share in (0.002, 0.05)),
    ):
        survey, random = survey_of(**{f"q{i}": "" for i in range(asked)}), np.random.default_rng(n)
        at_risk = random.random(RUNS * n) < 2 * share
        truths = {q.id: at_risk & (random.random(RUNS * n) < 0.5) for q in survey.asked}
        names, truth = list(truths)[:chosen], 2 * share * (1 - 0.5**chosen)
        case = {"case": f"any of {chosen} among {asked}, {100 * share:g}% each", "n": n}
        yield case | figures(survey, truths, truth, asked, any_of=names)


def follow_ups(n: int) -> Iterator[Row]:
    for name, others, keys, gate, share in (
        ("yes/no", 0, GATED, 0.05, 0.3),
        ("yes/no", 0, GATED, 0.1, 0.3),
        ("yes/no", 0, GATED, 0.2, 0.1),
        ("yes/no", 0, GATED, 0.2, 0.5),
        ("yes/no among 5", 3, GATED, 0.2, 0.3),
        ("option of 4", 0, CHOICE + GATED, 0.2, 0.4),
    ):
        survey = survey_of(**{f"q{i}": "" for i in range(others)}, gate="", then=keys)
        random = np.random.default_rng(n)
        truths: dict[str, Any] = {q.id: random.random(RUNS * n) < gate for q in survey.asked}
        truths["then"] = random.random(RUNS * n) < share
        if survey.question("then").exclusive:
            truths["then"] = np.where(truths["then"], 0, random.integers(1, 4, RUNS * n))
        case = {"case": f"{name}: {share:.0%} behind a gate of {gate:.0%}", "n": n}
        yield case | figures(survey, truths, share, others)


def main() -> None:
    print(f"Root mean squared error, and coverage of 95% intervals, in {RUNS:,} surveys")
    for cases in any_of, follow_ups:
        emit([row for n in SIZES for row in cases(n)], "table")


if __name__ == "__main__":
    main()
