"""Neo-GNN, which learns what a shared neighbour is worth and mixes that with a GCN's score.

From "Neo-GNNs: Neighborhood Overlap-aware Graph Neural Networks for Link Prediction" (Yun et al.,
2021).
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from lp_bench.checks import count, number
from lp_bench.errors import require
from lp_bench.graph import Features, Graph, Pairs, Shape
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.sparse import at_least_single
from lp_bench.graph.reach import Reach
from lp_bench.models.base import LinkPredictor, Settings, check_hidden, check_layers
from lp_bench.models.embedding import encoder_bytes
from lp_bench.nn.convolutions import convolution
from lp_bench.nn.decoders import BYTES_PER_COLUMN, MlpDecoder
from lp_bench.nn.layers import Dropout, mlp
from lp_bench.sampling import Batch, Sampler, Training

#: With two hops, each step forms A², whose cost is the number of walks of two edges.
MAX_WALKS = 2**26
_EDGE_WIDTH = 8
_NODE_WIDTH = 128
_LEAST_STEPS = 4  # A step hides its own edges, so it must leave most of the graph.


class Nodes(NamedTuple):
    """The GCN's [N, hidden] vectors h, the [N] structural features x, and the matrix R."""

    vectors: Tensor
    structure: Tensor
    reach: Reach


class NeoGNN(LinkPredictor):
    """P(link) = α σ(g(Σ_w R_uw R_vw x_w²)) + (1 - α) σ(MLP(h_u * h_v)), with R = A + β A².

    x_w = f_node(Σ f_edge(A_wj)) over w's neighbours j, and f_node, f_edge and g are small MLPs. α is
    learned. The loss adds those of the mixture and of its two parts (Section 3.2). As in the
    authors' code, g acts on the overlap. It reads a directed graph as an undirected one.

    Args:
        hops: 2, or 1 for R = A.
        beta: β.
        layers: The depth of the GCN.
        hidden: Its width.
        decoder_layers: The depth of the MLP on h_u * h_v.
        dropout: The rate between the layers of both.
    """

    def __init__(
        self,
        shape: Shape,
        hops: int,
        beta: float,
        layers: int,
        hidden: int,
        decoder_layers: int,
        dropout: float,
        **training: Any,
    ) -> None:
        super().__init__(shape, **training)
        self.hops = count("model.hops", hops, most=2)
        self.beta = number("model.beta", beta)
        self.hidden = check_hidden(hidden)
        widths = [shape.width] + [hidden] * (check_layers(layers) - 1)
        self.layers = nn.ModuleList(convolution("gcn", width, hidden) for width in widths)
        self.between = nn.Sequential(nn.ReLU(), Dropout(dropout))
        depth = count("model.decoder_layers", decoder_layers, most=8)
        self.decoder = MlpDecoder(hidden, dropout, depth)
        self.edge_function = mlp([1, _EDGE_WIDTH, 1])
        self.node_function = mlp([1, _NODE_WIDTH, 1])
        self.overlap_function = mlp([1, _NODE_WIDTH, 1])
        #: Their softmax is α and 1 - α.
        self.mixture = nn.Parameter(torch.zeros(2))

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        return encoder_bytes(shape, settings["hidden"], settings["layers"])

    @property
    def is_local(self) -> bool:
        return bool(self.shape.num_features)

    def check_graph(self, graph: Graph) -> None:
        if self.hops == 1:
            return
        walks = int(graph.degrees.long().square().sum())
        require(
            walks <= MAX_WALKS,
            f"With model.hops=2, Neo-GNN lists all walks of two edges. This graph has {walks:,} "
            f"and the limit is {MAX_WALKS:,}: set model.hops=1.",
        )

    def pairs_at_once(self) -> int:
        bytes_each = BYTES_PER_COLUMN * (self.hidden + _NODE_WIDTH)
        return items_at_once(self.device, self.decoder.chunk_size, bytes_each)

    def encode(self, graph: Graph) -> Nodes:
        self.check_graph(graph)  # A graph may have grown since training.
        return self._nodes(self.inputs(graph), graph)

    def _nodes(self, x: Features, graph: Graph) -> Nodes:
        first, *rest = self.layers
        vectors = first(x, graph)
        for layer in rest:
            vectors = layer(self.between(vectors), graph)

        adjacency = graph.matrix()
        edge_terms = at_least_single(self.edge_function(adjacency.values[:, None]))
        sums = edge_terms.new_zeros(graph.num_nodes, 1)
        sums = sums.index_add(0, adjacency.pattern.row, edge_terms)
        structure = self.node_function(sums).squeeze(1)

        key = ("reach", self.hops, self.beta)
        reach = graph.memo(key, lambda: Reach(adjacency, self.hops, self.beta))
        return Nodes(vectors, structure, reach)

    def parts(self, nodes: Nodes, pairs: Pairs) -> Tensor:
        """[2, P] the logits from the overlap, and those from the GCN."""
        pairs = self.without_direction(pairs)
        overlaps = nodes.reach.overlaps(pairs.index, nodes.structure.square())
        from_overlap = self.overlap_function(overlaps[:, None]).squeeze(1)
        return torch.stack([from_overlap, self.decoder(nodes.vectors, pairs)])

    def mixed(self, parts: Tensor) -> Tensor:
        """[2, P] logits -> the [P] logits of the mixture of their probabilities."""
        log_shares = self.mixture.log_softmax(0)[:, None]
        log_linked = torch.logaddexp(*(log_shares + logsigmoid(parts)))
        log_unlinked = torch.logaddexp(*(log_shares + logsigmoid(-parts)))
        return log_linked - log_unlinked

    def decode(self, encoding: Nodes, pairs: Pairs) -> Tensor:
        return self.mixed(self.parts(encoding, pairs))

    def sampler(self, training: Training) -> Sampler:
        return self.edge_sampler(training, _LEAST_STEPS, hide_targets=True)

    def loss(self, batch: Batch) -> Tensor:
        x = self.inputs(batch.training.graph)  # That graph keeps its normalised features.
        parts = self.parts(self._nodes(x, batch.graph), batch.pairs)
        losses = [self.link_loss(logits, batch) for logits in (self.mixed(parts), *parts)]
        return torch.stack(losses).sum()
