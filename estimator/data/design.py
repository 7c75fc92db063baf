"""Every yes/no randomized-response design, as the two chances that estimation needs."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from client.chance import Probability, exact
from client.errors import Refusal
from estimator.inference.share import Floats

Chances = Probability | ArrayLike


class AnyDesign(Protocol):
    """A `Design`, the client's `Coins`, or a survey's `channel(id)`."""

    @property
    def rates(self) -> tuple[Any, Any]: ...


@dataclass(frozen=True, init=False, eq=False)
class Design:
    """The chance of a yes response given a true yes, and given a true no.

    Parameters
    ----------
    yes_given_yes, yes_given_no : float, str or array_like
        Each is a number, a fraction such as "2/3", or an array with an entry for each row.

    Examples
    --------
    >>> Design.crosswise(innocuous=0.25)
    Design(yes_given_yes=array(0.25), yes_given_no=array(0.75))
    """

    yes_given_yes: Floats
    yes_given_no: Floats

    def __init__(self, *, yes_given_yes: Chances, yes_given_no: Chances) -> None:
        a, b = chances(yes_given_yes=yes_given_yes, yes_given_no=yes_given_no)
        if np.any(np.abs(a - b) < 1e-12):
            raise Refusal(
                "In this design a true yes and a true no are equally likely to be reported as "
                "yes, so the responses say nothing."
            )
        object.__setattr__(self, "yes_given_yes", a)
        object.__setattr__(self, "yes_given_no", b)

    @classmethod
    def coins(cls, *, truth: Chances, yes: Chances) -> Self:
        """With chance `truth` the true answer; otherwise "yes" with chance `yes`."""
        kept, said = chances(truth=truth, yes=yes)
        return cls(yes_given_yes=kept + (1 - kept) * said, yes_given_no=(1 - kept) * said)

    @classmethod
    def forced_response(cls, *, forced_yes: Chances, forced_no: Chances) -> Self:
        """People are told to say yes, or no, with these chances, and otherwise answer."""
        yes, no = chances(forced_yes=forced_yes, forced_no=forced_no)
        if np.any(yes + no >= 1):
            raise Refusal("The chances of a forced yes and a forced no must add up to less than 1.")
        return cls(yes_given_yes=1 - no, yes_given_no=yes)

    @classmethod
    def warner(cls, *, statement: Chances) -> Self:
        """People answer the sensitive statement with this chance, and otherwise its opposite."""
        (chance,) = chances(statement=statement)
        return cls(yes_given_yes=chance, yes_given_no=1 - chance)

    @classmethod
    def crosswise(cls, *, innocuous: Chances) -> Self:
        """Yes means "both or neither", beside a statement that is true with chance `innocuous`."""
        return cls.warner(statement=chances(innocuous=innocuous)[0])

    @classmethod
    def unrelated_question(cls, *, sensitive: Chances, innocuous: Chances) -> Self:
        """With chance `sensitive` the real question; otherwise one whose yes has `innocuous`."""
        truth, yes = chances(sensitive=sensitive, innocuous=innocuous)
        return cls.coins(truth=truth, yes=yes)

    @property
    def rates(self) -> tuple[Floats, Floats]:
        return self.yes_given_yes, self.yes_given_no

    @property
    def epsilon(self) -> float:
        """The largest of any row. It is infinite where a response can prove an answer."""
        a, b = self.rates
        with np.errstate(divide="ignore"):
            return float(np.nanmax(np.abs(np.log([a / b, (1 - a) / (1 - b)]))))


def rates_of(design: AnyDesign, size: int, each: str) -> tuple[Floats, Floats]:
    """The design's two chances, which hold for all `size` rows or groups or vary among them."""
    if not hasattr(design, "rates"):
        raise Refusal("The design must be Coins(truth=..., yes=...) or a Design.")
    a, b = (np.asarray(rate, np.float64) for rate in design.rates)
    if a.ndim and a.size != size:
        raise Refusal(f"The design has {a.size:,} entries, for {size:,} {each}.")
    return a, b


def chances(**named: Chances) -> list[Floats]:
    """Checked arrays of one shape. In an array, NaN marks a row whose design is unknown."""
    arrays = []
    for name, value in named.items():
        given: Any = value
        if np.ndim(given) == 0:
            given = exact(given.item() if isinstance(given, np.ndarray) else given, name)
        elif np.asarray(given).dtype.kind not in "iuf":
            given = _written(np.asarray(given, object), name)
        array = np.asarray(given, np.float64)
        if array.ndim > 1 or np.any((array < 0) | (array > 1)):
            raise Refusal(f"{name} must be a probability, or one column of them, from 0 to 1.")
        arrays.append(array)
    if len({array.size for array in arrays if array.ndim}) > 1:
        raise Refusal(f"{' and '.join(named)} differ in length.")
    return list(np.broadcast_arrays(*arrays))


def _written(values: Any, name: str) -> Any:
    import pandas as pd

    codes, found = pd.factorize(values.ravel())
    read = [np.nan if value == "" else float(exact(value, name)) for value in found]
    return np.array([*read, np.nan])[codes].reshape(values.shape)
