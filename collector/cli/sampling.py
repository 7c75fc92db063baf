"""The options that say how a data file's rows were sampled."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import click

from client.errors import Refusal
from client.surveyfile.sampling import SamplingPlan
from collector.cli.options import bundle, rake_option, sizes
from estimator.data.sample import Sampling, declared


@dataclass(frozen=True)
class PlanColumns:
    """What was typed. A survey file's `own` plan holds wherever no option says otherwise."""

    weight: str | None
    inclusion: str | None
    strata: str | None
    cluster: str | None
    post_strata: str | None
    population: tuple[str, ...]
    rake: dict[str, dict[str, float]] | None
    trim: float | None
    fpc: tuple[str, ...]
    own: Sampling = field(default_factory=Sampling)

    def under(self, plans: Sequence[SamplingPlan | None]) -> "PlanColumns":
        if any(plan != plans[0] for plan in plans):
            raise Refusal("These survey files declare different sampling plans.")
        return replace(self, own=declared(plans[0])) if plans else self

    @property
    def keywords(self) -> dict[str, Any]:
        """As the library takes them, but for `inclusion`, which needs the data."""
        if len(self.fpc) == 1 and "=" not in self.fpc[0]:
            fpc: Any = sizes([f"={self.fpc[0]}"], "--fpc")[""]
        else:
            fpc = sizes(self.fpc, "--fpc") or None
        typed = {
            "weights": self.weight,
            "strata": self.strata,
            "clusters": self.cluster,
            "post_strata": self.post_strata,
            "population": sizes(self.population, "--population") or None,
            "rake": self.rake,
            "trim": self.trim,
            "fpc": fpc,
        }
        own: dict[str, Any] = dict(self.own)
        if self.post_strata:
            own.pop("rake", None)
        return own | {key: value for key, value in typed.items() if value is not None}

    @property
    def labelled(self) -> list[str]:
        """The columns of strata and margins."""
        plan = self.keywords
        return [*filter(None, [plan.get("strata"), self.post_strata]), *plan.get("rake", ())]

    @property
    def columns(self) -> list[str]:
        others = self.weight, self.inclusion, self.keywords.get("clusters")
        return [*filter(None, others), *self.labelled]

    def sampling(self, data: Any) -> dict[str, Any]:
        if not self.inclusion:
            return self.keywords
        if self.weight:
            raise Refusal("Give --weight or --inclusion, not both.")
        chances = data[self.inclusion]
        if chances.dtype.kind not in "iuf" or ((chances <= 0) | (chances > 1)).any():
            raise Refusal(f"{self.inclusion!r} must hold chances above 0 and up to 1.")
        return self.keywords | {"weights": 1 / chances}


plan_options = bundle(
    "plan",
    PlanColumns,
    click.Option(["--weight"], metavar="COLUMN", help="Sampling weights."),
    click.Option(["--inclusion"], metavar="COLUMN", help="Chances of being sampled: 1 / weight."),
    click.Option(["--strata"], metavar="COLUMN", help="The strata of the sampling plan."),
    click.Option(["--cluster"], metavar="COLUMN", help="Its clusters, within the strata."),
    click.Option(["--post-strata"], metavar="COLUMN", help="Groups to weight to --population."),
    click.Option(
        ["--population"], multiple=True, metavar="LABEL=SIZE", help="One post-stratum's known size."
    ),
    rake_option(),
    click.Option(
        ["--trim"], type=float, metavar="TIMES", help="The largest weight, in mean weights."
    ),
    click.Option(
        ["--fpc"],
        multiple=True,
        metavar="[STRATUM=]SIZE",
        help="How many people the sample was drawn from, for the finite-population correction.",
    ),
)
