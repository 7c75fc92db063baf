"""Cell suppression in tables large enough for rounding errors to matter."""

from itertools import combinations, product

import numpy as np

from estimator.inference.suppression import Suppression


def crossed_totals(groups):
    """The cells of each row of every breakdown by groups of two labels, coarsest first."""
    cells = np.arange(2**groups).reshape([2] * groups)
    for count in range(groups + 1):
        for axes, labels in product(combinations(range(groups), count), np.ndindex((2,) * count)):
            yield np.moveaxis(cells, axes, range(count))[labels].ravel().tolist()


def test_a_total_is_refused_only_if_those_shown_do_not_give_it():
    sizes = (np.random.default_rng(1).poisson(np.geomspace(0.5, 20, 256)) + 1).tolist()
    table, shown, refused = Suppression(sizes, 5), [], []
    for cells in crossed_totals(8):
        (shown if table.allows(cells) else refused).append(np.bincount(cells, minlength=256))
    values, vectors = np.linalg.eigh(np.transpose(shown) @ np.array(shown, float))
    unknown = vectors[:, values < 1e-7]
    assert min(len(shown), len(refused)) > 1000
    assert np.abs(np.array(refused) @ unknown).max(axis=1).min() > 1e-6
    small = [cell for cell, size in enumerate(sizes) if size < 5]
    assert np.abs(unknown[small]).max(axis=1).min() > 1e-6
