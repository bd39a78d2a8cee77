"""What a model answers."""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from spectredge.arrays import Array
from spectredge.manifest import Manifest


class Status(IntEnum):
    """The graph's `status` output. WRONG_LENGTH never reaches the graph, so only `Model` gives it."""

    OK = 0
    NON_FINITE = 1
    FLAT = 2
    SATURATED = 3
    OUTLIER = 4
    OUT_OF_RANGE = 5
    WRONG_LENGTH = 6


WITHHELD = (Status.NON_FINITE, Status.FLAT, Status.SATURATED, Status.WRONG_LENGTH)
_STATUS_NAMES = np.array([status.name.lower() for status in Status], dtype=object)


class Result:
    """One row a spectrum, also for a single spectrum. A withheld number is NaN."""

    __slots__ = ("_outputs", "manifest")

    def __init__(self, manifest: Manifest, outputs: Mapping[str, Array] | Array) -> None:
        self.manifest = manifest
        self._outputs = outputs

    def _optional(self, name: str) -> Array | None:
        try:
            return self._outputs[name]
        except (KeyError, ValueError):
            return None

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return f"Result(values={self.values!r}, status={self.status!r})"

    @property
    def values(self) -> Array:
        """[spectra, targets] quantities, or probabilities of the classes or elements."""
        return self._outputs["prediction"]

    @property
    def codes(self) -> Array:
        """[spectra] members of `Status`."""
        return self._outputs["status"]

    @property
    def status(self) -> Array:
        """[spectra] names, such as "ok" or "outlier"."""
        names: Array = _STATUS_NAMES[self.codes]
        return names

    @property
    def low(self) -> Array | None:
        """[spectra, targets] lower ends of the 95% intervals, where the model has them."""
        return self._optional("low")

    @property
    def high(self) -> Array | None:
        return self._optional("high")

    @property
    def leverage(self) -> Array | None:
        """[spectra] distance from the calibration set's centre, as a multiple of its limit."""
        return self._optional("leverage")

    @property
    def residual(self) -> Array | None:
        """[spectra] what the calibration set cannot explain, as a multiple of its limit."""
        return self._optional("residual")

    @property
    def tracked(self) -> Array | None:
        """[spectra, targets] values filtered over time, from a model exported with tracking."""
        return self._optional("tracked")

    @property
    def next_state(self) -> Array | None:
        """To be passed as `state` with the next spectrum."""
        return self._optional("next_state")

    @property
    def labels(self) -> list[str | None]:
        """The most probable class of each spectrum; None where it is withheld."""
        if not self.manifest.classes:
            raise AttributeError("only a model of classes gives labels")
        return [None if np.isnan(row[0]) else self.manifest.classes[row.argmax()] for row in self.values]

    def columns(self) -> dict[str, list[Any]]:
        """The columns that `predict` writes after `id`, as plain Python values with None for withheld."""
        return {**dict(self._answers()), "status": self.status.tolist()}

    def rows(self) -> list[dict[str, Any]]:
        columns = self.columns()
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _answers(self) -> Iterator[tuple[str, list[Any]]]:
        manifest, values = self.manifest, self.values
        if manifest.task == "classes":
            yield manifest.targets[0], self.labels
            yield f"{manifest.targets[0]}_probability", _plain(values.max(axis=1))
        elif manifest.task == "elements":
            for target, threshold, column in zip(
                manifest.targets, manifest.thresholds, values.T, strict=True
            ):
                yield target, [None if p != p else int(p >= threshold) for p in column.tolist()]
                yield f"{target}_probability", _plain(column)
        else:
            low, high, tracked = self.low, self.high, self.tracked
            for index, target in enumerate(manifest.targets):
                yield target, _plain(values[:, index])
                for suffix, end in (("low", low), ("high", high)):
                    yield f"{target}_{suffix}", [None] * len(values) if end is None else _plain(end[:, index])
                if tracked is not None:
                    yield f"{target}_tracked", _plain(tracked[:, index])


def _plain(column: Array) -> list[float | None]:
    # The shortest text that names the float32, so that 22.9 does not print as 22.899999618530273.
    return [None if text == "nan" else float(text) for text in map(str, column)]
