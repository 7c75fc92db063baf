"""How often the approximate intervals of collected surveys cover the truth.

Run `python -m benchmarks.results_coverage`. Simulated people go through the real randomizer and
the real estimator, from a fixed seed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from client import Survey, parse_survey
from collector.cli.common import emit
from estimator import Responses, analyse
from estimator.collected import mean_score
from estimator.data.tally import Patterns, Tally
from estimator.inference.confidence import Confidence
from estimator.output.rows import Row

RUNS, SIZES = 2000, (30, 300, 3000)
Draw = Callable[[np.random.Generator, int], Any]

SCALE, NUMBER = 'type = "scale", min = 1, max = 5', 'type = "number", min = 0, max = 20'
CHOICE = 'type = "choice", options = [1, 2, 3, 4]'
LINKED = 'linked = [{ questions = ["x", "y", "z"], total_epsilon = 3.5 }]'


def survey_of(extra: str = "", **questions: str) -> Survey:
    tables = [
        f'{{ id = "{id}", text = "?"{keys and ", "}{keys} }}' for id, keys in questions.items()
    ]
    source = f'id = "s"\ntitle = "s"\nquestions = [{", ".join(tables)}]\n{extra}'
    return parse_survey(source).survey


def options(*shares: float) -> Draw:
    return lambda random, n: random.choice(len(shares), n, p=shares)


def numbers(declined: float) -> Draw:
    return lambda r, n: np.where(r.random(n) < declined, np.nan, 20 * r.beta(1, 4, n))


def yes(share: float) -> Draw:
    return lambda random, n: random.random(n) < share


MEANS: dict[str, tuple[str, Draw, float]] = {
    "scale of 5": (SCALE, options(0.1, 0.2, 0.4, 0.2, 0.1), 3),
    "scale of 5, skewed, epsilon 5": (f"{SCALE}, epsilon = 5", options(0.95, 0, 0, 0, 0.05), 1.2),
    "scale of 11 (subsets)": ('type = "scale", min = 0, max = 10', options(*[1 / 11] * 11), 5),
    "number": (NUMBER, numbers(0), 4),
    "number, 30% decline": (f"{NUMBER}, optional = true", numbers(0.3), 4),
}

# The survey, the subgroup's share, y inside it and outside it, and the first or last row's truth.
CROSSES: dict[str, tuple[Survey, float, Draw, Draw, float]] = {
    "yes/no by yes/no, subgroup 40%": (survey_of(x="", y=""), 0.4, yes(0.6), yes(0.2), 0.6),
    "yes/no by yes/no, subgroup 5%": (survey_of(x="", y=""), 0.05, yes(0.6), yes(0.2), 0.6),
    "rare yes/no, subgroup 20%, epsilon 4": (
        survey_of(x="epsilon = 4", y="epsilon = 4"),
        *(0.2, yes(0.03), yes(0.01), 0.03),
    ),
    "linked yes/no, subgroup 40%": (
        survey_of(LINKED, x="", y="", z=""),
        *(0.4, yes(0.6), yes(0.2), 0.6),
    ),
    "mean by yes/no, subgroup 40%": (
        survey_of(x="", y=SCALE),
        *(0.4, options(0, 0.1, 0.2, 0.3, 0.4), options(0.4, 0.3, 0.2, 0.1, 0), 4),
    ),
}

LINKED_TYPES: dict[str, tuple[Survey, float, Draw, Draw, float]] = {
    "linked choice by yes/no, budget 2": (
        survey_of("budget = 2", x="", y=CHOICE, z=""),
        *(0.4, options(0.1, 0.2, 0.3, 0.4), options(0.4, 0.3, 0.2, 0.1), 0.4),
    ),
    "linked list of 12 by yes/no, budget 3": (
        survey_of("budget = 3", x="", y=f'type = "choice", options = {list(range(12))}', z=""),
        *(0.4, options(*[0.05] * 11, 0.45), options(*[1 / 12] * 12), 0.45),
    ),
    "linked scale's mean by yes/no, budget 3": (
        survey_of("budget = 3", x="", y=SCALE, z=""),
        *(0.4, options(0, 0.1, 0.2, 0.3, 0.4), options(0.4, 0.3, 0.2, 0.1, 0), 4),
    ),
    "linked number by yes/no, subgroup 10%, budget 3": (
        survey_of("budget = 3", x="", y=NUMBER, z=""),
        *(0.1, numbers(0), lambda random, n: 20 * random.random(n), 4),
    ),
}

TWO_GROUPS = {
    "difference of two means": ({"difference": ["a", "b"]}, -4),
    "weighted mean": ({"population": {"a": 3, "b": 1}}, 5),
}
WATCHED = {"anytime mean, at every look": MEANS["number"]}


def mean_coverage(keys: str, draw: Draw, truth: float, n: int, seed: int) -> str:
    survey, random = survey_of(y=keys), np.random.default_rng(seed)
    marks = survey.randomize({"y": draw(random, RUNS * n)}, random.bytes)
    counts, part = marks.reshape(RUNS, n, -1).sum(axis=1), survey.parts[0]
    mean = mean_score(part.questions[0], part.mechanism, counts, n)
    return summary(mean.low, mean.high, np.isnan(mean.estimate), truth)


def cross_coverage(
    survey: Survey, share: float, inside: Draw, outside: Draw, truth: float, n: int, seed: int
) -> str:
    random, rows = np.random.default_rng(seed), []
    for _ in range(RUNS):
        x = random.random(n) < share
        y = np.where(x, inside(random, n), outside(random, n))
        marks = survey.randomize({"x": x, "y": y, "z": x}, random.bytes)
        results = analyse(
            Responses.from_patterns(survey, [Patterns({}, marks, np.ones(n))]), by="x"
        )
        rows += [r for r in results.rows if (r["question"], r["group"]) == ("y", "yes")][-1:]
    return rows_summary(rows, truth)


def two_group_coverage(options: dict[str, Any], truth: float, n: int, seed: int) -> str:
    """A third of the people are in a group whose mean is 4, and the rest in one where it is 8."""
    survey, random = survey_of('groups = { g = ["a", "b"] }', y=NUMBER), np.random.default_rng(seed)
    rows = []
    for _ in range(RUNS):
        tallies = []
        for label, size, shape in (("a", n // 3, 4), ("b", n - n // 3, 1.5)):
            marks = survey.randomize({"y": 20 * random.beta(1, shape, size)}, random.bytes)
            tallies.append(Tally({"g": label}, size, marks.sum(axis=0)))
        rows.append(analyse(Responses.from_tallies(survey, tallies), **options).rows[-1])
    return rows_summary(rows, truth)


def anytime_coverage(keys: str, draw: Draw, truth: float, n: int, seed: int) -> str:
    """How often the interval covers at every look, with a look after every ten responses."""
    survey, random = survey_of(y=keys), np.random.default_rng(seed)
    marks = survey.randomize({"y": draw(random, RUNS * n)}, random.bytes)
    counts, sizes = marks.reshape(RUNS, n // 10, 10, -1).sum(2).cumsum(1), np.arange(10, n + 1, 10)
    level, part = Confidence(anytime=True).level_at(sizes), survey.parts[0]
    mean = mean_score(part.questions[0], part.mechanism, counts, sizes, level)
    return summary(mean.low.max(1), mean.high.min(1), np.isnan(mean.estimate[:, -1]), truth)


def rows_summary(rows: list[Row], truth: float) -> str:
    low, high, dot = (np.array([r[k] for r in rows], float) for k in ("low", "high", "estimate"))
    return summary(low, high, np.isnan(dot), truth)


def summary(low: Any, high: Any, withheld: Any, truth: float) -> str:
    covered = f"{np.mean((low <= truth) & (truth <= high)):.1%}"
    return f"{covered} ({withheld.mean():.0%})" if withheld.mean() >= 0.005 else covered


def main() -> None:
    rows: list[Row] = []
    for cases, coverage in (
        (MEANS, mean_coverage),
        (CROSSES, cross_coverage),
        (TWO_GROUPS, two_group_coverage),
        (WATCHED, anytime_coverage),
        (LINKED_TYPES, cross_coverage),
    ):
        for name, case in cases.items():
            figures = {f"n = {n:,}": coverage(*case, n, seed=n + len(rows)) for n in SIZES}
            rows.append({"case": name, **figures})
    print(f"Coverage of 95% intervals in {RUNS:,} surveys (in brackets: too small to estimate)")
    emit(rows, "table")


if __name__ == "__main__":
    main()
