"""The undirected graph that a model may see."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.features import NORMS, Features, normalized
from lp_bench.graph.kernels.indexing import KeySet, ascending
from lp_bench.graph.kernels.negatives import NonEdges
from lp_bench.graph.kernels.sparse import Csr, Pattern
from lp_bench.graph.space import LinkSpace
from lp_bench.storage.tensors import Tensors, digest

T = TypeVar("T")
MAX_NODES = 2**28


class Shape(NamedTuple):
    """What a model must know about a graph to size its weights."""

    num_nodes: int
    num_features: int  # 0 without features
    bipartite: bool = False

    @property
    def width(self) -> int:
        """The input width: one-hot features stand in for missing ones."""
        return self.num_features or self.num_nodes


@dataclass(frozen=True, eq=False)
class Graph:
    """`edges` is [2, E] int64: each link once, u < v, sorted. `Graph.of` gets any list there.

    A bipartite graph holds one side in its first `left` nodes. A graph never changes, so whatever
    is derived from it is cached on it and can never be stale.
    """

    num_nodes: int
    edges: Tensor
    weights: Tensor | None = None
    features: Features | None = None
    left: int | None = None
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        num_nodes: int,
        edges: Tensor,
        weights: Tensor | None = None,
        features: Features | None = None,
        left: int | None = None,
    ) -> Graph:
        """A graph from any [2, R] list of pairs. With `left`, a bipartite one: see `Graph.on`."""
        return cls.on(LinkSpace.of(num_nodes, left), edges, weights, features)

    @classmethod
    def on(
        cls,
        space: LinkSpace,
        edges: Tensor,
        weights: Tensor | None = None,
        features: Features | None = None,
    ) -> Graph:
        """Drop the self-loops of [2, R] `edges` and merge repeats, adding up their [R] weights."""
        require(
            space.num_nodes <= MAX_NODES,
            f"The graph has {space.num_nodes:,} nodes and the limit is {MAX_NODES:,}: "
            "number the nodes from 0 without gaps, or use a part of the graph.",
        )
        left = len(space.sources) if space.bipartite else None
        proper = edges[0] != edges[1]
        keys = space.keys(edges[:, proper])
        if weights is None:
            keys = ascending(keys).unique_consecutive()
            return cls(space.num_nodes, space.pairs_of(keys), None, features, left)
        keys, edge_of_row = keys.unique(return_inverse=True)
        merged = keys.new_zeros(len(keys), dtype=torch.float64)
        merged.index_add_(0, edge_of_row, weights[proper].double())
        return cls(space.num_nodes, space.pairs_of(keys), merged.float(), features, left)

    @cached_property
    def space(self) -> LinkSpace:
        return LinkSpace.of(self.num_nodes, self.left)

    @property
    def num_edges(self) -> int:
        return self.edges.shape[1]

    @property
    def device(self) -> torch.device:
        return self.edges.device

    @property
    def shape(self) -> Shape:
        width = 0 if self.features is None else self.features.shape[1]
        return Shape(self.num_nodes, width, self.left is not None)

    def __reduce__(self) -> tuple:
        """A copy leaves the caches behind."""
        return Graph, (self.num_nodes, self.edges, self.weights, self.features, self.left)

    def memo(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def to(self, device: torch.device) -> Graph:
        if device == self.device:
            return self

        def move(part: Any) -> Any:
            return None if part is None else part.to(device)

        parts = (self.edges, self.weights, self.features)
        return self.memo(device, lambda: Graph(self.num_nodes, *map(move, parts), self.left))  # type: ignore[call-arg]

    def with_edges(self, edges: Tensor, weights: Tensor | None = None) -> Graph:
        """The same nodes with other edges."""
        return Graph.of(self.num_nodes, edges, weights, self.features, self.left)

    def keep_edges(self, mask: Tensor) -> Graph:
        weights = None if self.weights is None else self.weights[mask]
        return replace(self, edges=self.edges[:, mask], weights=weights)

    def subgraph(self, mask: Tensor) -> Graph:
        """The graph on the nodes in `mask`, numbered from 0 in their present order."""
        inner = self.keep_edges(mask[self.edges].all(0))
        nodes = mask.nonzero().squeeze(1)
        return Graph(
            len(nodes),
            (mask.cumsum(0) - 1)[inner.edges],
            inner.weights,
            None if self.features is None else self.features[nodes],
            None if self.left is None else int(mask[: self.left].sum()),
        )

    def matrix(self, *, loops: bool = False, weighted: bool = True) -> Csr:
        """A, or A + I, with sorted columns."""
        u, v = self.edges.int()
        ones = torch.ones(self.num_edges, device=self.device)
        weights = self.weights if weighted and self.weights is not None else ones
        own = torch.arange(self.num_nodes * loops, dtype=torch.int32, device=self.device)
        matrix = Csr.of(
            torch.cat([v, own, u]),
            torch.cat([u, own, v]),
            torch.cat([weights, weights.new_ones(len(own)), weights]),
            (self.num_nodes, self.num_nodes),
        )
        return replace(matrix, symmetric=True)

    @cached_property
    def adjacency(self) -> Csr:
        """A without weights."""
        return self.matrix(weighted=False)

    @property
    def degrees(self) -> Tensor:
        return self.adjacency.pattern.sizes

    @cached_property
    def non_edges(self) -> NonEdges:
        return self.space.non_edges(self.edges)

    @cached_property
    def arcs(self) -> KeySet:
        """The keys u * N + v of both directions of every edge."""
        pattern = self.adjacency.pattern
        return KeySet(pattern.row.long() * self.num_nodes + pattern.col, self.num_nodes**2)

    def has_edges(self, pairs: Tensor) -> Tensor:
        """[2, P] -> [P] booleans."""
        return self.arcs.contains(pairs[0].long() * self.num_nodes + pairs[1])

    def mask_links(self, table: Tensor, nodes: Tensor, value: float) -> Tensor:
        """Fill the cells of a [B, N] table that can be no new link of the [B] `nodes`, in place."""
        row, place = self.adjacency.pattern.entries(nodes)
        table[row, self.adjacency.pattern.col[place]] = value
        return self.space.mask_impossible(table, nodes, value)

    def inputs(self, norm: str) -> Features:
        """The normalised features, or sparse one-hot rows if there are none."""
        x = self.features
        return self.memo(
            ("inputs", norm),
            lambda: Csr.identity(self.num_nodes, self.device) if x is None else normalized(x, norm),
        )

    def is_input(self, x: Features) -> bool:
        return any(x is self._memo.get(("inputs", norm)) for norm in NORMS)

    def tensors(self) -> Tensors:
        """The arrays that hold the graph's content."""
        found = {"edges": self.edges.int()}
        if self.weights is not None:
            found["weights"] = self.weights
        if isinstance(x := self.features, Csr):
            found |= {"x_ptr": x.pattern.ptr, "x_col": x.pattern.col, "x_values": x.values}
        elif x is not None:
            found["x"] = x
        return found

    @classmethod
    def from_tensors(cls, found: Tensors, shape: Shape, left: int | None = None) -> Graph:
        x: Features | None = found.get("x")
        if "x_ptr" in found:
            x = Csr(
                Pattern(found["x_ptr"], found["x_col"], (shape[0], shape[1])), found["x_values"]
            )
        return cls(shape[0], found["edges"].long(), found.get("weights"), x, left)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.shape, self.left, *self.tensors().values())
