"""A loopback proxy in front of the collector, which shows all that a browser sends it."""

import threading
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


class Relay(ThreadingHTTPServer):
    """While it is `down` nothing passes. While it `loses_receipts`, only their replies do not.

    `forgery` is a pair of byte strings: in every reply, the second takes the place of the first.
    """

    def __init__(self, collector):
        super().__init__(("127.0.0.1", 0), _Passer)
        self.collector = collector
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.down = self.loses_receipts = False
        self.forgery = None
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def link(self, published):
        return published.link.replace(self.collector.url, self.url)

    @property
    def reports(self):
        return [request.body for request in self.requests if request.method == "POST"]


class _Passer(BaseHTTPRequestHandler):
    def pass_on(self):
        relay = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        relay.requests.append(Request(self.command, self.path, self.headers, body))
        if relay.down:
            return
        if relay.forgery:
            del self.headers["Accept-Encoding"]
        with closing(HTTPConnection("127.0.0.1", relay.collector.port)) as connection:
            connection.request(self.command, self.path, body or None, dict(self.headers))
            reply = connection.getresponse()
            content = reply.read()
        if relay.loses_receipts and self.command == "POST":
            return
        if relay.forgery:
            content = content.replace(*relay.forgery)
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            if name.lower() not in ("content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_OPTIONS = pass_on
