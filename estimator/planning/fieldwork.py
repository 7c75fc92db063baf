"""From the reports that a simple sample needs to the people, clusters and invitations."""

import math
from dataclasses import dataclass

from scipy import special

from client.chance import exact
from client.errors import Refusal
from estimator.planning.checks import MOST_PEOPLE, check_share
from estimator.planning.sample_size import Comparison, Margin, Rates, Target, least


@dataclass(frozen=True, kw_only=True)
class Fieldwork:
    """`subgroup` is the share of respondents in the smallest group that must meet the target.

    Where they come in clusters of `cluster_size`, `icc` is the intraclass correlation of their true
    answers. The subgroup is spread over the clusters, and two compared groups share none.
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
        shares = [target.prevalence]
        if isinstance(target, Comparison):
            shares.append(target.versus)
        true_variance = sum(share * (1 - share) for share in shares)
        return self.design_effect(true_variance, sum(map(rates.variance, shares)))

    def needed(self, target: Target, rates: Rates) -> int:
        """The respondents, of all groups together, that a share with these coins needs."""
        return self.respondents(target.needed(rates), target, self.effect_on(target, rates))

    def respondents(self, needed: int, target: Target, effect: float) -> int:
        """Those, in whole clusters, who are worth a simple sample of `needed` in each group."""
        if not (size := self.cluster_size):
            return groups_of(target) * math.ceil(needed / exact(self.subgroup, "subgroup"))
        clusters = least(lambda count: self.worth(count * size, target, effect) >= needed)
        return groups_of(target) * clusters * size

    def worth(self, respondents: int, target: Target, effect: float) -> int:
        """The simple sample that does as well as one group. Few clusters cost some more."""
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
    """The chances whose quantiles add up to the standard errors that a target spans."""
    if isinstance(target, Margin):
        return [(1 + target.level) / 2]
    return [target.level if target.one_sided else (1 + target.level) / 2, target.power]
