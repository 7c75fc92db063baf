"""The links that respondents are given."""

from collections.abc import Mapping
from itertools import product
from typing import Literal
from urllib.parse import quote, urlencode

from client.survey import Survey


def survey_link(
    base: str,
    id: str,
    query: Mapping[str, str] | None = None,
    invitation: str = "",
    kind: Literal["s", "x"] = "s",
) -> str:
    """A link to a survey, or with kind "x" to an experiment.

    An invitation's code rides in the fragment, which a browser sends to no server and no proxy.
    """
    link = f"{base.rstrip('/')}/{kind}/{id}"
    if query:
        link += f"?{urlencode(query, quote_via=quote)}"
    return f"{link}#invitation={invitation}" if invitation else link


def group_combinations(survey: Survey) -> list[dict[str, str]]:
    """Each needs a link of its own. A survey without groups has one, the empty combination."""
    return [
        dict(zip(survey.groups, labels, strict=True)) for labels in product(*survey.groups.values())
    ]
