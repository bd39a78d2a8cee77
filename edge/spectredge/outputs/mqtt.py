"""`mqtt://` and `mqtts://`: every result at least once, by way of an outbox on disk."""

import hashlib
import os
import socket
import sqlite3
import ssl
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from spectredge.errors import InputError
from spectredge.live.options import Options
from spectredge.live.record import Record, to_json
from spectredge.model import Model
from spectredge.outputs.addresses import Address, parse_address
from spectredge.outputs.base import Output
from spectredge.outputs.outbox import Outbox, state_folder
from spectredge.outputs.ring import size_cap

PASSWORD_VARIABLE = "SPECTREDGE_MQTT_PASSWORD"
KEEPALIVE_S = 10
FIRST_CONTACT_S = 2.0
LONGEST_RETRY_S = 5
UNANSWERED_S = 2.0
FLUSH_S = 0.6
WINDOW = 200


class Mqtt(Output):
    """Results go to `topic`. `topic/status` retains "online", "failure" (no spectra come) or "offline"."""

    def __init__(self, name: str, client: Client, broker: Address, outbox: Outbox) -> None:
        self.name, self.path = name, outbox.path
        self._client, self._broker, self._outbox = client, broker, outbox
        self._topic, self._status_topic = broker.path, f"{broker.path}/status"
        self._run = os.urandom(4).hex()
        self._status = "online"
        self._told: str | None = None
        self._away: str | None = "does not answer"
        self._disk_error: Exception | None = None
        # paho calls back while holding its own locks, so its thread only leaves notes for the sender's.
        self._acknowledged: deque[int] = deque()
        self._unacknowledged: dict[int, int | None] = {}
        self._answered = time.monotonic()
        self._contacted, self._work = threading.Event(), threading.Event()
        self._closing = False
        self._sender = threading.Thread(target=self._send, name=name, daemon=True)

    def open(self, model: Model) -> None:
        self._outbox.open()
        self.last_sequence = self._outbox.last_sequence()
        client = self._client
        client.on_connect, client.on_connect_fail = self._on_connect, self._on_connect_fail
        client.on_disconnect, client.on_publish = self._on_disconnect, self._on_publish
        client.will_set(self._status_topic, "offline", qos=1, retain=True)
        client.max_inflight_messages_set(WINDOW)
        client.reconnect_delay_set(1, LONGEST_RETRY_S)
        client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_S)
        client.loop_start()
        self._sender.start()
        self._contacted.wait(FIRST_CONTACT_S)

    def write(self, records: list[Record]) -> None:
        messages = [
            to_json({**record.fields(), "key": f"{self._run}-{record.sequence}"}) for record in records
        ]
        self._status = "failure" if records[-1].id is None else "online"
        try:
            self._outbox.add(messages, records[-1].sequence)
            self._disk_error = None
        except (sqlite3.Error, OSError) as error:
            self._disk_error = error
            if self._away or len(self._outbox.in_memory) > WINDOW:
                raise
            self._outbox.in_memory.extend(messages)  # a full disk is no reason to withhold them
        finally:
            self._work.set()

    def close(self) -> None:
        self._closing = True
        self._work.set()
        self._sender.join()
        if not self._away:
            # A clean disconnection sends no will.
            farewell = self._client.publish(self._status_topic, "offline", qos=1, retain=True)
            with suppress(RuntimeError):
                farewell.wait_for_publish(FLUSH_S / 3)
        self._client.on_disconnect = None
        self._client.disconnect()
        self._outbox.close()

    def _send(self) -> None:
        while not self._closing:
            self._work.wait(0.25)
            self._step()
        self._answered = time.monotonic()
        while self._step() and not self._away and time.monotonic() - self._answered < FLUSH_S:
            self._work.wait(0.05)
        self._step()

    def _step(self) -> bool:
        """Strike off what the broker has, and hand it more. Returns whether any result is on its way."""
        self._work.clear()
        rows = [
            self._unacknowledged.pop(self._acknowledged.popleft(), None)
            for _ in range(len(self._acknowledged))
        ]
        if rows or not self._unacknowledged:
            self._answered = time.monotonic()
        self._outbox.remove([row for row in rows if row])
        if not self._away:
            # Across a reconnection paho itself resends what it was handed, so each is handed over once.
            for row, message in self._outbox.take(WINDOW - len(self._unacknowledged)):
                self._unacknowledged[self._client.publish(self._topic, message, qos=1).mid] = row
            if self._told != self._status:
                self._told = self._status
                self._client.publish(self._status_topic, self._told, qos=1, retain=True)
        self.warning = self._trouble()
        return bool(self._unacknowledged)

    def _trouble(self) -> str | None:
        is_mute = time.monotonic() - self._answered > UNANSWERED_S
        if self._away or is_mute:
            fate = (
                "the outbox is full and loses its oldest results"
                if self._outbox.is_full
                else "results wait on disk"
            )
            return f"{self.name} {self._away or 'does not answer'}; {fate}"
        return f"{self.name} cannot keep results on disk: {self._disk_error}" if self._disk_error else None

    def _on_connect(self, _client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self._told, self._answered = None, time.monotonic()
        self._note(f"refuses the connection ({str(reason).lower()})" if reason.is_failure else None)

    def _on_connect_fail(self, *_: Any) -> None:
        error = sys.exc_info()[1]  # paho passes none, but calls this while it handles the error
        cause = getattr(error, "verify_message", None) or getattr(error, "strerror", None) or error
        is_distrusted = isinstance(error, ssl.SSLCertVerificationError)
        self._note(f"cannot be {'trusted' if is_distrusted else 'reached'} ({cause})")

    def _on_disconnect(self, *_: Any) -> None:
        if not self._away or not self._contacted.is_set():
            self._note("has closed the connection")

    def _on_publish(self, _client: Client, _data: Any, message_id: int, *_: Any) -> None:
        self._acknowledged.append(message_id)
        self._work.set()

    def _note(self, away: str | None) -> None:
        self._away = away
        self.warning = self._trouble()
        self._contacted.set()
        self._work.set()


def create(target: str, options: Options) -> Mqtt:
    kind = options.kind
    broker = parse_address(kind, target, 8883 if kind == "mqtts" else 1883)
    broker = broker._replace(path=broker.path or f"spectredge/{socket.gethostname()}")
    if not broker.port:
        raise InputError(f"the {kind} URL names port 0; name the broker's port")
    if set(broker.path) & set("+#\0") or broker.path.startswith("$") or len(broker.path) > 1000:
        raise InputError(f"cannot publish to the topic {broker.path!r}: leave out +, # and a leading $")
    # The same id on every run, so that the will of a connection cut by a power loss cannot follow "online".
    client_id = options.text("client_id") or f"spectredge{_digest(socket.gethostname(), broker.path)}"
    client = Client(CallbackAPIVersion.VERSION2, client_id=client_id)
    password = _password(options.path("password_file"))
    if broker.user:
        client.username_pw_set(broker.user, password)
    elif options.text("password_file"):
        raise InputError(f"a password needs a user; write {kind}://USER@HOST/TOPIC")
    if kind == "mqtts":
        client.tls_set_context(_tls(options.path("ca"), options.path("cert"), options.path("key")))
    usual_file = state_folder() / f"mqtt-{_digest(broker.host, broker.port, broker.path)}.sqlite"
    outbox = Outbox(options.path("outbox") or usual_file, size_cap(options))
    return Mqtt(f"{broker.url(kind)}/{broker.path}", client, broker, outbox)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _password(file: Path | None) -> str | None:
    if file:
        return file.read_text(encoding="utf-8-sig", errors="replace").rstrip("\r\n")
    return os.environ.get(PASSWORD_VARIABLE)


def _tls(authority: Path | None, certificate: Path | None, key: Path | None) -> ssl.SSLContext:
    """The broker's certificate and name are always checked."""
    if key and not certificate:
        raise InputError("key= in the mqtts URL needs cert= beside it")
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # never a prompt
    except OSError as error:
        files = ", ".join(str(file) for file in (authority, certificate, key) if file)
        raise InputError(
            f"cannot load {files}: {error.strerror}; give PEM files, the key unencrypted"
        ) from None
    return context
