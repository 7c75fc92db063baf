"""A direct number with too many values for twocoin, as a choice between bands."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

from collector.importing.form import Answered, Entry

_ROUND = [digit * 10.0**power for power in range(-9, 16) for digit in (1, 2, 5)]
_MOST_EQUAL_BANDS = 20


def bands(entry: Entry, tests: Iterable[Answered]) -> dict[str, list[str]]:
    """Each band's name, and the values that stand for it in conditions.

    A band also ends wherever one of the `tests` changes its result, so that conditions are kept.

    >>> cows = Entry(["cows"], "cows", "number", ends=(0, 500))
    >>> list(bands(cows, [Answered("cows", lambda text: float(text) > 12, 12)]))[:7]
    ['0', '1', '2 to 4', '5 to 9', '10 to 12', '13 to 19', '20 to 49']
    """
    low, high = entry.ends
    count = math.floor((high - low) / entry.step + 1e-9) + 1

    def place(value: float) -> int:
        return math.ceil((value - low) / entry.step - 1e-9)

    def text(at: int) -> str:
        return f"{round(low + at * entry.step, 10):.15g}"

    starts = {place(edge) for edge in _round_edges(low, high) if edge < high}
    for each in tests:
        if low <= each.constant <= high:
            near = place(each.constant), place(each.constant) + 1
            starts |= {at for at in near if each.test(text(at - 1)) != each.test(text(at))}
    edges = sorted({0, count, *(at for at in starts if 0 < at < count)})
    ends = (list(dict.fromkeys([text(start), text(end - 1)])) for start, end in pairwise(edges))
    return {" to ".join(each): each for each in ends}


def _round_edges(low: float, high: float) -> Iterator[float]:
    """Counts and amounts get bands that widen. Other numbers, such as years, get equal ones."""
    if 0 <= low <= high / 100 and high > 1:
        yield from _ROUND
    else:
        width = next(each for each in _ROUND if (high - low) / each <= _MOST_EQUAL_BANDS)
        yield from (at * width for at in range(math.ceil(low / width), math.ceil(high / width)))
