"""Reading the files of the statistical packages Stata and SPSS, with their value labels."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from client.errors import Refusal, names
from estimator.files.header import Layout, layout_at
from estimator.files.spelling import MISSING, folded, spelling
from estimator.files.workbook import cell_text

PACKAGES = {".dta": "read_dta", ".sav": "read_sav", ".zsav": "read_sav", ".por": "read_por"}

_LONGEST_SCALE = 10
_NUMBERS = ("integer", "floating", "mixed-integer-float")


def read_package(path: Path, encoding: str | None) -> tuple[pd.DataFrame, Layout, dict[str, Any]]:
    """The codes, their layout, and each labelled column's labels."""
    import pyreadstat

    reader, notes = PACKAGES[path.suffix.lower()], []
    options = {"encoding": encoding} if reader != "read_por" else {}
    read = partial(getattr(pyreadstat, reader), str(path), **options)
    try:
        try:
            cells, about = read()
        except OverflowError:
            cells, about = read(disable_datetime_conversion=True)
            notes = ["One date is outside the years 1 to 9999, so all dates were read as numbers."]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        of_text = any(word in str(error) for word in ("encod", "codec", "character set"))
        raise Refusal(
            f"This is not a Stata or SPSS file that can be read: {error}.",
            remedy="Give its encoding, such as cp1252, with {encoding}." if of_text else "",
        ) from None
    for name, kind in about.readstat_variable_types.items():
        if kind != "string" and pd.api.types.infer_dtype(cells[name]) in _NUMBERS:
            cells[name] = pd.to_numeric(cells[name])  # Stata's whole numbers with gaps are objects.
        if kind == "float" and cells[name].dtype.kind == "f":
            cells[name] = _as_typed(cells[name].to_numpy())
    return cells, layout_at([list(cells)], 0)._replace(notes=notes), about.variable_value_labels


def _as_typed(single: Any) -> Any:
    """Stata keeps 0.1 in single precision, which is 0.10000000149 in double."""
    values, places = np.unique(single, return_inverse=True)
    shortest = values.astype(np.float32).astype(str).astype(np.float64)
    return np.where(values == np.round(values), values, shortest)[places]


def labelled(
    codes: pd.Series, labels: Mapping[Any, str], missing: Collection[str], numeric: bool
) -> tuple[pd.Series, list[str]]:
    """A coded column's labels, kept apart where codes share one; or a `numeric` scale's codes."""
    absent, used = set(map(spelling, missing)), set(codes.dropna().unique())
    text = {code: labels.get(code) or cell_text(code) for code in [*labels, *used]}
    text = {c: label for c, label in text.items() if not absent & {spelling(c), spelling(label)}}
    uses = Counter(map(folded, text.values()))
    if numeric and codes.dtype.kind in "iuf":
        # Stata's labelled missing values, .a to .z, have letters as their codes.
        points = sorted(code for code in text if not isinstance(code, str))
        plain = {c for c in points if spelling(c) == spelling(text[c])}
        bare = plain | {c for c in points if uses[folded(text[c])] > 1}
        named = [c for c in points if c not in bare and spelling(text[c]) not in MISSING - {"."}]
        if bare and used.intersection(named):
            if scale := _scale(bare, named, used):
                ends = names(f"{c:g} = {text[c]}" for c in (scale[0], scale[-1]))
                return codes.where(codes.isin(scale)), [f"Took {codes.name!r} as a scale: {ends}."]
            if plain:
                raise Refusal(
                    f"Some codes of {codes.name!r} are plain numbers, and some have labels: "
                    f"{names(f'{c:g} = {text[c]}' for c in named if c in used)}.",
                    remedy="Name those that are no answer with {missing}. If the rest are points "
                    "of a scale, give {codes}.",
                )
    text |= {c: f"{text[c]} ({cell_text(c)})" for c in text if uses[folded(text[c])] > 1}
    return codes.map(text).astype(object), []


def _scale(bare: set[float], named: list[float], used: set[float]) -> list[float] | None:
    """The points between two labelled ends, if every answer is one of them.

    Labelled codes that nobody has, as those that are declared missing, make no difference.
    """
    answers = used & {*bare, *named}
    for low, high in pairwise(named):
        points = [low, *sorted(code for code in bare if low < code < high), high]
        even = len(points) > 2 and set(np.diff(points)) <= {1, 2} and high - low <= _LONGEST_SCALE
        if even and answers <= set(points):
            return points
    return None
