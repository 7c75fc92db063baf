"""A survey's coins, from any file that holds them."""

import re
from pathlib import Path

from client.definition import from_definition
from client.errors import Refusal
from client.survey import Survey
from client.surveyfile.reading import load_survey
from client.surveyfile.schema import naming

PUBLIC_SUFFIXES = (".json", ".js")
_BUNDLED = re.compile(rb'^const BUNDLED = \{.*?, "survey": (\{".*\})\};\r?$', re.MULTILINE)


def load_coins(path: str | Path) -> Survey:
    """The survey in a public definition (.json), the script of a host's form (.js), or a file.

    Parameters
    ----------
    path : str or Path
        The file. A definition or a script holds the exact coins that devices flipped, whichever
        version wrote it. Anything else is read as a survey file.

    Returns
    -------
    Survey
    """
    suffix = Path(path).suffix.lower()
    if suffix not in PUBLIC_SUFFIXES:
        return load_survey(path).survey
    with naming(str(path)):
        try:
            content = Path(path).read_bytes()
        except OSError as error:
            raise Refusal(f"Cannot read the file: {error.strerror}.") from None
        if suffix == ".json":
            return from_definition(content)
        if not (found := _BUNDLED.search(content)):
            raise Refusal("it holds no survey. Give the script that was made for a host's form")
        return from_definition(found[1])
