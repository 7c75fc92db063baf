"""`twocoin survey import`."""

from pathlib import Path

import click

from client.errors import Refusal, names
from collector.cli.common import say, write_output

_WIDTH = 100


@click.command("import")
@click.argument("file", metavar="FILE.qsf|FILE.xlsx")
@click.option(
    "--protect",
    multiple=True,
    metavar="ID,ID",
    help="The sensitive questions. The others are direct, unless they depend on one of these.",
)
@click.option("--output", default="-", metavar="SURVEY.toml", help="A new file to write to.")
def import_survey(file: str, protect: tuple[str, ...], output: str) -> None:
    """Make a survey file from a Qualtrics .qsf file or an XLSForm.

    Without --protect it lists the questions, and writes nothing. Whatever is left out or changed
    is named on standard error.
    """
    from collector.importing import import_form, read_form

    form = read_form(file)
    named = [name.strip() for given in protect for name in given.split(",") if name.strip()]
    if not named:
        say(*(f"{each.id}: {form.wording(each)}"[:_WIDTH] for each in form.questions))
        raise Refusal(
            "Name the sensitive ones among these questions with --protect ID,ID. The answers to "
            "the others will be recorded as they are given."
        )
    if output != "-" and Path(output).exists():
        raise Refusal(f"{output} exists, and may hold your own edits. Choose another name.")
    imported = import_form(form, named)
    write_output(output, [imported.source], [".toml"], source=file)
    say(
        *imported.notes,
        f"Protected: {names(imported.protected, len(imported.protected))}.",
        f"Direct, so recorded as given: the other {len(imported.direct):,}.",
    )
    if output != "-":
        say(f"Wrote {output}. See the respondents that it needs: twocoin survey check {output}")
