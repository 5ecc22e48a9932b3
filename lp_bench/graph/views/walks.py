"""Views of the walks between two nodes: entries of the powers of Â = D^-½ A D^-½, with weights."""

from collections.abc import Callable

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lp_bench.checks import count
from lp_bench.graph.graph import Graph
from lp_bench.graph.kernels.indexing import spans
from lp_bench.graph.kernels.pairs import Pairs
from lp_bench.graph.propagation import operator
from lp_bench.graph.similarity.powers import by_source, one_hot, sweep_work
from lp_bench.graph.similarity.sparse_rows import heaviest, heaviest_of_product
from lp_bench.graph.views.context import ViewContext, per_graph
from lp_bench.graph.views.registry import Columns, Settings, view

SHORT_STEPS = 8
LONG_STEPS = 16
#: The most multiply-adds per step from all nodes at which walks of each length are still exact.
EXACT_WORK = {LONG_STEPS: 1e9, SHORT_STEPS: 1e10}
_SHORT_LENGTHS = range(2, SHORT_STEPS + 1)
_LONG_LENGTHS = (range(9, 13), range(13, 17))
_PAIRS_AT_ONCE = 2**16
_ENTRIES_AT_ONCE = 2**23

#: The [P] entries of Âᵏ, by k.
Walks = dict[int, Tensor]


def affordable_steps(graph: Graph) -> int:
    """The longest walks that can be counted exactly at a bounded cost, or 0 on a large graph."""
    work = sweep_work(graph)
    return max((steps for steps, most in EXACT_WORK.items() if work <= most), default=0)


def _with_affordable_steps(graph: Graph, settings: Settings) -> Settings:
    count("the view walks' kept", settings["kept"])
    if settings["exact_steps"] is None:
        return settings | {"exact_steps": affordable_steps(graph)}
    count("the view walks' exact_steps", settings["exact_steps"], 0, LONG_STEPS)
    return settings


def _describe_pruning(graph: Graph, settings: Settings) -> str | None:
    if settings["exact_steps"] >= SHORT_STEPS:
        return None
    return f"Walks were followed only through the {settings['kept']} likeliest nodes at each step."


@view("walks", adapt=_with_affordable_steps, approximation=_describe_pruning)
def walks(
    context: ViewContext, pairs: Pairs, *, exact_steps: int | None = None, kept: int = 32
) -> Columns:
    """log(1 + 10⁶ Âᵏ[u, v]) for k from 2 to 8 and for their sum, and the like for 9-12 and 13-16.

    Walks of up to `exact_steps` steps are exact, and unless it is set, the size of the training
    graph decides it. Below 8, walks from both ends meet in the middle, and each step goes on from
    the `kept` heaviest nodes only. Longer walks are then left to the view `low_rank`.
    """
    assert exact_steps is not None
    if exact_steps >= SHORT_STEPS:
        return _walk_columns(exact_walks(context.graph, pairs, exact_steps))
    return _walk_columns(heaviest_walks(context, pairs, kept))


def _walk_columns(found: Walks) -> Columns:
    columns = {str(k): (1e6 * found[k]).log1p() for k in _SHORT_LENGTHS}
    columns["2_to_8"] = (1e6 * _total(found, _SHORT_LENGTHS)).log1p()
    for lengths in _LONG_LENGTHS:
        if lengths[-1] in found:
            columns[f"{lengths[0]}_to_{lengths[-1]}"] = (1e8 * _total(found, lengths)).log1p()
    return columns


def _total(found: Walks, lengths: range) -> Tensor:
    return torch.stack([found[k] for k in lengths]).sum(0)


def shared_end_first(pairs: Pairs) -> tuple[Pairs, Tensor]:
    """The pairs with the end that occurs in more of them first, and [P] which were turned."""
    occurrences = pairs.index.flatten().bincount()
    turned = occurrences.take(pairs.v) >= occurrences.take(pairs.u)
    return Pairs(torch.where(turned, pairs.index.flip(0), pairs.index), pairs.num_nodes), turned


def exact_walks(graph: Graph, pairs: Pairs, steps: int) -> Walks:
    """Âᵏ for k from 2 to `steps`, by propagating dense columns from one end of each pair."""
    matrix = operator(graph, "symmetric", loops=False)
    lengths = range(2, steps + 1)
    table = matrix.values.new_empty(len(lengths), len(pairs))
    turned, _ = shared_end_first(pairs)
    for block, chosen, (rows, columns) in by_source(turned):
        walked = matrix @ one_hot(block, pairs.num_nodes).float()
        cells = rows * len(block) + columns
        found = []
        for _ in lengths:
            walked = matrix @ walked
            found.append(walked.take(cells))
        table[:, chosen] = torch.stack(found)
    return dict(zip(lengths, table, strict=True))


@per_graph
def _heaviest_edges(context: ViewContext, kept: int) -> csr_array:
    return heaviest(operator(context.graph, "symmetric", loops=False).to_scipy(), kept)


def heaviest_walks(context: ViewContext, pairs: Pairs, kept: int) -> Walks:
    """Lower bounds on Âᵏ for k from 2 to 8, at a cost of O(kept²) a node and O(kept) a pair."""
    edges = _heaviest_edges(context, kept)
    parts = [
        _meet_in_the_middle(
            ends.cpu().numpy(), edges, lambda rows: heaviest_of_product(rows, edges, kept)
        )
        for ends in pairs.index.split(_PAIRS_AT_ONCE, dim=1)
    ]
    return _as_walks(parts, pairs)


def _meet_in_the_middle(
    ends: np.ndarray, first_step: csr_array, step: Callable[[csr_array], csr_array]
) -> np.ndarray:
    """[2, P] pairs -> [7, P] inner products of rows after ⌈k/2⌉ steps from u and ⌊k/2⌋ from v."""
    nodes, places = np.unique(ends, return_inverse=True)
    rows = {1: first_step[nodes]}
    for steps in range(2, SHORT_STEPS // 2 + 1):
        rows[steps] = step(rows[steps - 1])
    from_u, from_v = ({steps: part[end] for steps, part in rows.items()} for end in places)
    products = (from_u[k - k // 2].multiply(from_v[k // 2]) for k in _SHORT_LENGTHS)
    return np.stack([product.sum(axis=1) for product in products])


def _as_walks(parts: list[np.ndarray], pairs: Pairs) -> Walks:
    table = torch.from_numpy(np.concatenate(parts, axis=1)).float().to(pairs.index.device)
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
    matrix = _host_matrix(context)
    root_strengths = operator(graph, "adjacency", loops=False).row_sums().sqrt().cpu().numpy()
    floors = floor * graph.degrees.cpu().numpy().astype(np.float32)

    def walk_between(ends: np.ndarray) -> np.ndarray:
        start_roots = root_strengths[np.unique(ends)]

        def step(rows: csr_array) -> csr_array:
            # The probability of a walk from u to w is Âᵏ[u, w] √(strength of w / strength of u).
            ratios = root_strengths[rows.indices] / np.repeat(start_roots, np.diff(rows.indptr))
            likely = rows.copy()
            likely.data[rows.data * ratios < floors[rows.indices]] = 0
            likely.eliminate_zeros()
            return likely @ matrix

        return _meet_in_the_middle(ends, matrix, step)

    costs = graph.degrees[pairs.index].sum(0) + 1 / floor
    parts = [
        walk_between(pairs.index[:, span].cpu().numpy()) for span in spans(costs, _ENTRIES_AT_ONCE)
    ]
    return _walk_columns(_as_walks(parts, pairs))


@per_graph
def _host_matrix(context: ViewContext) -> csr_array:
    return operator(context.graph, "symmetric", loops=False).to_scipy()
