"""The browser client's files, put together the way a device receives them."""

import base64
import hashlib
import json
import posixpath
import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files

from rcssmin import cssmin
from rjsmin import jsmin

from client.definition import to_definition
from client.languages import interface, translations
from client.survey import Survey, survey_of
from client.surveyfile.reading import SurveyFile

_WEB = files("client") / "web"
_IN_EVERY_FORM = ("ar", "de", "es", "fr", "kk", "pt", "ru")
_IMPORT = re.compile(r'^import [^;]* from "\./([\w/]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


@cache
def read(name: str) -> str:
    return (_WEB / name).read_text(encoding="utf-8")


@cache
def joined(entry: str) -> str:
    """A module after all that it imports, word for word but for `import` and `export`.

    One file takes one round trip, and one hash covers all of it.
    """
    ordered: dict[str, str] = {}

    def add(name: str) -> None:
        for imported in _IMPORT.findall(read(name)):
            add(posixpath.join(posixpath.dirname(name), imported))
        ordered.setdefault(name, _EXPORT.sub("", _IMPORT.sub("", read(name))).lstrip())

    add(entry)
    return "\n".join(f"// {name}\n{source}" for name, source in ordered.items())


@cache
def page_script() -> str:
    """Without comments and spacing, which would double its weight. Nothing is renamed."""
    return str(jsmin(joined("page.js")))


@cache
def page_style() -> str:
    return str(cssmin(read("style.css")))


def direction(strings: dict[str, str]) -> str:
    return "rtl" if unicodedata.bidirectional(strings["language"][0]) in ("R", "AL") else "ltr"


@cache
def translation_files() -> dict[str, str]:
    """Each language's strings as a device fetches them, by tag."""
    return {tag: json.dumps(each, ensure_ascii=False) for tag, each in translations().items()}


@cache
def edition() -> str:
    """Changes with any translation. It is a part of their addresses."""
    return "lang" + _digest("".join(translation_files().values()))


def pinned_files() -> dict[str, str]:
    """What an embed's tag pins, by its name in the store, where it outlives an upgrade."""
    return {version(): embed_script(), edition(): json.dumps(translation_files())}


def language_names(tags: Iterable[str]) -> dict[str, str]:
    """The names of the interface's languages that serve these tags, and of English."""
    return {each["tag"]: each["language"] for each in map(interface, [*tags, "en"])}


@cache
def embed_script() -> str:
    """The script that shows any of a collector's surveys on another site.

    Returns
    -------
    str
        JavaScript. It holds English, and fetches another language from the collector by its hash.
    """
    hashes = {tag: integrity(text) for tag, text in translation_files().items()}
    return _standalone([], names=language_names(hashes), edition=edition(), hashes=hashes)


def form_languages(survey: Survey) -> list[str]:
    """A form's script contacts no server, so it holds every language that it can show."""
    return [*survey.languages, *_IN_EVERY_FORM]


def form_script(survey: Survey | SurveyFile) -> str:
    """The script that writes a survey's noisy answers into a host's form, with no collector.

    Parameters
    ----------
    survey : Survey or SurveyFile
        Give what `load_survey` returns: only that names an experiment or a series.

    Returns
    -------
    str
        JavaScript, to be served unchanged at the address that is given to `form_tag`.
    """
    definition = to_definition(survey_of(survey))
    if isinstance(survey, SurveyFile):
        related = {"experiment": survey.settings.experiment, "series": survey.settings.series}
        definition |= {key: name for key, name in related.items() if name}
    tags = form_languages(survey.survey)
    return _standalone(tags, names=language_names(tags), survey=definition)


def _standalone(tags: list[str], **extra: object) -> str:
    """All ASCII, so that it means the same under any encoding that a host serves it with."""
    held = {tag: translations()[tag] for tag in language_names(tags)}
    bundled = json.dumps({"style": read("style.css"), "translations": held, **extra})
    code = re.sub(r"[^\0-\x7f]", lambda found: json.dumps(found[0])[1:-1], joined("embed.js"))
    return f'"use strict";\n{{\nconst BUNDLED = {bundled};\n\n{code}}}\n'


@lru_cache(maxsize=8)
def integrity(text: str) -> str:
    """The hash as Subresource Integrity and content security policies write it."""
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


@cache
def version() -> str:
    """Changes with any file that a browser caches, so that an address can be cached for good."""
    return _digest(embed_script())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
