"""Message-passing layers: forward(x [N, F], graph) -> [N, H]."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from lp_bench.errors import LPBenchError, require
from lp_bench.graph import Csr, Features, Graph
from lp_bench.graph.propagation import operator, precomputed, propagate
from lp_bench.nn.layers import Linear

LAYERS = ("gcn", "sage", "gin", "graphconv", "graphsage")
_DENSE_INPUT_CELLS = 2**29


class Propagation(nn.Module):
    """Sˡ X W + b, in whichever order costs less."""

    def __init__(self, linear: Linear, kind: str, steps: int = 1, loops: bool = True) -> None:
        super().__init__()
        self.linear, self.kind, self.steps, self.loops = linear, kind, steps, loops

    def forward(self, x: Features, graph: Graph) -> Tensor:
        matrix = operator(graph, self.kind, self.loops)
        if (ready := precomputed(graph, matrix, x, self.steps)) is not None:
            return self.linear(ready)
        one_hot = self.steps and graph.features is None and graph.is_input(x)
        start = self.linear.weight if one_hot else self.linear.product(x)
        return self.linear.shift(propagate(matrix, start, self.steps))


class GIN(nn.Module):
    """ReLU(Linear(ReLU(Linear(Ã X)))): Xu et al. (2019), with ε = 0."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.first = Propagation(Linear(inputs, outputs), "gin")
        self.second = Linear(outputs, outputs)

    def forward(self, x: Features, graph: Graph) -> Tensor:
        return self.second(self.first(x, graph).relu()).relu()


class SelfAndNeighbours(nn.Module):
    """X W₁ + S X W₂ + b, where S sums (GraphConv) or averages (GraphSAGE) the neighbours."""

    def __init__(self, inputs: int, outputs: int, kind: str) -> None:
        super().__init__()
        self.own = Linear(inputs, outputs, bias=False)
        self.neighbours = Propagation(Linear(inputs, outputs), kind, loops=False)

    def forward(self, x: Features, graph: Graph) -> Tensor:
        return self.own(x) + self.neighbours(x, graph)


class PygLayer(nn.Module):
    """A convolution of `torch_geometric.nn`, built as cls(inputs, outputs, **options).

    PyG takes dense inputs. One-hot features are replaced by a learned vector per node.
    """

    def __init__(self, name: str, inputs: int, outputs: int, one_hot: bool, options: dict) -> None:
        from torch_geometric.nn import conv

        super().__init__()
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
        self.embed = Linear(inputs, outputs, bias=False, glorot=True) if one_hot else None
        width = outputs if one_hot else inputs
        try:
            self.conv = cls(width, outputs, **options)
            with torch.no_grad():
                found = self.conv(torch.ones(2, width), torch.tensor([[0, 1], [1, 0]])).shape[1]
        except (TypeError, ValueError, AttributeError, AssertionError, RuntimeError) as error:
            raise LPBenchError(
                f"{name}(inputs, outputs) cannot run on a plain graph ({error}): "
                "add its arguments as +model.options.NAME=VALUE, or choose another layer."
            ) from error
        require(
            found == outputs,
            f"{name} returns {found} columns where {outputs} are needed: "
            "with several heads, add +model.options.concat=false.",
        )
        self.weighted = "edge_weight" in inspect.signature(self.conv.forward).parameters

    def forward(self, x: Features, graph: Graph) -> Tensor:
        if self.embed is not None:
            x = self.embed(x)
        elif isinstance(x, Csr):
            require(
                x.shape[0] * x.shape[1] <= _DENSE_INPUT_CELLS,
                "PyG's layers need dense features, and these would take over 2 GB: "
                f"choose a model.layer from {', '.join(LAYERS)}.",
            )
            x = graph.memo(("dense", id(x)), x.to_dense) if graph.is_input(x) else x.to_dense()
        x = x.to(next(self.parameters(), x).dtype)
        matrix = operator(graph, "gin", loops=False)
        arcs = graph.memo(
            "arcs", lambda: torch.stack([matrix.pattern.col, matrix.pattern.row]).long()
        )
        return self.conv(x, arcs, **({"edge_weight": matrix.values} if self.weighted else {}))


def convolution(
    name: str, inputs: int, outputs: int, one_hot: bool = False, options: Any = None
) -> nn.Module:
    match name:
        case "gcn" | "sage":
            return Propagation(Linear(inputs, outputs, glorot=True), name)
        case "gin":
            return GIN(inputs, outputs)
        case "graphconv":
            return SelfAndNeighbours(inputs, outputs, "gin")
        case "graphsage":
            return SelfAndNeighbours(inputs, outputs, "sage")
    return PygLayer(name, inputs, outputs, one_hot, dict(options or {}))
