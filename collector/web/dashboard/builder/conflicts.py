"""What a save would overwrite, when the survey was changed elsewhere after the edit began."""

from contextlib import suppress
from typing import Any

from client.errors import Refusal
from client.surveyfile.format import SurveyEntry
from client.surveyfile.schema import keys
from collector.web.dashboard.builder.draft import Draft

_MOST_NAMED = 8


def overwritten(base: str, stored: str, mine: str) -> list[str]:
    """A warning that names the changes from `base` to `stored`, or none if saving loses nothing."""
    if stored in (base, mine):
        return []
    before, theirs, ours = map(_parts, (base, stored, mine))
    lost = [
        label
        for key, (label, _) in (before | theirs).items()
        if theirs.get(key) not in (before.get(key), ours.get(key))
    ]
    if len(lost) > _MOST_NAMED:
        lost[_MOST_NAMED:] = [f"and {len(lost) - _MOST_NAMED} more"]
    return [
        "This survey was changed elsewhere after you began. Saving your version undoes those "
        f"changes, which are to: {'; '.join(lost) or 'its order, layout or comments'}."
    ]


def _parts(source: str) -> dict[tuple[str, ...], tuple[str, Any]]:
    """The label and the value of each setting and each question."""
    parts: dict[tuple[str, ...], tuple[str, Any]] = {}
    with suppress(Refusal):
        draft = Draft.read(source)
        for name, key in keys(SurveyEntry).items():
            if name != "questions":
                parts[name,] = key.label.lower(), draft.data.get(name)
        wordings = draft.wordings()
        for card in draft.cards():
            parts["questions", card.id] = f"the question “{wordings[card.id]}”", card.question
    return parts
