"""What a model file says about itself, as JSON in the ONNX metadata."""

import base64
import hashlib
import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

import numpy as np

from spectredge.arrays import Array

FORMAT_VERSION = 1
METADATA_KEY = "spectredge"

Task = Literal["quantities", "classes", "elements"]


def fingerprint(spectrum: Array) -> str:
    """Eight characters by which a calibration spectrum is known again."""
    return base64.b64encode(hashlib.sha256(spectrum.astype("<f4").tobytes()).digest()[:6]).decode()


@dataclass(frozen=True)
class SelfTest:
    """Spectra (little-endian float32, base64) with the answers that every runtime must give."""

    spectra: str
    prediction: list[list[float | None]]
    status: list[int]
    tolerance: list[float]

    def decoded_spectra(self) -> Array:
        return np.frombuffer(base64.b64decode(self.spectra), "<f4").reshape(len(self.status), -1)


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """`prediction` has a column for each of `targets`, or for each of `classes` of the one target.

    An element is present where its probability reaches its entry in `thresholds`. A model with `parts`
    takes that many spectra side by side, each on `axis`. `counts` marks a counting detector. Where the axis
    holds channel numbers, `energies` may give their `offset_keV` and `keV_per_channel`, and the `window`
    [first, last + 1] that the model reads.
    """

    format_version: int = FORMAT_VERSION
    task: Task
    channels: int
    axis: list[float] | None = None
    axis_unit: str | None = None
    energies: dict[str, Any] = field(default_factory=dict)
    conditions: dict[str, Any] = field(default_factory=dict)
    counts: bool = False
    parts: list[str] = field(default_factory=list)
    targets: list[str]
    units: dict[str, str] = field(default_factory=dict)
    classes: list[str] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    recipe: str = ""
    limits: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] = field(default_factory=dict)
    tracking: bool = False
    parent: str | None = None
    libraries: dict[str, str] = field(default_factory=dict)
    fingerprints: str = ""
    self_test: SelfTest | None = None

    @property
    def columns(self) -> list[str]:
        """What each column of `prediction` stands for."""
        return self.classes or self.targets

    def to_json(self) -> str:
        return json.dumps(asdict(self), allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> "Manifest":
        # Keys that an older runtime may ignore are added without raising the format version.
        known = {entry.name for entry in fields(cls)}
        entries = {key: value for key, value in json.loads(text).items() if key in known}
        test = entries.pop("self_test", None)
        return cls(**entries, self_test=test and SelfTest(**test))
