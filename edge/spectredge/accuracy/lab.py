"""The lab values beside spectra, in the terms of a model."""

from collections.abc import Sequence

import numpy as np

from spectredge.arrays import Array
from spectredge.errors import InputError
from spectredge.manifest import Manifest
from spectredge.spectra import Spectra


def require_lab_values(spectra: Spectra, targets: Sequence[str]) -> None:
    """Refuse spectra that have no lab value for any of `targets`."""
    if not any(any(spectra.text(target)) for target in targets if spectra.find(target)):
        raise InputError(
            f"there are no lab values for {' or '.join(map(repr, targets))} to compare with; "
            f"the columns are: {', '.join(spectra.columns) or 'none'}. Add them, or give --labels SHEET"
        )


def lab_values(spectra: Spectra, manifest: Manifest) -> Array:
    """[spectra, targets] numbers with NaN for none, or names of classes with "" for none."""
    if manifest.task == "classes":
        return _class_names(spectra, manifest.targets[0], manifest.classes)[:, None]
    return np.column_stack([_numbers(spectra, target, manifest) for target in manifest.targets])


def _numbers(spectra: Spectra, target: str, manifest: Manifest) -> Array:
    if spectra.find(target) is None:
        return np.full(len(spectra), np.nan)
    numbers = spectra.numbers(target)
    if manifest.task == "elements":
        allowed, is_allowed = "1 for present or 0 for absent", np.isin(numbers, (0, 1))
    else:
        allowed, is_allowed = "a finite number", np.abs(numbers) <= np.finfo(np.float32).max
    for row in np.flatnonzero(~is_allowed & ~np.isnan(numbers))[:1]:
        raise InputError(
            f"the lab value of {target!r} for {spectra.ids[row]!r} is {spectra.text(target)[row]}; "
            f"give {allowed}, or leave the cell empty"
        )
    return numbers


def _class_names(spectra: Spectra, target: str, classes: list[str]) -> Array:
    cells = spectra.text(target) if spectra.find(target) else [""] * len(spectra)
    spelling = {_spelled_plainly(name): name for name in classes}
    names = {
        cell: cell if cell in classes else spelling.get(_spelled_plainly(cell), cell) for cell in set(cells)
    }
    return np.array([names[cell] for cell in cells], dtype=object)


def _spelled_plainly(name: str) -> str:
    """Letter case does not count, and a spreadsheet's 2.0 is class 2."""
    return name.strip().casefold().removesuffix(".0")
