"""One spectrum a line of text, as most home-made firmware prints it."""

import logging
import re
from collections import Counter

import numpy as np

from spectredge.arrays import Array
from spectredge.live.source import Reading
from spectredge_bridge.wire.splitting import Splitter

log = logging.getLogger(__name__)

_LONGEST = 1 << 21
_SEPARATORS = b" \t,;"
_NUMERALS = b"0123456789+-.eE"
# Words with a number or two among them, such as "C12880MA ready": no spectrum, and no damage either.
_MESSAGE = re.compile(rb"#.*|(?=.{0,120}$)(?=.*[A-Za-z]{2})(?!.*\d[ ,;]+\d+[ ,;]+\d)[ -~]*")


def encode(values: Array) -> bytes:
    return ",".join(map(str, values.tolist())).encode() + b"\r\n"


def parse(line: bytes) -> Array | None:
    """The numbers on `line`, or None if it holds anything else or an empty field."""
    if line[:1] + line[-1:] in (b"[]", b"()", b"{}", b"<>"):
        line = line[1:-1].strip()
    if len(line) > _LONGEST or line.translate(None, _NUMERALS + _SEPARATORS):
        return None
    if b";" in line:
        fields = line.removesuffix(b";").replace(b",", b".").split(b";")
    else:
        fields = line.removesuffix(b",").split(b"," if b"," in line else None)
    try:
        return np.fromiter(map(float, fields), float, len(fields)) if fields else None
    except ValueError:
        return None


class LineParser:
    """Without `channels`, takes the count from the first two lines in a row that agree on it."""

    def __init__(self, faults: Counter[str], channels: int | None = None, prefix: str = "") -> None:
        self._faults, self.channels, self._prefix = faults, channels, prefix.encode()
        self.answers = 0
        """How many lines were meant as spectra, whole or not."""
        self.restart(mid_stream=False)

    def restart(self, mid_stream: bool) -> None:
        self._splitter = Splitter(b"\n", _LONGEST)
        # A line cut inside its first number has the right count and a wrong value, so it is never parsed.
        self._in_fragment = mid_stream
        self._unconfirmed: Array | None = None

    def feed(self, chunk: bytes) -> list[Reading]:
        lines = self._splitter.feed(chunk.replace(b"\r", b"\n"))
        if lines and self._in_fragment:
            self._in_fragment, lines = False, lines[1:]
        return [Reading(values) for line in lines for values in self._spectra(line.strip())]

    def _spectra(self, line: bytes) -> list[Array]:
        if not line:
            return []
        values = parse(line[len(self._prefix) :].strip()) if line.startswith(self._prefix) else None
        if values is None and _MESSAGE.fullmatch(line):
            log.debug("the instrument says %r", line)
            return []
        self.answers += 1
        if values is None or len(values) < 2:
            self._drop(
                f"a line that is no list of numbers, starting {line[:30]!r}; check the baud rate and prefix"
            )
        elif len(values) == self.channels:
            return [values]
        elif self.channels is not None:
            self._drop(f"a line of {len(values)} numbers in place of {self.channels}")
        else:
            return self._confirm(values)
        return []

    def _confirm(self, values: Array) -> list[Array]:
        earlier, self._unconfirmed = self._unconfirmed, values
        if earlier is None:
            return []
        if len(earlier) != len(values):
            self._drop(f"a line of {len(earlier)} numbers, as the next has {len(values)}")
            return []
        self.channels = len(values)
        return [earlier, values]

    def _drop(self, what: str) -> None:
        if not self._faults["damaged"]:
            log.warning("dropped %s (further damaged lines are only counted)", what)
        self._faults["damaged"] += 1
