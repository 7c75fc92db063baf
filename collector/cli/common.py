"""Options and output that the commands share."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from client.errors import Refusal, worded
from collector.cli import flag
from collector.cli.endings import output_format
from collector.cli.progress import make_way
from estimator.output.rows import Row, column_names, column_texts, plain, to_csv, to_json

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LINES_AT_ONCE = 10_000

FORMAT: dict[str, Any] = {
    "type": click.Choice(["table", "json", "csv"]),
    "default": "table",
    "show_default": True,
    "help": "How to print the rows.",
}
format_option = click.option("--format", "form", **FORMAT)


def _load_sqlite_utils(_: click.Context, __: click.Parameter, db: str) -> str:
    if os.path.isfile(db):
        from collector.store.preloading import preload_sqlite_utils

        preload_sqlite_utils()
    return db


_DB: dict[str, Any] = {
    "envvar": "TWOCOIN_DB",
    "default": "twocoin.db",
    "show_default": True,
    "show_envvar": True,
    "metavar": "FILE|URL",
    "help": "A SQLite file, or postgresql://...",
}
DB = click.Option(["--db"], **_DB)
lazy_db_option = click.option("--db", **_DB)
"""For a command that seldom opens the database, and so should not load the store."""
db_option = click.option("--db", callback=_load_sqlite_utils, **_DB)


def named_values(_: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    """The callback for NAME=VALUE. No message repeats a value, which may be a true answer."""
    found: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in given):
        if not equals:
            raise click.BadParameter(f"write each as {(option.metavar or '').removesuffix('...')}.")
        if name in found:
            raise click.BadParameter(f"{name!r} is given twice.")
        found[name] = value
    return found


def typed_options() -> dict[str, str]:
    """The flag of each parameter that was typed on the command line, by its name."""
    context = click.get_current_context()
    return {
        str(each.name): each.opts[0]
        for each in context.command.params
        if context.get_parameter_source(str(each.name)) is ParameterSource.COMMANDLINE
    }


def refuse_given(names: Iterable[str], why: str) -> None:
    """Refuse options that would otherwise be silently ignored."""
    typed = typed_options()
    for name in filter(typed.__contains__, names):
        raise Refusal(f"{typed[name]} {why}.")


def write_output(name: str, pieces: Iterable[str], suffixes: Sequence[str], *, source: str) -> None:
    """Write a file, or standard output for "-". It replaces only another file of its own kind."""
    output_format(path := Path(name), dict.fromkeys(suffixes, "text"))
    if path.is_file() and path.stat().st_size:
        if Path(source).exists() and path.samefile(source):
            raise Refusal(f"{name} is what this command reads. Give the output another name.")
        if path.suffix.lower() not in suffixes:
            raise Refusal(f"{name} exists, and is no {suffixes[0]} file. Choose another name.")
    if name == "-":
        make_way(sys.stdout)
    with click.open_file(name, "wb") as file:
        file.writelines(piece.encode() for piece in pieces)


def say(*messages: str) -> None:
    """Tell the user something, keeping standard output for the rows."""
    for message in messages:
        make_way(sys.stderr)
        click.echo("\n".join(map(_printable, worded(message, flag).split("\n"))), err=True)


def warn(warnings: Iterable[str]) -> None:
    say(*(f"Warning: {worded(warning, flag)}" for warning in warnings))


def emit(rows: Sequence[Row], form: str, columns: Sequence[str] = ()) -> None:
    """Print rows. `columns` gives the header where there may be none."""
    make_way(sys.stdout)
    if form == "json":
        click.echo(to_json(rows))
    elif form == "csv":
        click.echo(to_csv(rows, columns).encode(), nl=False)
    else:
        lines = _table(rows, columns)
        click.echo(click.style(next(lines, ""), bold=True))
        while some := list(islice(lines, _LINES_AT_ONCE)):
            click.echo("\n".join(some))


def written(rows: Sequence[Row], form: str) -> str:
    """What `emit` prints, for a file."""
    if form == "csv":
        return to_csv(rows)
    return (to_json(rows) if form == "json" else "\n".join(_table(rows, ()))) + "\n"


def _table(rows: Sequence[Row], columns: Sequence[str]) -> Iterator[str]:
    """Aligned text that is never cut to the terminal's width, as a cut number is a wrong one."""
    aligned = []
    for name in columns or column_names(rows):
        if name == "group" and not any(row.get(name) for row in rows):
            continue
        cells = [_printable(name), *column_texts(rows, name, _cell)]
        widths = {cell: _width(cell) for cell in set(cells)}
        words = any(isinstance(row.get(name), str) for row in rows)
        pad, most = str.ljust if words else str.rjust, max(widths.values())
        padded = {cell: pad(cell, len(cell) + most - width) for cell, width in widths.items()}
        aligned.append([padded[cell] for cell in cells])
    return ("  ".join(cells).rstrip() for cells in zip(*aligned, strict=True))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _cell(value: Any) -> str:
    value = plain(value)
    if isinstance(value, float):
        return f"{value:.6f}" if value == 0 or 1e-4 <= abs(value) < 1e9 else f"{value:.2e}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else _printable(str(value))


def _printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
