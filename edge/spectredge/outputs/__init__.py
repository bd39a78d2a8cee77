"""Where results go: `KIND:TARGET?OPTIONS` names one."""

import importlib
import re
from urllib.parse import unquote

from spectredge.errors import InputError
from spectredge.live.options import Options
from spectredge.outputs.base import Output

__all__ = ["Output", "output_from_url", "refuse_password"]

# kind: (module, form)
_KINDS = {
    "sqlite": ("journal", "sqlite:FILE"),
    "csv": ("csv_file", "csv:FILE"),
    "mqtt": ("mqtt", "mqtt://HOST/TOPIC"),
    "mqtts": ("mqtt", "mqtts://HOST/TOPIC"),
    "modbus": ("modbus", "modbus://[ADDRESS][:PORT]"),
    "http": ("web", "http://[ADDRESS][:PORT]"),
}
# USER:PASSWORD@, however the password is spelt; but not HOST:PORT with an @ in a later option.
_PASSWORD = re.compile(r"(?!sqlite:|csv:)\w*:[^=]*:(?!\d+(/[^@?]*)?\?\w+=).*@", re.IGNORECASE)


def refuse_password(url: str) -> None:
    if _PASSWORD.match(unquote(url).strip()):
        raise InputError(
            "an output's URL holds a password, which every user of this machine can read there; "
            "leave it out, and set SPECTREDGE_MQTT_PASSWORD or add ?password_file=FILE"
        )


def output_from_url(url: str) -> Output:
    """The output that `url` names, not yet opened."""
    refuse_password(url)
    address, _, query = url.strip().partition("?")
    kind, _, target = address.partition(":")
    kind = kind.lower()
    if kind not in _KINDS:
        forms = ", ".join(form for _, form in _KINDS.values())
        raise InputError(f"{kind!r} is no kind of output; the outputs are {forms}")
    module, form = _KINDS[kind]
    if not target.strip("/") and "[" not in form:
        raise InputError(f"{kind}: does not say where to write; write {form}")
    options = Options(kind, query)
    output: Output = importlib.import_module(f"{__name__}.{module}").create(unquote(target), options)
    options.refuse_unknown()
    return output
