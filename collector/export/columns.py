"""An export's columns, and the codebook that says what each one holds."""

from collections.abc import Iterator
from typing import NamedTuple

from client.question import Question, in_language
from client.survey import Survey
from collector.findings import Selection, select
from collector.store import Store, StoredSurvey
from estimator.collected import rates
from estimator.data.fingerprint import DESIGN_FIELD
from estimator.output.result import Row

_TICKED = {"no": "No", "yes": "Yes"}
_ABOUT = {
    "arm": "The arm of the experiment",
    "wave": "The wave of the series",
    "design": "The fingerprint of the questions and their coins",
}


class ExportColumn(NamedTuple):
    """`labels` has each value that it can hold. With an `option` it says whether that is marked."""

    name: str
    kind: str
    labels: dict[str, str]
    question: Question | None = None
    option: str | None = None


def columns_of(selection: Selection) -> list[list[ExportColumn]]:
    """Those of each survey."""
    own = [list(answer_columns(stored.survey)) for stored in selection.surveys]
    kind = "wave" if selection.kind == "series" else "arm"
    taken = any(column.name == kind for columns in own for column in columns)
    for stored, columns in zip(selection.surveys, own, strict=True):
        if selection.kind != "survey":
            label = stored.wave if kind == "wave" else stored.survey.id
            name = f"{selection.kind}.{kind}" if taken else kind
            columns.insert(0, ExportColumn(name, kind, {label: label}))
        if all(column.name != DESIGN_FIELD for column in columns):
            design = stored.survey.design
            columns.append(ExportColumn(DESIGN_FIELD, "design", {design: design}))
    return own


def answer_columns(survey: Survey) -> Iterator[ExportColumn]:
    """Those that a response fills: its groups, and then its answers."""
    for name, labels in survey.groups.items():
        worded = survey.group_text[name].labels if name in survey.group_text else {}
        texts = {each: in_language(worded.get(each, each), survey.language) for each in labels}
        yield ExportColumn(name, "group", texts)
    for question in survey.reported:
        id, kind = question.id, "direct" if question.direct else "protected"
        if names_one_option(survey, question):
            texts = survey.labels(id)
            yield ExportColumn(id, kind, {cell: texts[cell] for cell in question.cells}, question)
        elif question.type == "yes_no":
            yield ExportColumn(id, kind, _TICKED, question)
        else:
            yield from (
                ExportColumn(f"{id}.{cell}", kind, _TICKED, question, cell)
                for cell in question.cells
            )


def names_one_option(survey: Survey, question: Question) -> bool:
    return question.exclusive and survey.channel(question.id).size == 1


def codebook(store: Store, id: str, *, arms: bool = False, waves: bool = False) -> list[Row]:
    """Describe each column of the export. This tells nothing of any response.

    Parameters
    ----------
    store, id
        The open database, and a survey, experiment or series in it.
    arms, waves
        Take all the arms of the survey's experiment, or all the waves of its series.

    Returns
    -------
    list of dict
        For each column of each survey, its `name`, `wording`, `labels` and two chances.
    """
    return entries(select(store, id, arms=arms, waves=waves))


def entries(selection: Selection) -> list[Row]:
    pairs = zip(selection.surveys, columns_of(selection), strict=True)
    return [_entry(stored, column) for stored, columns in pairs for column in columns]


def _entry(stored: StoredSurvey, column: ExportColumn) -> Row:
    survey, question = stored.survey, column.question
    labels = (
        value if value == text else f"{value} = {text}" for value, text in column.labels.items()
    )
    row: Row = {
        "survey": survey.id,
        "name": column.name,
        "kind": column.kind,
        "type": question and question.type,
        "wording": _wording(survey, column),
        "hint": (question and in_language(question.hint, survey.language)) or None,
        "option": question and column.option and survey.labels(question.id)[column.option],
        "labels": "; ".join(labels),
    }
    if_true, if_false = rates(survey.channel(question.id)) if question else (None, None)
    return row | {
        "chance_if_true": if_true,
        "chance_if_false": if_false,
        "points": question and _points(survey, question),
        "asked_if": question and _condition(survey, question),
        "score": question and _score(survey, question),
    }


def _wording(survey: Survey, column: ExportColumn) -> str:
    if column.question:
        return survey.wording(column.question.id)
    if column.kind != "group":
        return _ABOUT[column.kind]
    worded = survey.group_text.get(column.name)
    return in_language((worded and worded.name) or column.name, survey.language)


def _points(survey: Survey, question: Question) -> str | None:
    """Those of a scale, and of any item that is reversed."""
    if question.type != "scale" and not question.reverse:
        return None
    points = survey.points(question.id).items()
    return "; ".join(f"{id} = {'none' if value is None else f'{value:g}'}" for id, value in points)


def _condition(survey: Survey, question: Question) -> str | None:
    if not question.show_if:
        return None
    others = "not_asked" if question.exclusive or question.direct else "no"
    return f"{survey.in_words(question.show_if, by_id=True)}; the others count as {others}"


def _score(survey: Survey, question: Question) -> str | None:
    def item(id: str) -> str:
        points = _points(survey, survey.question(id))
        return f"{id} (“{survey.wording(id)}”{f', with the points {points}' if points else ''})"

    if not question.items:
        return None
    items = " + ".join(map(item, question.items))
    return f"whether {items} is at least {question.at_least}" if question.at_least else items
