"""The order and spacing of waves, read from their names."""

import re
from collections.abc import Collection
from typing import NamedTuple

_YEARS = range(1900, 2200)
_NUMBER = re.compile(r"(?:^-)?\d+(?:(?<!\d{4})\.\d+)?")  # 2027.1 is a year and a number.
_DATE = re.compile(r"(\d{4})[-/]?(0[1-9]|1[0-2])(?:[-/]?([0-3]\d)(?:[ T][\d:]+)?)?")
_YEAR_LAST = re.compile(r"\d\d?([./-])\d\d?\1\d\d")
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
# The months of its year that have passed when each period begins.
_MONTHS = {
    spelling: month
    for month, name in enumerate(_MONTH_NAMES.split())
    for spelling in (name, name[:3])
}
_MONTHS |= {"": 0, "winter": 0, "spring": 3, "summer": 6, "autumn": 9, "fall": 9}
_MONTHS |= {"q1": 0, "q2": 3, "q3": 6, "q4": 9, "h1": 0, "h2": 6}


class Timeline(NamedTuple):
    """Each wave's time, earliest first. Without a `unit` the names do not tell the order."""

    times: dict[str, float]
    unit: str | None


def timeline(names: Collection[str]) -> Timeline:
    """Dates and numbers keep their distances. Names with several numbers are evenly spaced.

    >>> timeline(["2028-spring", "2027-autumn"])
    Timeline(times={'2027-autumn': 2027.75, '2028-spring': 2028.25}, unit='year')
    >>> timeline(["wave 10", "wave 9"])
    Timeline(times={'wave 9': 9.0, 'wave 10': 10.0}, unit='wave')
    """
    dates = {name: date for name in names if (date := _date(name)) is not None}
    if len(set(dates.values())) == len(names):
        return _sorted(dates, "year")
    numbers = {name: _numbers(name) for name in names}
    unordered = Timeline({name: place for place, name in enumerate(sorted(names))}, None)
    if not all(numbers.values()) or len(set(numbers.values())) < len(names):
        return unordered
    firsts = {name: own[0] for name, own in numbers.items()}
    years = [first in _YEARS for first in firsts.values()]
    if (any(years) and not all(years)) or any(map(_is_other_date, names)):
        return unordered
    if len(set(firsts.values())) == len(names):
        return _sorted(firsts, "year" if all(years) else "wave")
    order = sorted(names, key=numbers.__getitem__)
    return Timeline({name: place for place, name in enumerate(order)}, "wave")


def _sorted(times: dict[str, float], unit: str) -> Timeline:
    return Timeline(dict(sorted(times.items(), key=lambda item: item[1])), unit)


def _date(name: str) -> float | None:
    """In years."""
    if date := _DATE.fullmatch(name):
        year, month, day = map(int, date.groups("1"))
        return year + (month - 1) / 12 + (day - 1) / 365 if year in _YEARS else None
    if not (found := re.search(r"(?<!\d)\d{4}(?!\d)", name)) or int(found[0]) not in _YEARS:
        return None
    period = name.replace(found[0], "", 1).strip(" -_/,").lower()
    return int(found[0]) + _MONTHS[period] / 12 if period in _MONTHS else None


def _is_other_date(name: str) -> bool:
    """Such as 15/03/2027 or 15 March 2027, whose numbers would put the day before the month."""
    words = " ".join(re.findall("[a-z]{3,}", name.lower()))
    month = words and any(each.startswith(words) for each in _MONTH_NAMES.split())
    return bool((month and len(_numbers(name)) > 1) or _YEAR_LAST.match(name))


def _numbers(name: str) -> tuple[float, ...]:
    """With a year first, wherever it stands."""
    return tuple(sorted(map(float, _NUMBER.findall(name)), key=lambda each: each not in _YEARS))
