"""The respondent's page. It arrives whole in one reply, and sets no cookie."""

import gzip
import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qs

from flask import Blueprint, Response, abort, render_template, request, url_for
from werkzeug.datastructures import LanguageAccept
from werkzeug.http import parse_accept_header

from client.definition import to_definition
from client.question import in_language
from client.survey import Survey
from collector.intake.logs import log_fault
from collector.store import NotFound, StoredSurvey, Unavailable
from collector.web.http import allow_copies, current_store
from collector.web.respondent import assets

blueprint = Blueprint("pages", __name__, template_folder="templates")

_FOREVER = {"Cache-Control": "public, max-age=31536000, immutable"}
_PAGES_KEPT = 64
_HEADER_LENGTH = 500  # More than a browser sends. Reading a huge one would hold everyone up.
_NOT_IN_PAGE = {"finish", "loading", "noField", "outage", "reuse", "save", "saved", "unreachable"}
"""Strings that the page's script never shows."""

_rendered: dict[tuple[object, ...], str] = {}


@blueprint.get("/s/", defaults={"id": ""}, strict_slashes=False)
@blueprint.get("/s/<path:id>")
def survey(id: str) -> Response:
    return _always_a_page(lambda: _published([current_store().surveys.get(_mended(id))]))


@blueprint.get("/x/", defaults={"name": ""}, strict_slashes=False)
@blueprint.get("/x/<path:name>")
def experiment(name: str) -> Response:
    """The device draws its own arm, so the address never changes and the server learns nothing."""
    name = _mended(name)
    return _always_a_page(lambda: _published(current_store().surveys.arms(name), name))


def render_preview(survey: Survey) -> Response:
    """The page for any survey, stored or not. It sends and remembers nothing."""
    return _page(_render([to_definition(survey)], _language(survey.languages), preview=True))


@blueprint.get("/assets/<version>/<tag>.json")
def translation(version: str, tag: str) -> Response:
    """A page from before an upgrade still gets its strings, but they are not cached."""
    strings = assets.translations().get(tag) or abort(404)
    headers = {}
    if version == assets.version():
        headers = _FOREVER
        allow_copies()
    return _reply(json.dumps(strings, ensure_ascii=False), "application/json", headers)


@blueprint.get("/assets/<version>/embed.js")
def embed(version: str) -> Response:
    script = current_store().scripts.get(version) or abort(404)
    headers = _FOREVER | {"Access-Control-Allow-Origin": "*"}
    allow_copies()
    return _reply(script, "text/javascript", headers)


@blueprint.get("/offline.js")
def worker() -> Response:
    headers = {"Content-Security-Policy": "default-src 'none'; connect-src 'self'"}
    allow_copies()
    return _reply(assets.read("offline.js"), "text/javascript", headers)


def plain_path(path: str) -> str:
    """The path that gets the same reply as this one, and holds no invitation."""
    return _mended(path) if path.startswith(("/s/", "/x/")) else path


def linked_language(query: str) -> str:
    """The language that a link asks for. No other part of its query changes the page."""
    return (
        _mended(parse_qs(query).get("lang", [""])[0].partition("?")[0]) if "lang=" in query else ""
    )


def choose_language(own: Sequence[str], linked: str, accept_language: str) -> str:
    """The first that the link or the browser asks for, of the survey's own and the interface's."""
    offered = [*own, *assets.translations()]
    accepted = parse_accept_header(accept_language[:_HEADER_LENGTH], LanguageAccept)
    for wish in [linked, *accepted.values()]:
        for same in (str.lower, _base):
            if tag := next((tag for tag in offered if same(tag) == same(wish)), None):
                return tag
    return own[0]


def takes_gzip(accept_encoding: str) -> bool:
    return parse_accept_header(accept_encoding[:_HEADER_LENGTH])["gzip"] > 0


def _mended(part: str) -> str:
    """Part of a link, less an invitation whose "#" a mailer has escaped once or twice."""
    return part.replace("%23", "#").partition("#")[0].rstrip("/")


def _always_a_page(make: Callable[[], Response]) -> Response:
    """A respondent is told of a failure in their own language, never in the API's JSON."""
    try:
        return make()
    except NotFound:
        return _published([])
    except Exception as error:
        if not (passing := isinstance(error, Unavailable)):
            log_fault(error)
        return _page(_render([], _language([]), "outage"), 503 if passing else 500)


def _published(surveys: Sequence[StoredSurvey], experiment: str | None = None) -> Response:
    """Each respondent fetches a page, so it is made again only when something in it has changed."""
    shown = [stored for stored in surveys if stored.status != "draft"]
    own = [tag for stored in shown for tag in stored.survey.languages]
    tag = _language(own)
    allow_copies(own)
    states = ((stored.revision, stored.status, stored.invite_only) for stored in shown)
    key = (tag, experiment, request.script_root, *states)
    if (html := _rendered.get(key)) is None:
        if len(_rendered) >= _PAGES_KEPT:
            _rendered.clear()
        definitions = [stored.definition() for stored in shown]
        html = _rendered[key] = _render(definitions, tag, experiment=experiment)
    return _page(html, 200 if shown else 404)


def _render(
    definitions: list[dict[str, Any]], tag: str, problem: str = "missing", **mode: str | bool | None
) -> str:
    """With no definitions, the page only tells the `problem`."""
    strings = assets.strings(tag)
    names = {known: each["language"] for known, each in assets.translations().items()}
    shown = {key: text for key, text in strings.items() if key not in _NOT_IN_PAGE}
    given = {
        "language": {"tag": tag, "names": names, "strings": shown},
        "surveys": definitions,
        "api": f"{request.script_root}/api/v1/surveys",
        "translations": url_for("pages.translation", version=assets.version(), tag="TAG"),
        "worker": url_for("pages.worker"),
        **mode,
    }
    return render_template(
        "respondent/page.html",
        title=in_language(definitions[0]["title"], tag) if len(definitions) == 1 else "twocoin",
        strings=strings,
        direction=assets.direction(strings),
        problem=problem,
        data=definitions and _inline(given),
        script=assets.page_script(),
        style=assets.read("style.css"),
    )


def _page(html: str, status: int = 200) -> Response:
    script, style = map(assets.integrity, (assets.page_script(), assets.read("style.css")))
    policy = (
        f"default-src 'none'; script-src '{script}'; style-src '{style}'; connect-src 'self'; "
        "worker-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'self'"
    )
    return _reply(html, "text/html", {"Content-Security-Policy": policy}, status)


def _inline(given: dict[str, Any]) -> str:
    """JSON that no wording can break out of. Flask's own escapes every other alphabet too."""
    return json.dumps(given, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _language(own: Sequence[str]) -> str:
    linked = linked_language(request.query_string.decode(errors="replace"))
    return choose_language(own or ["en"], linked, request.headers.get("Accept-Language", ""))


def _base(tag: str) -> str:
    return tag.lower().replace("_", "-").partition("-")[0]


def _reply(text: str, kind: str, headers: dict[str, str], status: int = 200) -> Response:
    headers = headers | {"Vary": "Accept-Encoding"}
    if takes_gzip(request.headers.get("Accept-Encoding", "")):
        return Response(_compressed(text), status, headers | {"Content-Encoding": "gzip"}, kind)
    return Response(text, status, headers, kind)


@lru_cache(maxsize=_PAGES_KEPT)
def _compressed(text: str) -> bytes:
    return gzip.compress(text.encode(), mtime=0)
