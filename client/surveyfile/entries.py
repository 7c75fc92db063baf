"""From the entries of a survey file to questions and coins."""

import math
from collections.abc import Iterator
from decimal import Decimal

import msgspec

from client import limits
from client.condition import Condition
from client.errors import Refusal
from client.mechanisms import Coins
from client.mechanisms.rounding import best_points
from client.question import Option, Question, Text
from client.surveyfile.format import CoinsEntry, OptionEntry, QuestionEntry
from client.surveyfile.points import settled
from client.surveyfile.schema import check_text, convert, naming

DEFAULT_EPSILON = math.log(4)


def coins_of(entry: QuestionEntry) -> Coins:
    with naming("coins", "coins"):
        return Coins(**msgspec.structs.asdict(convert(entry.coins, CoinsEntry)))


def question_of(
    entry: QuestionEntry, show_if: Condition | None = None, *, kept_points: bool = False
) -> Question:
    """A protected number has the points of the default epsilon, until its own is fitted."""
    options = tuple(_options(entry))
    return Question(
        id=entry.id,
        type=entry.type,
        text=entry.text,
        hint=entry.hint,
        optional=entry.optional,
        options=settled(options) if entry.type == "scale" and not kept_points else options,
        direct=entry.direct,
        show_if=show_if,
        shuffle=bool(entry.shuffle),
        reverse=bool(entry.reverse),
    )


def number_options(entry: QuestionEntry, epsilon: float) -> tuple[Option, ...]:
    """The points that a protected number is rounded to, as many as suit this epsilon."""
    return tuple(Option(point, point) for point in _points(entry, epsilon))


def _labelled(points: list[str], labels: dict[str, Text]) -> Iterator[Option]:
    """A label is part of its point's wording, so that results show it too."""
    for point, label in labels.items():
        if point not in points:
            raise Refusal(f"in labels, {point[:70]!r} is not a point of the scale", field="labels")
        check_text(label, f"the label of {point}", needed=True, field="labels")
    for point in points:
        label = labels.get(point, "")
        if isinstance(label, dict):
            yield Option(point, {tag: f"{point}: {text}" for tag, text in label.items()})
        else:
            yield Option(point, f"{point}: {label}" if label else point)


def _options(entry: QuestionEntry) -> Iterator[Option]:
    if entry.type == "number" or (entry.type == "scale" and entry.options is None):
        yield from _labelled(_points(entry, DEFAULT_EPSILON), entry.labels or {})
    elif entry.labels is not None:
        raise Refusal("labels go with min and max. Options have their own text", field="labels")
    elif entry.min is not None or entry.max is not None:
        raise Refusal("give options, or min and max, not both", field="options")
    for given in entry.options or ():
        with naming("options", "options"):
            plain = not isinstance(given, dict)
            option = convert({"id": given, "text": str(given)} if plain else given, OptionEntry)
        exclusive = option.exclusive and entry.type == "checklist"  # Other options always are.
        yield Option(str(option.id), option.text, option.missing, option.last, exclusive)


def _points(entry: QuestionEntry, epsilon: float) -> list[str]:
    low, high = entry.min, entry.max
    if low is None or high is None or low >= high:
        other = ", or options" if entry.type == "scale" else ""
        raise Refusal(
            f"a {entry.type} question needs min and max, with min below max{other}", field="max"
        )
    if entry.type == "scale":
        if low % 1 or high % 1 or high - low >= limits.OPTIONS:
            raise Refusal(
                f"min and max must be whole numbers, for up to {limits.OPTIONS} options",
                field="max",
            )
        return [str(point) for point in range(int(low), int(high) + 1)]
    if entry.direct:
        return _every(*(Decimal(repr(number)) for number in (low, high, entry.step or 1)))
    steps = best_points(epsilon, blanks=entry.optional + bool(entry.show_if)) - 1
    return [f"{(low * (steps - i) + high * i) / steps:.15g}" for i in range(steps + 1)]


def _every(low: Decimal, high: Decimal, step: Decimal) -> list[str]:
    if (high - low) / step >= limits.OPTIONS or (high - low) % step:
        raise Refusal(
            f"a direct number has up to {limits.OPTIONS} values, from min to max in equal steps. "
            "Give a step that fits",
            field="step",
        )
    return [f"{(low + i * step).normalize():f}" for i in range(int((high - low) / step) + 1)]
