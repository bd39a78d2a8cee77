"""The `//HOST:PORT/PATH` of an output's URL."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from spectredge.errors import InputError

LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    host: str
    port: int
    user: str | None = None
    path: str = ""

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.host else socket.AF_INET

    def url(self, kind: str) -> str:
        return f"{kind}://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def parse_address(kind: str, target: str, default_port: int) -> Address:
    """A host that is left out is this machine. So is a bare number, as in `http:8080`."""
    text = target.removeprefix("//")
    try:
        parts = urlsplit(f"//:{text}" if text.rstrip("/").isdigit() else f"//{text}", allow_fragments=False)
        port = default_port if parts.port is None else parts.port
        host = parts.hostname or LOOPBACK
        host.encode("idna")
    except ValueError:
        raise InputError(
            f"the {kind} URL's address cannot be read; write {kind}://HOST:PORT, with a port up to 65535"
        ) from None
    return Address(host, port, parts.username, parts.path.strip("/"))


def listening_address(kind: str, target: str, default_port: int) -> Address:
    address = parse_address(kind, target, default_port)
    if address.user or address.path:
        raise InputError(f"{kind}:// starts a server here, and takes only ADDRESS:PORT, with no user or path")
    return address


@contextmanager
def explaining_refusal(kind: str, address: Address) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise InputError(
            f"cannot listen at {address.url(kind)}: only root may; name a port above 1023"
        ) from None
    except OSError as error:
        raise InputError(
            f"cannot listen at {address.url(kind)}: {error.strerror or error}; "
            "name a free port and an address of this machine"
        ) from None
