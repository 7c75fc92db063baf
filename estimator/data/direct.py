"""Direct answers as ordinary columns, which serve wherever a group does."""

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING

import numpy as np

from estimator.data.answers import Answers, export_columns, read_alone
from estimator.data.factor import Factor
from estimator.data.sample import Sample

if TYPE_CHECKING:
    from client.question import Question
    from client.survey import Survey


def column_names(questions: Iterable["Question"]) -> list[str]:
    """A checklist gives a column for each box, named QUESTION.OPTION."""
    found: list[str] = []
    for question in questions:
        boxes = [f"{question.id}.{box}" for box in question.choices]
        found += [question.id] if question.exclusive else boxes
    return found


def add_exported(sample: Sample, survey: "Survey", columns: Container[str]) -> None:
    """Those of a survey's direct questions that an export has the columns of."""
    present = (
        q.id for q in survey.direct if all(c in columns for c in export_columns(survey, q.id))
    )
    add_columns(sample, [read_alone(sample, survey, id) for id in present])


def add_columns(sample: Sample, direct: Iterable[Answers]) -> None:
    """Declining and not being asked are labels like any other, and are missing as numbers."""
    for answers in direct:
        question, marks = answers.question, answers.marks
        assert question
        given, columns = len(question.choices), column_names([question])
        labels, codes = question.cells, [marks.argmax(axis=1)]
        if not question.exclusive:
            labels = ("no", "yes", *question.cells[given:])
            blank = marks[:, given:] @ np.arange(2, len(labels))
            codes = [box + blank for box in marks[:, :given].T]
        if answers.missing is not None:
            codes = [np.where(answers.missing, -1, each) for each in codes]
        factors = {name: Factor(labels, own) for name, own in zip(columns, codes, strict=True)}
        sample.factors = {**sample.factors, **factors}
        if question.scored:
            values = [*question.values, *[np.nan] * (len(question.cells) - given)]
            sample.values = {**sample.values, question.id: values}
