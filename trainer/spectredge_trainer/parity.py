"""Hold an exported file against the calibration that it should have come from."""

from functools import partial

from spectredge.accuracy.checks import Check, parity
from spectredge.arrays import Array
from spectredge.model import Model
from spectredge_export.reference import reference_output
from spectredge_trainer.calibration import Calibration


def reference_parity(model: Model, calibration: Calibration, values: Array | None = None) -> Check:
    """Parity on `values` [spectra, channels], or else on the calibration's own spectra."""
    manifest = model.manifest
    classes = getattr(calibration.estimator, "classes_", []) if manifest.task == "classes" else []
    for what, ours, theirs in (
        ("targets", manifest.targets, list(calibration.targets)),
        ("channels", manifest.channels, calibration.spectra.shape[1]),
        ("outputs", len(manifest.columns), calibration.out_of_fold[0].size),
        ("classes", manifest.classes, [str(name) for name in classes]),
    ):
        if ours != theirs:
            return Check("parity", False, f"the reference is another model: {what} {theirs}, not {ours}")
    values = calibration.spectra if values is None else values
    return parity(model, values, partial(reference_output, calibration.estimator))
