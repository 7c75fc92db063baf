"""Direct answers as ordinary columns, which serve wherever a group does."""

from collections.abc import Container, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from client.chance import Marks
from estimator.data.answers import Answers, export_columns, read_alone
from estimator.data.factor import Factor
from estimator.data.sample import Sample

if TYPE_CHECKING:
    from client.question import Question
    from client.survey import Survey


def column_names(questions: Iterable["Question"]) -> list[str]:
    """A checklist gives a column for each box, named QUESTION.OPTION."""
    return [name for question in questions for name in question.columns]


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
        given = len(question.choices)
        if question.exclusive:
            codes = [_marked(marks, 0)]
        else:
            blank = _marked(marks[:, given:], 2)
            codes = [box + blank for box in marks[:, :given].T]
        if answers.missing is not None:
            codes = [np.where(answers.missing, -1, each) for each in codes]
        columns = zip(question.columns.items(), codes, strict=True)
        factors = {name: Factor(labels, own) for (name, labels), own in columns}
        sample.factors = {**sample.factors, **factors}
        if question.scored:
            values = [np.nan if each is None else each for each in question.mean_points]
            values += [np.nan] * (len(question.cells) - given)
            sample.values = {**sample.values, question.id: values}


def _marked(marks: Marks, first: int) -> Any:
    """The number of each record's marked column, counting from `first`; or 0 where it has none."""
    narrow = np.int8 if marks.shape[1] < 32 else np.int16  # A long study keeps dozens of these.
    codes: Any = np.zeros(len(marks), narrow)
    for code, column in enumerate(marks.T, first):
        codes += column * narrow(code)
    return codes
