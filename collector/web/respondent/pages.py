"""The respondent's page. It arrives whole in one reply, and sets no cookie."""

import json
import re
import zlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qs

from flask import Blueprint, Response, abort, render_template, request, url_for
from werkzeug.datastructures import LanguageAccept
from werkzeug.http import parse_accept_header

from client.definition import to_definition
from client.languages import interface, nearest_tag, translations
from client.question import in_language
from client.surveyfile.reading import SurveyFile
from collector.intake.logs import log_fault
from collector.store import NotFound, StoredSurvey, Unavailable
from collector.web.http import allow_caching, current_store
from collector.web.respondent import assets
from collector.web.respondent.definitions import context, is_identifying

blueprint = Blueprint("pages", __name__, template_folder="templates")

_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}
_FOREVER = _ANY_ORIGIN | {"Cache-Control": "public, max-age=31536000, immutable"}
_PAGES_KEPT = 64
_HEADER_LENGTH = 500  # More than a browser sends. Reading a huge one would hold everyone up.
_HOST_STRINGS = {"askedOfAll", "declinedHost", "finish", "keptByHost", "noField", "reuse", "saved"}
_NOT_IN_PAGE = _HOST_STRINGS | {"loading", "noScript", "outage", "unreachable"}
_TABLET_STRINGS = {"clear", "handBack", "homeScreen", "idle", "keepOpen", "next", "unsealed"}
"""A page leaves out the strings that it cannot show."""

_rendered: dict[tuple[object, ...], str] = {}


@blueprint.get("/s/", defaults={"id": ""}, strict_slashes=False)
@blueprint.get("/s/<path:id>")
def survey(id: str) -> Response:
    return _or_error_page(lambda: _published([current_store().surveys.get(_repaired(id))]))


@blueprint.get("/x/", defaults={"name": ""}, strict_slashes=False)
@blueprint.get("/x/<path:name>")
def experiment(name: str) -> Response:
    """The device draws its own arm, so the address never changes and the server learns nothing."""
    name = _repaired(name)
    return _or_error_page(lambda: _published(current_store().surveys.arms(name), name))


def render_preview(file: SurveyFile) -> Response:
    """The page for any survey, stored or not. It sends and remembers nothing."""
    definition = to_definition(file.survey) | {"identifying": is_identifying(file)}
    return _page(_render([definition], _language(file.survey.languages), preview=True))


@blueprint.get("/assets/<edition>/<tag>.json")
def translation(edition: str, tag: str) -> Response:
    """An embed pins an edition. A page from before an upgrade may get today's, uncached."""
    files, headers = assets.translation_files(), _FOREVER
    if edition == assets.edition():
        allow_caching()
    elif edition.startswith("lang") and (kept := current_store().scripts.get(edition)):
        files = json.loads(kept)
    else:
        headers = _ANY_ORIGIN
    return _reply(files.get(tag) or abort(404), "application/json", headers)


@blueprint.get("/assets/<version>/embed.js")
def embed(version: str) -> Response:
    script = current_store().scripts.get(version) or abort(404)
    allow_caching()
    return _reply(script, "text/javascript", _FOREVER)


@blueprint.get("/offline.js")
def worker() -> Response:
    headers = {"Content-Security-Policy": "default-src 'none'; connect-src 'self'"}
    allow_caching()
    return _reply(assets.read("offline.js"), "text/javascript", headers)


def plain_path(path: str) -> str:
    """The path that gets the same reply as this one, and holds no invitation."""
    return _repaired(path) if path.startswith(("/s/", "/x/")) else path


def linked_language(query: str) -> str:
    """The language that a link asks for. No other part of its query changes the page."""
    return (
        _repaired(parse_qs(query).get("lang", [""])[0].partition("?")[0])
        if "lang=" in query
        else ""
    )


def choose_language(own: Sequence[str], linked: str, accept_language: str) -> str:
    """The first that the link or the browser asks for, of the survey's own and the interface's."""
    accepted = parse_accept_header(accept_language[:_HEADER_LENGTH], LanguageAccept)
    return nearest_tag([linked, *accepted.values()], [*own, *translations()]) or own[0]


def takes_gzip(accept_encoding: str) -> bool:
    return parse_accept_header(accept_encoding[:_HEADER_LENGTH])["gzip"] > 0


def _repaired(part: str) -> str:
    """Part of a link, less an invitation whose "#" a mailer has escaped once or twice."""
    return part.replace("%23", "#").partition("#")[0].rstrip("/")


def _or_error_page(make: Callable[[], Response]) -> Response:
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
    allow_caching(own)
    states = ((stored.revision, stored.status, stored.invite_only) for stored in shown)
    contexts = [context(current_store(), stored) for stored in shown]
    key = (tag, experiment, request.script_root, repr(contexts), *states)
    if (html := _rendered.get(key)) is None:
        if len(_rendered) >= _PAGES_KEPT:
            _rendered.clear()
        definitions = [s.definition() | more for s, more in zip(shown, contexts, strict=True)]
        html = _rendered[key] = _render(definitions, tag, experiment=experiment)
    return _page(html, 200 if shown else 404)


def _render(
    definitions: list[dict[str, Any]], tag: str, problem: str = "missing", **mode: str | bool | None
) -> str:
    """With no definitions, the page only tells the `problem`."""
    strings = interface(tag)
    names = assets.language_names(
        [tag, *(own for each in definitions for own in each["languages"])]
    )
    shared = any(each["shared_device"] for each in definitions)
    unused = _NOT_IN_PAGE if shared else _NOT_IN_PAGE | _TABLET_STRINGS
    shown = {key: text for key, text in strings.items() if key not in unused}
    given = {
        "language": {"tag": tag, "names": names, "strings": shown},
        "surveys": definitions,
        "api": f"{request.script_root}/api/v1/surveys",
        "translations": url_for("pages.translation", edition=assets.edition(), tag="TAG"),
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
        style=assets.page_style(),
    )


def _page(html: str, status: int = 200) -> Response:
    script, style = map(assets.integrity, (assets.page_script(), assets.page_style()))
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


def _reply(text: str, kind: str, headers: dict[str, str], status: int = 200) -> Response:
    headers = headers | {"Vary": "Accept-Encoding"}
    if takes_gzip(request.headers.get("Accept-Encoding", "")):
        return Response(_compressed(text), status, headers | {"Content-Encoding": "gzip"}, kind)
    return Response(text, status, headers, kind)


@lru_cache(maxsize=_PAGES_KEPT)
def _compressed(text: str) -> bytes:
    """Code, style and wording each compress best in a block of their own."""
    packer = zlib.compressobj(9, wbits=zlib.MAX_WBITS + 16)  # The 16 asks for gzip's header.
    parts = re.split("(?=<script)", text)
    blocks = [packer.compress(part.encode()) + packer.flush(zlib.Z_BLOCK) for part in parts]
    return b"".join(blocks) + packer.flush()
