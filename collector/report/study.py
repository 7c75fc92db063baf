"""What a report is about: a stored survey, experiment or series, or a data file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

from client import Survey
from client.errors import Refusal, Remark, nearest
from collector.findings import StoredRequest, findings, response_rates, select, turnout
from collector.screening import Screening
from collector.store import Store
from estimator.analysis.dispatch import analyse
from estimator.analysis.waves import Waves
from estimator.data.keys import AnswerRef
from estimator.data.responses import Responses
from estimator.data.sample import declared
from estimator.data.timeline import timeline
from estimator.output.result import Result

ADDITIONS = ("test", "against_rest", "pooled")


class Arm(NamedTuple):
    """A survey, arm or wave. Only a store knows which responses came from busy addresses."""

    name: str
    survey: Survey
    received: int
    plan: Mapping[str, Any]
    analyse: Callable[..., Result]
    screening: Screening | None = None

    @property
    def suspect(self) -> bool:
        return bool(self.screening and self.screening.verdict != "plausible")


@dataclass(frozen=True, kw_only=True)
class Study:
    """`analyse` takes a request's options, and `options` are those of the report."""

    name: str
    arms: Sequence[Arm]
    analyse: Callable[..., Result]
    kind: str = "survey"
    status: str | None = None
    response_rate: float | None = None
    response_rates: Sequence[str] = ()
    questions: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    _done: dict[str, Result] = field(default_factory=dict, init=False)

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
                    partial(findings, store, each.stored.survey.id),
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
            alone = partial(analyse, parts[name])
            arms.append(Arm(name or survey.id, survey, received, sample.sampling, alone))
        kind = "series" if isinstance(source, Waves) else "survey"
        return cls(name=arms[0].survey.id, arms=arms, analyse=partial(analyse, source), kind=kind)

    def showing(self, questions: Sequence[str], options: Mapping[str, Any]) -> Self:
        known = [id for survey in self.surveys for id in survey.columns]
        for id in questions:
            if id not in known:
                problem = f"There is no question {id[:70]!r}. {nearest(id, known)}"
                raise Refusal(problem, field="questions")
        return replace(self, questions=list(dict.fromkeys(questions)), options=options)

    def wave(self, name: str) -> Self:
        """One wave of a series, as a study of its own."""
        [arm] = (each for each in self.arms if each.name == name)
        options = {k: v for k, v in self.options.items() if k not in ("waves", "difference")}
        return replace(self, arms=[arm], analyse=arm.analyse, kind="survey", options=options)

    def results(self, *, tested: bool = False, **changes: Any) -> Result:
        """Of the questions that are shown, with these changes to the report's options.

        The options that only add rows or columns to a breakdown are off, unless `changes` has
        them. With anytime intervals a contrast has no `p`, unless it is to be `tested`.
        """
        options = {**self.options, **dict.fromkeys(ADDITIONS, False), "always_no": None, **changes}
        result = self._analysed(options)
        if tested and options.get("anytime") and any("p" in row for row in result.rows):
            twins = zip(result.rows, self._analysed(options | {"anytime": False}).rows, strict=True)
            result = result.with_rows(row | {"p": fixed["p"]} for row, fixed in twins)
        if not self.questions:
            return result
        return result.with_rows(
            (row for id in self.questions for row in result.rows if row["question"] == id),
            notes=list(filter(self._is_shown, result.notes)),
            warnings=list(filter(self._is_shown, result.warnings)),
        )

    def _is_shown(self, remark: str) -> bool:
        """Not if it is only about protected questions that the report leaves out."""
        subjects = remark.subjects if isinstance(remark, Remark) else {}
        about = {each.question for each in subjects.get("ids", ())}
        hidden = {question.id for survey in self.surveys for question in survey.questions}
        by = AnswerRef.parse(self.options.get("by") or "").question
        return not (about and about <= hidden - {*self.questions, by})

    def _analysed(self, options: Mapping[str, Any]) -> Result:
        key = repr(sorted((name, value) for name, value in options.items() if value))
        if key not in self._done:
            self._done[key] = self.analyse(**options)
        return self._done[key]

    @property
    def surveys(self) -> list[Survey]:
        """The latest wave comes first, as its wording is the one to show."""
        surveys = [arm.survey for arm in self.arms]
        return surveys[::-1] if self.kind == "series" else surveys

    @property
    def protected(self) -> bool:
        """Whether any answers went through coins, as none of a control arm's do."""
        return any(arm.survey.questions for arm in self.arms)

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
