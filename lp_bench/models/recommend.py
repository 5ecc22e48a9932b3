"""Each node's best new links, a block of nodes at a time."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import torch
from torch import Tensor

from lp_bench.graph import Graph, PairSet
from lp_bench.graph.heuristics import WalkSums
from lp_bench.graph.indexing import top_k
from lp_bench.metrics.ranks import check_finite
from lp_bench.models.base import LinkPredictor

EXACT_PAIRS = 2**24  # The most pairs that are decoded one by one, unless `exact` is asked for.
SHORTLIST = 100  # Nodes that each cheap ranking adds to a shortlist.
_BLOCK_CELLS = 2**22


def _masked(banned: list[Graph], barred: Tensor | None, table: Tensor, nodes: Tensor) -> Tensor:
    for graph in banned:
        row, place = graph.adjacency.pattern.entries(nodes)
        table[row, graph.adjacency.pattern.col[place]] = -torch.inf
    if (left := banned[0].left) is not None:
        table[nodes < left, :left] = table[nodes >= left, left:] = -torch.inf
    if barred is not None:
        table.masked_fill_(barred, -torch.inf)
    return table.scatter_(1, nodes[:, None], -torch.inf)


class Recommender:
    """Ranks the nodes of `graph`, but never a node itself or its neighbours."""

    @torch.no_grad()
    def __init__(self, model: LinkPredictor, graph: Graph) -> None:
        self.model, self.graph = model, graph.to(model.device)
        self.encoding = model.encode(self.graph)

    @cached_property
    def scores_blocks(self) -> bool:
        return self.model.against_all(self.encoding, self.graph.edges.new_zeros(1)) is not None

    def needs_shortlist(self, nodes: int, candidates: int) -> bool:
        return not self.scores_blocks and nodes * candidates > EXACT_PAIRS

    @torch.no_grad()
    def top_k(
        self,
        nodes: Tensor,
        k: int,
        allowed: Tensor | None = None,
        known: Graph | None = None,
        exact: bool = False,
    ) -> tuple[Tensor, Tensor]:
        """[B] nodes -> [B, k] scores and targets, best first. Places left empty score -inf.

        Only nodes in the mask `allowed` are offered, and no edge of `known`.
        """
        size, device = self.graph.num_nodes, self.graph.device
        k, barred = min(k, size), None if allowed is None else (~allowed).to(device)
        banned = [self.graph] if known is None else [self.graph, known.to(device)]
        mask = partial(_masked, banned, barred)
        shortlist = not exact and self.needs_shortlist(
            len(nodes), size if allowed is None else int(allowed.sum())
        )
        scores = torch.empty(len(nodes), k, device=device)
        targets = torch.empty_like(scores, dtype=torch.int64)
        rows = max(_BLOCK_CELLS // size // 16, 1 + 3 * self.scores_blocks) * 16
        for start in range(0, len(nodes), rows):
            block = nodes[start : start + rows].to(device)
            table = self.model.against_all(self.encoding, block)
            if table is None:
                table = self._decoded(block, mask, max(SHORTLIST, 2 * k) if shortlist else None)
            else:
                table = mask(table, block)
            scores[start : start + rows], targets[start : start + rows] = top_k(table, k)
        check_finite(scores[scores != -torch.inf])
        return scores.cpu(), targets.cpu()

    def _decoded(self, nodes: Tensor, mask: Callable, shortlist: int | None) -> Tensor:
        size = self.graph.num_nodes
        table = mask(torch.zeros(len(nodes), size, device=nodes.device), nodes)
        if shortlist is None:
            row, target = (table == 0).nonzero().T
        else:
            target = torch.cat(
                [top_k(table + hint, min(shortlist, size))[1] for hint in self._hints(nodes)], 1
            )
            row, place = (table.gather(1, target) == 0).nonzero().T
            target = target[row, place]
            table.fill_(-torch.inf)
        pairs = PairSet(torch.stack([nodes[row], target]), size)
        return table.index_put_((row, target), self.model.score_set(self.encoding, pairs))

    @cached_property
    def _vectors(self) -> Tensor | None:
        if not self.model.has_embeddings:
            return None
        z = self.model.embeddings(self.graph)
        return torch.nn.functional.normalize(z - z.mean(0))

    def _hints(self, nodes: Tensor) -> Iterator[Tensor]:
        """Cheap [B, N] rankings: short walks with ties going to hubs, then similar vectors."""
        walks = self.graph.memo("hints", lambda: WalkSums(self.graph, [0, 1, 1], "ra"))
        yield (walks.columns(nodes).T + 1e-9 * walks.degrees).contiguous()
        if self._vectors is not None:
            yield self._vectors[nodes] @ self._vectors.T
        elif self.graph.features is not None:
            x = self.graph.inputs("l2")
            yield (x @ x[nodes].to_dense().T).T.contiguous()
