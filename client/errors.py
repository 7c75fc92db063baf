"""The one exception that twocoin raises on purpose, and help with wording it."""

import difflib
from collections.abc import Iterable


class Refusal(ValueError):
    """Input that twocoin will not act on. The message names the cause and is fit to show."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a mistyped name to the one that was probably meant.

    >>> nearest("titel", ["id", "title"])
    "Did you mean 'title'?"
    """
    names = {str(candidate).casefold(): str(candidate) for candidate in known}
    if close := difflib.get_close_matches(name[:100].casefold(), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    shown = ", ".join(repr(candidate) for candidate in list(names.values())[:20])
    return f"Known: {shown or 'none'}{', ...' if len(names) > 20 else ''}."
