"""The one dataset that every analysis reads, whether it came from counts, a file or the store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from client.errors import Refusal, names, nearest
from client.survey import Survey, survey_of
from estimator.data.answers import (
    Answers,
    Forced,
    read_options,
    read_question,
    read_yes_no,
)
from estimator.data.design import AnyDesign, rates_of
from estimator.data.direct import add_columns, add_exported
from estimator.data.factor import Factor, label_text
from estimator.data.fingerprint import check_export
from estimator.data.keys import AnswerRef, said_of
from estimator.data.sample import Column, Sample, Sampling, declared, many_labelled
from estimator.data.tally import Packed, Patterns, Tally, unpack

if TYPE_CHECKING:
    from client.surveyfile.reading import SurveyFile
    from client.surveyfile.sampling import SamplingPlan

MOST_RESPONSES = 10**15
COUNTED = "group"
"""The factor that tells apart several counts."""

AMONG_ASKED = "For {ids}, the figures are among those who were asked."

_EMPTY_TO_PANDAS = {"None", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"}


@dataclass(frozen=True)
class Responses:
    """Noisy answers with their coins and sampling plan. Make them with a `from_` method.

    A record stands for one response, for several identical ones, or, where `tallied`, for all the
    responses of one combination of groups. Tallies serve every figure about a single question.

    Attributes
    ----------
    answers : sequence of Answers
        Each question's noisy answers and coins.
    sample : Sample
        The ordinary columns and the sampling plan.
    min_group : int
        No figure is given for fewer responses than this.
    for_viewers : bool
        Also suppress what a direct question's figures would tell of so few, for readers who cannot
        export.
    """

    answers: Sequence[Answers]
    sample: Sample
    survey: "Survey | None" = None
    tallied: bool = False
    min_group: int = 1
    for_viewers: bool = False

    @classmethod
    def from_counts(cls, count: Any, n: Any, design: AnyDesign) -> Self:
        """`count` yes among `n` responses; or a pair of each, for "first" and "second"."""
        pair = isinstance(count, Sequence | np.ndarray) and not isinstance(count, str)
        if pair and not np.shape(count) == np.shape(n) == (2,):
            raise Refusal("Give two counts and two values of n, one for each group.")
        counts, sizes = np.transpose([*map(_checked, count, n)] if pair else [_checked(count, n)])
        rates = rates_of(design, len(sizes), "groups" if pair else "count")
        a, b = (rate.reshape(-1, 1) for rate in rates)
        answers = Answers(name=None, marks=(counts / np.maximum(sizes, 1))[:, None], a=a, b=b)
        factors = {COUNTED: Factor(("first", "second"), np.arange(2))} if pair else {}
        return cls([answers], Sample.of_records(sizes, factors), tallied=True)

    @classmethod
    def from_option_counts(cls, counts: Mapping[Any, int], forced: Forced) -> Self:
        given = {label_text(option): _checked(k, k)[0] for option, k in counts.items()}
        options = list(map(label_text, forced))
        if set(given) != set(options):
            raise Refusal(f"Give one count for each of the options {names(options)}.")
        n, _ = _checked(*[sum(given.values())] * 2)
        marks = np.array([[given[option] for option in options]]) / max(n, 1)
        sample = Sample.of_records(np.array([n]), {})
        return cls([Answers.of_options(None, forced, marks)], sample, tallied=True)

    @classmethod
    def from_columns(
        cls,
        reports: Column,
        design: AnyDesign | Forced,
        *,
        data: Any = None,
        **sampling: Unpack[Sampling],
    ) -> Self:
        """A column of responses, or a DataFrame of such columns, under a design from anywhere."""
        table: Any = reports
        columns = [each for _, each in table.items()] if hasattr(table, "columns") else [reports]
        if not columns:
            raise Refusal("There is no column of responses.")
        sample = Sample(columns[0], data, **sampling)
        if isinstance(design, Mapping):
            return cls([read_options(sample, column, design) for column in columns], sample)
        return cls([read_yes_no(sample, column, design) for column in columns], sample)

    @classmethod
    def from_export(
        cls,
        data: Any,
        survey: "Survey | SurveyFile",
        questions: Sequence[str] = (),
        **sampling: Unpack[Sampling],
    ) -> Self:
        """A DataFrame of a twocoin survey's noisy responses: all its questions, or only these.

        A survey file brings its sampling plan, to which `sampling` makes any changes.
        """
        plan, survey = _plan_of(survey), survey_of(survey)
        sample = Sample(np.arange(len(data)), data, **declared(plan) | sampling)
        if plan is None:
            sample.unplanned = [name for name in many_labelled(survey) if name in data]
        check_export(data, survey, questions or survey.columns)
        _check_labels_kept(data, survey)
        answers = [read_question(sample, survey, id) for id in questions or survey.columns]
        add_exported(sample, survey, data)
        return cls(answers, sample, survey)

    @classmethod
    def from_tallies(cls, survey: "Survey | SurveyFile", tallies: Sequence[Tally]) -> Self:
        """A collector's counts for each combination of groups."""
        plan, survey = _plan_of(survey), survey_of(survey)
        n = np.array([tally.n for tally in tallies], np.float64)
        counts = np.reshape([tally.counts for tally in tallies], (-1, survey.cells))
        groups = [tally.groups for tally in tallies]
        built = cls._of_survey(survey, counts / np.maximum(n, 1)[:, None], n, groups, 1)
        return replace(built, tallied=True).with_declared(plan)

    @classmethod
    def from_patterns(cls, survey: "Survey | SurveyFile", patterns: Sequence[Patterns]) -> Self:
        """A collector's whole responses."""
        cells = survey_of(survey).cells
        marks = np.vstack([np.empty((0, cells), bool), *(each.marks for each in patterns)])
        return cls._of_whole(survey, np.asfortranarray(marks), patterns)

    @classmethod
    def from_packed(cls, survey: "Survey", packed: Sequence[Packed]) -> Self:
        """The same, as they are stored."""
        return cls._of_whole(survey, unpack(packed, survey.cells), packed)

    @classmethod
    def _of_whole(
        cls, survey: "Survey | SurveyFile", marks: Any, patterns: Sequence[Patterns | Packed]
    ) -> Self:
        plan, survey = _plan_of(survey), survey_of(survey)
        n = np.concatenate([np.empty(0), *(each.counts for each in patterns)])
        groups, runs = [each.groups for each in patterns], [len(each.counts) for each in patterns]
        built = cls._of_survey(survey, marks, n, groups, runs)
        add_columns(built.sample, [each for each in built.answers if each.direct])
        return built.with_declared(plan)

    @classmethod
    def _of_survey(
        cls, survey: "Survey", marks: Any, n: Any, groups: list[Mapping[str, str]], runs: Any
    ) -> Self:
        factors = {}
        for name, labels in survey.groups.items():
            code = {label: place for place, label in enumerate(labels)}
            codes = np.array([code[each[name]] if each else -1 for each in groups], np.intp)
            factors[name] = Factor(labels, np.repeat(codes, runs))
        found: dict[str, Answers] = {}
        for question in (*survey.direct, *survey.questions):  # Each gate before its follow-ups.
            own = Answers.of_question(survey, question.id, marks[:, survey.columns[question.id]])
            found[question.id] = own.behind(found.__getitem__)
        return cls([found[id] for id in survey.columns], Sample.of_records(n, factors), survey)

    @property
    def noisy(self) -> list[Answers]:
        return [each for each in self.answers if not each.direct]

    def find(self, name: str) -> Answers | None:
        """The noisy answers of this name, which may be QUESTION.OPTION."""
        known = {each.name: each for each in self.noisy}
        id, option = AnswerRef.parse(name)
        if name in known or option is None or id not in known:
            return known.get(name)
        return known[id].option(option)

    def yes_no(self, name: str | None = None) -> Answers:
        """The yes/no answers of this name, or the only ones."""
        only = self.noisy[0] if len(self.noisy) == 1 else None
        if not (found := only if name is None else self.find(name)):
            known = nearest(name or "", (str(each.name) for each in self.noisy))
            raise Refusal(f"There is no noisy answer {name!r}. {known}")
        name = found.name
        if found.cells != ("yes",):
            example = f"{name}.{found.cells[0]}"
            raise Refusal(f"Question {name!r} is not yes/no. Name one option, as in {example!r}.")
        return found

    def having(self, *answers: Answers) -> Sample:
        """The sample, less the records that lack one of these answers."""
        gaps = [each.missing for each in answers if each.missing is not None]
        sample = self.sample.copy() if gaps else self.sample
        for missing in gaps:
            sample.drop(missing, "answer is missing", "answers are missing")
        return sample

    def relating(self, *answers: Answers, among: Sequence[Answers] | None = None) -> Sample:
        """The sample for a joint analysis: those who were asked all these answers, or all `among`.

        Only a direct gate tells who that is.
        """
        if not any(each.gate for each in answers):
            return self.having(*answers)
        sample = self.having(*answers).copy()
        among = [each for each in (answers if among is None else among) if each.direct_branch]
        for each in among:
            sample.restrict(each.shown)
        gates = {each.direct_branch for each in among}
        known = [each for each in answers if each.direct_branch in gates]
        sample.notes += said_of((a.name for a in known if not a.behind_coins), AMONG_ASKED)
        others = (each for each in answers if each.gate and each.direct_branch not in gates)
        unknown = [*others, *(each for each in known if each.behind_coins)]
        sample.notes += said_of(
            (each.name for each in unknown),
            f"Shares of {{ids}} are about everyone{' who could have been asked' if known else ''}, "
            'not only those who were asked. The others count as "no", or as not asked.',
        )
        return sample

    def with_plan(self, **sampling: Unpack[Sampling]) -> Self:
        """With these changes to the plan."""
        return replace(self, sample=self.sample.copy(**sampling))

    def with_declared(self, plan: "SamplingPlan | None") -> Self:
        """Under a survey file's plan. Before the first response there is nothing to apply it to."""
        return self.with_plan(**declared(plan if self.sample.usable.any() else None))

    def whole(self) -> Self:
        """Itself, if it has a record for each distinct response, as relating two answers needs."""
        if self.tallied:
            raise Refusal("This analysis needs whole responses, and counts do not hold them.")
        return self


def _plan_of(survey: "Survey | SurveyFile") -> "SamplingPlan | None":
    return getattr(getattr(survey, "settings", None), "sampling", None)


def _check_labels_kept(data: Any, survey: "Survey") -> None:
    """Leaving out everyone who reported one option would bias the shares of all."""
    import pandas as pd

    for name, labels in {**survey.groups, **{q.id: q.cells for q in survey.reported}}.items():
        for label in _EMPTY_TO_PANDAS.intersection(labels) if name in data else ():
            column = pd.Series(data[name])
            if column.isna().any() and not column.isin([label]).any():
                raise Refusal(
                    f"{name!r} has gaps and never holds {label!r}, which pandas reads as a gap. "
                    "Read the file with read_table, or give read_csv keep_default_na=False."
                )


def check_ordinary(survey: "Survey | None", *columns: Any) -> None:
    """Refuse to take a survey's noisy responses at face value."""
    noisy = {q.id.casefold() for q in survey.questions} if survey else set()
    for column in columns:
        if isinstance(column, str) and AnswerRef.parse(column.casefold()).question in noisy:
            raise Refusal(
                f"{column!r} is itself noisy, so it cannot serve as an ordinary column. "
                "A correlation or a cross-table relates two noisy answers."
            )


def _checked(count: Any, n: Any) -> tuple[float, float]:
    for name, value in (("n", n), ("count", count)):
        if not isinstance(value, int | float | np.number) or not 0 <= value <= MOST_RESPONSES:
            raise Refusal(f"{name} must be a whole number from 0 to 10^15, not {value!r:.40}.")
        if float(value) % 1:
            raise Refusal(f"{name} must be a whole number of responses, not {value}.")
    if count > n:
        raise Refusal(f"count ({count:,}) cannot be more than n ({n:,}).")
    return float(count), float(n)
