"""From a formula and a sample to a matrix of covariates.

A formula is Python code. Never take one from somebody who may not run code on this machine.
"""

import ast
import itertools
import math
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser.algos.tokenize import tokenize
from formulaic.transforms import TRANSFORMS

from client.errors import Refusal, names, nearest
from estimator.data.factor import label_text
from estimator.data.sample import Sample
from estimator.inference.share import Floats

MOST_TERMS = 500

_QUOTED = r"`[^`]*`|'[^']*'|\"[^\"]*\""
_DOTTED = re.compile(rf"({_QUOTED})|(?<![\w.])([^\W\d]\w*(?:\.\w+)+)(?![\w.]|\s*\()")
_SQUARE = "For a square, write I(x**2) or I(x^2)."
_CURVE = re.compile(r"(?:poly|bs|cr|cc)\(.*?(?:,|df=|degree=)\s*(\d+)")


class Formula:
    """`outcome ~ covariates`, as R writes it. A column's name may hold dots.

    >>> Formula("rr.q1 ~ C(site) + I(cov.age ** 2) + np.log(`net pay`)").columns
    ['rr.q1', 'site', 'cov.age', 'net pay']
    """

    def __init__(self, text: str) -> None:
        with _explained():
            text = _DOTTED.sub(_quoted, text)
            # R's power is Python's exclusive or, which formulaic would apply inside I().
            text = re.sub(rf"({_QUOTED})|\^", lambda match: match[1] or "**", text)
            tokens = [token.token for token in tokenize(text)]
            _check_expansion(tokens)
            _check_powers(tokens)
            self._parsed = formulaic.Formula(text)
            sides = [getattr(self._parsed, side, None) for side in ("lhs", "rhs")]
            if not all(isinstance(side, formulaic.SimpleFormula) and side for side in sides):
                raise Refusal('A formula has an outcome and covariates, as in "y ~ x + z".')
            outcome, *others = _factors(self._parsed.lhs)
            if others or outcome.eval_method.value != "lookup":
                raise Refusal("The left of the formula must be the name of one column.")
            self.outcome: str = outcome.expr
            used = (name for factor in _factors(self._parsed.rhs) for name in _variables(factor))
            self.covariates = list(dict.fromkeys(used))
        if self.outcome in self.covariates:
            raise Refusal(f"{self.outcome!r} is on both sides of the formula.")
        self.columns = [self.outcome, *self.covariates]

    def gather(self, sample: Sample, without: str | None = None) -> dict[str, Any]:
        """The covariates' columns. Rows that lack one are dropped from the sample."""
        forced = (factor for factor in _factors(self._parsed.rhs) if factor.expr.startswith("C("))
        categorical = {name for factor in forced for name in _variables(factor)}
        kept = (name for name in self.covariates if name != without)
        return {name: _covariate(sample, name, name in categorical) for name in kept}

    def check_size(self, frame: pd.DataFrame) -> None:
        """Refuse, before it is built, a matrix with a column for each of very many categories."""

        def levels(factor: Any) -> int:
            if curve := _CURVE.match(factor.expr):
                return int(curve[1])
            columns = [frame[name] for name in _variables(factor)]
            forced = factor.expr.startswith("C(")
            return max((c.nunique() for c in columns if forced or c.dtype == "category"), default=1)

        sizes = {str(term): math.prod(map(levels, term.factors)) for term in self._parsed.rhs}
        if sum(sizes.values()) > MOST_TERMS:
            raise Refusal(
                f"The formula needs about {sum(sizes.values()):,} coefficients, most of them for "
                f"{max(sizes, key=sizes.__getitem__)}. The limit is {MOST_TERMS}."
            )

    def matrix(self, frame: pd.DataFrame) -> Any:
        return self._parsed.rhs.get_model_matrix(frame, output="numpy", na_action="ignore")


class Covariates:
    """The formula's matrix over the usable rows, in a basis whose columns are orthonormal.

    Fitting in that basis makes the path to the optimum the same whatever a covariate's scale or
    origin. `to_terms` takes coefficients back to the formula's own terms.
    """

    def __init__(self, formula: Formula, sample: Sample, columns: Mapping[str, Any]) -> None:
        everyone = sample.rows.size == sample.usable.size
        kept = {name: c if everyone else c[sample.rows] for name, c in columns.items()}
        for name, column in kept.items():
            if isinstance(column, pd.Categorical):
                kept[name] = column.remove_unused_categories()
                if len(kept[name].categories) < 2:
                    raise Refusal(f"{name!r} has only one category in the rows that can be used.")
        self._frame = pd.DataFrame(kept, pd.RangeIndex(sample.rows.size), copy=False)
        formula.check_size(self._frame)
        with _explained():
            built = formula.matrix(self._frame)
        self._spec, self.terms = built.model_spec, list(map(str, built.model_spec.column_names))
        if sample.rows.size <= len(self.terms):
            raise Refusal(f"{sample.rows.size} rows are too few for {len(self.terms)} terms.")
        matrix = self._finite(built)
        centred = "Intercept" in self.terms[:1]
        self._origin = matrix.mean(axis=0) * centred * (np.arange(len(self.terms)) > 0)
        matrix = matrix - self._origin
        self._turn = self._orthonormal(matrix)
        self.basis = np.asarray(self._turn.T @ matrix.T).T
        self.to_terms = self._turn.copy()
        self.to_terms[0] -= self._origin @ self._turn

    def with_values(self, values: Mapping[str, Any]) -> Floats:
        """The basis as it would be if everyone had these values."""
        frame = self._frame.copy(deep=False)
        for name, value in values.items():
            if name not in frame:
                raise Refusal(f"The formula has no covariate {name!r}. {nearest(name, frame)}")
            if frame[name].dtype == "category":
                known = frame[name].cat.categories
                if value not in known:
                    raise Refusal(f"{name!r} is never {value!r}. {nearest(str(value), known)}")
                frame[name] = pd.Categorical([value] * len(frame), known)
            else:
                with _explained():
                    frame[name] = float(value)
        with _explained():
            matrix = self._finite(self._spec.get_model_matrix(frame))
        return np.asarray((matrix - self._origin) @ self._turn)

    def _finite(self, built: Any) -> Floats:
        matrix = np.asarray(built, np.float64)
        if wrong := np.array(self.terms)[~np.isfinite(matrix).all(axis=0)].tolist():
            raise Refusal(f"{names(wrong)} is not a finite number in every row.")
        return matrix

    def _orthonormal(self, matrix: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            gram = matrix.T @ matrix / len(matrix)
        if not np.isfinite(gram).all():
            raise Refusal("A covariate is too large to square. Divide it by a constant.")
        scale = np.sqrt(np.diag(gram))
        scale[scale <= 1e-13 * np.abs(self._origin)] = np.inf
        spread, axes = np.linalg.eigh(gram / np.outer(scale, scale))
        if (flat := spread < 1e-13 * len(spread)).any():
            tied = np.array(self.terms)[np.abs(axes[:, flat]).max(axis=1) > 1e-4].tolist()
            why = "never varies" if len(tied) == 1 else "determine each other"
            raise Refusal(f"{names(tied)} {why} in the rows that can be used. Drop a term.")
        return np.asarray(axes / np.sqrt(spread) / scale[:, None])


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
    sample.drop_missing(categories.isna(), repr(name))
    return categories


def _check_expansion(tokens: list[str]) -> None:
    """formulaic multiplies out every product before its terms can be counted."""
    if "." in tokens:
        raise Refusal("Name each covariate in the formula, in place of the dot.")
    pairs = itertools.pairwise(tokens)
    powers = [float(power) for sign, power in pairs if sign == "**" and power.isdecimal()]
    work = max(powers, default=0) * math.log10(tokens.count("+") + tokens.count("*") + 1)
    if work > 5 or "*" * 10 in "".join(sign for sign in tokens if sign in ("*", "+")):
        raise Refusal(f"The formula has too many interactions. The limit is {MOST_TERMS} terms.")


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
        return [factor.expr] * (factor.eval_method.value == "lookup")
    nodes = list(ast.walk(ast.parse(re.sub(r"`[^`]*`", "np", factor.expr))))
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    used = [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]
    known = {name for name in TRANSFORMS if name[0].isupper()} | {"np", "contr", "int", "float"}
    return re.findall(r"`([^`]*)`", factor.expr) + [name for name in used if name not in known]


@contextmanager
def _explained() -> Iterator[None]:
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except Refusal:
        raise
    except (FormulaicError, DataMismatchWarning, SyntaxError, TypeError, ValueError) as error:
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        if isinstance(error, SyntaxError):
            reason = (
                "its syntax is invalid. Put backticks round a name such as `net pay`. To use a "
                "column named class, or another Python keyword, inside a function, rename it"
            )
        raise Refusal(f"The formula cannot be worked out: {reason}.") from None
