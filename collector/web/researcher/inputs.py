"""Reading a request's query or JSON body into a checked struct."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal, TypeVar

import msgspec
from flask import g, request
from msgspec import Meta

from client.errors import Refusal
from client.surveyfile.format import Epsilon
from collector.findings import StoredRequest
from collector.models import ModelRequest
from estimator.analysis.request import options_of
from estimator.planning.population import DEFAULT_PREVALENCE

S = TypeVar("S", bound=msgspec.Struct)

Arguments = dict[str, list[str]]
Share = Annotated[float, Meta(ge=0, le=1)]

_UPLOADS = (".xlsx", ".xlsm", ".xls", ".ods", ".qsf")

OPTIONS = {option.name: option for option in options_of(StoredRequest)}
MODEL_OPTIONS = {option.name: option for option in options_of(ModelRequest)}


def parameter(option: str) -> str | None:
    """What the API calls an option, if this request's route takes it."""
    return f"the parameter {option}" if option in g.get("parameters", ()) else None


class Format(msgspec.Struct):
    format: Literal["json", "csv"] = "json"


class PlanQuery(msgspec.Struct):
    """What a plan assumes, and the margin of error that it wants. By default, the file's."""

    prevalence: Share | None = None
    margin: Annotated[float, Meta(ge=0.001, le=0.5)] | None = None
    budget: Epsilon | None = None


class Trial(msgspec.Struct):
    """A simulation, small enough to answer at once."""

    truth: Annotated[float, Meta(ge=0.01, le=0.99)] = 0.6
    yes: Annotated[float, Meta(ge=0.01, le=0.99)] = 0.5
    prevalence: Share = DEFAULT_PREVALENCE
    n: Annotated[int, Meta(ge=10, le=1_000_000)] = 1000
    runs: Annotated[int, Meta(ge=1, le=100_000)] = 20_000
    seed: Annotated[int, Meta(ge=0)] = 0


def query(shape: type[S], arguments: Arguments | None = None) -> S:
    """An empty parameter counts as left out, as a form sends it. A list repeats its parameter."""
    g.parameters = {*g.get("parameters", ()), *shape.__struct_fields__}
    declared = OPTIONS | MODEL_OPTIONS
    repeating = {name: option.read for name, option in declared.items() if option.repeats}
    given = {
        name: repeating[name](values) if name in repeating else values[-1]
        for name, values in (
            request.args.to_dict(flat=False) if arguments is None else arguments
        ).items()
        if any(values) and name in shape.__struct_fields__
    }
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        raise _naming_the_key(error) from None


def body(shape: type[S]) -> S:
    g.parameters = {*g.get("parameters", ()), *shape.__struct_fields__}
    try:
        return msgspec.json.decode(request.get_data() or b"{}", type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _naming_the_key(error) from None


@contextmanager
def uploaded(name: str, content: bytes, *, called: str) -> Iterator[Path]:
    """An upload as a temporary file. A refusal has what it is `called` in place of that path."""
    suffix = Path(name).suffix.lower()
    with TemporaryDirectory() as folder:
        path = Path(folder, "upload" + (suffix if suffix in _UPLOADS else ".csv"))
        path.write_bytes(content)
        try:
            yield path
        except Refusal as refusal:
            refusal.problem = refusal.problem.replace(str(path), called)
            raise


def _naming_the_key(error: Exception) -> Refusal:
    problem, _, path = str(error).replace("`", "").partition(" - at $.")
    if not path:
        return Refusal(f"{problem}.")
    return Refusal(f"{path}: {problem}.", field=path.partition("[")[0].split("."))
