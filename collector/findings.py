"""From the store to results: the one path that the command, the API and the dashboard share."""

from collector.store import Store
from estimator.collected import Results, survey_results


def findings(store: Store, id: str, *, by: str | None = None, level: float = 0.95) -> Results:
    """The estimates of a collected survey."""
    stored = store.surveys.get(id)
    return survey_results(stored.survey, store.counts.tallies(stored), by=by, level=level)
