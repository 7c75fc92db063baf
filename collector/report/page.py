"""Gathering a report's findings, results, design and methods, and filling its template."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Unpack, cast

from client.errors import Refusal, check_type, no_options
from client.question import in_language
from collector.findings import StoredOptions, StoredRequest
from collector.report.methods import methods
from collector.report.plots import sections
from collector.report.study import ADDITIONS, Study
from collector.report.summary import Summary
from collector.report.templating import TEMPLATES
from collector.store import Store
from estimator.analysis.dodging import ASSUMED
from estimator.analysis.request import takes
from estimator.analysis.shares import EFFECTS
from estimator.analysis.waves import Waves
from estimator.collected import rates
from estimator.data.keys import Contrast
from estimator.data.responses import Responses
from estimator.inference.confidence import Confidence
from estimator.output.explanation import rounded_up, total_in_words
from estimator.output.result import Result, Row
from estimator.output.wording import Wording

MANY_LABELS = 8
"""From so many labels on, each has a partially pooled estimate beside its own."""


@takes(StoredRequest)
def html_report(
    source: Store | Responses | Waves,
    id: str = "",
    *,
    questions: Sequence[str] = (),
    models: Mapping[str, Result] | None = None,
    **options: Unpack[StoredOptions],
) -> str:
    """A report: a first page of findings, then plots, tables and a methods paragraph.

    Parameters
    ----------
    source : Store, Responses or Waves
        An open store, or the responses to a survey or to each wave of a series.
    id : str
        In a store, the name of a survey, an experiment or a series.
    questions : sequence of str
        The questions to show, in this order. By default, all of them.
    models : dict, optional
        Fitted models to add, by their titles.
    **options
        The keywords of `findings`, such as `by` and `level`.

    Returns
    -------
    str
        One HTML page, which loads nothing and runs nothing.
    """
    check_type(source, Store | Responses | Waves, "source", "an open Store, Responses or Waves")
    asked = StoredRequest(**cast(Any, options))
    if questions and asked.any_of:
        raise Refusal("A report shows chosen questions or their any-of, not both.", field="any_of")
    study = Study.stored(source, id, asked) if isinstance(source, Store) else Study.of(source)
    study = study.showing(questions, options)
    surveys, first = study.surveys, study.surveys[0]
    summary, plain = first_page(study, asked), study.results()
    added = {name: getattr(asked, name) for name in ADDITIONS}
    wording, labels = summary.wording, {row["group"] for row in plain.rows if row["n"]}
    if len(labels) >= MANY_LABELS and _splits(asked, wording) and not asked.difference:
        added["pooled"] = True
    results = study.results(**added)
    numbers = {card.id: number for number, card in enumerate(summary.cards, 1)}
    paragraph, references = methods(study, asked, results, summary.family, models or {})
    for each in (results, *(models or {}).values()):
        each.word(no_options, wording.name)
    return TEMPLATES.get_template("report.html").render(
        study=study,
        title=in_language(first.title, first.language),
        description=in_language(first.description, first.language),
        language=first.language,
        date=datetime.now(UTC).date().isoformat(),
        level=f"{asked.level * 100:.10g}%",
        summary=summary,
        numbers=numbers,
        chosen=questions,
        breakdown=wording.breakdown,
        planned=any(EFFECTS[0] in row for row in results.rows),
        pooled=any(row.get("pooled") is not None for row in results.rows),
        warnings=results.warnings,
        notes=results.notes,
        cards=sections(results, wording),
        sensitivity=_sensitivity(study, asked, wording, numbers),
        models=[
            (name, each, sections(each, Wording(surveys))) for name, each in (models or {}).items()
        ],
        methods=paragraph,
        references=references,
        rates=rates,
        epsilon=rounded_up,
        privacy=total_in_words(max(surveys, key=lambda survey: survey.odds)),
    )


def first_page(study: Study, asked: StoredRequest) -> Summary:
    """Of the whole sample, or of each arm, with the contrasts that the page looks at.

    Those are the differences that were asked for, the whole sample's changes over time, and each
    group against the rest. In a series, the groups are those of its latest wave.
    """
    between_groups = study.kind == "survey"
    wording = Wording(study.surveys, asked.by)
    unsplit = {"difference": None} if between_groups else {}
    unsplit |= {} if asked.population else {"by": None}
    whole = study.results(tested=True, **unsplit)
    rows = [row for row in whole.rows if study.kind == "experiment" or row["group"] is None]
    if between_groups and asked.difference:
        compared = study.results(tested=True)
        rows += (row for row in compared.rows if row["kind"] == "difference")
        wording = compared.wording  # It knows the only group, where `by` is left out.
    elif study.kind == "series" and _splits(asked, wording) and rows:
        shown = {row["wave"] for row in rows}
        latest = [arm.name for arm in study.arms if arm.name in shown][-1]
        rows += (row | {"wave": latest} for row in _against_rest(study.wave(latest)))
    elif between_groups and _splits(asked, wording):
        rows += _against_rest(study)
    ids = {id: place for place, id in enumerate(dict.fromkeys(row["question"] for row in rows))}
    waves = {arm.name: place for place, arm in enumerate(study.arms)}
    rows.sort(key=lambda row: (ids[row["question"]], waves.get(row.get("wave", ""), len(waves))))
    cards = sections(whole.with_rows(rows), wording)
    return Summary(study, cards, wording, Confidence(asked.level, asked.anytime))


def _splits(asked: StoredRequest, wording: Wording) -> bool:
    """Whether the report is split into groups whose members are known, which can be tested."""
    return bool(asked.by) and not (wording.noisy or asked.any_of or asked.population)


def _against_rest(study: Study) -> list[Row]:
    """Of only two groups, each is the other's rest, so they make one comparison."""
    found = study.results(tested=True, against_rest=True).rows
    rows = [row for row in found if row["kind"] == "difference"]
    labels = dict.fromkeys(r["group"] for r in found if r["kind"] == "estimate" and r["n"] != 0)
    if len(labels) != 2:
        return rows
    pair = Contrast(*labels)
    return [
        row | {"group": pair, "against_rest": True}
        for row in rows
        if row["group"].parts[0] == pair.parts[0]
    ]


def _sensitivity(
    study: Study, asked: StoredRequest, wording: Wording, numbers: Mapping[str, int]
) -> dict[str, dict[float, float | None]]:
    """For each yes/no question and box, its estimate under each share who always answer no."""
    first, changes = study.surveys[0], dict[str, Any](always_no=asked.always_no)
    if not asked.always_no:
        special = study.kind != "survey" or asked.population or asked.any_of
        dodgeable = (q.id for q in first.questions if not (q.exclusive or q.show_if))
        if special or not numbers.keys() & dodgeable:
            return {}
        changes = {"by": None, "difference": None, "always_no": list(ASSUMED)}
    table: dict[str, dict[float, float | None]] = {}
    for row in study.results(**changes).rows:
        if (id := row["question"]) in numbers and row["estimate"] is not None:
            box = wording.option(id, row["option"]) if first.question(id).options else None
            names = wording.title(id), box, row["group"] and wording.group(row["group"])
            label = f"{numbers[id]}. {' · '.join(filter(None, names))}"
            table.setdefault(label, {})[row["always_no"]] = row["estimate"]
    return table
