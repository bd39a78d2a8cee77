"""A target of pure noise can be predicted only through replicates that leak across the folds."""

import numpy as np
import pytest

from spectredge import InputError, Spectra
from spectredge_trainer import train
from spectredge_trainer.replicates import shared_samples
from tests.synthetic import mixtures

GENERATOR = np.random.default_rng(0)
SAMPLE, SCAN = np.divmod(np.arange(60), 3)
VALUES, AMOUNTS, AXIS = mixtures(60, 100, noise=0.01)
SCANS = VALUES[SAMPLE] + 1e-4 * GENERATOR.normal(size=(60, 100))
NOISE = GENERATOR.normal(size=20)[SAMPLE]


def names(pattern):
    return [
        pattern.format(sample=sample, scan=scan, row=row)
        for row, (sample, scan) in enumerate(zip(SAMPLE, SCAN, strict=True))
    ]


def table(ids, y, values=SCANS, **columns):
    cells = {name: names(pattern) for name, pattern in columns.items()}
    return Spectra(values, AXIS, names(ids), "nm", {"y": list(map(str, y)), **cells})


@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize(
    ("ids", "columns", "group"),
    [
        ("S{sample}_{scan}", {}, None),
        ("{row}", {"sample": "S{sample}"}, None),
        ("S{sample}", {"group": ""}, None),
        ("S{sample}", {"day": "day {row}"}, "day"),
    ],
)
def test_replicates_are_known_by_their_names(ids, columns, group, classify):
    spectra = table(ids, NOISE > 0 if classify else NOISE, **columns)
    groups = train(spectra, "y", recipe="pls", group=group).groups
    np.testing.assert_array_equal(groups[:, None] == groups, SAMPLE[:, None] == SAMPLE)


def test_batches_that_cut_through_the_replicates_are_refused():
    spectra = table("S{sample}", NOISE)
    spectra.columns["day"] = [str(row % 11) for row in range(60)]
    with pytest.raises(InputError, match="are replicates, but too few samples"):
        train(spectra, "y", recipe="pls", group="day")


def test_unnamed_replicates_do_not_make_noise_look_predictable():
    calibration = train(table("{row}", NOISE), "y", recipe="pls")
    assert np.std(calibration.out_of_fold[:, 0] - NOISE) > 0.8 * NOISE.std()


@pytest.mark.parametrize("y", [AMOUNTS[:, 0].round(-1), np.array(["a", "b", "c"])[SCAN]])
def test_names_of_kinds_and_a_few_levels_make_no_replicates(y):
    assert len(set(train(table("kind{scan}_{sample}", y, VALUES), "y", recipe="pls").groups)) == 60


@pytest.mark.parametrize("recipe", ["bands,elm", "latent,ahts:3"])
def test_five_batches_are_enough_and_five_samples_are_not(recipe):
    spectra = table("{row}", AMOUNTS[:, 0], VALUES)
    spectra.columns["batch"] = [str(row // 12) for row in range(60)]
    calibration = train(spectra, "y", recipe=recipe, group="batch")
    assert np.std(calibration.out_of_fold[:, 0] - AMOUNTS[:, 0]) < 0.3 * AMOUNTS[:, 0].std()
    spectra.columns["y"] = spectra.columns["batch"]
    with pytest.raises(InputError, match="has 5"):
        train(spectra, "y", recipe=recipe, group="batch")


def test_other_scans_of_calibration_samples_are_no_test_set():
    spectra = table("S{sample}_{scan}", NOISE)
    assert shared_samples(spectra.take(SCAN < 2), spectra.take(SCAN == 2), ["y"]) == 20
    assert shared_samples(spectra.take(SAMPLE < 15), spectra.take(SAMPLE >= 15), ["y"]) == 0
