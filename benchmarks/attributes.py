"""Many questions at once, beside multi-freq-ldpy: `python -m benchmarks.attributes`.

SPL splits epsilon over the questions, SMP asks each person one of them, and RS+FD does the same but
sends random answers for the rest. Each runs twice: given the total epsilon, and held to both of
our limits. The errors are seeded, and each has a standard error of about 5%.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from multi_freq_ldpy.mdim_freq_est import RSpFD_solution, SMP_solution, SPL_solution

from benchmarks.linking import source
from client import parse_survey
from collector.cli.common import emit
from estimator.collected import cell_shares
from estimator.output.rows import Row

PEOPLE, SHARES_SCORED, ONE_ANSWER = 2000, 1000, math.log(4)
YES_NO, FIVE = (0.8, 0.2), (0.35, 0.25, 0.2, 0.12, 0.08)
SURVEYS = [(10, YES_NO, 3), (10, FIVE, 3), (20, FIVE, 5)]


class Method(NamedTuple):
    """`one` and `total` are the epsilons that it really gives."""

    name: str
    one: float
    total: float
    estimate: Callable[[Any], Any]


def ours(questions: int, options: int, limit: float, total: float, random: Any) -> Method:
    survey = parse_survey(source([options] * questions, total, limit)).survey
    channel = survey.channel("q0")

    def estimate(answers: Any) -> Any:
        marks = survey.randomize(dict(zip(survey.columns, answers.T, strict=True)), random.bytes)
        shares = cell_shares(channel, marks.sum(axis=0).reshape(questions, -1), PEOPLE).estimate
        return shares if channel.exclusive else np.hstack([1 - shares, shares])

    return Method("twocoin", channel.epsilon, survey.epsilon, estimate)


def peer(module: Any, name: str, sizes: list[int], epsilon: float) -> Callable[[Any], Any]:
    client, aggregate = (getattr(module, f"{name}_{part}") for part in ("Client", "Aggregator_MI"))
    given = sizes, len(sizes), epsilon
    return lambda answers: aggregate([client(row, *given) for row in answers.tolist()], *given)


def methods(questions: int, options: int, total: float, random: Any) -> Iterator[Method]:
    """RS+FD randomizes its one real answer at ln(d (e**epsilon - 1) + 1), for d questions.

    A response's chance is a sum with a term for each question, and those are the odds by which a
    term can change. One answer changes one term, which gives epsilon. The total changes them all.
    """
    sizes = [options] * questions
    yield ours(questions, options, ONE_ANSWER, total, random)
    yield Method("SPL", total / questions, total, peer(SPL_solution, "SPL_ADP", sizes, total))
    held = min(ONE_ANSWER, math.log1p(math.expm1(total) / questions))
    for one, faked in ((ONE_ANSWER, held), (total, total)):
        yield Method("SMP", one, one, peer(SMP_solution, "SMP_ADP", sizes, one))
        whole = math.log1p(questions * math.expm1(faked))
        for oracle in ("GRR", "ADP"):
            estimate = peer(RSpFD_solution, f"RSpFD_{oracle}", sizes, faked)
            yield Method(f"RS+FD, {oracle}", faked, whole, estimate)
    yield ours(questions, options, total, total, random)


def rows(questions: int, shares: tuple[float, ...], total: float, random: Any) -> Iterator[Row]:
    runs = math.ceil(SHARES_SCORED / (questions * (len(shares) - 1)))
    crowds = random.choice(len(shares), (runs, PEOPLE, questions), p=shares)
    for method in methods(questions, len(shares), total, random):
        estimates = np.array([method.estimate(crowd) for crowd in crowds], float)
        yield {
            "survey": f"{questions} of {len(shares)} options",
            "method": method.name,
            "one_answer": f"{method.one:.2f}",
            "whole_response": f"{method.total:.2f}",
            "within_limits": method.one <= ONE_ANSWER and method.total <= total + 1e-9,
            "error": f"{PEOPLE * ((estimates - shares) ** 2).mean():.2f}",
        }


def seed_peer() -> None:
    np.random.seed(1)  # noqa: NPY002


def main() -> None:
    seed_peer()
    numba.njit(seed_peer)()  # Compiled code has a generator of its own.
    random = np.random.default_rng(1)
    print(f"Mean squared error of a share, times the {PEOPLE:,} respondents")
    emit([row for survey in SURVEYS for row in rows(*survey, random)], "table")


if __name__ == "__main__":
    main()
