"""Changing a stored survey's file over HTTP."""

from datetime import datetime

from werkzeug.exceptions import Forbidden

from client.errors import Refusal
from client.surveyfile.editing import put, rewritten
from client.surveyfile.reading import SurveyFile, parse_survey
from client.surveyfile.toml import parse
from collector.store import StoredSurvey
from collector.web.http import current_store
from collector.web.researcher.access import current_token

BEYOND_ONE_SURVEY = {
    "experiment": "affects other surveys",
    "series": "affects other surveys",
    "wave": "affects other surveys",
    "charge_to": "affects other surveys",
    # Raising it is no safer: the same counts under two thresholds say more than under either.
    "min_group": "limits what tokens are shown",
}


def check_reach(stored: StoredSurvey, file: SurveyFile) -> None:
    """Refuse a new version of a survey's file that goes further than the request's token."""
    if file.survey.id != stored.survey.id:
        raise Refusal(f"The id of a saved survey cannot change: it must be {stored.survey.id!r}.")
    for key, why in BEYOND_ONE_SURVEY.items() if current_token().survey else ():
        if getattr(file.settings, key) != getattr(stored.settings, key):
            raise Forbidden(f"{key} {why}, so a token for one survey cannot change it.")


def replace_survey(stored: StoredSurvey, file: SurveyFile, *, reword: bool = False) -> StoredSurvey:
    check_reach(stored, file)
    return current_store().surveys.save(file, reword=reword)


def scheduled(
    stored: StoredSurvey, opens: datetime | None, closes: datetime | None, zone: str | None
) -> SurveyFile:
    """The survey's file with both times, and the zone to show them in. None takes one out."""
    return with_keys(
        stored, opens=opens, closes=closes, time_zone=zone if opens or closes else None
    )


def with_keys(stored: StoredSurvey, **keys: object) -> SurveyFile:
    data = parse(stored.source)
    for key, value in keys.items():
        put(data, key, value)
    return parse_survey(rewritten(stored.source, data))


def copy(id: str, new: str, wave: str | None) -> StoredSurvey:
    if current_token().survey:
        raise Forbidden("A token for one survey cannot make another.")
    return current_store().surveys.copy(id, new, wave=wave)
