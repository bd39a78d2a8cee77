"""RBS set-ups for tests: the built-in one with changes, and those of the reference spectra."""

import json

import numpy as np

from spectredge_trainer.simulators import setup_text
from spectredge_trainer.simulators.rbs.instrument import Tolerance
from spectredge_trainer.simulators.setup import parse_toml

EXACT = dict.fromkeys(Tolerance.model_fields, 0)


def snso(**changes):
    """The table of rbs-snso. A dict among `changes` updates that section, in which None removes a key."""
    table = parse_toml(setup_text("rbs-snso"), "rbs-snso")
    for key, change in changes.items():
        if isinstance(change, dict):
            change = {
                name: value for name, value in (table.get(key, {}) | change).items() if value is not None
            }
        table[key] = change
    return table


def reference_case(references, name):
    """The table for a reference spectrum's instrument and known layers, and its counts."""
    path = references / "rbs" / name
    settings = json.loads(path.with_suffix(".json").read_text())
    counts = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1)[:, 1]

    def section(*keys):
        return {key: settings[key] for key in keys}

    *films, substrate = settings["layers"]
    layers = [
        {"thickness": film["thickness_1e15_at_cm2"], "composition": film["composition"]} for film in films
    ]
    table = {
        "kind": "rbs",
        "beam": section("ion", "energy_keV", "fluence_particles"),
        "geometry": section("scattering_angle_deg", "incidence_angle_deg", "exit_angle_deg"),
        "detector": section("keV_per_channel", "offset_keV", "fwhm_keV", "solid_angle_msr"),
        "layer": [*layers, {"composition": substrate["composition"]}],
    }
    table["detector"]["channels"] = len(counts)
    return table, counts
