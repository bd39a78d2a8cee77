"""The Modbus register map. docs/outputs.md has it as a table."""

import math
import struct
import time

from spectredge.live.predictor import STATUSES
from spectredge.live.record import Record
from spectredge.manifest import Manifest

MAP_VERSION = 1
TEST_FLOAT = 123.456
FIRST_TARGET = 20
PER_TARGET = 8
STATUS_CODES = {status: code for code, status in enumerate(STATUSES)}


class RegisterMap:
    def __init__(self, manifest: Manifest, low_word_first: bool) -> None:
        self.size = FIRST_TARGET + PER_TARGET * len(manifest.targets)
        self._manifest = manifest
        self._word_order = -1 if low_word_first else 1
        self._started = time.monotonic()

    def registers(self, record: Record, age: float) -> list[int]:
        seconds, milliseconds = divmod(int(record.time * 1000), 1000)
        heartbeat = int(time.monotonic() - self._started) % 2**16
        values = [value for target in self._manifest.targets for value in self._values(record, target)]
        return [
            MAP_VERSION,
            int(record.health),
            STATUS_CODES[record.status],
            heartbeat,
            *self._words("I", record.sequence % 2**32),
            *self._words("f", age),
            *self._words("f", TEST_FLOAT),
            *self._words("I", seconds % 2**32),
            milliseconds,
            len(self._manifest.targets),
            *self._words("I", record.dropped % 2**32),
            *struct.unpack(">3H", bytes.fromhex(record.model)),
            0,
            *(word for value in values for word in self._words("f", math.nan if value is None else value)),
        ]

    def _values(self, record: Record, target: str) -> list[float | None]:
        answers, manifest = record.answers, self._manifest
        value = answers[target]
        if manifest.task == "quantities":
            return [value, *(answers.get(f"{target}_{suffix}") for suffix in ("low", "high", "tracked"))]
        if manifest.task == "classes" and value is not None:
            value = manifest.classes.index(value)
        return [value, answers[f"{target}_probability"], None, None]

    def _words(self, code: str, number: float) -> tuple[int, ...]:
        return struct.unpack(">2H", struct.pack(f">{code}", number))[:: self._word_order]
