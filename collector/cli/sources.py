"""Finding the survey that an argument names, with the coins that are really flipped."""

from pathlib import Path
from typing import TYPE_CHECKING

from client.survey import Survey
from client.surveyfile.format import NAME
from client.surveyfile.loading import PUBLIC_SUFFIXES, load_coins
from client.surveyfile.reading import SurveyFile, parse_survey, read_allowances
from client.surveyfile.sampling import SamplingPlan
from client.surveyfile.schema import naming
from client.surveyfile.toml import parse, read_text

if TYPE_CHECKING:
    from collector.store import Store, StoredSurvey


def read_source(path: str, db: str) -> str:
    """A survey file's text. If it is that of a survey in `db`, its scales keep their points."""
    with naming(path):
        source = read_text(path)
        if "scale" not in source or not _exists(db):
            return source
        parse(source)
    with _open(db) as store:
        return store.surveys.completed(source)


def read_file(path: str, db: str) -> SurveyFile:
    source = read_source(path, db)
    with naming(path):
        return parse_survey(source)


def find_file(name: str, db: str) -> SurveyFile:
    """A survey file, or a stored survey's. A file that is stored in `db` keeps its coins."""
    if _is_id(name):
        return _stored(name, db).file
    file = read_file(name, db)
    if file.survey.uncertain_coins and _exists(db):
        with _open(db) as store:
            return store.surveys.as_saved(file)
    return file


def find_files(name: str, db: str) -> list[SurveyFile]:
    """Also those of a stored experiment or series, drafts included."""
    if not _is_id(name):
        return [find_file(name, db)]
    from collector.findings import select

    with _open(db) as store:
        return [stored.file for stored in select(store, name, drafts=True).surveys]


def find_coins(name: str, db: str) -> Survey:
    """Also from a public definition, or from the script of a host's form."""
    if _is_id(name):
        return _stored(name, db).survey
    public = Path(name).suffix.lower() in PUBLIC_SUFFIXES
    return load_coins(name) if public else read_file(name, db).survey


def find_plan(name: str, db: str) -> SamplingPlan | None:
    """The sampling plan that goes with `find_coins`, read without fitting a file once more."""
    if _is_id(name):
        return _stored(name, db).settings.sampling
    if Path(name).suffix.lower() in PUBLIC_SUFFIXES:
        return None
    source = read_source(name, db)
    with naming(name):
        return read_allowances(source)[0].sampling


def _stored(id: str, db: str) -> "StoredSurvey":
    with _open(db) as store:
        return store.surveys.get(id)


def _open(db: str) -> "Store":
    """Only now is the store imported, as planning often needs no database."""
    from collector.store import Store
    from collector.store.preloading import preload_sqlite_utils

    preload_sqlite_utils()
    return Store(db)


def _exists(db: str) -> bool:
    return "://" in str(db) or Path(db).exists()


def _is_id(name: str) -> bool:
    return bool(NAME.fullmatch(name)) and not Path(name).is_file()
