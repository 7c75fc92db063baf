"""A survey's public definition, with what a device needs to know of the collector's other data."""

from base64 import b64encode
from typing import Any

from client.errors import Refusal
from client.response import response_bytes
from client.surveyfile.reading import SurveyFile
from collector.store import Store, StoredSurvey, sealing
from estimator.planning import reidentification

_identifying: dict[str, tuple[str, bool]] = {}
"""By survey id, a revision and whether it is identifying. Working that out takes a while."""


def context(store: Store, stored: StoredSurvey) -> dict[str, Any]:
    """The keys that join `stored.definition()`. Each appears only where it applies."""
    survey, settings = stored.survey, stored.settings
    found: dict[str, Any] = {}
    if survey.shared_device and (key := sealing.public_key(store.database)):
        found["sealing_key"] = b64encode(key).decode()
    if settings.experiment:
        arms = _others(stored, store.surveys.arms(settings.experiment))
        found["other_arms"] = [
            {"id": arm.survey.id, "report_bytes": response_bytes(arm.survey)} for arm in arms
        ]
    if settings.series and _can_be_linked(stored):
        waves = filter(_can_be_linked, _others(stored, store.surveys.waves(settings.series)))
        found["series"] = settings.series
        found["other_waves"] = [{"id": w.survey.id, "epsilon": w.survey.epsilon} for w in waves]
    if _is_identifying(stored):
        found["identifying"] = True
    return found


def is_identifying(file: SurveyFile) -> bool:
    """Whether most respondents would be alone in their groups and direct answers."""
    try:
        alone = max((exposure.alone for exposure in reidentification.exposures(file)), default=0)
    except Refusal:  # A mistake in the planning keys must not take the page down, or its warning.
        return True
    return 2 * alone > reidentification.sample_size(file)


def _is_identifying(stored: StoredSurvey) -> bool:
    if not stored.survey.direct:
        return False
    id = stored.survey.id
    if _identifying.get(id, ("",))[0] != stored.revision:
        _identifying[id] = stored.revision, is_identifying(stored.file)
    return _identifying[id][1]


def _can_be_linked(stored: StoredSurvey) -> bool:
    """Any direct answer may set someone apart, and so find their response in another wave."""
    return bool(stored.survey.direct)


def _others(stored: StoredSurvey, related: list[StoredSurvey]) -> list[StoredSurvey]:
    return [each for each in related if each.number != stored.number and each.status != "draft"]
