"""The graph that a model may see."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, TypeVar, get_args

import torch
from torch import Tensor

from lp_bench.errors import require
from lp_bench.graph.features import NORMS, Features, feature_tensors, normalized, stored_features
from lp_bench.graph.history import History
from lp_bench.graph.kernels.fast_paths import KeySet
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.graph.kernels.negatives import NonEdges
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.large_features import feature_rows, features_on
from lp_bench.graph.matrices import one_way_matrix, symmetric_matrix
from lp_bench.graph.nodes import Shape, new_numbers, nodes_in
from lp_bench.graph.space import LinkSpace
from lp_bench.storage.tensors import Tensors, digest

T = TypeVar("T")
Direction = Literal["both", "out", "in"]
MAX_NODES = 2**28


@dataclass(frozen=True, eq=False)
class Graph:
    """N nodes and E links. Build one with `Graph.of` or `Graph.on`, which take any list of pairs.

    A graph never changes, so whatever is derived from it is cached on it and can never be stale.
    On a directed graph, `adjacency`, `degrees`, `arcs` and `matrix()` overlook the direction, so that
    a model for undirected graphs works on it. All that says which pairs are links heeds it.

    Attributes:
        space: Which pairs of nodes can be links.
        edges: [2, E] int64. Each link once, in the space's canonical form, sorted.
        weights: [E] positive weights, or None.
        features: [N, F] dense or sparse features, or None.
        present: [N] mask of the nodes that exist so far, or None if all do. The others hold their
            numbers for later: they have no links, and are never drawn as negatives or offered.
        history: The timed rows that merge into exactly these edges. Only a temporal split gives one.
        repeats: Whether a linked pair may be a target again, and so may be offered.
    """

    space: LinkSpace
    edges: Tensor
    weights: Tensor | None = None
    features: Features | None = None
    present: Tensor | None = None
    history: History | None = None
    repeats: bool = False
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(
        cls,
        num_nodes: int,
        edges: Tensor,
        weights: Tensor | None = None,
        features: Features | None = None,
        left: int | None = None,
        directed: bool = False,
    ) -> Graph:
        """An undirected or `directed` graph, or a bipartite one with `left` sources. See `on`."""
        return cls.on(LinkSpace.of(num_nodes, left, directed), edges, weights, features)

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
    def num_edges(self) -> int:
        return self.edges.shape[1]

    @property
    def device(self) -> torch.device:
        return self.edges.device

    @property
    def shape(self) -> Shape:
        num_features = 0 if self.features is None else self.features.shape[1]
        return Shape(self.num_nodes, num_features, self.space.bipartite, self.space.directed)

    def __reduce__(self) -> tuple:
        """A copy leaves the caches behind."""
        return Graph, tuple(getattr(self, part.name) for part in fields(self) if part.init)

    def memo(self, key: Hashable, make: Callable[[], T]) -> T:
        """The result of `make()`, which is computed once for this graph and `key`.

        Threads that ask at the same moment may each compute it, and all get the first result.
        """
        if key not in self._memo:
            self._memo.setdefault(key, make())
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
            features=None if self.features is None else features_on(self.features, device),
            present=None if self.present is None else self.present.to(device),
            history=None if self.history is None else self.history.to(device),
        )

    def _linked(self, space: LinkSpace, edges: Tensor, weights: Tensor | None) -> Graph:
        linked = Graph.on(space, edges, weights)
        return replace(self, space=space, edges=linked.edges, weights=linked.weights)

    def with_edges(self, edges: Tensor, weights: Tensor | None = None) -> Graph:
        """The same nodes with any [2, R] other pairs as links, without history or repeats."""
        return replace(self._linked(self.space, edges, weights), history=None, repeats=False)

    def with_history(self, history: History) -> Graph:
        """The same nodes with the links of these rows. Only nodes that have a link are present."""
        linked = self._linked(self.space, history.pairs, history.weights)
        return replace(linked, history=history, present=nodes_in(linked.edges, self.num_nodes))

    def until(self, rows: int) -> Graph:
        """The graph as it stood after the first `rows` rows of its history."""
        if self.history is None:
            raise ValueError("The graph has no history: only split=temporal gives it one.")
        return self.with_history(self.history[:rows])

    def keep_edges(self, mask: Tensor) -> Graph:
        """The same nodes with the edges in an [E] mask. The others leave the history as well."""
        weights = None if self.weights is None else self.weights[mask]
        history = None if self.history is None else self.history[mask[self.edge_of_row]]
        return replace(self, edges=self.edges[:, mask], weights=weights, history=history)

    @cached_property
    def edge_of_row(self) -> Tensor:
        """[R] the place in `edges` of each row of the history."""
        assert self.history is not None
        keys = self.space.keys
        return torch.searchsorted(keys(self.edges), keys(self.history.pairs))

    def subgraph(self, mask: Tensor) -> Graph:
        """The graph on the nodes in an [N] mask, numbered from 0 in their present order."""
        inner = self.keep_edges(mask[self.edges].all(0))
        nodes = mask.nonzero().squeeze(1)
        return inner._renumbered(
            self.space.restricted_to(mask),
            new_numbers(mask),
            features=None if self.features is None else feature_rows(self.features, nodes),
            present=None if self.present is None else self.present[nodes],
        )

    def with_new_nodes(self, side: int, count: int, features: Features | None) -> Graph:
        """The graph with `count` unlinked nodes at the end of a side, and [N + count, F] features.

        The nodes of a later side move up.
        """
        first = self.space.sides[side].stop
        sizes = [len(nodes) for nodes in self.space.sides]
        sizes[side] += count
        numbers = torch.arange(self.num_nodes, device=self.device)
        numbers[first:] += count
        present = self.present
        if present is not None:
            present = torch.cat([present[:first], present.new_ones(count), present[first:]])
        return self._renumbered(self.space.resized(sizes), numbers, features, present)

    def _renumbered(
        self, space: LinkSpace, numbers: Tensor, features: Features | None, present: Tensor | None
    ) -> Graph:
        """The links with `numbers[u]` in place of node u. The linked nodes must keep their order."""
        history = None if self.history is None else self.history.renumbered(numbers)
        edges = numbers[self.edges]
        return Graph(space, edges, self.weights, features, present, history, self.repeats)

    @property
    def undirected(self) -> Graph:
        """The graph in which u → v and v → u are one link, with the sum of their weights."""
        if not self.space.directed:
            return self
        space = LinkSpace.of(self.num_nodes)
        return self.memo("undirected", lambda: self._linked(space, self.edges, self.weights))

    @property
    def reversed(self) -> Graph:
        """The graph with every link turned round. Without direction, that is the graph itself."""
        if not self.space.directed:
            return self
        return self.memo("reversed", self._turned_round)

    def _turned_round(self) -> Graph:
        turned = self._linked(self.space, self.edges.flip(0), self.weights)
        if self.history is None:
            return turned
        return replace(turned, history=replace(self.history, pairs=self.history.pairs.flip(0)))

    def matrix(
        self, *, loops: bool = False, weighted: bool = True, direction: Direction = "both"
    ) -> Csr:
        """The [N, N] adjacency matrix A, or with `loops` A + I. Each row's columns are sorted.

        Row u holds the nodes that u links to (`out`), those that link to u (`in`), or `both`.
        The three differ only on a directed graph.
        """
        if direction not in get_args(Direction):
            raise ValueError(f"Unknown direction '{direction}': use both, out or in.")
        if self.space.directed and direction == "both":
            return self.undirected.matrix(loops=loops, weighted=weighted)
        if weighted and self.weights is not None:
            weights = self.weights
        else:
            weights = torch.ones(self.num_edges, device=self.device)
        if not self.space.directed:
            return symmetric_matrix(self.edges, weights, self.num_nodes, loops)
        entries = self.edges if direction == "out" else self.edges.flip(0)
        return one_way_matrix(entries, weights, self.num_nodes, loops)

    @cached_property
    def adjacency(self) -> Csr:
        """A without weights and without direction."""
        if self.space.directed:
            return self.undirected.adjacency
        return self.matrix(weighted=False)

    @cached_property
    def out_adjacency(self) -> Csr:
        """Row u holds the nodes that u links to, without weights."""
        if self.space.directed:
            return self.matrix(weighted=False, direction="out")
        return self.adjacency

    @cached_property
    def in_adjacency(self) -> Csr:
        """Row v holds the nodes that link to v, without weights."""
        if self.space.directed:
            return self.matrix(weighted=False, direction="in")
        return self.adjacency

    @property
    def degrees(self) -> Tensor:
        """[N] int32 numbers of neighbours, whichever way they are linked."""
        return self.adjacency.pattern.sizes

    @property
    def out_degrees(self) -> Tensor:
        """[N] int32 numbers of links from each node."""
        return self.out_adjacency.pattern.sizes

    @property
    def in_degrees(self) -> Tensor:
        """[N] int32 numbers of links to each node."""
        return self.in_adjacency.pattern.sizes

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
        existing = replace(self, features=None, history=None).subgraph(self.present)
        return existing.space.non_edges(existing.edges).renumbered(self.present_nodes)

    @cached_property
    def arcs(self) -> KeySet:
        """The keys u * N + v of both directions of every edge."""
        if self.space.directed:
            return self.undirected.arcs
        pattern = self.adjacency.pattern
        return KeySet(pattern.row.long() * self.num_nodes + pattern.col, self.num_nodes**2)

    @cached_property
    def out_arcs(self) -> KeySet:
        """The keys u * N + v of the entries of `out_adjacency`."""
        if self.space.directed:
            return KeySet(self.space.keys(self.edges), self.num_nodes**2)
        return self.arcs

    def has_edges(self, pairs: Tensor) -> Tensor:
        """[2, P] pairs -> [P] booleans: whether each is linked."""
        return self.out_arcs.contains(pairs[0].long() * self.num_nodes + pairs[1])

    def mask_links(self, table: Tensor, nodes: Tensor, value: float) -> Tensor:
        """Write `value` in each cell of a [B, N] table that cannot be offered to the [B] `nodes`."""
        if not self.repeats:
            pattern = self.out_adjacency.pattern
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
            return normalized(self.features.to(self.device), norm)

        return self.memo(("inputs", norm), make)

    def is_input(self, x: Features) -> bool:
        """Whether `x` came from `inputs`, and so is the same at every step of training."""
        return any(x is self._memo.get(("inputs", norm)) for norm in NORMS)

    def tensors(self) -> Tensors:
        """The arrays that hold the graph's content, under the names that its files use."""
        found = {"edges": self.edges.int()}
        if self.weights is not None:
            found["weights"] = self.weights
        found |= feature_tensors(self.features)
        if self.present is not None:
            found["present"] = self.present
        if self.history is not None:
            found |= self.history.tensors()
        if self.repeats:
            found["repeats"] = torch.tensor([True])
        return found

    @classmethod
    def from_tensors(cls, found: Tensors, shape: Shape, left: int | None = None) -> Graph:
        """The graph whose `tensors()` these are."""
        return cls(
            LinkSpace.of(shape.num_nodes, left, shape.directed),
            edges=found["edges"].long(),
            weights=found.get("weights"),
            features=stored_features(found, shape),
            present=found.get("present"),
            history=History.from_tensors(found),
            repeats="repeats" in found,
        )

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the graph's content."""
        # Stored runs hold hashes of undirected graphs that were made without `Shape.directed`.
        shape = self.shape if self.space.directed else self.shape[:-1]
        return digest(shape, self.space.left, *self.tensors().values())
