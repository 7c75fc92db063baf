"""Telling a corrected spelling from a wording that means something else."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import groupby

import numpy as np

_COMPARED = 1000
"""Characters of a wording. Comparing two takes time in the product of their lengths."""

_LONG_WORD = 8
_ALIKE = {
    ord(letter): alike[0]
    for alike in ("aeiouy", "sckz", "аеёиоуыэюяі", "αεηιουω")
    for letter in alike
}
_FIGURES = re.compile(r"(?<!\w)[-\u2212](?=\d)|\d+(?:[.,]\d+)*|[<>≤≥+%$€£]")


def origins(old: Sequence[str], new: Sequence[str], likeness: float = 0.66) -> dict[int, int]:
    """The old place of each new wording that has one. The closest are paired first.

    `likeness` is the least share of its characters that a wording must have kept.

    >>> origins(["Daily", "Montly", "Never"], ["Monthly", "Hourly", "Daily"])
    {2: 0, 0: 1}
    """
    from rapidfuzz import distance, process  # Only edits need it, and it slows every start.

    scores = process.cdist(new, old, scorer=distance.OSA.normalized_similarity, processor=_start)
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
    """Whether the two differ only in case, accents, punctuation, and at most two typing errors.

    >>> is_respelled("Dialy", "daily"), is_respelled("Dont know", "Don't know.")
    (True, True)
    >>> pairs = ("Very likely", "Very unlikely"), ("18 to 24", "18 to 42"), ("Shift A", "Shift B")
    >>> any(is_respelled(*pair) for pair in [*pairs, ("I can", "I can't"), ("很同意", "很不同意")])
    False
    """
    if _FIGURES.findall(old) != _FIGURES.findall(new):
        return False
    if "".join(_words(old)) == "".join(_words(new)):
        return bool(_words(old)) or old.split() == new.split()
    before, after = (_words(re.sub("n['’]t", " not", each)) for each in (old, new))
    changed = [pair for pair in zip(before, after, strict=False) if pair[0] != pair[1]]
    return len(before) == len(after) and len(changed) <= 2 and all(map(_is_typo, changed))


def _is_typo(words: tuple[str, str]) -> bool:
    """One letter more or fewer, two that changed places, or letters that sound alike.

    Any other wrong letter counts only within a long word. Short words, beginnings and endings too
    often differ by one letter on purpose, and one Chinese character is a word itself.
    """
    from rapidfuzz.distance import OSA

    old, new = words
    shortest, longest = sorted(map(len, words))
    same_start = old[0] == new[0] or old[:2] == new[1::-1]
    if shortest < 3 or not same_start or unicodedata.east_asian_width(old[0]) == "W":
        return False
    edits, long = OSA.distance(old, new, score_cutoff=2), longest >= _LONG_WORD
    if edits == 1 and (shortest < longest or sorted(old) == sorted(new)):
        return True
    if old[-1] != new[-1]:
        return False
    return edits <= 1 + long if _sound(old) == _sound(new) else edits == 1 and long


def _sound(word: str) -> str:
    """With each run of vowels, or of like consonants, as one letter."""
    return "".join(letter for letter, _ in groupby(word.translate(_ALIKE)))


def _words(wording: str) -> list[str]:
    """Without case, punctuation and the accents of Latin letters."""
    letters = re.sub(
        "(?<=[a-z])[\u0300-\u036f]+|['’]", "", unicodedata.normalize("NFD", wording.casefold())
    )
    return "".join(" " if unicodedata.category(c)[0] == "P" else c for c in letters).split()


def _start(wording: str) -> str:
    return " ".join(wording[:_COMPARED].casefold().split())
