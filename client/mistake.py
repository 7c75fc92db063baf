"""A refusal of a survey that is worded twice: for the author of a file, and for a form."""

from collections.abc import Sequence

from client.errors import Refusal


class Mistake(Refusal):
    """`problem` may name keys and show TOML. `advice` does neither, so that a form can show it.

    Advice that is about other questions or groups is a `Remark`, with their ids as its subjects.
    """

    def __init__(self, problem: str, advice: str, *, field: str | Sequence[str] = ()) -> None:
        super().__init__(problem, field=field)
        self.advice = advice
