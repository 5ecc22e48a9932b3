"""BUDDY, which estimates a subgraph's node counts from sketches and never extracts it.

From "Graph Neural Networks for Link Prediction with Subgraph Sketching" (Chamberlain et al., 2023).
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from lp_bench.checks import count
from lp_bench.graph import Features, Graph, Pairs, Shape
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.sketches import REGISTERS, Sketches, distance_counts, intersections, sketch
from lp_bench.models.base import MAX_LAYERS, LinkPredictor, Settings, check_hidden
from lp_bench.models.embedding import encoder_bytes
from lp_bench.nn.convolutions import propagation
from lp_bench.nn.layers import Dropout, Linear
from lp_bench.sampling import Batch, Sampler, Training

_MOST_HOPS = 3
_MOST_PERMUTATIONS = 4096
_LEAST_STEPS = 4  # A step hides its own edges, so it must leave most of the graph.
_PAIRS_AT_ONCE = 2**10
_FLOAT_BYTES = 4


class Nodes(NamedTuple):
    """The nodes' sketches and, if there are features, their [N, hidden] vectors."""

    sketches: Sketches
    vectors: Tensor | None


def _branch(width: int, dropout: Dropout) -> nn.Sequential:
    return nn.Sequential(Linear(width, width), nn.BatchNorm1d(width), nn.ReLU(), dropout)


class Buddy(LinkPredictor):
    """logit = Linear([MLP(distance counts), MLP(z_u * z_v)]), where z = Sˡ X W + b (Section 5).

    The counts say how many nodes lie at each pair of distances from u and v. Their MLP reads them
    from either end, and the two results are averaged. Without features, only the counts are used.
    It reads a directed graph as an undirected one.

    Args:
        hops: The largest distance that is counted.
        permutations: The number of hash functions in a MinHash.
        layers: The steps l of GCN's operator S on the features.
        hidden: The width of z.
        dropout: The rate in the features' MLP.
        count_dropout: The rate in the counts' MLP.
    """

    def __init__(
        self,
        shape: Shape,
        hops: int,
        permutations: int,
        layers: int,
        hidden: int,
        dropout: float,
        count_dropout: float,
        **training: Any,
    ) -> None:
        super().__init__(shape, **training)
        self.hops, self.permutations = _checked_sketch_size(hops, permutations)
        self.hidden = check_hidden(hidden)
        steps = count("layers", layers, least=0, most=MAX_LAYERS)
        drop_features = Dropout(dropout)
        width = hops * (hops + 2)
        self.count_branch = _branch(width, Dropout(count_dropout, "model.count_dropout"))
        if shape.num_features:
            self.encoder = propagation(
                shape.num_features, hidden, "symmetric", directed=False, steps=steps
            )
            self.feature_branch = _branch(hidden, drop_features)
            width += hidden
        self.output = Linear(width, 1)

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        hops, permutations = _checked_sketch_size(settings["hops"], settings["permutations"])
        floats_per_node = (hops + 2) * permutations + 2 * REGISTERS
        needed = _FLOAT_BYTES * shape.num_nodes * floats_per_node
        if shape.num_features:
            needed += encoder_bytes(shape, settings["hidden"], layers=1)
        return needed

    def why_not_new_nodes(self) -> str | None:
        return None

    def pairs_at_once(self) -> int:
        floats_per_pair = 8 * self.hidden + (self.hops + 1) ** 2 * self.permutations
        return items_at_once(self.device, _PAIRS_AT_ONCE, _FLOAT_BYTES * floats_per_pair)

    def encode(self, graph: Graph) -> Nodes:
        key = ("sketches", self.hops, self.permutations)
        sketches = graph.memo(key, lambda: sketch(graph, self.hops, self.permutations))
        return Nodes(sketches, self._vectors(self.inputs(graph), graph))

    def _vectors(self, x: Features, graph: Graph) -> Tensor | None:
        return self.encoder(x, graph) if self.shape.num_features else None

    def decode(self, encoding: Nodes, pairs: Pairs) -> Tensor:
        pairs = self.without_direction(pairs)
        counts = self.counts(encoding.sketches, pairs)
        from_u, from_v = self.count_branch(counts.flatten(0, 1)).chunk(2)
        evidence = [(from_u + from_v) / 2]
        if encoding.vectors is not None:
            evidence.append(self.feature_branch(pairs.product(encoding.vectors)))
        return self.output(torch.cat(evidence, dim=1)).squeeze(1)

    @staticmethod
    def counts(sketches: Sketches, pairs: Pairs) -> Tensor:
        """[2, P, K (K + 2)] the distance counts of the pairs (u, v), and those of (v, u)."""
        shared = intersections(sketches, pairs.index)
        of_u = distance_counts(shared, sketches.sizes[pairs.u])
        of_v = distance_counts(shared.mT, sketches.sizes[pairs.v])
        from_u = torch.cat([of_u.flatten(1), of_v[:, :, -1]], dim=1)
        from_v = torch.cat([of_v.flatten(1), of_u[:, :, -1]], dim=1)
        return torch.stack([from_u, from_v])

    def sampler(self, training: Training) -> Sampler:
        return self.edge_sampler(training, _LEAST_STEPS, hide_targets=True)

    def loss(self, batch: Batch) -> Tensor:
        x = self.inputs(batch.training.graph)  # That graph keeps its normalised features.
        sketches = sketch(batch.graph, self.hops, self.permutations)
        nodes = Nodes(sketches, self._vectors(x, batch.graph))
        return self.link_loss(self.decode(nodes, batch.pairs), batch)


def _checked_sketch_size(hops: Any, permutations: Any) -> tuple[int, int]:
    return (
        count("model.hops", hops, most=_MOST_HOPS),
        count("model.permutations", permutations, most=_MOST_PERMUTATIONS),
    )
