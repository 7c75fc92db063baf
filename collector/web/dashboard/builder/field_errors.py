"""Placing a refusal in the form: the control that it is about, and the advice to show there."""

from typing import NamedTuple

from client.errors import Refusal, no_options, worded
from client.mistake import Mistake
from client.surveyfile.format import advice
from collector.store import Conflict
from collector.web.dashboard.builder.draft import Draft


class FieldError(NamedTuple):
    """A message with no `control` on the page stands at its top."""

    control: str
    message: str


def field_error(draft: Draft, refusal: Refusal) -> FieldError:
    quoted = {id: f"“{text}”" for id, text in draft.wordings().items()}
    is_about_the_store = isinstance(refusal, Conflict) and not isinstance(refusal, Mistake)
    said = worded(refusal, no_options) if is_about_the_store else advice(refusal, quoted.get)
    owners = {id: (card.name, card.id) for card in draft.cards() for id in card.ids}
    for place, score in enumerate(draft.tables("scores")):
        owners[score.get("id", "")] = f"score{place}", score.get("id", "")
    groups = list(draft.data.get("groups", ()))
    match refusal.field:
        case ("questions" | "scores", id, *keys) if id in owners:
            name, id = owners[id]
            key = {"coins": "truth"}.get(key := next(iter(keys), "text"), key)
            return FieldError(f"{name}.{key}", f"{quoted[id]}: {said}")
        case ("sections", number, key, *_):
            return FieldError(f"page{int(number) - 1}.{key}", said)
        case ("groups", name, *keys) if name in groups:
            return FieldError(f"group{groups.index(name)}.{'labels' if keys else 'id'}", said)
        case ("strings", tag, key) if tag == draft.shown.shown:
            return FieldError(f"strings.{key}", said)
        case ("linked" | "fixed", *_):
            return FieldError("level", said)
    return FieldError(".".join(refusal.field[:2]), said)
