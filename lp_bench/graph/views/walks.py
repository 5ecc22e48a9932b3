"""Views of the walks between two nodes: entries of the powers of Â = D^-½ A D^-½, with weights."""

from collections.abc import Callable

import torch
from torch import Tensor

from lp_bench.checks import count
from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.chunks import items_at_once
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.kernels.sparse import Csr
from lp_bench.graph.kernels.sparse_algebra import product, row_dots, sorted_rows
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity.powers import by_source, one_hot, sparse_cells, sweep_work
from lp_bench.graph.similarity.sparse_rows import ENTRY_BYTES, heaviest, heaviest_of_product
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import Columns, Settings, view

SHORT_STEPS = 8
LONG_STEPS = 16
#: The most multiply-adds per step from all nodes at which walks of each length are still exact.
EXACT_WORK = {LONG_STEPS: 1e9, SHORT_STEPS: 1e10}
_SHORT_LENGTHS = range(2, SHORT_STEPS + 1)
_LONG_LENGTHS = (range(9, 13), range(13, 17))
_FEWEST_KEPT = 16
_MOST_KEPT = 32
_MANY_NODES_SHARE = 0.25
_PAIRS_AT_ONCE = 2**14

#: The [P] entries of Âᵏ, by k.
Walks = dict[int, Tensor]
#: Some nodes' sparse rows of Âᵏ, by k.
Rows = dict[int, Csr]


def affordable_steps(graph: Graph) -> int:
    """The longest walks that can be counted exactly at a bounded cost, or 0 on a large graph."""
    work = sweep_work(graph)
    return max((steps for steps, most in EXACT_WORK.items() if work <= most), default=0)


def _with_affordable_settings(graph: Graph, settings: Settings) -> Settings:
    settings = dict(settings)
    if settings["exact_steps"] is None:
        settings["exact_steps"] = affordable_steps(graph)
    if settings["kept"] is None:
        mean_degree = graph.adjacency.nnz / graph.num_nodes
        settings["kept"] = min(max(round(2 * mean_degree), _FEWEST_KEPT), _MOST_KEPT)
    count("the view walks' kept", settings["kept"])
    count("the view walks' exact_steps", settings["exact_steps"], 0, LONG_STEPS)
    return settings


def _describe_pruning(graph: Graph, settings: Settings) -> str | None:
    if settings["exact_steps"] >= SHORT_STEPS:
        return None
    return f"Walks were followed only through the {settings['kept']} likeliest nodes at each step."


@view("walks", adapt=_with_affordable_settings, approximation=_describe_pruning)
def walks(
    context: ViewContext, pairs: Pairs, *, exact_steps: int | None = None, kept: int | None = None
) -> Columns:
    """log(1 + 10⁶ Âᵏ[u, v]) for k from 2 to 8 and for their sum, and the like for 9-12 and 13-16.

    Walks of up to `exact_steps` steps are exact, and unless it is set, the size of the training
    graph decides it. Below 8, walks from both ends meet in the middle, and each step goes on from
    the `kept` heaviest nodes only: by default twice the mean degree, from 16 to 32. Longer walks
    are then left to the view `low_rank`.
    """
    if exact_steps is not None and exact_steps >= SHORT_STEPS:
        return _walk_columns(exact_walks(context.graph, pairs, exact_steps))
    return _walk_columns(heaviest_walks(context, pairs, kept or _MOST_KEPT))


def _walk_columns(found: Walks) -> Columns:
    columns = {str(k): (1e6 * found[k]).log1p() for k in _SHORT_LENGTHS}
    columns["2_to_8"] = (1e6 * _total(found, _SHORT_LENGTHS)).log1p()
    for lengths in _LONG_LENGTHS:
        if lengths[-1] in found:
            columns[f"{lengths[0]}_to_{lengths[-1]}"] = (1e8 * _total(found, lengths)).log1p()
    return columns


def _total(found: Walks, lengths: range) -> Tensor:
    return torch.stack([found[k] for k in lengths]).sum(0)


def _shared_end_first(pairs: Pairs) -> Pairs:
    """The pairs with the end that occurs in more of them first, so that few walks serve all."""
    occurrences = pairs.index.flatten().bincount()
    turned = occurrences.take(pairs.v) >= occurrences.take(pairs.u)
    return Pairs(torch.where(turned, pairs.index.flip(0), pairs.index), pairs.num_nodes)


def exact_walks(graph: Graph, pairs: Pairs, steps: int) -> Walks:
    """Âᵏ for k from 2 to `steps`, by propagating dense columns from one end of each pair."""
    matrix = operator(graph, "symmetric", loops=False)
    lengths = range(2, steps + 1)
    table = matrix.values.new_empty(len(lengths), len(pairs))
    for block, chosen, (rows, columns) in by_source(_shared_end_first(pairs)):
        walked = matrix @ one_hot(block, pairs.num_nodes).float()
        cells = rows * len(block) + columns
        found = []
        for _ in lengths:
            walked = matrix @ walked
            found.append(walked.take(cells))
        table[:, chosen] = torch.stack(found)
    return dict(zip(lengths, table, strict=True))


@per_graph
def _heaviest_edges(context: ViewContext, kept: int) -> Csr:
    return heaviest(operator(context.graph, "symmetric", loops=False), kept)


def heaviest_walks(context: ViewContext, pairs: Pairs, kept: int) -> Walks:
    """Lower bounds on Âᵏ for k from 2 to 8, at a cost of O(kept²) a node and O(kept) a pair."""
    nodes, places = pairs.index.unique(return_inverse=True)
    if len(nodes) > _MANY_NODES_SHARE * pairs.num_nodes:  # Later calls will need them again.
        return _as_walks(_meet_in_the_middle(_heaviest_rows_of_all(context, kept), pairs.index))
    return _as_walks(_meet_in_the_middle(_heaviest_rows(context, nodes, kept), places))


def _heaviest_rows(context: ViewContext, nodes: Tensor, kept: int) -> Rows:
    edges = _heaviest_edges(context, kept)
    return _walk_rows(edges[nodes], lambda rows: heaviest_of_product(rows, edges, kept))


@per_graph
def _heaviest_rows_of_all(context: ViewContext, kept: int) -> Rows:
    graph = context.graph
    return _heaviest_rows(context, torch.arange(graph.num_nodes, device=graph.device), kept)


def _walk_rows(first: Csr, step: Callable[[Csr], Csr]) -> Rows:
    rows = {1: first}
    for steps in range(2, SHORT_STEPS // 2 + 1):
        rows[steps] = step(rows[steps - 1])
    # Sorted rows multiply faster. Sorting them sooner would change how the next step breaks ties.
    return {steps: sorted_rows(part) for steps, part in rows.items()}


def _meet_in_the_middle(rows: Rows, places: Tensor) -> Tensor:
    """[2, P] places in `rows` -> [7, P] products of ⌈k/2⌉ steps from u with ⌊k/2⌋ steps from v."""
    size = items_at_once(places.device, _PAIRS_AT_ONCE, 2 * _MOST_KEPT * ENTRY_BYTES)
    table = rows[1].values.new_empty(len(_SHORT_LENGTHS), places.shape[1])
    for part, (u, v) in zip(table.split(size, dim=1), places.split(size, dim=1), strict=True):
        for found, k in zip(part, _SHORT_LENGTHS, strict=True):
            found.copy_(row_dots(rows[k - k // 2], u, rows[k // 2], v))
    return table


def _as_walks(table: Tensor) -> Walks:
    return dict(zip(_SHORT_LENGTHS, table, strict=True))


def _describe_threshold(graph: Graph, settings: Settings) -> str:
    return (
        f"Walks were dropped where their probability fell below {settings['floor']} per edge, "
        "which loses most of them on a dense graph: train again to avoid that."
    )


@view("walks", approximation=_describe_threshold)
def thresholded_walks(context: ViewContext, pairs: Pairs, *, floor: float = 2e-3) -> Columns:
    """The columns of `walks`, where a walk stops at w if its probability is below `floor` x d_w.

    Models that version 0.1.0 trained on large graphs use it. Prefer `walks`.
    """
    graph = context.graph
    matrix = operator(graph, "symmetric", loops=False)
    root_strengths = operator(graph, "adjacency", loops=False).row_sums().sqrt()
    floors = floor * graph.degrees.float()

    def walk_between(ends: Tensor) -> Tensor:
        nodes, places = ends.unique(return_inverse=True)
        start_roots = root_strengths[nodes]

        def step(rows: Csr) -> Csr:
            # The probability of a walk from u to w is Âᵏ[u, w] √(strength of w / strength of u).
            ratios = root_strengths[rows.pattern.col] / start_roots[rows.pattern.row]
            return product(rows.only(rows.values * ratios >= floors[rows.pattern.col]), matrix)

        return _meet_in_the_middle(_walk_rows(matrix[nodes], step), places)

    costs = graph.degrees[pairs.index].sum(0) + 1 / floor
    parts = [
        walk_between(pairs.index[:, span]) for span in spans(costs, sparse_cells(graph.device))
    ]
    return _walk_columns(_as_walks(torch.cat(parts, dim=1)))
