"""`twocoin anonymity`."""

from typing import Any

import click

from client.errors import Remark
from collector.cli.common import emit, format_option, say
from collector.cli.options import file_options
from estimator.files.header import find_column
from estimator.files.table import read_table
from estimator.publishing import disclosure

_CHOSEN = {
    "ordered": Remark(
        "t takes the sensitive numbers as ordered.", "For codes, give {distance} equal."
    ),
    "equal": "t takes the sensitive values as unordered, because they are not all numbers.",
}


@click.command()
@click.argument("file")
@click.option(
    "--quasi",
    required=True,
    multiple=True,
    metavar="A,B",
    help="The columns that others may know about a person.",
)
@click.option("--sensitive", metavar="C", help="The column to protect, for l and t.")
@click.option(
    "--distance",
    type=click.Choice(["equal", "ordered"]),
    help="How far apart t takes sensitive values to be. [default: ordered for numbers]",
)
@file_options
@format_option
def anonymity(
    file: str,
    quasi: tuple[str, ...],
    sensitive: str | None,
    distance: disclosure.Distance | None,
    reading: dict[str, Any],
    form: str,
) -> None:
    """Measure k-anonymity, l-diversity and t-closeness, taking each row as a person."""
    parts = {text: list(filter(None, map(str.strip, text.split(",")))) for text in quasi}
    required = [sensitive] if sensitive else []
    optional = [name for text in parts for name in [text, *parts[text]] if name]
    table = read_table(file, required, optional=optional, **reading)
    # A column's own name may hold a comma.
    names = [name for text in parts for name in ([text] if text in table else parts[text])]
    for name in names:
        find_column(table, name, table.attrs["header"])
    found = disclosure.anonymity(table, names, sensitive, distance, decimal=reading["decimal"])
    emit(found.without("distance").rows, form)
    say(*table.attrs["notes"], *found.notes)
    if found.distance and distance is None:
        say(_CHOSEN[found.distance])
    say(disclosure.NO_GUARANTEE)
