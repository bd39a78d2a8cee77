"""Small XRF set-ups, for tests."""

from spectredge_trainer.simulators.xrf.setup import XrfSetup

# A detector and a tube with nothing left to chance, and no artefact but the escape peak.
IDEAL = {"fwhm_eV": 150} | dict.fromkeys(
    ["tail", "satellites", "shelf", "pile_up", "gain_error", "offset_error_eV", "line_error"], 0
)
TUBE = {"anode": "Rh", "kV": 30, "counts": 1e5}
CONTENT = {"elements": ["Fe", "Cu"], "ng_cm2": [100, 3000]}


def table(**changes):
    """Iron and copper on a film."""
    return {
        "kind": "xrf",
        "elements": ["Fe", "Cu"],
        "false_alarms": 0.05,
        "training_spectra": 3000,
        "axis": {"keV": [5, 9.5], "step_eV": 25},
        "detector": {"fwhm_eV": 150},
        "tube": [TUBE],
        "sample": [{"matrix": "C2F4", "mass_mg_cm2": 1, "content": [CONTENT]}],
    } | changes


def setup_of(**changes):
    return XrfSetup.from_table(table(**changes))


def write_spectrum(path, axis, counts):
    lines = (f"{energy:.5f},{count:g}\n" for energy, count in zip(axis, counts, strict=True))
    path.write_text("energy_keV,counts\n" + "".join(lines))
    return path
