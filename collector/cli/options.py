"""Options that several commands declare in the same way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from client.errors import Refusal
from collector.cli import flag
from collector.cli.common import FORMAT, emit, say, warn
from estimator.analysis.request import Request, RequestField, options_of
from estimator.output.result import Result

Command = Callable[..., None]


def bundle(
    name: str, make: Callable[..., Any], *options: click.Option
) -> Callable[[Command], Command]:
    """Options that reach a command as the one argument `name`, which `make` builds of them."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def bundled(**values: Any) -> None:
            own = {str(option.name): values.pop(str(option.name)) for option in options}
            command(**values, **{name: make(**own)})

        vars(bundled).setdefault("__click_params__", []).extend(reversed(options))
        return bundled

    return decorate


FILE_OPTIONS = (
    click.Option(["--encoding"], metavar="NAME", help="A text file's encoding, such as cp1251."),
    click.Option(
        ["--decimal"],
        type=click.Choice(["point", "comma"]),
        callback=lambda _, __, name: {"point": ".", "comma": ","}.get(name),
        help="The decimal mark, where it is in doubt.",
    ),
    click.Option(["--sheet"], metavar="NAME", help="A workbook's sheet, if several would do."),
    click.Option(["--codes"], is_flag=True, help="Read Stata's and SPSS's codes, not labels."),
)
file_options = bundle("reading", dict, *FILE_OPTIONS)
wave_option = click.option(
    "--wave", metavar="COLUMN", help="Each row's wave. Gives every wave, its change and the trend."
)


@dataclass(frozen=True)
class Output:
    plot: str | None
    form: str

    def show(self, result: Result) -> None:
        if self.plot:
            from estimator.output.plots import save

            save(result.plot(), self.plot)
        emit(result.labelled_rows() if self.form == "csv" else result.rows, self.form)
        say(*result.remarks())
        warn(result.warnings)


output_options = bundle(
    "output",
    Output,
    click.Option(["--plot"], metavar="FILE", help="Also draw the intervals, as PNG, SVG or PDF."),
    click.Option(["--format", "form"], **FORMAT),
)


def request_options(
    shape: type[Request], *only: str, without: Sequence[str] = ()
) -> Callable[[Command], Command]:
    """A request's options, as the argument `request`: the keywords of the library's function."""
    chosen = (each for each in options_of(shape) if not only or each.name in only)
    return bundle("request", dict, *(_option(each) for each in chosen if each.name not in without))


def _option(option: RequestField) -> click.Option:
    schema, kind = option.schema, option.schema.get("type")
    settings: dict[str, Any] = {"default": option.default, "show_default": True}
    if kind == "boolean":
        settings = {"is_flag": True}
    elif "enum" in schema:
        settings["type"] = click.Choice(schema["enum"])
    elif option.name == "rake":
        return rake_option()
    elif kind in ("number", "integer"):
        settings["type"] = float if kind == "number" else int
    elif "maxItems" in schema:
        settings = {"nargs": schema["maxItems"]}
    elif option.repeats:
        settings = {"multiple": True, "callback": lambda _, __, words: option.read(words) or None}
    return click.Option(
        [flag(option.name)], help=option.description, metavar=option.metavar, **settings
    )


def rake_option() -> click.Option:
    def read(context: click.Context, option: click.Parameter, path: str | None) -> Any:
        if path is None:
            return None
        from estimator.data.margins import read_margins

        return read_margins(path)

    about = "Weight to the margins in this file, which has the columns column,label,size."
    return click.Option(["--rake"], metavar="MARGINS.csv", help=about, callback=read)


def pairs(values: Sequence[str], name: str) -> dict[str, str]:
    """Options of the form NAME=VALUE, where the name may itself hold an equals sign."""
    found: dict[str, str] = {}
    for text in values:
        key, equals, value = (part.strip() for part in text.rpartition("="))
        if not equals or key in found:
            raise Refusal(f"{name} takes NAME=VALUE, once for each name, not {text!r}.")
        found[key] = value
    return found


def sizes(values: Sequence[str], name: str, what: str = "label") -> dict[str, float]:
    """Options of the form LABEL=SIZE."""
    try:
        return {label: float(size) for label, size in pairs(values, name).items()}
    except ValueError:
        form = f"{what.upper()}=SIZE, once for each {what}, and SIZE is a number"
        raise Refusal(f"{name} takes {form}.") from None
