"""Gathering a report's findings, results, design and methods, and filling its template."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from client.errors import Refusal, check_type, nearest, no_options
from client.question import in_language
from collector.findings import StoredRequest
from collector.report.methods import Analysis, methods
from collector.report.plots import Crossing, Panel, sections
from collector.report.study import Study
from collector.report.summary import summary
from collector.report.templating import TEMPLATES
from collector.store import Store
from estimator.analysis.dodging import ASSUMED
from estimator.analysis.request import takes
from estimator.analysis.shares import EFFECTS
from estimator.analysis.waves import Waves
from estimator.collected import rates
from estimator.data.direct import column_names
from estimator.data.responses import Responses
from estimator.output.explanation import rounded_up, total_in_words
from estimator.output.result import Result, Row

_UNSPLIT = {"by": None, "difference": None}


@takes(StoredRequest)
def html_report(
    source: Store | Responses | Waves,
    id: str = "",
    *,
    questions: Sequence[str] = (),
    models: Mapping[str, Result] | None = None,
    **options: Any,
) -> str:
    """A page that loads nothing and runs nothing, on a store's survey `id` or on `Responses`.

    `questions` chooses and orders those that it shows, and `models` are fitted tables to add, by
    their titles. The other keywords are those of `findings`.
    """
    check_type(source, Store | Responses | Waves, "source", "an open Store, Responses or Waves")
    asked = StoredRequest(**options)
    if questions and asked.any_of:
        raise Refusal("A report shows chosen questions or their any-of, not both.", field="any_of")
    study = Study.stored(source, id, asked) if isinstance(source, Store) else Study.of(source)
    surveys, first = study.surveys, study.surveys[0]

    def analysed(**changes: Any) -> Result:
        return _chosen(study.analyse(**options | changes), study, questions)

    results, crossing = analysed(always_no=None), Crossing.of(first, asked.by)
    headlines = results
    if study.kind != "experiment" and all(row["group"] for row in results.rows):
        # Groups stand beside the whole sample only where their shares are of the same people.
        unlike = {id for id in first.columns if crossing and crossing.takes_in_unasked(first, id)}
        groups = (row for row in results.rows if row["question"] not in unlike)
        headlines = results.with_rows([*analysed(always_no=None, **_UNSPLIT).rows, *groups])
    numbered = sections(_in_time(headlines, study), surveys, asked.by)
    paragraph, references = methods(study, _done(asked, study, results, crossing, bool(models)))
    results.word(no_options, crossing.name if crossing else no_options)
    for model in (models or {}).values():
        model.word(no_options)
    return TEMPLATES.get_template("report.html").render(
        study=study,
        title=in_language(first.title, first.language),
        description=in_language(first.description, first.language),
        language=first.language,
        date=datetime.now(UTC).date().isoformat(),
        level=f"{asked.level * 100:.10g}%",
        summary=summary(numbered),
        numbers={card.id: number for number, card in enumerate(numbered, 1)},
        chosen=questions,
        crossing=crossing,
        planned=any(EFFECTS[0] in row for row in results.rows),
        warnings=results.warnings,
        notes=results.notes,
        cards=sections(results, surveys, asked.by),
        sensitivity=_sensitivity(study, asked, options, [each.id for each in numbered]),
        models=[(name, each, sections(each, surveys)) for name, each in (models or {}).items()],
        methods=paragraph,
        references=references,
        figure=_figure,
        rates=rates,
        epsilon=rounded_up,
        privacy=total_in_words(max(surveys, key=lambda survey: survey.odds)),
    )


def _chosen(result: Result, study: Study, questions: Sequence[str]) -> Result:
    known = [id for survey in study.surveys for id in survey.columns]
    for id in questions:
        if id not in known:
            problem = f"There is no question {id[:70]!r}. {nearest(id, known)}"
            raise Refusal(problem, field="questions")
    if not questions:
        return result
    rows = (row for id in dict.fromkeys(questions) for row in result.rows if row["question"] == id)
    return result.with_rows(rows)


def _in_time(result: Result, study: Study) -> Result:
    """With each question's waves from the earliest, as a difference lists them in its own order."""
    questions = list(dict.fromkeys(row["question"] for row in result.rows))
    waves = {arm.name: place for place, arm in enumerate(study.arms)}

    def place(row: Row) -> tuple[int, int]:
        return questions.index(row["question"]), waves.get(row.get("wave", ""), len(waves))

    return result.with_rows(sorted(result.rows, key=place))


def _done(
    asked: StoredRequest, study: Study, results: Result, crossing: Crossing | None, models: bool
) -> Analysis:
    first = study.surveys[0]
    weighting: dict[str, Any] = {"trim": asked.trim} if asked.trim else {}
    if asked.population:
        by = asked.by or [*first.groups, *column_names(first.direct)][0]
        weighting["rake"] = {by: asked.population}
    elif asked.rake:
        weighting["rake"] = asked.rake
    return Analysis(
        level=asked.level,
        anytime=asked.anytime,
        crossed_by=crossing.by if crossing and crossing.noisy else None,
        weighting=weighting,
        differences=any(row.get("kind") == "difference" for row in results.rows),
        trends=any(row.get("kind") == "trend" for row in results.rows),
        models=models,
        withheld=any(row.get("withheld") for row in results.rows),
        exact=any(row["interval"] == "exact" for row in results.rows),
    )


def _sensitivity(
    study: Study, asked: StoredRequest, options: Mapping[str, Any], shown: Sequence[str]
) -> dict[str, dict[float, float | None]]:
    """For each yes/no question and box, its estimate under each share who always answer no."""
    first = study.surveys[0]
    if not asked.always_no:
        special = study.kind != "survey" or asked.population or asked.any_of
        dodgeable = (q.id for q in first.questions if not (q.exclusive or q.show_if))
        if special or not set(shown).intersection(dodgeable):
            return {}
        options = {**options, **_UNSPLIT, "always_no": list(ASSUMED)}
    table: dict[str, dict[float, float | None]] = {}
    for row in study.analyse(**options).rows:
        id = row["question"]
        if id in shown and row["estimate"] is not None:
            box = first.labels(id)[row["option"]] if first.question(id).options else None
            names = first.wording(id), box, row["group"]
            label = f"{shown.index(id) + 1}. {' · '.join(filter(None, names))}"
            table.setdefault(label, {})[row["always_no"]] = row["estimate"]
    return table


def _figure(panel: Panel) -> str:
    """The panel as an image that stands alone, in an address that holds it."""
    drawn = TEMPLATES.get_template("figure.svg.jinja").render(panel=panel)
    return f"data:image/svg+xml;base64,{b64encode(drawn.encode()).decode()}"
