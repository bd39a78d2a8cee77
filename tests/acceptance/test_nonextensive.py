"""Each scheme alone, from the command line to the ONNX file, against scikit-learn's PLS."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

from spectredge import Model, read_spectra
from spectredge_trainer.stages import SNV, SavitzkyGolay

pytestmark = pytest.mark.acceptance

PREPROCESSING = {
    "": [],
    "sg:11:1,snv,": [SavitzkyGolay(11, 1), SNV()],
    "sg:11:2,snv,": [SavitzkyGolay(11, 2), SNV()],
}


@pytest.mark.parametrize("preprocessing", PREPROCESSING)
@pytest.mark.parametrize("scheme", ["hts", "ahts"])
def test_beats_tuned_pls_on_tecator_fat(cli, references, tmp_path, scheme, preprocessing):
    folder, path = references / "data" / "tecator", tmp_path / "fat.onnx"
    train, test = (read_spectra(folder / f"{part}.csv.gz") for part in ("train", "test"))
    recipe = f"{preprocessing}pca,{scheme}"
    cli("train", folder / "train.csv.gz", "--target", "fat", "--recipe", recipe, "-o", path)
    pls = GridSearchCV(
        PLSRegression(scale=False),
        {"n_components": range(1, 26)},
        cv=KFold(5, shuffle=True, random_state=0),
        scoring="neg_mean_squared_error",
    )
    peer = make_pipeline(*PREPROCESSING[preprocessing], pls).fit(train.values, train.numbers("fat"))

    ours, theirs = (
        np.sqrt(np.mean((predicted.ravel() - test.numbers("fat")) ** 2))
        for predicted in (Model.load(path).predict(test.values).values, peer.predict(test.values))
    )
    print(f"{recipe}: RMSEP {ours:.2f}, tuned PLS {theirs:.2f}")
    assert ours < theirs
