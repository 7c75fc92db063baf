"""Respondents' rows: their columns, which rows are usable, and how they were sampled."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, cast

import numpy as np
from numpy.typing import ArrayLike

from client.chance import Marks
from client.errors import Refusal, Remark, names, nearest
from client.surveyfile.sampling import SamplingPlan, check_margins
from estimator.data.counting import GroupCounter
from estimator.data.factor import EVERYONE, Factor, Indices, label_text
from estimator.data.keys import AnswerRef, Crossed, columns_in
from estimator.inference.share import Floats

if TYPE_CHECKING:
    from client.survey import Survey
    from estimator.data.weighting import Weighting

Column = ArrayLike | str
"""An array or Series with an entry for each respondent, or the name of a column of `data`."""


MOST_GROUPS = 1_000
MANY_GROUPS = 10
WEIGHTED = {"weights", "post_strata", "rake", "fpc"}
"""The keys of a plan that can make weights unequal."""

_CODES = (-9999, -999, -99, -98, -88, -77, -9, 99, 999, 9999)
_NAME_IT = "If it marks a missing value, name it with {missing}."


class Sampling(TypedDict, total=False):
    """How the respondents were sampled. `population` gives the size of each post-stratum.

    `rake` holds several margins, as in {"sex": {"f": 510, "m": 490}, "age": ...}, and `trim` is the
    largest weight as a multiple of the mean. `fpc` is the number of people that the sample was
    drawn from, in all or by stratum. `declared` says that the plan is that of a survey file.

    `subset` marks the rows to analyse. The others still belong to the plan, as its variance needs.
    `not_missing` lists numbers such as 99 that look like codes for a missing value, and are not.
    """

    weights: Column | None
    strata: Column | None
    clusters: Column | None
    post_strata: Column | Factor | None
    population: Mapping[Any, float] | None
    rake: Mapping[str, Mapping[Any, float]] | None
    trim: float | None
    fpc: float | Mapping[Any, float] | None
    declared: bool | None
    subset: Column | None
    not_missing: Collection[float] | None


def declared(plan: SamplingPlan | None) -> Sampling:
    """The `[sampling]` table of a survey file, as keywords."""
    if plan is None or not (plan.names or plan.fpc):
        return {}
    given = {"clusters": plan.cluster, "strata": plan.strata, "rake": plan.population}
    keywords = {**given, "trim": plan.trim, "fpc": plan.fpc, "declared": True}
    return cast(Sampling, {key: value for key, value in keywords.items() if value})


def many_labelled(survey: "Survey") -> list[str]:
    """The groups with so many labels that they may well be clusters."""
    return [name for name, labels in survey.groups.items() if len(labels) >= MANY_GROUPS]


def named_columns(sampling: Mapping[str, Any], *keys: str) -> list[str]:
    """The columns that these keys of a plan give by name; by default, any of its keys."""
    found: list[str] = []
    for key in keys or ("weights", "strata", "clusters", "post_strata", "rake"):
        if isinstance(given := sampling.get(key), str):
            found += columns_in(given)
        elif key == "rake":
            found += given or ()
    return found


class Sample:
    """Records' ordinary columns and sampling plan. Its notes report how many rows were dropped.

    A record stands for `frequency` responses, or for one. `factors` are a survey's own groups
    and direct answers, and `values` hold the number of each label of a scale or a number.
    The `unplanned` columns may be clusters that nobody declared.
    """

    def __init__(self, first: Column, data: Any = None, **sampling: Unpack[Sampling]) -> None:
        self._data, self._index, self.size = data, None, -1
        self._not_missing: Collection[float] = ()
        self.frequency: Floats | None = None
        self.factors: Mapping[str, Factor] = {}
        self.values: Mapping[str, Sequence[float]] = {}
        self.unplanned: Collection[str] = ()
        self.notes: list[str] = []
        self._counter: GroupCounter | None = None
        self._drawn: Marks | bool = True
        self._aside: Marks | bool = False
        self.sampling: dict[str, Any] = {}
        self.usable: Marks = np.ones(len(self.column(first)), np.bool_)
        self._plan(sampling)

    @classmethod
    def of_records(cls, frequency: Floats, factors: Mapping[str, Factor]) -> Self:
        sample = cls(frequency)
        sample.frequency, sample.factors, sample.usable = frequency, factors, frequency > 0
        return sample

    def copy(self, **sampling: Unpack[Sampling]) -> Self:
        """One from which an analysis can drop rows, with any changes to the plan."""
        other = copy(self)
        for derived in ("weighting", "rows"):
            vars(other).pop(derived, None)
        other.notes, other.usable = self.notes.copy(), self.usable.copy()
        other._plan(sampling)
        return other

    def part(self, rows: Marks) -> Self:
        """These rows as a sample of their own. Unlike a subset's, its plan knows no others."""
        other = self.copy(subset=rows)
        other._drawn = self._drawn & rows
        return other

    def restrict(self, rows: Marks) -> None:
        """Analyse only these rows. The others still stand for the population when it is raked."""
        self._aside = self._aside | (self.usable & ~rows)
        self.usable &= rows

    def repeated(self, rows: Indices) -> "Sample":
        """A sample of single responses, each with the groups of one of these records."""
        sample = Sample(rows, **self.sampling)
        sample.values, sample.usable = self.values, self.usable[rows]
        sample.factors = {
            name: Factor(labels, np.asarray(codes)[rows])
            for name, (labels, codes) in self.factors.items()
        }
        return sample

    def _plan(self, sampling: Sampling) -> None:
        if unknown := set(sampling) - set(Sampling.__annotations__):
            raise TypeError(f"Unexpected keyword {min(unknown)!r}.")
        self.sampling = {k: v for k, v in {**self.sampling, **sampling}.items() if v is not None}
        self._not_missing = self.sampling.pop("not_missing", self._not_missing)
        if "subset" in self.sampling:
            subset = np.asarray(self.column(self.sampling.pop("subset")))
            if subset.dtype != np.bool_:
                raise Refusal("subset must be True or False in each row.", field="subset")
            self.usable &= subset

    def times(self, rows: Indices) -> Floats:
        """The number of responses that each of these records stands for."""
        return np.ones(rows.size) if self.frequency is None else self.frequency[rows]

    def counter(self, groups: Factor) -> GroupCounter:
        """For the usable records. One question after another is counted with the same."""
        last = self._counter
        if not (last and last.groups is groups and np.array_equal(last.usable, self.usable)):
            last = self._counter = GroupCounter(groups, self.usable, self.frequency)
        return last

    def column(self, column: Column) -> Any:
        values: Any = column
        if isinstance(column, str) and column in self.values:
            values = np.append(self.values[column], np.nan)[self.factors[column].codes]
        elif isinstance(column, str) and self._is_declared(column):
            labels, codes = self._declared(column)
            values = np.array([*labels, None], object)[codes]
        elif isinstance(column, str):
            from estimator.files.header import find_column

            if self._data is None:
                raise Refusal(f"To give a column by its name, {column!r}, give data= too.")
            values = self._data[find_column(self._data, column)]
        if not hasattr(values, "shape"):
            array = np.asarray(values)  # Among text, NumPy would spell a missing value "nan".
            values = np.asarray(values, object) if array.dtype.kind == "U" else array
        if len(values.shape) != 1:
            raise Refusal("Give one column at a time, with an entry for each respondent.")
        if self.size not in (-1, len(values)):
            raise Refusal(f"The columns differ in length: {self.size:,} and {len(values):,}.")
        index = getattr(values, "index", None)
        if index is not None and self._index is not None and not index.equals(self._index):
            raise Refusal("Two Series have different indexes, so their rows may not match.")
        self.size, self._index = len(values), self._index if index is None else index
        return values

    def name(self, column: Column) -> str | None:
        name = getattr(self.column(column), "name", column if isinstance(column, str) else None)
        return None if name is None else str(name)

    def drop(self, rows: Marks, one: str, many: str, **subjects: Any) -> None:
        """Leave these rows out. `one` and `many` say why, after their number."""
        if count := self._count(rows):
            said = f"{count:,} {one if count == 1 else many} and left out."
            self.notes.append(Remark(said, "", **subjects))
            self.usable &= ~rows

    def drop_missing(self, rows: Marks, what: str | AnswerRef) -> None:
        """`what` is a column, or words for one that has no name."""
        named = what if isinstance(what, AnswerRef) else Remark(what)
        self.drop(rows, "row is missing {what}", "rows are missing {what}", what=named)

    def _count(self, rows: Marks) -> int:
        """The usable responses among these records."""
        return int(self.times(np.flatnonzero(rows & self.usable)).sum())

    def numbers(self, column: Column, what: str) -> Floats:
        import pandas as pd

        values, name = self.column(column), self.name(column)
        what = what if name is None else repr(name)
        plain = values.dtype.kind in "biuf"
        numbers = np.asarray((values if plain else pd.to_numeric(values, "coerce")).astype(float))
        if (odd := ~np.isfinite(numbers)).any():
            given = pd.Series(values[odd]).dropna()
            if wrong := given[given.astype(str) != ""].unique().tolist():
                raise Refusal(f"{what} must hold numbers, not {names(wrong)}.", remedy=_NAME_IT)
            self.drop_missing(odd, what if name is None else AnswerRef.parse(name))
        stray = [code for code in _stray_codes(numbers) if code not in self._not_missing]
        # A direct question has no codes: each of its numbers is an answer.
        if stray and not (isinstance(column, str) and column in self.values):
            raise Refusal(
                f"{what} holds {stray[0]:g}, far from its other numbers.",
                remedy=f"{_NAME_IT} If it is a real value, name it with {{not_missing}}.",
            )
        return numbers

    def labels(self, column: Column, ordinary: bool = True) -> tuple[Indices, Any]:
        """Each row's place among the distinct labels, or -1 where it has none; and the labels."""
        import pandas as pd

        places, found = pd.factorize(self.column(column))
        labels = np.asarray(found, object)
        if labels.size and (blank := np.flatnonzero(labels == "")).size:
            places = np.where(places == blank[0], -1, places - (places > blank[0]))
            labels = np.delete(labels, blank[0])
        if ordinary and (doubtful := [label for label in ("NA", "N/A") if label in labels]):
            said = f"{doubtful[0]!r} in {self.name(column) or 'a column'} is taken as a label."
            if (note := Remark(said, _NAME_IT)) not in self.notes:
                self.notes.append(note)
        return places, labels

    def factor(self, given: Column | Factor) -> Factor:
        """A column's labels as they come, however many there are."""
        if isinstance(given, Factor):
            return given
        if isinstance(given, str) and self._is_declared(given):
            return self.groups(given) if "," in given else self._declared(given)
        codes, labels = self.labels(given)
        return Factor(labels, codes)

    def groups(self, by: Column | None) -> Factor:
        """The groups of a column. Several, as in "site,year", give labels like "north / 1"."""
        if by is None:
            return EVERYONE
        if isinstance(by, list) and len(by) != self.size and {*map(type, by)} == {str}:
            raise Refusal(
                f"by has {len(by):,} labels for {self.size:,} rows. "
                'To cross columns, name them as in "site,year".'
            )
        crossed = isinstance(by, str) and "," in by and by not in getattr(self._data, "columns", ())
        columns: Sequence[Column] = columns_in(by) if crossed else [by]
        factors = [self._sorted_groups(column) for column in columns]
        size = math.prod(len(each.labels) for each in factors)
        if size > MOST_GROUPS:
            raise Refusal(
                f"There are {size:,} groups, over the limit of {MOST_GROUPS:,}.", field="by"
            )
        codes = np.zeros(self.size, np.intp)
        for each in factors:
            own = np.asarray(each.codes)
            codes = np.where((codes < 0) | (own < 0), -1, codes * len(each.labels) + own)
        if count := self._count(codes < 0):
            self.notes.append(f"{count:,} row{' is' if count == 1 else 's are'} in no group.")
        labels = product(*(each.labels for each in factors))
        return Factor([Crossed(*key) if key[1:] else key[0] for key in labels], codes)

    def _sorted_groups(self, column: Column) -> Factor:
        counted = self._data is None and self.frequency is not None
        if isinstance(column, str) and (counted or column in self.factors):
            return self._declared(column)
        codes, found = self.labels(column)
        labels = list(map(label_text, found))
        if not labels:
            raise Refusal("No row is in any group: the groups' column is empty.", field="by")
        if len(set(labels)) < len(labels):
            raise Refusal("The groups mix numbers with text that reads the same. Use one kind.")
        factor = Factor(labels, codes)
        return factor if len(labels) > MOST_GROUPS else factor.only(sorted(labels, key=_natural))

    def _is_declared(self, name: str) -> bool:
        return name in self.factors or bool(self._data is None and self.factors)

    def _declared(self, name: str) -> Factor:
        if name not in self.factors:
            raise Refusal(f"There is no group {name[:70]!r}. {nearest(name, self.factors)}")
        return self.factors[name]

    def settle(self) -> "Weighting":
        """Leave out the rows that the plan cannot use. No more may be dropped after this."""
        return self.weighting

    @cached_property
    def weighting(self) -> "Weighting":
        """The sampling plan. Read this only once the analysis's own columns are gathered."""
        from estimator.data.weighting import Weighting

        plan, weights = self.sampling, self._weights()
        if "trim" in plan and not plan.keys() & WEIGHTED:
            raise Refusal("There are no weights to trim.", field="trim", remedy="Give {rake} too.")
        strata, clusters = (
            self._planned(plan[key], what) if key in plan else None
            for key, what in (("strata", "a stratum"), ("clusters", "a cluster"))
        )
        margins = self._margins()
        check_margins(named_columns(plan, "post_strata", "rake"), plan.get("clusters"))
        if not self.rows.size:
            raise Refusal(" ".join(["There are no responses that can be used.", *self.notes]))
        weighting = Weighting(
            plan,
            self.rows,
            self.times(np.arange(self.size)) * self._drawn,
            weights,
            answering=self.usable | self._aside,
            strata=strata,
            clusters=clusters,
            margins=margins,
        )
        self.notes += [note for note in weighting.notes if note not in self.notes]
        return weighting

    def _margins(self) -> dict[str, tuple[Factor, Any]]:
        """What to rake to: by name, each record's label and the labels' sizes."""
        plan = self.sampling
        if ("post_strata" in plan) != ("population" in plan):
            raise Refusal("Post-stratification needs both the groups' column and their sizes.")
        if "post_strata" not in plan:
            margins = plan.get("rake", {}).items()
            return {name: (self._planned(name, repr(name)), sizes) for name, sizes in margins}
        if "rake" in plan:
            raise Refusal("Give post-strata or margins to rake to, not both.", field="rake")
        column = plan["post_strata"]
        name = column if isinstance(column, str) else "the post-strata"
        return {name: (self._planned(column, "a post-stratum"), plan["population"])}

    def _weights(self) -> Floats:
        """Each record's weight before any raking, or 0 where it has none."""
        if "weights" not in self.sampling:
            return np.ones(self.size)
        weights = self.numbers(self.sampling["weights"], "the weight")
        if np.any(weights < 0):
            raise Refusal(f"A weight cannot be negative, as {np.nanmin(weights):g} is.")
        self.drop(weights == 0, "row is of weight 0", "rows are of weight 0")
        return np.asarray(np.nan_to_num(weights / np.nanmax(weights, initial=1e-300)))

    def _planned(self, given: Column | Factor, what: str) -> Factor:
        """One of the plan's columns. A row without a label is left out, for lack of `what`."""
        factor = self.factor(given)
        self.drop_missing(np.asarray(factor.codes) < 0, what)
        return factor

    @cached_property
    def rows(self) -> Indices:
        """The usable rows. Read this last of all, after any `weighting`."""
        return np.flatnonzero(self.usable)


def _stray_codes(numbers: Floats) -> Iterator[float]:
    """Customary codes for a missing value, where they lie far from the column's other numbers."""
    least, most = np.fmin.reduce(numbers, initial=0), np.fmax.reduce(numbers, initial=0)
    if least in _CODES and not np.any((numbers < 0) & ~np.isin(numbers, _CODES)):
        yield least
    if most in _CODES and not np.any((numbers > most / 2) & (numbers < most)):
        yield most


def _natural(label: str) -> tuple[float, str]:
    """Numbers in their order, then text."""
    try:
        return float(np.nan_to_num(float(label), nan=np.inf)), label
    except ValueError:
        return np.inf, label
