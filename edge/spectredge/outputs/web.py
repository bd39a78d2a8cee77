"""`http://`: the live page, and the latest result as JSON."""

import ipaddress
import logging
import os
import socketserver
import threading
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs, urlsplit

from spectredge.live.options import Options
from spectredge.live.record import Record, to_json
from spectredge.model import Model
from spectredge.outputs.addresses import Address, explaining_refusal, listening_address
from spectredge.outputs.base import Output
from spectredge.outputs.view import View

log = logging.getLogger(__name__)

DEFAULT_PORT = 8080
MOST_CLIENTS = 64
_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/chart.js": ("chart.js", "text/javascript"),
}


class Web(Output):
    is_instant = True

    def __init__(self, address: Address) -> None:
        self.address, self.name = address, address.url("http")

    def open(self, model: Model) -> None:
        self._view = View(model)
        with explaining_refusal("http", self.address):
            self._server = _Server(self.address, self._view)
        self.address = self.address._replace(port=self._server.server_address[1])
        threading.Thread(target=self._server.serve_forever, args=[0.1], name=self.name, daemon=True).start()
        log.info("serving the page at %s", self.address.url("http"))

    def write(self, records: list[Record]) -> None:
        for record in records:
            self._view.add(record)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


# Not http.server's HTTPServer, which asks DNS for this machine's name and stalls where there is none.
class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name == "posix"  # on Windows it would let two servers share a port
    request_queue_size = MOST_CLIENTS

    def __init__(self, address: Address, view: View) -> None:
        self.address_family = address.family
        super().__init__(address[:2], _Handler)
        self.view = view
        self.own_name = address.host
        self.is_local = ipaddress.ip_address(self.socket.getsockname()[0]).is_loopback
        self._clients = threading.BoundedSemaphore(MOST_CLIENTS)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._clients.acquire(blocking=False)

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with suppress(OSError):  # a phone that left the network
                super().finish_request(request, client_address)
        finally:
            self._clients.release()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 5
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if self.server.is_local and not self._names_this_machine():
            self.send_error(HTTPStatus.MISDIRECTED_REQUEST, "Ask for this page as localhost or 127.0.0.1")
        elif path in _FILES:
            name, kind = _FILES[path]
            self._send((files("spectredge.outputs") / "page" / name).read_bytes(), kind)
        elif path == "/latest.json":
            self._send(to_json(self.server.view.latest()).encode())
        elif path == "/state.json":
            self._send(to_json(self.server.view.state(parse_qs(query).get("after", [""])[0])).encode())
        else:
            self.send_error(HTTPStatus.NOT_FOUND, "The page is at / and the latest result at /latest.json")

    do_HEAD = do_GET

    def _names_this_machine(self) -> bool:
        """A web site can point its own name at 127.0.0.1, and would then read the results."""
        try:
            host = urlsplit(f"//{self.headers.get('Host', '')}").hostname
            return (
                host in (None, "localhost", self.server.own_name)
                or ipaddress.ip_address(host or "").is_loopback
            )
        except ValueError:
            return False

    def _send(self, content: bytes, kind: str = "application/json") -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", "default-src 'self'; img-src data:")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def create(target: str, options: Options) -> Web:
    return Web(listening_address("http", target, DEFAULT_PORT))
