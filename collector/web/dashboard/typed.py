"""Reading what people type into a form. What is ambiguous is left as it is, for a check to name."""

import re
from collections.abc import Iterable
from functools import cache

from anyascii import anyascii
from babel import Locale

from client.languages import translations
from client.surveyfile.format import NAME


def lines(typed: str) -> str:
    """Browsers send every line break as CRLF."""
    return typed.replace("\r\n", "\n")


def listed(typed: str) -> list[str]:
    return [line.strip() for line in lines(typed).split("\n") if line.strip()]


def is_unchanged(typed: str, shown: str) -> bool:
    """A one-line field drops the line breaks of what it is given."""
    return lines(typed).strip() in (lines(shown).strip(), re.sub("[\r\n]", "", shown).strip())


def number(typed: str) -> int | float | str:
    """With either decimal mark. What could be two numbers is left as it is.

    >>> number("2,5"), number("1.386"), number("7"), number("2/3"), number("1,000")
    (2.5, 1.386, 7, '2/3', '1,000')
    """
    return _one_of(typed, [_read(typed)])


def whole_number(typed: str) -> int | float | str:
    """
    >>> whole_number("1,000"), whole_number("1.000"), whole_number("12 500")
    (1000, 1000, 12500)
    """
    readings = [_read(typed, mark) for mark in ".,"]
    return _one_of(typed, sorted((each for each in readings if each.is_integer()), reverse=True))


def amount(typed: str) -> int | float | str:
    """A number of any size. Nobody ends three decimals in a zero, so that marks thousands.

    >>> amount("2,500"), amount("2,5"), amount("0,125"), amount("2,125")
    (2500, 2.5, 0.125, '2,125')
    """
    is_grouped = isinstance(read := number(typed), str) and typed.endswith("0")
    return whole_number(typed) if is_grouped else read


def _read(typed: str, mark: str | None = None) -> float:
    from estimator.files.numbers import each_number  # It loads pandas, which serving does not need.

    return float(each_number([typed], mark)[0])


def _one_of(typed: str, readings: Iterable[float]) -> int | float | str:
    value = next((each for each in readings if abs(each) < 1e18), None)
    return typed.strip() if value is None else int(value) if value.is_integer() else value


def percent(typed: str) -> float | str:
    value = number(typed.removesuffix("%"))
    return typed if isinstance(value, str) else round(float(str(value)) / 100, 12)


def share(typed: str) -> int | float | str:
    return percent(typed) if typed.endswith("%") else number(typed)


def shares(typed: str) -> int | float | str | list[int | float | str]:
    """One figure, or a list of them.

    >>> shares("0,1"), shares("0.1,0.9"), shares("0,1; 0,9"), shares("10%, 90%")
    (0.1, [0.1, 0.9], [0.1, 0.9], [0.1, 0.9])
    """
    if not isinstance(one := share(typed), str):
        return one
    parts = re.split(r";|,\s" if re.search(r";|,\s", typed) else ",", typed)
    return [share(part.strip()) for part in parts] if len(parts) > 1 else typed


def words(text: str) -> list[str]:
    """Its words, transliterated into the letters a to z."""
    return re.findall(r"[a-z0-9]+", anyascii(text).lower().replace("'", "").replace("`", ""))


def name(typed: str, between: str = "_") -> str:
    """A name that fits in links and columns.

    >>> name("Year of study"), name("Año"), name("Site"), name("学年 2")
    ('year_of_study', 'ano', 'Site', 'xuenian_2')
    """
    return typed if NAME.fullmatch(typed) else between.join(words(typed)) or typed


def language(typed: str) -> str:
    """The tag of a language, from its name or from its tag in any case.

    >>> language("Spanish"), language("deutsch"), language("PT_br"), language("zh-Hans")
    ('es', 'de', 'pt-BR', 'zh-Hans')
    """
    first, *rest = re.split("[-_]", typed)
    if first.lower() not in Locale("en").languages:
        return _tags().get(name(typed).lower(), typed)
    return "-".join([first.lower(), *(part.upper() if len(part) == 2 else part for part in rest)])


@cache
def _tags() -> dict[str, str]:
    own = [(tag, strings["language"]) for tag, strings in translations().items()]
    known = [*Locale("en").languages.items(), *own]
    return {name(called).lower(): tag.replace("_", "-") for tag, called in known}
