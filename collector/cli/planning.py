"""What the commands that plan a survey share."""

import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from client.errors import worded
from client.surveyfile.reading import SurveyFile
from collector.cli import flag
from collector.cli.common import say
from collector.cli.progress import progress
from collector.cli.sources import find_file

if TYPE_CHECKING:
    from estimator.planning.power import Power

seed_option = click.option(
    "--seed", type=click.IntRange(min=0), help="Gives the same figures every time."
)
level_option = click.option(
    "--level", type=float, default=0.95, show_default=True, help="The interval's confidence level."
)


class PlannedTest(NamedTuple):
    """The comparison or the model whose power is wanted, as it was typed."""

    against: str | None
    model: str | None
    effect: tuple[str, ...]

    def power(self, file: SurveyFile, db: str, **options: Any) -> "Power":
        from collector.cli.options import sizes  # These two load the analyses.
        from estimator.planning.power import simulate_power

        return simulate_power(
            file,
            against=find_file(self.against, db) if self.against else None,
            model=self.model,
            effects=sizes(self.effect, "--effect", "term"),
            progress=progress("Simulating"),
            **options,
        )


against_option = click.option(
    "--against",
    metavar="ARM.toml|ID",
    help="Give the power of a comparison with this other arm, as each file assumes.",
)
model_option = click.option(
    "--model", metavar="FORMULA", help='Give the power of a regression, such as "y ~ rank".'
)
effect_option = click.option(
    "--effect",
    multiple=True,
    metavar="TERM=SIZE",
    help="What a term of that model adds to the log odds, as in rank.junior=0.7.",
)


def explain(paragraphs: Iterable[str]) -> None:
    for paragraph in paragraphs:
        text = worded(paragraph, flag)
        say("", textwrap.fill(text, 88, break_long_words=False, break_on_hyphens=False))
