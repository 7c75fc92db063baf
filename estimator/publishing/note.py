"""The public note of a release, and a model's card. They are written from the plan and noise."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from estimator.publishing.composition import spelled
from estimator.publishing.forecast import TableDesign
from estimator.publishing.plan import Plan
from estimator.publishing.plan_format import ModelEntry

_METHOD = """\
Discrete Laplace noise from OpenDP was added to each table at each level. The strategy says what
was measured: each published count (direct), each cell (histogram), or weighted sums of cells
(optimised). It was chosen from the plan, before any record was read.

The noisy figures were then reconciled by least squares, moved to the nearest table with no
negative cell, and rounded to whole numbers. Within a table, the counts agree with each other and
places add up to the level above. An empty label means "all"."""

_ACCURACY = """\
RMSE is the typical error of a count before it is made whole and non-negative. `low` to `high`
holds the count of the records used about 95% of the time or more, and `margin` is the distance to
the farther end. Neither allows for records that were left out, or for errors in the records."""

_UNFIT = """\
- Finding out whether anyone is in a cell: a 0 may hide people, and a small count may be noise.
- Rates, ranks or changes that rest on counts no larger than their margins.
- Summing many small counts yourself: none can be negative, so the sum runs high.
- Exact agreement with another table or release, each of which has its own noise."""


def public_note(plan: Plan, designs: Sequence[TableDesign], cautions: Iterable[str]) -> str:
    parts = [f"# Release {_text(plan.entry.name)}", _guarantee(plan)]
    if designs:
        parts += ["## Method", _METHOD]
    if any(np.isfinite(level.totals).any() for level in plan.geography.levels):
        parts.append(
            "The totals in `release-plan.toml` were declared to be public. They are met exactly, "
            "and the guarantee does not cover what they reveal."
        )
    parts += ["## Epsilon and accuracy", _split(plan, designs)]
    if designs:
        unfit = "\n".join([_UNFIT, *(f"- {_text(caution)}" for caution in cautions)])
        parts += [_ACCURACY, "## Unfit for", unfit]
    if plan.model:
        parts.append("The model is described in `model-card.md`.")
    return "\n\n".join(parts) + "\n"


def model_card(plan: Plan, model: ModelEntry, noise_multiplier: float) -> str:
    return f"""\
# Model of {_text(model.outcome)}, from release {_text(plan.entry.name)}

A logistic model of the chance that {_text(model.outcome)} is {_text(str(model.positive))}.

## Guarantee

The model is differentially private with epsilon {float(plan.model_epsilon):.6g} and delta \
{spelled(plan.delta)}, for adding or removing one person with all their records. Each gave at most \
{_records(plan)}. This is part of the release's epsilon, and covers everything \
in `model.json` and every prediction made from it.

## Method

{model.steps} steps of gradient descent on all the records. Each record's gradient was clipped, and
OpenDP added discrete Gaussian noise to each sum, with a standard deviation {noise_multiplier:.4g}
times the most that one person can move it. Features were limited to their declared bounds, and
scaled by means and spreads that were noised in the same way. OpenDP composed all these steps under
zero-concentrated differential privacy, and converted the result to epsilon and delta.

## Use

The log odds are the `intercept` plus, for each term, its `coefficient` times its value. A category
is 1 or 0. A number is limited to `min` and `max`, and is `if_missing` where there is none.

## Unfit for

- Tests and causal claims: the coefficients are noisy, biased by clipping, and have no intervals.
- Decisions about a person, or use on small groups, without checking it on other data. No accuracy
  is stated here, because a figure measured on the records would itself be a release.
"""


def _guarantee(plan: Plan) -> str:
    return (
        f"This release is differentially private with epsilon {spelled(plan.epsilon)} and delta "
        f"{spelled(plan.delta)}, for adding or removing one person with all their records. It was "
        f"charged to the yearly budget {_text(plan.entry.budget)}. Each person gave at most "
        f"{_records(plan)}, picked at random if they had more. "
        "Categories, bins and places were declared in `release-plan.toml`, and a record outside "
        "them is left out of the tables that they shape."
    )


def _records(plan: Plan) -> str:
    return f"{plan.entry.max_records:,} record{'s' * (plan.entry.max_records > 1)}"


def _split(plan: Plan, designs: Sequence[TableDesign]) -> str:
    lines = ["| table | level | strategy | epsilon | RMSE |", "|---|---|---|---|---|"]
    for design in designs:
        levels = design.table.geography.levels
        for level, epsilon, rmse in zip(levels, design.epsilons, design.level_rmses, strict=True):
            names = f"{_text(design.table.name)} | {_text(level.name)} | {design.strategy.name}"
            lines.append(f"| {names} | {float(epsilon):.6g} | {rmse:,.2f} |")
    if plan.model:
        lines.append(f"| (model) | | gradient descent | {float(plan.model_epsilon):.6g} | |")
    return "\n".join(lines)


def _text(text: str) -> str:
    """Users' text, kept from being read as Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>|&~#!$]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
