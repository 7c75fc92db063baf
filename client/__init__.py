"""What runs on the respondent's device: the coins, the survey's definition and the respondent."""

from typing import TYPE_CHECKING

from client.lazy import exports

if TYPE_CHECKING:
    from client.errors import Refusal
    from client.mechanisms.coins import Coins
    from client.mechanisms.die import Die
    from client.mechanisms.linked import LinkedCoins
    from client.respondent import Respondent
    from client.survey import Survey
    from client.survey_file import load_survey, parse_survey

__all__ = [
    "Coins",
    "Die",
    "LinkedCoins",
    "Refusal",
    "Respondent",
    "Survey",
    "load_survey",
    "parse_survey",
]

_HOMES = {
    "Coins": "mechanisms",
    "Die": "mechanisms",
    "LinkedCoins": "mechanisms",
    "Refusal": "errors",
    "Respondent": "respondent",
    "Survey": "survey",
    "load_survey": "survey_file",
    "parse_survey": "survey_file",
}

__getattr__ = exports(__name__, _HOMES)
