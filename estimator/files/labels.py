"""Labels as people type them, and as Stata and SPSS attach them to codes."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from client.errors import Refusal, names
from estimator.files.spelling import MISSING, NO, YES, folded, spelling
from estimator.files.workbook import cell_text

_MOST_LABELS = 1_000
_LONGEST_SCALE = 10


def tidied(column: pd.Series) -> tuple[pd.Series, list[str]]:
    """One spelling, the commonest, for labels that differ only in case or spacing; and a note.

    Among yes and no, "N/A" and its like are missing, as they are in a column of answers.

    >>> tidied(pd.Series(["Yes", "yes", "Yes", "No", "N/A"], dtype=object))[0].tolist()
    ['Yes', 'Yes', 'Yes', 'No', '']
    """
    if column.dtype != object or len(counts := column.value_counts()) > _MOST_LABELS:
        return column, []
    labels = [label for label in counts.index if isinstance(label, str)]
    commonest = {folded(label): label for label in reversed(labels)}
    changes = {old: new for old in labels if (new := commonest[folded(old)]) != old}
    merged = f"In {column.name!r}, took {names(changes)} as {names(changes.values())}."
    notes = [merged] if changes else []
    if set(map(spelling, counts.index)) <= YES | NO | MISSING:
        changes |= {label: "" for label in labels if label and spelling(label) in MISSING}
    return column.replace(changes) if changes else column, notes


def labelled(
    codes: pd.Series, labels: Mapping[Any, str], missing: Collection[str], numeric: bool
) -> tuple[pd.Series, list[str]]:
    """A coded column's labels, kept apart where codes share one; or a `numeric` scale's codes."""
    absent = set(map(spelling, missing))
    text = {
        code: labels.get(code) or cell_text(code) for code in [*codes.dropna().unique(), *labels]
    }
    text = {c: label for c, label in text.items() if not absent & {spelling(c), spelling(label)}}
    uses = Counter(map(folded, text.values()))
    bare = [c for c in text if uses[folded(text[c])] > 1 or spelling(c) == spelling(text[c])]
    named = [c for c in text if c not in bare and spelling(text[c]) not in MISSING - {"."}]
    if numeric and codes.dtype.kind in "iuf" and bare and named and codes.isin(named).any():
        steps, shown = np.sort([*bare, *named]), names(f"{c:g} = {text[c]}" for c in named)
        even = set(np.diff(steps)) <= {1, 2} and np.ptp(steps) <= _LONGEST_SCALE
        if even and sorted(named) == [steps[0], steps[-1]]:
            return codes.where(codes.isin(steps)), [f"Took {codes.name!r} as a scale: {shown}."]
        if any(code not in labels or spelling(code) == spelling(text[code]) for code in bare):
            raise Refusal(
                f"Some codes of {codes.name!r} are plain numbers, and some have labels: {shown}.",
                remedy="Name those that are no answer with {missing}. If the rest are points of "
                "a scale, give {codes}.",
            )
    text |= {c: f"{text[c]} ({cell_text(c)})" for c in text if uses[folded(text[c])] > 1}
    return codes.map(text).astype(object), []
