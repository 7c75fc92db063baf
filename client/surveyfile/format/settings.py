"""The keys that only the collector needs, such as the schedule."""

from datetime import datetime
from functools import cache, partial
from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from msgspec import Meta, Struct

from client.errors import Refusal, nearest
from client.mistake import Mistake
from client.surveyfile.format.common import (
    EPSILON_ADVICE,
    Epsilon,
    check_label,
    design_key,
    name_key,
)
from client.surveyfile.sampling import SamplingPlan
from client.surveyfile.schema import Key


@cache
def time_zones() -> list[str]:
    return ["UTC", *sorted(name for name in available_timezones() if "/" in name)]


def _check_zone(zone: str, key: str) -> None:
    if zone not in time_zones():
        raise Refusal(f"{key} is not known. {nearest(zone, time_zones())}", field=key)


def _check_time(time: datetime, key: str) -> None:
    if time.tzinfo is None:
        raise Refusal(f"{key} needs a time zone, as in 2030-06-30T18:00:00+02:00.", field=key)


def _check_address(url: str, key: str) -> None:
    try:
        address = urlsplit(url)
    except ValueError:
        address = None
    if not (address and address.scheme in ("http", "https") and address.netloc):
        raise Refusal(f"{key} must start with https:// or http://.", field=key)


fieldwork_key = partial(Key, panel="fieldwork")
time_key = partial(Key, panel="", check=_check_time)


class Settings(Struct, kw_only=True):
    """What the collector needs and the public definition leaves out."""

    budget: Annotated[
        Epsilon | None,
        design_key(
            "Epsilon budget",
            "The limit for all of a person’s answers together.",
            "See [The budget](#the-budget).",
            placeholder="3",
            panel="epsilon",
            advice=f"{EPSILON_ADVICE}, or choose a level.",
        ),
    ] = None
    reason: Annotated[
        str, fieldwork_key("Why this level of privacy", "It is shown on the ethics page.")
    ] = ""
    prevalence: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Key(
            "Expected yes",
            more="The share that the builder and [`tune`](../how-to/tuning.md) plan with.",
            placeholder="0.2",
            kind="percent",
            panel="aim",
            advice="Expect from 0 to 100% yes.",
        ),
    ] = None
    margin: Annotated[
        Annotated[float, Meta(ge=0.001, le=0.5)] | None,
        Key(
            "Margin of error",
            more="The margin that they aim for.",
            placeholder="0.05",
            kind="percent",
            panel="aim",
            advice="Aim for a margin from 0.1 to 50 points.",
        ),
    ] = None
    planned: Annotated[
        Annotated[int, Meta(ge=1, le=10**9)] | None,
        Key("Planned sample", more="Progress is shown against this many people.", panel="aim"),
    ] = None
    min_group: Annotated[
        int,
        Meta(ge=1, le=10**6),
        fieldwork_key(
            "Smallest group shown", "No figure is shown for fewer responses or invitations."
        ),
    ] = 5
    opens: Annotated[
        datetime | None,
        time_key("Opening time", example="opens = 2030-06-01T09:00:00+02:00"),
    ] = None
    closes: Annotated[
        datetime | None,
        time_key(
            "Closing time",
            "The server's clock decides.",
            example="closes = 2030-06-30T18:00:00+02:00",
        ),
    ] = None
    time_zone: Annotated[
        str | None,
        Key(
            "Time zone",
            "The dashboard shows those times in it.",
            placeholder="their offset",
            example='time_zone = "America/New_York"',
            panel="",
            check=_check_zone,
        ),
    ] = None
    invite_only: Annotated[
        bool,
        fieldwork_key(
            "By invitation only",
            "Each person needs a single-use link.",
            "Making an [invitation](../how-to/running-a-survey.md#invitations) does the same.",
        ),
    ] = False
    completion_code: Annotated[
        str | None,
        fieldwork_key(
            "Completion code", "For panels such as Prolific. It is shown once a response is stored."
        ),
    ] = None
    completion_url: Annotated[
        str | None,
        fieldwork_key(
            "Completion address",
            "Where people go afterwards.",
            check=_check_address,
            advice="Start the address with https:// or http://.",
        ),
    ] = None
    experiment: Annotated[
        str | None,
        name_key(
            "Experiment",
            "Surveys that name the same experiment are its arms.",
            "They share the link `/x/NAME`.",
            panel="fieldwork",
        ),
    ] = None
    series: Annotated[
        str | None,
        name_key(
            "Series",
            more="Surveys with the same one are its [waves](../how-to/waves.md).",
            panel="",
        ),
    ] = None
    wave: Annotated[
        str | int | None,
        Key(
            "Wave",
            "Its date or number in the series.",
            placeholder="its id",
            panel="",
            check=check_label,
        ),
    ] = None
    charge_to: Annotated[
        str | None,
        Key(
            "Charge to the yearly budget",
            more="That [budget](../how-to/budgets.md) pays for the survey when it opens.",
            panel="",
            check=check_label,
        ),
    ] = None
    sampling: Annotated[
        SamplingPlan | None,
        Key(
            "Sampling plan",
            more="See [its keys](#the-sampling-plan).",
            example="[sampling]",
            advice="Choose from the groups and direct questions that the survey has.",
            table=SamplingPlan,
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.opens and self.closes and self.closes <= self.opens:
            advice = "The closing time must come after the opening time."
            raise Mistake("closes must come after opens.", advice, field="closes")
        if self.wave is not None and self.series is None:
            problem = "wave needs a series, the name that all the waves share."
            raise Mistake(problem, "Give the series that this is a wave of.", field="series")
