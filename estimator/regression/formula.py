"""A model's outcome and terms, and the columns that they need.

A formula is Python code. Never take one from somebody who may not run code on this machine.
"""

import ast
import itertools
import math
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial
from typing import Any, NamedTuple, Self

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Factor, Operator, Term
from formulaic.transforms import TRANSFORMS

from client.errors import Refusal, nearest
from client.survey import Survey
from estimator.data.factor import label_text
from estimator.data.keys import AnswerRef
from estimator.data.sample import Sample

MOST_TERMS = 500
MOST_CHARACTERS = 20_000
_MOST_PRODUCTS = 20_000  # Of terms, before duplicates are dropped: (a + b + c)**2 takes nine.

_QUOTED = r"`[^`]*`|'[^']*'|\"[^\"]*\""
_DOTTED = re.compile(rf"({_QUOTED})|(?<![\w.])([^\W\d]\w*(?:\.\w+)+)(?![\w.]|\s*\()")
_NAME = r"`[^`]+`|[\w.-]+"
_ANY_OF = re.compile(rf"\s*any_of\(\s*((?:{_NAME})(?:\s*,\s*(?:{_NAME}))*)\s*\)\s*~")
_RANDOM = re.compile(rf"{_QUOTED}|([~+])\s*\(\s*1\s*\|\s*({_NAME})\s*\)(?=\s*(?:[+-]|$))")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_ONE = Term([Factor("1", eval_method="literal")])
_SQUARE = "For a square, write I(x**2) or I(x^2)."
_CURVE = re.compile(r"(?:poly|bs|cr|cc)\(.*?(?:,|df=|degree=)\s*(\d+)")


class Effect(NamedTuple):
    """A term as it was written: its factors, the covariates in them, and its matrix's columns."""

    label: str
    factors: frozenset[str]
    names: frozenset[str]
    columns: list[int]


class Formula:
    """`outcome ~ covariates`, as R writes it. A column's name may hold dots.

    `answers` are the outcome's names: one, or those in `any_of(a, b)`. `cluster` is the column of
    a random intercept, `(1 | cluster)`. A label with fewer than `min_group` responses is not made
    the reference.
    `protected` are the covariates that are themselves protected answers.

    >>> Formula("rr.q1 ~ C(site) + I(cov.age ** 2) + np.log(`net pay`) + (1 | town)").columns
    ['rr.q1', 'site', 'cov.age', 'net pay', 'town']
    """

    def __init__(self, text: str) -> None:
        if len(text) > MOST_CHARACTERS:
            raise Refusal(
                f"The formula is too long. The limit is {MOST_TERMS} terms, in "
                f"{MOST_CHARACTERS:,} characters."
            )
        text, cluster = _without_intercept(text)
        if any_of := _ANY_OF.match(text):
            text = f"outcome ~ {text[any_of.end() :]}"
        with explained():
            text = _DOTTED.sub(_quoted, text)
            # R's power is Python's exclusive or, which formulaic would apply inside I().
            text = re.sub(rf"({_QUOTED})|\^", lambda match: match[1] or "**", text)
            tokens = [token.token for token in tokenize(text)]
            if "." in tokens:
                raise Refusal("Name each covariate in the formula, in place of the dot.")
            _check_powers(tokens)
            parser = DefaultFormulaParser(operator_resolver=_LimitedOperators())
            parsed = formulaic.Formula(text, _parser=parser)
            sides = [getattr(parsed, side, None) for side in ("lhs", "rhs")]
            if not all(isinstance(side, formulaic.SimpleFormula) and side for side in sides):
                raise Refusal('A formula has an outcome and covariates, as in "y ~ x + z".')
            outcome, *others = _factors(parsed.lhs)
            if others or outcome.eval_method.value != "lookup":
                raise Refusal("The left of a formula is the name of one column, or any_of(a, b).")
            answers = re.findall(_NAME, any_of[1]) if any_of else [outcome.expr]
            self._set([name.strip("`") for name in answers], bool(any_of), parsed.rhs, cluster)

    @classmethod
    def of(
        cls, answers: Sequence[str], terms: Sequence[Sequence[str]], cluster: str | None = None
    ) -> Self:
        """From names alone, none of which is parsed or run. A term of several is their interaction.

        >>> str(Formula.of(["stole", "lied"], [["sex"], ["sex", "site"]], "town"))
        'any_of(stole, lied) ~ sex + sex:site + (1|town)'
        """
        built = {
            frozenset(term): Term([Factor(name, eval_method="lookup") for name in term])
            for term in terms
        }
        formula = cls.__new__(cls)
        right = formulaic.SimpleFormula([_ONE, *built.values()])
        formula._set(answers, len(answers) > 1, right, cluster)
        return formula

    def _set(self, answers: Sequence[str], any_of: bool, right: Any, cluster: str | None) -> None:
        self.answers, self.any_of, self._right, self.cluster = answers, any_of, right, cluster
        self.min_group = 0
        self.protected: Sequence[str] = ()
        self.outcome = f"any_of({', '.join(answers)})" if any_of else answers[0]
        self.crossings = [[n for f in term.factors for n in _variables(f)] for term in right]
        self.covariates = list(dict.fromkeys(itertools.chain(*self.crossings)))
        forced = (factor for factor in _factors(right) if factor.expr.startswith("C("))
        self.categorical = {name for factor in forced for name in _variables(factor)}
        self.ordinary = list(dict.fromkeys(filter(None, [*self.covariates, cluster])))
        self.columns = [*answers, *self.ordinary]
        if both := [name for name in answers if name in self.ordinary]:
            raise Refusal(f"{both[0]!r} is on both sides of the formula.")

    def __str__(self) -> str:
        terms = [str(term) for term in self._right]
        terms = (terms[1:] or terms) if terms[0] == "1" else ["0", *terms]
        if self.cluster:
            terms.append(f"(1|{self.cluster})")
        return f"{self.outcome} ~ {' + '.join(terms)}"

    def protecting(self, names: Collection[str]) -> Self:
        """The same formula, in which these covariates are protected answers."""
        for name in names:
            if name not in self.covariates:
                problem = f"The formula has no covariate {name!r}."
                raise Refusal(f"{problem} {nearest(name, self.covariates)}")
        other = copy(self)
        other.protected = [name for name in self.covariates if name in {*names, *self.protected}]
        other.ordinary = [n for n in self.ordinary if n not in other.protected or n == self.cluster]
        return other

    @property
    def unprotected(self) -> Self:
        """With an intercept, and without the terms that hold a protected answer."""
        terms = zip(self._right, self.crossings, strict=True)
        kept = [term for term, names in terms if names and not {*names} & {*self.protected}]
        other = copy(self)
        other._set(self.answers, self.any_of, formulaic.SimpleFormula([_ONE, *kept]), None)
        return other

    @staticmethod
    def effects(spec: Any) -> list[Effect]:
        """Those of a matrix that formulaic built, with each before its interactions."""
        return [
            Effect(
                str(term),
                frozenset(factor.expr for factor in term.factors),
                frozenset(name for factor in term.factors for name in _variables(factor)),
                list(columns),
            )
            for term, columns in spec.term_indices.items()
            if columns
        ]

    @property
    def computes(self) -> bool:
        """Whether it has a function, such as center(x), that may look at every response's value."""
        code = (f.expr for f in _factors(self._right) if f.eval_method.value == "python")
        return not all(re.fullmatch(rf"C\((?:{_NAME})\)", each) for each in code)

    def gather(self, sample: Sample, survey: Survey | None) -> dict[str, Any]:
        """The ordinary covariates' columns. Rows that lack one are dropped from the sample."""
        kept = (name for name in self.covariates if name not in self.protected)
        columns = {name: _covariate(sample, name, name in self.categorical) for name in kept}
        for name, column in columns.items():
            if isinstance(column, pd.Categorical):
                order = _in_order(list(column.categories), name, survey)
                rows = np.flatnonzero(sample.usable)
                sizes = np.bincount(column.codes[rows], sample.times(rows), len(order))
                order.sort(key=set(column.categories[sizes < self.min_group]).__contains__)
                columns[name] = column.reorder_categories(order)
            if survey and name not in self.categorical and _is_numbered_group(name, survey):
                sample.notes.append(_numbered_group_note(name, column))
        return columns

    def check_size(self, frame: pd.DataFrame) -> None:
        """Refuse, before it is built, a matrix with a column for each of very many categories."""

        def levels(factor: Any) -> int:
            if curve := _CURVE.match(factor.expr):
                return int(curve[1])
            columns = [frame[name] for name in _variables(factor)]
            forced = factor.expr.startswith("C(")
            return max((c.nunique() for c in columns if forced or c.dtype == "category"), default=1)

        sizes = {str(term): math.prod(map(levels, term.factors)) for term in self._right}
        if sum(sizes.values()) > MOST_TERMS:
            raise Refusal(
                f"The formula needs about {sum(sizes.values()):,} coefficients, most of them for "
                f"{max(sizes, key=sizes.__getitem__)}. The limit is {MOST_TERMS}."
            )

    def matrix(self, frame: pd.DataFrame) -> Any:
        return self._right.get_model_matrix(frame, output="numpy", na_action="ignore")


def _covariate(sample: Sample, name: str, categorical: bool) -> Any:
    """Numbers, or categories. Numbers with stray words among them are categories only in C()."""
    values = pd.Series(sample.column(name), copy=False)
    if values.dtype.kind in "mM":
        raise Refusal(f"{name!r} holds dates or durations. Turn them into numbers first.")
    if values.dtype.kind in "biuf":
        return sample.numbers(name, name)
    categories = values.array
    if values.dtype != "category":
        indices, labels = sample.labels(name)
        if not categorical and any(isinstance(label, int | float) for label in labels):
            return sample.numbers(name, name)
        texts, renumbered = np.unique(list(map(label_text, labels)), return_inverse=True)
        categories = pd.Categorical.from_codes(np.append(renumbered, -1)[indices], texts)
    sample.drop_missing(categories.isna(), AnswerRef.parse(name))
    return categories


def _in_order(labels: list[Any], name: str, survey: Survey | None) -> list[Any]:
    """The first is the reference: a direct choice's first option, or a group's lowest number."""
    if survey is None:
        return labels
    order = next((q.cells for q in survey.direct if q.id == name and q.type == "choice"), ())
    if _is_numbered_group(name, survey):
        order = tuple(sorted(survey.groups[name], key=float))
    return sorted(labels, key=order.index) if set(labels) <= set(order) else labels


def _is_numbered_group(name: str, survey: Survey) -> bool:
    labels = survey.groups.get(name)
    return labels is not None and all(_NUMBER.fullmatch(label) for label in labels)


def _numbered_group_note(name: str, column: Any) -> str:
    """A file does not say that numbers are labels, so the same formula can mean either."""
    if isinstance(column, pd.Categorical):
        return f"{name!r} is a group, so its numbers are taken as categories, with no slope."
    return (
        f"{name!r} is taken as a number, with one slope. In the collected survey it is a group, "
        f"and C({name}) makes the same categories of it."
    )


def _without_intercept(text: str) -> tuple[str, str | None]:
    """The formula less its random intercept, and that intercept's column."""
    found = [match for match in _RANDOM.finditer(text) if match[1]]
    if found:
        rest = "~ 1" if found[0][1] == "~" else ""
        text = text[: found[0].start()] + rest + text[found[0].end() :]
    if re.search(r"[~+]\s*\([^()]*\|", re.sub(_QUOTED, "", text)):
        raise Refusal("A formula can add one random intercept, as in y ~ x + (1|village).")
    return text, found[0][2].strip("`") if found else None


class _LimitedOperators(DefaultOperatorResolver):  # type: ignore[misc]
    """formulaic's operators, which refuse an expansion that is too large before they make it."""

    _products = 0

    @property
    def operators(self) -> list[Operator]:
        operators: list[Operator] = super().operators
        for operator in operators:
            if not operator.structural:
                operator.to_terms = partial(self._expand, operator.symbol, operator.to_terms)
        return operators

    def _expand(self, symbol: str, expand: Callable[..., Any], *sides: Any, **given: Any) -> Any:
        if symbol == "**":
            powers = [int(str(term)) for term in sides[1] if str(term).isdecimal()]
            self._products += max(len(sides[0]), 2) ** min(max(powers, default=0), 64)
        elif symbol in ("*", ":"):
            self._products += math.prod(map(len, sides))
        if self._products > _MOST_PRODUCTS or len(terms := expand(*sides, **given)) > MOST_TERMS:
            raise Refusal(f"The formula expands to too many terms. The limit is {MOST_TERMS}.")
        return terms


def _check_powers(tokens: list[str]) -> None:
    """Outside I(), a power or a product crosses terms, and a term crossed with itself is itself."""
    bare = [token for token in tokens if token not in ("(", ")")]
    for left, sign, right in zip(bare, bare[1:], bare[2:], strict=False):
        if sign in ("*", ":") and left == right:
            raise Refusal(f"In a formula, {left}{sign}{left} is {left} alone. {_SQUARE}")
    for at, token in enumerate(tokens):
        if token == "**":
            before = tokens[:at][::-1]
            depths = itertools.accumulate((each == ")") - (each == "(") for each in before)
            base = before[: 1 + len(list(itertools.takewhile(bool, depths)))]
            if not {"+", "*", "/"}.intersection(base):
                alone = "".join(reversed(base))
                raise Refusal(f"In a formula, a power of {alone} is {alone} alone. {_SQUARE}")


def _quoted(match: re.Match[str]) -> str:
    return match[0] if match[1] or match[2].split(".")[0] in ("np", "contr") else f"`{match[2]}`"


def _factors(side: Any) -> list[Any]:
    return [factor for term in side for factor in term.factors]


def _variables(factor: Any) -> list[str]:
    """The columns in a factor. formulaic's own list cuts names at a dot, and misses splines'."""
    if factor.eval_method.value != "python":
        return [factor.expr] if factor.eval_method.value == "lookup" else []
    nodes = list(ast.walk(ast.parse(re.sub(r"`[^`]*`", "np", factor.expr))))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    used = [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]
    known = {name for name in TRANSFORMS if name[0].isupper()} | {"np", "contr", "int", "float"}
    return re.findall(r"`([^`]*)`", factor.expr) + [name for name in used if name not in known]


@contextmanager
def explained() -> Iterator[None]:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except Refusal:
        raise
    except RecursionError:
        raise Refusal("The formula is nested too deeply, or has too many terms.") from None
    except (FormulaicError, DataMismatchWarning, SyntaxError, TypeError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        if isinstance(error, SyntaxError):
            reason = (
                "its syntax is invalid. Put backticks round a name such as `net pay`. To use a "
                "column named class, or another Python keyword, inside a function, rename it"
            )
        raise Refusal(f"The formula cannot be worked out: {reason}.") from None
