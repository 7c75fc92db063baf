"""The controls of the results page, which between them set every option of a request.

An option that has no control of its own gets a plain one, made from its declaration.
"""

from itertools import combinations

from flask import request

from client.question import Question
from client.survey import Survey
from collector.store import StoredSurvey
from collector.web.dashboard import typed, wording
from collector.web.researcher.inputs import OPTIONS, Arguments
from estimator.data.direct import column_names
from estimator.data.keys import AnswerRef, columns_in

MENUS = {
    "by": "the menu “Break down by”",
    "anytime": "the menu “Intervals”",
    "busy": "the menu “Busy addresses”",
}
NAMES = MENUS | {
    "difference": "“Compare two groups”",
    "rake": "“Weight to the population”",
    "always_no": "“If some always say no”",
    "any_of": "“Any of several answers”",
}
"""What messages call each option."""
ACROSS_LABELS = {
    "test": ("Test whether they differ at all", "with a test of whether the labels differ"),
    "against_rest": ("Compare each with all the others", "for each label against the rest"),
    "pooled": ("Add pooled estimates, for many small groups", "with pooled estimates"),
}
"""For each option that looks across a breakdown's labels: its tick, and how a notice words it."""
_FORMS = (
    *ACROSS_LABELS,
    "arms",
    "waves",
    "difference",
    "rake",
    "population",
    "always_no",
    "any_of",
)
PLAIN = [option for name, option in OPTIONS.items() if name not in (*MENUS, *_FORMS)]

_MOST_LABELS = 30
"""Of a question or group whose every label gets a menu entry or a field."""


def arguments() -> Arguments:
    """The address's parameters as the API takes them, without the empty ones.

    A form cannot write all of those, so `rake.GROUP:LABEL` is one label's size, and
    `always_no.percent` is a share in percent.
    """
    found: Arguments = {}
    for key, value in request.args.items(multi=True):
        name, dot, label = key.partition(".")
        if name not in (*OPTIONS, "question") or not (word := value.strip()):
            continue
        if dot and name == "always_no":
            word = str(typed.percent(word))
        elif dot:
            word = f"{label}={typed.whole_number(word)}"
        found.setdefault(name, []).append(word)
    return found


def drop_outdated(query: Arguments, survey: Survey) -> None:
    """When the breakdown has changed from `was_by`, leave out the options that cannot follow it."""
    by = request.args.get("by", "")
    if request.args.get("was_by", by) == by:
        return
    outdated = ["population"] if "waves" in query else ["population", "difference"]
    if AnswerRef.parse(by).question in (question.id for question in survey.questions):
        outdated += ["always_no", "any_of", *ACROSS_LABELS]
    elif not by:
        outdated += ACROSS_LABELS
    for name in outdated:
        query.pop(name, None)


def breakdowns(survey: Survey, *, by_question: bool) -> dict[str, dict[str, str]]:
    """Under each heading of the menu, the values of `by` and their words."""
    groups = [*combinations(survey.groups, 1), *combinations(survey.groups, 2)]
    if len(survey.groups) > 2:
        groups.append(tuple(survey.groups))
    values = {"Group": list(map(",".join, groups)), "Direct answer to": column_names(survey.direct)}
    if by_question:
        # An answer needs another to be crossed with. A checklist's boxes have each other.
        several = len(survey.questions) > 1
        crossable = [q for q in survey.questions if several or q.type == "checklist"]
        values["Answer to"] = [q.id for q in survey.questions if several]
        values["One answer against the rest"] = [name for q in crossable for name in _options(q)]
    names = wording.names(survey)
    return {
        heading: {by: splitting(names, by) for by in listed}
        for heading, listed in values.items()
        if listed
    }


def splitting(names: dict[str, str], by: str) -> str:
    """A value of `by` in the survey's own words."""
    return names.get(by) or " and ".join(names.get(name, name) for name in columns_in(by))


def variables(survey: Survey) -> dict[str, dict[str, str]]:
    """The groups and direct questions to compare or weight by, with the words for each label."""
    found = {name: wording.group_labels(survey, name) for name in survey.groups}
    for question in survey.direct:
        if question.type in ("yes_no", "choice"):
            labels = survey.labels(question.id)
            found[question.id] = {choice: labels[choice] for choice in question.choices}
    return found


def weighable(stored: StoredSurvey) -> dict[str, dict[str, str]]:
    """Those that can be weighted to a population, which the plan's clusters cannot."""
    cluster = stored.settings.sampling and stored.settings.sampling.cluster
    offered = variables(stored.survey).items()
    return {name: each for name, each in offered if len(each) <= _MOST_LABELS and name != cluster}


def yes_no_answers(survey: Survey) -> dict[str, str]:
    """What `any_of` can take: protected yes/no questions, boxes and options."""
    names = wording.names(survey)
    each = ([q.id] if q.type == "yes_no" else _options(q) for q in survey.questions)
    return {name: names[name] for listed in each for name in listed}


def _options(question: Question) -> list[str]:
    listed = question.type != "number" and 1 < len(question.cells) <= _MOST_LABELS
    return [f"{question.id}.{cell}" for cell in question.cells if listed]
