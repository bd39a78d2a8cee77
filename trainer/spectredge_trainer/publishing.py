"""Write a calibration's three files: all of them, or none."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from spectredge.errors import InputError
from spectredge.model import Model
from spectredge.saving import check_output, replacing
from spectredge.spectra import Spectra

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration


def output_paths(path: str | Path, inputs: Iterable[str | Path] = ()) -> list[Path]:
    """NAME.onnx, NAME.fit and NAME.html, once it is clear that each can be written."""
    path, inputs = Path(path), list(inputs)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"the model's name must end in .onnx; got {path}")
    paths = [path, path.with_suffix(".fit"), path.with_suffix(".html")]
    for output in paths:
        check_output(output, inputs)
    return paths


def publish(
    calibration: "Calibration", path: str | Path, test: Spectra | None = None, track: bool = False
) -> Model:
    """Export and prove the model, and write its `.fit` and its report beside it."""
    from spectredge_trainer.fitfile import save
    from spectredge_trainer.report import write_report

    onnx, fit, page = output_paths(path)
    with replacing(onnx) as new_onnx, replacing(fit) as new_fit, replacing(page) as new_page:
        model = calibration.export(new_onnx, track)
        save(replace(calibration, model=model.id), new_fit)
        write_report(new_page, calibration, model, test)
    return model
