"""A refusal in the form's terms: the control that it is about, and words that name no key or id."""

import re
from typing import NamedTuple

from client import limits
from client.errors import Refusal, no_options, worded
from client.question import SKIP
from collector.web.dashboard.builder.draft import Card, Draft

_NAME = "Use up to 64 letters (a to z), digits, - or _, in a name that is not yet taken."
_EPSILON = f"Give an epsilon from {limits.LEAST_EPSILON:g} to {limits.EPSILON:g}"
_ENDS = "Give two numbers, the lowest below the highest"
_PEOPLE = "Give a whole number of people, from 1."

# A file's refusal of these keys says what to write there, which is not what to type here.
_ADVICE = {
    "title": "Give the survey a title.",
    "text": "Type its wording.",
    "questions": "Add at least one question.",
    "id": _NAME,
    "experiment": _NAME,
    "language": "Give the language's name or its tag, such as Spanish or pt-BR.",
    "prevalence": "Expect from 0 to 100% yes.",
    "margin": "Aim for a margin from 0.1 to 50 points.",
    "planned": _PEOPLE,
    "min_group": _PEOPLE,
    "completion_url": "Start the address with https:// or http://.",
    "budget": f"{_EPSILON}, or choose a level.",
    "answer_epsilon": f"{_EPSILON}, or choose a level.",
    "epsilon": f"{_EPSILON} that covers any follow-ups too, or leave it empty.",
    "total_epsilon": f"{_EPSILON}, or leave it empty.",
    "coins": "Give each coin a chance between 0 and 1, such as 0.6, and leave the epsilon empty.",
    "importance": "Give a number above 0, or leave it empty.",
    "assume": "Expect an answer that it could have, such as 10% for a share, or leave that empty.",
    "min": f"{_ENDS}. A scale runs in whole numbers, with up to {limits.OPTIONS} points.",
    "step": f"Give a step that leads from lowest to highest in up to {limits.OPTIONS} values.",
    "items": f"Give the grid at least one item, and up to {limits.QUESTIONS}.",
    "sum_of": "Tick the questions that it adds up.",
    "at_least": "Give a number that some sums reach and others do not, or leave it empty.",
    "trim": "Give a number above 1, with a population below, or leave it empty.",
    "fpc": "Give a number of people, with no clusters, or leave it empty.",
    "population": "Give each size as a number above 0.",
}
_ADVICE |= {"max": _ADVICE["min"], "new_language": _ADVICE["language"]}
_CONTROLS = {"coins": "truth", "sum_of": "items"}
_PLACE = re.compile(r"^(?:(?:Question '.*?'|Score '.*?'|strings\.\S+|key '\w+'|options): )+")


class Mistake(NamedTuple):
    control: str
    message: str


_UNFIT = Mistake("level", "What was set by hand does not fit these questions. Choose a level.")


def mistake(draft: Draft, refusal: Refusal) -> Mistake:
    wordings = draft.wordings()
    said = _PLACE.sub("", worded(refusal, no_options))
    said = re.sub(r"'([\w?-]+)'", lambda id: f"“{wordings.get(id[1], id[1])}”", said)
    said = said[:1].upper() + said[1:]
    cards = {id: card for card in draft.cards() for id in card.ids}
    scores = [score.get("id", "") for score in draft.tables("scores")]
    groups = list(draft.data.get("groups", ()))
    match refusal.field:
        case ("questions", id, *keys) if id in cards:
            card = cards[id]
            control, said = _in_question(draft, card, keys, said)
            return Mistake(f"{card.name}.{control}", f"{_named(wordings[card.ids[0]])}: {said}")
        case ("scores", id, *keys) if id in scores:
            control, said = _advised(keys[0] if keys else "", said)
            name = f"score{scores.index(id)}.{control or 'items'}"
            return Mistake(name, f"{_named(wordings[id])}: {said}")
        case ("sections", number, *_):
            advice = f"Page {number} is empty. Give it a question or an introduction, or remove it."
            page = int(number) - 1
            return Mistake(f"page{page}.text", said if draft.pages()[page] else advice)
        case ("groups", name, "labels") if name in groups:
            advice = "Give the group its labels, each once and of up to 200 characters."
            return Mistake(f"group{groups.index(name)}.labels", advice)
        case ("groups", name) if name in groups:
            advice = f"{_NAME} Links keep lang, preview and shared for themselves."
            return Mistake(f"group{groups.index(name)}.id", advice)
        case ("strings", tag, key) if tag == draft.shown.shown:
            return Mistake(f"strings.{key}", said.replace(key[:1].upper() + key[1:], "This", 1))
        case ("sampling", *keys):
            control, said = _advised(keys[0] if keys else "", said)
            usual = "cluster" if "cluster" in draft.data["sampling"] else "population"
            return Mistake(f"sampling.{control or usual}", said)
        case ("linked" | "fixed", *_):
            return _UNFIT
        case ("budget",) if _is_epsilon(draft.data.get("budget", limits.EPSILON)):
            return _UNFIT
        case (key,):
            return Mistake(*_advised(key, said))
    return Mistake("", said)


def _in_question(draft: Draft, card: Card, keys: list[str], said: str) -> tuple[str, str]:
    if keys[:1] == ["show_if"]:
        gate, options = draft.branch(card.question)
        gates = draft.gates(card, draft.cards())
        if gate not in draft.wordings():
            return "show_if", "The question that it depended on is gone. Choose who is asked."
        if gate in gates and not (options and draft.answers(gates[gate]).keys() >= set(options)):
            return "when", "Tick the answers for which it is shown."
    if keys and keys != ["options"]:
        return _advised(keys[0], said)
    if SKIP in draft.answers(card.question):
        return "options", "To offer “prefer not to say”, tick its box below. Remove it from here."
    is_listed = "options" in card.question or card.kind.startswith(("choice", "checklist"))
    return "options" if is_listed else "text", said


def _advised(key: str, said: str) -> tuple[str, str]:
    return _CONTROLS.get(key, key), _ADVICE.get(key, said)


def _is_epsilon(value: object) -> bool:
    return isinstance(value, int | float) and limits.LEAST_EPSILON <= value <= limits.EPSILON


def _named(wording: str) -> str:
    return wording if re.fullmatch(r"(Question|Score) \d+", wording) else f"“{wording}”"
