"""A refusal of a survey that is worded twice: for the author of a file, and for a form."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from client.errors import Refusal


class Mistake(Refusal):
    """`problem` may name keys and show TOML. `advice` does neither, so that a form can show it.

    Advice that is about other questions or groups is a `Remark`, with their ids as its subjects.
    """

    def __init__(self, problem: str, advice: str, *, field: str | Sequence[str] = ()) -> None:
        super().__init__(problem, field=field)
        self.advice = advice


@contextmanager
def naming(place: str, *path: str) -> Iterator[None]:
    """Put `place` before the message of any refusal, and `path` before its field."""
    try:
        yield
    except Refusal as refusal:
        refusal.problem += "" if refusal.problem.endswith((".", "?")) else "."
        raise refusal.within(place, *path) from None
