"""The controls of the results page, which between them set every option of a request.

An option that has no control of its own gets a plain one, made from its declaration.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations

from flask import request

from client.survey import Survey
from collector.web.dashboard import typed
from collector.web.researcher.inputs import OPTIONS, Arguments
from estimator.data.direct import column_names

MENUS = {
    "by": "the menu “Break down by”",
    "anytime": "the menu “Intervals”",
    "busy": "the menu “Busy addresses”",
}
_OWN_CONTROLS = (*MENUS, "arms", "waves", "difference", "rake", "always_no")
PLAIN = [option for name, option in OPTIONS.items() if name not in _OWN_CONTROLS]

_MOST_LABELS = 30
"""Of a question or group whose every label gets a menu entry or a field."""


def arguments() -> Arguments:
    """The address's parameters as the API takes them, without the empty ones.

    A form cannot write all of those, so `rake.GROUP:LABEL` is one label's size,
    `always_no.percent` is a share in percent, and an option's words may come one to a line.
    """
    found: Arguments = {}
    for key, value in request.args.items(multi=True):
        name, dot, label = key.partition(".")
        if name not in (*OPTIONS, "question"):
            continue
        for word in typed.listed(value):
            if dot and name == "always_no":
                word = str(typed.percent(word))
            elif dot:
                word = f"{label}={typed.whole_number(word)}"
            found.setdefault(name, []).append(word)
    return found


def breakdowns(survey: Survey, *, by_question: bool) -> dict[str, dict[str, str]]:
    """Under each heading of the menu, the values of `by` and their words."""
    groups = [*combinations(survey.groups, 1), *combinations(survey.groups, 2)]
    if len(survey.groups) > 2:
        groups.append(tuple(survey.groups))
    several, direct = len(survey.questions) > 1, column_names(survey.direct)
    menu = {
        "Group": {",".join(names): " and ".join(names) for names in groups},
        "Direct answer to": {name: _direct_wording(survey, name) for name in direct},
    }
    if by_question:
        menu["Answer to"] = {q.id: survey.wording(q.id) for q in survey.questions if several}
        menu["One answer against the rest"] = dict(_single_answers(survey))
    return {heading: entries for heading, entries in menu.items() if entries}


def weighable(survey: Survey) -> dict[str, Sequence[str]]:
    choices = {q.id: q.choices for q in survey.direct if q.type in ("yes_no", "choice")}
    labelled = {**survey.groups, **choices}
    return {name: labels for name, labels in labelled.items() if len(labels) <= _MOST_LABELS}


def _direct_wording(survey: Survey, name: str) -> str:
    id, _, box = name.partition(".")
    text = survey.wording(id)
    return f"“{survey.labels(id)[box]}”: {text}" if box else text


def _single_answers(survey: Survey) -> Iterator[tuple[str, str]]:
    for question in survey.questions:
        crossable = len(survey.questions) > 1 or not question.exclusive
        if crossable and question.type != "number" and 1 < len(question.cells) <= _MOST_LABELS:
            labels, text = survey.labels(question.id), survey.wording(question.id)
            for cell in question.cells:
                yield f"{question.id}.{cell}", f"“{labels[cell]}”: {text}"
