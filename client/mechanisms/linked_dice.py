"""Linked dice: answers of any type, each with its own step and size of set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import msgspec

from client import limits
from client.chance import spelled
from client.errors import Refusal
from client.mechanisms.linked import Linked, WrittenWeights
from client.mechanisms.members import Member

_Counts = Annotated[list[int], msgspec.Meta(max_length=limits.LINKED)]


class _Fields(msgspec.Struct):
    sizes: _Counts
    steps: _Counts
    start: int
    weights: WrittenWeights


@dataclass(frozen=True)
class LinkedDice(Linked):
    """The weights are `ramp` from the distance `start` on, and flat before and after it.

    >>> dice = LinkedDice((Member(step=1), Member(cells=5, size=2, step=2)), 1, (4, 2, 1))
    >>> [str(channel.odds) for channel in dice.channels], str(dice.total_odds)
    (['2', '4'], '4')
    """

    kind = "linked_dice"

    members: tuple[Member, ...]
    start: int
    ramp: tuple[int, ...]

    def __post_init__(self) -> None:
        if not 1 <= len(self.members) <= limits.LINKED:
            raise Refusal(f"From 1 to {limits.LINKED} answers can be linked.")
        for member in self.members:
            if not 1 <= member.size < member.faces <= limits.FACES:
                raise Refusal(f"A die cannot pick {member.size} of {member.faces} options.")
        steps = [member.step for member in self.members]
        if min(steps) < 1 or sum(steps) > limits.DISTANCE:
            raise Refusal(f"Steps must be 1 or more, and add up to {limits.DISTANCE:,} at most.")
        after = sum(steps) + 1 - self.start - len(self.ramp)
        if not self.ramp or self.start < 0 or after < 0:
            raise Refusal("The weights of linked dice do not fit their steps.")
        weights = self.ramp[:1] * self.start + self.ramp + self.ramp[-1:] * after
        object.__setattr__(self, "weights", weights)
        self._check_weights()

    @classmethod
    def weighted(cls, members: Sequence[Member], weights: Sequence[int]) -> Self:
        """From a weight for every distance."""
        start, end = weights.count(weights[0]) - 1, weights.index(weights[-1]) + 1
        return cls(tuple(members), start, tuple(weights[start:end]))

    @classmethod
    def restore(cls, fields: Mapping[str, Any], cells: Sequence[int]) -> Self:
        given = msgspec.convert(fields, _Fields)
        if not len(given.sizes) == len(given.steps) == len(cells):
            raise Refusal("A mechanism does not fit its questions.")
        members = tuple(map(Member, cells, given.sizes, given.steps))
        return cls(members, given.start, tuple(map(int, given.weights)))

    def fields(self) -> dict[str, Any]:
        return {
            "sizes": [member.size for member in self.members],
            "steps": [member.step for member in self.members],
            "start": self.start,
            "weights": list(map(str, self.ramp)),
        }

    def method(self) -> str:
        kinds = dict.fromkeys((each.cells, each.size, each.rates[0]) for each in self.channels)
        sent = [
            f"{'a yes or no' if cells == 1 else f'{size} of {cells} values'} ({spelled(hit)})"
            for cells, size, hit in kinds
        ]
        return (
            "the answers were randomized jointly, and what was sent for each held the true answer "
            f"with the probability in brackets: {', '.join(sent)}"
        )
