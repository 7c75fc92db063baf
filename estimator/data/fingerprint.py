"""Making sure that responses are analysed with the coins that were flipped."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from client.errors import Refusal, names

if TYPE_CHECKING:
    from client.survey import Survey

DESIGN_FIELD = "twocoin_design"

NAME_THE_COINS = (
    "To name the coins, {survey} also takes a stored survey's id, its public definition as a .json "
    "file, or the .js script of a host's form."
)
_BY_OPTION = (
    f"{NAME_THE_COINS} If the coins that the file gives today are the ones, say so with "
    "{same_coins}."
)
_IN_PYTHON = (
    "Give the stored survey, or what load_coins reads from its public definition or a form's "
    "script."
)
_BY_COLUMN = (
    f"{_IN_PYTHON} If the coins that the file gives today are the ones, put the survey's design in "
    f"a column {DESIGN_FIELD}."
)


def check_known(survey: "Survey", ids: Iterable[str], remedy: str = _BY_OPTION) -> None:
    """For responses with no fingerprint: refuse questions whose coins the file leaves in doubt."""
    for id in ids:
        if id in survey.uncertain_coins:
            raise Refusal(
                f"These responses carry no fingerprint of their design, so the coins of {id!r} are "
                f"not known. {survey.uncertain_coins[id]}",
                remedy=remedy,
            )


def check_export(data: Any, survey: "Survey", ids: Iterable[str]) -> None:
    """Refuse a DataFrame unless all its rows are known to have these questions' coins."""
    if DESIGN_FIELD not in data:
        check_known(survey, ids, _BY_COLUMN)
    elif others := [each for each in data[DESIGN_FIELD].unique() if str(each) != survey.design]:
        raise Refusal(
            f"Some rows did not come from this survey's questions and coins: {DESIGN_FIELD!r} "
            f"holds {names(others)}, not {survey.design!r}.",
            remedy=f"Keep one design's rows. {_IN_PYTHON}",
        )
