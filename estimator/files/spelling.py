"""Noisy yes/no answers from a column, however it spells them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from client.errors import Refusal, names

MISSING = frozenset({"", "na", "n/a", "nan", "#n/a", "#null!", "null", "."})
YES = frozenset({"yes", "y", "true", "1"})
NO = frozenset({"no", "n", "false", "0"})

_WHOLE = re.compile(r"(-?\d+)[.,]0{1,2}")


def yes_no(
    values: ArrayLike,
    *,
    yes: Collection[Any] = (),
    no: Collection[Any] = (),
    missing: Collection[Any] = (),
) -> NDArray[np.float64]:
    """Turn a column of answers into 1 for yes, 0 for no and NaN for a missing answer.

    yes/no, Y/N, true/false and 1/0 are known, in any case. Any other spelling must be listed.

    Parameters
    ----------
    values
        One answer for each respondent.
    yes, no
        The values that mean yes and no. Each replaces the usual spellings of its side.
    missing
        Values that mean no answer, beside an empty cell, "NA" and the like.

    Returns
    -------
    numpy.ndarray
        A float for each answer.

    Examples
    --------
    >>> yes_no([" Yes", "FALSE", None]).tolist(), yes_no([1, 2], yes=[2], no=[1]).tolist()
    ([1.0, 0.0, nan], [0.0, 1.0])
    """
    array = np.asanyarray(values)
    if array.ndim != 1:
        raise Refusal("Give the answers as one column, with an entry for each respondent.")
    listed_yes, listed_no, listed_missing = map(spellings, (yes, no, missing))
    if array.dtype.kind in "biuf" and not (listed_yes or listed_no or listed_missing):
        numbers = np.ma.filled(array.astype(np.float64), np.nan)
        if np.all((numbers == 0) | (numbers == 1) | np.isnan(numbers)):
            return np.asarray(numbers)

    import pandas as pd

    if np.ma.is_masked(array):
        array = np.where(np.ma.getmaskarray(array), np.nan, np.asarray(array, object))
    if both := listed_yes & listed_no:
        raise Refusal(f"{names(sorted(both))} cannot mean both yes and no.")
    meaning = dict.fromkeys(MISSING, np.nan)
    meaning |= dict.fromkeys(() if listed_yes else YES, 1.0)
    meaning |= dict.fromkeys(() if listed_no else NO, 0.0)
    meaning |= dict.fromkeys(listed_yes, 1.0) | dict.fromkeys(listed_no, 0.0)
    meaning |= dict.fromkeys(listed_missing, np.nan)
    codes, found = pd.factorize(array)
    if unknown := [value for value in found.tolist() if spelling(value) not in meaning]:
        name = getattr(values, "name", None)
        known = [value for value in found.tolist() if spelling(value) in meaning and value != ""]
        beside = f", beside {names(known)}" if known else ""
        raise Refusal(
            f"{'The answers hold' if name is None else f'Column {name!r} holds'} "
            f"{names(unknown)}, which cannot be read as yes or no{beside}.",
            remedy="Say what each value means with {yes}, {no} and {missing}.",
        )
    return np.asarray(np.array([*(meaning[spelling(value)] for value in found), np.nan])[codes])


def folded(text: str) -> str:
    """Text without its case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def spelling(value: Any) -> str:
    """A value without what a spreadsheet may change: its case, its spacing, and 1 into 1.0."""
    text = folded(str(value))
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def spellings(values: Any) -> set[str]:
    return set(map(spelling, listed(values)))


def listed(values: Any) -> list[Any]:
    """An argument that takes several values, of which one may be given bare.

    >>> listed("-99"), listed(9), listed(("a", "b")), listed(None)
    (['-99'], [9], ['a', 'b'], [])
    """
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]
