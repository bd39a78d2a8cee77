"""Files as each released format wrote them. They are never made again: a new format gets a new folder."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from spectredge import Model, read_spectra
from spectredge.outputs.journal import Journal
from spectredge_trainer import load
from spectredge_trainer.simulators import load_setup

STORED = Path(__file__).with_name("stored")


def each(pattern):
    return pytest.mark.parametrize(
        "path", sorted(STORED.glob(pattern)), ids=lambda p: f"{p.parent.name}/{p.name}"
    )


@each("*/*.onnx")
def test_a_model_and_its_fit_give_the_answers_that_they_gave(path, tmp_path):
    spectra = read_spectra(path.with_name("spectra.csv"))
    with path.with_suffix(".csv").open() as file:
        given = list(csv.DictReader(file))
    stored = Model.load(path)
    again = load(path.with_suffix(".fit")).export(tmp_path / "again.onnx")
    number = "fat" if "fat" in given[0] else "grade_probability"
    for model in (stored, again):
        np.testing.assert_allclose(
            model.predict(spectra).columns()[number], [float(row[number]) for row in given], atol=0.02
        )
    assert list(stored.predict(spectra).status) == [row["status"] for row in given]


@each("*/journal.db")
def test_a_journal_is_read_and_continued(path, tmp_path):
    copy = Path(shutil.copy(path, tmp_path))
    np.testing.assert_allclose(
        read_spectra(copy).values, read_spectra(path.with_name("spectra.csv")).values[:3]
    )
    journal = Journal(copy)
    journal.open(Model.load(path.with_name("stages.onnx")))
    journal.close()
    assert journal.last_sequence == 3


@each("*/store")
def test_a_store_rolls_back(path, tmp_path, cli):
    before = Model.load(path.with_name("stages.onnx")).id
    assert before in cli("rollback", shutil.copytree(path, tmp_path / "store")).stdout


@each("*/*.toml")
def test_a_set_up_simulates(path):
    assert (load_setup(path).simulate(2).values.sum(axis=1) > 0).all()
