"""Labels as people type them."""

import pandas as pd

from client.errors import names
from estimator.files.spelling import MISSING, NO, YES, folded, spelling

_MOST_LABELS = 1_000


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
