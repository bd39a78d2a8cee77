"""Move a calibration to a second instrument."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from spectredge.spectra import Spectra
from spectredge_export.evidence import as_float32
from spectredge_trainer.calibration import Calibration
from spectredge_trainer.transfer.bias_slope import correct_bias_and_slope
from spectredge_trainer.transfer.paired import standardise

__all__ = ["transfer"]


def transfer(parent: Calibration, secondary: Spectra, primary: Spectra | None = None) -> Calibration:
    """The calibration for the instrument of `secondary`, with intervals and outlier limits of its own.

    `primary` holds the same samples, by id, on the parent's instrument. Without it `secondary` needs lab
    values, and only bias and slope are corrected.
    """
    # The exported parent is far quicker than its reference, and says which spectra it does not trust.
    with TemporaryDirectory() as folder:
        model = parent.export(Path(folder) / "parent.onnx")
    parent = replace(parent, model=parent.model or model.id, spectra=as_float32(parent.spectra))
    secondary = replace(secondary, values=as_float32(secondary.values, secondary.ids))
    with threadpool_limits(1):
        if primary is None:
            return correct_bias_and_slope(parent, model, secondary)
        return standardise(parent, model, primary, secondary)
