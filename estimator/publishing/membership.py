"""A membership-inference test, for the holder of the records. Its figures are not private.

The guesser says "was in the training data" of a record whose true outcome the model is confident
in (Yeom, Giacomelli, Fredrikson and Jha, "Privacy risk in machine learning", 2018). It is a simple
attack: beating it shows a leak, while a score of one half does not prove that there is none.
"""

import math
from typing import Unpack

import numpy as np
from scipy.special import expit

from client.errors import Refusal
from estimator.output.result import Result, Rows
from estimator.publishing._model import Examples, Fit, noise_for, train
from estimator.publishing.optimise import minimise
from estimator.publishing.plan import Plan
from estimator.publishing.queries import Array
from estimator.publishing.records import ReadOptions, Records, RecordSource

_FEWEST_PEOPLE = 40


def membership_test(
    plan: Plan, records: RecordSource, *, runs: int = 3, **reading: Unpack[ReadOptions]
) -> Result:
    """Test whether the plan's model reveals who was in its training data.

    Each run trains on a random half of the people. The guesser picks its threshold on half of the
    trained and half of the held-out people, and is scored on the others, where guessing blindly
    scores 0.5. The models are thrown away and nothing is charged, so do not publish the figures.

    Parameters
    ----------
    plan : Plan
        A plan that has a model.
    records : path or pandas.DataFrame
        The file or the table that holds the true records.
    runs : int, default 3
        How many random splits to average.
    **reading
        How to read a file, as in `read_table`: `encoding`, `decimal`, `sheet` and `codes`.

    Returns
    -------
    Result
        Rows of `model`, `guesser`, `accuracy` and `train_accuracy`: first without privacy, and then
        with the plan's.
    """
    if (model := plan.model) is None:
        raise Refusal("The plan has no [model] to test.")
    if not 1 <= runs <= 100:
        raise Refusal(f"The number of runs must be 1 to 100, not {runs}.")
    examples = Examples.of(Records(plan, records, **reading), model)
    ids, people = np.unique(examples.people, return_inverse=True)
    if len(ids) < _FEWEST_PEOPLE:
        raise Refusal(f"The test needs at least {_FEWEST_PEOPLE} people with a declared outcome.")
    scores = []
    for _ in range(runs):
        quarters = np.random.default_rng().permutation(len(ids))[people] % 4
        trained = examples.where(quarters < 2)
        fits = _ordinary(trained), train(trained, noise_for(plan, model), model.steps)
        scores.append([_scores(fit, examples, quarters) for fit in fits])
    models, columns = ["ordinary", "private"], ("guesser", "accuracy", "train_accuracy")
    rows = Rows(
        {"model": name, **dict(zip(columns, means, strict=True)), "for_publication": False}
        for name, means in zip(models, np.mean(scores, axis=0).tolist(), strict=True)
    )
    note = (
        "Not for publication: these figures come from the true records. A blind guess scores 0.5."
    )
    plotting = {"value": "guesser", "axis": "Right guesses", "labels": models, "reference": 0.5}
    return Result(rows=rows, notes=[note], plotting=plotting)


def _ordinary(examples: Examples) -> Fit:
    """Maximum likelihood on standardised inputs, with the customary ridge penalty of 1."""
    given = ~np.isnan(examples.inputs)
    means = np.nansum(examples.inputs, axis=0) / np.maximum(given.sum(0), 1)
    centred = np.nan_to_num(examples.inputs - means)
    spreads = np.maximum(centred.std(0), 1e-9)
    inputs, signs = centred / spreads, np.where(examples.outcomes, 1.0, -1.0)

    def loss(weights: Array) -> tuple[float, Array]:
        slopes = weights[1:]
        margins = signs * (weights[0] + inputs @ slopes)
        errors = -signs * expit(-margins)
        value = np.logaddexp(0, -margins).sum() + slopes @ slopes / 2
        return value, np.append(errors.sum(), errors @ inputs + slopes)

    weights = minimise(loss, [np.zeros(len(means) + 1)], 500, least=-math.inf)
    return Fit(weights[0], weights[1:] / spreads, means)


def _scores(fit: Fit, examples: Examples, quarters: Array) -> tuple[float, float, float]:
    """Quarters 0 and 1 were trained on. Quarters 0 and 2 choose the threshold."""
    confidence = np.where(examples.outcomes, 1, -1) * fit.log_odds(examples.inputs)
    parts = [np.sort(confidence[quarters == quarter]) for quarter in range(4)]

    def score(members: Array, others: Array, thresholds: Array) -> Array:
        missed = np.searchsorted(members, thresholds) / len(members)
        found: Array = (1 - missed + np.searchsorted(others, thresholds) / len(others)) / 2
        return found

    threshold = parts[0][score(parts[0], parts[2], parts[0]).argmax()]
    right = confidence > 0
    guesser = float(score(parts[1], parts[3], threshold))
    return guesser, right[quarters >= 2].mean(), right[quarters < 2].mean()
