"""How identifiable the rows of a file are: k-anonymity, l-diversity and t-closeness.

The definitions are Sweeney's (2002), Machanavajjhala, Gehrke, Kifer and Venkitasubramaniam's
(2006), and Li, Li and Venkatasubramanian's (2007).
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from client.errors import Refusal
from estimator.files.header import find_column
from estimator.files.labels import tidied
from estimator.files.numbers import each_number
from estimator.files.spelling import listed, spelling
from estimator.output.result import Result, Row, Rows
from estimator.publishing.queries import Array

NO_GUARANTEE = (
    "A good k is no guarantee. It covers only the columns that you named, and someone may know "
    "others. A group whose members share a sensitive value reveals it, whatever its size. Two "
    "files that each have a good k can be joined to single someone out. Differential privacy "
    "(`twocoin publish`) holds whatever else is known."
)

Distance = Literal["equal", "ordered"]


def anonymity(
    table: pd.DataFrame,
    quasi: str | Sequence[str],
    sensitive: str | None = None,
    distance: Distance | None = None,
    *,
    decimal: str | None = None,
) -> Result:
    """Measure a table's k-anonymity, l-diversity and t-closeness.

    A group is the rows that agree on every quasi-identifier. Labels that differ only in case or
    spacing are one: nobody knows how another's town was typed.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each person. An empty cell is a value like any other.
    quasi : str or sequence of str
        The quasi-identifiers: the columns that others may know about a person.
    sensitive : str, optional
        The column to protect, which `l` and `t` need.
    distance : {"equal", "ordered"}, optional
        How far apart sensitive values are. By default it is "ordered" where every one is a number,
        so that near values count as alike.
    decimal : {".", ","}, optional
        The decimal mark of those numbers, where it is in doubt.

    Returns
    -------
    Result
        One row. `k` is the size of the smallest group, `l` the fewest distinct sensitive values in
        one, and `unique_share` the share of rows that are alone in one. `t` is the furthest that a
        group's sensitive values lie from the whole file's, by the earth mover's distance.

    Examples
    --------
    >>> people = pd.DataFrame({"town": ["a", "a", "b", "b"], "ill": ["y", "n", "n", "n"]})
    >>> anonymity(people, ["town"], "ill").rows
    [{'k': 2, 'l': 1, 't': 0.25, 'unique_share': 0.0, 'distance': 'equal'}]
    """
    names = [find_column(table, name) for name in listed(quasi)]
    if not names or not len(table):
        raise Refusal("There are no rows." if names else "Name at least one quasi-identifier.")
    groups, notes = np.zeros(len(table), np.int64), list[str]()
    for name in names:
        codes, values = pd.factorize(table[name], use_na_sentinel=False)
        labels, merged = tidied(pd.Series(values, dtype=object, name=name))
        if merged:
            codes, notes = pd.factorize(labels, use_na_sentinel=False)[0][codes], notes + merged
        groups = pd.factorize(groups * len(values) + codes)[0]
    sizes = np.bincount(groups)
    row: Row = {"k": int(sizes.min()), "l": None, "t": None}
    row |= {"unique_share": float(np.sum(sizes == 1) / len(table)), "distance": None}
    if sensitive is not None:
        if (name := find_column(table, sensitive)) in names:
            raise Refusal(f"{name!r} cannot be both a quasi-identifier and the sensitive column.")
        row |= _diversity(groups, sizes, *_coded(table[name], distance, decimal))
    plotting = {
        "value": "unique_share",
        "axis": "Rows that are alone",
        "labels": [", ".join(names)],
    }
    return Result(rows=Rows([row]), notes=notes, plotting=plotting)


def _diversity(groups: Array, sizes: Array, codes: Array, distance: Distance) -> Row:
    whole = np.bincount(codes) / len(codes)
    pairs, counts = np.unique(groups * len(whole) + codes, return_counts=True)
    group, value = np.divmod(pairs, len(whole))
    if distance == "ordered":
        gaps = _ordered_gaps(group, value, counts, sizes, whole)
    else:
        gaps = np.maximum(counts / sizes[group] - whole[value], 0)
    t = round(float(np.bincount(group, gaps).max()), 12) + 0.0
    return {"l": int(np.bincount(group).min()), "t": t, "distance": distance}


def _coded(
    column: pd.Series, distance: Distance | None, decimal: str | None
) -> tuple[Array, Distance]:
    codes, values = pd.factorize(column, use_na_sentinel=False)
    texts = list(map(str, values.tolist()))
    numbers = each_number(texts, decimal)
    if distance != "equal" and not np.isnan(numbers).any():
        return np.unique(numbers, return_inverse=True)[1][codes], "ordered"
    if distance == "ordered":
        odd = values[np.isnan(numbers).argmax()]
        raise Refusal(f"The ordered distance needs numbers, and {odd!r:.40} is not one.")
    # "Flu" and "flu" tell the same secret, so they must not pass for diversity.
    return pd.factorize(np.array(list(map(spelling, texts)), object))[0][codes], "equal"


def _ordered_gaps(group: Array, value: Array, counts: Array, sizes: Array, whole: Array) -> Array:
    """The area between each group's distribution function and the file's, in pieces.

    A group's function is flat from each of its values to the next, and the file's crosses that
    height once, so each piece is two differences of running sums. No group-by-value table is built.
    """
    rising = np.cumsum(whole)
    area = np.append(0, np.cumsum(rising))
    height = (np.cumsum(counts) - (np.cumsum(sizes) - sizes)[group]) / sizes[group]
    last = np.append(group[1:] != group[:-1], True)
    stop = np.where(last, len(whole), np.roll(value, -1))
    cross = np.clip(np.searchsorted(rising, height), value, stop)
    below = height * (cross - value) - (area[cross] - area[value])
    above = area[stop] - area[cross] - height * (stop - cross)
    before = np.where(np.roll(last, 1), area[value], 0)
    gaps: Array = (before + below + above) / max(len(whole) - 1, 1)
    return gaps
