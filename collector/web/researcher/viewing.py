"""What a viewer gets in place of an analysis: the shared results that their token covers."""

import msgspec
from flask import request
from werkzeug.exceptions import Forbidden

from collector.findings import StoredRequest
from collector.sharing.page import SharedPage, shared_waves
from collector.sharing.results import SharedResults, stored_results
from collector.store import NotFound, StoredSurvey
from collector.store.tokens import Label
from collector.web.http import current_store
from collector.web.researcher.access import NOT_FOR_VIEWERS, current_token
from collector.web.researcher.inputs import MODEL_OPTIONS, query
from estimator.output.result import Result


def is_viewer() -> bool:
    return current_token().role == "viewer"


def viewer_result(id: str) -> Result:
    _, shared, by = _requested(id)
    return shared.result(by, current_token().label)


def viewer_page(id: str) -> SharedPage:
    """A token with a label always gets that label's page. Others choose in the query."""
    (stored, shared, by), token = _requested(id), current_token()
    label = token.label or chosen_label(shared)
    waves = shared_waves(current_store(), stored, shared, token.covers)
    return SharedPage(shared, shared.by if label in shared.labels else by, label, waves)


def chosen_label(shared: SharedResults) -> Label | None:
    return next((each for each in shared.labels if each.value == request.args.get("label")), None)


def _requested(id: str) -> tuple[StoredSurvey, SharedResults, str | None]:
    """The survey, its shared results, and the breakdown that the query asks for."""
    store, label, asked = current_store(), current_token().label, query(StoredRequest)
    try:
        stored = store.surveys.get(id)
    except NotFound:  # The name of a series or an experiment asks for an analysis of several.
        raise Forbidden(f"There is no shared survey {id[:70]!r}. {NOT_FOR_VIEWERS}") from None
    if (shared := stored_results(store, stored, withdrawn=False)) is None:
        raise Forbidden(
            f"No results of {id!r} are shared at present. Whoever runs the survey can share them "
            f"once it is closed. {NOT_FOR_VIEWERS}"
        )
    by = shared.by if label is None or label in shared.labels else None
    plain = msgspec.structs.replace(asked, by=None) == StoredRequest()
    if not plain or asked.by not in (None, by) or MODEL_OPTIONS.keys() & request.args.keys():
        offered = f"for everyone and by {by!r}" if by else "for everyone"
        raise Forbidden(f"This token has the shared results {offered}. {NOT_FOR_VIEWERS}")
    return stored, shared, asked.by
