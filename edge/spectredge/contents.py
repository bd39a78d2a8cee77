"""What a model, a .fit file or a file of spectra holds, as plain data."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from spectredge.formats.collection import read_all
from spectredge.formats.folders import some
from spectredge.formats.source import Source
from spectredge.model import Model
from spectredge.spectra import NUMBER, Spectra

_LISTED = 10


def contents(path: Path) -> dict[str, Any]:
    """`kind` is "model", "fit" or "spectra"; `problems` lists a folder's files that could not be read."""
    if not path.is_dir():
        source = Source(path)
        if source.suffix == ".onnx" or source.head.startswith(b"\x08\x08"):  # protobuf for ir_version = 8
            return _model(Model.load(path))
        if source.suffix == ".fit":
            return _fit(source)
    return _spectra(*read_all([path]))


def _model(model: Model) -> dict[str, Any]:
    manifest = asdict(model.manifest)
    del manifest["self_test"], manifest["fingerprints"]
    return {"kind": "model", "id": model.id, **manifest}


def _fit(source: Source) -> dict[str, Any]:
    with source.archive() as archive:
        try:
            entries = json.loads(archive.read("fit.json"))
        except (KeyError, ValueError):
            entries = None
    if not isinstance(entries, dict):
        raise source.error("this is no .fit file: it holds no readable fit.json")
    return {"kind": "fit", **{key: value for key, value in entries.items() if _is_plain(value)}}


def _is_plain(value: Any) -> bool:
    """Not the encoded arrays and estimators, which only the trainer understands."""
    if isinstance(value, list):
        return not any(isinstance(item, list | dict) for item in value)
    return not isinstance(value, dict)


def _spectra(spectra: Spectra, problems: list[str]) -> dict[str, Any]:
    finite = np.isfinite(spectra.values)
    extremes = (
        spectra.values.min(where=finite, initial=np.inf),
        spectra.values.max(where=finite, initial=-np.inf),
    )
    return {
        "kind": "spectra",
        **spectra.details,
        "spectra": len(spectra),
        "channels": spectra.values.shape[1],
        "axis": None if spectra.axis is None else spectra.axis.tolist(),
        "axis_unit": spectra.unit,
        "counts": spectra.counts,
        "value_range": list(map(float, extremes)) if finite.any() else None,
        "incomplete_spectra": int((~finite.all(axis=1)).sum()),
        "ids": spectra.ids,
        "columns": {name: _column(spectra, name) for name in spectra.columns},
        "problems": problems,
    }


def _column(spectra: Spectra, name: str) -> str:
    filled = [cell for cell in spectra.columns[name] if cell]
    distinct = list(dict.fromkeys(filled))
    if len(distinct) > 1 and all(map(NUMBER.fullmatch, distinct)):
        summary = f"{min(distinct, key=float)} to {max(distinct, key=float)}"
    else:
        summary = some(distinct, _LISTED) or "empty"
    missing = len(spectra) - len(filled)
    return f"{summary} ({missing} missing)" if missing and filled else summary
