"""What every kind of set-up shares: checked keys, a format version, and seeded simulation in chunks."""

import difflib
import sys
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from spectredge.errors import InputError
from spectredge.spectra import Spectra
from spectredge_trainer.progress import in_parallel

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration

FORMAT_VERSION = 1

T = TypeVar("T")
S = TypeVar("S", bound="Setup")


def _as_range(value: Any) -> tuple[float, float]:
    ends = list(value) if isinstance(value, list | tuple) else [value, value]
    if len(ends) != 2 or any(isinstance(end, bool) or not isinstance(end, int | float) for end in ends):
        raise ValueError(f"must be a number or a range [low, high], not {value!r}")
    if ends[0] > ends[1]:
        raise ValueError(f"a range is [low, high], not {value!r}")
    return ends[0], ends[1]


# Written as [low, high], or as one number for something known; held as (low, high).
Range = Annotated[tuple[float, float], BeforeValidator(_as_range)]
# Strict, since pydantic would read `true` as 1.
Number = Annotated[float, Field(strict=True)]
Positive = Annotated[Number, Field(gt=0)]


class Section(BaseModel):
    """A TOML table. A `ValueError` from a validator reaches the user after the key's path."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                close = difflib.get_close_matches(key, known, n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"the keys here are {', '.join(known)}"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return table


class Setup(Section):
    """An instrument and its samples. A kind defines its keys, `draw` and `calibrate`."""

    chunk: ClassVar[int] = 100  # spectra in one task; part of what a seed means

    format: int = FORMAT_VERSION
    kind: str

    @classmethod
    def from_table(cls: type[S], table: Mapping[str, Any], name: str = "the set-up") -> S:
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise InputError(f"{name}: {'; '.join(map(_complaint, error.errors()))}") from None

    @property
    def inputs(self) -> list[Path]:
        """The files that the set-up names, which no output may replace."""
        return []

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> Spectra:
        """`n` noisy spectra of random samples, with their labels in `columns`. The ids are ignored."""

    @abstractmethod
    def calibrate(self, seed: int = 0) -> "Calibration":
        """Simulate and fit. Draws on streams other than 0, so that `simulate` always gives fresh spectra."""

    def simulate(self, n: int, seed: int = 0) -> Spectra:
        """`n` labelled spectra. The same seed gives the same ones on any number of workers."""
        if n < 1:
            raise InputError(f"the number of spectra must be at least 1, not {n}")
        chunks = self.in_chunks(self.draw, n, seed, stream=0)
        first = chunks[0]
        return Spectra(
            np.concatenate([chunk.values for chunk in chunks]),
            first.axis,
            [f"{self.kind}-{index + 1}" for index in range(n)],
            first.unit,
            {name: [cell for chunk in chunks for cell in chunk.columns[name]] for name in first.columns},
            counts=first.counts,
        )

    def in_chunks(
        self,
        draw: Callable[[int, np.random.Generator], T],
        n: int,
        seed: int,
        stream: int,
        label: str = "Simulating",
    ) -> list[T]:
        """Call `draw(size, rng)` for `n` spectra in all, spread over the workers."""
        sizes = [min(self.chunk, n - start) for start in range(0, n, self.chunk)]
        seeds = np.random.SeedSequence(seed, spawn_key=(stream,)).spawn(len(sizes))
        tasks = list(zip(sizes, seeds, strict=True))
        return in_parallel(partial(_seeded, draw), tasks, label)


def _seeded(draw: Callable[[int, np.random.Generator], T], task: tuple[int, np.random.SeedSequence]) -> T:
    size, seed = task
    return draw(size, np.random.default_rng(seed))


def parse_toml(text: str, name: str) -> dict[str, Any]:
    """The version is checked first, since a newer set-up may have kinds and keys that are unknown here."""
    try:
        table: dict[str, Any] = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}") from None
    version = table.get("format", FORMAT_VERSION)
    if type(version) is not int or version < 1:
        raise InputError(f"{name}: format must be a whole number from 1, not {version!r}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format {version}, and this release reads up to {FORMAT_VERSION}; upgrade spectredge"
        )
    return table


def _complaint(error: Mapping[str, Any]) -> str:
    key = _key_path(error["loc"])
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "value_error":
        reason = str(error["ctx"]["error"])
    else:
        reason = f"{error['msg'].replace('Input should', 'must')}, not {error['input']!r}"
    return f"{key}: {reason}" if key else reason


def _key_path(location: Sequence[str | int]) -> str:
    """Such as layer[2].thickness, counting from 1 as a reader of the file would."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location if part != "[key]")
    return "".join(parts).lstrip(".")
