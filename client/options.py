"""A question's options, and the points that they have on a scale."""

import math
import re
from collections.abc import Sequence
from typing import Any

import msgspec

Text = str | dict[str, str]
"""Wording in the survey's own language, or by language tag."""

Points = tuple[float | None, ...]
"""Each option's points, or None where it has none."""

_NON_ANSWER = re.compile(
    r"(i )?(do not|dont) (know|remember|recall)|dk|(i )?(cannot|cant) (say|judge|remember)"
    r"|not applicable|(does not|doesnt) apply( to me)?|n a|na|no answer|refused?"
    r"|(i )?(id |would )?(prefer not to|rather not) (say|answer)"
    r"|(ich )?weiss (es )?nicht|keine angabe|nicht (zutreffend|anwendbar)"
    r"|(je )?ne sai[st] pas|sans objet|non applicable|no (lo )?sé|no sabe|no (se )?aplica"
    r"|não sei|não sabe|não se aplica|non (lo )?so|non applicabile|weet (ik )?niet"
    r"|niet van toepassing|nie wiem|nie dotyczy|(я )?не знаю|затрудняюсь ответить|не ?применимо"
    r"|білмеймін|bilmiyorum|tidak tahu|sijui|không biết|لا أعرف|لا أعلم|لا ينطبق"
    r"|不知道|不适用|不適用|わからない|分からない|모름|모르겠다"
)


class Option(msgspec.Struct, frozen=True, omit_defaults=True):
    """`missing` is None where the survey does not say. An `exclusive` box is ticked alone."""

    id: str
    text: Text
    missing: bool | None = None
    last: bool = False
    exclusive: bool = False

    @property
    def flags(self) -> list[bool]:
        """Those that are part of the design."""
        return [bool(self.missing), self.last, self.exclusive]

    @property
    def numbered(self) -> bool:
        return not math.isnan(as_number(self.id))

    @property
    def wordings(self) -> list[str]:
        return [self.text] if isinstance(self.text, str) else list(self.text.values())


def as_number(value: Any) -> float:
    """The finite number that this is, or NaN."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if math.isfinite(number) else math.nan


def is_non_answer(text: Text) -> bool:
    """Whether this is a usual wording of "don't know", "not applicable" or a refusal.

    >>> [is_non_answer(text) for text in ("Don't know / not sure", "9: N/A", "I know", "Never")]
    [True, True, False, False]
    """
    for wording in [text] if isinstance(text, str) else text.values():
        plain = re.sub("['’]", "", wording[:200].casefold())
        parts = [plain, *re.split(r"/| or |[(,;]", plain)]
        if any(_NON_ANSWER.fullmatch(" ".join(re.findall(r"[^\W\d]+", part))) for part in parts):
            return True
    return False


def points(options: Sequence[Option], missing: Sequence[bool], *, reverse: bool = False) -> Points:
    """The options that are not missing score their ids if all are numbers, or else 1, 2, 3...

    >>> points([Option(id, id) for id in ("0", "dk", "1", "2")], [0, 1, 0, 0], reverse=True)
    (2.0, None, 1.0, 0.0)
    """
    scored = [option for option, skipped in zip(options, missing, strict=True) if not skipped]
    numbered = all(option.numbered for option in scored)
    values = [float(each.id if numbered else place) for place, each in enumerate(scored, 1)]
    if reverse:
        values = [min(values) + max(values) - value for value in values]
    found = dict(zip((option.id for option in scored), values, strict=True))
    return tuple(found.get(option.id) for option in options)


def missing_by_id(options: Sequence[Option]) -> list[bool]:
    """Which options are missing: those that are marked so, and words that follow numbers.

    An option such as "3 or more" is an answer all the same, so it is not taken for missing.
    """
    last = max((place for place, option in enumerate(options) if option.numbered), default=None)

    def implied(place: int, option: Option) -> bool:
        if last is None or option.numbered:
            return False
        answer = option.text == option.id or re.search(r"\d", "".join(option.wordings))
        return is_non_answer(option.text) or (options[0].numbered and place > last and not answer)

    return [
        implied(*each) if each[1].missing is None else each[1].missing
        for each in enumerate(options)
    ]


def missing_in_means(options: Sequence[Option]) -> list[bool]:
    """The same, and also any "don't know" at the end of the list that is not marked either way.

    Only a survey that was stored before options could be marked has one: a new file is refused.
    """
    missing = missing_by_id(options)
    for place, option in reversed(list(enumerate(options))):
        if not (missing[place] or (option.missing is None and is_non_answer(option.text))):
            break
        missing[place] = True
    return missing if missing.count(False) > 1 else [bool(option.missing) for option in options]
