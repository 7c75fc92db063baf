"""What linking reaches, and how near the best that is: `python -m benchmarks.linking`.

Every figure is the variance per respondent of the least precise share, worked out and not
simulated. Each answer is limited to ln 4.
"""

import math
import time
from collections import Counter
from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import optimize

from client import parse_survey
from client.mechanisms import search
from collector.cli.common import emit
from estimator.inference.share import Floats
from estimator.output.rows import Row
from estimator.planning.survey_tuning import tune_survey

LN4 = math.log(4)
# The options of each question, where 2 is yes/no, and the limit for the whole response.
SURVEYS = [
    ([2] * 10, 3),
    ([5] * 10, 3),
    ([5] * 10, 5),
    ([5] * 20, 5),
    ([5] * 25, 10),
    ([2] * 4 + [5] * 3 + [4], 3),
    ([2] * 8 + [5] * 8 + [4] * 4, 5),
]
SMALL = [([2, 2], 2), ([2, 2, 2], 2), ([2, 2, 2], 3), ([2, 3], 2), ([2, 5], 2), ([3, 3], 2)]
SMALL += [([2, 2, 3], 2), ([2, 2, 3], 3)]


def source(options: Sequence[int], total: float, limit: float = LN4) -> str:
    """A survey file. At the default limit it leaves the linking to the fitting."""
    ids = [f"q{i}" for i in range(len(options))]
    text = f'id = "s"\ntitle = "S"\nbudget = {total}\n'
    if limit != LN4:
        text += f"linked = [{{ questions = {ids}, total_epsilon = {total}, epsilon = {limit} }}]\n"
    for id, count in zip(ids, options, strict=True):
        text += f'[[questions]]\nid = "{id}"\ntext = "?"\n'
        if count > 2:
            text += f'type = "choice"\noptions = {list(range(count))}\n'
    return text


def name(options: Sequence[int]) -> str:
    kinds = Counter(options).items()
    return ", ".join(f"{n} yes/no" if k == 2 else f"{n} of {k} options" for k, n in kinds)


def variance(options: Sequence[int], total: float, **aims: float) -> float:
    rows = tune_survey(source(options, total), **aims).rows
    return float(max(row["variance"] for row in rows))


def survey_row(options: Sequence[int], total: float) -> Row:
    """Where questions are alike, also a person's random few, and all but a random one."""
    row = {"questions": name(options), "whole_response": total}
    row |= {"separate": f"{variance(options, total, link=False):.2f}"}
    row |= {"linked": f"{variance(options, total):.2f}", "random_few": "", "all_but_one": ""}
    if len(set(options)) == 1:
        count = len(options)
        few = min(variance(options[:n], total, link=False) * count / n for n in range(1, count))
        row["random_few"] = f"{few:.2f}"
        row["all_but_one"] = f"{variance(options[1:], total) * count / (count - 1):.2f}"
    return row


def extreme_responses(profiles: Floats, total: float) -> Floats:
    """A row for each response that an optimal channel may need: its chance on each true profile.

    The limits make a cone of such rows, and information is convex, so only its edges matter. Along
    an edge every logarithm is a whole number of ln 4 from the least or from the greatest.
    """
    climbs = np.arange(0, total, LN4)
    levels = np.unique([*climbs, *(total - climbs)]).astype(np.float32)
    rows = np.zeros((1, 0), np.float32)
    for place, profile in enumerate(profiles):
        near = rows[:, (profiles[:place] != profile).sum(axis=1) == 1]
        fitting = [rows[(abs(near - level) < LN4 + 1e-5).all(axis=1)] for level in levels]
        last = np.repeat(levels, [len(each) for each in fitting])
        rows = np.column_stack([np.vstack(fitting), last])
    return np.exp(rows[rows.min(axis=1) == 0], dtype=float)


def least_variance(options: Sequence[int], total: float) -> float:
    """Over all channels with any responses at all, and all unbiased estimates, at even true shares.

    Relabelling options at random loses nothing, and leaves one figure of Fisher information for
    each question. It is linear in how often each kind of report is sent: a linear program.
    """
    profiles = np.array(list(product(*map(range, options))))
    responses = extreme_responses(profiles, total)
    responses = (responses / responses.mean(axis=1, keepdims=True)).reshape(-1, *options)
    precisions = []
    for axis, k in enumerate(options, 1):
        given = np.moveaxis(responses, axis, 1).reshape(len(responses), k, -1).mean(axis=2)
        precisions.append(given.var(axis=1) * (k / (k - 1)) ** 2)
    kinds = np.unique(np.round(precisions, 5), axis=1)
    least = optimize.linprog(np.ones(kinds.shape[1]), -kinds, -np.ones(len(options)))
    return float(least.fun)


def small_row(options: Sequence[int], total: float) -> Row:
    ours, least = variance(options, total, prevalence=0.5), least_variance(options, total)
    row = {"questions": name(options), "whole_response": total, "tuned": f"{ours:.3f}"}
    return row | {"least_possible": f"{least:.3f}", "over": f"{ours / least - 1:.1%}"}


def speed_row(options: Sequence[int]) -> Row:
    row: Row = {"questions": len(options), "kinds": len(set(options))}
    for column, job in (("reading_s", parse_survey), ("tuning_s", tune_survey)):
        search.choose.cache_clear()
        start = time.process_time()
        job(source(options, 3))
        row[column] = f"{time.process_time() - start:.3f}"
    return row


def main() -> None:
    print("At even shares of options, and a share of 0.2 for yes")
    emit([survey_row(*survey) for survey in SURVEYS], "table")
    print("\nAt even shares, beside the best of all channels")
    emit([small_row(*survey) for survey in SMALL], "table")
    print("\nProcessor time")
    mixed = [2, 5, 2, 4, 7, 2, 5, 12]
    emit([*map(speed_row, (mixed, mixed * 8, range(2, 66), mixed * 25))], "table")


if __name__ == "__main__":
    main()
