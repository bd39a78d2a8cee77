"""Gather what a page shows, and fill the template."""

from collections.abc import Sequence
from datetime import datetime, timezone
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from spectredge.accuracy import Assessment, assess, wording
from spectredge.accuracy.checks import Check, accuracy_checks, parity_result, self_test
from spectredge.model import Model
from spectredge.result import Result
from spectredge.saving import replacing
from spectredge.spectra import Spectra, describe_range
from spectredge_trainer.report.comparison import Comparison
from spectredge_trainer.report.influence import evenly
from spectredge_trainer.report.plot import SIDE
from spectredge_trainer.report.search import chart_plot, shortlists
from spectredge_trainer.report.spectrum_plots import SpectrumSet, influence_plots, outlier_map, spectra_plots
from spectredge_trainer.report.target_plots import target_plots

if TYPE_CHECKING:
    from spectredge_trainer.calibration import Calibration

# Calibration spectra serve the charts as a backdrop only, so a large set is sampled.
_BACKDROP_SPECTRA = 1000
_BACKDROP_VALUES = 1 << 20


def write_report(
    path: str | Path, calibration: "Calibration", model: Model, test: Spectra | None = None
) -> None:
    """The report on a new calibration. `model` is its exported file, and `test` has lab values."""
    manifest = model.manifest
    rows = evenly(len(calibration.spectra), min(_BACKDROP_SPECTRA, _BACKDROP_VALUES // manifest.channels))
    backdrop = calibration.spectra[rows].astype(np.float32)
    name = (
        "Calibration" if len(rows) == len(calibration.spectra) else f"Calibration (a sample of {len(rows):,})"
    )
    sets = [SpectrumSet(name, "calibration", backdrop, model.predict(backdrop))]
    comparisons = [Comparison.of_calibration(calibration, manifest)]
    proof = manifest.validation["parity"]
    checks = [self_test(model), parity_result(proof["share_of_tolerance"], proof["spectra"])]
    if test is not None:
        assessment = assess(model, test)
        tested = Comparison.of_test(assessment, "Test set")
        comparisons.insert(len(comparisons) if tested.is_fit else 0, tested)
        sets.append(SpectrumSet(tested.name, "test", assessment.values, assessment.result))
        checks += accuracy_checks(assessment, {})
    _write(
        path,
        model,
        comparisons,
        sets,
        heading="Calibration report",
        checks=checks,
        calibration=calibration,
        shortlists=shortlists(calibration),
        charts=[chart_plot(chart) for chart in calibration.charts],
        details=calibration.details,
    )


def write_validation(
    path: str | Path,
    model: Model,
    assessment: Assessment | None,
    checks: Sequence[Check],
    files: dict[str, str],
) -> None:
    """The record of a later validation. `files` names what was used, such as {"Model": "fat.onnx"}."""
    comparisons, sets = [], []
    if assessment is not None:
        comparisons.append(Comparison.of_test(assessment, "Validation set"))
        sets.append(SpectrumSet(comparisons[0].name, "test", assessment.values, assessment.result))
    _write(path, model, comparisons, sets, heading="Validation report", checks=checks, details=files)


def _write(
    path: str | Path, model: Model, comparisons: list[Comparison], sets: list[SpectrumSet], **content: Any
) -> None:
    """The first of `comparisons` that has figures leads the page. The first of `sets` probes the model."""
    manifest = model.manifest
    influences = influence_plots(model, sets[0]) if sets else {}
    page = _template().render(
        model=model,
        manifest=manifest,
        axis_range=describe_range(model.axis, manifest.axis_unit),
        written=datetime.now(timezone.utc),
        comparisons=comparisons,
        leading=next((comparison for comparison in comparisons if comparison.measured), None),
        target_plots={target: target_plots(comparisons, target) for target in manifest.targets},
        influences=influences,
        half_widths=_half_widths(sets[0].result) if sets else {},
        spectrum_plots=spectra_plots(sets, manifest) + outlier_map(sets) if sets else [],
        **{"calibration": None, "shortlists": {}, "charts": []} | content,
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="replace")


def _half_widths(result: Result) -> dict[str, str]:
    """For each target, the narrowest and widest interval that the file gave, such as "±0.81 to ±1.20"."""
    given = ~np.isnan(result.values[:, 0])
    if result.low is None or result.high is None or not given.any():
        return {}
    widths = (result.high - result.low)[given].T / 2
    return {
        target: " to ".join(dict.fromkeys(f"±{wording.number(float(end))}" for end in (row.min(), row.max())))
        for target, row in zip(result.manifest.targets, widths, strict=True)
    }


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"wording": wording, "SIDE": SIDE}
    return environment.get_template("page.html")
