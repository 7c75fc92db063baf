"""Changing a stored survey's file over HTTP."""

from datetime import datetime

from werkzeug.exceptions import Forbidden

from client.errors import Refusal
from client.survey_file import SurveyFile, parse_survey
from client.toml_editing import put, rewritten
from client.toml_file import parse
from collector.http import current_store
from collector.researcher.access import current_token
from collector.store import StoredSurvey


def replace_survey(stored: StoredSurvey, file: SurveyFile) -> StoredSurvey:
    """Store a new version of a survey's file, as far as the request's token reaches."""
    if file.survey.id != stored.survey.id:
        raise Refusal(f"The id of a saved survey cannot change: it must be {stored.survey.id!r}.")
    for key in ("experiment", "charge_to") if current_token().survey else ():
        if getattr(file.settings, key) != getattr(stored.settings, key):
            raise Forbidden(f"{key} affects other surveys, so a token for one cannot change it.")
    return current_store().surveys.save(file)


def schedule(stored: StoredSurvey, opens: datetime | None, closes: datetime | None) -> StoredSurvey:
    """Write both times into the survey's file. None takes one out."""
    data = parse(stored.source)
    for key, time in (("opens", opens), ("closes", closes)):
        put(data, key, time)
    return replace_survey(stored, parse_survey(rewritten(stored.source, data)))
