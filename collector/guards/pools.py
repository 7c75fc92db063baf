"""Keeping a sampling plan from singling out a few reports.

A weight or a cluster of its own would let the answers of a small cell be worked out from a weighted
figure or from its standard error. So cells whose totals are withheld are pooled with their like,
and the plan treats a pool as one. A pool's total is a total that is shown, less others that are
shown, so no choice of weights tells more than the plain breakdowns do.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from client.chance import Marks
from client.errors import Refusal
from collector.guards.breakdowns import Hidden
from estimator.data.factor import Factor, Indices, Pools, crossed
from estimator.data.sample import Sample, Sampling, named_columns


def pools(
    hidden: Callable[[Sequence[str]], Hidden], by: Sequence[str], own: Sampling, sample: Sample
) -> Pools:
    """For figures within the groups `by`, under the sample's plan.

    A request could choose weights that leave one cell of a cluster to decide the standard error. It
    cannot vary those of the survey's `own` plan, so within a cluster these stay as they are.
    """
    plan, factors = sample.sampling, sample.factors
    columns = (plan.get(key, "") for key in ("strata", "clusters", "post_strata"))
    if "weights" in plan or not all(isinstance(column, str) for column in columns):
        raise Refusal("A stored survey's sampling plan takes the names of its groups.")
    strata, cluster = named_columns(plan, "strata"), named_columns(plan, "clusters")
    weighted = named_columns(plan, "post_strata", "rake")
    if isinstance(plan.get("fpc"), Mapping):
        weighted += strata
    nested = [by, [*by, *strata], [*by, *strata, *cluster], [*by, *strata, *cluster, *weighted]]
    levels = [list(dict.fromkeys(names)) for names in (*nested, [*by, *weighted])]
    *steps, weighting = (_shown(factors, names, hidden(names)) for names in levels)
    lost = np.logical_or.accumulate([step < 0 for step in steps])
    for_estimates = crossed(steps[0], np.where(lost[0], -1, weighting))[0]
    if all(plan.get(key) == own.get(key) for key in ("rake", "post_strata", "population")):
        steps[3], lost[3] = for_estimates, False
    return Pools(
        for_estimates=for_estimates,
        for_variances=crossed(*np.where(lost, -1, steps))[0],
        without_stratum=lost[1],
        without_cluster=lost[2],
    )


def _shown(factors: Mapping[str, Factor], names: Sequence[str], hidden: Hidden) -> Indices:
    """Each record's row in the breakdown by these names, or -1 where that row is withheld."""
    codes = {name: np.asarray(factor.codes) for name, factor in factors.items()}
    rows, example = crossed(np.zeros_like(next(iter(codes.values()))), *(codes[n] for n in names))
    labels = (" / ".join(str(factors[n].labels[codes[n][i]]) for n in names) for i in example)
    withheld: Marks = np.array([(label or None) in hidden for label in labels])
    return np.where(withheld[rows], -1, rows)
