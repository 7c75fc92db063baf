"""A regression on a survey's responses, whose outcome and terms are ticked in lists."""

from itertools import combinations

from flask import g, request
from werkzeug import Response

from client.errors import Refusal
from collector.findings import needs_anytime
from collector.models import ModelRequest, covariates, outcomes, protected_terms
from collector.report.plots import sections
from collector.web.dashboard import wording
from collector.web.dashboard.frame import blueprint, refused
from collector.web.dashboard.surveys import survey_page
from collector.web.http import current_store
from collector.web.researcher.inputs import query
from collector.web.researcher.models import fitted
from estimator.output.result import Result
from estimator.output.wording import Wording

_VIEWS = {
    "coefficients": "Coefficients",
    "odds_ratios": "Odds ratios",
    "differences": "Adjusted differences",
    "joint_tests": "One test for each whole term",
    "predictions": "Predictions for each label",
    "clusters": "Each cluster’s estimate",
}
_CONTROLS = {"penalty": "the menu “Penalty”", "show": "the menu “Show”"}


@blueprint.get("/surveys/<id>/models")
def models(id: str) -> Response:
    stored, chosen = current_store().surveys.get(id), query(ModelRequest)
    formula, found, status, error = "", Result(), 200, None
    words = Wording([stored.survey])
    try:
        if request.args:
            formula, found = fitted(id)
    except Refusal as refusal:
        status, error = refused(refusal, _CONTROLS.get, words.name)
    found.word(_CONTROLS.get, words.name)
    names = wording.names(stored.survey)
    terms = {name: names[name] for name in covariates(stored.survey)}
    return survey_page(
        "models",
        stored,
        status,
        error=error,
        chosen=chosen,
        links={name: words for name, words in request.args.lists() if name in g.parameters},
        outcomes=outcomes(stored.survey),
        terms=terms,
        pairs={f"{a}:{b}": f"{terms[a]} × {terms[b]}" for a, b in combinations(terms, 2)},
        protected_terms={name: names[name] for name in protected_terms(stored.survey)},
        views=_VIEWS,
        formula=formula,
        anytime=needs_anytime([stored]),
        explained=[names.get(name, name) for name in chosen.outcome or ()],
        panels=[panel for section in sections(found, words) for panel in section.panels],
        warnings=found.warnings,
        notes=found.remarks(),
    )
