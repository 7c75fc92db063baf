"""Asking first, when a step cannot be taken back: it charges a budget, or it shuts people out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from flask import request

from client.surveyfile.reading import SurveyFile
from collector.store import Conflict, StoredSurvey
from collector.store.counts import digest
from collector.store.edit_rules import PENDING_LOST, invalidates_pending, rewordings
from collector.web.dashboard import wording
from collector.web.http import current_store
from collector.web.researcher import editing
from collector.web.researcher.access import current_token


@dataclass
class Unconfirmed(Exception):
    """What a step would do to the survey at this `revision`.

    The button that agrees sends `key`, which fits only these words and this revision.
    """

    consequences: list[str]
    revision: str

    @property
    def key(self) -> str:
        return digest(self.revision, *self.consequences).hex()


def save_confirmed(
    stored: StoredSurvey, file: SurveyFile, done: str, warnings: Sequence[str] = ()
) -> str:
    """Save the file once `warnings` and its consequences are confirmed. Returns a key of `DONE`."""
    editing.check_reach(stored, file)
    file = stored.revised_to(file)
    consequences, before = [*warnings, *_charges(file, opening=False)], stored.status
    after = replace(stored, settings=file.settings).status
    if after == "closed" != before and file.settings.closes:
        closes = wording.moment(file.settings.closes)
        consequences.append(f"The closing time, {closes}, has passed: this closes the survey now.")
    if answered := current_store().counts.total(stored) > 0:
        consequences += rewordings(stored.history, stored.survey, file.survey)
    unanswered = before in ("open", "closed") and not answered
    if (
        unanswered
        and stored.source != file.source
        and invalidates_pending(stored.survey, file.survey)
    ):
        consequences.append(PENDING_LOST)
    _require_confirmation(stored, consequences)
    current_store().surveys.save(file, reword=answered)
    return done if after == before else "ended" if after == "closed" else after


def open_confirmed(stored: StoredSurvey) -> StoredSurvey:
    if stored.settings.charge_to:
        _require_confirmation(stored, list(_charges(stored.file, opening=True)))
    return current_store().surveys.open(stored.survey.id)


def _require_confirmation(stored: StoredSurvey, consequences: list[str]) -> None:
    asking = Unconfirmed(consequences, stored.revision)
    if consequences and request.form.get("confirmed") != asking.key:
        raise asking


def _charges(file: SurveyFile, *, opening: bool) -> Iterator[str]:
    """An overdraft is refused here, as there is nothing to agree to."""
    for due in current_store().surveys.charges_due(file, opening=opening):
        charge = f"epsilon {float(due.epsilon):g} to the budget “{due.budget}” for {due.year}"
        # Other surveys have drawn on the budget, and a token for one knows nothing of them.
        left = "" if current_token().survey else f", which has {float(due.remaining):g} left"
        if due.epsilon > due.remaining:
            raise Conflict(f"This would be an overdraft: {charge}{left}. Nothing was charged.")
        yield f"This charges {charge}{left}. A charge stands once its year has begun."
