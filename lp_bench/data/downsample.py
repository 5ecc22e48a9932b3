"""A smaller dataset that keeps the local structure of a larger one."""

from dataclasses import replace
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import count
from lp_bench.data.dataset import Dataset, Events, Official
from lp_bench.graph import Graph
from lp_bench.graph.nodes import new_numbers
from lp_bench.graph.walks import random_walks
from lp_bench.storage.tensors import Tensors

_WALK_LENGTH = 7  # The mean length of a walk that returns to its start with probability 0.15.
_EXTRA_WALKS = 32  # Beside one for each visited node, so that a small region is well explored.


def downsample(dataset: Dataset, size: int, seed: int = 0) -> Dataset:
    """The dataset on `size` of its nodes, which are found by random walks."""
    count("dataset.sample", size, 2, dataset.graph.num_nodes)
    count("dataset.sample_seed", seed, 0)
    return restricted(dataset, walk_sample(dataset.graph, size, seed), seed)


def walk_sample(graph: Graph, size: int, seed: int) -> Tensor:
    """An [N] mask of the first `size` nodes that random walks visit.

    Walks start from the visited nodes of the present region. When they find nothing new, a random
    node starts the next region. Isolated nodes come last.
    """
    generator = torch.Generator().manual_seed(seed)
    shuffled = torch.randperm(graph.num_nodes, generator=generator)
    isolated = graph.degrees[shuffled] == 0
    region_starts = iter(shuffled[isolated.argsort(stable=True)].tolist())

    mask = torch.zeros(graph.num_nodes, dtype=torch.bool)
    visited = torch.empty(size, dtype=torch.int64)  # Its first `found` places are filled.
    found = 0
    region = 0  # The place in `visited` where the present region begins.
    fresh = visited[:0]
    while found < size:
        if not len(fresh):
            fresh = torch.tensor([next(node for node in region_starts if not mask[node])])
            region = found
        fresh = fresh[: size - found]
        visited[found : found + len(fresh)] = fresh
        mask[fresh] = True
        found += len(fresh)
        num_walks = found - region + _EXTRA_WALKS
        starts = visited[torch.randint(region, found, (num_walks,), generator=generator)]
        walked = random_walks(graph, starts, _WALK_LENGTH, generator).flatten()
        fresh = _without_repeats(walked[~mask[walked]])
    return mask


def _without_repeats(nodes: Tensor) -> Tensor:
    """Each of `nodes` once, in the order in which they first occur."""
    _, first_places = np.unique(nodes.numpy(), return_index=True)
    return nodes[np.sort(first_places)]


def restricted(dataset: Dataset, mask: Tensor, seed: int = 0) -> Dataset:
    """Every part of the dataset, cut down to the nodes in an [N] mask."""
    graph = dataset.graph.subgraph(mask)
    sample = replace(dataset, graph=graph, with_files=None)
    if dataset.names is not None:
        sample = replace(sample, names=list(compress(dataset.names, mask.tolist())))
    if dataset.events is not None:
        sample = replace(sample, events=_restricted_events(dataset.events, mask))
    if dataset.official is not None:
        sample = replace(sample, official=_restricted_official(dataset.official, mask, graph, seed))
    if (fit_whole := dataset.fitted_on) is not None:

        def fitted_on(sample_mask: Tensor) -> Dataset:
            whole_mask = mask & sample_mask[new_numbers(mask)]
            return restricted(fit_whole(whole_mask), mask, seed)

        sample = replace(sample, fitted_on=fitted_on)
    return sample


def _restricted_events(events: Events, mask: Tensor) -> Events:
    kept = mask[events.edges].all(0)
    weights = None if events.weights is None else events.weights[kept]
    return Events(new_numbers(mask)[events.edges[:, kept]], weights, events.times[kept])


def _restricted_official(official: Official, mask: Tensor, sample: Graph, seed: int) -> Official:
    rng = np.random.default_rng(seed)
    published = official.pairs
    pairs: Tensors = {}
    for stage in ("valid", "test"):
        if stage not in published:
            continue
        kept = mask[published[stage]].all(0)
        pairs[stage] = new_numbers(mask)[published[stage][:, kept]]
        if f"{stage}_weights" in published:
            pairs[f"{stage}_weights"] = published[f"{stage}_weights"][kept]
        if f"{stage}_negatives" in published:
            pairs[f"{stage}_negatives"] = _negatives_like(
                published[f"{stage}_negatives"], pairs[stage], sample, rng
            )
    return Official(official.train.subgraph(mask), pairs, official.metric)


def _negatives_like(
    published: Tensor, positives: Tensor, sample: Graph, rng: np.random.Generator
) -> Tensor:
    """Few published negatives have both ends in the sample, so as many are drawn anew."""
    if published.dim() == 2:
        wanted = min(published.shape[1], sample.non_edges.size)
        return sample.non_edges.sample_distinct(wanted, rng)
    # Each positive has negatives of its own, which pair its source with any other node.
    sources = positives[0, :, None].expand(-1, published.shape[2])
    gaps = torch.from_numpy(rng.integers(1, sample.num_nodes, sources.shape))
    return torch.stack([sources, (sources + gaps) % sample.num_nodes])
