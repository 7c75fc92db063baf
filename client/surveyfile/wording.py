"""Wording that belongs to no question: a survey's own interface strings, and its groups' text."""

import re
from functools import cache

from client.errors import Refusal, names, nearest
from client.languages import translations
from client.survey import GroupText
from client.surveyfile.format import GroupTextEntry, SurveyEntry
from client.surveyfile.schema import check_text, convert, naming

_BLANK = re.compile(r"\{\w+\}")
_RETIRED = {"flips"}
"""Strings that the page no longer shows. Stored surveys may still give them."""


@cache
def english() -> dict[str, str]:
    return {key: text for key, text in translations()["en"].items() if key != "tag"}


def strings(top: SurveyEntry) -> dict[str, dict[str, str]]:
    """Each must keep the blanks of its English original, where the device puts its own figures."""
    for tag, own in top.strings.items():
        check_text({tag: ""}, "strings")
        with naming(f"strings.{tag}", "strings", tag):
            for key, text in own.items():
                if key in _RETIRED:
                    continue
                if key not in english():
                    raise Refusal(f"unknown key {key[:70]!r}. {nearest(key, english())}")
                check_text(text, key, needed=True)
                blanks = set(_BLANK.findall(english()[key]))
                if set(_BLANK.findall(text)) != blanks:
                    wanted = names(sorted(blanks)) or "nothing in braces"
                    raise Refusal(f"{key} must hold {wanted}, as the English does", field=key)
    return {tag: own for tag, own in top.strings.items() if own}


def group_text(top: SurveyEntry) -> dict[str, GroupText]:
    found = {}
    for name, table in top.group_text.items():
        with naming(f"group_text.{name[:70]}", "group_text", name):
            if name not in top.groups:
                raise Refusal(f"there is no such group. {nearest(name, top.groups)}")
            entry, known = convert(table, GroupTextEntry), list(map(str, top.groups[name]))
            found[name] = GroupText(entry.name, entry.labels)
            for label, text in entry.labels.items():
                if label not in known:
                    raise Refusal(f"it has no label {label[:70]!r}. {nearest(label, known)}")
                check_text(text, f"the text of {label!r}", needed=True, field="labels")
    return found
