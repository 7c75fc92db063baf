"""A question's options, and the points that they have on a scale."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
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
        return [self.text] if isinstance(self.text, str) else list(self.text.values()) or [""]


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
    wordings = [text] if isinstance(text, str) else text.values()
    return any(_is_non_answer(wording[:200]) for wording in wordings)


@lru_cache(maxsize=1024)
def _is_non_answer(wording: str) -> bool:
    plain = re.sub("['’]", "", wording.casefold())
    parts = {plain, *re.split(r"[/(]| or ", plain)}
    return any(_NON_ANSWER.fullmatch(" ".join(re.findall(r"[^\W\d]+", part))) for part in parts)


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
    numbers = [at for at, option in enumerate(options) if option.numbered and not option.missing]
    if len(numbers) in (0, len(options)):
        return [bool(option.missing) for option in options]

    def implied(place: int, option: Option) -> bool:
        if option.numbered:
            return False
        answer = option.text == option.id or re.search(r"\d", "".join(option.wordings))
        return is_non_answer(option.text) or (
            numbers[0] == 0 and place > numbers[-1] and not answer
        )

    return [
        implied(*each) if each[1].missing is None else each[1].missing
        for each in enumerate(options)
    ]


def missing_in_means(options: Sequence[Option]) -> list[bool]:
    """The same, and also any "don't know" at the end of the list that is not marked either way.

    Only a survey that was stored before options could be marked has one: a new file is refused.
    After "Partly applies", "Does not apply" is the end of the scale, and so keeps its points.
    """
    missing = missing_by_id(options)
    answers = (option.wordings[0] for option in options if not is_non_answer(option.text))
    stems = {word[:4] for answer in answers for word in answer.casefold().split()}
    for place, option in reversed(list(enumerate(options))):
        continues = option.wordings[0].casefold().rpartition(" ")[2][:4] in stems
        unmarked = option.missing is None and is_non_answer(option.text) and not continues
        if not (missing[place] or unmarked):
            break
        missing[place] = True
    return missing if missing.count(False) > 1 else [bool(option.missing) for option in options]
