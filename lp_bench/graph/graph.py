"""The graph that a model may see."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.features import NORMS, Features, normalized
from lp_bench.graph.kernels.fast_paths import KeySet
from lp_bench.graph.kernels.indexing import ascending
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


def new_numbers(mask: Tensor) -> Tensor:
    """[N] mask -> [N] the number that each of its nodes has once the others are removed."""
    return mask.cumsum(0) - 1


@dataclass(frozen=True, eq=False)
class Graph:
    """N nodes and E links. Build one with `Graph.of` or `Graph.on`, which take any list of pairs.

    A graph never changes, so whatever is derived from it is cached on it and can never be stale.

    Attributes:
        space: Which pairs of nodes can be links.
        edges: [2, E] int64. Each link once, in the space's canonical form, sorted.
        weights: [E] positive weights, or None.
        features: [N, F] dense or sparse features, or None.
        present: [N] mask of the nodes that exist so far, or None if all do. The others hold their
            numbers for later: they have no links, and are never drawn as negatives or offered.
    """

    space: LinkSpace
    edges: Tensor
    weights: Tensor | None = None
    features: Features | None = None
    present: Tensor | None = None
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
        """An undirected graph, or a bipartite one with `left` sources. See `Graph.on`."""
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
        proper = edges[0] != edges[1]
        keys = space.keys(edges[:, proper])
        if weights is None:
            keys = ascending(keys).unique_consecutive()
            return cls(space, space.pairs_of(keys), None, features)
        keys, edge_of_row = keys.unique(return_inverse=True)
        merged = keys.new_zeros(len(keys), dtype=torch.float64)
        merged.index_add_(0, edge_of_row, weights[proper].double())
        return cls(space, space.pairs_of(keys), merged.float(), features)

    @property
    def num_nodes(self) -> int:
        return self.space.num_nodes

    @property
    def left(self) -> int | None:
        return self.space.left

    @property
    def num_edges(self) -> int:
        return self.edges.shape[1]

    @property
    def device(self) -> torch.device:
        return self.edges.device

    @property
    def shape(self) -> Shape:
        num_features = 0 if self.features is None else self.features.shape[1]
        return Shape(self.num_nodes, num_features, self.space.bipartite)

    def __reduce__(self) -> tuple:
        """A copy leaves the caches behind."""
        return Graph, (self.space, self.edges, self.weights, self.features, self.present)

    def memo(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of `make()`, which is computed once for this graph and `key`."""
        if key not in self._memo:
            self._memo[key] = make()
        return self._memo[key]

    def to(self, device: torch.device) -> Graph:
        """This graph on `device`. The copy is made once."""
        if device == self.device:
            return self
        return self.memo(device, lambda: self._copied_to(device))

    def _copied_to(self, device: torch.device) -> Graph:
        return replace(
            self,
            edges=self.edges.to(device),
            weights=None if self.weights is None else self.weights.to(device),
            features=None if self.features is None else self.features.to(device),
            present=None if self.present is None else self.present.to(device),
        )

    def with_edges(self, edges: Tensor, weights: Tensor | None = None) -> Graph:
        """The same nodes with other edges, which may be any [2, R] list of pairs."""
        linked = Graph.on(self.space, edges, weights)
        return replace(self, edges=linked.edges, weights=linked.weights)

    def keep_edges(self, mask: Tensor) -> Graph:
        """The same nodes with the edges in an [E] mask."""
        weights = None if self.weights is None else self.weights[mask]
        return replace(self, edges=self.edges[:, mask], weights=weights)

    def subgraph(self, mask: Tensor) -> Graph:
        """The graph on the nodes in an [N] mask, numbered from 0 in their present order."""
        inner = self.keep_edges(mask[self.edges].all(0))
        nodes = mask.nonzero().squeeze(1)
        return Graph(
            self.space.restricted_to(mask),
            edges=new_numbers(mask)[inner.edges],
            weights=inner.weights,
            features=None if self.features is None else self.features[nodes],
            present=None if self.present is None else self.present[nodes],
        )

    def matrix(self, *, loops: bool = False, weighted: bool = True) -> Csr:
        """The [N, N] adjacency matrix A, or with `loops` A + I. Each row's columns are sorted."""
        lower, higher = self.edges.int()
        if weighted and self.weights is not None:
            weights = self.weights
        else:
            weights = torch.ones(self.num_edges, device=self.device)
        num_loops = self.num_nodes if loops else 0
        diagonal = torch.arange(num_loops, dtype=torch.int32, device=self.device)
        # Entries below, on and above the diagonal, in that order, leave each row sorted.
        rows = torch.cat([higher, diagonal, lower])
        columns = torch.cat([lower, diagonal, higher])
        values = torch.cat([weights, weights.new_ones(num_loops), weights])
        matrix = Csr.of(rows, columns, values, (self.num_nodes, self.num_nodes))
        return replace(matrix, symmetric=True)

    @cached_property
    def adjacency(self) -> Csr:
        """A without weights."""
        return self.matrix(weighted=False)

    @property
    def degrees(self) -> Tensor:
        """[N] int32 numbers of neighbours."""
        return self.adjacency.pattern.sizes

    @cached_property
    def present_nodes(self) -> Tensor:
        """The numbers of the nodes that exist so far, in ascending order."""
        if self.present is None:
            return torch.arange(self.num_nodes, device=self.device)
        return self.present.nonzero().squeeze(1)

    @cached_property
    def non_edges(self) -> NonEdges:
        """The pairs of present nodes that can be links and are not."""
        if self.present is None:
            return self.space.non_edges(self.edges)
        existing = replace(self, features=None).subgraph(self.present)
        return existing.space.non_edges(existing.edges).renumbered(self.present_nodes)

    @cached_property
    def arcs(self) -> KeySet:
        """The keys u * N + v of both directions of every edge."""
        pattern = self.adjacency.pattern
        return KeySet(pattern.row.long() * self.num_nodes + pattern.col, self.num_nodes**2)

    def has_edges(self, pairs: Tensor) -> Tensor:
        """[2, P] pairs -> [P] booleans: whether each is linked."""
        return self.arcs.contains(pairs[0].long() * self.num_nodes + pairs[1])

    def mask_links(self, table: Tensor, nodes: Tensor, value: float) -> Tensor:
        """Write `value` in each cell of a [B, N] table that can be no new link of the [B] `nodes`."""
        pattern = self.adjacency.pattern
        row, place = pattern.entries(nodes)
        table[row, pattern.col[place]] = value
        if self.present is not None:
            table.masked_fill_(~self.present, value)
        return self.space.mask_impossible(table, nodes, value)

    def inputs(self, norm: str) -> Features:
        """The [N, F] normalised features, or [N, N] sparse one-hot rows if there are none."""

        def make() -> Features:
            if self.features is None:
                return Csr.identity(self.num_nodes, self.device)
            return normalized(self.features, norm)

        return self.memo(("inputs", norm), make)

    def is_input(self, x: Features) -> bool:
        """Whether `x` came from `inputs`, and so is the same at every step of training."""
        return any(x is self._memo.get(("inputs", norm)) for norm in NORMS)

    def tensors(self) -> Tensors:
        """The arrays that hold the graph's content, under the names that its files use."""
        found = {"edges": self.edges.int()}
        if self.weights is not None:
            found["weights"] = self.weights
        if isinstance(self.features, Csr):
            found["x_ptr"] = self.features.pattern.ptr
            found["x_col"] = self.features.pattern.col
            found["x_values"] = self.features.values
        elif self.features is not None:
            found["x"] = self.features
        if self.present is not None:
            found["present"] = self.present
        return found

    @classmethod
    def from_tensors(cls, found: Tensors, shape: Shape, left: int | None = None) -> Graph:
        """The graph whose `tensors()` these are."""
        features: Features | None = found.get("x")
        if "x_ptr" in found:
            pattern = Pattern(found["x_ptr"], found["x_col"], (shape.num_nodes, shape.num_features))
            features = Csr(pattern, found["x_values"])
        space = LinkSpace.of(shape.num_nodes, left)
        edges = found["edges"].long()
        return cls(space, edges, found.get("weights"), features, found.get("present"))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the graph's content."""
        return digest(self.shape, self.space.left, *self.tensors().values())
