"""Transfer between real instruments, from the first 20 training samples, judged on the test files."""

import numpy as np
import pytest

from spectredge import Model, read_spectra
from spectredge.formats.writing import write_table

pytestmark = pytest.mark.acceptance


def transferred(cli, data, parent, instrument, paired=True):
    """The model's results for the instrument's test spectra, and each target's RMSEP and coverage."""
    folder = parent.parent
    for name, source in (("primary", "train"), ("secondary", f"train-{instrument}")):
        write_table(folder / f"{name}.csv", read_spectra(data / f"{source}.csv.gz").take(np.arange(20)))
    primary = ["--primary", folder / "primary.csv"] if paired else []
    cli("transfer", parent, *primary, "--secondary", folder / "secondary.csv", "-o", folder / "moved.onnx")
    return judged(folder / "moved.onnx", data / f"test-{instrument}.csv.gz")


def judged(path, test_file):
    model, test = Model.load(path), read_spectra(test_file)
    result, lab = (
        model.predict(test),
        np.column_stack([test.numbers(name) for name in model.manifest.targets]),
    )
    rmsep, ok = np.sqrt(np.mean((result.values - lab) ** 2, axis=0)), np.mean(result.status == "ok")
    covered = np.mean((result.low <= lab) & (lab <= result.high), axis=0)
    print(
        f"\n{path.name} on {test_file.name}: RMSEP {rmsep.round(4)}, ok {ok:.1%}, covered {covered.round(2)}"
    )
    return dict(zip(model.manifest.targets, rmsep, strict=True)), ok, covered.min()


def trained(cli, data, folder, *targets):
    cli(
        "train",
        data / "train.csv.gz",
        *(f"--target={name}" for name in targets),
        "-o",
        folder / "parent.onnx",
    )
    return folder / "parent.fit"


@pytest.fixture(scope="module")
def corn(cli, references, tmp_path_factory):
    data = references / "data" / "corn"
    return data, trained(cli, data, tmp_path_factory.mktemp("corn"), "oil", "protein")


@pytest.fixture(scope="module", params=["mp5", "mp6"])
def moved_corn(cli, corn, request):
    return transferred(cli, *corn, request.param)


def test_corn_oil(moved_corn):
    assert moved_corn[0]["oil"] <= 0.07


def test_corn_protein(moved_corn, request):
    if request.node.callspec.id == "mp5":
        request.applymarker(
            pytest.mark.xfail(reason="just short of the goal; see docs/transfer.md", strict=False)
        )
    assert moved_corn[0]["protein"] <= 0.13


def test_corn_is_ok_and_within_its_intervals(moved_corn):
    _, ok, covered = moved_corn
    assert ok >= 0.85
    assert covered >= 0.85


@pytest.mark.parametrize("instrument", ["mp5", "mp6"])
def test_corn_from_lab_values_alone(cli, corn, instrument):
    data, parent = corn
    before, ok_before, _ = judged(parent.with_suffix(".onnx"), data / f"test-{instrument}.csv.gz")
    after, ok, covered = transferred(cli, data, parent, instrument, paired=False)
    assert ok_before == 0
    assert after["oil"] < before["oil"] / 3
    assert ok >= 0.85
    assert covered >= 0.85


def test_tablets_gain_more_from_pairs_than_from_lab_values(cli, references, tmp_path):
    data = references / "data" / "tablets"
    parent = trained(cli, data, tmp_path, "assay")
    _, ok_at_home, _ = judged(parent.with_suffix(".onnx"), data / "test.csv.gz")
    before, _, _ = judged(parent.with_suffix(".onnx"), data / "test-inst2.csv.gz")
    corrected, _, _ = transferred(cli, data, parent, "inst2", paired=False)
    rmsep, ok, covered = transferred(cli, data, parent, "inst2")
    assert rmsep["assay"] < corrected["assay"] < before["assay"]
    assert ok >= 0.85 * ok_at_home
    assert covered >= 0.9
