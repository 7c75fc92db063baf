"""What a report is about: a survey or experiment in a store, or the reports in a data file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from client import Survey
from client.errors import Refusal
from collector.findings import (
    StoredRequest,
    findings,
    is_experiment,
    response_rates,
    surveys_of,
    turnout,
)
from collector.guards.screening import Screening
from collector.store import Store
from estimator.analysis.dispatch import analyse
from estimator.data.responses import Responses
from estimator.data.sample import declared
from estimator.output.result import Result


class Arm(NamedTuple):
    """One survey and its reports. Only a store knows which of them came from busy addresses."""

    survey: Survey
    received: int
    plan: Mapping[str, Any]
    screening: Screening | None = None

    @property
    def doubted(self) -> bool:
        return bool(self.screening and self.screening.verdict != "plausible")


@dataclass(frozen=True, kw_only=True)
class Study:
    """`analyse` takes a request's options. For a store it is `findings`, with all its guards."""

    name: str
    arms: Sequence[Arm]
    analyse: Callable[..., Result]
    experiment: bool = False
    status: str | None = None
    response_rate: float | None = None
    response_rates: Sequence[str] = ()

    @classmethod
    def stored(cls, store: Store, id: str, request: StoredRequest) -> Self:
        stored = surveys_of(store, id, arms=request.arms)
        experiment = is_experiment(stored, id, arms=request.arms)
        screenings = [Screening(store, each, request.busy) for each in stored]
        invited, answered = turnout(store, stored)
        return cls(
            name=str(stored[0].settings.experiment) if experiment else id,
            arms=[
                Arm(
                    each.stored.survey, each.received, declared(each.stored.settings.sampling), each
                )
                for each in screenings
            ],
            analyse=partial(findings, store, id),
            experiment=experiment,
            status=" and ".join(sorted({each.status for each in stored})),
            response_rate=answered / invited if answered else None,
            response_rates=response_rates(store, stored),
        )

    @classmethod
    def of(cls, responses: Responses) -> Self:
        if not (survey := responses.survey):
            raise Refusal("A report needs the survey that these answers were given to.")
        received = round(responses.sample.times(responses.sample.rows).sum())
        return cls(
            name=survey.id,
            arms=[Arm(survey, received, responses.sample.sampling)],
            analyse=partial(analyse, responses),
        )

    @property
    def surveys(self) -> list[Survey]:
        return [arm.survey for arm in self.arms]

    @property
    def received(self) -> int:
        return sum(arm.received for arm in self.arms)

    @property
    def left_out(self) -> int:
        return sum(arm.screening.left_out for arm in self.arms if arm.screening)
