"""Message-passing layers. Each has forward(x [N, F], graph) -> [N, H].

Given a `Block` in place of the graph, a layer computes the [R, H] rows of that block's nodes.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Csr, Features, Graph
from lp_bench.graph.blocks import Block, receivers
from lp_bench.graph.graph import Direction
from lp_bench.graph.propagation import operator, precomputed, propagate
from lp_bench.nn.layers import Linear

#: The values of `model.layer` that are built here. Any other names a layer of PyG.
LAYERS = ("gcn", "sage", "gin", "graphconv", "graphsage")
_DENSE_INPUT_CELLS = 2**29


class Propagation(nn.Module):
    """Sˡ X W + b, in whichever order costs less. S is `operator(graph, kind, ...)`.

    With the symmetric operator and one step, this is the layer of Kipf and Welling (2017).
    """

    def __init__(
        self,
        linear: Linear,
        kind: str,
        steps: int = 1,
        loops: bool = True,
        direction: Direction = "both",
    ) -> None:
        super().__init__()
        self.linear = linear
        self.kind = kind
        self.steps = steps
        self.loops = loops
        self.direction = direction

    def forward(self, x: Features, graph: Graph | Block) -> Tensor:
        if isinstance(graph, Block):
            return self._on_block(x, graph)
        matrix = operator(graph, self.kind, self.loops, self.direction)
        propagated_input = precomputed(graph, matrix, x, self.steps)
        if propagated_input is not None:
            return self.linear(propagated_input)
        if self.steps == 0:
            return self.linear.add_bias_(self.linear.product(x))
        one_hot = graph.features is None and graph.is_input(x)
        transformed = self.linear.weight if one_hot else self.linear.product(x)
        return self.linear.add_bias_(propagate(matrix, transformed, self.steps))

    def _on_block(self, x: Features, block: Block) -> Tensor:
        """One step. A block has fewer receivers than senders, so dense rows are summed first."""
        if not isinstance(x, Csr):
            return self.linear(block.aggregate(x, self.kind, self.loops, self.direction))
        rows, block = block.narrowed(x)
        summed = block.aggregate(self.linear.product(rows), self.kind, self.loops, self.direction)
        return self.linear.add_bias_(summed)


class OutAndIn(nn.Module):
    """The mean of two layers, which hear from a node's targets and from its sources.

    This is Dir-GNN (Rossi et al., 2023) with α = ½. `make_layer` builds the layer of a direction.
    """

    def __init__(self, make_layer: Callable[[Direction], nn.Module]) -> None:
        super().__init__()
        self.outgoing = make_layer("out")
        self.incoming = make_layer("in")

    def forward(self, x: Features, graph: Graph | Block) -> Tensor:
        total = self.outgoing(x, graph)
        if isinstance(self.outgoing, PygLayer):  # Its gradient may need its output as it is.
            total = total.clone()
        total += self.incoming(x, graph)
        return total.div_(2)


def propagation(
    inputs: int,
    outputs: int,
    kind: str,
    *,
    directed: bool,
    steps: int = 1,
    loops: bool = True,
    glorot: bool = False,
) -> nn.Module:
    """A `Propagation` with new weights. If `directed`, there is one for each direction."""

    def make_layer(direction: Direction) -> Propagation:
        return Propagation(Linear(inputs, outputs, glorot=glorot), kind, steps, loops, direction)

    return OutAndIn(make_layer) if directed else make_layer("both")


class GIN(nn.Module):
    """ReLU(Linear(ReLU(Linear((A + I) X)))): Xu et al. (2019), with ε = 0."""

    def __init__(self, inputs: int, outputs: int, directed: bool) -> None:
        super().__init__()
        self.first = propagation(inputs, outputs, "adjacency", directed=directed)
        self.second = Linear(outputs, outputs)

    def forward(self, x: Features, graph: Graph | Block) -> Tensor:
        return self.second(self.first(x, graph).relu()).relu()


class SelfAndNeighbours(nn.Module):
    """X W₁ + S X W₂ + b, where S has no self-loops.

    S sums the neighbours in GraphConv (Morris et al., 2019), and averages them in GraphSAGE
    (Hamilton et al., 2017).
    """

    def __init__(self, inputs: int, outputs: int, kind: str, directed: bool) -> None:
        super().__init__()
        self.own = Linear(inputs, outputs, bias=False)
        self.neighbours = propagation(inputs, outputs, kind, directed=directed, loops=False)

    def forward(self, x: Features, graph: Graph | Block) -> Tensor:
        return self.own(receivers(x, graph)) + self.neighbours(x, graph)


class PygLayer(nn.Module):
    """The convolution of `torch_geometric.nn` called `name`, built as cls(inputs, outputs, **options).

    PyG takes dense inputs, so `one_hot` features are replaced by a learned vector per node.
    """

    def __init__(
        self,
        name: str,
        inputs: int,
        outputs: int,
        one_hot: bool,
        options: dict,
        direction: Direction,
    ) -> None:
        super().__init__()
        self.direction = direction
        self.embed = Linear(inputs, outputs, bias=False, glorot=True) if one_hot else None
        self.conv = _checked_pyg_layer(name, outputs if one_hot else inputs, outputs, options)
        self.takes_weights = "edge_weight" in inspect.signature(self.conv.forward).parameters

    def forward(self, x: Features, graph: Graph | Block) -> Tensor:
        if isinstance(graph, Block):
            return self._on_block(x, graph)
        dense = _dense_inputs(x, graph) if self.embed is None else self.embed(x)
        matrix = operator(graph, "adjacency", loops=False, direction=self.direction)
        edge_index = graph.memo(("edge_index", self.direction), partial(_edge_index, matrix))
        return self._convolved(dense, edge_index, matrix.values)

    def _on_block(self, x: Features, block: Block) -> Tensor:
        rows, block = block.narrowed(x)
        dense = rows.to_dense() if self.embed is None else self.embed(rows)
        weights = block.messages[self.direction].weights
        return self._convolved(dense, block.edge_index(self.direction), weights)[block.own_rows]

    def _convolved(self, dense: Tensor, edge_index: Tensor, weights: Tensor) -> Tensor:
        parameter = next(self.parameters(), None)
        if parameter is not None:
            dense = dense.to(parameter.dtype)
        if self.takes_weights:
            return self.conv(dense, edge_index, edge_weight=weights)
        return self.conv(dense, edge_index)


def _edge_index(matrix: Csr) -> Tensor:
    """PyG's [2, nnz] senders and receivers. A matrix has a row for each receiver."""
    return torch.stack([matrix.pattern.col, matrix.pattern.row]).long()


def _checked_pyg_layer(name: str, inputs: int, outputs: int, options: dict) -> nn.Module:
    """Build the layer, and try it on a graph of two nodes."""
    from torch_geometric.nn import conv  # It is slow to import.

    cls = getattr(conv, str(name), None)
    if not (isinstance(cls, type) and issubclass(cls, conv.MessagePassing)):
        raise LPBenchError(
            f"Unknown model.layer '{name}'. Choose from {', '.join(LAYERS)}, "
            "or name a convolution of torch_geometric.nn, such as GATConv."
        )
    require(
        not options.get("cached"),
        "model.options.cached would keep the training graph at test time: leave it out.",
    )
    try:
        layer = cls(inputs, outputs, **options)
        with torch.no_grad():
            columns = layer(torch.ones(2, inputs), torch.tensor([[0, 1], [1, 0]])).shape[1]
    except (TypeError, ValueError, AttributeError, AssertionError, RuntimeError) as error:
        raise LPBenchError(
            f"{name}(inputs, outputs) cannot run on a plain graph ({error}): "
            "add its arguments as +model.options.NAME=VALUE, or choose another layer."
        ) from error
    require(
        columns == outputs,
        f"{name} returns {columns} columns where {outputs} are needed: "
        "with several heads, add +model.options.concat=false.",
    )
    return layer


def _dense_inputs(x: Features, graph: Graph) -> Tensor:
    if not isinstance(x, Csr):
        return x
    require(
        x.shape[0] * x.shape[1] <= _DENSE_INPUT_CELLS,
        "PyG's layers need dense features, and these would take over 2 GB: "
        f"choose a model.layer from {', '.join(LAYERS)}.",
    )
    if graph.is_input(x):
        return graph.memo(("dense", id(x)), x.to_dense)
    return x.to_dense()


def convolution(
    name: str,
    inputs: int,
    outputs: int,
    one_hot: bool = False,
    options: Any = None,
    directed: bool = False,
) -> nn.Module:
    """The layer that `model.layer=name` asks for. `one_hot` and `options` are for PyG's layers.

    Unless it is `directed`, it passes messages over every link both ways.
    """
    match name:
        case "gcn":
            return propagation(inputs, outputs, "symmetric", directed=directed, glorot=True)
        case "sage":
            return propagation(inputs, outputs, "mean", directed=directed, glorot=True)
        case "gin":
            return GIN(inputs, outputs, directed)
        case "graphconv":
            return SelfAndNeighbours(inputs, outputs, "adjacency", directed)
        case "graphsage":
            return SelfAndNeighbours(inputs, outputs, "mean", directed)
    make_layer = partial(PygLayer, name, inputs, outputs, one_hot, dict(options or {}))
    return OutAndIn(make_layer) if directed else make_layer("both")
