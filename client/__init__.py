"""What runs on the respondent's device: the coins, the survey's definition and the respondent."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from client.coins import Coins
    from client.die import Die
    from client.errors import Refusal
    from client.linked import LinkedCoins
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
    "Coins": "coins",
    "Die": "die",
    "LinkedCoins": "linked",
    "Refusal": "errors",
    "Respondent": "respondent",
    "Survey": "survey",
    "load_survey": "survey_file",
    "parse_survey": "survey_file",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command loads only what it runs."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
