"""The `[sampling]` table of a survey file: how the respondents were drawn."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any

import msgspec

from client.errors import Refusal, nearest

Size = Annotated[float, msgspec.Meta(gt=0, le=1e15)]

_ROUNDING = 0.01  # Published margins are rounded, so their totals may differ by this much.


class SamplingPlan(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`cluster`, `strata` and each key of `population` name a group or a direct question.

    `trim` is the largest weight, as a multiple of the mean. `fpc` is the number of people that the
    sample was drawn from, in all or in each stratum. An empty plan declares a simple sample.
    """

    cluster: str | None = None
    strata: str | None = None
    population: dict[str, dict[str, Size]] = {}
    trim: Annotated[float, msgspec.Meta(gt=1, le=1e6)] | None = None
    fpc: Size | dict[str, Size] | None = None

    def __post_init__(self) -> None:
        if self.cluster is not None and self.cluster == self.strata:
            raise Refusal(f"{self.cluster!r:.70} cannot be both the cluster and the strata")
        if self.trim and not self.population and not isinstance(self.fpc, dict):
            raise Refusal("trim limits the weights, so it needs a population")
        check_totals(self.population)
        check_margins(self.population, self.cluster)
        check_fpc(self.fpc, clustered=bool(self.cluster), stratified=bool(self.strata))

    @property
    def names(self) -> list[str]:
        """The groups and direct questions that it rests on."""
        given = [self.strata, self.cluster, *self.population]
        return list(dict.fromkeys(name for name in given if name is not None))

    @property
    def allows_anytime(self) -> bool:
        """An anytime interval needs reports that arrive independently of each other."""
        return not (self.cluster or self.fpc)

    def check(self, columns: Mapping[str, Sequence[str]]) -> None:
        """Refuse a name or a label that is not among the groups' and the direct questions'."""
        for name in self.names:
            if name not in columns:
                raise Refusal(
                    f"sampling names {name!r:.70}, which is not a group or a direct question. "
                    + nearest(name, columns),
                    field="sampling",
                )
        sized: list[tuple[Any, Collection[str]]] = list(self.population.items())
        if isinstance(self.fpc, dict):
            sized.append((self.strata, self.fpc))
        for name, labels in sized:
            if unknown := [label for label in labels if label not in columns[name]]:
                raise Refusal(
                    f"in sampling, {name!r} has no label {unknown[0]!r:.70}. "
                    + nearest(unknown[0], columns[name]),
                    field="sampling",
                )


def check_totals(margins: Mapping[str, Mapping[Any, float]]) -> None:
    """Refuse margins that cannot describe one population."""
    totals = {name: sum(sizes.values()) for name, sizes in margins.items()}
    if empty := [name for name, sizes in margins.items() if not sizes]:
        raise Refusal(f"The margin {empty[0]!r:.70} has no sizes.")
    if totals and min(totals.values()) < max(totals.values()) * (1 - _ROUNDING):
        least, most = (pick(totals, key=totals.__getitem__) for pick in (min, max))
        raise Refusal(
            f"The margins disagree: {most!r:.70} adds up to {totals[most]:,.10g}, and "
            f"{least!r:.70} to {totals[least]:,.10g}. Each must describe the same population."
        )


def check_margins(margins: Collection[str], cluster: Any) -> None:
    """Fixing each cluster's total would leave no variance between them, and so no interval."""
    if isinstance(cluster, str) and cluster in margins:
        raise Refusal(
            f"{cluster!r:.70} is the cluster, so it cannot be weighted to a population. If all of "
            "its labels are in the sample, they are strata."
        )


def check_fpc(fpc: Any, *, clustered: bool, stratified: bool) -> None:
    if fpc is not None and clustered:
        raise Refusal("The finite-population correction is for a sample of people, not clusters.")
    if isinstance(fpc, Mapping) and not stratified:
        raise Refusal("A finite-population correction by label needs strata.")
