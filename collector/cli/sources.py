"""Finding the survey that an argument names, with the coins that are really flipped."""

import re
from pathlib import Path

from client.definition import from_definition
from client.errors import Refusal
from client.survey import Survey
from client.surveyfile.format import NAME
from client.surveyfile.reading import SurveyFile, load_survey

_BUNDLED = re.compile(rb'^const BUNDLED = \{.*?, "survey": (\{"id": .*\})\};\r?$', re.MULTILINE)


def find_file(name: str, db: str) -> SurveyFile:
    """A survey file, or a stored survey's. A file that is stored in `db` keeps its coins."""
    if _is_id(name):
        from collector.store import Store

        with Store(db) as store:
            return store.surveys.get(name).file
    file = load_survey(name)
    if file.survey.doubts and ("://" in str(db) or Path(db).exists()):
        from collector.store import Store

        with Store(db) as store:
            return store.surveys.as_saved(file)
    return file


def find_coins(name: str, db: str) -> Survey:
    """Also from a public definition, or from the script of a host's form."""
    if _is_id(name):
        return find_file(name, db).survey
    if not name.lower().endswith((".json", ".js")):
        return load_survey(name).survey
    content = Path(name).read_bytes()
    if name.lower().endswith(".json"):
        return from_definition(content)
    if not (found := _BUNDLED.search(content)):
        raise Refusal(f"{name} holds no survey. Give the script that `embed --form` wrote.")
    return from_definition(found[1])


def _is_id(name: str) -> bool:
    return bool(NAME.fullmatch(name)) and not Path(name).is_file()
