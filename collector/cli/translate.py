"""`twocoin survey translate`."""

from contextlib import suppress
from pathlib import Path

import click

from client.errors import Refusal
from client.surveyfile.points import as_written
from client.surveyfile.schema import naming
from client.surveyfile.toml import parse
from client.surveyfile.translation import gaps, language_name
from collector.cli.common import db_option, say, warn, write_output
from collector.cli.sources import read_file
from collector.translating import read_translation, translation_sheet


@click.command()
@click.argument("file", metavar="SURVEY.toml")
@click.option("--language", metavar="TAG", help="The language to translate into, such as sw.")
@click.option("--from", "sheet", metavar="SHEET.xlsx", help="Take in a sheet that is filled in.")
@click.option(
    "--output",
    metavar="FILE",
    help="The sheet to write, by default TAG.xlsx. With --from, the survey file to write in place "
    "of SURVEY.toml.",
)
@db_option
def translate(
    file: str, language: str | None, sheet: str | None, output: str | None, db: str
) -> None:
    """Write a spreadsheet for a translator, or put their translations into the survey file."""
    source = read_file(file, db).source
    if sheet:
        _take_in(source, sheet, language, output or file)
    elif language:
        _write_sheet(source, language, Path(output or f"{language}.xlsx"))
    else:
        raise click.UsageError("Give --language to write a sheet, or --from to take one in.")


def _write_sheet(source: str, language: str, path: Path) -> None:
    if path.suffix.lower() != ".xlsx":
        raise click.BadParameter("the sheet's name must end in .xlsx", param_hint="--output")
    content, translated = translation_sheet(source, language), None
    with suppress(Refusal):
        translated = read_translation(source, path)
    if translated and translated.source != source:
        raise Refusal(
            f"{path} has translations that the survey file lacks. Take them in with --from, or "
            "choose another name."
        )
    path.write_bytes(content)
    say(f"Wrote {path}. Once its last column is filled in, take it in with --from {path}.")


def _take_in(source: str, sheet: str, language: str | None, output: str) -> None:
    with naming(sheet):
        translated = read_translation(source, sheet, language)
    write_output(output, [as_written(translated.source)], [".toml"], source=sheet)
    if output != "-":
        say(f"Wrote {output}, with the translation into {language_name(translated.language)}.")
    lacking = [
        each for each in gaps(parse(translated.source)) if each.language == translated.language
    ]
    warn([*translated.warnings, *map(str, lacking)])
