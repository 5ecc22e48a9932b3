"""The encoder of `student`, which turns a node's features into a vector for inner products."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from lp_bench.graph import Csr, Features
from lp_bench.graph.features import normalized
from lp_bench.graph.views.basis import inverse_document_frequency
from lp_bench.nn.layers import Dropout, Linear

#: The last column of a vector is POPULARITY_BASE + POPULARITY_SCALE x an output of the MLP.
POPULARITY_BASE = 2.0
POPULARITY_SCALE = 0.3
_FIRST_LENGTH = 3.0  # Of the other columns together.
_FIRST_DEVIATION = 0.3  # Of the first layer's starting weights.
_LATER_GAIN = 1.7  # The deviation of a later layer's, times the root of its inputs.


class FeatureScaling(nn.Module):
    """Rows of unit length, after each column has been shifted and weighted.

    Sparse columns, such as counts of words, are weighted by their inverse document frequency. With
    `standardize`, columns get the mean 0 and the deviation 1.
    """

    def __init__(self, width: int, standardize: bool) -> None:
        super().__init__()
        self.standardize = standardize
        # As buffers, DDP would send these to every process in every step.
        self.centre = nn.Parameter(torch.zeros(width), requires_grad=False)
        self.weights = nn.Parameter(torch.ones(width), requires_grad=False)

    @torch.no_grad()
    def fit(self, x: Features) -> None:
        """Learn the columns' statistics from the [N, F] features of the training nodes."""
        if not self.standardize:
            self.weights.copy_(inverse_document_frequency(x))
            return
        deviations, means = torch.std_mean(x.to_dense().double(), dim=0, correction=0)
        self.centre.copy_(means)
        self.weights.copy_(torch.where(deviations > 0, 1 / deviations, 0))

    def forward(self, x: Features) -> Features:
        if self.standardize:
            return normalized((x.to_dense() - self.centre) * self.weights, "l2")
        if isinstance(x, Csr):
            weights = self.weights.index_select(0, x.pattern.col)
            return normalized(x.with_values(x.values * weights), "l2")
        return normalized(x * self.weights, "l2")


class DirectionAndPopularity(nn.Module):
    """[R, D] outputs -> [R, D] vectors: a direction of one learned length, then one free column.

    The product of two free columns acts much like a bias for each node, so the whole score is still
    one inner product. A vector of several `parts`, as for sources and targets, has both in each.
    """

    def __init__(self, parts: int) -> None:
        super().__init__()
        self.parts = parts
        self.log_length = nn.Parameter(torch.tensor(math.log(_FIRST_LENGTH)))

    def forward(self, outputs: Tensor) -> Tensor:
        parts = outputs.unflatten(1, (self.parts, -1))
        directions, popularity = parts.split([parts.shape[2] - 1, 1], dim=2)
        directions = nn.functional.normalize(directions, dim=2) * self.log_length.exp()
        popularity = POPULARITY_BASE + POPULARITY_SCALE * popularity
        return torch.cat([directions, popularity], dim=2).flatten(1)


def node_encoder(
    widths: list[int], dropout: float, input_dropout: float, standardize: bool, parts: int
) -> nn.Sequential:
    """Scaled features, then layers of these `widths` with BatchNorm and GELU, then the vector."""
    layers: list[nn.Module] = [
        FeatureScaling(widths[0], standardize),
        Dropout(input_dropout, "model.input_dropout"),
        _linear(widths[0], widths[1], _FIRST_DEVIATION),
    ]
    for inputs, outputs in pairwise(widths[1:]):
        layers += [nn.BatchNorm1d(inputs), nn.GELU(), Dropout(dropout)]
        layers.append(_linear(inputs, outputs, _LATER_GAIN / math.sqrt(inputs)))
    return nn.Sequential(*layers, DirectionAndPopularity(parts))


def _linear(inputs: int, outputs: int, deviation: float) -> Linear:
    """A layer with normal weights. Its output is normalised, so their size only sets its pace."""
    layer = Linear(inputs, outputs)
    nn.init.normal_(layer.weight, std=deviation)
    return layer
