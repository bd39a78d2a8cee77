from dataclasses import replace

import numpy as np
import pytest

from spectredge import InputError, Spectra
from spectredge.accuracy import assess, wording
from spectredge.accuracy.checks import accuracy_checks, parity, rmsep_limits
from tests.calibrations import calibration_of, new_spectra


def exported(task, folder, **settings):
    calibration = calibration_of(task, **settings)
    return calibration, calibration.export(folder / "model.onnx"), new_spectra(task, calibration.targets)


@pytest.fixture(scope="module")
def quantities(tmp_path_factory):
    return exported("quantities", tmp_path_factory.mktemp("quantities"))


def with_column(spectra, name, cells):
    return replace(spectra, columns=spectra.columns | {name: cells + spectra.columns[name][len(cells) :]})


def test_a_missing_lab_value_is_left_out_for_its_target_alone(quantities):
    calibration, model, spectra = quantities
    figures = assess(model, with_column(spectra, "fat", ["", ""])).figures
    errors = calibration.predict(spectra.values) - np.c_[spectra.numbers("fat"), spectra.numbers("water")]
    assert (figures["fat"].compared, figures["water"].compared) == (38, 40)
    assert figures["fat"].rmsep == pytest.approx(np.sqrt(np.mean(errors[2:, 0] ** 2)), rel=1e-3)
    assert figures["water"].rmsep == pytest.approx(np.sqrt(np.mean(errors[:, 1] ** 2)), rel=1e-3)


def test_a_flagged_spectrum_counts_in_the_error(quantities):
    _, model, spectra = quantities
    values = spectra.values.copy()
    values[7, 19] += 5
    assessment = assess(model, replace(spectra, values=values))
    assert assessment.not_ok()[0] == ("t7", "outlier")
    assert assessment.figures["fat"].compared == 40
    assert assessment.figures["fat"].rmsep > 2 * assess(model, spectra).figures["fat"].rmsep


def test_a_gate_fails_when_a_spectrum_with_a_lab_value_is_withheld(quantities):
    _, model, spectra = quantities
    values = spectra.values.copy()
    values[0] = 1
    assessment = assess(model, with_column(replace(spectra, values=values), "water", [""]))
    assert [check.passed for check in accuracy_checks(assessment, {"fat": 99, "water": 99})] == [False, True]
    assert "t0 (flat)" in wording.caveats(assessment)[0]


def test_a_gate_fails_without_lab_values(quantities):
    _, model, spectra = quantities
    (check,) = accuracy_checks(assess(model, replace(spectra, columns={})), {"fat": 99})
    assert (check.passed, check.finding) == (False, "there are no lab values")


def test_spectra_of_the_wrong_length_fail_without_a_gate(quantities):
    _, model, spectra = quantities
    assessment = assess(model, replace(spectra, values=spectra.values[:, 1:], axis=None))
    assert assessment.statuses == {"wrong_length": 40}
    assert [check.passed for check in accuracy_checks(assessment, {})] == [False, False]
    assert not parity(model, assessment.values, None).passed


def test_a_flipped_axis_gives_the_same_figures(quantities):
    _, model, spectra = quantities
    flipped = replace(spectra, values=spectra.values[:, ::-1], axis=spectra.axis[::-1])
    assert assess(model, flipped).figures == assess(model, spectra).figures


def test_calibration_spectra_are_recognised(quantities):
    calibration, model, spectra = quantities
    mixed = replace(spectra, values=np.vstack([calibration.spectra[:7], spectra.values[7:]]))
    assert assess(model, mixed).repeats == 7
    assert assess(model, spectra).repeats == 0
    own = Spectra(calibration.spectra, calibration.axis, calibration.ids)
    assert assess(model, own).repeats == len(own)


@pytest.mark.parametrize(("shift", "passed"), [(0.5, True), (1.5, False), (np.nan, False)])
def test_parity_holds_each_target_to_its_own_tolerance(quantities, shift, passed):
    calibration, model, spectra = quantities
    offset = [0, shift * model.manifest.self_test.tolerance[1]]
    assert parity(model, spectra.values, lambda values: calibration.predict(values) + offset).passed is passed


def test_limits_for_all_targets_and_for_one(quantities):
    manifest = quantities[1].manifest
    assert rmsep_limits(["Water = 2", "0.5"], manifest) == {"fat": 0.5, "water": 2}
    assert rmsep_limits(["fat=1e-1"], manifest) == {"fat": 0.1}


@pytest.mark.parametrize(
    "texts", [["nan"], ["inf"], ["-1"], ["fat"], ["fat="], ["oil=1"], ["fat=1", "FAT=2"]]
)
def test_a_bad_limit_is_refused(quantities, texts):
    with pytest.raises(InputError, match="--max-rmsep"):
        rmsep_limits(texts, quantities[1].manifest)


def test_class_names_match_in_any_letter_case(tmp_path):
    _, model, spectra = exported("classes", tmp_path)
    shouted = with_column(spectra, "grade", [cell.upper() for cell in spectra.text("grade")])
    assert assess(model, shouted).figures == assess(model, spectra).figures
    assert "no class 'fatty'" in wording.caveats(assess(model, with_column(spectra, "grade", ["fatty"])))[-1]


def test_elements_are_judged_as_predict_reports_them(tmp_path):
    _, model, spectra = exported("elements", tmp_path, thresholds=[0.9, 0.2])
    columns = model.predict(spectra).columns()
    for element, figures in assess(model, spectra).figures.items():
        assert figures.found + figures.false_alarms == sum(columns[element])
    with pytest.raises(InputError, match="'t0' is 12; give 1 for present"):
        assess(model, with_column(spectra, "Fe", ["12"]))
