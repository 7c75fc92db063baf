"""The script tags that put a survey into another site."""

from collections.abc import Mapping
from html import escape
from urllib.parse import urlencode

from client.errors import Refusal, nearest
from client.survey import Survey
from collector import assets


def collector_tag(
    survey: Survey, base_url: str, *, query: Mapping[str, str] | None = None, script_url: str = ""
) -> str:
    """Shows the survey and reports to the collector, unless its script or its design has changed.

    `query` is what a link would carry. `script_url` is a self-hosted copy of `embed_script()`.
    """
    base = base_url.rstrip("/")
    data = {"collector": base, "survey": survey.id, "design": survey.design}
    source = script_url or f"{base}/assets/{assets.version()}/embed.js"
    return _tag(source, assets.embed_script(), data | _query(survey, query or {}))


def form_tag(
    survey: Survey,
    script_url: str,
    *,
    query: Mapping[str, str] | None = None,
    fields: Mapping[str, str] | None = None,
) -> str:
    """Writes noisy answers into the host's form. `script_url` serves `form_script(survey)`.

    `fields` gives the CSS selector of the host's field for a question.
    """
    if survey.groups:
        raise Refusal("A host's form records its own groups: remove [groups] from the survey.")
    data = {f"field-{survey.question(id).id}": field for id, field in (fields or {}).items()}
    return _tag(script_url, assets.form_script(survey), data | _query(survey, query or {}))


def _query(survey: Survey, query: Mapping[str, str]) -> dict[str, str]:
    languages = [*survey.languages, *assets.translations()]
    known = {**survey.groups, "lang": languages, "preview": ["1"], "shared": ["1"]}
    for name, value in query.items():
        if name not in known:
            raise Refusal(f"The survey has no group {name!r}. {nearest(name, survey.groups)}")
        if value not in known[name]:
            raise Refusal(f"{name} cannot be {value!r}. {nearest(value, known[name])}")
    if "shared" in query and not survey.shared_device:
        raise Refusal("A shared device needs shared_device = true in the survey file.")
    return {"query": urlencode(query)} if query else {}


def _tag(source: str, script: str, data: Mapping[str, str]) -> str:
    attributes = {"src": source, "integrity": assets.integrity(script), "crossorigin": "anonymous"}
    attributes |= {"referrerpolicy": "no-referrer"} | {f"data-{k}": v for k, v in data.items()}
    written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    return f"<script {written}></script>"
