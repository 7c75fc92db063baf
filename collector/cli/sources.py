"""Finding the survey that an argument names, with the coins that are really flipped."""

from pathlib import Path

from client.survey import Survey
from client.surveyfile.format import NAME
from client.surveyfile.loading import load_coins
from client.surveyfile.reading import SurveyFile, load_survey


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
    return find_file(name, db).survey if _is_id(name) else load_coins(name)


def _is_id(name: str) -> bool:
    return bool(NAME.fullmatch(name)) and not Path(name).is_file()
