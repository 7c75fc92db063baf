"""Gathering a report's results, design and methods, and filling its template."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from client import Survey
from client.errors import no_options
from client.question import in_language
from collector.findings import (
    StoredRequest,
    findings,
    is_experiment,
    response_rates,
    surveys_of,
    turnout,
)
from collector.guards.screening import Screening
from collector.report.methods import Analysis, methods
from collector.report.plots import sections
from collector.report.templating import TEMPLATES
from collector.store import Store
from estimator.analysis.request import takes
from estimator.collected import rates
from estimator.output.explanation import rounded_up
from estimator.output.result import Row, Rows

ALWAYS_NO = (0.0, 0.05, 0.1, 0.2)

TEMPLATES.filters |= {"percent": "{:.1%}".format, "epsilon": rounded_up}


@takes(StoredRequest)
def html_report(store: Store, id: str, **options: Any) -> str:
    """A page that loads nothing and runs nothing. The keywords are those of `findings`."""
    asked = StoredRequest(**options)
    by, level, anytime, arms, busy = asked.by, asked.level, asked.anytime, asked.arms, asked.busy
    population, always_no = asked.population, asked.always_no
    results = findings(store, id, **options | {"always_no": None})
    results.word(no_options)
    stored = surveys_of(store, id, arms=arms)
    surveys, experiment = [each.survey for each in stored], is_experiment(stored, id, arms=arms)
    first = surveys[0]
    crossed = by if by and by.partition(".")[0] in first.columns else None
    analysis = Analysis(
        level=level,
        anytime=anytime,
        crossed_by=crossed,
        weighted_by=(by or next(iter(first.groups))) if population else None,
        differences=any(row.get("kind") == "difference" for row in results.rows),
        withheld=any(row.get("withheld") for row in results.rows),
    )
    screenings = [Screening(store, each, busy) for each in stored]
    paragraph, references = methods(screenings, response_rates(store, stored), analysis)
    dodgeable = not (experiment or population) and any(not q.exclusive for q in first.questions)
    shares = sorted({0.0, *(always_no or ALWAYS_NO)})
    whole = {} if always_no else {"by": None, "difference": None, "always_no": shares}
    sensitivity = findings(store, id, **options | whole).rows if dodgeable or always_no else Rows()
    return TEMPLATES.get_template("report.html").render(
        name=stored[0].settings.experiment if experiment else id,
        title=in_language(first.title, first.language),
        description=in_language(first.description, first.language),
        language=first.language,
        experiment=experiment,
        status=" and ".join(sorted({each.status for each in stored})),
        date=datetime.now(UTC).date().isoformat(),
        surveys=surveys,
        screenings=screenings,
        turnout=turnout(store, stored),
        level=f"{level * 100:g}%",
        results=results,
        sections=sections(results, surveys, by),
        always_no=shares,
        sensitivity=_sensitivity(first, sensitivity),
        design=[line for survey in surveys for line in _design(survey)],
        methods=paragraph,
        references=references,
    )


def _sensitivity(survey: Survey, rows: Sequence[Row]) -> dict[str, list[float]]:
    """For each yes/no question and box, its estimate under each share who always answer no."""
    table: dict[str, list[float]] = {}
    for row in rows:
        box = row["option"] if survey.question(row["question"]).options else None
        names = row["question"], box, row["group"], row.get("busy")
        if row["estimate"] is not None:
            table.setdefault(" · ".join(filter(None, names)), []).append(row["estimate"])
    return table


def _design(survey: Survey) -> list[tuple[str, str, float, float, float]]:
    """Each question's survey, id, two chances and epsilon."""
    mechanisms = {question.id: survey.channel(question.id) for question in survey.questions}
    return [(survey.id, id, *rates(each), each.epsilon) for id, each in mechanisms.items()]
