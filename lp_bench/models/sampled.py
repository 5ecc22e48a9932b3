"""Message passing for graphs beyond memory, which `sampling.fanout` selects.

These models have the weights of `GNN` and `SimplifiedGNN`, and give the same scores with them. They
train on sampled neighbourhoods, and encode a graph exactly, one layer and one block at a time.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph import Csr, Graph, Shape
from lp_bench.graph.blocks import Block, Neighbours, exact_blocks
from lp_bench.graph.kernels.sparse import at_least_single
from lp_bench.graph.large_features import InputRows, has_room
from lp_bench.models.base import LinkPredictor, Settings
from lp_bench.models.embedding import EmbeddingModel
from lp_bench.models.gnn import GNN, SimplifiedGNN
from lp_bench.nn.convolutions import Propagation, convolution
from lp_bench.sampling import Sampler, Training
from lp_bench.sampling.neighbours import Neighbourhoods, NeighbourSampler
from lp_bench.storage.mapped import by_rows, stacked


class SampledModel(EmbeddingModel):
    """What the sampled form of any encoder does.

    Args:
        sampling: The job's settings `fanout`, `batch_size` and `steps`.
    """

    def __init__(self, shape: Shape, sampling: dict[str, Any], **settings: Any) -> None:
        super().__init__(shape, **settings)
        require(
            self.loss_name != "all_pairs",
            "model.loss=all_pairs needs the whole graph in each step, so it cannot use "
            "sampling.fanout: choose another loss, or leave the setting out.",
        )
        self.fanout: list[int] = sampling["fanout"]
        self.batch_size = min(self.batch_size, sampling["batch_size"])
        self.most_steps: int = sampling["steps"]

    @classmethod
    def training_bytes(cls, shape: Shape, settings: Settings) -> int:
        """Only the weights count, as no step holds a value for each node."""
        without_nodes = shape._replace(num_nodes=0, num_features=shape.width)
        return super().training_bytes(without_nodes, settings)

    @property
    def encodes_alike_in_training(self) -> bool:
        return False

    def sampler(self, training: Training) -> Sampler:
        batches = NeighbourSampler(
            training, self.batch_size, self.most_steps, self.negatives_per_positive
        )
        return self.in_epochs(batches, training.graph)

    def training_encoding(self, graph: Graph | Neighbourhoods) -> Tensor:
        """[B, hidden] vectors of a batch's nodes."""
        if isinstance(graph, Graph):  # A batch of the user's own holds the whole graph.
            return super().encode(graph)  # type: ignore[safe-super]
        return self._encode_sample(graph)

    @torch.no_grad()
    def encode(self, graph: Graph) -> Tensor:
        """The exact [N, hidden] vectors, without gradients. On the CPU, a large table is on disk."""
        return self._encode_in_blocks(graph)

    @abstractmethod
    def _encode_sample(self, neighbourhoods: Neighbourhoods) -> Tensor: ...

    @abstractmethod
    def _encode_in_blocks(self, graph: Graph) -> Tensor: ...

    def _input_rows(self, graph: Graph) -> Csr | InputRows:
        """The normalised and scaled features. Dense ones are read in place, and never copied whole."""
        if isinstance(graph.features, Tensor):
            scaling = (self.normalize, self.input_scale)
            make = partial(InputRows, graph.features, *scaling, graph.device)
            return graph.memo(("input rows", *scaling), make)
        x = graph.inputs(self.normalize)
        assert isinstance(x, Csr)
        if self.input_scale == 1:
            return x
        key = ("scaled inputs", self.normalize, self.input_scale)
        return graph.memo(key, lambda: x.with_values(self.input_scale * x.values))

    def _widest_row(self, x: Csr | InputRows | Tensor) -> int:
        """The most values that a layer on `x` holds for one node."""
        return self.hidden if isinstance(x, Csr) else max(self.hidden, x.shape[1])


def _for_all_nodes(compute: Callable[[Block], Tensor], graph: Graph, width: int) -> Tensor:
    """The [N, D] table of the rows that `compute` gives for each of the graph's exact blocks."""
    rows = (at_least_single(compute(block)) for block in exact_blocks(graph, width))
    return stacked(rows, graph.num_nodes)


class SampledGNN(SampledModel, GNN):
    """`GNN`, trained as GraphSAGE is (Hamilton et al., 2017, Algorithm 2)."""

    def __init__(self, shape: Shape, **settings: Any) -> None:
        super().__init__(shape, **settings)
        if not self.has_own_layers:
            _require_one_hop(settings["layer"], settings.get("options"))

    def _encode_sample(self, neighbourhoods: Neighbourhoods) -> Tensor:
        blocks = neighbourhoods.sample(self.fanout)
        z: Any = self._input_rows(neighbourhoods.whole)
        if self.drop_inputs.threshold:
            z, blocks[0] = blocks[0].narrowed(z)
            z = self.drop_inputs(z)
        for depth, block in enumerate(blocks):
            z = self.layer_output(depth, z, block)
        return z

    def _widest_row(self, x: Csr | InputRows | Tensor) -> int:
        if self.has_own_layers or not self.shape.num_features:
            return super()._widest_row(x)
        return max(self.hidden, x.shape[1])  # PyG's layers make sparse rows dense.

    def _encode_in_blocks(self, graph: Graph) -> Tensor:
        z: Any = self._input_rows(graph)
        for depth in range(len(self.layers)):
            z = _for_all_nodes(partial(self.layer_output, depth, z), graph, self._widest_row(z))
        return z


@torch.no_grad()
def _require_one_hop(name: str, options: dict[str, Any] | None) -> None:
    """Refuse a layer of PyG that gives a node another vector in a block than in the whole graph."""
    graph = Graph.of(5, torch.tensor([[0, 0, 1, 1, 3], [1, 2, 3, 4, 4]]))
    width = 16
    x = torch.randn(graph.num_nodes, width)
    layer = convolution(name, width, width, options=options).eval()
    in_block = layer(x, Neighbours(graph).block(torch.tensor([0])))
    require(
        torch.allclose(in_block, layer(x, graph)[:1], atol=1e-5),
        f"model.layer={name} looks further than a node's neighbours, so it cannot use "
        "sampling.fanout: choose a layer such as gcn, sage or GATConv, or leave the setting out.",
    )


class SampledSimplifiedGNN(SampledModel, SimplifiedGNN):
    """`SimplifiedGNN`, trained on batches.

    With dense features, Sˡ X is computed once, exactly, and a step reads only its own nodes' rows
    (SGC, Wu et al., 2019). With sparse or no features, with input dropout, with `hide_targets`,
    or on a GPU that is too small for Sˡ X, each step samples neighbourhoods.
    """

    def __init__(self, shape: Shape, **settings: Any) -> None:
        super().__init__(shape, **settings)
        # While training lasts, Sˡ X of the training graph for each of `_terms`.
        self._propagated: dict[Graph, list[Tensor]] = {}

    @property
    def _terms(self) -> list[Propagation]:
        """The layers whose mean is z: one, or one for each direction."""
        return [layer for layer in self.encoder.modules() if isinstance(layer, Propagation)]

    def _encode_sample(self, neighbourhoods: Neighbourhoods) -> Tensor:
        graph = neighbourhoods.whole
        x = self._input_rows(graph)
        changes_each_step = self.drop_inputs.threshold or self.hide_targets
        if isinstance(x, Csr) or changes_each_step or not self._has_room_to_propagate(x):
            return self._through_blocks(x, neighbourhoods.sample(self.fanout))
        if graph not in self._propagated:
            self._propagated[graph] = [_propagate(x, graph, term) for term in self._terms]
        return self._from_propagated(graph, neighbourhoods.nodes)

    def _has_room_to_propagate(self, x: InputRows) -> bool:
        """Whether the device can hold X, each term's Sˡ X, and the power before the last."""
        tables = 1 + len(self._terms)
        if self._terms[0].steps > 1:
            tables += 1
        return has_room(x.device, tables * x.x.nbytes)

    def _through_blocks(self, x: Csr | InputRows, blocks: list[Block]) -> Tensor:
        rows, blocks[0] = blocks[0].narrowed(x)
        rows = self.drop_inputs(rows)
        outputs = []
        for term in self._terms:
            z = term.linear.product(rows)
            for block in blocks:
                z = block.aggregate(z, term.kind, term.loops, term.direction)
            outputs.append(term.linear.add_bias_(z))
        return _mean(outputs)

    def _from_propagated(self, graph: Graph, nodes: Tensor) -> Tensor:
        terms = zip(self._terms, self._propagated[graph], strict=True)
        return _mean([term.linear(table[nodes]) for term, table in terms])

    def _encode_in_blocks(self, graph: Graph) -> Tensor:
        x = self._input_rows(graph)
        nodes = torch.arange(graph.num_nodes, device=graph.device)
        width = self._widest_row(x)
        if graph in self._propagated:
            return by_rows(partial(self._from_propagated, graph), nodes, width)

        def propagated_product(term: Propagation) -> Tensor:
            """Sˡ (X W), which is usually narrower than Sˡ X."""
            product = by_rows(lambda rows: term.linear.product(x[rows]), nodes, width)
            return _propagate(at_least_single(product), graph, term)

        tables = {term: propagated_product(term) for term in self._terms}

        def with_biases(rows: Tensor) -> Tensor:
            return _mean([term.linear.add_bias_(table[rows]) for term, table in tables.items()])

        return by_rows(with_biases, nodes, self.hidden)

    def on_fit_end(self) -> None:
        super().on_fit_end()
        self._propagated.clear()


def _propagate(x: Tensor | InputRows, graph: Graph, term: Propagation) -> Tensor:
    """Sˡ X for the operator S and the l steps of `term`."""
    table: Any = x
    for _ in range(term.steps):
        step = partial(
            Block.aggregate, x=table, kind=term.kind, loops=term.loops, direction=term.direction
        )
        table = _for_all_nodes(step, graph, x.shape[1])
    return table


def _mean(outputs: list[Tensor]) -> Tensor:
    if len(outputs) == 1:
        return at_least_single(outputs[0])
    return at_least_single(torch.stack(outputs).mean(0))


#: The models that can use `sampling.fanout`, each with the class that then takes its place.
SAMPLED_FORMS: dict[type[LinkPredictor], type[SampledModel]] = {
    GNN: SampledGNN,
    SimplifiedGNN: SampledSimplifiedGNN,
}
