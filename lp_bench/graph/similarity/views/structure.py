"""What the edges alone say about a pair."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse.csgraph import connected_components
from torch import Tensor

from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity.overlap import common_neighbours
from lp_bench.graph.similarity.powers import SPARSE_CELLS, by_source, one_hot, pruned, sweep_work
from lp_bench.graph.walks import step

View = tuple[str, Tensor]
_WEDGES = 16  # Sampled per node for its clustering coefficient.
_LONGEST = 16
_PRUNED_STEPS, _PRUNED_MASS = 4, 2e-3


def walk_length(graph: Graph) -> int:
    """The longest walks that can be counted exactly at a bounded cost, or 0 on a large graph."""
    work = sweep_work(graph)
    return _LONGEST if work <= 1e9 else _LONGEST // 2 if work <= 1e10 else 0


class StructureViews:
    def __init__(self, graph: Graph, length: int) -> None:
        self.graph, self.length = graph, length
        adjacency, device = graph.adjacency, graph.device
        self.degrees = degrees = graph.degrees.float()
        self.inverse = 1 / degrees.clamp(min=1)
        around = adjacency @ torch.stack([degrees, self.inverse], dim=1)
        labels = connected_components(adjacency.to_scipy(), connection="strong")[1]
        self.component = torch.from_numpy(labels).long().to(device)
        self.strength = operator(graph, "gin", loops=False).row_sums()
        mean_weight = self.strength.sum() / max(adjacency.nnz, 1)
        self.nodes = [
            ("degrees", degrees.log1p()),
            ("degrees", (around[:, 0] * self.inverse).log1p()),
            ("degrees", around[:, 1].log1p()),
            ("degrees", (self.strength / mean_weight.clamp(min=1e-30)).log1p()),
            ("clustering", self._clustering()),
            ("components", self.component.bincount()[self.component].float().log()),
        ]
        scatter = torch.arange(graph.num_nodes, device=device) * 2654435761 % 2**32 / 2**32
        self.order = (
            degrees.double() * 2**7 + self.nodes[1][1].double() * 2**2 + scatter.double() * 2**-20
        )

    def oriented(self, pairs: Pairs) -> Pairs:
        turned = self.order[pairs.u] > self.order[pairs.v]
        return Pairs(torch.where(turned, pairs.index.flip(0), pairs.index), pairs.num_nodes)

    def _clustering(self) -> Tensor:
        linked = self.degrees.nonzero().squeeze(1)
        ends = step(self.graph, linked.expand(2, _WEDGES, -1), torch.Generator().manual_seed(0))
        closed = self.graph.has_edges(ends.flatten(1)).view_as(ends[0]).sum(0)
        shares = closed / (ends[0] != ends[1]).sum(0).clamp(min=1)
        return torch.zeros_like(self.degrees).index_put_((linked,), shares.float())

    def __call__(self, pairs: Pairs) -> Iterator[View]:
        for group, values in self.nodes:
            yield group, values[pairs.u]
            yield group, values[pairs.v]
        yield "components", (self.component[pairs.u] == self.component[pairs.v]).float()
        weights = torch.stack([self.inverse**0, self.inverse], dim=1)
        common, allocated = (common_neighbours(self.graph, pairs.index) @ weights).T
        joint = self.degrees[pairs.index].sum(0) - common
        yield "common_neighbours", common.log1p()
        yield "common_neighbours", (100 * allocated).log1p()
        yield "common_neighbours", (common / joint.clamp(min=1)).sqrt()
        walks = self._exact_walks(pairs) if self.length else self._pruned_walks(pairs)
        for values in (*walks[:7], walks[:7].sum(0)):
            yield "walks", (1e6 * values).log1p()
        for longer in walks[7:].split(4) if len(walks) > 7 else ():
            yield "walks", (1e8 * longer.sum(0)).log1p()

    def _exact_walks(self, pairs: Pairs) -> Tensor:
        """[length - 1, P] entries of (D^-½ A D^-½)ᵏ for k from 2."""
        matrix = operator(self.graph, "gcn", loops=False)
        walks = torch.empty(self.length - 1, len(pairs), device=self.graph.device)
        # Few nodes are the higher-degree end of most pairs, so walks from those are shared most.
        for block, chosen, cells in by_source(Pairs(pairs.index.flip(0), pairs.num_nodes)):
            columns = matrix @ one_hot(block, pairs.num_nodes)
            places, found = cells[0] * len(block) + cells[1], []
            for _ in range(len(walks)):
                columns = matrix @ columns
                found.append(columns.take(places))
            walks[:, chosen] = torch.stack(found)
        return walks

    def _pruned_walks(self, pairs: Pairs) -> Tensor:
        """The same for k up to 8, from sparse rows that meet in the middle and drop small masses."""
        walk = self.graph.memo("walk rows", operator(self.graph, "sage", loops=False).to_scipy)
        floors = _PRUNED_MASS * self.degrees.cpu().numpy()
        strength = self.strength.clamp(min=1e-30).cpu().numpy()

        def rows(nodes: np.ndarray) -> list:
            distinct, place = np.unique(nodes, return_inverse=True)
            found = [walk[distinct]]
            while len(found) < _PRUNED_STEPS:
                found.append(pruned(found[-1], floors) @ walk)
            return [mass[place] for mass in found]

        parts = []
        for span in spans(self.degrees[pairs.index].sum(0) + 1 / _PRUNED_MASS, SPARSE_CELLS):
            u, v = pairs.index[:, span].cpu().numpy()
            near, far = rows(u), rows(v)
            steps = range(2, 2 * _PRUNED_STEPS + 1)
            sums = [near[(k - 1) // 2].multiply(far[k // 2 - 1]) @ (1 / strength) for k in steps]
            parts.append(np.stack(sums) * np.sqrt(strength[u]) * np.sqrt(strength[v]))
        return torch.from_numpy(np.concatenate(parts, axis=1)).float().to(self.graph.device)
