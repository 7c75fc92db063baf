"""An export's columns as a statistical package holds them: valid names, codes and labels."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, count

from client.question import NOT_ASKED, SKIP
from collector.export.columns import ExportColumn, entries
from collector.export.responses import Export

_LONGEST_NAME = 32  # Stata's limit. SPSS allows 64.
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,7}")
_RESERVED = re.compile(
    r"(?i:all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with)"  # By SPSS, in any case.
    r"|byte|double|float|if|in|int|long|str\d+|strL|using"  # By Stata.
)


@dataclass(frozen=True)
class Variable:
    """`codes` has the number that stands for each value, and `labels` each value's words.

    `missing` are the values of a direct scale or number that must stay out of its mean.
    """

    name: str
    column: str
    label: str
    codes: dict[str, float]
    labels: dict[str, str]
    missing: list[str]
    scored: bool


def variables(export: Export) -> list[Variable]:
    """One for each column. Where arms or waves word something differently, it has each wording."""
    alike: dict[str, list[ExportColumn]] = {name: [] for name in export.values}
    wordings: dict[str, list[str]] = {name: [] for name in export.values}
    for column, entry in zip(chain(*export.columns), entries(export.selection), strict=True):
        alike[column.name].append(column)
        wordings[column.name].append(": ".join(filter(None, [entry["option"], entry["wording"]])))
    names = valid_names(alike)
    return [_variable(names[name], alike[name], _joined(wordings[name])) for name in alike]


def valid_names(names: Iterable[str]) -> dict[str, str]:
    """Names that both Stata and SPSS take, and that differ by more than case.

    >>> list(valid_names(["used.lsd", "used_lsd", "2nd", "by", "Age", "age"]).values())
    ['used_lsd_2', 'used_lsd', 'v2nd', 'vby', 'Age', 'age_2']
    """
    wanted = {name: _valid(name) for name in names}
    given, taken = dict[str, str](), set[str]()
    for name in sorted(wanted, key=lambda name: wanted[name] != name):  # Valid ones stay.
        endings = ("" if n == 1 else f"_{n}" for n in count(1))
        tries = (wanted[name][: _LONGEST_NAME - len(ending)] + ending for ending in endings)
        given[name] = next(each for each in tries if each.lower() not in taken)
        taken.add(given[name].lower())
    return {name: given[name] for name in wanted}


def _valid(name: str) -> str:
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"\W", "_", plain)
    if not plain[:1].isalpha() or _RESERVED.fullmatch(plain):
        plain = f"v{plain}"
    if len(plain) > _LONGEST_NAME:  # The boxes of a checklist differ at the end.
        plain = f"{plain[:16]}_{plain[-15:]}"
    return plain


def _variable(name: str, columns: list[ExportColumn], wording: str) -> Variable:
    texts: dict[str, list[str]] = {}
    for column in columns:
        for value, text in column.labels.items():
            texts.setdefault(value, []).append(text)
    noisy = any(column.kind == "protected" for column in columns)
    points = {pair for column in columns for pair in _points(column)}
    scored = 0 < len(points) == len(dict(points)) == len({point for _, point in points})
    codes = dict(sorted(points, key=lambda pair: pair[1])) if scored else _codes(list(texts))
    others = [value for value in texts if value not in codes]
    top = 10 ** len(str(int(max(0, *codes.values())) + len(others) + 9))
    codes |= zip(others, range(top - len(others), top), strict=True)
    return Variable(
        name=name,
        column=columns[0].name,
        label=("[Noisy] " if noisy else "") + wording,
        codes=codes,
        labels={value: _joined(each) for value, each in texts.items()},
        missing=others if scored and not noisy else [],
        scored=scored,
    )


def _points(column: ExportColumn) -> list[tuple[str, float]]:
    """What each value of a scale or a number adds to a mean. An option may add nothing."""
    question = column.question
    if not question or not question.scored or column.option:
        return []
    pairs = zip(question.choices, question.mean_points, strict=True)
    return [(id, points) for id, points in pairs if points is not None]


def _codes(values: list[str]) -> dict[str, float]:
    """No is 0 and yes is 1. Ids that are all whole numbers stay, and others count from 1."""
    answers = [value for value in values if value not in (SKIP, NOT_ASKED)]
    if set(answers) == {"no", "yes"}:
        return {"no": 0, "yes": 1}
    if all(map(_WHOLE_NUMBER.fullmatch, answers)):
        return {value: int(value) for value in answers}
    return dict(zip(answers, count(1), strict=False))


def _joined(texts: Iterable[str]) -> str:
    return " / ".join(dict.fromkeys(" ".join(text.split()) for text in texts))
