"""The `[sampling]` table of a survey file: how the respondents were drawn."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any

import msgspec

from client.errors import Refusal, nearest
from client.surveyfile.schema import Key, naming

Size = Annotated[float, msgspec.Meta(gt=0, le=1e15)]

_ROUNDING = 0.01  # Published margins are rounded, so their totals may differ by this much.


class SamplingPlan(msgspec.Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`cluster`, `strata` and each key of `population` name a group or a direct question.

    An empty plan declares a simple sample.
    """

    cluster: Annotated[
        str | None,
        Key(
            "Clusters",
            "You drew only some of these, such as villages, and asked people in them.",
            panel="",
            advice="Choose something that is neither the strata nor weighted to a population.",
        ),
    ] = None
    strata: Annotated[
        str | None,
        Key("Strata", "You drew a sample from each of these, such as regions.", panel=""),
    ] = None
    population: Annotated[
        dict[str, dict[str, Size]],
        Key(
            "Population",
            "To weight the results, give the real number of people with each label.",
            example="population.sex = { f = 5100, m = 4900 }",
            advice="Give each size as a number above 0. Each set must add up to the same total.",
        ),
    ] = {}
    fpc: Annotated[
        Size | dict[str, Size] | None,
        Key(
            "People that you drew from",
            "It matters only if you ask a large part of them.",
            "A number, or a table with one for each stratum.",
            kind="whole",
            advice="Give a number of people, with no clusters, or leave it empty.",
        ),
    ] = None
    trim: Annotated[
        Annotated[float, msgspec.Meta(gt=1, le=1e6)] | None,
        Key(
            "Largest weight",
            "As a multiple of the mean weight.",
            placeholder="no limit",
            advice="Give a number above 1, with a population, or leave it empty.",
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.cluster is not None and self.cluster == self.strata:
            problem = f"{self.cluster!r:.70} cannot be both the cluster and the strata"
            raise Refusal(problem, field="cluster")
        if self.trim and not self.population and not isinstance(self.fpc, dict):
            raise Refusal("trim limits the weights, so it needs a population", field="trim")
        with naming("population", "population"):
            check_totals(self.population)
        with naming("cluster", "cluster"):
            check_margins(self.population, self.cluster)
        with naming("fpc", "fpc"):
            check_fpc(self.fpc, clustered=bool(self.cluster), stratified=bool(self.strata))

    @property
    def names(self) -> list[str]:
        """The groups and direct questions that it rests on."""
        given = [self.strata, self.cluster, *self.population]
        return list(dict.fromkeys(name for name in given if name is not None))

    @property
    def allows_anytime(self) -> bool:
        """An anytime interval needs responses that arrive independently of each other."""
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
