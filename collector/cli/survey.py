"""`twocoin survey`."""

import sys

import click

from client.errors import names
from client.surveyfile.reading import SurveyFile
from collector.cli.check import check
from collector.cli.common import db_option, emit, format_option, say, warn
from collector.cli.importing import import_survey
from collector.cli.sources import read_file
from collector.cli.storing import NOT_YET_ERASED, reword_option, warn_if_invalidated
from collector.cli.translate import translate
from collector.store import ChargeDue, Store

_COLUMNS = ("id", "status", "reports", "epsilon", "title")


@click.group(commands=[check, import_survey, translate])
def survey() -> None:
    """Import, check, translate, create, copy, open, close, list and delete surveys."""


@survey.command()
@click.argument("file", metavar="SURVEY.toml")
@click.option("--draft", is_flag=True, help="Take no responses until `twocoin survey open`.")
@click.option(
    "--reuse-id",
    is_flag=True,
    help="Take the id of a deleted survey. Devices that answered that one will not be asked.",
)
@reword_option
@db_option
def create(file: str, draft: bool, reuse_id: bool, reword: bool, db: str) -> None:
    """Store a survey and open it. For one that exists, correct its wording and settings."""
    loaded = read_file(file, db)
    with Store(db, create=True) as store:
        loaded = store.surveys.as_saved(loaded)
        charges = store.surveys.charges_due(loaded, opening=_opens(store, loaded, draft))
        with warn_if_invalidated(store, loaded.survey.id):
            stored = store.surveys.save(loaded, draft=draft, reuse_id=reuse_id, reword=reword)
    say(*loaded.notes, f"Saved survey {stored.survey.id}. Its status is: {stored.status}.")
    _say_charged(charges)


@survey.command()
@click.argument("id")
@click.argument("new")
@click.option("--wave", metavar="NAME", help="The copy's wave in the series.  [default: NEW]")
@db_option
def copy(id: str, new: str, wave: str | None, db: str) -> None:
    """Make the draft NEW, with the questions of survey ID and exactly its coins."""
    with Store(db) as store:
        stored = store.surveys.copy(id, new, wave=wave)
    say(f"Saved survey {new} as a draft, with the questions and coins of {id}.")
    if stored.invite_only:
        say(f"It is by invitation only, as {id} is, and needs invitations of its own.")
    if experiment := stored.settings.experiment:
        say(f"It has no protected question, so it stays an arm of the experiment {experiment!r}.")
    if series := stored.settings.series:
        say(f"It is the wave {stored.wave!r} of the series {series!r}.")


def _opens(store: Store, file: SurveyFile, draft: bool) -> bool:
    """Only a new survey is opened by saving it."""
    return not draft and all(stored.survey.id != file.survey.id for stored in store.surveys.all())


def _say_charged(charges: list[ChargeDue]) -> None:
    for each in charges:
        say(f"The budget {each.budget!r} paid epsilon {float(each.epsilon):g} for {each.year}.")


@survey.command("list")
@db_option
@format_option
def list_surveys(db: str, form: str) -> None:
    """Show every survey, and finish any erasing that had to wait."""
    with Store(db) as store:
        rows = [store.summary(stored) for stored in store.surveys.all()]
        emit(rows, form, _COLUMNS)
        if controls := [row["id"] for row in rows if row["epsilon"] is None]:
            say(f"No epsilon limits {names(controls)}, where every answer is recorded as given.")
        if not store.surveys.eraser.finish():
            warn([NOT_YET_ERASED])


@survey.command("open")
@click.argument("id")
@db_option
def open_survey(id: str, db: str) -> None:
    """Take responses for a draft, or again for a closed survey."""
    with Store(db) as store:
        stored, charges = store.surveys.get(id), []
        if stored.settings.charge_to:
            charges = store.surveys.charges_due(stored.file, opening=True)
        say(f"Survey {id} is {store.surveys.open(id).status}.")
    _say_charged(charges)


@survey.command()
@click.argument("id")
@db_option
def close(id: str, db: str) -> None:
    """Stop taking responses, and erase the order that they came in."""
    with Store(db) as store:
        erased = store.surveys.close(id)
    say(f"Survey {id} is closed.")
    if not erased:
        warn([NOT_YET_ERASED])


@survey.command()
@click.argument("id")
@click.option("--yes", "sure", is_flag=True, help="Do not ask for confirmation at a terminal.")
@db_option
def delete(id: str, sure: bool, db: str) -> None:
    """Remove a survey and all its counts, for good."""
    with Store(db) as store:
        count = store.counts.total(store.surveys.get(id))
        if count and not sure and sys.stdin.isatty():
            question = f"Delete {id} and its {count:,} responses? They cannot be collected again"
            click.confirm(question, abort=True, err=True)
        erased = store.surveys.delete(id)
    say(f"Deleted survey {id}." if erased else f"Survey {id} is gone, but not yet from the disk.")
    if not erased:
        warn([NOT_YET_ERASED])
    if count:
        say("Devices that answered it remember that id, so give any new survey another.")
