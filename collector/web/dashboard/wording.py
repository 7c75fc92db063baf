"""Figures and names as the pages write them."""

from collections.abc import Iterable
from datetime import datetime
from fractions import Fraction

from babel import Locale

from client.errors import counted as counted
from client.languages import translations
from client.question import Question
from client.survey import Survey
from estimator.data.keys import AnswerRef
from estimator.output.wording import Wording

TYPES = {
    "yes_no": "Yes or no",
    "choice": "One option",
    "checklist": "Checklist",
    "scale": "Scale",
    "number": "Number",
    "scale_grid": "Grid",
    "choice_grid": "Grid of options",
    "yes_no_grid": "Grid of yes or no",
}

DECLINING = {
    "yes_no": "It counts as no, and goes through the coins like any other no.",
    "checklist": "It counts as no for every box.",
}
"""What "prefer not to say" comes to, where it is no answer of its own."""

DONE = {
    "saved": "Saved.",
    "reworded": "Saved. Some wording that you changed has translations: check that they still fit.",
    "open": "The survey is open. Share its link.",
    "scheduled": "The survey will start taking responses at its opening time.",
    "closed": "The survey is closed, and the order of its responses has been erased.",
    "closing": "The survey is closed. Its responses' order is erased once others stop reading.",
    "ended": "Saved. The closing time has passed, so the survey is closed.",
    "removed": "The budget is removed.",
    "copied": "This is the copy: a draft with the same questions and coins, and no schedule.",
    "deleted": "The survey and its responses have been deleted.",
    "deleting": "The survey is gone. It is erased from the disk once others stop reading.",
    "batch": "The batch is revoked. Its links no longer work, and the open link stays shut.",
    "shared": "The results are shared.",
    "withdrawn": "The results are withdrawn. Viewers can no longer read them.",
    "revoked": "The token is revoked, and whoever used it is signed out.",
}
"""What a page says after a redirect. Its address carries only a key, so no link can plant text."""


def as_labels(values: Iterable[str]) -> dict[str, str]:
    """A menu's entries, where each value is shown as it is."""
    return {value: value for value in values}


def names(survey: Survey) -> dict[str, str]:
    """The survey's own words for each group, reported question and QUESTION.OPTION."""
    words = Wording([survey])
    found = {name: words.column(name).wording for name in survey.groups}
    for question in survey.reported:
        refs = (AnswerRef(question.id, cell) for cell in (None, *question.cells))
        found |= {str(ref): words.answer(ref) for ref in refs}
    return found


def group_labels(survey: Survey, name: str) -> dict[str, str]:
    """How each label of a group is shown."""
    return as_labels(survey.groups[name]) | Wording([survey]).column(name).labels


def kind(question: Question, wording: Wording) -> str:
    """What a question's figures are of."""
    if question.items:
        reaches = f"whether it reaches {question.at_least}" if question.at_least else "its mean"
        return f"A sum of {counted(len(question.items), 'answer')}: {reaches}"
    asking = wording.asking(question.id)
    arms = [survey.id for survey in asking if survey.question(question.id).direct]
    where = f" in {', '.join(arms)}" if len(arms) < len(asking) else ""
    direct = f", asked directly{where}" if arms else ""
    follow_up = ", a follow-up" if question.show_if else ""
    return f"{TYPES[question.type]}{direct}{follow_up}"


def language(tag: str) -> str:
    """Its name in itself, where the interface is translated into it, or else in English."""
    if tag in translations():
        return translations()[tag]["language"]
    return str(Locale("en").languages.get(tag.replace("-", "_"), tag))


def figure(value: float | Fraction) -> str:
    """Three significant figures, but all of a large number's digits.

    >>> figure(1.38629), figure(12345.6), figure(Fraction(1, 4))
    ('1.39', '12,346', '0.25')
    """
    return f"{float(value):,.0f}" if abs(float(value)) >= 100 else f"{float(value):.3g}"


def moment(time: datetime) -> str:
    return f"{time.day} {time:%b %Y, %H:%M} {zone(time)}"


def zone(time: datetime) -> str:
    offset = f"{time:%z}"
    return "UTC" if offset == "+0000" else f"UTC{offset[:3]}:{offset[3:5]}"
