"""Each node's best new links, a block of nodes at a time."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial

import torch
from torch import Tensor
from tqdm import tqdm

from lp_bench.graph import Graph, PairSet
from lp_bench.graph.kernels.indexing import top_k
from lp_bench.graph.similarity.heuristics import WalkSums
from lp_bench.graph.similarity.powers import cosines
from lp_bench.metrics.ranks import check_finite
from lp_bench.models.base import LinkPredictor
from lp_bench.nn.decoders import inner_products

EXACT_PAIRS = 2**24  # The most pairs that are decoded one by one, unless `exact` is asked for.
SHORTLIST = 100  # Nodes that each cheap ranking adds to a shortlist.
_BLOCK_CELLS, _SHORTLISTED_PAIRS = 2**22, 2**19


def _masked(banned: list[Graph], barred: Tensor | None, table: Tensor, nodes: Tensor) -> Tensor:
    for graph in banned:
        graph.mask_links(table, nodes, -torch.inf)
    return table if barred is None else table.masked_fill_(barred, -torch.inf)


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
        rows = max(_BLOCK_CELLS // size // 16, 1 + 3 * self.scores_blocks) * 16
        width = min(max(SHORTLIST, 2 * k), size)
        scores = torch.empty(len(nodes), k, device=device)
        targets = torch.empty_like(scores, dtype=torch.int64)
        step = max(_SHORTLISTED_PAIRS // width, rows) if shortlist else rows
        for start in tqdm(
            range(0, len(nodes), step), "Ranking", delay=3, leave=False, disable=None
        ):
            block = nodes[start : start + step].to(device)
            if shortlist:
                listed = torch.cat(
                    [self._shortlist(part, mask, width) for part in block.split(rows)]
                )
                best, place = self._decoded(block, listed).topk(k)
                found = best, listed.gather(1, place).clamp_(min=0)
            elif (table := self.model.against_all(self.encoding, block)) is not None:
                found = top_k(mask(table, block), k)
            else:
                barrier = mask(torch.zeros(len(block), size, device=device), block)
                everyone = torch.where(barrier == 0, torch.arange(size, device=device), -1)
                found = top_k(self._decoded(block, everyone), k)
            scores[start : start + step], targets[start : start + step] = found
        check_finite(scores[scores != -torch.inf])
        return scores.cpu(), targets.cpu()

    def _decoded(self, nodes: Tensor, listed: Tensor) -> Tensor:
        """[B, S] targets, with -1 for none -> their scores."""
        row, place = (listed >= 0).nonzero().T
        pairs = PairSet(torch.stack([nodes[row], listed[row, place]]), self.graph.num_nodes)
        table = torch.full(listed.shape, -torch.inf, device=listed.device)
        return table.index_put_((row, place), self.model.score_set(self.encoding, pairs).float())

    def _shortlist(self, nodes: Tensor, mask: Callable, width: int) -> Tensor:
        tops = (top_k(mask(hint, nodes), width) for hint in self._hints(nodes))
        listed = torch.cat([torch.where(hint > -torch.inf, top, -1) for hint, top in tops], dim=1)
        listed = listed.sort(dim=1).values
        listed[:, 1:][listed[:, 1:] == listed[:, :-1]] = -1
        return listed

    @cached_property
    def _vectors(self) -> Tensor | None:
        if not self.model.has_embeddings:
            return None
        z = self.model.embeddings(self.graph)
        return torch.nn.functional.normalize(z - z.mean(0))

    def _hints(self, nodes: Tensor) -> Iterator[Tensor]:
        """Cheap [B, N] rankings: short walks with ties going to hubs, then similar vectors."""
        walks = self.graph.memo("hints", lambda: WalkSums(self.graph, [0, 1, 1], "ra"))
        yield walks.columns(nodes).add_(walks.degrees[:, None], alpha=1e-9).T
        if self._vectors is not None:
            yield inner_products(self._vectors, nodes)
        elif self.graph.features is not None:
            yield cosines(self.graph, nodes).T
