"""The ranges of the figures that a plan starts from."""

from numbers import Integral, Real

from client.errors import Refusal, check_type

MOST_PEOPLE = 10**9
MOST_RUNS = 10**7


def check_share(value: float, name: str, *, zero: bool = True, one: bool = True) -> None:
    """`zero` and `one` say whether the ends of the range are allowed."""
    check_type(value, Real, name, "one number, such as 0.2")
    if not (0 < value < 1 or (zero and value == 0) or (one and value == 1)):
        least, most = "at least 0" if zero else "above 0", "at most 1" if one else "below 1"
        hint = f" Write {value:g}% as {value / 100:g}." if 1 < value < 100 else ""
        raise Refusal(f"{name} must be {least} and {most}, not {value:g}.{hint}")


def check_count(value: int, name: str, most: int, least: int = 1) -> None:
    if not isinstance(value, Integral) or not least <= value <= most:
        raise Refusal(f"{name} must be a whole number from {least:,} to {most:,}, not {value}.")
