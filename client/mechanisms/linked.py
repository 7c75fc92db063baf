"""Several answers randomized together, under a limit for each and a limit for them all."""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from client import limits
from client.chance import Marks, Source, as_marks, as_options, below
from client.errors import Refusal
from client.mechanisms.members import Member, Spectrum
from client.mechanisms.protocol import Channel, Mechanism, Truths

Wholes = NDArray[Any]
"""Python integers, which do not overflow."""

WrittenWeights = Annotated[
    list[Annotated[str, msgspec.Meta(pattern=r"^[0-9]{1,40}\Z")]],
    msgspec.Meta(max_length=limits.DISTANCE + 1),
]


class Linked(Mechanism):
    """A response at distance d from the truth has a chance proportional to weights[d].

    An answer's set either hits its true face or misses it, and the distance is the sum of the
    steps of those that miss. Every truth has equally many responses at each distance, so the
    constant of proportion says nothing about it. Changing some answers moves a response's distance
    by at most the sum of their steps, so the largest fall of the weights over that sum limits what
    is revealed about them, whatever the other answers are.
    """

    members: tuple[Member, ...]
    weights: tuple[int, ...]

    def _check_weights(self) -> None:
        falling = all(near >= far for near, far in pairwise(self.weights))
        if not (falling and self.weights[0] > self.weights[-1] > 0):
            raise Refusal("The weights of linked coins must be positive, and fall.")

    @property
    def total_odds(self) -> Fraction:
        return Fraction(self.weights[0], self.weights[-1])

    def joint_odds(self, places: Collection[int]) -> Fraction:
        reached, span = 1, 0  # Bit d is set where the other answers can make up a distance of d.
        for place, member in enumerate(self.members):
            if place in places:
                span += member.step
            else:
                reached |= reached << member.step
        most = 1, 1
        for distance, far in enumerate(self.weights[span:]):
            near = self.weights[distance]
            if near * most[1] > most[0] * far and reached >> distance & 1:
                most = near, far
        return Fraction(*most)

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        channels = {}
        for member, places in self._alike.items():
            odds = self.joint_odds(places[:1])
            if odds == 1:
                raise Refusal("These linked coins say nothing about one of their answers.")
            channels[member] = Channel(
                rates=member.rates(Fraction(member.size, member.faces) + self._lift(member)),
                worst_rates=member.rates(odds * member.size / (odds * member.size + member.spare)),
                odds=odds,
                cells=member.cells,
                size=member.size,
            )
        return tuple(channels[member] for member in self.members)

    def joint_signal(self, places: Collection[int]) -> Fraction:
        """A mark less its mean is, on average, a multiple of its answer's hit less that mean."""
        members = sorted(self.members[place] for place in places)
        return self._lift(*members) / math.prod(map(self._lift, members))

    @cached_property
    def least_signal(self) -> float:
        """In floating point, as there can be thousands of different pairs."""
        spectrum = Spectrum(Counter(self.members))
        moments = spectrum.moments(np.array([each / self.weights[-1] for each in self.weights]))
        return float(spectrum.least_signal(moments)) if len(self.members) > 1 else 1.0

    def log_chances(self, responses: Marks, truths: Truths) -> NDArray[np.float64]:
        distances, people = np.zeros(len(responses), np.intp), np.arange(len(responses))
        starts = accumulate((member.cells for member in self.members), initial=0)
        for member, start, true in zip(self.members, starts, truths, strict=False):
            hit = (
                responses[:, start] == true
                if member.cells == 1
                else responses[people, start + true]
            )
            distances += member.step * ~hit
        return np.asarray(np.array([math.log(weight) for weight in self.weights])[distances])

    def sample(self, truths: Truths, source: Source) -> Marks:
        """Draw how many of each kind of answer miss, then which, then a set for each.

        None of these draws looks at the truth, which only says where each set is placed.
        """
        people, missed = len(truths[0]), dict[int, Marks]()
        for places, count in zip(self._alike.values(), self._misses(people, source), strict=True):
            missed |= zip(places, _choose(count, len(places), source), strict=True)
        answers = enumerate(zip(self.members, truths, strict=True))
        return np.hstack([_set(each, true, missed[i], source) for i, (each, true) in answers])

    def _misses(self, people: int, source: Source) -> Iterator[NDArray[np.intp]]:
        """One uniform integer decides them all. Each count of the first kind owns a run of
        integers as long as its mass, and the place within that run decides the other kinds.
        """
        rolls = below(self._onward[0][0], people, source)
        distances = np.zeros(people, np.intp)
        for (member, places), onward in zip(self._alike.items(), self._onward[1:], strict=True):
            ways = _ways(member, len(places))
            reached, row = np.unique(distances, return_inverse=True)
            masses = onward[reached[:, None] + member.step * np.arange(len(ways))] * ways
            edges = np.append(0, masses).cumsum().astype(rolls.dtype)
            rolls = rolls + edges[row * len(ways)]
            runs = np.searchsorted(edges, rolls, "right") - 1
            count = runs % len(ways)
            rolls = (rolls - edges[runs]) // ways.astype(rolls.dtype)[count]
            distances += member.step * count
            yield count

    @cached_property
    def _alike(self) -> dict[Member, list[int]]:
        """Each kind of answer, with its places."""
        alike: dict[Member, list[int]] = {}
        for place, member in enumerate(self.members):
            alike.setdefault(member, []).append(place)
        return alike

    @cached_property
    def _onward(self) -> list[Wholes]:
        """For each kind of answer, the mass of all the ways to go on from each distance."""
        tables = [np.array(self.weights, object)]
        for member, places in reversed(self._alike.items()):
            table = tables[-1]
            for _ in places:
                table = member.size * table[: -member.step] + member.spare * table[member.step :]
            tables.append(table)
        return tables[::-1]

    @cached_property
    def _responses(self) -> Wholes:
        """Proportional to the number of responses at each distance."""
        responses = np.ones(1, object)
        for member, count in Counter(self.members).items():
            longer = np.zeros(len(responses) + count * member.step, object)
            for misses, ways in enumerate(_ways(member, count)):
                longer[misses * member.step :][: len(responses)] += ways * responses
            responses = longer
        return responses

    @cached_property
    def _lifts(self) -> dict[tuple[Member, ...], Fraction]:
        return {}

    def _lift(self, *members: Member) -> Fraction:
        """The expected product of these answers' hits, each less its chance by luck alone."""
        if members not in self._lifts:
            responses, weights = self._responses, np.array(self.weights, object)
            share = Fraction(1, responses @ weights)
            for member in members:
                responses = _without(member, responses)
                weights = weights[: -member.step] - weights[member.step :]
                share *= Fraction(member.size * member.spare, member.faces)
            self._lifts[members] = share * (responses @ weights)
        return self._lifts[members]


def _ways(member: Member, count: int) -> Wholes:
    """Proportional to the number of ways in which 0, 1, 2, ... of `count` like answers miss."""
    size, spare = member.size, member.spare
    ways = [math.comb(count, d) * size ** (count - d) * spare**d for d in range(count + 1)]
    return np.array(ways, object)


def _without(member: Member, responses: Wholes) -> Wholes:
    """The responses at each distance with one answer taken out: a division of polynomials."""
    rest, (_, size, step), spare = responses[: -member.step].tolist(), member, member.spare
    for d, count in enumerate(rest):
        rest[d] = (count - spare * rest[d - step] if d >= step else count) // size
    return np.array(rest, object)


def _choose(count: NDArray[Any], among: int, source: Source) -> Marks:
    """A uniform set of `count` of `among` places for each person. A row is a place."""
    left, chosen = count.astype(np.uint16), np.empty((among, len(count)), np.bool_)
    for place in range(among):
        chosen[place] = below(among - place, len(left), source) < left
        left -= chosen[place]
    return chosen


def _set(member: Member, true: NDArray[Any], missed: Marks, source: Source) -> Marks:
    """The marks of one answer. Faces are drawn in order from the one after the true face."""
    if member.cells == 1:
        return (as_marks(true) ^ missed)[:, None]
    others = _choose(member.size - 1 + missed, member.cells - 1, source)
    turned = (np.arange(member.cells) - as_options(true, member.cells)[:, None]) % member.cells
    return np.take_along_axis(np.vstack([~missed, others]).T, turned, axis=1)
