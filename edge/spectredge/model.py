"""A calibration, checked and ready to predict."""

import hashlib
import logging
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from spectredge.arrays import Array
from spectredge.axis import Alignment, alignment, energy_alignment
from spectredge.digest import verify
from spectredge.errors import InputError
from spectredge.manifest import METADATA_KEY, Manifest
from spectredge.result import Result, Status
from spectredge.session import open_session
from spectredge.spectra import Spectra

log = logging.getLogger(__name__)

# A batch goes through the graph in slices of about this many values, so that each stays in the cache.
_SLICE_VALUES = 1 << 19


class Model:
    """Safe to share between threads. `id` is the start of `digest`, and names the model on every output."""

    def __init__(self, content: bytes, name: str = "the model", provider: str = "cpu") -> None:
        self.digest = verify(content, name)
        self.id = self.digest[:12]
        self.checksum = hashlib.sha256(content).hexdigest()
        self.provider = provider
        self._session = open_session(content, provider)
        self.manifest = Manifest.from_json(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
        self.axis = None if self.manifest.axis is None else np.array(self.manifest.axis)
        self._shape = (self.manifest.channels,)
        self._one_spectrum = (self._shape, (1, *self._shape))
        self._row = np.dtype(
            [
                (output.name, np.int64 if output.name == "status" else np.float32, tuple(output.shape[1:]))
                for output in self._session.get_outputs()
            ],
            align=True,
        )
        self._names = list(self._row.names or ())
        self._threads = threading.local()
        self._last_alignment: tuple[object, Alignment] | None = None
        self._self_test(name)

    @classmethod
    def load(cls, path: str | Path, provider: str = "cpu") -> "Model":
        """Refuses a file that is damaged, or whose test spectra give other answers on this machine."""
        return cls(Path(path).read_bytes(), str(path), provider)

    def predict(self, spectra: Spectra | Array | Sequence[Any], state: Array | None = None) -> Result:
        """Predict one spectrum [channels] or many [spectra, channels]. A bad spectrum gets a status.

        `Spectra` are first brought onto the model's axis; bare numbers must be on it already.
        `state` is the last result's `next_state`, for a model exported with tracking.
        """
        if state is not None and not self.manifest.tracking:
            raise InputError("this model takes no state; export it with tracking")
        if type(spectra) is np.ndarray and spectra.shape in self._one_spectrum:
            return self._predict_one(spectra, state)
        if isinstance(spectra, Spectra):
            spectra = self.aligned(spectra)
        if not isinstance(spectra, np.ndarray) and len({np.shape(row) for row in spectra}) > 1:
            return self._predict_ragged(list(spectra), state)
        batch = np.atleast_2d(np.asarray(spectra))
        if batch.ndim != 2 or batch.dtype.kind not in "fiuO":
            raise InputError(f"spectra must be numbers, one spectrum a row; got {batch.dtype} {batch.shape}")
        if batch.shape[1:] != self._shape:
            return self._predict_ragged(list(batch), state)
        return Result(self.manifest, self._run(batch, state))

    def alignment(self, axis: Array | None, unit: str | None = None) -> Alignment:
        """How spectra on `axis` get onto the model's. Where either has none, only the length counts."""
        key = None if axis is None else np.asarray(axis, float).tobytes(), unit
        if (last := self._last_alignment) is None or last[0] != key:
            last = self._last_alignment = key, self._new_alignment(axis, unit)
        return last[1]

    def _new_alignment(self, axis: Array | None, unit: str | None) -> Alignment:
        manifest, parts = self.manifest, max(len(self.manifest.parts), 1)
        if axis is None or self.axis is None or len(axis) % parts:
            return Alignment(lambda values: values)
        if manifest.energies:
            return energy_alignment(axis, unit, manifest.channels, **manifest.energies)
        changes = [
            alignment(
                part, self.axis, source_unit=unit, target_unit=manifest.axis_unit, counts=manifest.counts
            )
            for part in np.split(axis, parts)
        ]

        def side_by_side(values: Array) -> Array:
            pieces = zip(changes, np.split(values, parts, axis=-1), strict=True)
            return np.concatenate([change.apply(piece) for change, piece in pieces], axis=-1)

        notes = dict.fromkeys(change.note for change in changes if change.note)
        return changes[0] if parts == 1 else Alignment(side_by_side, "; ".join(notes) or None)

    def aligned(self, spectra: Spectra) -> Array:
        """The values on the model's axis. The user is told of any change."""
        change = self.alignment(spectra.axis, spectra.unit)
        if change.note:
            log.warning(change.note)
        return change.apply(spectra.values)

    def _predict_one(self, spectrum: Array, state: Array | None) -> Result:
        try:
            run, spectrum_buffer, state_buffer, row_buffer = self._threads.bound
        except AttributeError:
            if self.provider != "cpu":  # a GPU copies its input when it is bound, not when it is run
                return Result(self.manifest, self._run(spectrum[None], state))
            run, spectrum_buffer, state_buffer, row_buffer = self._threads.bound = self._bind()
        spectrum_buffer[...] = spectrum
        if state_buffer is not None:
            state_buffer[...] = 0 if state is None else state
        run()
        return Result(self.manifest, np.ndarray(1, self._row, row_buffer[:]))

    def _bind(self) -> tuple[Callable[[], None], Array, Array | None, bytearray]:
        """Bind the inputs and outputs once, the outputs side by side so that one copy takes them."""
        binding, buffer = self._session.io_binding(), bytearray(self._row.itemsize)
        row: Array = np.ndarray(1, self._row, buffer)
        inputs = {"spectrum": np.zeros((1, *self._shape), np.float32)}
        if self.manifest.tracking:
            inputs["state"] = np.zeros_like(row["next_state"])
        for bind, arrays in (
            (binding.bind_input, inputs),
            (binding.bind_output, {n: row[n] for n in self._names}),
        ):
            for name, array in arrays.items():
                bind(name, "cpu", 0, array.dtype.type, array.shape, array.ctypes.data)
        run = partial(self._session.run_with_iobinding, binding)
        return run, inputs["spectrum"][0], inputs.get("state"), buffer

    def _run(self, batch: Array, state: Array | None) -> dict[str, Array]:
        outputs = {name: np.empty(len(batch), self._row[name]) for name in self._names}
        step = max(_SLICE_VALUES // self.manifest.channels, 1)
        if state is not None:
            state = np.broadcast_to(state, outputs["next_state"].shape).astype(np.float32)
        for start in range(0, len(batch), step):
            rows = slice(start, start + step)
            with np.errstate(over="ignore"):  # too large for float32 is infinite, and reported as such
                inputs = {"spectrum": np.ascontiguousarray(batch[rows], np.float32)}
            if state is not None:
                inputs["state"] = state[rows]
            for name, output in zip(self._names, self._session.run(self._names, inputs), strict=True):
                outputs[name][rows] = output
        return outputs

    def _predict_ragged(self, spectra: list[Any], state: Array | None) -> Result:
        fits = np.array([np.shape(spectrum) == self._shape for spectrum in spectra], bool)
        batch = np.full((len(spectra), *self._shape), np.nan, np.float32)
        with np.errstate(over="ignore"):
            for index in np.flatnonzero(fits):
                batch[index] = spectra[index]
        outputs = self._run(batch, state)
        outputs["status"][~fits] = Status.WRONG_LENGTH
        return Result(self.manifest, outputs)

    def _self_test(self, name: str) -> None:
        test = self.manifest.self_test
        if test is None:
            raise InputError(f"{name} holds no test spectra; export it again")
        spectra, expected = test.decoded_spectra(), np.array(test.prediction, dtype=float)
        # A batch and a single spectrum take different kernels, so both are replayed.
        for result in (self.predict(spectra), self.predict(spectra[0])):
            rows = slice(len(result))
            agrees = np.abs(result.values - expected[rows]) <= test.tolerance
            agrees |= np.isnan(result.values) & np.isnan(expected[rows])
            if not agrees.all() or result.codes.tolist() != test.status[rows]:
                raise InputError(
                    f"{name} fails its self-test: onnxruntime's {self.provider} provider on this machine "
                    "does not give the answers stored in the file; install another onnxruntime release"
                )
