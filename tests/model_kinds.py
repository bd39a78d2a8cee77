"""Every kind of model, small, with what its float64 reference answers: for running on other machines."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline as chain

import spectredge_trainer as trainer
from spectredge import Model
from spectredge_export import export
from spectredge_export.reference import reference_output
from tests import replay_models
from tests.synthetic import mixtures

# Odd, so that every vectorised kernel also has a remainder to handle.
CHANNELS = 203


def _pls():
    return chain(
        trainer.KalmanSmoother(), trainer.SavitzkyGolay(15, 1), trainer.SNV(), trainer.PLSRegressor(4)
    )


def _elm(kind="ELMRegressor"):
    return chain(trainer.MSC(), PCA(6), getattr(trainer, kind)(20))


def _hts(scheme="hts"):
    return chain(
        trainer.Log10(), PCA(6), trainer.NonextensiveRegressor(4, scheme=scheme, trials=2, max_epochs=60)
    )


def _attention(kind, across):
    # Without the linear part, which could leave the net out of the graph.
    net = getattr(trainer, kind)(8, across=across, linear=False, members=2, generations=2, steps=40)
    return chain(PCA(7), net) if across == "features" else chain(trainer.Anscombe(), net)


# name: (chain, what it learns, settings of the export)
_KINDS = {
    "pls": (_pls, "quantities", {}),
    "elm": (_elm, "quantities", {}),
    "elm-classes": (partial(_elm, "ELMClassifier"), "classes", {}),
    "elm-float64": (lambda: chain(PCA(6), trainer.ELMRegressor(20)), "precisely", {}),
    "hts": (_hts, "quantities", {}),
    "attention": (partial(_attention, "AttentionRegressor", "channels"), "quantities", {}),
    "attention-elements": (partial(_attention, "AttentionClassifier", "features"), "elements", {}),
    "committee": (
        lambda: trainer.CommitteeRegressor([_pls(), _elm(), _hts("ahts")], [0.5, 0.5, 1], [0, 0, 1]),
        "quantities",
        {},
    ),
    "tracking": (_pls, "quantities", {"track": True}),
}
KINDS = list(_KINDS)


@dataclass(frozen=True)
class Specimens:
    """`folder` holds NAME.onnx, and in NAME.npy spectra that the model has not seen."""

    folder: Path
    references: dict

    def replay_command(self, answers):
        """Arguments for the other machine's Python, which then writes the folder `answers`."""
        return replay_models.__file__, self.folder, answers

    def check(self, kind, answers):
        model, there = Model.load(self.folder / f"{kind}.onnx"), np.load(answers / f"{kind}.npz")
        here = replay_models.replay(model, np.load(self.folder / f"{kind}.npy"))
        assert sorted(there) == sorted(here)
        tolerance, reference = np.array(model.manifest.self_test.tolerance), self.references[kind]
        for name, values in there.items():
            output = name.partition(" ")[0]
            if output == "codes":
                assert values.tolist() == here[name].tolist() and values[-2:].tolist() == [1, 2]
            elif output in ("leverage", "residual"):
                np.testing.assert_allclose(values[:-2], here[name][:-2], rtol=0.01, atol=0.01)
            else:
                expected = reference if output == "values" else here[name]
                np.testing.assert_allclose(
                    values / tolerance, expected / tolerance, rtol=0, atol=1, err_msg=name
                )


@pytest.fixture(scope="session")
def specimens(tmp_path_factory):
    folder, references = tmp_path_factory.mktemp("kinds"), {}
    for kind, (build, learns, settings) in _KINDS.items():
        # An error this small sets a tolerance that only a float64 graph meets.
        quality = {"noise": 2e-5, "scatter": 0} if learns == "precisely" else {}
        spectra, amounts, axis = mixtures(100, CHANNELS, **quality)
        spectra, known = spectra.astype(np.float32).astype(float), slice(70)
        y = {
            "classes": np.array(["lean", "mixed", "fat"])[np.digitize(amounts[:, 0], [12, 18])],
            "elements": (amounts > 15).astype(int),
        }.get(learns, amounts[:, :2])[known]
        fitted = build().fit(spectra[known], y)
        model = export(fitted, folder / f"{kind}.onnx", spectra=spectra[known], y=y, axis=axis, **settings)
        assert learns != "precisely" or model.manifest.validation["parity"]["precision"] == "float64"
        fresh = spectra[known.stop :]
        np.save(folder / f"{kind}.npy", np.vstack([fresh, np.r_[np.nan, fresh[0, 1:]], np.ones(CHANNELS)]))
        references[kind] = np.pad(reference_output(fitted, fresh), [(0, 2), (0, 0)], constant_values=np.nan)
    return Specimens(folder, references)
