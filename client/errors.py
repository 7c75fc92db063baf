"""The one exception that twocoin raises on purpose, and messages that each interface words."""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

Spelling = Callable[[str], str | None]
"""What an interface calls an option, or None where it has no such option."""

Naming = Callable[[Any], str | None]
"""What a page calls a question, label or subgroup, or None to quote its id."""

_OPTION = re.compile(r"\{(\w+)\}")


class Remark(str):
    """A note or a warning: a statement, its remedy, and the typed `subjects` that it is about.

    The remedy names options in braces. Given subjects, so does the statement name those, and it
    then holds no user's text of its own. As a string a remark is worded for Python.

    >>> note = Remark("-99 is a number.", "Name it with {missing}.")
    >>> print(note); print(worded(note, "--{}".format)); print(worded(note, no_options))
    -99 is a number. Name it with missing=.
    -99 is a number. Name it with --missing.
    -99 is a number.
    >>> empty = Remark("There are no responses from {labels}.", labels=["n", "s"])
    >>> print(worded(empty, no_options, {"n": "North"}.get))
    There are no responses from North and 's'.
    """

    statement: str
    remedy: str
    subjects: dict[str, Any]

    def __new__(cls, statement: str, remedy: str = "", **subjects: Any) -> Self:
        text = _join(_filled(statement, subjects, _keyword, no_options), remedy, _keyword)
        remark = super().__new__(cls, text)
        remark.statement, remark.remedy, remark.subjects = statement, remedy, subjects
        return remark


def prefixed(prefix: str, message: str, **subjects: Any) -> Remark:
    """The message after a prefix that names these subjects, as in "In wave {wave}: "."""
    inner = message if isinstance(message, Remark) else Remark(message)
    return Remark(prefix + "{message}", message=inner, **subjects)


class Refusal(ValueError):
    """Input that twocoin will not act on.

    Parameters
    ----------
    problem : str
        The cause, in words that are fit to show.
    field : str or sequence of str, optional
        The path to the key or option at fault, such as ("questions", "cheated", "epsilon").
    remedy : str, optional
        How to fix it. It names options in braces, which each interface spells in its own way.
    """

    def __init__(self, problem: str, *, field: str | Sequence[str] = (), remedy: str = "") -> None:
        super().__init__(problem)
        self.problem, self.remedy = problem, remedy
        self.field = (field,) if isinstance(field, str) else tuple(field)

    def __str__(self) -> str:
        return _join(self.problem, self.remedy, _keyword)

    @property
    def options(self) -> list[str]:
        return _OPTION.findall(self.remedy)

    def within(self, place: str, *field: str) -> Self:
        """This refusal, said of a place such as a file, whose path is `field`."""
        self.problem, self.field = f"{place}: {self.problem}", (*field, *self.field)
        return self


def no_options(option: str) -> None:
    """The spelling of a page or a file, which offers no option."""


def worded(message: str | Refusal, spelling: Spelling, naming: Naming = no_options) -> str:
    """The message in an interface's own terms. A remedy that it does not offer is left out."""
    if isinstance(message, Refusal):
        return _join(worded(message.problem, spelling, naming), message.remedy, spelling)
    if isinstance(message, Remark):
        statement = _filled(message.statement, message.subjects, spelling, naming)
        return _join(statement, message.remedy, spelling)
    return message


def _keyword(option: str) -> str:
    return f"{option}="


def _filled(statement: str, subjects: dict[str, Any], spelling: Spelling, naming: Naming) -> str:
    def name(subject: Any) -> str:
        if isinstance(subject, Remark):
            return worded(subject, spelling, naming)
        return names(subject if isinstance(subject, list) else [subject], naming=naming)

    named = {key: name(subject) for key, subject in subjects.items()}
    return statement.format_map(named) if named else statement


def _join(statement: str, remedy: str, spelling: Spelling) -> str:
    names = {option: spelling(option) for option in _OPTION.findall(remedy)}
    if not remedy or None in names.values():
        return statement
    return f"{statement} {remedy.format_map(names)}"


def check_type(value: object, kind: Any, name: str, wanted: str) -> None:
    """For arguments that are easily mixed up, and would otherwise fail far from the call."""
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}.")


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the one that was probably meant.

    >>> nearest("titel", ["id", "title"])
    "Did you mean 'title'?"
    """
    names = {str(candidate).casefold(): str(candidate) for candidate in known}
    if close := difflib.get_close_matches(str(name)[:100].casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    shown = ", ".join(repr(candidate) for candidate in list(names.values())[:20])
    return f"Known: {shown or 'none'}{', ...' if len(names) > 20 else ''}."


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "1 response" or "1,200 responses"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def names(items: Iterable[Any], most: int = 8, naming: Naming = no_options) -> str:
    """A short list for a sentence.

    >>> names("abc", most=2)
    "'a', 'b' and 1 more"
    """
    values = list(items)
    quoted = [naming(value) or repr(str(value)[:70]) for value in values[:most]]
    if len(values) > most:
        quoted.append(f"{len(values) - most:,} more")
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
