"""NBFNet, which passes messages outward from one node of a pair and reads them at the other.

From "Neural Bellman-Ford Networks: A General Graph Neural Network Framework for Link Prediction"
(Zhu, Zhang, Xhonneux and Tang, 2021).
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from torch.utils.checkpoint import checkpoint

from lp_bench.checks import count
from lp_bench.errors import require
from lp_bench.graph import Csr, Graph, Pairs, Shape
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.wavefronts import Plan, Round, plans
from lp_bench.models.base import LinkPredictor, Settings, check_hidden, check_layers
from lp_bench.nn.layers import Linear, mlp
from lp_bench.sampling import Sampler, Training

_AGGREGATES = 4  # The mean, maximum, minimum and standard deviation.
_SCALERS = 3  # The identity, amplification and attenuation.
_LEAST_VARIANCE = 1e-6
_LEAST_STEPS = 4  # A step hides its own edges, so it must leave most of the graph.
_CELLS_AT_ONCE = 2**23  # States times their width.
_BYTES_PER_CELL = 96
_BYTES_PER_WEIGHT = 20  # With its gradient, Adam's two moments and the best epoch's copy.


class BellmanFordLayer(nn.Module):
    """h' = h + ReLU(LayerNorm(Linear([h, PNA(messages)]))).

    A node's messages are h_w * r from itself and from each neighbour w, and its boundary state. PNA
    (Corso et al., 2020) takes four aggregates of them, and scales each in three ways by the degree.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.relation = nn.Parameter(torch.randn(width))
        self.own = Linear(width, width)
        self.aggregated = Linear(_AGGREGATES * width, _SCALERS * width, bias=False)
        self.norm = nn.LayerNorm(width)

    def forward(self, states: Tensor, step: Round, query: Tensor, mean_log_count: Tensor) -> Tensor:
        """The [Q, width] states of the round before -> the [R, width] states of this one."""
        boundary = step.is_source[:, None] * query
        counts = (step.senders.sizes[:, None] + 1).to(query.dtype)
        aggregates = self._aggregates(states * self.relation, step, boundary, counts)
        plain, amplified, attenuated = self.aggregated(aggregates).chunk(_SCALERS, dim=1)
        scale = counts.log() / mean_log_count
        own = states.index_select(0, step.own)
        update = self.own(own) + plain + amplified * scale + attenuated / scale
        return own + self.norm(update).relu()

    @staticmethod
    def _aggregates(messages: Tensor, step: Round, boundary: Tensor, counts: Tensor) -> Tensor:
        """[R, 4 width] the aggregates of each node's `counts` messages."""
        senders = step.senders
        adding = Csr(senders, messages.new_ones(len(senders.col)))
        mean = (adding @ messages + boundary) / counts
        mean_square = (adding @ messages.square() + boundary.square()) / counts
        deviation = (mean_square - mean.square()).clamp(min=_LEAST_VARIANCE).sqrt()

        def highest(values: Tensor) -> Tensor:
            bags = (senders.col, values, senders.ptr)
            return embedding_bag(*bags, mode="max", include_last_offset=True)

        maximum = torch.maximum(highest(messages), boundary)
        minimum = torch.minimum(-highest(-messages), boundary)
        return torch.cat([mean, maximum, minimum, deviation], dim=1)


class NBFNet(LinkPredictor):
    """logit = MLP((h_u(v) + h_v(u)) / 2), where h_u(v) is v's last state in the run from u.

    That run starts with a learned query at u and zeros elsewhere, which are its boundary states,
    and passes them through `BellmanFordLayer`s (Section 3.2). It reads no features and no weights,
    and reads a directed graph as an undirected one.

    Args:
        layers: The number of rounds, and so the length of the longest path that counts.
        hidden: The width of a state.
        max_edges: A training graph with more edges is refused.
    """

    reads_features = False
    chunk_size = 2**18  # The more pairs come together, the more share a run.
    #: The mean logarithm of the number of a node's messages in the training graph, PNA's δ.
    mean_log_count: Tensor

    def __init__(
        self, shape: Shape, layers: int, hidden: int, max_edges: int, **training: Any
    ) -> None:
        super().__init__(shape, **training)
        self.max_edges = count("model.max_edges", max_edges)
        self.query = nn.Parameter(torch.randn(check_hidden(hidden)))
        self.layers = nn.ModuleList(BellmanFordLayer(hidden) for _ in range(check_layers(layers)))
        self.mlp = mlp([hidden, 2 * hidden, 1])
        self.register_buffer("mean_log_count", torch.ones(()))

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        """The weights, and the states of one run that reaches every node."""
        hidden = check_hidden(settings["hidden"])
        weights = (1 + _AGGREGATES * _SCALERS) * hidden**2
        cells = shape.num_nodes * hidden
        bytes_per_layer = weights * _BYTES_PER_WEIGHT + cells * _BYTES_PER_CELL
        return check_layers(settings["layers"]) * bytes_per_layer

    @property
    def is_local(self) -> bool:
        return True

    def why_not_new_nodes(self) -> str | None:
        return None

    def check_graph(self, graph: Graph) -> None:
        require(
            graph.num_edges <= self.max_edges,
            f"NBFNet passes messages through the graph anew for each edge, so its time grows with "
            f"the square of their number. This graph has {graph.num_edges:,} and the limit is "
            f"{self.max_edges:,}: use dataset.sample=NODES, or raise model.max_edges.",
        )

    def prepare(self, graph: Graph) -> None:
        degrees = graph.degrees[graph.degrees > 0]
        message_counts = degrees + 2  # A node also hears itself and its boundary state.
        self.mean_log_count.copy_(message_counts.log().mean())

    def encode(self, graph: Graph) -> Graph:
        return graph

    def decode(self, encoding: Graph, pairs: Pairs) -> Tensor:
        index = self.without_direction(pairs).index
        both_ways = torch.cat([index, index.flip(0)], dim=1)
        from_u, from_v = self.final_states(encoding, both_ways).chunk(2)
        return self.mlp((from_u + from_v) / 2).squeeze(1)

    def final_states(self, graph: Graph, pairs: Tensor) -> Tensor:
        """[2, P] pairs (u, v) -> the [P, hidden] states h_u(v)."""
        width = len(self.query)
        most_states = items_at_once(graph.device, _CELLS_AT_ONCE, _BYTES_PER_CELL) // width
        found = self.query.new_empty(pairs.shape[1], width)
        for number, plan in enumerate(plans(graph, pairs, len(self.layers), most_states)):
            if number > 0 and torch.is_grad_enabled():
                # Further plans are run again for their gradients, so that memory stays bounded.
                found[plan.pairs] = checkpoint(self._run, plan, use_reentrant=False)
            else:
                found[plan.pairs] = self._run(plan)
        return found

    def _run(self, plan: Plan) -> Tensor:
        states = plan.starts_at_source[:, None] * self.query
        for layer, step in zip(self.layers, plan.rounds, strict=True):
            states = layer(states, step, self.query, self.mean_log_count)
        return states.index_select(0, plan.answers)

    def sampler(self, training: Training) -> Sampler:
        return self.edge_sampler(training, _LEAST_STEPS, hide_targets=True)
