"""Weights that match a population's margins. Post-stratification is the case of one margin."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from client.errors import Refusal, Remark, names, nearest
from estimator.data.factor import Factor, Indices, crossed, label_text
from estimator.data.keys import AnswerRef, Label
from estimator.files.spelling import folded
from estimator.inference.share import Floats

MOST_LABELS = 2_000

_TOLERANCE = 1e-11
_ROUNDS = 2_000


class RakingMargin(NamedTuple):
    """Each record's label, and each label's size in the population."""

    name: str
    codes: Indices
    sizes: Floats

    @classmethod
    def of(cls, name: str, factor: Factor, sizes: Mapping[Any, float], rows: Indices) -> Self:
        """The labels of these rows must be those that have a size, in any case or spacing."""
        given = {label_text(label): size for label, size in sizes.items()}
        column = AnswerRef.parse(name)
        held = np.bincount(np.asarray(factor.codes)[rows], minlength=len(factor.labels))
        present = [label_text(factor.labels[place]) for place in np.flatnonzero(held).tolist()]
        # Our own CSV puts an apostrophe before a label such as +65, which looks like a formula.
        present = [label if label in given else label.removeprefix("'") for label in present]
        spare = {folded(label): label for label in given.keys() - {*present}}
        present = [each if each in given else spare.pop(folded(each), each) for each in present]
        for label in present:
            if label not in given:
                unused = [other for other in given if other not in present]
                hint = f" {nearest(label, unused)}" if unused else ""
                problem = "The population has no size for {label} in {column}.{hint}"
                subjects = {"label": Label(name, label), "column": column, "hint": Remark(hint)}
                raise Refusal(Remark(problem, "", **subjects))
        if empty := sorted(set(given) - set(present)):
            problem = (
                "In {column}, there are no responses to stand for {labels}. "
                "Collect some, or merge that with another label."
            )
            labels = [Label(name, label) for label in empty]
            raise Refusal(Remark(problem, column=column, labels=labels))
        if len(set(present)) < len(present):
            raise Refusal(f"{name!r} mixes numbers with text that reads the same. Use one kind.")
        places = np.maximum(np.cumsum(held > 0) - 1, 0)
        ordered = np.array([given[label] for label in present], np.float64)
        return cls(name, places[factor.codes], ordered)


def check_sizes(sizes: Any) -> None:
    if not isinstance(sizes, Mapping):
        raise Refusal('Give each margin as labels with their sizes, as in {"f": 510, "m": 490}.')
    if not all(isinstance(size, Real) and 0 < float(size) <= 1e15 for size in sizes.values()):
        raise Refusal("Every size in the population must be a positive number, at most 1e15.")


def raking_factors(totals: Floats, margins: list[RakingMargin]) -> Floats:
    """What multiplies each record's weight, so that the `totals` have every margin's shares.

    This is iterative proportional fitting (Deming and Stephan 1940), on each combination of labels.
    """
    if (count := sum(each.sizes.size for each in margins)) > MOST_LABELS:
        raise Refusal(f"The margins have {count:,} labels, over the limit of {MOST_LABELS:,}.")
    cells, example = crossed(*(each.codes for each in margins))
    start = np.bincount(cells, totals)
    targets = [(each.codes[example], each.sizes / each.sizes.sum()) for each in margins]
    fitted = start.copy()
    with np.errstate(all="ignore"):
        for _ in range(_ROUNDS):
            gap = 0.0
            for labels, shares in targets:
                ratios = shares / np.bincount(labels, fitted, shares.size)
                fitted *= ratios[labels]
                gap += np.abs(ratios - 1).max()
            if gap < _TOLERANCE:
                return np.asarray(np.nan_to_num(fitted / start)[cells])
    raise Refusal(
        f"Raking to {names(each.name for each in margins)} does not converge: some combinations "
        "of their labels have no responses, so no weights match every margin. Merge small labels, "
        "or leave a margin out."
    )


def trimmed(weights: Floats, times: Floats, limit: float) -> Floats:
    """With none above `limit` times the mean. The others grow in proportion, to keep the total."""
    if not 1 < limit < np.inf:
        raise Refusal(f"trim is a multiple of the mean weight above 1, not {limit}.", field="trim")
    total = weights @ times
    cap = limit * total / times.sum()
    while np.any(weights[times > 0] > cap * (1 + 1e-12)):
        free = weights < cap
        rest = total - cap * times[~free].sum()
        weights = np.where(free, weights * rest / (weights[free] @ times[free]), cap)
    return weights
