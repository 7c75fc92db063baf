"""What every mechanism offers the device, the collector, the estimator and the audit.

A mechanism hides one or more *answers*. A yes/no question or a box is an answer with one cell,
which a response marks or not. Any other question is an answer with a cell for each option, of which
a response marks a fixed number.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import NDArray

from client.chance import Marks, Source
from client.errors import Refusal

Truths = Sequence[NDArray[Any]]
"""An array for each answer, with an entry a person: a bool, or an option's number from 0."""

# Sizes of `pair_signal`. Weights are rounded to a millionth, so a true zero can be a little off.
FAINT_SIGNAL, NO_SIGNAL = 0.5, 1e-4


@dataclass(frozen=True, kw_only=True)
class Channel:
    """What becomes of one answer, taken alone.

    `rates` are the chances that a cell is marked when it is true, and when it is not. `odds` is the
    most that a response can multiply the odds of one answer against another, even for someone who
    knows all the other answers; `worst_rates` are the chances as that person sees them.
    """

    rates: tuple[Fraction, Fraction]
    worst_rates: tuple[Fraction, Fraction]
    odds: Fraction
    cells: int = 1
    size: int = 1

    @classmethod
    def direct(cls, cells: int) -> Self:
        """That of an answer which is recorded as given. Nothing limits its odds."""
        rates, endless = (Fraction(1), Fraction(0)), cast(Fraction, math.inf)
        return cls(rates=rates, worst_rates=rates, odds=endless, cells=cells)

    @property
    def exclusive(self) -> bool:
        """Whether exactly one cell is true, and `size` are marked."""
        return self.cells > 1

    @property
    def epsilon(self) -> float:
        return math.log(self.odds)


class Mechanism(ABC):
    """One frozen object validates itself, samples, and states its privacy and its channels."""

    kind: ClassVar[str]
    """Its name in the public definition."""

    @property
    @abstractmethod
    def channels(self) -> tuple[Channel, ...]:
        """One for each answer. The boxes of one checklist have the same."""

    @abstractmethod
    def sample(self, truths: Truths, source: Source) -> Marks:
        """Noisy marks: a row a person, and a column for each cell of each answer."""

    @abstractmethod
    def log_chances(self, responses: Marks, truths: Truths) -> NDArray[np.float64]:
        """The logarithm of each row's chance given that person's answers, up to one constant."""

    @abstractmethod
    def fields(self) -> dict[str, Any]:
        """Its serialised form. Exact numbers are strings, as JSON rounds big ones."""

    @classmethod
    @abstractmethod
    def restore(cls, fields: Mapping[str, Any], cells: Sequence[int]) -> Self:
        """From untrusted `fields`, for answers with these numbers of cells."""

    @abstractmethod
    def method(self) -> str:
        """What was done to the answers, as a clause for a paper's methods."""

    @property
    def total_odds(self) -> Fraction:
        """The most that a response can multiply the odds of one set of answers against another."""
        return self.odds

    def joint_odds(self, places: Collection[int]) -> Fraction:
        """The same for the answers at these places changing together, whatever the others are."""
        return self.total_odds

    def joint_signal(self, places: Collection[int]) -> Fraction:
        """How much of these answers' association reaches their marks, where separate coins give 1.

        Take from each mark its mean over all true answers. The expected product of such marks is
        this many times the product of their expectations. At zero their channel is singular.
        """
        return Fraction(1)

    def pair_signal(self, first: int, second: int) -> Fraction:
        return self.joint_signal((first, second))

    @cached_property
    def least_signal(self) -> float:
        """The smallest size of `pair_signal` among its answers."""
        return 1.0

    @cached_property
    def channel(self) -> Channel:
        """The one that all its answers share."""
        if len(set(self.channels)) > 1:
            raise Refusal("These linked answers differ in their coins: use survey.channel(id).")
        return self.channels[0]

    @property
    def rates(self) -> tuple[Fraction, Fraction]:
        return self.channel.rates

    @cached_property
    def odds(self) -> Fraction:
        return max(channel.odds for channel in self.channels)

    @property
    def epsilon(self) -> float:
        """The limit for any one answer."""
        return math.log(self.odds)

    @property
    def total_epsilon(self) -> float:
        """The limit for all its answers together."""
        return math.log(self.total_odds)
