"""A smaller dataset that keeps the local structure of a larger one."""

from dataclasses import replace
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from lp_bench.checks import count
from lp_bench.data.dataset import Dataset, Events, Official
from lp_bench.graph import Graph
from lp_bench.graph.walks import random_walks

_WALK_LENGTH = 7  # The mean length of a walk that returns to its start with probability 0.15.


def walk_sample(graph: Graph, size: int, seed: int) -> Tensor:
    """A mask of the first `size` nodes that random walks visit.

    Walks start from nodes that are already visited. When they find nothing, one new node is drawn.
    """
    generator = torch.Generator().manual_seed(seed)
    mask = torch.zeros(graph.num_nodes, dtype=torch.bool)
    visited, found, fresh = torch.empty(size, dtype=torch.int64), 0, torch.empty(0)
    shuffled = torch.randperm(graph.num_nodes, generator=generator)
    jumps = iter(shuffled[(graph.degrees[shuffled] == 0).argsort(stable=True)].tolist())
    while found < size:
        if not len(fresh):
            fresh, since = torch.tensor([next(node for node in jumps if not mask[node])]), found
        fresh = fresh[: size - found]
        visited[found : found + len(fresh)], mask[fresh] = fresh, True
        found += len(fresh)
        starts = visited[torch.randint(since, found, (found - since + 32,), generator=generator)]
        walked = random_walks(graph, starts, _WALK_LENGTH, generator).flatten()
        walked = walked[~mask[walked]]
        fresh = walked[np.sort(np.unique(walked.numpy(), return_index=True)[1])]
    return mask


def downsample(dataset: Dataset, size: int, seed: int = 0) -> Dataset:
    count("dataset.sample", size, 2, dataset.graph.num_nodes)
    return _restricted(
        dataset, walk_sample(dataset.graph, size, count("dataset.sample_seed", seed, 0)), seed
    )


def _restricted(dataset: Dataset, mask: Tensor, seed: int) -> Dataset:
    graph, number = dataset.graph.subgraph(mask), mask.cumsum(0) - 1
    changes: dict = {"graph": graph}
    if dataset.names is not None:
        changes["names"] = list(compress(dataset.names, mask.tolist()))
    if dataset.events is not None:
        edges, weights, times = dataset.events
        kept = mask[edges].all(0)
        weights = None if weights is None else weights[kept]
        changes["events"] = Events(number[edges[:, kept]], weights, times[kept])
    if fitted_on := dataset.fitted_on:
        changes["fitted_on"] = lambda inner: _restricted(
            fitted_on(mask & inner[number]), mask, seed
        )
    if official := dataset.official:
        # Few published negatives have both ends in the sample, so as many are drawn anew.
        rng, pairs = np.random.default_rng(seed), {}
        for stage in ("valid", "test"):
            kept = mask[official.pairs[stage]].all(0)
            pairs[stage] = number[official.pairs[stage][:, kept]]
            if f"{stage}_weights" in official.pairs:
                pairs[f"{stage}_weights"] = official.pairs[f"{stage}_weights"][kept]
            published = official.pairs[f"{stage}_negatives"]
            if published.dim() == 2:
                wanted = min(published.shape[1], graph.non_edges.size)
                negatives = graph.non_edges.sample_distinct(wanted, rng)
            else:
                sources = pairs[stage][0, :, None].expand(-1, published.shape[2])
                gaps = torch.from_numpy(rng.integers(1, graph.num_nodes, sources.shape))
                negatives = torch.stack([sources, (sources + gaps) % graph.num_nodes])
            pairs[f"{stage}_negatives"] = negatives
        changes["official"] = Official(official.train.subgraph(mask), pairs, official.metric)
    return replace(dataset, **changes)
