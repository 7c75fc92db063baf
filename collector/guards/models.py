"""Keeping back a model's figures that rest on too few reports, or give away a hidden row.

A model may have a direction in which only some reports' predictions move: a category's term does
that, and so does each cell of a saturated model. Along it the fit is those reports' own figure. If
they are too few, or a row that breakdowns hide, whatever moves with that direction gets no figure.

The other figures still depend a little on every report. That is enough for someone who could export
them all. A restricted reader gets only models that follow from rows which breakdowns show.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from collector.guards.breakdowns import REVEALING, TOO_FEW, Hidden
from collector.guards.screening import Busy, Screening
from collector.guards.withholding import mark
from estimator.data.factor import Indices, crossed
from estimator.data.responses import Responses
from estimator.data.sample import Sample
from estimator.inference.share import Floats
from estimator.output.result import Result
from estimator.regression.fitted import Fitted
from estimator.regression.formula import Formula
from estimator.regression.logistic import trouble


class ModelGuard:
    def __init__(self, screening: Screening, choice: Busy, formula: Formula) -> None:
        self._screening, self._choice, self._least = screening, choice, screening.least
        self._answers = formula.answers

    def hidden(self, *names: str) -> Hidden:
        """In the breakdown by these names, of everyone or of those who were asked the outcome."""
        return self._screening.hidden_for(self._choice, self._answers, names)

    @property
    def _explanation(self) -> str:
        return (
            f"Too few reports: no figure is given that rests on fewer than {self._least:,} "
            "(min_group), or from which one that does could be worked out."
        )

    def hides_any(self, formula: Formula, responses: Responses) -> bool:
        """Whether the breakdown by all the model's covariates, and its clusters, hides a row."""
        if not set(formula.ordinary) <= set(responses.sample.factors):
            responses = responses.whole()
        return any(self._reasons(responses.sample.copy(), formula.ordinary))

    def withhold(self, fit: Fitted, view: Result, settings: Sequence[Mapping[str, Any]]) -> Result:
        """A view of the fit, less what it must not show. Predictions come with their `settings`."""
        covariates, secrets = fit.model.covariates, list(self._secrets(fit))
        terms = zip(covariates.terms, covariates.to_terms, strict=True)
        lost = {term: why for term, row in terms if (why := _why_lost(row[None], secrets))}
        if settings:
            reasons = [_why_lost(covariates.with_values(each), secrets) for each in settings]
            reasons = [reason and REVEALING for reason in reasons]
        elif "term" in view.rows[0]:
            reasons = [lost.get(row["term"]) for row in view.rows]
        else:
            hidden = self.hidden(str(fit.model.formula.cluster))
            reasons = [hidden.get(row["group"]) for row in view.rows]
        # That a hidden term has no finite estimate would say what its reports were.
        warnings = [each for each in view.warnings if each not in trouble(fit.boundary)]
        warnings += trouble(tuple(term for term in fit.boundary if term not in lost))
        if any(reasons):
            warnings.insert(0, self._explanation)
            for row, reason in zip(view.rows, reasons, strict=True):
                mark(row, reason)
        said: Any = {key: getattr(view, key) for key in ("notes", "level", "intervals", "plotting")}
        return Result(rows=view.rows, warnings=warnings, **said)

    def _secrets(self, fit: Fitted) -> Iterator[tuple[Floats, str]]:
        """Directions of the covariates' basis that move hidden reports alone, and the reasons."""
        covariates, formula = fit.model.covariates, fit.model.formula
        weighted = covariates.basis.T * covariates.times
        crossings = {
            names
            for term in formula.crossings
            for size in range(len(term))
            for names in combinations(term, size + 1)
        }
        for names in filter(None, {*crossings, tuple(formula.covariates)}):
            codes, _ = _cells(fit.model.sample, names)
            sums = np.transpose([np.bincount(codes, column) for column in weighted])
            fitted = np.sum(sums**2, axis=1) / covariates.n / np.bincount(codes, covariates.times)
            # Deciding on a crossed breakdown is slow, and an additive model fits none of its rows.
            if exact := np.flatnonzero(fitted > 1 - 1e-9).tolist():
                reasons = self._reasons(fit.model.sample, names)
                yield from ((sums[cell], reason) for cell in exact if (reason := reasons[cell]))
        # A number that is the same in all but a few reports has that value in most of the first.
        matrix, first = covariates.matrix, slice(2 * self._least)
        times = np.minimum(covariates.times[first], self._least).astype(np.intp)
        departures = matrix - np.median(np.repeat(matrix[first], times, axis=0), axis=0)
        for column, count in zip(departures.T, covariates.times @ (departures != 0), strict=True):
            if 0 < count < self._least:
                yield weighted @ column, TOO_FEW

    def _reasons(self, sample: Sample, names: Sequence[str]) -> list[str | None]:
        """Any reason to hide each row of the breakdown by these names."""
        (codes, examples), hidden, reasons = _cells(sample, names), self.hidden(*names), []
        factors = [sample.factors[name] for name in names]
        sizes = np.bincount(codes, sample.times(sample.rows))
        for record, size in zip(sample.rows[examples], sizes, strict=True):
            label = " / ".join(str(labels[np.asarray(own)[record]]) for labels, own in factors)
            reasons.append(TOO_FEW if size < self._least else hidden.get(label))
        return reasons


def _cells(sample: Sample, names: Sequence[str]) -> tuple[Indices, Indices]:
    """Each usable record's row in the breakdown by these names, and one such record of each row."""
    codes = (np.asarray(sample.factors[name].codes)[sample.rows] for name in names)
    return crossed(np.zeros(sample.rows.size, np.intp), *codes)


def _why_lost(contrasts: Floats, secrets: Sequence[tuple[Floats, str]]) -> str | None:
    """Why these contrasts of the coefficients cannot all be shown, if they cannot."""
    sizes = np.linalg.norm(contrasts, axis=1)
    reasons = {
        reason
        for direction, reason in secrets
        if np.any(np.abs(contrasts @ direction) > 1e-7 * sizes * np.linalg.norm(direction))
    }
    return TOO_FEW if TOO_FEW in reasons else next(iter(reasons), None)
