"""Message-passing layers. Each has forward(x [N, F], graph) -> [N, H]."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Csr, Features, Graph
from lp_bench.graph.propagation import operator, precomputed, propagate
from lp_bench.nn.layers import Linear

#: The values of `model.layer` that are built here. Any other names a layer of PyG.
LAYERS = ("gcn", "sage", "gin", "graphconv", "graphsage")
_DENSE_INPUT_CELLS = 2**29


class Propagation(nn.Module):
    """Sˡ X W + b, in whichever order costs less. S is `operator(graph, kind, loops)`.

    With the symmetric operator and one step, this is the layer of Kipf and Welling (2017).
    """

    def __init__(self, linear: Linear, kind: str, steps: int = 1, loops: bool = True) -> None:
        super().__init__()
        self.linear = linear
        self.kind = kind
        self.steps = steps
        self.loops = loops

    def forward(self, x: Features, graph: Graph) -> Tensor:
        matrix = operator(graph, self.kind, self.loops)
        propagated_input = precomputed(graph, matrix, x, self.steps)
        if propagated_input is not None:
            return self.linear(propagated_input)
        if self.steps == 0:
            return self.linear.add_bias_(self.linear.product(x))
        one_hot = graph.features is None and graph.is_input(x)
        transformed = self.linear.weight if one_hot else self.linear.product(x)
        return self.linear.add_bias_(propagate(matrix, transformed, self.steps))


class GIN(nn.Module):
    """ReLU(Linear(ReLU(Linear((A + I) X)))): Xu et al. (2019), with ε = 0."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = Propagation(Linear(inputs, outputs), "adjacency")
        self.second = Linear(outputs, outputs)

    def forward(self, x: Features, graph: Graph) -> Tensor:
        return self.second(self.first(x, graph).relu()).relu()


class SelfAndNeighbours(nn.Module):
    """X W₁ + S X W₂ + b, where S has no self-loops.

    S sums the neighbours in GraphConv (Morris et al., 2019), and averages them in GraphSAGE
    (Hamilton et al., 2017).
    """

    def __init__(self, inputs: int, outputs: int, kind: str) -> None:
        super().__init__()
        self.own = Linear(inputs, outputs, bias=False)
        self.neighbours = Propagation(Linear(inputs, outputs), kind, loops=False)

    def forward(self, x: Features, graph: Graph) -> Tensor:
        return self.own(x) + self.neighbours(x, graph)


class PygLayer(nn.Module):
    """The convolution of `torch_geometric.nn` called `name`, built as cls(inputs, outputs, **options).

    PyG takes dense inputs, so `one_hot` features are replaced by a learned vector per node.
    """

    def __init__(self, name: str, inputs: int, outputs: int, one_hot: bool, options: dict) -> None:
        super().__init__()
        self.embed = Linear(inputs, outputs, bias=False, glorot=True) if one_hot else None
        self.conv = _checked_pyg_layer(name, outputs if one_hot else inputs, outputs, options)
        self.takes_weights = "edge_weight" in inspect.signature(self.conv.forward).parameters

    def forward(self, x: Features, graph: Graph) -> Tensor:
        dense = _dense_inputs(x, graph) if self.embed is None else self.embed(x)
        parameter = next(self.parameters(), None)
        if parameter is not None:
            dense = dense.to(parameter.dtype)
        matrix = operator(graph, "adjacency", loops=False)
        edge_index = graph.memo(
            "edge_index", lambda: torch.stack([matrix.pattern.col, matrix.pattern.row]).long()
        )
        if self.takes_weights:
            return self.conv(dense, edge_index, edge_weight=matrix.values)
        return self.conv(dense, edge_index)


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
    name: str, inputs: int, outputs: int, one_hot: bool = False, options: Any = None
) -> nn.Module:
    """The layer that `model.layer=name` asks for. `one_hot` and `options` are for PyG's layers."""
    match name:
        case "gcn":
            return Propagation(Linear(inputs, outputs, glorot=True), "symmetric")
        case "sage":
            return Propagation(Linear(inputs, outputs, glorot=True), "mean")
        case "gin":
            return GIN(inputs, outputs)
        case "graphconv":
            return SelfAndNeighbours(inputs, outputs, "adjacency")
        case "graphsage":
            return SelfAndNeighbours(inputs, outputs, "mean")
    return PygLayer(name, inputs, outputs, one_hot, dict(options or {}))
