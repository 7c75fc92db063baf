"""The links that respondents are given."""

from collections.abc import Mapping
from itertools import product
from typing import Literal
from urllib.parse import quote, urlencode

from client.survey import Survey


def survey_link(
    base: str, id: str, query: Mapping[str, str] | None = None, kind: Literal["s", "x"] = "s"
) -> str:
    """A link to a survey, or with kind "x" to an experiment."""
    link = f"{base.rstrip('/')}/{kind}/{id}"
    return f"{link}?{urlencode(query, quote_via=quote)}" if query else link


def with_invitation(link: str, code: str) -> str:
    """The code is in the fragment, which a browser sends to no server and no proxy."""
    return f"{link}#invitation={code}"


def group_combinations(survey: Survey) -> list[dict[str, str]]:
    """Each needs a link of its own. A survey without groups has one, the empty combination."""
    return [
        dict(zip(survey.groups, labels, strict=True)) for labels in product(*survey.groups.values())
    ]
