"""The options that say how a yes/no answer was randomized."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import click
import numpy as np

import client
from client.errors import Refusal, nearest
from client.surveyfile.sampling import SamplingPlan
from collector.cli.common import DB, named_values
from collector.cli.options import bundle
from estimator.data.answers import Answers, read_question, read_yes_no
from estimator.data.design import AnyDesign, Design
from estimator.data.factor import label_text
from estimator.data.fingerprint import DESIGN_FIELD, check_known
from estimator.data.keys import AnswerRef
from estimator.data.sample import Sample

# Each design's options, with their help, and the keywords that they fill.
_DESIGNS: list[tuple[Callable[..., Design], dict[str, tuple[str, str]]]] = [
    (
        Design.coins,
        {
            "--truth": ("truth", "Two coins: the chance that the true answer is sent."),
            "--yes": ("yes", "Two coins: the chance that the second coin says yes."),
        },
    ),
    (
        Design.forced_response,
        {
            "--forced-yes": ("forced_yes", "Forced response: the chance of being told to say yes."),
            "--forced-no": ("forced_no", "Forced response: the chance of being told to say no."),
        },
    ),
    (Design.warner, {"--warner": ("statement", "Warner: the chance of the sensitive statement.")}),
    (
        Design.crosswise,
        {"--crosswise": ("innocuous", "Crosswise: the chance that the other statement is true.")},
    ),
    (
        Design.unrelated_question,
        {
            "--sensitive": ("sensitive", "Unrelated question: the chance of the real question."),
            "--innocuous": ("innocuous", "Unrelated question: the other one's share of yes."),
        },
    ),
    (
        Design,
        {
            "--yes-given-yes": ("yes_given_yes", "Any design: the chance of yes if truly yes."),
            "--yes-given-no": ("yes_given_no", "Any design: the chance of yes if truly no."),
        },
    ),
]

EPILOG = (
    "Give one design. A chance P is a number, a fraction such as 2/3, or the name of a column that "
    "holds each row's chance. Where columns or groups differ, repeat its option, once for each."
)


@dataclass
class Designs:
    """What was typed for each design option: one value, or one for each column or group."""

    typed: dict[str, tuple[str, ...]]
    surveys: tuple[str, ...]
    questions: tuple[str, ...]
    fields: dict[str, str]
    db: str
    same_coins: bool

    @property
    def columns(self) -> list[str]:
        """The chances that are names of columns."""
        return [value for values in self.typed.values() for value in values if _is_column(value)]

    @property
    def several(self) -> bool:
        """Whether columns or groups have designs of their own."""
        return any(len(each) > 1 for each in (*self.typed.values(), self.surveys, self.questions))

    @cached_property
    def loaded(self) -> "list[client.Survey]":
        from collector.cli.sources import find_coins

        found = [find_coins(name, self.db) for name in self.surveys]
        return [replace(each, uncertain_coins={}) for each in found] if self.same_coins else found

    @property
    def survey(self) -> "client.Survey | None":
        """The first survey file's survey."""
        return self.loaded[0] if self.surveys else None

    def plans(self) -> list[SamplingPlan | None]:
        """Each survey's sampling plan."""
        if not self.surveys:
            return []
        from collector.cli.sources import find_plan

        return [find_plan(name, self.db) for name in self.surveys]

    def splitting(self, columns: Sequence[str], by: str | None) -> tuple[list[str], str | None]:
        """The answers to read, and any ordinary column to split by. A noisy `by` is an answer."""
        id = AnswerRef.parse(by or "").question
        if self.survey and not self.questions and id in [q.id for q in self.survey.questions]:
            return list(dict.fromkeys([*columns, id])), None
        return list(columns), by

    def asked(self, columns: Sequence[str]) -> dict[str, str]:
        """What the surveys call each column. Two groups' questions share one yes/no column."""
        if not self.surveys or self.typed:
            return {}
        of = max(len(columns), len(self.questions))
        return {name: str(self.question(name, place, of)) for place, name in enumerate(columns)}

    def question(self, column: str | None, place: int = 0, of: int = 1) -> str | None:
        """What the survey calls this column."""
        return _pick("--question", self.questions, place, of) if self.questions else column

    def whole(self, columns: Sequence[str]) -> dict[str, str]:
        """The columns that stand for a survey's question with several options, and their ids."""
        reported = (question for each in self.loaded[:1] for question in each.reported)
        several = {q.id for q in reported if q.type != "yes_no" or q.direct}
        whole = {column: id for column, id in self.asked(columns).items() if id in several}
        if whole and len(self.surveys) > 1:
            raise Refusal(f"{min(whole.values())!r} has several options, so it needs one --survey.")
        for id in self.asked(columns).values() if len(set(self.surveys)) > 1 else ():
            if any(
                q.id == AnswerRef.parse(id).question and q.show_if for q in self.loaded[0].reported
            ):
                raise Refusal(f"{id!r} is a follow-up, so it needs one --survey.")
        return whole

    def answers(self, sample: Sample, data: Any, columns: Sequence[str]) -> Iterator[Answers]:
        """Each column's answers. Those of one survey know how its coins link them."""
        whole, survey = self.whole(columns), self.survey
        for place, column in enumerate(columns):
            if survey and column in whole:
                yield read_question(sample, survey, whole[column])
                continue
            answers = read_yes_no(sample, column, self.design(column, data, place, len(columns)))
            if survey and len(set(self.surveys)) == 1:
                id = AnswerRef.parse(str(self.question(column, place, len(columns)))).question
                own = Answers.of_question(survey, id, answers.marks)
                answers = replace(
                    answers, question=own.question, channel=own.channel, part=own.part
                )
                answers = answers.behind(partial(read_question, sample, survey))
            yield answers

    def design(
        self, column: str | None, data: Any = None, place: int = 0, of: int = 1
    ) -> AnyDesign:
        """The design of one yes/no column or group, the `place`-th `of` several."""
        if self.surveys and not self.typed:
            name = self.question(column, place, of)
            path = _pick("--survey", self.surveys, place, of)
            return _from_survey(self.loaded[self.surveys.index(path)], name, data)
        for make, options in _DESIGNS:
            if set(options) == set(self.typed) and not (self.surveys or self.questions):
                values = {flag: _pick(flag, self.typed[flag], place, of) for flag in options}
                return make(**{options[f][0]: _chance(v, data) for f, v in values.items()})
        ways = "; ".join(" and ".join(options) for _, options in _DESIGNS)
        given = list(self.typed)
        if self.surveys:
            given.append("--survey")
        if self.questions:
            given.append("--question")
        fault = f"{' with '.join(given)} is not a design" if given else "No design was given"
        raise Refusal(f"{fault}. Give exactly one of: {ways}; --survey.")

    def of_two(self, column: str | None, data: Any, second: Any) -> Design:
        """Two groups' designs as one. `second` marks the entries that are the second group's."""
        rates = [self.design(column, data, place, 2).rates for place in (0, 1)]
        a, b = (
            np.where(second, *np.array([y, x], np.float64)) for x, y in zip(*rates, strict=True)
        )
        return Design(yes_given_yes=a, yes_given_no=b)

    def of_groups(
        self, column: str, data: Any, by: str, groups: tuple[str, str] | None
    ) -> AnyDesign:
        """The design of a column whose two groups each have their own."""
        from estimator.data.host_form import check_design

        if groups is None:
            raise Refusal("With a design for each group, give their order: --groups FIRST SECOND.")
        labels = data[by].map(label_text)
        if DESIGN_FIELD in data and not self.columns:
            for place, group in enumerate(groups):
                own = [self.loaded[place % len(self.loaded)]] if self.surveys else []
                check_design(data[DESIGN_FIELD][labels == group], *own)
        return self.of_two(column, data, labels == groups[1])


def _designs(
    survey: tuple[str, ...],
    question: tuple[str, ...],
    fields: dict[str, str],
    db: str,
    same_coins: bool,
    **typed: tuple[str, ...],
) -> Designs:
    given = {f"--{name.replace('_', '-')}": values for name, values in typed.items() if values}
    if same_coins and not survey:
        raise Refusal("--same-coins goes with --survey.")
    return Designs(given, survey, question, fields, db, same_coins)


EXPORT_OPTIONS = (
    click.Option(
        ["--field", "fields"],
        multiple=True,
        callback=named_values,
        metavar="QUESTION=COLUMN",
        help="What a host's form calls a question's column, or twocoin_design's.",
    ),
    click.Option(
        ["--same-coins"],
        is_flag=True,
        help="Responses with no fingerprint were drawn with the coins that the survey file gives "
        "today.",
    ),
)
design_options = bundle(
    "designs",
    _designs,
    *(
        click.Option([flag], multiple=True, metavar="P", help=text)
        for _, options in _DESIGNS
        for flag, (_, text) in options.items()
    ),
    click.Option(
        ["--survey"],
        multiple=True,
        metavar="FILE|ID",
        help="Take the coins from a survey file, a public definition, a form's script or a "
        "survey in --db.",
    ),
    click.Option(
        ["--question"],
        multiple=True,
        metavar="ID",
        help="The survey's question, if the column has another name.",
    ),
    *EXPORT_OPTIONS,
    DB,
)


def _pick(flag: str, values: tuple[str, ...], place: int, of: int) -> str:
    if len(values) not in (1, of):
        times = "once" if of == 1 else f"once, or {of} times"
        raise Refusal(f"Give {flag} {times}, not {len(values)} times.")
    return values[place % len(values)]


def _is_column(value: str) -> bool:
    return not re.fullmatch(r"[-+\d.,/% ]*([eE][-+]?\d+)?|nan|inf", value)


def _chance(value: str, data: Any) -> Any:
    return data[value] if data is not None and _is_column(value) else value


def _from_survey(survey: "client.Survey", column: str | None, data: Any) -> AnyDesign:
    """A yes/no question's channel, or that of one cell, which is written QUESTION.OPTION."""
    if column is None and len(survey.questions) > 1:
        raise Refusal(f"Survey {survey.id!r} has several questions. Name one with --question.")
    id, option = AnswerRef.parse(column or survey.questions[0].id)
    cells = survey.question(id).cells
    if option is not None and option not in cells:
        raise Refusal(f"Question {id!r} has no option {option!r}. {nearest(option, cells)}")
    if option is None and survey.question(id).type != "yes_no":
        raise Refusal(f"Question {id!r} is not yes/no. Name one option, as in '{id}.{cells[0]}'.")
    if data is None or DESIGN_FIELD not in data:
        check_known(survey, [id])
    return survey.channel(id)
