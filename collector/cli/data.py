"""The options that say how to read a data file, and the reading of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from client.errors import Refusal, names
from collector.cli.common import say
from collector.cli.designs import Designs, design_options
from collector.cli.options import FILE_OPTIONS, Command, bundle, output_options
from collector.cli.sampling import PlanColumns, plan_options
from estimator.data.answers import read_options, read_yes_no
from estimator.data.direct import add_exported
from estimator.data.fingerprint import DESIGN_FIELD
from estimator.data.keys import AnswerRef, columns_in
from estimator.data.responses import Responses, check_ordinary
from estimator.data.sample import Sample, many_labelled
from estimator.files.spelling import spelling, yes_no

_WHOLE_SAMPLE = {"strata", "clusters", "fpc", "declared"}
"""The keys of a plan that needs the rows which --where leaves out."""


@dataclass(frozen=True)
class Reader:
    """How to read a file's cells, and which of its rows to keep."""

    yes_value: tuple[str, ...]
    no_value: tuple[str, ...]
    missing: tuple[str, ...]
    not_missing: tuple[float, ...]
    where: tuple[str, ...]
    encoding: str | None
    decimal: str | None
    sheet: str | None
    codes: bool

    def load(
        self,
        path: str,
        designs: Designs,
        plan: PlanColumns,
        answers: Sequence[str],
        *,
        forced: Mapping[str, str] | None = None,
        by: str | None = None,
        wave: str | None = None,
        groups: tuple[str, str] | None = None,
        covariates: Sequence[str] = (),
    ) -> Responses:
        """The file's columns of noisy `answers`. Two `groups` may each have their own design."""
        plans = designs.plans()
        plan = plan.under(plans)
        unplanned = many_labelled(designs.survey) if designs.survey and plans[0] is None else []
        hosted = {name.casefold(): id for id, name in designs.fields.items()}
        ordinary = [*columns_in(by), *filter(None, [wave]), *covariates, *plan.columns]
        check_ordinary(designs.survey, *(hosted.get(name.casefold(), name) for name in ordinary))
        by_group = bool(by and len(answers) == 1 and designs.several)
        noisy = [] if forced else [name for name in answers if name not in designs.whole(answers)]
        data, subset = self._frame(
            path, designs, plan, answers, noisy, by, wave, covariates, unplanned, by_group
        )
        sampling: Any = plan.sampling(data) | {"subset": subset, "not_missing": self.not_missing}
        sample = Sample(data.index.to_numpy(), data, **sampling)
        sample.unplanned = [name for name in unplanned if name in data]
        if forced:
            found = [read_options(sample, column, forced) for column in answers]
        elif by and by_group:
            [column] = answers
            found = [read_yes_no(sample, column, designs.of_groups(column, data, by, groups))]
        else:
            found = list(designs.answers(sample, data, answers))
        if designs.survey:
            add_exported(sample, designs.survey, data)
        return Responses(found, sample, designs.survey)

    def _frame(
        self,
        path: str,
        designs: Designs,
        plan: PlanColumns,
        answers: Sequence[str],
        noisy: Sequence[str],
        by: str | None,
        wave: str | None,
        covariates: Sequence[str],
        optional: Sequence[str],
        by_group: bool,
    ) -> tuple[Any, Any]:
        """The columns in use, with `noisy` as 1 and 0, and any subset of the rows to analyse."""
        from estimator.data.host_form import columns_to_read, direct_columns, from_host_form
        from estimator.files.header import find_column
        from estimator.files.labels import tidied
        from estimator.files.table import reading

        numbers = [*covariates, plan.weight, plan.inclusion, *designs.columns]
        asked, surveys = designs.asked(answers), designs.loaded
        splits, waves = columns_in(by), [wave] if wave else []
        text = [*(() if asked else answers), *waves, *plan.columns, *self._filters()]
        ordinary = [*splits, *waves, *covariates, *plan.columns]
        direct = direct_columns(surveys, ordinary)
        by_columns = [name for name in (by, *splits) if name and name not in direct]
        everyone = self._read(
            path,
            [name for name in text if name and name not in direct],
            [name for name in numbers if name and name not in (*noisy, *direct)],
            [*by_columns, *columns_to_read(surveys, asked, designs.fields, ordinary), *optional],
        )
        if by in by_columns and by in everyone:  # A column's own name may hold a comma.
            splits, ordinary = [str(by)], [str(by), *ordinary[len(splits) :]]
        with reading(Path(path)):
            for name in (each for each in splits if each not in direct):
                find_column(everyone, name, everyone.attrs["header"])
        kept = self._kept(everyone)
        data, notes = from_host_form(
            kept,
            *surveys,
            answers=asked,
            fields=designs.fields,
            ordinary=[*ordinary, *optional],
            mixed=by_group or bool(designs.columns),
        )
        say(*notes)
        subset = None
        if len(kept) < len(everyone) and plan.keywords.keys() & _WHOLE_SAMPLE:
            others = _same_design(everyone.drop(kept.index), data)
            data, subset = _with_others(data, others, designs, [*plan.columns, wave])
            if plan.own and plan.keywords.keys() & {"rake", "population"}:
                say(f"The margins describe all {len(data):,} rows, and not only those kept.")
        data = data.reset_index(drop=True)
        for column in dict.fromkeys(noisy):
            data[column] = yes_no(data[column], yes=self.yes_value, no=self.no_value)
        groups = designs.survey.groups if designs.survey else ()
        exact = [*answers, plan.keywords.get("clusters"), *groups]
        for label in dict.fromkeys([*splits, *waves, *covariates, *plan.labelled]):
            if label not in (*exact, *direct):
                data[label], notes = tidied(data[label])
                say(*notes)
        return data, subset

    def _read(self, path: str, text: list[str], numbers: list[str], optional: list[str]) -> Any:
        from estimator.files.table import read_table

        columns = list(dict.fromkeys([*text, *numbers]))
        how = {str(each.name): getattr(self, str(each.name)) for each in FILE_OPTIONS}
        how |= {"numbers": numbers, "missing": self._missing([*columns, *optional])}
        data = read_table(path, columns, optional=optional, hashes=True, keep_blank=True, **how)
        say(*data.attrs.pop("notes"))
        if len(data.columns) and data.empty:
            raise Refusal(f"{path} has a header but no rows.")
        return data

    def _kept(self, data: Any) -> Any:
        """The rows of --where."""
        for column, values in self._filters().items():
            data = _matching(data, column, values)
        return data

    def _filters(self) -> dict[str, list[str]]:
        filters: dict[str, list[str]] = {}
        for text in self.where:
            column, equals, value = text.partition("=")
            if not equals:
                raise Refusal(f"--where takes COLUMN=VALUE, not {text!r}.")
            filters.setdefault(column.strip(), []).append(value)
        return filters

    def _missing(self, columns: list[str]) -> dict[str, list[str]]:
        codes: dict[str, list[str]] = {}
        for text in self.missing:
            name, equals, value = text.partition("=")
            if equals and name not in columns:
                raise Refusal(
                    f"--missing names {name!r}, but the columns in use are {names(columns)}."
                )
            for column in [name] if equals else columns:
                codes.setdefault(column, []).append(value if equals else text)
        return codes


source_options = bundle(
    "source",
    Reader,
    click.Option(["--yes-value"], multiple=True, metavar="VALUE", help="A value that means yes."),
    click.Option(["--no-value"], multiple=True, metavar="VALUE", help="A value that means no."),
    click.Option(
        ["--missing"], multiple=True, metavar="[COLUMN=]VALUE", help="A value that means missing."
    ),
    click.Option(
        ["--not-missing"],
        type=float,
        multiple=True,
        help="A number such as 99 that is a real value.",
    ),
    click.Option(
        ["--where"],
        multiple=True,
        metavar="COLUMN=VALUE",
        help="Keep only these rows. Repeat it for more values or columns.",
    ),
    *FILE_OPTIONS,
)


def analysis_options(command: Command) -> Command:
    """What every analysis of a file takes: `designs`, `plan`, `source` and `output`."""
    return design_options(plan_options(source_options(output_options(command))))


count_options = bundle(
    "counts",
    lambda count, n: (count, n),
    click.Option(
        ["--count"], type=int, multiple=True, help="Without FILE: the responses that say yes."
    ),
    click.Option(["--n"], type=int, multiple=True, help="Without FILE: all the responses."),
)


def check_input(file: str | None, counts: Any, needed: dict[str, Any], *others: Any) -> None:
    """Refuse a mix of counts and a file, so that no option is silently ignored.

    `needed` holds the options that a file needs, and `others` whatever else only a file can use.
    """
    if file is not None and any(counts):
        raise Refusal("Give a file, or --count and --n, not both.")
    if file is not None and (lacking := [flag for flag, value in needed.items() if not value]):
        raise Refusal(f"With a file, give {' and '.join(lacking)}.")
    if file is None and not any(counts):
        raise Refusal(f"Give a file with {' and '.join(needed)}, or --count and --n.")
    if file is None and any_given(*needed.values(), *others):
        raise Refusal("Options that name columns, or say how to read them, need a file.")


def any_given(*options: Any) -> bool:
    """Whether any of these options was typed, or any within a bundle of them."""
    return any(any(vars(o).values()) if isinstance(o, Reader | PlanColumns) else o for o in options)


def _matching(data: Any, column: str, values: list[str]) -> Any:
    found = data[column].unique().tolist()
    for value in values:
        if spelling(value) not in map(spelling, found):
            raise Refusal(f"No row has {column} = {value!r}. It holds {names(found)}.")
    wanted = set(map(spelling, values))
    kept = data[data[column].isin([each for each in found if spelling(each) in wanted])]
    say(f"Kept {len(kept):,} of {len(data):,} rows, where {column} is {' or '.join(values)}.")
    return kept


def _same_design(others: Any, data: Any) -> Any:
    """A row without the fingerprint of those in `data` is no part of their sample."""
    if DESIGN_FIELD in others and DESIGN_FIELD in data:
        return others[others[DESIGN_FIELD].isin(data[DESIGN_FIELD])]
    return others


def _with_others(
    data: Any, others: Any, designs: Designs, columns: Sequence[str | None]
) -> tuple[Any, Any]:
    """With the rows that were left out, empty but for these columns; and which rows were kept."""
    import pandas as pd

    from estimator.data.host_form import direct_columns, from_host_form

    named = list(filter(None, columns))
    direct = {AnswerRef.parse(name).question for name in direct_columns(designs.loaded, named)}
    fields = designs.fields | {DESIGN_FIELD: ""}
    others, _ = from_host_form(others, *designs.loaded, answers={}, fields=fields, ordinary=named)
    known = [name for name in data if name in named or AnswerRef.parse(name).question in direct]
    blank = {name: "" for name in data if name not in known and data[name].dtype == object}
    everyone = pd.concat([data, others[known].assign(**blank)]).sort_index()
    return everyone, everyone.index.isin(data.index)
