"""The production server: granian's worker processes, each with the front and one writer."""

import errno
import gc
import multiprocessing
import os
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from granian.constants import HTTPModes, Interfaces, SSLProtocols
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.rsgi import impl
from granian.server import MPServer

from client.errors import Refusal
from collector.intake.hosting import Hosting
from collector.store import Store
from collector.store.preloading import preload_sqlite_utils
from collector.store.sessions import Sessions
from collector.web.signals import ignore_hangup, ignore_terminal, is_detached, on_terminal_event

if TYPE_CHECKING:
    from collector.web.https.certificates import Certificate

_CONNECTIONS = 16_384
_HEADER_MILLISECONDS = 15_000

IN_CONTAINER = bool(os.environ.get("TWOCOIN_IN_CONTAINER"))
# Docker kills ten seconds after asking to stop, and erasing the order of arrival comes last.
DRAIN_SECONDS = 3 if IN_CONTAINER else 20

Stop = Callable[[], None]


class _Server(MPServer):
    was_signalled = False

    def _init_shared_socket(self) -> None:
        """On Linux each worker would have its own, and a renewal would drop its queue."""
        super()._init_shared_socket()  # type: ignore[no-untyped-call]
        if self._ssp and self.ssl_ctx[0]:
            self._shd, self._ssp = self._ssp.build(), None
            self._sso = socket.socket(fileno=self._shd.get_fd())

    def signal_handler_interrupt(self, *signalled: object) -> None:
        """A signal handler, and so it writes without Python's buffer."""
        if signalled and not self.interrupt_signal:
            self.was_signalled = True
            with suppress(OSError):  # The terminal may be gone.
                os.write(2, b"\nStopping: finishing the requests in hand.\n")
        super().signal_handler_interrupt()  # type: ignore[no-untyped-call]


def first_sign_in(store: Store, base_url: str) -> str | None:
    """A link that signs one person in, once.

    Once there are tokens it is only for a terminal, since other output may be kept in a log.
    """
    code = Sessions(store.database).first_code(even_with_tokens=sys.stdout.isatty())
    return code and f"{base_url.rstrip('/')}/dashboard/sign-in?code={code}"


def every_address() -> str:
    """On Linux one IPv6 socket also takes IPv4."""
    return "::" if sys.platform == "linux" and socket.has_dualstack_ipv6() else "0.0.0.0"


def listen(host: str, port: int, option: str = "port") -> socket.socket:
    """A listening socket. `option` is the one that would choose another port."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, dualstack_ipv6=address[0] == "::")
    except (OSError, UnicodeError) as error:
        reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        problem = f"Cannot listen on {host}, port {port}: {reason}."
        if isinstance(error, PermissionError):
            problem += (
                " Ports below 1024 need a privilege: run this with sudo, or as the service in "
                "deploy/twocoin.service, which is given only that one."
            )
        elif isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            remedy = f"Stop the program that uses it, or choose another with {{{option}}}."
            raise Refusal(problem, field=option, remedy=remedy) from None
        raise Refusal(problem) from None


def claim(host: str, port: int) -> tuple[str, int]:
    """The address and the port to serve on; port 0 picks a free one.

    Granian shares a busy port without a word, which would split responses between two databases.
    """
    with listen(host, port) as probe:
        address, port, *_ = probe.getsockname()
    return str(address), port


def run(
    db: str,
    address: str,
    port: int,
    hosting: Hosting,
    ready: Callable[[Stop], None],
    *,
    certificate: "Certificate | None" = None,
    drain_seconds: int = DRAIN_SECONDS,
) -> bool:
    """Serve until SIGINT, SIGTERM or SIGHUP, then finish the requests in hand.

    `ready` is called on another thread once connections are being accepted, with a function
    that stops the server as those signals do. Returns whether a signal stopped it.
    """
    _allow_many_connections()
    server = _Server(
        "twocoin",
        address=address,
        port=port,
        workers=hosting.workers,
        interface=Interfaces.RSGI,
        http=HTTPModes.http1,
        websockets=False,
        backlog=_CONNECTIONS,
        backpressure=_CONNECTIONS,
        http1_settings=HTTP1Settings(header_read_timeout=_HEADER_MILLISECONDS),
        log_level=LogLevels.error,
        ssl_cert=certificate.chain if certificate else None,
        ssl_key=certificate.key if certificate else None,
        ssl_protocol_min=SSLProtocols.tls12,
        respawn_failed_workers=True,
        workers_kill_timeout=drain_seconds,
    )
    stop = server.signal_handler_interrupt
    tasks = [partial(_when_answering, address, port, partial(ready, stop))]
    if certificate:  # A reload starts each new worker before it drains the old one.
        tasks.append(partial(certificate.watch, server.signal_handler_reload))
    # This replaces granian's handler for SIGHUP, which reloads.
    server.on_startup(ignore_hangup if is_detached() else partial(on_terminal_event, stop))
    for task in tasks:
        server.on_startup(threading.Thread(target=task, daemon=True).start)
    server.serve(target_loader=partial(_worker, db, hosting), wrap_loader=False)
    return server.was_signalled


def _worker(db: str, hosting: Hosting) -> Any:
    ignore_terminal()
    # Imports make many objects and no garbage.
    gc.disable()
    preload_sqlite_utils()

    from collector.web.app import reopen_app
    from collector.web.front import Dispatcher, Front

    if parent := multiprocessing.parent_process():
        threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    front = Front(partial(reopen_app, db, hosting))
    # Granian has no setting for this. It looks the class up once it has the application.
    impl.AsyncIORSGIApp = Dispatcher  # type: ignore[misc]
    # Or each full collection would stop all requests to walk the libraries' objects again.
    gc.freeze()
    gc.set_threshold(50_000)  # The default would collect far more often than a crowd needs.
    gc.enable()
    return front


def _die_with(parent: multiprocessing.process.BaseProcess) -> None:
    """A worker whose parent was killed would keep the port, and block the restart."""
    parent.join()
    os._exit(1)


def _when_answering(address: str, port: int, ready: Callable[[], None]) -> None:
    """A shared socket accepts before any worker is up, so wait for a reply or a TLS refusal."""
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    while True:
        with suppress(OSError), socket.create_connection((local, port)) as probe:
            probe.sendall(b"not a request\r\n\r\n")
            with suppress(ConnectionResetError):
                probe.recv(1)
            break
        time.sleep(0.005)
    ready()


def _allow_many_connections() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 10_240 if sys.platform == "darwin" else _CONNECTIONS + 1024
        most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
