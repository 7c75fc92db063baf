"""From the entries of a survey file to questions and coins."""

from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from client import limits
from client.errors import Refusal
from client.mechanisms import Coins
from client.mechanisms.rounding import best_points
from client.question import Option, Question
from client.surveyfile.format import CoinsEntry, OptionEntry, QuestionEntry, check_label, check_text
from client.surveyfile.toml import convert


@contextmanager
def naming(place: str, *field: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.problem += "" if refusal.problem.endswith((".", "?")) else "."
        raise refusal.within(place, *field) from None


def coins_of(entry: QuestionEntry) -> Coins:
    with naming("coins", "coins"):
        return Coins(**msgspec.structs.asdict(convert(entry.coins, CoinsEntry)))


def question_of(entry: QuestionEntry, epsilon: float) -> Question:
    """A number's grid suits the `epsilon` that it will have."""
    options = tuple(_options(entry, epsilon))
    return Question(entry.id, entry.type, entry.text, entry.hint, entry.optional, options)


def _options(entry: QuestionEntry, epsilon: float) -> Iterator[Option]:
    if entry.type == "number" or (entry.type == "scale" and entry.options is None):
        yield from (Option(label, label) for label in _points(entry, epsilon))
    elif entry.min is not None or entry.max is not None:
        raise Refusal("give options, or min and max, not both")
    for given in entry.options or ():
        with naming("options", "options"):
            plain = not isinstance(given, dict)
            option = convert({"id": given, "text": str(given)} if plain else given, OptionEntry)
        check_label(str(option.id), "options")
        check_text(option.text, f"the text of option {option.id!r}", needed=True)
        yield Option(str(option.id), option.text)


def _points(entry: QuestionEntry, epsilon: float) -> list[str]:
    low, high = entry.min, entry.max
    if low is None or high is None or low >= high:
        other = ", or options" if entry.type == "scale" else ""
        raise Refusal(f"a {entry.type} question needs min and max, with min below max{other}")
    if entry.type == "scale":
        if low % 1 or high % 1 or high - low >= limits.OPTIONS:
            raise Refusal(f"min and max must be whole numbers, for up to {limits.OPTIONS} options")
        return [str(point) for point in range(int(low), int(high) + 1)]
    steps = best_points(epsilon, optional=entry.optional) - 1
    return [f"{(low * (steps - i) + high * i) / steps:.15g}" for i in range(steps + 1)]
