"""The loss of a graph autoencoder, which scores every possible link with dense products."""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from lp_bench.errors import require
from lp_bench.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.sparse import at_least_single
from lp_bench.nn.fast_paths import dense_product
from lp_bench.nn.gradients import with_gradients

MOST_PAIRS = 2**32
_CELLS_ON_CPU = 2**20  # In a block of logits.
_FEWEST_SOURCES = 128  # In a block. With fewer, the products slow down.


def check_pair_count(graph: Graph) -> None:
    """Refuse a graph on which one step would take minutes."""
    require(
        graph.space.size <= MOST_PAIRS,
        f"model.loss=all_pairs would score {graph.space.size:,} pairs in every step, and the limit "
        f"is {MOST_PAIRS:,}: use model.loss=bce with a higher model.negatives_per_positive.",
    )


def all_pairs_loss(
    sources: Tensor, targets: Tensor, graph: Graph, positive_weight: float, observed_share: float
) -> Tensor:
    """The mean binary cross-entropy over all possible links, where u → v has the logit <s_u, t_v>.

    s and t are the rows of the [N, D] `sources` and `targets`. An edge counts `positive_weight`
    times. A pair is taken to be an edge with the probability c σ(logit), where c is the
    `observed_share` of the true links. Below 1, it bounds the cost of a high logit for a non-edge,
    which may be a link that is still missing. With both at 1, this is the graph autoencoder of
    Kipf and Welling (2016) as HeaRT runs it.

    It is differentiated a block of sources at a time, so no [N, N] matrix is ever held.
    """
    if graph.present is not None:
        sources = sources[graph.present]
        targets = targets[graph.present]
        graph = graph.memo("present links", lambda: _present_part(graph))
    sources = at_least_single(sources)
    targets = at_least_single(targets)
    source_grad = torch.zeros_like(sources)
    target_grad = torch.zeros_like(targets)
    total = sources.new_zeros(())
    for columns, rows, edges in graph.memo("blocks of pairs", lambda: _blocks(graph)):
        block_sources = sources[columns].detach().requires_grad_()
        block_targets = targets[rows].detach().requires_grad_()
        logits = dense_product(block_targets, block_sources.T)  # [targets, sources]
        table = at_least_single(logits.detach())
        _mask_impossible(table, graph, columns)
        value, slopes = _cross_entropy(table, edges, positive_weight, observed_share)
        grads = torch.autograd.grad(logits, [block_sources, block_targets], slopes)
        source_grad[columns] += grads[0]
        target_grad[rows] += grads[1]
        total += value
    return with_gradients(total, [sources, targets], [source_grad, target_grad]) / graph.space.size


def _present_part(graph: Graph) -> Graph:
    assert graph.present is not None
    return replace(graph, features=None, history=None).subgraph(graph.present)


def _blocks(graph: Graph) -> list[tuple[slice, slice, Tensor]]:
    """Tables that cover all possible links: their sources, their targets and their edges' cells.

    A table has a row for each target and a column for each source. Cells are counted row by row.
    """
    space = graph.space
    cells = items_at_once(graph.device, _CELLS_ON_CPU, bytes_each=32)
    width = _FEWEST_SOURCES * math.ceil(cells / len(space.targets) / _FEWEST_SOURCES)
    starts = space.sources[::width]
    edge_starts = torch.searchsorted(graph.edges[0].contiguous(), graph.edges.new_tensor(starts))
    edges_by_block = graph.edges.tensor_split(edge_starts[1:].tolist(), dim=1)
    blocks = []
    for start, (u, v) in zip(starts, edges_by_block, strict=True):
        stop = min(start + width, space.sources.stop)
        # Without direction, a link has its lower node first, so earlier nodes are no targets.
        first_target = space.targets.start if space.directed else max(start, space.targets.start)
        edge_cells = (v - first_target) * (stop - start) + (u - start)
        blocks.append((slice(start, stop), slice(first_target, space.targets.stop), edge_cells))
    return blocks


def _mask_impossible(table: Tensor, graph: Graph, sources: slice) -> None:
    """Give a node's pair with itself, and a link's second cell, a logit that costs nothing."""
    if graph.space.bipartite:
        return
    if graph.space.directed:
        table[sources].fill_diagonal_(-math.inf)
        return
    among_sources = table[: table.shape[1]]
    target_is_not_later = torch.ones_like(among_sources, dtype=torch.bool).triu_()
    among_sources.masked_fill_(target_is_not_later, -math.inf)


def _cross_entropy(
    table: Tensor, edges: Tensor, positive_weight: float, observed_share: float
) -> tuple[Tensor, Tensor]:
    """The summed loss of a table of logits whose cells `edges` are links, and its gradient.

    With the logit x, an edge costs -w log(c σ(x)) = w (softplus(-x) - log c), and a non-edge costs
    -log(1 - c σ(x)) = softplus(x) - softplus(x + log(1 - c)).
    """
    edge_logits = table.take(edges)
    table.view(-1).index_fill_(0, edges, -math.inf)
    edge_costs = softplus(-edge_logits) - math.log(observed_share)
    value = positive_weight * edge_costs.sum() + softplus(table).sum()
    slopes = table.sigmoid()
    if observed_share < 1:
        table += math.log(1 - observed_share)
        value -= softplus(table).sum()
        slopes -= table.sigmoid_()
    slopes.view(-1).index_copy_(0, edges, -positive_weight * torch.sigmoid(-edge_logits))
    return value, slopes
