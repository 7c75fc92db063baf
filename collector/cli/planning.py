"""What the commands that plan a survey share."""

import textwrap
from collections.abc import Iterable

import click
from click.core import ParameterSource

from client.errors import Refusal, worded
from collector.cli import flag
from collector.cli.common import say

seed_option = click.option(
    "--seed", type=click.IntRange(min=0), help="Gives the same figures every time."
)
level_option = click.option(
    "--level", type=float, default=0.95, show_default=True, help="The interval's confidence level."
)


def explain(paragraphs: Iterable[str]) -> None:
    for paragraph in paragraphs:
        text = worded(paragraph, flag)
        say("", textwrap.fill(text, 88, break_long_words=False, break_on_hyphens=False))


def refuse_given(names: Iterable[str], why: str) -> None:
    """Refuse options that would otherwise be ignored without a word."""
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            [option] = (each for each in context.command.params if each.name == name)
            raise Refusal(f"{option.opts[0]} {why}.")
