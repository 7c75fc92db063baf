"""Exact probabilities, and uniform integers to sample them with."""

import math
import os
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from client import limits
from client.errors import Refusal

Source = Callable[[int], bytes]
"""Gives that many random bytes. Only simulations and tests pass anything but `SYSTEM`."""

SYSTEM: Source = os.urandom

Probability = Fraction | float | str
Marks = NDArray[np.bool_]

_WRITTEN = re.compile(r"\d{1,40} */ *\d{1,40}|(\d{1,40}\.?\d{0,40}|\.\d{1,40})(e-?\d{1,2})?")


def exact(value: Probability, name: str) -> Fraction:
    """The probability that the writer meant: 0.6 is 3/5, and both "2/3" and 2 / 3 are 2/3."""
    try:
        if isinstance(value, str) and _WRITTEN.fullmatch(value.strip()):
            chance = Fraction(value.replace(" ", ""))
        elif isinstance(value, Fraction):
            chance = value
        elif isinstance(value, str | bool):
            raise ValueError
        else:
            simple = Fraction(float(value)).limit_denominator(10**6)
            chance = simple if float(simple) == value else Fraction(str(value))
        if 0 <= chance <= 1:
            return chance
    except (ValueError, TypeError, OverflowError, ZeroDivisionError):
        pass
    raise Refusal(f'{name} must be a probability such as 0.6 or "2/3", not {value!r:.60}.')


def spelled(value: Fraction) -> str:
    """Four digits, or as many more as keep it from reading as a certainty."""
    if value.denominator <= 100 and 10**4 % value.denominator:
        return str(value)
    return f"{float(value):.{max(4, 2 - math.floor(math.log10(1 - value)))}g}"


def odds_within(epsilon: float) -> Fraction:
    """e**epsilon to six decimals, rounded toward more privacy.

    >>> odds_within(math.log(4)), float(odds_within(1))
    (Fraction(4, 1), 2.718281)
    """
    if not limits.LEAST_EPSILON <= epsilon <= limits.EPSILON:
        raise Refusal(
            f"epsilon must be between {limits.LEAST_EPSILON} and {limits.EPSILON:g}, "
            f"not {epsilon:g}."
        )
    millionths = round(math.exp(epsilon) * 10**6)
    return Fraction(millionths - (math.log(millionths / 10**6) > float(epsilon)), 10**6)


def below(bound: int, count: int, source: Source) -> NDArray[Any]:
    """`count` uniform integers in [0, bound).

    Each comes from a little-endian word of 1, 2, 4, ... bytes with three bits to spare. The words
    are cut into `bound` equal runs, and one that falls past the last run is drawn again, so
    there is no modulo bias.
    """
    width = 1
    while bound * 8 > 256**width:
        width *= 2
    data = source(width * count)
    words: NDArray[Any]
    if width <= 8:
        words = np.frombuffer(data, f"<u{width}")
    else:
        starts = range(0, len(data), width)
        words = np.array([int.from_bytes(data[i : i + width], "little") for i in starts], object)
    values: NDArray[Any] = words // ((256**width - 1) // bound)
    again = np.flatnonzero(values >= bound)
    if again.size:
        values[again] = below(bound, again.size, source)
    return values


def heads(chance: Fraction, count: int, source: Source) -> Marks:
    """`count` flips of a coin that lands heads with exactly this chance."""
    return below(chance.denominator, count, source) < chance.numerator


def as_marks(answers: ArrayLike) -> Marks:
    """Yes/no answers as booleans. Anything that merely looks true, such as "no", is refused."""
    given = np.asarray(answers)
    if given.dtype == np.bool_:
        return given
    if given.dtype.kind in "iufO":
        try:
            marks: Marks = np.asarray(given == 1)
            if np.all(marks | (given == 0)):
                return marks
        except TypeError:
            pass
    raise Refusal("True answers must be True or False (or 1 or 0), with none missing.")


def as_options(answers: ArrayLike, options: int) -> NDArray[np.intp]:
    """True answers that are the numbers of options, from 0."""
    true = np.asarray(answers).ravel()
    if true.size and (true.dtype.kind not in "iu" or true.min() < 0 or true.max() >= options):
        raise Refusal(f"True answers must be option numbers from 0 to {options - 1}.")
    return true.astype(np.intp, copy=False)
