"""Labelled pairs as a recommender meets them: mostly from shortlists, and a few from elsewhere."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from lp_bench.graph.kernels.fast_paths import KeySet
from lp_bench.graph.kernels.indexing import ascending
from lp_bench.graph.retrieval import Offer, Retriever, listed_pairs
from lp_bench.sampling.examples import Fold

_LISTED_NEGATIVES_PER_LINK = 12
_OTHER_NEGATIVES_PER_LINK = 2
_IDLE_SOURCES_PER_SEEKER = 0.5


class LabelledPairs(NamedTuple):
    """[2, P] pairs, with the [P] `labels` and `offsets` that `Examples` describes."""

    pairs: Tensor
    labels: Tensor
    offsets: Tensor


def shortlisted_pairs(fold: Fold, retriever: Retriever, most_links: int) -> LabelledPairs:
    """The hidden links of random sources, about `most_links` of them, and those sources' negatives.

    Negatives come from the shortlists, where a list is decided, and from among all other targets,
    so that the model learns to score any pair.
    """
    sources, stands_for = _sample_sources(fold, most_links)
    listed = retriever.shortlists(sources, Offer.of(fold.graph))
    shortlists = _Shortlists(sources, listed, fold.graph.num_nodes)

    rows, entries = fold.hidden.out_adjacency.pattern.entries(sources)
    links = torch.stack([sources[rows], fold.hidden.out_adjacency.pattern.col[entries].long()])
    link_count = max(links.shape[1], 1)

    candidates = listed_pairs(sources, listed)
    near_count = min(_LISTED_NEGATIVES_PER_LINK * link_count, candidates.shape[1])
    near = candidates[:, torch.randperm(candidates.shape[1], device=links.device)[:near_count]]
    near_offset = math.log(max(candidates.shape[1], 1) / max(near_count, 1))

    targets = Offer.of(fold.graph).targets(side=0)
    far_count = _OTHER_NEGATIVES_PER_LINK * link_count
    far = torch.stack([_draw(sources, far_count), _draw(targets, far_count)])
    far = far[:, ~shortlists.contain(far) & (far[0] != far[1])]
    far_offset = math.log(len(sources) * len(targets) / far_count)

    negatives = torch.cat([near, far], dim=1)
    pairs = torch.cat([links, negatives[:, ~fold.no_negatives.has_edges(negatives)]], dim=1)
    labels = torch.zeros(pairs.shape[1], device=pairs.device)
    labels[: links.shape[1]] = 1
    offsets = torch.where(shortlists.contain(pairs), near_offset, far_offset)
    return LabelledPairs(pairs, labels, offsets + stands_for[pairs[0]].log())


def _sample_sources(fold: Fold, most_links: int) -> tuple[Tensor, Tensor]:
    """Random sources, and for each of the N nodes how many sources like it it stands for.

    Sources without a hidden link give negatives only, so fewer of them are drawn.
    """
    nodes = fold.graph.present_nodes
    nodes = nodes[nodes < fold.graph.space.sources.stop]
    nodes = nodes[torch.randperm(len(nodes), device=nodes.device)]
    link_counts = fold.hidden.out_degrees[nodes]
    links_before = link_counts.cumsum(0) - link_counts
    nodes = nodes[links_before < most_links]

    seeks = fold.hidden.out_degrees[nodes] > 0
    seekers = nodes[seeks]
    idle = nodes[~seeks]
    drawn = idle[: math.ceil(_IDLE_SOURCES_PER_SEEKER * len(seekers))]
    stands_for = torch.ones(fold.graph.num_nodes, device=nodes.device)
    stands_for[drawn] = len(idle) / max(len(drawn), 1)
    return torch.cat([seekers, drawn]), stands_for


def _draw(nodes: Tensor, count: int) -> Tensor:
    return nodes[torch.randint(len(nodes), (count,), device=nodes.device)]


class _Shortlists:
    """Says which pairs have their second node on the shortlist of their first."""

    def __init__(self, sources: Tensor, listed: Tensor, num_nodes: int) -> None:
        self.num_nodes = num_nodes
        self.keys = KeySet(ascending(self._keys(listed_pairs(sources, listed))), num_nodes**2)

    def _keys(self, pairs: Tensor) -> Tensor:
        return pairs[0] * self.num_nodes + pairs[1]

    def contain(self, pairs: Tensor) -> Tensor:
        return self.keys.contains(self._keys(pairs))
