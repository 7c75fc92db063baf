"""What a report is about: a stored survey, experiment or series, or a data file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

from client import Survey
from client.errors import Refusal
from collector.findings import StoredRequest, findings, response_rates, select, turnout
from collector.screening import Screening
from collector.store import Store
from estimator.analysis.dispatch import analyse
from estimator.analysis.waves import Waves
from estimator.data.responses import Responses
from estimator.data.sample import declared
from estimator.data.timeline import timeline
from estimator.output.result import Result


class Arm(NamedTuple):
    """A survey, arm or wave. Only a store knows which reports came from busy addresses."""

    name: str
    survey: Survey
    received: int
    plan: Mapping[str, Any]
    screening: Screening | None = None

    @property
    def doubted(self) -> bool:
        return bool(self.screening and self.screening.verdict != "plausible")


@dataclass(frozen=True, kw_only=True)
class Study:
    """`analyse` takes a request's options. For a store it is `findings`."""

    name: str
    arms: Sequence[Arm]
    analyse: Callable[..., Result]
    kind: str = "survey"
    status: str | None = None
    response_rate: float | None = None
    response_rates: Sequence[str] = ()

    @classmethod
    def stored(cls, store: Store, id: str, request: StoredRequest) -> Self:
        name, kind, stored = select(store, id, arms=request.arms, waves=request.waves)
        screenings = [Screening(store, each, request.busy) for each in stored]
        invited, answered = turnout(store, stored)
        return cls(
            name=name,
            arms=[
                Arm(
                    each.stored.wave if kind == "series" else each.stored.survey.id,
                    each.stored.survey,
                    each.received,
                    declared(each.stored.settings.sampling),
                    each,
                )
                for each in screenings
            ],
            analyse=partial(findings, store, id),
            kind=kind,
            status=" and ".join(sorted({each.status for each in stored})),
            response_rate=answered / invited if answered else None,
            response_rates=response_rates(store, stored),
        )

    @classmethod
    def of(cls, source: Responses | Waves) -> Self:
        parts = source.responses if isinstance(source, Waves) else {"": source}
        arms = []
        for name in timeline(list(parts)).times:
            if not (survey := parts[name].survey):
                raise Refusal("A report needs the survey that these answers were given to.")
            sample = parts[name].sample
            received = round(sample.times(sample.rows).sum())
            arms.append(Arm(name or survey.id, survey, received, sample.sampling))
        kind = "series" if isinstance(source, Waves) else "survey"
        return cls(name=arms[0].survey.id, arms=arms, analyse=partial(analyse, source), kind=kind)

    @property
    def surveys(self) -> list[Survey]:
        """The latest wave comes first, as its wording is the one to show."""
        surveys = [arm.survey for arm in self.arms]
        return surveys[::-1] if self.kind == "series" else surveys

    @property
    def direct(self) -> bool:
        """Whether any answers were recorded as given."""
        return any(arm.survey.direct for arm in self.arms)

    @property
    def received(self) -> int:
        return sum(arm.received for arm in self.arms)

    @property
    def left_out(self) -> int:
        return sum(arm.screening.left_out for arm in self.arms if arm.screening)
