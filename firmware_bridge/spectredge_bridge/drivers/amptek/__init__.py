"""`amptek:PORT`, `amptek://HOST` and `amptek:usb`: the Amptek DP5 family."""

from urllib.parse import urlsplit

from spectredge.errors import InputError
from spectredge.live.options import Options
from spectredge_bridge.drivers.amptek.acquisition import Amptek
from spectredge_bridge.drivers.amptek.transports import UDP_PORT, Transport, Udp, Usb
from spectredge_bridge.port import SerialPort
from spectredge_bridge.wire.amptek import CHANNELS


def create(target: str, options: Options) -> Amptek:
    transport = _transport(target, options)
    exposure_s = options.seconds("exposure") or 1.0
    if abs(exposure_s - round(exposure_s, 1)) > 1e-9 or not 0.1 <= round(exposure_s, 1) <= 86400:
        raise options.refusal("exposure", "from 0.1 s to a day, in steps of 0.1 s")
    channels = options.choice("channels", *map(str, CHANNELS))
    return Amptek(
        transport,
        exposure_s,
        channels=int(channels) if channels else None,
        confirm=options.flag("confirm", default=not isinstance(transport, Usb)),
        most_dead_time=(options.integer("max_dead_time", most=100) or 50) / 100,
    )


def _transport(target: str, options: Options) -> Transport:
    if target.lower().strip("/") == "usb":
        return Usb()
    if not target.startswith("//") or target.startswith("///"):
        return SerialPort.from_url(target, options)
    try:
        address = urlsplit(target)
        host, port = address.hostname, address.port
    except ValueError:
        host = None
    if not host or address.path.strip("/"):
        raise InputError(
            f"amptek:{target} is no address; write amptek://HOST[:PORT], or amptek:/dev/... for a port"
        )
    return Udp(host, port or UDP_PORT)
