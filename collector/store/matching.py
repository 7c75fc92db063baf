"""Telling which of the new wordings are old ones that have moved, or have been corrected."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

_COMPARED = 1000
"""Characters of a wording. Comparing two takes time in the product of their lengths."""


def origins(old: Sequence[str], new: Sequence[str], likeness: float = 0.66) -> dict[int, int]:
    """The old place of each new wording that has one. The closest are paired first.

    `likeness` is the least share of its characters that a wording must have kept.

    >>> origins(["Daily", "Montly", "Never"], ["Monthly", "Hourly", "Daily"])
    {2: 0, 0: 1}
    """
    scores = process.cdist(new, old, scorer=OSA.normalized_similarity, processor=_plain)
    pairs = sorted(
        np.argwhere(scores >= likeness).tolist(),
        key=lambda p: (new[p[0]] != old[p[1]], -scores[p[0], p[1]], p[0] != p[1]),
    )
    found: dict[int, int] = {}
    taken = set()
    for now, was in pairs:
        if now not in found and was not in taken:
            found[now] = was
            taken.add(was)
    return found


def is_respelled(old: str, new: str) -> bool:
    """Whether the two differ by no more than a slip of the keys, or two in a long wording.

    >>> is_respelled("Dialy", "daily"), is_respelled("Likely", "Unlikely")
    (True, False)
    >>> is_respelled("18 to 24", "18 to 29")
    False
    """
    if sorted(filter(str.isdigit, old)) != sorted(filter(str.isdigit, new)):
        return False
    return OSA.distance(old, new, processor=_plain) <= (2 if len(new) > 8 else 1)


def _plain(wording: str) -> str:
    return " ".join(wording[:_COMPARED].casefold().split())
