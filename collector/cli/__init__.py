"""The `twocoin` command. Each subcommand's module is imported only when that command runs."""

import sys
from importlib import import_module
from typing import Any

import click

from client.errors import Refusal, nearest, worded
from collector.cli.progress import stopwatch

# By job, each command's module and its line in the help.
_SECTIONS = {
    "Try it": {
        "demo": ("demo", "Rehearse a survey with simulated respondents."),
    },
    "Plan a study": {
        "tune": ("tune", "Choose coins and a sample size."),
        "simulate": ("simulate", "See how coins would perform."),
        "audit": ("audit", "Measure a survey's privacy from its real responses."),
    },
    "Collect responses": {
        "survey": ("survey", "Check, create, copy, open, close and delete surveys."),
        "serve": ("serve", "Collect responses and serve the dashboard."),
        "invite": ("invite", "Make single-use links."),
        "embed": ("embed", "Put a survey into another site or form."),
        "respond": ("respond", "Answer a survey without a browser."),
    },
    "Analyse a collected survey": {
        "results": ("results", "Estimate the true shares of a collected survey."),
        "report": ("report", "Write an HTML report of findings, plots and methods."),
        "regress": ("regress", "Fit a regression with a noisy answer."),
        "share": ("share", "Give viewers, such as managers, the finished results."),
        "export": ("results", "Write a survey's noisy responses."),
    },
    "Analyse a data file": {
        "estimate": ("estimate", "Estimate a share from counts or from a data file."),
        "compare": ("compare", "Test the difference between two groups or waves."),
        "correlate": ("compare", "Correlate a noisy answer with another column."),
        "dodging": ("dodging", "See what people who always say no do to an estimate."),
    },
    "Run a collector": {
        "token": ("token", "Create, list and revoke tokens."),
        "backup": ("database", "Copy the database while it collects."),
        "restore": ("database", "Make the database what a backup holds."),
        "transfer": ("database", "Copy a SQLite database into PostgreSQL."),
    },
    "Advanced: publish records that you already hold, within a privacy budget": {
        "budget": ("budget", "Set and inspect yearly privacy budgets."),
        "publish": ("publish", "Release tables from records that you hold."),
        "anonymity": ("anonymity", "Measure how identifiable the rows of a file are."),
    },
}
COMMANDS = {name: entry for section in _SECTIONS.values() for name, entry in section.items()}

# These run until they are stopped, or use the terminal in ways of their own.
_UNTIMED = ("demo", "serve", "respond", "survey", "token", "embed", "share")

_FLAGS = {
    "yes": "--yes-value",  # --yes is the second coin.
    "no": "--no-value",
    "same_person": "--same-person or --someone-else",
}


def flag(option: str) -> str:
    """What the command line calls an option."""
    return _FLAGS.get(option, f"--{option.replace('_', '-')}")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"No such command {cmd_name!r}. {nearest(cmd_name, COMMANDS)}")
        module = import_module(f"{__name__}.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, section in _SECTIONS.items():
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(width), line) for name, (_, line) in section.items()]
                )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            raise click.ClickException(worded(refusal, flag)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="twocoin")
@click.pass_context
def main(context: click.Context) -> None:
    """Surveys for questions that people are afraid to answer."""
    if sys.stderr.isatty() and context.invoked_subcommand not in _UNTIMED:
        context.with_resource(stopwatch(context))
