import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from spectredge import Model
from spectredge_export import export
from tests.synthetic import mixtures


@pytest.fixture(scope="session")
def model(make_model):
    return Model.load(make_model(units={"fat": "%"}))


@pytest.fixture(scope="session")
def tracking_model(make_model):
    return Model.load(make_model(track=True))


@pytest.fixture(scope="session")
def class_model(tmp_path_factory):
    spectra, amounts, axis = mixtures()
    grades = np.where(amounts[:, 0] > 15, "rich", "<b>lean</b>")
    path = tmp_path_factory.mktemp("model") / "grade.onnx"
    chain = LogisticRegression(C=100).fit(spectra, grades)
    return export(chain, path, spectra=spectra, y=grades, axis=axis, targets=["grade"])


@pytest.fixture(scope="session")
def element_model(tmp_path_factory):
    spectra, amounts, axis = mixtures()
    present = (amounts > 15).astype(int)
    chain = OneVsRestClassifier(LogisticRegression(C=100)).fit(spectra, present)
    path = tmp_path_factory.mktemp("model") / "elements.onnx"
    return export(chain, path, spectra=spectra, y=present, axis=axis, targets=["Fe", "Cu", "Zn"])


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
