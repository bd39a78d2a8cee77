"""From `KIND:TARGET?OPTIONS` to a source."""

import importlib
from urllib.parse import unquote

from spectredge.errors import InputError
from spectredge.live.options import Options
from spectredge.live.source import Source
from spectredge_bridge.conditioning.settings import Conditioning
from spectredge_bridge.conditioning.source import Conditioned

FORMS = {
    "lines": "lines:PORT",
    "frames": "frames:PORT",
    "amptek": "amptek:PORT, amptek://HOST, amptek:usb",
    "ocean": "ocean:[SERIAL]",
    "watch": "watch:FOLDER",
    "replay": "replay:FILE",
    "python": "python:FILE.py:CLASS",
}


def source_from_url(url: str) -> Source:
    """The source that `url` names, not yet opened."""
    return Conditioned(*parse(url))


def parse(url: str) -> tuple[Source, Conditioning]:
    """The bare instrument, and what is to be done to its counts."""
    address, _, query = url.strip().partition("?")
    kind, _, target = address.partition(":")
    kind = kind.lower()
    if kind not in FORMS:
        raise InputError(f"{url!r} names no source; the sources are {', '.join(FORMS.values())}")
    if not target.strip("/") and kind != "ocean":
        raise InputError(f"{url!r} does not say where to read; write {FORMS[kind]}")
    options = Options(kind, query)
    conditioning = Conditioning.from_options(options)
    module = importlib.import_module(f"spectredge_bridge.drivers.{kind}")
    source: Source = module.create(unquote(target), options)
    options.refuse_unknown()
    return source, conditioning
