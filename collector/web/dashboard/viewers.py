"""The Viewers tab: previewing and sharing a survey's results, and the viewers' sign-in links."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

from flask import request
from werkzeug import Response

from client.errors import Refusal
from collector.sharing import results as sharing
from collector.sharing.links import sign_in_links
from collector.sharing.page import SharedPage, shared_waves
from collector.store.tokens import Label
from collector.web.dashboard.frame import blueprint, form_seed, go, refused
from collector.web.dashboard.surveys import survey_page
from collector.web.http import base_url, current_store
from collector.web.researcher.access import current_token, needs
from collector.web.researcher.viewing import chosen_label
from estimator.output.rows import to_csv

_CONTROLS = {"unweighted": "“Leave out the sampling plan”"}


@blueprint.get("/surveys/<id>/viewers")
@needs("writing")
def viewers(id: str, status: int = 200, error: str | None = None) -> Response:
    store, options, shown = current_store(), _options(), None
    stored = store.surveys.get(id)
    share, shared = store.shares.find(stored), sharing.stored_results(store, stored)
    try:
        if shared is None and stored.status == "closed":
            shared = sharing.preview(store, stored, **options)
    except Refusal as refusal:
        status, error = refused(refusal, _CONTROLS.get)
    if shared:
        label = chosen_label(shared)
        waves = shared_waves(store, stored, shared, current_token().covers)
        shown = SharedPage(shared, label and label.by, label, waves)
    return survey_page(
        "viewers",
        stored,
        status,
        error=error,
        options=options,
        breakdowns=list(stored.shareable_labels),
        share=share,
        shown=shown,
    )


@blueprint.post("/surveys/<id>/viewers")
def share_results(id: str) -> Response:
    try:
        shared = sharing.share(current_store(), id, **_options())
    except Refusal as refusal:
        return viewers(id, *refused(refusal, _CONTROLS.get))
    if "links" in request.form and current_token().role == "owner":
        return _links_page(shared, [*shared.labels, None])
    return go("viewers", id=id, done="shared")


@blueprint.post("/surveys/<id>/viewers/withdraw")
def withdraw_results(id: str) -> Response:
    sharing.withdraw(current_store(), id)
    return go("viewers", id=id, done="withdrawn")


@blueprint.post("/tokens/for-viewers")
def viewer_links() -> Response:
    """Only an owner makes tokens, so the survey is in the form and not in the path."""
    store, id, whom = current_store(), request.form["survey"], request.form["for"]
    shared = sharing.stored_results(store, store.surveys.get(id))
    if shared is None:
        raise Refusal("Share the survey's results first.")
    offered: dict[str, Sequence[Label | None]] = {"each": shared.labels, "all": [None]}
    offered |= {str(label): [label] for label in shared.labels}
    return _links_page(shared, offered.get(whom, []))


def _links_page(shared: sharing.SharedResults, labels: Sequence[Label | None]) -> Response:
    store, id = current_store(), shared.survey.id
    links = sign_in_links(store, shared, base_url(), labels, form_seed())
    csv = b64encode(to_csv(links, ("for", "link")).encode()).decode()
    return survey_page("viewer_links", store.surveys.get(id), links=links, csv=csv)


def _options() -> dict[str, Any]:
    return {"by": request.values.get("by") or None, "unweighted": "unweighted" in request.values}
