"""A survey's results: for everyone, by group, by another question, or by arm."""

from collections.abc import Iterator

from flask import jsonify, request
from werkzeug import Response

from client.errors import Refusal
from client.survey import Survey
from collector.findings import StoredRequest, needs_anytime, select, turnout
from collector.report.plots import sections
from collector.screening import Screening
from collector.web.dashboard import controls
from collector.web.dashboard.frame import blueprint, page, refused
from collector.web.dashboard.surveys import survey_page
from collector.web.http import current_store
from collector.web.researcher import downloads, overview
from collector.web.researcher.access import needs
from collector.web.researcher.inputs import Arguments
from collector.web.researcher.viewing import is_viewer, viewer_page
from estimator.output.result import Result
from estimator.output.wording import Wording

MOST_LINES = 600
"""On one page. The downloads have every row."""


@blueprint.get("/surveys/<id>")
@needs("viewing")
def results(id: str) -> Response:
    if is_viewer():
        return page("shared", id=id, shown=viewer_page(id))
    store, query = current_store(), controls.arguments()
    stored = store.surveys.get(id)
    controls.drop_outdated(query, stored.survey)
    asked = downloads.analysis(query)
    selection = select(store, id, arms=asked.arms, waves=asked.waves)
    arms = selection.surveys
    surveys = [arm.survey for arm in arms]
    if asked.waves:
        surveys.reverse()  # The latest wording is the one to show.
    if "anytime" not in query:
        asked.anytime = needs_anytime(arms) and not asked.test  # A test has no anytime form.
    found, status, error = Result(), 200, None
    try:
        found = downloads.analyse(id, asked)
    except Refusal as refusal:
        status, error = refused(refusal, controls.NAMES.get, Wording(surveys, asked.by).name)
    wording = found.wording if found.rows else Wording(surveys, asked.by)
    found.word(controls.NAMES.get, wording.name)
    questions = {id: survey.wording(id) for survey in surveys for id in survey.columns}
    only = request.args.get("question")
    rows = [row for row in found.rows if only in (None, "", row["question"])]
    screenings = [Screening(store, arm, asked.busy) for arm in arms]
    return survey_page(
        "results",
        stored,
        status,
        error=error,
        asked=asked,
        query=dict(sorted(query.items())),
        settled=dict(sorted((query | {"anytime": [str(asked.anytime).lower()]}).items())),
        has_anytime=all(plan.allows_anytime for arm in arms if (plan := arm.settings.sampling)),
        offered=controls,
        options_in_words=list(_options_in_words(stored.survey, asked, query)),
        found=found,
        arms=[overview.status(arm) for arm in arms],
        screenings=screenings,
        export_warnings=selection.export_warnings,
        turnout=turnout(store, arms),
        surveys=surveys,
        questions={} if asked.any_of else questions,
        left_out=max(0, len(rows) - MOST_LINES),
        cards=sections(found.with_rows(rows[:MOST_LINES]), wording),
        wording=wording,
    )


@blueprint.get("/surveys/<id>/chosen-report.html")
def chosen_report(id: str) -> Response:
    if not any(request.args.getlist("question")):
        raise Refusal("Tick at least one question for the report.")
    return downloads.report(id)


@blueprint.get("/surveys/<id>/count")
def count(id: str) -> Response:
    """All that an open page asks for by itself: one total, with no group and no answer."""
    store, asked = current_store(), downloads.analysis()
    arms = select(store, id, arms=asked.arms, waves=asked.waves).surveys
    return jsonify(reports=sum(store.counts.total(arm) for arm in arms))


def _options_in_words(survey: Survey, asked: StoredRequest, query: Arguments) -> Iterator[str]:
    """How these results differ from the plain ones, where no menu shows it."""
    if asked.difference:
        labels = controls.variables(survey).get(asked.by or "", {})
        yield "a comparison of " + " with ".join(
            labels.get(each, each) for each in asked.difference
        )
    if asked.rake or asked.population:
        yield "weighted to the population"
    if asked.always_no:
        yield "among those who answer frankly, if some always say no"
    if asked.any_of:
        yield "for any of several answers"
    yield from (said for name, (_, said) in controls.ACROSS_LABELS.items() if getattr(asked, name))
    for option in controls.PLAIN:
        if option.name in query:
            yield f"with {option.name.replace('_', ' ')} {', '.join(query[option.name])}"
