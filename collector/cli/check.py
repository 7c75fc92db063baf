"""`twocoin survey check`."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from client.errors import Refusal
from client.survey import Survey
from client.surveyfile.points import kept_points_notes, points_in_words
from client.surveyfile.reading import SurveyFile
from client.surveyfile.toml import parse
from client.surveyfile.translation import gaps
from collector.cli.common import db_option, emit, format_option, say, warn, write_output
from collector.cli.planning import PlannedTest, against_option, effect_option, explain, model_option
from collector.cli.sources import find_file
from estimator.output.explanation import privacy_rows, series_in_words, summary, total_in_words
from estimator.planning.levels import PRIVACY_LEVELS
from estimator.planning.outlook import outlook

_HTML = (".html", ".htm")


@click.command()
@click.argument("file", metavar="SURVEY.toml|ID")
@click.option(
    "--ethics",
    is_flag=False,
    flag_value="",
    metavar="[PAGE.html]",
    help="Write a page for an ethics board, by default to ID-ethics.html.",
)
@against_option
@model_option
@effect_option
@db_option
@format_option
def check(file: str, ethics: str | None, db: str, form: str, **given: Any) -> None:
    """Check a survey file, and explain its privacy in plain words.

    `epsilon` limits what a response reveals about one answer, and `total_epsilon` about all of
    them. With --against or --model, the ethics page also carries the power of that test.
    """
    if ethics and not ethics.lower().endswith(_HTML):
        raise click.BadParameter("the page's name must end in .html", param_hint="--ethics")
    loaded = find_file(file, db)
    waves = _stored_waves(loaded, db)
    explain([total_in_words(loaded.survey), *series_in_words(loaded, waves)])
    say("")
    emit(privacy_rows(loaded.survey), form)
    explain([*summary(loaded), *_structure(loaded.survey), *outlook(loaded), *_levels(loaded)])
    warn(map(str, gaps(parse(loaded.source))))
    test = PlannedTest(**given)
    power = test.power(loaded, db, seed=0) if any(test) else None
    if power is not None:
        explain([*power.sentences(), *power.notes])
    if ethics is not None:
        from collector.ethics import ethics_page

        path = ethics or f"{loaded.survey.id}-ethics.html"
        write_output(path, [ethics_page(loaded, power, waves)], _HTML, source=file)
        say("", f"Wrote {path}.")
        if loaded.survey.questions and not loaded.settings.reason.strip():
            warn(['The page gives no reason for this epsilon. Add reason = "..." to the file.'])


def _structure(survey: Survey) -> Iterator[str]:
    """Each scale's points, and who is asked what."""
    scales: dict[str, list[str]] = {}
    for question in survey.asked:
        if question.type == "scale" or question.reverse:
            scales.setdefault(points_in_words(survey, question.id), []).append(question.id)
    yield from (f"Points of {', '.join(ids)}: {points}." for points, ids in scales.items())
    yield from kept_points_notes(survey)
    for section in survey.sections:
        if section.end_if:
            condition = survey.in_words(section.end_if, by_id=True)
            yield f"The survey ends early, and nothing is sent, if {condition}."
    shown: dict[str, list[str]] = {}
    for question in survey.asked:
        if isinstance(question.show_if, tuple):
            shown.setdefault(survey.in_words(question.show_if, by_id=True), []).append(question.id)
    for condition, ids in shown.items():
        yield f"{', '.join(ids)} {'are' if ids[1:] else 'is'} asked if {condition}."


def _stored_waves(file: SurveyFile, db: str) -> list[SurveyFile]:
    if not (file.settings.series and ("://" in db or Path(db).exists())):
        return []
    from collector.store import Store

    with Store(db) as store:
        return [stored.file for stored in store.surveys.waves(file.settings.series)]


def _levels(file: SurveyFile) -> Iterator[str]:
    """A level that the survey cannot have, or whose aim nobody could reach, is left out."""
    if not file.survey.questions:
        return
    yield "With no coins or epsilons of their own, the questions can follow a level of privacy:"
    for level in PRIVACY_LEVELS.values():
        with suppress(Refusal):
            needed = level.respondents(file.source)
            name = f"{level.name.title()} ({level.keys})"
            yield f"{name} needs {needed:,} respondents. {level.meaning}"
