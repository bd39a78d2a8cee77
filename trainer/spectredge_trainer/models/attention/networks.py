"""The nets, as functions of their genes: all weights and biases in one row, layer after layer.

Every net runs a whole population of rows at once, for the genetic algorithm and for a committee alike.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import prod, sqrt

import torch
from torch import Tensor
from torch.nn import functional

# A block of genes: its shape, and the standard deviation with which it starts.
Block = tuple[tuple[int, ...], float]


@dataclass(frozen=True)
class Network:
    """The BP head alone, which is also the net without attention."""

    inputs: int
    hidden: tuple[int, ...]
    outputs: int

    @property
    def blocks(self) -> list[Block]:
        sizes = (self._head_inputs, *self.hidden, self.outputs)
        layers = (_dense(*pair) for pair in pairwise(sizes))
        return [*self._attention_blocks, *(block for layer in layers for block in layer)]

    @property
    def spreads(self) -> Tensor:
        """[genes] the standard deviation of each at the start."""
        return torch.cat([torch.full((prod(shape),), spread) for shape, spread in self.blocks])

    def __call__(self, genes: Tensor, x: Tensor) -> Tensor:
        """[population, rows, outputs] from `genes` [population, genes] and `x` [rows, inputs]."""
        attention, head = self.unpack(genes)
        return self.forward(attention, head, x)

    def unpack(self, genes: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        shapes = [shape for shape, _ in self.blocks]
        pieces = torch.split(genes, [prod(shape) for shape in shapes], dim=1)
        weights = [piece.reshape(len(genes), *shape) for piece, shape in zip(pieces, shapes, strict=True)]
        first = len(self._attention_blocks)
        return weights[:first], weights[first:]

    def forward(self, attention: list[Tensor], head: list[Tensor], x: Tensor) -> Tensor:
        x, _ = self.attend(attention, x)
        for weights, bias in zip(head[:-2:2], head[1:-2:2], strict=True):
            x = functional.silu(x @ weights + bias)
        return x @ head[-2] + head[-1]

    def attend(self, weights: list[Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
        """The head's input, and the attention [population, rows, queries, tokens], which sums to 1."""
        return x, x.new_ones(1, 1, 1, 1)

    @property
    def _attention_blocks(self) -> list[Block]:
        return []

    @property
    def _head_inputs(self) -> int:
        return self.inputs


@dataclass(frozen=True)
class FeatureAttention(Network):
    """The paper's form: each feature is a token, and attends to all the features of its row."""

    width: int

    @property
    def _attention_blocks(self) -> list[Block]:
        # A slope and an intercept that make each feature into its query, its key and its value.
        return [((1, self.inputs, 2 * self.width + 1), 0.7)] * 2

    def attend(self, weights: list[Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
        slopes, intercepts = weights
        queries, keys, values = torch.split(x[..., None] * slopes + intercepts, self.width, dim=-1)
        attention = torch.softmax(queries @ keys.transpose(-1, -2) / sqrt(self.width), dim=-1)
        return x + (attention @ values)[..., 0], attention


@dataclass(frozen=True)
class ChannelAttention(Network):
    """Each stretch of neighbouring channels is a token, and a few learnt queries attend across them all."""

    width: int
    tokens: int
    queries: int

    @property
    def stretch(self) -> int:
        return -(-self.inputs // self.tokens)

    @property
    def _attention_blocks(self) -> list[Block]:
        # Each stretch has an embedding of its own, because a peak means something else at another place.
        embedding = [((self.tokens, *shape), spread) for shape, spread in _dense(self.stretch, self.width)]
        return [*embedding, ((1, self.width, self.queries), 1.0), ((self.tokens, 1, self.queries), 1.0)]

    @property
    def _head_inputs(self) -> int:
        return self.queries * self.width

    def attend(self, weights: list[Tensor], x: Tensor) -> tuple[Tensor, Tensor]:
        embedding, bias, queries, places = weights
        if spare := self.tokens * self.stretch - self.inputs:
            x = torch.cat([x, 0 * x[:, :spare]], dim=1)
        stretches = x.reshape(-1, self.tokens, self.stretch).transpose(0, 1)
        values = functional.silu(stretches @ embedding + bias)  # [population, tokens, rows, width]
        # A key is its value plus a code for its place, whose product with each query is `places`.
        attention = torch.softmax(values @ (queries / sqrt(self.width)) + places, dim=1).permute(0, 2, 3, 1)
        return (attention @ values.transpose(1, 2)).flatten(2) * sqrt(self.tokens), attention


class Committee(torch.nn.Module):
    """The mean of some fitted nets, in the form that torch exports."""

    def __init__(self, network: Network, genes: Tensor) -> None:
        super().__init__()
        self.network = network
        self.attention, self.head = (
            torch.nn.ParameterList(block.clone() for block in part) for part in network.unpack(genes)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.network.forward(list(self.attention), list(self.head), x).mean(dim=0)


def _dense(inputs: int, outputs: int) -> list[Block]:
    return [((inputs, outputs), 1 / sqrt(inputs)), ((1, outputs), 0.1)]
