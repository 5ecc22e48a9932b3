"""The views of given pairs, for a classifier of the user's own."""

import math

import torch
from torch import Tensor

from lp_bench.graph import Graph
from lp_bench.graph.views import ViewContext
from lp_bench.models.view_model import ViewModel

_MOST_HIDDEN_SHARE = 0.1  # As in training.


def views_without_own_edges(model: ViewModel, context: ViewContext, pairs: Tensor) -> Tensor:
    """[2, P] pairs -> [P, V] views, each from a graph that lacks the pair's own edge.

    The pairs are dealt into as few folds as hide at most a tenth of the edges each. Unlinked
    pairs are dealt too, or the fuller graph behind their views would give their label away.
    """
    graph = context.graph
    keys, place_of_pair = graph.space.keys(pairs).unique(return_inverse=True)
    is_link = graph.has_edges(graph.space.pairs_of(keys))
    if not is_link.any():
        return model.view_table(context, pairs)
    fold_count = math.ceil(int(is_link.sum()) / max(_MOST_HIDDEN_SHARE * graph.num_edges, 1))
    order = torch.randperm(len(keys), generator=torch.Generator().manual_seed(0))
    fold_of_key = order.to(keys.device) % fold_count

    views = torch.empty(pairs.shape[1], len(model.views.column_names), device=pairs.device)
    for fold in range(fold_count):
        in_fold = fold_of_key[place_of_pair] == fold
        without = ViewContext(_without(graph, pairs[:, in_fold]), context.projected)
        views[in_fold] = model.view_table(without, pairs[:, in_fold])
    return views


def _without(graph: Graph, pairs: Tensor) -> Graph:
    return graph.keep_edges(~graph.with_edges(pairs).has_edges(graph.edges))
