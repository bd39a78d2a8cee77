"""The paper's classifier, run on the features of every channel of a spectrum."""

import torch

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor
from spectredge_export.foreign import through_torch
from spectredge_trainer.models.attention.estimators import AttentionClassifier
from spectredge_trainer.stages.base import Stage


class EachChannel(Stage):
    """[spectra, channels × features] become [spectra, channels × classes] probabilities.

    `classifier` is fitted already, to one channel a row, with linear=False.
    """

    def __init__(self, classifier: AttentionClassifier) -> None:
        self.classifier = classifier

    def _apply(self, spectra: Array) -> Array:
        rows = spectra.reshape(-1, self.classifier.n_features_in_)
        return self.classifier.predict_proba(rows).reshape(len(spectra), -1)

    def lower(self, x: Tensor) -> Tensor:
        return through_torch(_Rows(self.classifier, x.width // self.classifier.n_features_in_), x)


class _Rows(torch.nn.Module):
    def __init__(self, classifier: AttentionClassifier, channels: int) -> None:
        super().__init__()
        self.nets = classifier.module()
        self.features, self.outputs = classifier.n_features_in_, channels * len(classifier.classes_)
        self.mean, self.weights, self.slopes, self.offsets = (
            torch.nn.Parameter(torch.tensor(values))
            for values in (
                classifier.mean_,
                classifier.weights_,
                classifier.unit_ * classifier.slopes_,
                classifier.intercept_ * classifier.slopes_ + classifier.offsets_,
            )
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows = (x.reshape(-1, self.features) - self.mean) * self.weights
        probabilities = torch.softmax(self.nets(rows) * self.slopes + self.offsets, dim=-1)
        return probabilities.reshape(-1, self.outputs)
