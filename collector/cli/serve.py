"""`twocoin serve`.

This process only starts and stops the workers, which cannot begin until it has done its imports. So
it leaves Flask and SciPy to them.
"""

import io
import sys
from contextlib import nullcontext
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import click
import ifaddr

from client.errors import Refusal
from client.surveyfile.reading import SurveyFile
from collector.cli.common import db_option, say, warn
from collector.cli.sources import read_file
from collector.cli.storing import NOT_YET_ERASED, reword_option, warn_if_invalidated
from collector.intake.hosting import Hosting
from collector.intake.links import group_combinations, survey_link
from collector.intake.rate_limit import DEFAULT_RATE_LIMIT
from collector.store import Store, StoredSurvey, Unavailable
from collector.store.preloading import preload_sqlite_utils
from collector.web import server

_LINKS_SHOWN = 12
_PEM = click.Path(exists=True, dir_okay=False, path_type=Path)
_STAYS_DELETED = (
    "Survey {id} was deleted, and stays deleted. To start it afresh, give its file another id, or "
    "run `twocoin survey create` on it."
)


@click.command()
@click.argument("files", nargs=-1, metavar="[SURVEY.toml]...")
@db_option
@click.option(
    "--domain",
    envvar="TWOCOIN_DOMAIN",
    show_envvar=True,
    metavar="NAME",
    help="Serve HTTPS under this public name, with a certificate that is ordered and renewed.",
)
@click.option(
    "--acme-directory",
    envvar="TWOCOIN_ACME_DIRECTORY",
    show_envvar=True,
    default="https://acme-v02.api.letsencrypt.org/directory",
    metavar="URL",
    help="The authority to order it from. Default: Let's Encrypt.",
)
@click.option("--cert", type=_PEM, help="Serve HTTPS with this certificate chain instead.")
@click.option("--key", type=_PEM, help="That certificate's private key.")
@click.option(
    "--host",
    help="The address to listen on. 0.0.0.0 lets other devices in. "
    "Default: 127.0.0.1, or every address with HTTPS.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    help="The port to listen on. 0 picks a free one. Default: 8000, or 443 with HTTPS.",
)
@click.option(
    "--http-port",
    type=click.IntRange(1, 65535),
    help="The port that redirects to HTTPS, and that the authority checks. Default: 80.",
)
@click.option(
    "--workers", type=click.IntRange(1, 64), default=1, show_default=True, help="Server processes."
)
@click.option(
    "--public-url",
    envvar="TWOCOIN_PUBLIC_URL",
    show_envvar=True,
    metavar="URL",
    help="Where people reach the collector, with any sub-path.",
)
@click.option(
    "--proxies",
    type=click.IntRange(0),
    default=0,
    help="How many reverse proxies in front to believe X-Forwarded headers from. Default: none.",
)
@click.option(
    "--rate-limit",
    type=click.IntRange(0),
    default=DEFAULT_RATE_LIMIT,
    show_default=True,
    metavar="N",
    help="Responses a minute from one address to an open link, per worker. 0 turns the limit off.",
)
@reword_option
def serve(
    files: tuple[str, ...],
    db: str,
    host: str | None,
    port: int | None,
    workers: int,
    public_url: str | None,
    proxies: int,
    rate_limit: int,
    reword: bool,
    **https_options: Any,
) -> None:
    """Collect responses for every survey in the database, after creating or updating the files'."""
    if workers > 1 and sys.platform == "win32":
        raise Refusal("On Windows the server has only one worker. Leave out --workers.")
    https = None
    if any(https_options[name] for name in ("domain", "cert", "key")):
        from collector.cli.https import Https

        https = Https(**https_options)
    loaded = [read_file(file, db) for file in files]
    if len({file.survey.id for file in loaded}) < len(loaded):
        raise Refusal("Two of these files have the same id. Each survey needs its own.")
    usual_host, usual_port = (server.every_address(), 443) if https else ("127.0.0.1", 8000)
    address, port = server.claim(host or usual_host, usual_port if port is None else port)
    public_url = public_url or (https.url(port) if https else None)
    hosting = Hosting(public_url, proxies, rate_limit, workers)
    base = (public_url or own_url(address, port)).rstrip("/")
    preload_sqlite_utils()
    with Store(db, create=True) as store:
        store.require_restored()
        for file in loaded:
            _store_file(store, file, reword)
        if server.IN_CONTAINER and not public_url:
            say("These links are for the container's host. For others, set TWOCOIN_PUBLIC_URL.")
        with https.running(db, address, port, base) if https else nullcontext() as certificate:
            greeting = _greeting(store, base)
            store.close()
            try:
                server.run(
                    db,
                    address,
                    port,
                    hosting,
                    lambda _: click.echo(greeting),
                    certificate=certificate,
                )
            finally:
                _erase_order(store)


def _store_file(store: Store, file: SurveyFile, reword: bool) -> None:
    with warn_if_invalidated(store, file.survey.id):
        served = store.surveys.serve(file, reword=reword)
    if served is None:
        warn([_STAYS_DELETED.format(id=file.survey.id)])
    elif served.source != file.source:
        say(f"Survey {file.survey.id} keeps the edits made since its file was first read.")
    say(*store.surveys.as_saved(file).notes)


def _greeting(store: Store, base: str) -> str:
    lines = [f"twocoin is collecting at {base}"]
    for stored in store.surveys.all():
        lines += describe_links(stored, base)
    lines += ["", f"Dashboard:  {base}/dashboard/"]
    if link := server.first_sign_in(store, base):
        lines.append(f"  Sign in:  {link}  (works once, for 24 hours)")
    return "\n".join(lines)


def _erase_order(store: Store) -> None:
    """However the server ended, the order of arrival is erased, or the operator is told."""
    try:
        if not store.surveys.eraser.after_shutdown():
            warn([NOT_YET_ERASED])
    except Unavailable as outage:
        raise Refusal(
            f"{outage} The order of arrival was not erased. "
            "Once the database is free, start and stop `twocoin serve` again."
        ) from None


def own_url(address: str, port: int) -> str:
    """For a server that listens everywhere, the address that others know this machine by."""
    if ip_address(address).is_unspecified:
        if server.IN_CONTAINER:
            return f"http://localhost:{port}"
        own = [ip.ip for card in ifaddr.get_adapters() for ip in card.ips if isinstance(ip.ip, str)]
        address = next((ip for ip in own if not ip.startswith(("127.", "169.254."))), "127.0.0.1")
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


def describe_links(stored: StoredSurvey, base: str) -> list[str]:
    id, combinations = stored.survey.id, group_combinations(stored.survey)
    lines = ["", f"Survey {id} is {'a draft' if stored.status == 'draft' else stored.status}."]
    if stored.status in ("draft", "closed"):
        return lines
    links = [survey_link(base, id, groups) for groups in combinations[:_LINKS_SHOWN]]
    if stored.invite_only:
        links = []
        lines.append(f"  Answer:   by invitation only (twocoin invite {id})")
    for link in links:
        lines.append(f"  Answer:   {link}")
        if len(links) <= 2 and _reaches_phones(base):
            lines.append(_qr_code(link))
    if links and len(combinations) > len(links):
        lines.append(f"            and {len(combinations) - len(links)} more, in the dashboard")
    if experiment := stored.settings.experiment:
        lines.append(f"  Any arm:  {survey_link(base, experiment, combinations[0], kind='x')}")
    return [*lines, f"  Preview:  {survey_link(base, id, combinations[0] | {'preview': '1'})}"]


def _reaches_phones(base: str) -> bool:
    return not urlsplit(base).netloc.startswith(("127.", "localhost", "[::1]"))


def _qr_code(link: str) -> str:
    import segno

    drawing = io.StringIO()
    segno.make_qr(link).terminal(drawing, compact=True, border=2)
    return drawing.getvalue()
