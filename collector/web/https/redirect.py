"""The plain HTTP port. It redirects, answers the authority's challenge, and logs nothing."""

import socket
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import quote


class _Handler(BaseHTTPRequestHandler):
    server: "_Server"
    timeout = 5

    def do_GET(self) -> None:
        answer = self.server.challenges.get(self.path, b"")
        self.send_response_only(200 if answer else 301)
        if not answer:
            path = self.path if self.path.startswith("/") else "/"
            safe_path = quote(path, safe="/?&=%+,;:@", encoding="latin-1")
            self.send_header("Location", self.server.origin + safe_path)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_HEAD = do_GET

    def log_message(self, *_: object, **__: object) -> None:
        """The default prints the caller's address."""


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, listener: socket.socket, origin: str, challenges: Mapping[str, bytes]):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.origin, self.challenges = listener, origin, challenges

    def handle_error(self, *_: object, **__: object) -> None:
        """So does this one."""


@contextmanager
def redirecting(
    listener: socket.socket, origin: str, challenges: Mapping[str, bytes]
) -> Iterator[None]:
    """Redirect to `origin`, except for the paths that `challenges` has an answer to just then."""
    with _Server(listener, origin, challenges) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
