"""Subtracting the mean of the features in a model's first layer.

Where all nodes share much of their features, Adam moves the weights of a unit in step, and the unit
soon stops firing. The layer computes (X - c) W as X W - c W, so sparse features stay sparse.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lp_bench.errors import require
from lp_bench.graph import Csr, Graph
from lp_bench.graph.features import normalized
from lp_bench.graph.large_features import feature_rows
from lp_bench.nn.layers import Linear

_SAMPLED_NODES = 2**14
#: The mean is worth subtracting if its squared length is this share of a row's, or more.
LEAST_SHARE = 0.2


class Centring:
    """The setting `centre` for the `layers` that read the features.

    If the setting is `auto`, `fit` decides it from the features.
    """

    def __init__(self, layers: Sequence[Linear], setting: bool | str | None) -> None:
        self.layers = layers
        require(
            setting in ("auto", None) or isinstance(setting, bool),
            f"model.centre={setting} is not possible: use true, false or auto.",
        )
        self.wanted = None if setting == "auto" else bool(setting)
        if self.wanted:  # A saved model brings its centres.
            for layer in layers:
                layer.centre = _fixed(torch.zeros(len(layer.weight)))

    def fit(self, graph: Graph, norm: str, scale: float) -> None:
        """Give each layer the mean of the features, as `norm` and `scale` leave them."""
        if self.wanted is False or not self.layers:
            return
        mean, share = _mean_and_its_share(graph, norm)
        self.wanted = self.wanted or share >= LEAST_SHARE
        if self.wanted:
            for layer in self.layers:
                layer.centre = _fixed(scale * mean.to(layer.weight))

    def saved_settings(self) -> dict[str, bool]:
        """The setting that a saved file needs to hold the centres."""
        return {"centre": True} if self.wanted else {}


def _fixed(values: Tensor) -> nn.Parameter:
    """As a buffer, DDP would send the values to every process in every step."""
    return nn.Parameter(values, requires_grad=False)


def _mean_and_its_share(graph: Graph, norm: str) -> tuple[Tensor, float]:
    """The [F] mean of an even sample of rows, and its squared length over that of an average row."""
    assert graph.features is not None
    nodes = graph.present_nodes
    sample = nodes[:: math.ceil(len(nodes) / _SAMPLED_NODES)]
    rows = normalized(feature_rows(graph.features, sample), norm)
    if isinstance(rows, Csr):
        values = rows.values
        totals = rows.transposed_product(values.new_ones(len(sample), 1)).squeeze(1)
    else:
        values = rows
        totals = rows.sum(0)
    mean = totals / len(sample)
    share = mean.square().sum() / (values.square().sum() / len(sample))
    return mean, float(share)
