"""What the service says about one spectrum, or about the lack of one."""

import json
from datetime import datetime, timezone
from enum import IntEnum
from typing import Any, NamedTuple

from spectredge.live.source import Reading


class Health(IntEnum):
    """NAMUR NE 107, numbered as in OPC UA's DeviceHealthEnumeration. The lower fault outranks the higher."""

    NORMAL = 0
    FAILURE = 1
    CHECK_FUNCTION = 2
    OFF_SPEC = 3
    MAINTENANCE_REQUIRED = 4


class Record(NamedTuple):
    """`answers` are the model's columns, with None for what is withheld. `reading` is None on a failure."""

    sequence: int
    time: float
    model: str
    id: str | None
    answers: dict[str, Any]
    status: str
    health: Health
    reason: str | None
    faults: dict[str, int]
    reading: Reading | None

    @property
    def utc(self) -> str:
        return datetime.fromtimestamp(self.time, timezone.utc).isoformat(timespec="microseconds")

    @property
    def dropped(self) -> int:
        return sum(self.faults.values())

    def fields(self) -> dict[str, Any]:
        return {
            "sequence": self.sequence,
            "time": self.utc,
            "model": self.model,
            "id": self.id,
            **self.answers,
            "status": self.status,
            "health": int(self.health),
            "reason": self.reason,
            "dropped": self.dropped,
        }

    def noting(self, health: Health, reason: str) -> "Record":
        """The same, with one more thing amiss."""
        return self._replace(
            health=min(self.health or health, health),
            reason=f"{self.reason}; {reason}" if self.reason else reason,
        )


to_json = json.JSONEncoder(check_circular=False).encode
