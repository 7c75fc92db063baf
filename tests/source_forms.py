"""Questionnaires as Qualtrics and XLSForm define them, and who is asked once they are imported."""

import json

import openpyxl

from client.condition import holds
from client.question import SKIP


def xlsform(path, **sheets):
    """Each sheet is a list of rows, or text with a row on each line and | between the cells."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(rows, str):
            rows = [[cell.strip() for cell in line.split("|")] for line in rows.strip().split("\n")]
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.rows for cell in row if cell.data_type == "f"):
            cell.data_type = "s"
    book.save(path)
    return path


def listed(*texts):
    return {str(at): {"Display": text} for at, text in enumerate(texts, 1)}


def question(id, *choices, forced=True, **keys):
    """Question QID<id>, which Qualtrics exports as Q<id>."""
    return {
        "QuestionID": f"QID{id}",
        "DataExportTag": f"Q{id}",
        "QuestionText": f"Question {id}?",
        "QuestionType": "MC",
        "Selector": "SAVR",
        "Choices": listed(*choices) or [],
        "Validation": {"Settings": {"ForceResponse": "ON" if forced else "OFF", "Type": "None"}},
        "Language": [],
    } | keys


def selected(locator, operator="Selected", joint="And"):
    """`locator` is a question's number and its choice, as in 3/1, or with a matrix's row 3/2/1."""
    id, _, rest = locator.partition("/")
    operand = f"q://QID{id}/SelectableChoice/{rest}"
    return {
        "LogicType": "Question",
        "LeftOperand": operand,
        "Operator": operator,
        "Conjuction": joint,
    }


def logic(*tests):
    return {"0": {**dict(enumerate(tests)), "Type": "If"}, "Type": "BooleanExpression"}


def qsf(path, *blocks, flow=None):
    """A block lists questions, with any "SkipLogic", and None for a page break."""

    def element(each):
        if each is None:
            return {"Type": "Page Break"}
        return {"Type": "Question"} | {k: each[k] for k in ("QuestionID", "SkipLogic") if k in each}

    payload = [
        {"Type": "Standard", "ID": f"BL{at}", "BlockElements": list(map(element, block))}
        for at, block in enumerate(blocks, 1)
    ]
    flow = flow or [{"Type": "Standard", "ID": block["ID"]} for block in payload]
    elements = [("BL", payload), ("FL", {"Type": "Root", "Flow": flow})]
    elements += [("SQ", each) for block in blocks for each in block if each]
    whole = {
        "SurveyEntry": {"SurveyName": "Life at work", "SurveyLanguage": "EN"},
        "SurveyElements": [{"Element": kind, "Payload": each} for kind, each in elements],
    }
    path.write_text(json.dumps(whole), encoding="utf-8")
    return path


def asked(survey, answers):
    """The ids that twocoin shows. `answers` has a list of ids for each, maybe empty."""
    given = {}
    for each in survey.asked:
        if not each.show_if or holds(
            each.show_if, lambda b: bool(given.get(b.question, set()) & {*b.options})
        ):
            counts_as_no = each.type == "yes_no" and not each.direct
            given[each.id] = {*answers.get(each.id, ())} or {"no" if counts_as_no else SKIP}
    return list(given)
