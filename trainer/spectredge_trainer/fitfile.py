"""The `.fit` file: a zip of `fit.json` and `.npy` arrays. It holds no code, and loading it runs none.

In the JSON, an array is {"array": member name}, a mapping {"mapping": {...}}, a record {"record": name,
"fields": {...}}, and an estimator {"estimator": name, "settings": {...}, "fitted": {...}}, where `fitted`
holds its public attributes that end in an underscore.
"""

import inspect
import json
import zipfile
import zlib
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spectredge.errors import InputError
from spectredge.saving import replacing
from spectredge_trainer.calibration import Calibration, Candidate, Chart, Suspect
from spectredge_trainer.catalogue import MODULES, estimator_class

FORMAT_VERSION = 1
_INDEX = "fit.json"
_RECORDS = {record.__name__: record for record in (Candidate, Chart, Suspect)}


def save(calibration: Calibration, path: str | Path) -> None:
    with replacing(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        index = {"format_version": FORMAT_VERSION} | _encode(calibration, archive)["fields"]
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index), zipfile.ZIP_DEFLATED)


def load(path: str | Path) -> Calibration:
    """The fitted reference, with its training spectra, lab values and out-of-fold answers."""
    if Path(path).suffix.lower() == ".onnx":
        raise InputError(f"{path} is the exported model; give the .fit file that was written beside it")
    try:
        with zipfile.ZipFile(path) as archive:
            index = json.loads(archive.read(_INDEX))
            version = index.pop("format_version")
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
                    "spectredge reads; upgrade spectredge"
                )
            return Calibration(**_decode_each(index, archive))
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        KeyError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path} is damaged, truncated or not a .fit file ({error})") from error


def _encode(value: Any, archive: zipfile.ZipFile) -> Any:
    def each(entries: dict[str, Any]) -> dict[str, Any]:
        return {key: _encode(entry, archive) for key, entry in entries.items()}

    match value:
        case np.generic():
            return value.item()
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return [_encode(entry, archive) for entry in value]
        case dict():
            return {"mapping": each(value)}
        case np.ndarray():
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, value.astype(str) if value.dtype == object else value, allow_pickle=False)
            return {"array": name}
    name = type(value).__name__
    if name in MODULES and type(value) is estimator_class(name):
        settings = value.get_params(deep=False)  # type: ignore[attr-defined]
        fitted = {key: entry for key, entry in vars(value).items() if key.endswith("_") and key[0] != "_"}
        return {"estimator": name, "settings": each(settings), "fitted": each(fitted)}
    if is_dataclass(value):
        return {
            "record": name,
            "fields": each({field.name: getattr(value, field.name) for field in fields(value)}),
        }
    raise InputError(f"a .fit file cannot hold a {name}; export the chain straight to ONNX")


def _decode_each(entries: dict[str, Any], archive: zipfile.ZipFile) -> dict[str, Any]:
    return {key: _decode(entry, archive) for key, entry in entries.items()}


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    match value:
        case list():
            return [_decode(entry, archive) for entry in value]
        case {"array": name}:
            with archive.open(name) as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # the checksum is compared at the member's end
            return array
        case {"mapping": entries}:
            return _decode_each(entries, archive)
        case {"record": name, "fields": entries}:
            return _RECORDS[name](**_decode_each(entries, archive))
        case {"estimator": name, "settings": settings, "fitted": fitted}:
            kind, settings = estimator_class(name), _decode_each(settings, archive)
            if name == "Pipeline":
                return kind(list(map(tuple, settings["steps"])))
            # Another scikit-learn release may lack a setting. What was fitted does not depend on it.
            estimator = kind(
                **{key: settings[key] for key in inspect.signature(kind).parameters if key in settings}
            )
            vars(estimator).update(_decode_each(fitted, archive))
            return estimator
    return value
