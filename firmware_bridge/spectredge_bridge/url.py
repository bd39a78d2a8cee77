"""From `KIND:TARGET?OPTIONS` to a source."""

import importlib
from urllib.parse import unquote

from spectredge.errors import InputError
from spectredge.live.source import Source
from spectredge_bridge.options import Options

FORMS = {
    "lines": "lines:PORT",
    "frames": "frames:PORT",
    "amptek": "amptek:PORT, amptek://HOST, amptek:usb",
    "ocean": "ocean:[SERIAL]",
    "watch": "watch:FOLDER",
    "replay": "replay:FILE",
}


def source_from_url(url: str) -> Source:
    """The source that `url` names, not yet opened."""
    address, _, query = url.strip().partition("?")
    kind, _, target = address.partition(":")
    kind = kind.lower()
    if kind not in FORMS:
        raise InputError(f"{url!r} names no source; the sources are {', '.join(FORMS.values())}")
    if not target.strip("/") and kind != "ocean":
        raise InputError(f"{url!r} does not say where to read; write {FORMS[kind]}")
    options = Options(kind, query)
    module = importlib.import_module(f"spectredge_bridge.drivers.{kind}")
    source: Source = module.create(unquote(target), options)
    options.refuse_unknown()
    return source
