"""The buttons that change a draft. A button's value is a path, such as question:3:up."""

from collections.abc import Sequence
from typing import TypeVar

from flask import request

from client.errors import Refusal
from collector.web.dashboard import typed, wording
from collector.web.dashboard.builder import layout, option_fields, presets
from collector.web.dashboard.builder.draft import Card, Draft
from estimator.planning.levels import PRIVACY_LEVELS

T = TypeVar("T")

_STEPS = {"up": -1, "down": 1}


def apply(draft: Draft, action: list[str]) -> str:
    """Returns the control that takes the focus."""
    match action:
        case ["level", name] if name in PRIVACY_LEVELS and "questions" in draft.data:
            PRIVACY_LEVELS[name].apply(draft.data)
            return f"level.{name}"
        case ["question", place, *rest]:
            cards = sorted(draft.cards(), key=lambda card: card.place)
            return _apply_to_question(draft, _at(cards, place), rest)
        case ["page", "add"]:
            return layout.add_page(draft)
        case ["page", place, kind] if kind in wording.TYPES:
            return layout.add(draft, _at(range(len(draft.pages())), place), kind)
        case ["page", place, "direct" | "protected" as mode]:
            return layout.mark_page(draft, _at(range(len(draft.pages())), place), mode)
        case ["page", place, "up" | "down" | "remove" as verb]:
            number = _at(range(len(draft.tables("sections"))), place)
            if verb == "remove":
                return layout.remove_page(draft, number)
            return layout.move_page(draft, number, _STEPS[verb])
        case ["score", "add"]:
            return layout.add_score(draft)
        case ["score", place, "remove"]:
            return layout.remove_score(draft, _at(range(len(draft.tables("scores"))), place))
    raise Refusal("That cannot be done here.")


def _apply_to_question(draft: Draft, card: Card, action: list[str]) -> str:
    match action:
        case ["up" | "down" as way]:
            return layout.move(draft, card, _STEPS[way])
        case ["move"]:
            number = request.form.get(f"{card.name}.number", 0, type=int)
            return layout.move_to(draft, card, number)
        case ["copy"]:
            return layout.duplicate(draft, card)
        case ["labels", name] if name in presets.LABEL_SETS:
            presets.label_scale(card.question, name)
            return f"{card.name}.labels.{name}"
        case ["listed"]:
            option_fields.as_options(card.question)
            return f"{card.name}.options"
        case ["remove"]:
            return layout.remove(draft, card)
        case ["options" | "items" as key, "up" | "down" as way, row]:
            # The button names a row of the form, and each row may hold any number of lines.
            sizes = [len(typed.listed(each)) for each in request.form.getlist(f"{card.name}.{key}")]
            place = sum(sizes[: _at(range(len(sizes)), row)])
            if sizes[int(row)]:
                place = option_fields.move_row(card.question, key, place, _STEPS[way])
            return f"{card.name}.{key}.{way}{place}"
    raise Refusal("That cannot be done here.")


def _at(things: Sequence[T], place: str) -> T:
    if place not in map(str, range(len(things))):
        raise Refusal("That is no longer in the survey.")
    return things[int(place)]
