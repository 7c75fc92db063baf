"""The keys of a plan file, as written. `plan` checks them against each other."""

from fractions import Fraction
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from client.errors import Refusal
from client.surveyfile.format import check_label, check_name
from estimator.publishing.composition import amount

Share = Annotated[float, Meta(ge=0.001, le=1000)]
Total = Annotated[int, Meta(ge=0, le=10**10)]
Error = Annotated[float, Meta(ge=0.01, le=1e9)]
Range = tuple[str | int | float, str | int | float]
Section = dict[str, Any]


class GeographyEntry(msgspec.Struct, kw_only=True):
    levels: Annotated[list[str], Meta(min_length=1, max_length=8)]
    places: Any
    shares: list[Annotated[float, Meta(ge=0, le=1000)]] | None = None
    totals: dict[str, Total | dict[str, Total]] = field(default_factory=dict)


class TableEntry(msgspec.Struct, kw_only=True):
    name: str
    columns: list[str] = field(default_factory=list)
    marginals: list[list[str]] = field(default_factory=list)
    cumulative: list[str] = field(default_factory=list)
    ranges: dict[str, Annotated[list[Range], Meta(min_length=1)]] = field(default_factory=dict)
    level: str | None = None
    share: Share = 1.0
    rmse: Error | dict[str, Error] | None = None


class ModelEntry(msgspec.Struct, kw_only=True):
    outcome: str
    positive: str | int
    features: Annotated[list[str], Meta(min_length=1)]
    share: Share = 1.0
    steps: Annotated[int, Meta(ge=10, le=1000)] = 100


class PlanEntry(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str
    budget: str
    epsilon: float | str
    delta: float | str = 0.0
    person: str
    max_records: Annotated[int, Meta(ge=1, le=10_000)] = 1
    total: Total | None = None
    size: Total | None = None
    columns: Annotated[dict[str, Section], Meta(max_length=2_500)] = field(default_factory=dict)
    geography: Section | None = None
    tables: Annotated[list[Section], Meta(max_length=100)] = field(default_factory=list)
    model: Section | None = None

    def __post_init__(self) -> None:
        check_name(self.name, "name")
        check_label(self.budget, "budget")
        check_label(self.person, "person")
        epsilon, delta = self.cost
        if not Fraction(1, 10_000) <= epsilon <= 1_000:
            raise Refusal(f"epsilon must be between 0.0001 and 1,000, not {self.epsilon}")
        if self.model is None and delta:
            raise Refusal("only a [model] spends delta: tables need none, so leave it out")
        if self.model is not None and not Fraction(1, 10**30) <= delta <= Fraction(1, 1_000):
            raise Refusal("a [model] needs a delta from 1e-30 to 0.001, well below 1 / people")

    @property
    def cost(self) -> tuple[Fraction, Fraction]:
        return amount(self.epsilon, "epsilon"), amount(self.delta, "delta")
