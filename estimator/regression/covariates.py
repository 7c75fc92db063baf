"""From a formula and a sample to a matrix of covariates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from client.errors import Refusal, names, nearest
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.regression.formula import Formula, explained


class Covariates:
    """The formula's matrix over the usable records, in a basis that is orthonormal over reports.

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
        self._computes = formula.computes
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
    def categories(self) -> list[dict[str, str]]:
        """A setting for each label of each covariate that has labels."""
        labelled = self._frame.select_dtypes("category").items()
        return [{name: each} for name, column in labelled for each in column.cat.categories]

    def unreplicated(self, sample: Sample, contrasts: Floats) -> Any:
        """Which contrasts of the coefficients rest on one cluster, or on one report, alone."""
        scaled = self.basis
        if sample.frequency is not None:
            scaled = scaled * np.sqrt(self.times / self.times.mean())[:, None]
        return sample.weighting.unreplicated(scaled, contrasts)

    def with_values(self, values: Mapping[str, Any]) -> Floats:
        """The basis as it would be if everyone had these values."""
        if not values:
            return self.basis
        frame = self._frame.copy(deep=False)
        for name, value in values.items():
            if name not in frame:
                raise Refusal(f"The formula has no covariate {name!r}. {nearest(name, frame)}")
            if frame[name].dtype == "category":
                known = frame[name].cat.categories
                if (label := _shielded(value)) not in known:
                    raise Refusal(f"{name!r} is never {value!r}. {nearest(str(value), known)}")
                frame[name] = pd.Categorical([label] * len(frame), known)
            else:
                with explained():
                    frame[name] = float(value)
        if not self._computes:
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
