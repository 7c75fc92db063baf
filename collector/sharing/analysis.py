"""The results that a viewer may be given: the whole sample, and at most one breakdown."""

from dataclasses import replace
from typing import Any, NamedTuple

from client.errors import Refusal, nearest
from collector.findings import response_rates
from collector.screening import Screening
from collector.store import Store, StoredSurvey
from estimator.analysis.dispatch import answer
from estimator.analysis.request import Request
from estimator.data.keys import said_of
from estimator.data.suppression import Breakdown
from estimator.output.result import Result

_EXPOSED = (
    "No figures are given here for {ids}. So few people gave one of the answers that the breakdown "
    "or the weights would tell what they said to another direct question."
)


class Shareable(NamedTuple):
    """Two results from one reading of the store. `screening` has that reading's counts."""

    whole: Result
    breakdown: Result | None
    screening: Screening


def shareable(
    store: Store, stored: StoredSurvey, by: str | None = None, *, weighted: bool = True
) -> Shareable:
    """Without whatever combines several direct answers. Refused where weights could single out."""
    survey, plan = stored.survey, stored.settings.sampling if weighted else None
    if by is not None and by not in stored.shareable_labels:
        raise Refusal(
            f"Shared results can be split by one group or direct question, not by {by[:70]!r}. "
            + nearest(by, stored.shareable_labels),
            field="by",
        )
    screening = Screening(store, stored, whole=True)
    responses = screening.responses(planned=weighted)
    combined = [q.id for q in survey.reported if survey.combines_direct(q)]
    if not (kept := [each for each in responses.answers if each.name not in combined]):
        raise Refusal("Every question combines several direct answers, so none can be shared.")
    responses = replace(responses, answers=kept)
    if plan and plan.names:
        _check_weighting_cells(Breakdown.of(responses.with_plan(), by), plan.names)
    notes = response_rates(store, [stored])
    notes += said_of(combined, "Shared results leave out what combines direct answers: {ids}.")

    def finished(by: str | None) -> Result:
        result = answer(replace(responses, for_viewers=True), Request(by=by))
        screening.qualify(result)
        result.warnings += said_of(Breakdown.of(responses, by).exposed, _EXPOSED)
        result.notes += notes
        if plan:
            return result.with_rows({k: _rounded(v) for k, v in row.items()} for row in result.rows)
        return result

    return Shareable(finished(None), finished(by) if by else None, screening)


def _check_weighting_cells(breakdown: Breakdown, columns: list[str]) -> None:
    """Responses with a weight, stratum or cluster of their own can be told from the rest."""
    sample, least = breakdown.responses.sample, breakdown.responses.min_group
    planned = [sample.factor(name).codes for name in columns]
    tables = {id(table): table for table in map(breakdown.table, breakdown.responses.answers)}
    for cells in (table.cells.codes for table in tables.values()):
        if breakdown.sets_apart(sample.usable if cells is None else cells >= 0, cells, *planned):
            [problem] = said_of(
                columns,
                f"The sampling plan rests on {{ids}}, which sets apart fewer than {least:,} "
                "responses of some row. Weighted figures could give their answers away.",
            )
            raise Refusal(problem, remedy="To share without the sampling plan, use {unweighted}.")


def _rounded(value: Any) -> Any:
    """The last bits of a weighted sum depend on its order, and so on the suppressed labels."""
    return float(f"{value:.10g}") if isinstance(value, float) else value
