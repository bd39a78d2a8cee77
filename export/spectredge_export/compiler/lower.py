"""Any stage, model or chain in the exporter's operations."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import compose, decomposition, kernel_ridge, linear_model, neural_network, preprocessing
from sklearn.cross_decomposition import PLSRegression

from spectredge.errors import InputError
from spectredge_export.compiler.tensor import Tensor, gaussians
from spectredge_export.foreign import through_skl2onnx, through_torch
from spectredge_export.reference import is_torch_module, stages

_ACTIVATIONS = {"tanh": "Tanh", "logistic": "Sigmoid", "relu": "Relu", "identity": "Identity"}
_INVERSES: dict[Any, Callable[[Tensor], Tensor]] = {
    None: lambda y: y,
    np.exp: lambda y: y.apply("Exp"),
    np.expm1: lambda y: y.apply("Exp") - 1.0,
    np.square: lambda y: y * y,
}
_LINEAR = {
    getattr(linear_model, name)
    for name in ("LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV")
}


def lower(chain: Any, x: Tensor) -> Tensor:
    """What `chain` makes of `x`: transformed values, quantities or probabilities."""
    for stage in stages(chain):
        x = stage.lower(x) if hasattr(stage, "lower") else _lower_foreign(stage, x)
    return x


def _lower_foreign(stage: Any, x: Tensor) -> Tensor:
    """scikit-learn's affine stages and its MLP are read from their public attributes, so that they fold."""
    kind = type(stage)  # exact, since a subclass may compute something else
    if kind is preprocessing.StandardScaler:
        return (x - (stage.mean_ if stage.with_mean else 0.0)) / (stage.scale_ if stage.with_std else 1.0)
    if kind is preprocessing.MinMaxScaler and not stage.clip:
        scaled: Tensor = x * stage.scale_ + stage.min_
        return scaled
    if kind is decomposition.PCA:
        scores: Tensor = (x - stage.mean_) @ stage.components_.T
        deviations = np.maximum(np.sqrt(stage.explained_variance_), np.finfo(float).eps)
        return scores / (deviations if stage.whiten else 1.0)
    if kind in _LINEAR or kind is PLSRegression:
        return _lower_linear(stage, x)
    if kind is neural_network.MLPRegressor and stage.out_activation_ == "identity":
        for weights, bias in zip(stage.coefs_[:-1], stage.intercepts_, strict=False):
            x = (x @ weights + bias).apply(_ACTIVATIONS[stage.activation])
        outputs: Tensor = x @ stage.coefs_[-1] + stage.intercepts_[-1]
        return outputs
    if kind is kernel_ridge.KernelRidge and stage.kernel == "rbf":
        return _lower_kernel_ridge(stage, x)
    if kind is compose.TransformedTargetRegressor:
        return _untransformed(stage.transformer_, lower(stage.regressor_, x))
    return through_torch(stage, x) if is_torch_module(stage) else through_skl2onnx(stage, x)


def _lower_kernel_ridge(model: Any, x: Tensor) -> Tensor:
    centre, weights = model.X_fit_.mean(axis=0), model.dual_coef_.reshape(len(model.X_fit_), -1)
    outputs: Tensor = (
        gaussians((x - centre).kept(), model.X_fit_ - centre, model.gamma or 1 / x.width) @ weights
    )
    return outputs


def _untransformed(transformer: Any, y: Tensor) -> Tensor:
    kind = type(transformer)
    if kind is preprocessing.FunctionTransformer and transformer.inverse_func in _INVERSES:
        return _INVERSES[transformer.inverse_func](y)
    if kind in (preprocessing.StandardScaler, preprocessing.MinMaxScaler, preprocessing.RobustScaler):
        at_zero, at_one = transformer.inverse_transform(np.repeat([[0.0], [1.0]], y.width, axis=1))
        scaled: Tensor = y * (at_one - at_zero) + at_zero
        return scaled
    raise InputError(
        "TransformedTargetRegressor can be exported only with a scaler, or with numpy's exp, expm1 or square "
        "as its inverse_func"
    )


def _lower_linear(model: Any, x: Tensor) -> Tensor:
    at_zero = np.ravel(model.predict(np.zeros((1, x.width))))
    return x @ np.atleast_2d(model.coef_).T + at_zero
