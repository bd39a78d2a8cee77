"""Small dense networks, trained in PyTorch and kept as plain arrays."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import linalg
from scipy.special import expit
from tqdm import trange

from spectredge.arrays import Array
from spectredge_export.compiler.tensor import Tensor

# Each layer's [inputs + 1, outputs] weights, with the bias in the last row. SiLU stands between two layers.
Layers = list[Array]

_COMPONENTS = 96
_BATCH = 256


def train(X: Array, Y: Array | None, widths: Sequence[int], epochs: int, seed: int, label: str) -> Layers:
    """A network from X to Y, or back to X where there is no Y."""
    mean = X.mean(axis=0)
    variances, loadings = linalg.eigh(np.atleast_2d(np.cov(X, rowvar=False)))
    variances, loadings = variances[::-1][:_COMPONENTS], loadings[:, ::-1][:, :_COMPONENTS]
    # Whitened only in part: in full, the components of noise would weigh as much as those of the sample.
    scales = np.maximum(variances, 1e-12) ** 0.15
    scales *= 2 * np.sqrt(np.mean(variances / scales**2)) or 1
    scores = X @ loadings - mean @ loadings
    goal = scores / scales[0] if Y is None else (Y - Y.mean(axis=0)) / np.maximum(Y.std(axis=0), 1e-12)

    first, *others, _ = _descend(scores / scales, goal, widths, epochs, seed, Y is None, label)
    weights = loadings / scales @ first[:-1]
    layers = [np.vstack([weights, first[-1] - mean @ weights]), *others]
    # The output layer is solved by least squares, as in an extreme learning machine. Outputs that have a
    # fixed sum in the training set then have it for every input.
    hidden = np.column_stack([_silu(forward(layers, X)), np.ones(len(X))])
    gram = hidden.T @ hidden
    ridge = np.diag([1e-7 * len(X)] * widths[-1] + [0])
    return [*layers, linalg.solve(gram + ridge, hidden.T @ (X if Y is None else Y), assume_a="pos")]


def forward(layers: Layers, X: Array) -> Array:
    for index, layer in enumerate(layers):
        X = (_silu(X) if index else X) @ layer[:-1] + layer[-1]
    return X


def lower(layers: Layers, x: Tensor) -> Tensor:
    for index, layer in enumerate(layers):
        x = (x * x.apply("Sigmoid") if index else x) @ layer[:-1] + layer[-1]
    return x


def _silu(values: Array) -> Array:
    activated: Array = values * expit(values)
    return activated


def _descend(
    X: Array, Y: Array, widths: Sequence[int], epochs: int, seed: int, pooled: bool, label: str
) -> Layers:
    """AdamW on the RMS error: that of all outputs if `pooled`, or else the sum of each output's own, which
    keeps a target that the spectrum hardly shows from drowning the others.
    """
    import torch

    rng = np.random.default_rng(seed)
    inputs, goal = torch.tensor(X, dtype=torch.float32), torch.tensor(Y, dtype=torch.float32)
    layers = [
        torch.tensor(rng.uniform(-1, 1, (rows + 1, columns)) / np.sqrt(rows), dtype=torch.float32)
        for rows, columns in pairwise([X.shape[1], *widths, Y.shape[1]])
    ]
    weights = [layer[:-1].clone().requires_grad_() for layer in layers]
    biases = [layer[-1].clone().requires_grad_() for layer in layers]
    batches = -(-len(X) // _BATCH)
    optimiser = torch.optim.AdamW([*weights, *biases], weight_decay=0.01 if pooled else 0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, epochs * batches + 20, pct_start=0.1)

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # the same seed then gives the same model on any number of cores
    try:
        for _ in trange(epochs, desc=label, leave=False, disable=None, delay=0.5):
            for rows in torch.tensor(rng.permutation(len(X))).tensor_split(batches):
                values = inputs[rows]
                for index, (weight, bias) in enumerate(zip(weights, biases, strict=True)):
                    values = torch.addmm(bias, torch.nn.functional.silu(values) if index else values, weight)
                squares = (values - goal[rows]).square().mean(dim=None if pooled else 0)
                optimiser.zero_grad()
                torch.autograd.backward((squares + 1e-12).sqrt().sum())
                optimiser.step()
                schedule.step()
    finally:
        torch.set_num_threads(threads)
    return [torch.vstack(layer).detach().double().numpy() for layer in zip(weights, biases, strict=True)]
