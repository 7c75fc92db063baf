"""Names that twocoin allows, as near to the source's as they can be."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count

from client.surveyfile.format import NAME


def slug(name: str) -> str:
    """
    >>> slug("Q1.2"), slug("_Año de ingreso?"), slug("b-2_")
    ('Q1_2', 'Ano_de_ingreso', 'b-2_')
    """
    if NAME.fullmatch(name):
        return name
    plain = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    return re.sub(r"[^A-Za-z0-9_-]+", "_", plain).strip("_-")[:64]


class Names:
    """Hands out each name once. A second one like it ends in _2."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._counts: dict[str, count[int]] = {}

    def new(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            name = f"{wanted[:58]}_{next(self._counts.setdefault(wanted, count(2)))}"
        self._taken.add(name)
        return name
