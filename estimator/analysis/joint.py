"""The joint distribution of several protected answers, by maximum likelihood.

For one answer, let 1 + D be the chance of what was sent given the true class, over its mean chance.
Separate coins multiply these. Multiplied out, that is a sum of products of D. Linked coins scale
each product by the `joint_signal` of its answers, and change nothing else.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from client.mechanisms import Channel
from estimator.analysis.grouped import Grouped
from estimator.data.answers import Answers
from estimator.data.factor import Indices
from estimator.inference.confidence import Confidence
from estimator.inference.ratio import Moments, fieller, pseudo_variances
from estimator.inference.share import Floats, Shares


class Observed(NamedTuple):
    """One answer, or several that can change places in their mechanism.

    `codes` number what each record sent. `terms[d, code, class]` is the sum of the products of d of
    the answers' D, given each true class.
    """

    answers: Answers
    codes: Indices
    terms: Floats


def observed_yes_no(answers: Answers, marks: Any, a: Floats, b: Floats) -> Observed:
    """One mark, whose chances may vary by record. The classes are no and yes."""
    designs, design = np.unique(np.ravel(a + 1j * b), return_inverse=True)
    yes = np.column_stack([designs.imag, designs.real])
    chances = np.stack([1 - yes, yes], axis=1).reshape(-1, 2)
    mean = np.maximum(chances.mean(axis=1, keepdims=True), 1e-100)
    return _single(answers, 2 * design + np.asarray(marks, np.intp), chances / mean - 1)


def observed_options(
    answers: Answers, channel: Channel, counts: Sequence[Any], sizes: Sequence[int]
) -> Observed:
    """The `counts` of marks among a question's classes of options, which have these `sizes`.

    Its other options make up a first class. An empty class cannot be true, and its D is NaN.
    """
    shape = [min(size, channel.size) + 1 for size in sizes]
    marked = np.indices(shape).reshape(len(shape), -1).T
    marked = np.column_stack([np.maximum(channel.size - marked.sum(axis=1), 0), marked])
    options = np.array([channel.cells - sum(sizes), *sizes])
    luck = channel.size / channel.cells
    shares = np.minimum(marked / np.where(options, options, np.nan), 1)
    excess = (float(channel.rates[0]) - luck) * (shares - luck) / (luck * (1 - luck))
    return _single(answers, np.ravel_multi_index(tuple(counts), shape, "clip"), excess)


def observed_count(alike: Sequence[Observed]) -> Observed:
    """How many of these yes/no answers were marked. The classes are how many are true."""
    count, excess = len(alike), alike[0].terms[1]
    # For each number marked, a polynomial in the number of D and the number that are true.
    terms = np.zeros((count + 1,) * 3)
    terms[0, :, 0] = 1
    for place in range(count):
        no, yes = excess[(place < np.arange(count + 1)).astype(np.intp)].T[..., None]
        if_true = np.roll(terms, 1, axis=2)
        terms = terms + if_true + np.roll(terms * no + if_true * yes, 1, axis=0)
    ways = special.comb(count, np.arange(count + 1))
    return Observed(alike[0].answers, np.sum([each.codes for each in alike], axis=0), terms / ways)


def _single(answers: Answers, codes: Any, excess: Floats) -> Observed:
    return Observed(answers, codes, np.stack([np.ones_like(excess), excess]))


def likelihoods(observed: Sequence[Observed], codes: Sequence[Indices], states: Indices) -> Floats:
    """Of each set of `codes` in each state, which is a row of classes. NaN if it cannot occur."""
    parts: dict[int | None, list[tuple[Observed, Floats]]] = {}
    for each, own, classes in zip(observed, codes, states.T, strict=True):
        terms = each.terms[:, own][..., classes]
        parts.setdefault(link(each.answers), []).append((each, terms))
    found: Any = math.prod(map(_linked, parts.values()))
    return np.asarray(np.maximum(found, 1e-12))


def link(answers: Answers) -> int | None:
    """The same for answers that one mechanism hid together, and None for those hidden alone."""
    return id(answers.part) if answers.part and answers.part.mechanism.channels[1:] else None


def _linked(members: Sequence[tuple[Observed, Floats]]) -> Any:
    first = members[0][0].answers
    if not (link(first) and (part := first.part)):
        return math.prod(terms.sum(axis=0) for _, terms in members)
    ids = [each.answers.question.id for each, _ in members if each.answers.question]
    total: Any = 0.0
    for degrees in itertools.product(*(range(len(terms)) for _, terms in members)):
        places = np.repeat([part.places[id][0] for id in ids], degrees).tolist()
        product = math.prod(terms[d] for (_, terms), d in zip(members, degrees, strict=True))
        total = total + float(part.mechanism.joint_signal(places)) * product
    return total


def counted(grouped: Grouped, codes: Indices, distinct: int) -> Floats:
    """How many responses of each group sent each code. Weighted, they still add up to its n."""
    (rows, groups), size = grouped.members, len(grouped.n)
    counts = np.bincount(groups * distinct + codes[rows], grouped.weight_shares, size * distinct)
    return np.asarray(counts.reshape(size, distinct) * grouped.n[:, None])


def moment_ratio(grouped: Grouped, top: Floats, bottom: Floats, confidence: Confidence) -> Shares:
    """Each group's ratio of two unbiased scores, which have an entry for each of its members."""
    means, influence = group_means(grouped, np.column_stack([top, bottom]))
    domains = grouped.sample.weighting.domains(grouped.groups, finite=False)
    spread = domains.covariances(influence, *np.triu_indices(2))
    spread += pseudo_variances(means, np.maximum(grouped.n, 1))
    level = confidence.level_at(grouped.n)
    return fieller(Moments(*means.T, *spread.T), domains.degrees_of_freedom, level)


def critical_deviance(grouped: Grouped, scores: Floats, confidence: Confidence) -> Floats:
    """For each group. It is infinite where there are no degrees of freedom.

    Under a plan it grows with the largest design effect among these `scores`, a few columns with
    a row for each member (Rao and Scott 1984).
    """
    degrees, effect = grouped.n - 1, np.ones(len(grouped.n))
    if grouped.sample.sampling:
        domains = grouped.sample.weighting.domains(grouped.groups, finite=False)
        means, influence = group_means(grouped, scores)
        simple, _ = group_means(grouped, (scores - means[grouped.members[1]]) ** 2)
        influence *= domains.jackknife[:, None]
        planned = domains.covariances(influence, slice(None), slice(None)) * degrees[:, None]
        effects = np.divide(planned, simple, out=np.ones(simple.shape), where=simple > 1e-18)
        degrees, effect = domains.jackknife_degrees, np.maximum(effects.max(axis=1), 1)
    quantile = special.stdtrit(degrees, (1 + confidence.level_at(grouped.n)) / 2)
    return np.where(degrees > 0, effect * quantile**2, np.inf)


def group_means(grouped: Grouped, values: Floats) -> tuple[Floats, Floats]:
    """Each group's weighted means of its members' values, and one response's influence on them."""
    (rows, groups), shares = grouped.members, grouped.weight_shares
    sums = [np.bincount(groups, shares * each, len(grouped.n)) for each in values.T]
    means = np.array(sums, np.float64).T
    scale = shares / grouped.sample.weighting.totals(rows)
    return means, (values - means[groups]) * scale[:, None]
