"""The languages of the respondent's interface, each a file in `web/lang/`, and matching their tags.

`web/languages.js` matches tags by the same rule.
"""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from babel.core import get_global

_FOLDER = files("client") / "web" / "lang"


@cache
def translations() -> dict[str, dict[str, str]]:
    """The interface's strings by language tag. English stands in for any that a file lacks."""
    found = {
        file.name.removesuffix(".json"): json.loads(file.read_bytes())
        for file in _FOLDER.iterdir()
        if file.name.endswith(".json")
    }
    return {tag: found["en"] | found[tag] | {"tag": tag} for tag in sorted(found)}


def nearest_tag(wishes: Iterable[str], tags: Sequence[str]) -> str | None:
    """For the first wish that can be met: that very tag, else its language in its script, else its
    language in any script.

    >>> [nearest_tag([wish], ["pt", "zh-Hans", "zh-Hant"]) for wish in ("zh-TW", "zh", "PT_br")]
    ['zh-Hant', 'zh-Hans', 'pt']
    """
    for wish in wishes:
        for key in (_subtags, _with_script, lambda tag: _subtags(tag)[:1]):
            wanted = key(wish)
            if found := next((tag for tag in tags if key(tag) == wanted), None):
                return found
    return None


def interface_tag(tag: str) -> str | None:
    """The file that serves a reader of this language, or None if twocoin lacks the language."""
    return nearest_tag([tag], list(translations()))


def interface(tag: str) -> dict[str, str]:
    """The interface for a reader of this language. It is English where twocoin lacks theirs."""
    return translations()[interface_tag(tag) or "en"]


def _subtags(tag: str) -> list[str]:
    return tag.lower().replace("_", "-").split("-")


def _with_script(tag: str) -> list[str]:
    """The language and its script, as written or as CLDR finds most likely for the region."""
    language, second, *_ = *_subtags(tag), ""
    if len(second) == 4:
        return [language, second]
    likely = get_global("likely_subtags")
    full = likely.get(f"{language}_{second.upper()}") or likely.get(language, language)
    return _subtags(full)[:2]
