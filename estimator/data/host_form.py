"""The export of a host's form, which `twocoin embed --form` filled, as analyses take it.

The host has a field for each question, which holds yes or no, an option's id or a JSON list of
ids. One further field holds the design's fingerprint, and is filled only by the coins.
"""

import re
from collections.abc import Collection, Mapping, Sequence

import msgspec
import numpy as np
import pandas as pd

from client.errors import Refusal, names
from client.question import Question
from client.survey import Survey
from estimator.data.answers import export_columns, with_gates
from estimator.data.fingerprint import DESIGN_FIELD, NAME_THE_COINS, check_known
from estimator.data.keys import AnswerRef
from estimator.files.delimited import HASH
from estimator.files.header import find_column
from estimator.files.spelling import MISSING, NO, YES, folded, spelling

# A column with more different hashes than this identifies people or places, not designs.
_MOST_DESIGNS = 4


def from_host_form(
    table: pd.DataFrame,
    *surveys: Survey,
    answers: Mapping[str, str] | None = None,
    fields: Mapping[str, str] | None = None,
    ordinary: Collection[str] = (),
    mixed: bool = False,
) -> tuple[pd.DataFrame, list[str]]:
    """The rows that came from the coins, with the columns of `twocoin export`; and notes.

    Rows keep their index, and a table that `twocoin export` wrote passes through.

    `answers` maps each column that is wanted to a question, or to QUESTION.OPTION for a yes/no
    column of one option. The default is every question. `fields` gives the host's column for a
    question or for `DESIGN_FIELD`, where "" says that there is no fingerprint. `ordinary` columns
    are never guessed to be the fingerprint. Without a survey the rows must share one design,
    unless they are `mixed` and the caller has coins for each.
    """
    fields, notes = fields or {}, []
    known = [DESIGN_FIELD, *(id for survey in surveys for id in survey.columns)]
    if unknown := [name for name in fields if name not in known]:
        raise Refusal(f"There is no field {names(unknown)}, only {names(known)}.", field="field")
    wanted = {id: id for id in known[1:]} if answers is None else answers
    marked = _fingerprint_columns(table, surveys, fields.get(DESIGN_FIELD), ordinary)
    for survey in () if marked else surveys:
        check_known(survey, (AnswerRef.parse(asked).question for asked in wanted.values()))
    for column in marked:
        filled = table[column].isin(_fingerprints(table[column]))
        if not filled.any():
            raise Refusal(
                f"No row has a design's fingerprint in {column!r}, so none came from the coins. "
                "Check that the host's form loads twocoin's script."
            )
        if count := int((~filled).sum()):
            notes.append(
                f"{count:,} {'row has' if count == 1 else 'rows have'} no fingerprint in "
                f"{column!r}, so did not come from the coins and {'is' if count == 1 else 'are'} "
                "left out."
            )
        table = table[filled]
        if surveys or not mixed:
            check_design(table[column], *surveys)
        table = table.assign(**{DESIGN_FIELD: table[column]})
    made: dict[str, pd.Series] = {}
    for name, asked in (_implied(surveys, wanted, ordinary) | dict(wanted)).items():
        made |= _answer_columns(table, surveys, name, asked, fields)
    return pd.DataFrame(dict(table.items()) | made, table.index, copy=False), notes


def columns_to_read(
    surveys: Sequence[Survey],
    answers: Mapping[str, str],
    fields: Mapping[str, str],
    ordinary: Collection[str] = (),
) -> list[str]:
    """The names that `from_host_form` looks for. A file has only some of them."""
    wanted = [DESIGN_FIELD, *answers, *filter(None, fields.values())]
    for name, asked in (_implied(surveys, answers, ordinary) | dict(answers)).items():
        id = AnswerRef.parse(asked).question
        survey = _asking(surveys, id)[0]
        if name == asked:
            wanted += export_columns(survey, id) if asked == id else []
            wanted.append(id)
    return list(dict.fromkeys(wanted))


def direct_columns(surveys: Sequence[Survey], columns: Collection[str]) -> list[str]:
    """Those that are direct questions or their boxes, which a host may keep in another form."""
    direct = {question.id for survey in surveys for question in survey.direct}
    return [name for name in columns if AnswerRef.parse(name).question in direct]


def _implied(
    surveys: Sequence[Survey], answers: Mapping[str, str], ordinary: Collection[str]
) -> dict[str, str]:
    """The further questions that these columns need: gates, and direct ones used as groups."""
    ids = [AnswerRef.parse(name).question for name in direct_columns(surveys, ordinary)]
    for id in (AnswerRef.parse(asked).question for asked in (*answers.values(), *ids)):
        ids += with_gates(_asking(surveys, id)[0], id)[1:]
    return {id: id for id in ids}


def check_design(column: pd.Series, *surveys: Survey) -> None:
    """Refuse fingerprints other than the surveys', or without a survey more than one."""
    found = _fingerprints(column)
    allowed = [survey.design for survey in surveys] or found[:1]
    if not (others := [each for each in found if each not in allowed]):
        return
    raise Refusal(
        f"{column.isin(others).sum():,} of {len(column):,} rows came from other questions or "
        f"coins: {column.name!r} holds {names(others)}, not {names(allowed)}. "
        "Give the survey file that each row was collected with.",
        remedy="Keep one design's rows with {where}. If that column is not twocoin's, give "
        f"{{field}} {DESIGN_FIELD}=COLUMN, or no COLUMN. {NAME_THE_COINS}",
    )


def _fingerprints(column: pd.Series) -> list[str]:
    """The different fingerprints in a column, the commonest first."""
    values = column.unique() if column.dtype.kind == "O" else ()
    found = [value for value in values if isinstance(value, str) and re.fullmatch(HASH, value)]
    return list(column[column.isin(found)].value_counts().index[: len(found)]) if found else []


def _fingerprint_columns(
    table: pd.DataFrame, surveys: Sequence[Survey], named: str | None, ordinary: Collection[str]
) -> list[str]:
    """Several only where one form holds several surveys."""
    if named is not None:
        return [find_column(table, named, table.attrs.get("header", ()))] if named else []
    searched = [name for name in table if surveys or name not in ordinary]
    found = {name: _fingerprints(table[name]) for name in searched}
    designs = {survey.design for survey in surveys}
    return (
        [name for name in found if designs.intersection(found[name])]
        or [name for name in table if folded(str(name)) == DESIGN_FIELD]
        or [
            name
            for name, each in found.items()
            if 0 < len(each) <= _MOST_DESIGNS
            and name not in ordinary
            and table[name].isin(each).sum() >= 2 * len(each) - 1
        ]
    )


def _asking(surveys: Sequence[Survey], id: str) -> list[Survey]:
    """The surveys with this question. With none, the first refuses it."""
    asking = [survey for survey in surveys if id in survey.columns] or [surveys[0]]
    asking[0].question(id)
    return asking


def _answer_columns(
    table: pd.DataFrame, surveys: Sequence[Survey], name: str, asked: str, fields: Mapping[str, str]
) -> dict[str, pd.Series]:
    id, option = AnswerRef.parse(asked)
    asking = _asking(surveys, id)
    question, layout = asking[0].question(id), export_columns(asking[0], id)
    wanted = [name] if option or question.type == "yes_no" else layout
    present = {folded(str(column)) for column in table}
    source = fields.get(id, id) if name == asked else name
    if id not in fields and name == asked and present.issuperset(map(folded, wanted)):
        return {each: table[find_column(table, each)] for each in wanted}
    try:
        field = table[find_column(table, source, table.attrs.get("header", ()))]
    except Refusal as refusal:
        remedy = "If the host calls it something else, give {field} QUESTION=COLUMN."
        raise Refusal(refusal.problem, remedy=remedy) from None
    if question.type == "yes_no" or wanted == [id]:
        return {wanted[0]: field}
    if option and name != asked and _is_one_option(field, question):
        return {name: field}
    if option and option not in question.cells:
        raise Refusal(f"Question {id!r} has no option {option!r}: only {names(question.cells)}.")
    sizes = {survey.channel(id).size for survey in asking}
    codes, values = pd.factorize(field)
    marked = [*_marked(values.tolist(), question, sizes, source), None]
    columns = {}
    for column, cell in zip(wanted, [option] if option else question.cells, strict=True):
        said = ["" if cells is None else "yes" if cell in cells else "no" for cells in marked]
        columns[column] = pd.Series(np.array(said, object)[codes], table.index, dtype=object)
    return columns


def _is_one_option(column: pd.Series, question: Question) -> bool:
    """Whether a column says yes or no of one option, and so is not the question's whole field."""
    values, options = set(map(spelling, column.unique())), set(map(spelling, question.cells))
    if any(value.startswith("[") for value in values):
        return False
    if question.exclusive and options <= YES | NO and values - MISSING <= options:
        raise Refusal(
            f"{column.name!r} may hold the options of {question.id!r}, or say yes and no of one.",
            remedy="For the options, give {field} QUESTION=COLUMN in place of {question}.",
        )
    return not question.exclusive or not (values & options) - YES - NO


def _marked(
    values: list[object], question: Question, sizes: set[int], column: str
) -> list[set[str] | None]:
    """The cells that each value marks, or None for a missing answer."""
    known = {spelling(cell): cell for cell in question.cells}
    known |= {f"{mark}{cell}": cell for mark in ("'", "") for cell in question.cells}
    marked: list[set[str] | None] = []
    for text in map(str, values):
        if text not in known and spelling(text) in MISSING:
            marked.append(None)
            continue
        try:
            listed = msgspec.json.decode(text, type=list[str])
        except msgspec.DecodeError:
            # The coins write a checklist as a list, even of one. A bare word was typed.
            listed = [text if question.exclusive else ""]
        found = [known.get(each) or known.get(spelling(each)) for each in listed]
        cells = set(filter(None, found))
        if len(cells) < len(found) or (question.exclusive and len(cells) not in sizes):
            raise Refusal(
                f"{column!r} holds {names([text])}, which the coins of {question.id!r} cannot "
                f"have written: its options are {names(question.cells)}"
                + (f", {max(sizes)} to a response." if question.exclusive else ", in a JSON list."),
                remedy="If that marks a missing answer, name it with {missing}.",
            )
        marked.append(cells)
    return marked
