"""From a formula and a sample to a matrix of covariates."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from client.errors import Refusal, names, nearest
from estimator.data.factor import label_text
from estimator.data.keys import Contrast, PerUnit
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.regression.formula import Effect, Formula, explained

Setting = Mapping[str, Any]
"""A value for each of some covariates: one for everyone, or an array with each record's."""
Comparison = tuple[str | None, str, Setting, Setting]
"""A covariate, the name of a comparison, and the two settings that it compares."""

MOST_POINTS = 12  # A number with no more values than this is predicted at each of them.


class Covariates:
    """The formula's matrix over the usable records, in a basis that is orthonormal over responses.

    Fitting in that basis makes the path to the optimum the same whatever a covariate's scale or
    origin. `to_terms` takes coefficients back to the formula's own terms.
    """

    def __init__(self, formula: Formula, sample: Sample, columns: Mapping[str, Any]) -> None:
        everyone = sample.rows.size == sample.usable.size
        kept = {name: c if everyone else c[sample.rows] for name, c in columns.items()}
        for name, column in kept.items():
            if isinstance(column, pd.Categorical):
                kept[name] = column.remove_unused_categories().rename_categories(_shielded)
                if len(kept[name].categories) < 2:
                    raise Refusal(f"{name!r} has only one category in the rows that can be used.")
        self._frame = pd.DataFrame(kept, pd.RangeIndex(sample.rows.size), copy=False)
        formula.check_size(self._frame)
        with explained():
            built = formula.matrix(self._frame)
        self._formula = formula
        self._spec, self.terms = built.model_spec, list(map(str, built.model_spec.column_names))
        self.times = sample.times(sample.rows)
        self.n = round(self.times.sum())
        if self.n <= len(self.terms):
            raise Refusal(f"{self.n} rows are too few for {len(self.terms)} terms.")
        matrix = self._finite(built)
        centred = "Intercept" in self.terms[:1]
        self._origin = self.times @ matrix / self.n * centred * (np.arange(len(self.terms)) > 0)
        matrix = matrix - self._origin
        self._turn = self._orthonormal(matrix)
        self.basis = np.asarray(self._turn.T @ matrix.T).T
        self.to_terms = self._turn.copy()
        self.to_terms[0] -= self._origin @ self._turn

    @property
    def matrix(self) -> Floats:
        """In the formula's own terms."""
        return self._finite(self._spec.get_model_matrix(self._frame))

    @property
    def centred_columns(self) -> Floats:
        """Each column of `matrix`, less its mean if there is an intercept, in the basis."""
        return np.asarray(np.linalg.inv(self._turn))

    @cached_property
    def mean(self) -> Floats:
        """The mean row of the basis."""
        return np.asarray(self.times @ self.basis / self.n)

    @cached_property
    def effects(self) -> list[Effect]:
        return Formula.effects(self._spec)

    @property
    def categories(self) -> list[Setting]:
        """A setting for each label of each covariate, and for each point of a short scale."""
        return [{name: each} for name in self._frame for each in self._levels(name)]

    @property
    def comparisons(self) -> Iterator[Comparison]:
        """Each label against its covariate's first, and each number against itself plus 1."""
        for name, column in self._frame.items():
            levels = self._levels(name)
            if column.dtype == "category" or name in self._formula.categorical or len(levels) == 2:
                first, *others = levels
                yield from ((name, Contrast(x, first), {name: x}, {name: first}) for x in others)
            else:
                yield name, PerUnit("unit"), {name: column.to_numpy() + 1}, {}

    def count(self, setting: Setting) -> int:
        """The responses that have those of the setting's values that are labels or points."""
        matching = np.ones(len(self._frame), np.bool_)
        for name, value in setting.items():
            if name in self._formula.ordinary and np.isscalar(value) and self._levels(name):
                matching &= self._frame[name] == self._value(name, value)
        return int(self.times[np.asarray(matching)].sum())

    def _levels(self, name: str) -> list[str]:
        column = self._frame[name]
        if name in self._formula.protected:
            return ["no", "yes"]
        if column.dtype == "category":
            return list(column.cat.categories)
        few = len(points := column.unique()) <= MOST_POINTS or name in self._formula.categorical
        return list(map(label_text, sorted(points.tolist()))) if few else []

    def _value(self, name: str, value: Any) -> Any:
        """A setting's value as the frame holds it."""
        if name not in self._frame:
            raise Refusal(f"The formula has no covariate {name!r}. {nearest(name, self._frame)}")
        if self._frame[name].dtype != "category":
            if name in self._formula.protected and isinstance(value, str):
                value = {"yes": 1, "no": 0}.get(value, value)
            with explained():
                return value if isinstance(value, np.ndarray) else float(value)
        if (label := _shielded(value)) not in (known := self._frame[name].cat.categories):
            raise Refusal(f"{name!r} is never {value!r}. {nearest(str(value), known)}")
        return label

    def with_values(self, values: Setting) -> Floats:
        """The basis as it would be if everyone had these values."""
        if not values:
            return self.basis
        frame = self._frame.copy(deep=False)
        for name, value in values.items():
            frame[name] = pd.Series(self._value(name, value), frame.index, frame[name].dtype)
        if not self._formula.computes:
            return self._in_basis(frame)
        # The real rows go along, to show up a term whose meaning depends on the other rows.
        real, changed = np.split(
            self._in_basis(pd.concat([self._frame, frame], ignore_index=True)), 2
        )
        if not np.allclose(real, self.basis, atol=1e-6):
            raise Refusal(
                "A term is worked out from a whole column, as in x - x.mean(), so new values would "
                "change its meaning. Use center(x) or scale(x), or write the number itself."
            )
        return changed

    def _in_basis(self, frame: pd.DataFrame) -> Floats:
        with explained():
            matrix = self._finite(self._spec.get_model_matrix(frame))
        return np.asarray((matrix - self._origin) @ self._turn)

    def _finite(self, built: Any) -> Floats:
        matrix = np.asarray(built, np.float64)
        if wrong := np.array(self.terms)[~np.isfinite(matrix).all(axis=0)].tolist():
            raise Refusal(f"{names(wrong)} is not a finite number in every row.")
        return matrix

    def _orthonormal(self, matrix: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            gram = (matrix.T * self.times) @ matrix / self.n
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


def _shielded(label: Any) -> Any:
    """formulaic silently drops the column of a label that starts with two underscores."""
    return f" {label}" if isinstance(label, str) and label.startswith("__") else label
