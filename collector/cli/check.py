"""`twocoin survey check`."""

import click

from client.surveyfile.reading import load_survey
from collector.cli.common import emit, format_option, say, warn, write_output
from collector.cli.planning import explain
from estimator.output.explanation import privacy_rows, summary

_HTML = (".html", ".htm")


@click.command()
@click.argument("file", metavar="SURVEY.toml")
@click.option(
    "--ethics",
    is_flag=False,
    flag_value="",
    metavar="[PAGE.html]",
    help="Write a page for an ethics board, by default to ID-ethics.html.",
)
@format_option
def check(file: str, ethics: str | None, form: str) -> None:
    """Check a survey file, and explain its privacy in plain words.

    `epsilon` limits what a report reveals about one answer, and `total_epsilon` about all of them.
    """
    loaded = load_survey(file)
    emit(privacy_rows(loaded.survey), form)
    explain(summary(loaded))
    if ethics is not None:
        from collector.ethics import ethics_page

        path = ethics or f"{loaded.survey.id}-ethics.html"
        if not path.lower().endswith(_HTML):
            raise click.BadParameter("the page's name must end in .html", param_hint="--ethics")
        write_output(path, [ethics_page(loaded)], _HTML, source=file)
        say("", f"Wrote {path}.")
        if not loaded.settings.reason.strip():
            warn(['The page gives no reason for this epsilon. Add reason = "..." to the file.'])
