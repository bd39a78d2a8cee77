"""python replay_models.py MODELS ANSWERS: predict each model's spectra, using only the plain install."""

import sys
from pathlib import Path

import numpy as np

from spectredge import Model

OUTPUTS = ("values", "low", "high", "leverage", "residual", "codes", "tracked")


def replay(model, spectra):
    """{"OUTPUT WAY": array}. Single spectra and batches take different kernels."""
    singly, state = [], None
    for spectrum in spectra:
        singly.append(model.predict(spectrum, state))
        state = singly[-1].next_state
    ways = {
        "singly": singly,
        "in sevens": [model.predict(spectra[start : start + 7]) for start in range(0, len(spectra), 7)],
        "at once": [model.predict(spectra)],
    }
    return {
        f"{output} {way}": np.concatenate([getattr(result, output) for result in results])
        for way, results in ways.items()
        for output in OUTPUTS
        if getattr(results[0], output) is not None
    }


if __name__ == "__main__":
    models, answers = map(Path, sys.argv[1:])
    for path in sorted(models.glob("*.onnx")):
        np.savez(answers / path.stem, **replay(Model.load(path), np.load(path.with_suffix(".npy"))))
