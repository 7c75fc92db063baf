"""From the responses that a simple sample needs to the people, clusters and invitations."""

import math
from dataclasses import dataclass

from scipy import special

from client.chance import exact
from client.errors import Refusal
from estimator.planning.checks import MOST_PEOPLE, check_share
from estimator.planning.sample_size import Comparison, Margin, Rates, Target, smallest_n


@dataclass(frozen=True, kw_only=True)
class Fieldwork:
    """How a survey is fielded, which `tune` and `tune_survey` allow for.

    Parameters
    ----------
    response_rate : float
        The share of those invited who will answer.
    subgroup : float
        The share of respondents in the smallest subgroup that must meet the target. It is taken
        to be spread over all the clusters.
    icc : float, optional
        The intraclass correlation of the true answers within a cluster.
    cluster_size : int, optional
        The respondents in each cluster. Two compared groups share no cluster.
    """

    response_rate: float = 1
    subgroup: float = 1
    icc: float | None = None
    cluster_size: int | None = None

    def __post_init__(self) -> None:
        check_share(self.response_rate, "response_rate", zero=False)
        check_share(self.subgroup, "subgroup", zero=False)
        if (self.icc is None) != (self.cluster_size is None):
            raise Refusal("Clusters need two numbers.", remedy="Give {icc} and {cluster_size}.")
        check_share(self.icc or 0, "icc")
        if self.cluster_size is not None and not 1 <= self.cluster_size <= MOST_PEOPLE:
            raise Refusal("A cluster has at least one respondent.", field="cluster_size")

    def design_effect(self, true_variance: float, variance: float) -> float:
        """People of one cluster share their true answers in part, and their coins never."""
        others = max((self.cluster_size or 1) * self.subgroup - 1, 0)
        return 1 + others * (self.icc or 0) * true_variance / variance if variance else 1

    def effect_on(self, target: Target, rates: Rates) -> float:
        """The design effect of the share, or the difference, that a target is about."""
        groups = [(target.prevalence, rates)]
        if isinstance(target, Comparison):
            groups = target.groups(rates)
        true_variance = sum(share * (1 - share) for share, _ in groups)
        return self.design_effect(true_variance, sum(own.variance(share) for share, own in groups))

    def needed(self, target: Target, rates: Rates) -> int:
        """The respondents, of all groups together, that a share with these coins needs."""
        return self.respondents(target.needed(rates), target, self.effect_on(target, rates))

    def respondents(self, needed: int, target: Target, effect: float) -> int:
        """The respondents, in whole clusters, for an effective size of `needed` in each group."""
        if not (size := self.cluster_size):
            return groups_of(target) * math.ceil(needed / exact(self.subgroup, "subgroup"))
        clusters = smallest_n(
            lambda count: self.effective_n(count * size, target, effect) >= needed
        )
        return groups_of(target) * clusters * size

    def effective_n(self, respondents: int, target: Target, effect: float) -> int:
        """One group's effective sample size, less the loss from few degrees of freedom."""
        in_subgroup = math.floor(respondents * exact(self.subgroup, "subgroup"))
        if not self.cluster_size:
            return in_subgroup
        if (clusters := respondents // self.cluster_size) < 2:
            raise Refusal("A standard error needs at least two clusters in each group.")
        chances = quantile_levels(target)
        degrees = (clusters - 1) * groups_of(target)
        loss = special.stdtrit(degrees, chances).sum() / special.ndtri(chances).sum()
        return math.floor(in_subgroup / effect / float(loss) ** 2)

    def invitations(self, respondents: int) -> int:
        return math.ceil(respondents / exact(self.response_rate, "response_rate"))


SIMPLE = Fieldwork()
"""A simple sample, in which everyone who is invited answers."""


def groups_of(target: Target) -> int:
    return 2 if isinstance(target, Comparison) else 1


def quantile_levels(target: Target) -> list[float]:
    """The probabilities whose normal quantiles add up to the target, in standard errors."""
    if isinstance(target, Margin):
        return [(1 + target.level) / 2]
    return [target.level if target.one_sided else (1 + target.level) / 2, target.power]
