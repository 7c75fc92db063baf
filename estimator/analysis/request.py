"""An analysis's options. Python, the command line, the API and its description all read these."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, cleandoc, signature
from typing import Annotated, Any, NamedTuple, TypedDict, TypeVar, get_args

import msgspec
from msgspec import Meta

from client.errors import Refusal

Function = TypeVar("Function", bound=Callable[..., Any])


def about(description: str, metavar: str | None = None, **limits: Any) -> Meta:
    return Meta(description=description, extra={"metavar": metavar}, extra_json_schema=limits)


class Request(msgspec.Struct, kw_only=True):
    by: Annotated[
        str | None, about("Split by a group, GROUP,GROUP, a question, or QUESTION.OPTION.", "NAME")
    ] = None
    level: Annotated[float, about("The confidence level.", minimum=0.5, exclusiveMaximum=1)] = 0.95
    anytime: Annotated[bool, about("Intervals that stay valid however often you look.")] = False
    difference: Annotated[
        tuple[str, str] | None,
        about("Compare two labels, arms or waves: the first minus the second.", "FIRST SECOND"),
    ] = None
    population: Annotated[
        dict[str, float] | None,
        about("Weight a group's labels to their known sizes. Give each once.", "LABEL=SIZE"),
    ] = None
    rake: Annotated[
        dict[str, dict[str, float]] | None,
        about("Weight to the known sizes of several groups' labels.", "GROUP:LABEL=SIZE"),
    ] = None
    trim: Annotated[
        float | None,
        about("The largest weight, as a multiple of the mean.", "TIMES", exclusiveMinimum=1),
    ] = None
    always_no: Annotated[
        list[float] | None,
        about('Each share of yes, if this share of people enter a false "no".', "SHARE[,SHARE...]"),
    ] = None
    any_of: Annotated[
        list[str] | None,
        about(
            "The share with any of these answers: QUESTION or QUESTION.OPTION. Repeat it.", "NAME"
        ),
    ] = None
    test: Annotated[bool, about("Test whether the labels of the breakdown differ at all.")] = False
    against_rest: Annotated[bool, about("Compare each label with all the others.")] = False
    pooled: Annotated[
        bool, about("Add partially pooled estimates, which suit many small labels.")
    ] = False


class IntervalOptions(TypedDict, total=False):
    """These three give editors and type checkers the fields of a `Request`, as keywords."""

    level: float
    anytime: bool


class SplitOptions(IntervalOptions, total=False):
    by: Any
    difference: Sequence[str] | None
    always_no: Sequence[float] | None
    any_of: Sequence[str] | None
    test: bool
    against_rest: bool
    pooled: bool


class Options(SplitOptions, total=False):
    population: Mapping[str, float] | None
    rake: Mapping[str, Mapping[str, float]] | None
    trim: float | None


class RequestField(NamedTuple):
    """One field of a request. `schema` is the JSON Schema of its value."""

    name: str
    default: Any
    description: str
    metavar: str | None
    schema: dict[str, Any]

    @property
    def repeats(self) -> bool:
        """Whether it is typed as several words."""
        return self.schema.get("type") in ("array", "object")

    @property
    def typed_schema(self) -> dict[str, Any]:
        """That of the words which `read` takes."""
        words = {"type": "array", "items": {"type": "string"}}
        return words if self.schema.get("type") == "object" else self.schema

    def read(self, words: Sequence[str]) -> Any:
        """The value of an option that repeats, from its words as people type them."""
        try:
            if self.schema["type"] == "object":
                entries = [word.rpartition("=") for word in words]
                found = {label.strip(): float(size) for label, _, size in entries if label}
                if len(found) < len(words):
                    raise ValueError
                nested = self.schema["additionalProperties"]["type"] == "object"
                return _by_group(found) if nested else found
            if self.schema["items"] == {"type": "number"}:
                return [float(each) + 0.0 for word in words for each in word.split(",")]
            return list(words)
        except ValueError:
            problem = f"{' '.join(words)[:70]!r} cannot be read."
            remedy = f"Write {{{self.name}}} as {self.metavar}, and give each only once."
            raise Refusal(problem, field=self.name, remedy=remedy) from None


def _by_group(sizes: dict[str, float]) -> dict[str, dict[str, float]]:
    margins: dict[str, dict[str, float]] = {}
    for key, size in sizes.items():
        group, label = key.split(":", 1)
        margins.setdefault(group, {})[label] = size
    return margins


def options_of(shape: type[msgspec.Struct]) -> list[RequestField]:
    options = []
    for field in msgspec.structs.fields(shape):
        kind, meta = get_args(field.type)
        schema = msgspec.json.schema(kind)
        schema = next(each for each in schema.get("anyOf", [schema]) if each.get("type") != "null")
        if pair := schema.pop("prefixItems", None):
            schema["items"] = pair[0]
        schema |= meta.extra_json_schema
        options.append(
            RequestField(field.name, field.default, meta.description, meta.extra["metavar"], schema)
        )
    return options


def takes(shape: type[Request]) -> Callable[[Function], Function]:
    """Shows a request's options as the keywords of a function, for help() and completion.

    Each one's description is added to the docstring.
    """

    def decorate(function: Function) -> Function:
        own = signature(function)
        *named, rest = own.parameters.values()
        fields = [each for each in msgspec.structs.fields(shape) if each.name not in own.parameters]
        added = [Parameter(f.name, Parameter.KEYWORD_ONLY, default=f.default) for f in fields]
        described = (f"{f.name}\n    {get_args(f.type)[1].description}" for f in fields)
        heading = "\nOther Parameters\n----------------"
        function.__doc__ = "\n".join([cleandoc(function.__doc__ or ""), heading, *described])
        vars(function)["__signature__"] = own.replace(parameters=[*named, *added, rest])
        return function

    return decorate
