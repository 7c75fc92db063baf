"""People who say "no" whatever is true: what they do to an estimate, and how many there are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from client.errors import Refusal, prefixed
from estimator.analysis.grouped import Grouped
from estimator.analysis.shares import check_size, result_rows, shares
from estimator.data.answers import Answers
from estimator.data.factor import Factor
from estimator.data.responses import Responses
from estimator.data.suppression import Breakdown
from estimator.inference.confidence import Confidence
from estimator.inference.noncompliance import noncompliance
from estimator.inference.share import Shares
from estimator.output.result import Result, Rows, figures

Model = Literal["noncompliance", "false-no"]
"""A non-complier responds "no" whatever the coins say. A false no goes through the coins."""

ASSUMED = (0.0, 0.05, 0.1, 0.2)
MOST_ASSUMED = 101

_MODELS = {
    "noncompliance": ("dodging", 'respond "no" whatever the truth and the coins (noncompliance)'),
    "false-no": ("always_no", 'enter "no" whatever is true, before the coins (a false no)'),
}


def sensitivity_table(
    breakdown: Breakdown, confidence: Confidence, assumed: Sequence[float], model: Model
) -> Result:
    """Each share of yes among the others, if each of the `assumed` shares of people dodge.

    `least` and `most` are everyone's share if no dodger has the trait, or if all do.
    """
    if model not in _MODELS or not len(assumed):
        raise Refusal(f"Give at least one share who dodge, and a model: {' or '.join(_MODELS)}.")
    if len(assumed) > MOST_ASSUMED:
        raise Refusal(f"Give at most {MOST_ASSUMED} shares who dodge, not {len(assumed):,}.")
    responses = breakdown.responses
    if not (asked := [each for each in responses.noisy if not (each.exclusive or each.gate)]):
        raise Refusal("There is no yes/no question or checklist that everyone is asked.")
    check_size(asked, len(breakdown.groups.labels) * len(assumed))
    column, deed = _MODELS[model]
    note = f"Each figure is the share among the others, if the assumed share of people {deed}."
    result = Result(level=confidence.level, notes=[note])
    for share in map(float, assumed):
        dodged = replace(responses, answers=[_dodged(each, share, model) for each in asked])
        found = shares(replace(breakdown, responses=dodged), confidence)
        for row in found.rows:
            least = (1 - share) * np.float64(row["estimate"])
            row.update(figures(**{column: share}, least=least, most=least + share))
        if share:
            found.warnings = [
                prefixed(f"If {share * 100:g}% dodge: ", each) for each in found.warnings
            ]
        result.add(found)
    return result.by_question()


def _dodged(answers: Answers, share: float, model: Model) -> Answers:
    """The answers with the chances that they have once this share of people dodge."""
    if not 0 <= share < 1:
        raise Refusal(f"The share who dodge must be at least 0 and below 1, not {share:g}.")
    yes = answers.b * share * (model == "false-no")
    return replace(answers, a=answers.a * (1 - share) + yes, b=answers.b * (1 - share) + yes)


def noncompliers(responses: Responses, arms: Factor, confidence: Confidence) -> Result:
    """Shares of everyone, from two arms with different coins. `p` tests that nobody dodges."""
    answers = responses.yes_no()
    grouped = Grouped(answers, responses.having(answers), arms)
    first, second = (grouped.binomials(arm, 0) for arm in (0, 1))
    if max(first.n.size, second.n.size) > 1:
        raise Refusal("Within each arm, all rows must have the same design.")
    found, p = noncompliance(first, second, confidence.level)
    each = zip(("yes", "no", "dodging"), np.array(found).T[..., None], strict=True)
    options = {option: (confidence.approximate, Shares(*column)) for option, column in each}
    rows = result_rows(answers.name, options, [None], [grouped.n.sum()])
    return Result(
        rows=Rows(row | {"p": p if row["option"] == "dodging" else None} for row in rows),
        notes=grouped.sample.notes,
        level=confidence.level,
        intervals=frozenset([confidence.approximate]),
        headline=-1,
    )
