"""The browser client's files, put together the way a device receives them."""

import base64
import hashlib
import json
import posixpath
import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

from client.definition import to_definition
from client.survey import Survey, survey_of
from client.surveyfile.reading import SurveyFile

_WEB = files("client") / "web"
_IMPORT = re.compile(r'^import [^;]* from "\./([\w/]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)
_INDENT = re.compile(r"^ +", re.MULTILINE)
_COMMENT = re.compile(r"^ *(/\*\*.*?\*/|//(?! [\w/]+\.js\n)[^\n]*)\n", re.M | re.S)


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
    """Line for line, less the comments and indentation that would add a third to its weight."""
    return _INDENT.sub("", _COMMENT.sub("", joined("page.js")))


@cache
def translations() -> dict[str, dict[str, str]]:
    """The interface's strings by language tag. English stands in for any that a file lacks."""
    english = json.loads(read("lang/en.json"))
    names = sorted(file.name for file in (_WEB / "lang").iterdir() if file.name.endswith(".json"))
    tags = [name.removesuffix(".json") for name in names]
    return {tag: english | json.loads(read(f"lang/{tag}.json")) | {"tag": tag} for tag in tags}


def strings(tag: str) -> dict[str, str]:
    """The interface in this language, or else in the nearest that it has."""
    known = translations()
    return known.get(tag) or known.get(tag.partition("-")[0], known["en"])


def direction(strings: dict[str, str]) -> str:
    return "rtl" if unicodedata.bidirectional(strings["language"][0]) in ("R", "AL") else "ltr"


@cache
def embed_script() -> str:
    """The script that shows any of a collector's surveys on another site."""
    return _standalone({})


def form_script(survey: Survey | SurveyFile) -> str:
    """The script that writes this survey's noisy answers into a host's form, with no collector."""
    return _standalone({"survey": to_definition(survey_of(survey))})


def _standalone(extra: dict[str, object]) -> str:
    """All ASCII, so that it means the same under any encoding that a host serves it with."""
    bundled = json.dumps({"style": read("style.css"), "translations": translations(), **extra})
    code = re.sub(r"[^\0-\x7f]", lambda found: json.dumps(found[0])[1:-1], joined("embed.js"))
    return f'"use strict";\n{{\nconst BUNDLED = {bundled};\n\n{code}}}\n'


@lru_cache(maxsize=8)
def integrity(text: str) -> str:
    """The hash as Subresource Integrity and content security policies write it."""
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


@cache
def version() -> str:
    """Changes with any file that a browser caches, so that an address can be cached for good."""
    return hashlib.sha256(embed_script().encode()).hexdigest()[:12]
