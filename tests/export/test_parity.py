"""Exported files against their float64 reference, in a stock onnxruntime session."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from skl2onnx import to_onnx
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVR

import spectredge_trainer
from spectredge import InputError
from spectredge_export import export
from spectredge_trainer.recipes import Builder, parse
from spectredge_trainer.stages import SNV, KalmanSmoother, SavitzkyGolay
from tests.environments import oldest_python, run
from tests.synthetic import mixtures

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ALL, AMOUNTS, AXIS = mixtures(1060)
FAT, GRADES = AMOUNTS[:60, 0], np.array(["low", "mid", "high"])[np.digitize(AMOUNTS[:60, 0], [12, 18])]
ON_RAW = ["log10", "anscombe", "area", "crop:910:1010"]
ANYWHERE = ["snv", "msc", "sg:15:1", "sg:5:2", "sg:7:0", "kalman", "kalman:0.1", "kalman-filter:0.3", "scale"]
LAST = ["pca:8", "bands:8", "latent:5"]
MODELS = ["pls:5", "ridge", "elm", "elm:20"]

IN_OLDEST = """
import sys, numpy as np, onnxruntime
assert onnxruntime.__version__.startswith("1.16.")
for path in sys.argv[1:]:
    case, session = np.load(path + ".npz"), onnxruntime.InferenceSession(path)
    for batch in (1, 7, 1000):
        (got,) = session.run(["prediction"], {"spectrum": case["spectra"][:batch]})
        assert (np.abs(got - case["expected"][:batch]) <= case["tolerance"]).all(), path
"""


def spectra_on(offset):
    """Float32, as the graph sees them: 60 to fit and 1000 others. With an offset, the signal is about 1e3."""
    spectra = (offset + 1e3 * ALL if offset else ALL).astype(np.float32)
    return spectra[:60].astype(float), spectra[60:]


def check(chain, path, y=FAT, offset=0.0, guard=False):
    known, unseen = spectra_on(offset)
    manifest = export(chain.fit(known, y), path, spectra=known, y=y, guard=guard).manifest
    if manifest.task == "quantities":
        expected = chain.predict(unseen.astype(float)).reshape(len(unseen), -1)
        tolerance = [0.01 * figures["rmse"] for figures in manifest.validation["cross_validation"].values()]
    else:
        expected, tolerance = chain.predict_proba(unseen.astype(float)), 1e-3
    session = onnxruntime.InferenceSession(path)
    for batch in (1, 7, 1000):
        (got,) = session.run(["prediction"], {"spectrum": unseen[:batch]})
        assert (np.abs(got - expected[:batch]) <= tolerance).all()
    np.savez(f"{path}.npz", spectra=unseen, expected=expected, tolerance=tolerance)
    return path


def chain_of(*steps, classify=False):
    return Builder(AXIS, classify).pipeline(parse(",".join(steps)))


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


@pytest.mark.parametrize("offset", [0, 1e6])
def test_every_stage_and_model_in_the_newest_and_the_oldest_onnxruntime(tmp_path, offset):
    cases = [(chain_of(stage, "pls:5"), FAT) for stage in (*ON_RAW, *ANYWHERE, *LAST)]
    cases += [(chain_of("pca:6", model), AMOUNTS[:60]) for model in (*MODELS, "ahts:3")]
    cases += [(chain_of("sg:11:1", "snv", model, classify=True), GRADES) for model in MODELS]
    cases += [(chain_of("kalman:0.2", "snv", "elm", classify=True), (AMOUNTS[:60] > 15).astype(int))]
    paths = [
        check(chain, tmp_path / f"{n}.onnx", y, offset, guard=True) for n, (chain, y) in enumerate(cases)
    ]
    run(oldest_python(), "-c", IN_OLDEST, *paths)


def test_generated_chains(tmp_path):
    paths = []

    @given(
        st.lists(st.sampled_from(ON_RAW), max_size=2, unique=True),
        st.lists(st.sampled_from(ANYWHERE), max_size=3),
        st.lists(st.sampled_from(LAST), max_size=1),
        st.sampled_from(MODELS[:3]),
        st.sampled_from([0, 1e6]),
    )
    def holds(first, middle, last, model, offset):
        assume(not {"scale", "msc"} <= set(middle))  # refused as a recipe
        paths.append(
            check(chain_of(*first, *middle, *last, model), tmp_path / f"{len(paths)}.onnx", FAT, offset)
        )

    holds()
    run(oldest_python(), "-c", IN_OLDEST, *paths)


def test_an_affine_chain_is_one_matrix_product(tmp_path):
    path = check(chain_of("kalman", "sg:15:1", "pca:12", "pls"), tmp_path / "model.onnx")
    assert sum(map(operators(path).count, ("Gemm", "MatMul", "Conv"))) == 1


@pytest.mark.parametrize("stage", [KalmanSmoother(0.2), SavitzkyGolay(15, 1)], ids=repr)
def test_a_filter_that_cannot_fold_is_a_convolution(tmp_path, stage):
    spectra, amounts, _ = mixtures(40, 2048)
    path = tmp_path / "model.onnx"
    export(
        make_pipeline(stage, SNV(), Ridge()).fit(spectra, amounts),
        path,
        spectra=spectra,
        y=amounts,
        guard=False,
    )
    assert "Conv" in operators(path)
    assert path.stat().st_size < 400_000


def test_the_file_is_standard(tmp_path):
    model = onnx.load(check(chain_of("kalman", "snv", "pca:6", "elm"), tmp_path / "model.onnx", guard=True))
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [(o.domain, o.version) for o in model.opset_import]) == (8, [("", 17)])
    assert [value.name for value in model.graph.input] == ["spectrum"]
    assert {value.name for value in model.graph.output} == {
        *("prediction", "low", "high", "leverage", "residual", "status")
    }


@pytest.mark.parametrize(
    "steps, y",
    [
        (
            [
                StandardScaler(),
                PCA(6, whiten=True),
                MLPRegressor(hidden_layer_sizes=[8], activation="tanh", random_state=0),
            ],
            FAT,
        ),
        ([SNV(), PCA(6), SVR(C=100)], FAT),
        ([Normalizer(), MinMaxScaler(), Ridge()], AMOUNTS[:60]),
        ([RandomForestRegressor(5, random_state=0)], FAT),
        ([StandardScaler(), LogisticRegression()], GRADES),
        ([StandardScaler(), LogisticRegression()], FAT > 15),
        ([StandardScaler(), MLPClassifier([8], random_state=0)], GRADES),
        ([StandardScaler(), MLPClassifier([8], random_state=0)], (AMOUNTS[:60] > 15).astype(int)),
    ],
    ids=lambda value: type(value[-1]).__name__,
)
def test_foreign_pipelines(tmp_path, steps, y):
    run(
        oldest_python(), "-c", IN_OLDEST, check(make_pipeline(*steps), tmp_path / "model.onnx", y, guard=True)
    )


def test_a_torch_module_after_a_stage(tmp_path):
    torch.manual_seed(0)
    known, unseen = spectra_on(0)
    net = torch.nn.Sequential(torch.nn.Linear(64, 5), torch.nn.Tanh(), torch.nn.Linear(5, 2))
    snv = SNV().fit(known)
    expected = net(torch.tensor(snv.transform(unseen)).float()).detach().numpy()
    model = export([snv, net], tmp_path / "model.onnx", spectra=known)
    np.testing.assert_allclose(model.predict(unseen).values, expected, atol=1e-5)


@pytest.mark.parametrize("opset", [None, 15, 17])
def test_skl2onnx_converts_our_stages(opset):
    known, unseen = spectra_on(0)
    front = [spectredge_trainer.KalmanSmoother(), spectredge_trainer.SNV(), PCA(6)]

    def answers(chain):
        session = onnxruntime.InferenceSession(
            to_onnx(chain, unseen[:1], target_opset=opset).SerializeToString()
        )
        return session.run(None, {"X": unseen})

    regressor = make_pipeline(*front, spectredge_trainer.ELMRegressor()).fit(known, FAT)
    np.testing.assert_allclose(answers(regressor)[0].ravel(), regressor.predict(unseen), atol=1e-3)
    classifier = make_pipeline(*front, spectredge_trainer.PLSClassifier()).fit(known, GRADES)
    assert list(answers(classifier)[0]) == list(classifier.predict(unseen))


@pytest.mark.parametrize(
    "model",
    [
        KernelRidge(1e-6, kernel="rbf", gamma=0.01),
        TransformedTargetRegressor(Ridge(1e-3), func=np.log, inverse_func=np.exp),
        TransformedTargetRegressor(Ridge(1e-3), transformer=StandardScaler()),
    ],
    ids=repr,
)
def test_models_that_skl2onnx_lacks(tmp_path, model):
    known, _ = spectra_on(0)
    check(make_pipeline(spectredge_trainer.SNV(), model).fit(known, FAT), tmp_path / "model.onnx")


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_names_in_another_order_than_the_columns_are_refused(tmp_path):
    known, _ = spectra_on(0)
    y = pd.DataFrame({"fat": FAT, "lean": 100 - FAT})
    chain = make_pipeline(spectredge_trainer.SNV(), Ridge()).set_output(transform="pandas").fit(known, y)
    assert export(chain, tmp_path / "model.onnx", spectra=known, y=y).manifest.targets == ["fat", "lean"]
    with pytest.raises(InputError, match="in the order"):
        export(chain, tmp_path / "model.onnx", spectra=known, y=y, targets=["lean", "fat"])


def test_a_stage_that_cannot_be_exported_is_named(tmp_path):
    known, _ = spectra_on(0)
    chain = make_pipeline(FunctionTransformer(np.cbrt), Ridge()).fit(known, FAT)
    with pytest.raises(InputError, match="FunctionTransformer cannot be exported"):
        export(chain, tmp_path / "model.onnx", spectra=known)


def test_a_file_that_drifts_is_not_written_and_the_stage_is_named(tmp_path):
    class Unfaithful(SNV):
        def lower(self, x):
            return super().lower(x) * 1.01

    known, _ = spectra_on(0)
    path = tmp_path / "model.onnx"
    path.write_text("the earlier model")
    with pytest.raises(InputError, match="drifts at Unfaithful"):
        export(make_pipeline(KalmanSmoother(), Unfaithful(), Ridge()).fit(known, FAT), path, spectra=known)
    assert path.read_text() == "the earlier model"
