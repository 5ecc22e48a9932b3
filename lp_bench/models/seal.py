"""SEAL, which classifies the subgraph around a pair.

From "Link Prediction Based on Graph Neural Networks" (Zhang and Chen, 2018).
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lp_bench.checks import count, flag
from lp_bench.graph import Graph, Pairs, Shape
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.subgraphs import Extractor, Subgraphs
from lp_bench.models.base import LinkPredictor, Settings, check_hidden, check_layers
from lp_bench.models.embedding import encoder_bytes
from lp_bench.nn import fast_paths
from lp_bench.nn.layers import Linear
from lp_bench.nn.sort_pooling import LEAST_NODES, SortPooling
from lp_bench.sampling import Sampler, Training
from lp_bench.sampling.subgraphs import SubgraphBatch, SubgraphSampler

_MOST_HOPS = 8
_MOST_POOLED_NODES = 4096
_LABELS = 256  # Nodes whose two distances add up to more than about 30 share the last label.
_PAIRS_AT_ONCE = 512
_BYTES_PER_STATE = 16  # A float, its activation and their gradients.


class Inputs(NamedTuple):
    """The message graph and, if features are used, their [N, hidden] term X W of the first layer."""

    graph: Graph
    feature_terms: Tensor | None


class SEAL(LinkPredictor):
    """logit = SortPooling([Z₁, ..., Z_l, Z_key]), where Z_t = tanh(S Z_{t-1} W_t + b_t).

    S is GCN's operator on the pair's enclosing subgraph, which never has the pair's own edge. Z₀
    holds each node's one-hot double-radius label, and its features. Z_key has one column, by which
    the nodes are sorted. It reads a directed graph as an undirected one, and ignores weights.

    Args:
        hops: How far the subgraph reaches from either node of the pair.
        max_nodes_per_hop: The most nodes that a hop adds to a subgraph.
        features: Whether Z₀ has the node features, if there are any.
        layers: The number of graph convolutions, l.
        hidden: Their width.
        pooled_nodes: How many of the sorted nodes are read, which is the paper's k.
        dropout: The rate in the closing MLP.
    """

    def __init__(
        self,
        shape: Shape,
        hops: int,
        max_nodes_per_hop: int,
        features: bool,
        layers: int,
        hidden: int,
        pooled_nodes: int,
        dropout: float,
        **training: Any,
    ) -> None:
        super().__init__(shape, **training)
        self.extract = _checked_extractor(hops, max_nodes_per_hop)
        self.label_layer = Linear(_LABELS, check_hidden(hidden), glorot=True)
        self.feature_layer = None
        if flag("model.features", features) and shape.num_features:
            self.feature_layer = Linear(shape.num_features, hidden, bias=False, glorot=True)
        further = range(check_layers(layers) - 1)
        self.layers = nn.ModuleList(Linear(hidden, hidden, glorot=True) for _ in further)
        self.key_layer = Linear(hidden, 1, glorot=True)
        self.columns = layers * hidden + 1
        count("model.pooled_nodes", pooled_nodes, LEAST_NODES, _MOST_POOLED_NODES)
        self.readout = SortPooling(self.columns, pooled_nodes, dropout)

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        """The weights, and the states of one subgraph that reaches the cap."""
        extract = _checked_extractor(settings["hops"], settings["max_nodes_per_hop"])
        subgraph = Shape(min(extract.most_nodes, shape.num_nodes), num_features=_LABELS)
        return encoder_bytes(subgraph, settings["hidden"], settings["layers"])

    @property
    def is_local(self) -> bool:
        return True

    def why_not_new_nodes(self) -> str | None:
        return None

    def encode(self, graph: Graph) -> Inputs:
        if self.feature_layer is None:
            return Inputs(graph, None)
        return Inputs(graph, self.feature_layer(self.inputs(graph)))

    def decode(self, encoding: Inputs, pairs: Pairs) -> Tensor:
        graph = encoding.graph
        most_states = min(self.extract.most_nodes, graph.num_nodes) * self.columns
        scored_at_once = items_at_once(graph.device, _PAIRS_AT_ONCE, most_states * _BYTES_PER_STATE)
        step = min(scored_at_once, self.extract.pairs_at_once(graph))
        logits = []
        for part in self.without_direction(pairs).index.split(step, dim=1):
            subgraphs = self.extract(graph, part)
            feature_terms = None
            if encoding.feature_terms is not None:
                feature_terms = encoding.feature_terms.index_select(0, subgraphs.nodes)
            logits.append(self.classify(subgraphs, feature_terms))
        return torch.cat(logits)

    def classify(self, subgraphs: Subgraphs, feature_terms: Tensor | None) -> Tensor:
        """[P] logits of P subgraphs, given the [M, hidden] rows of X W for their nodes."""
        labels = subgraphs.labels.clamp(max=_LABELS - 1)
        terms = self.label_layer.weight.index_select(0, labels)
        if feature_terms is not None:
            terms = terms + feature_terms
        states = [fast_paths.tanh(self.label_layer.add_bias_(subgraphs.operator @ terms))]
        for layer in self.layers:
            states.append(fast_paths.tanh(_convolved(states[-1], subgraphs, layer)))
        # The order of nearly equal keys needs all the digits of the real tanh.
        states.append(_convolved(states[-1], subgraphs, self.key_layer).tanh())
        return self.readout(torch.cat(states, dim=1), subgraphs.sizes)

    def sampler(self, training: Training) -> Sampler:
        return SubgraphSampler(self.edge_sampler(training), training.graph, self.extract)

    def loss(self, batch: SubgraphBatch) -> Tensor:  # type: ignore[override]
        feature_terms = None
        if self.feature_layer is not None:  # A step reads only its own nodes' rows.
            x = self.inputs(batch.batch.training.graph)
            feature_terms = self.feature_layer(x[batch.subgraphs.nodes])
        return self.link_loss(self.classify(batch.subgraphs, feature_terms), batch.batch)


def _convolved(states: Tensor, subgraphs: Subgraphs, layer: Any) -> Tensor:
    """S Z W + b, for a `Linear` layer."""
    return layer.add_bias_(subgraphs.operator @ layer.product(states))


def _checked_extractor(hops: Any, max_nodes_per_hop: Any) -> Extractor:
    return Extractor(
        hops=count("model.hops", hops, most=_MOST_HOPS),
        max_nodes_per_hop=count("model.max_nodes_per_hop", max_nodes_per_hop, most=2**20),
    )
