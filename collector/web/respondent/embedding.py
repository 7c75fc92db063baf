"""The script tags that put a survey into another site."""

import re
from collections.abc import Mapping
from html import escape
from urllib.parse import urlencode

from client.errors import Refusal, nearest
from client.languages import interface, translations
from client.survey import Survey, survey_of
from client.surveyfile.reading import SurveyFile
from collector.web.respondent import assets
from estimator.data.fingerprint import DESIGN_FIELD

_AWKWARD_ID = re.compile(r"#(\d[\w~-]*|[\w-]+~[\w~-]*)")


def collector_tag(
    survey: Survey | SurveyFile,
    base_url: str,
    *,
    query: Mapping[str, str] | None = None,
    script_url: str = "",
) -> str:
    """The tag that shows a survey on another site, and sends its responses to the collector.

    A browser refuses it if the script or the survey's design has changed since.

    Parameters
    ----------
    survey : Survey or SurveyFile
        The survey as the collector stores it.
    base_url : str
        Where people reach the collector.
    query : mapping, optional
        What a link would carry: groups, `lang`, `shared` or `preview`.
    script_url : str, optional
        The address of a self-hosted copy of `embed_script()`.

    Returns
    -------
    str
        HTML to paste into the other site's page.
    """
    survey, base = survey_of(survey), base_url.rstrip("/")
    data = {"collector": base, "survey": survey.id, "design": survey.pin}
    source = script_url or f"{base}/assets/{assets.version()}/embed.js"
    return _tag(survey, source, assets.embed_script(), data, query or {})


def form_tag(
    survey: Survey | SurveyFile,
    script_url: str,
    *,
    query: Mapping[str, str] | None = None,
    fields: Mapping[str, str] | None = None,
) -> str:
    """The tag that writes a survey's noisy answers into a host's form.

    A style sheet hides their fields, so there is nowhere to type even if the script never runs.

    Parameters
    ----------
    survey : Survey or SurveyFile
        The same that is given to `form_script`.
    script_url : str
        Where the result of `form_script` is served.
    query : mapping, optional
        What a link would carry: `lang`, `shared` or `preview`.
    fields : mapping, optional
        The CSS selector of the host's field for a question, or for `twocoin_design`. By default
        it is the field of that name.

    Returns
    -------
    str
        HTML to paste inside the host's form.
    """
    survey, script = survey_of(survey), assets.form_script(survey)
    lang = (query or {}).get("lang", "en")
    if interface(lang)["tag"] not in assets.language_names(assets.form_languages(survey)):
        raise Refusal(f"A form can be shown in {lang!r} only if the survey has wording in it.")
    if survey.groups:
        raise Refusal("A host's form records its own groups: remove [groups] from the survey.")
    names = [*(question.id for question in survey.reported), DESIGN_FIELD]
    chosen = {name: _selector(field) for name, field in (fields or {}).items()}
    for name in chosen.keys() - set(names):
        survey.part(name)  # It says why an unknown question, or a score's item, has no field.
    data = {"survey": survey.id} | {f"field-{name}": field for name, field in chosen.items()}
    tag = _tag(survey, script_url, script, data, query or {})
    return _hiding([chosen.get(name, f'[name="{name}"]') for name in names]) + tag


def _selector(written: str) -> str:
    """An id as a browser's inspector shows it, such as Qualtrics' #QR~QID1, is not valid CSS."""
    return f'[id="{found[1]}"]' if (found := _AWKWARD_ID.fullmatch(written)) else written


def _hiding(selectors: list[str]) -> str:
    """Spaces inside the braces keep LimeSurvey from reading them as an expression."""
    fields = ", ".join(selectors).replace("<", "\\3c ")
    rule = f":is(input, textarea, select):is({fields}) {{ display: none !important }}"
    return f"<style>{rule}</style>"


def _query(survey: Survey, query: Mapping[str, str]) -> dict[str, str]:
    languages = [*survey.languages, *translations()]
    known = {**survey.groups, "lang": languages, "preview": ["1"], "shared": ["1"]}
    for name, value in query.items():
        if name not in known:
            raise Refusal(f"The survey has no group {name!r}. {nearest(name, survey.groups)}")
        if value not in known[name]:
            raise Refusal(f"{name} cannot be {value!r}. {nearest(value, known[name])}")
    if "shared" in query and not survey.shared_device:
        raise Refusal("A shared device needs shared_device = true in the survey file.")
    return {"query": urlencode(query)} if query else {}


def _tag(
    survey: Survey, source: str, script: str, data: dict[str, str], query: Mapping[str, str]
) -> str:
    """The script, after a line that stays if the script does not arrive."""
    data = data | _query(survey, query)
    attributes = {"src": source, "integrity": assets.integrity(script), "crossorigin": "anonymous"}
    attributes |= {"referrerpolicy": "no-referrer"} | {f"data-{k}": v for k, v in data.items()}
    written = " ".join(f'{name}="{escape(value)}"' for name, value in attributes.items())
    tag = query.get("lang", survey.language)
    strings = interface(tag)
    if own := survey.strings.get(tag, {}).get("loading"):
        strings = {"tag": tag, "language": own, "loading": own}
    language = f'lang="{strings["tag"]}" dir="{assets.direction(strings)}"'
    line = f'<p class="twocoin-loading" {language}>{escape(strings["loading"])}</p>'
    return f"{line}<script {written}></script>"
