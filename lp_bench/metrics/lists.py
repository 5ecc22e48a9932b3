"""Metrics of recommendation lists, averaged over the nodes that have a link to find."""

import re

import torch
from torch import Tensor


def is_list_metric(name: object) -> bool:
    """Whether `name` is recall@K, ndcg@K or precision@K, with K from 1 to 9,999, or top@N."""
    is_of_nodes = re.fullmatch(r"(recall|ndcg|precision)@[1-9]\d{0,3}", str(name))
    return bool(is_of_nodes) or is_top_metric(name)


def is_top_metric(name: object) -> bool:
    """Whether `name` is top@N, the share of hidden links among the best N pairs of the graph."""
    return bool(re.fullmatch(r"top@[1-9]\d{0,5}", str(name)))


def list_length(name: str) -> int:
    """The K of a list metric."""
    return int(name.partition("@")[2])


def list_metric(name: str, hits: Tensor, relevant: Tensor) -> float:
    """The mean of a list metric over B nodes.

    `hits` is [B, L] and marks the places of each node's list that hold one of its hidden links.
    `relevant` is [B] and counts those links. A list shorter than K misses at its empty places.
    """
    kind = name.partition("@")[0]
    length = list_length(name)
    hits = hits[:, :length].double()
    if kind == "recall":
        per_node = hits.sum(1) / relevant
    elif kind == "precision":
        per_node = hits.sum(1) / length
    else:
        per_node = _ndcg(hits, relevant, length)
    return float(per_node.mean())


def _ndcg(hits: Tensor, relevant: Tensor, length: int) -> Tensor:
    """[B] sums of 1 / log2(1 + place) over the hits, each divided by the best possible sum."""
    places = torch.arange(1, length + 1, dtype=torch.float64, device=hits.device)
    gains = 1 / (places + 1).log2()
    possible_hits = relevant.clamp(max=length)
    ideal = gains.cumsum(0)[possible_hits - 1]
    return hits @ gains[: hits.shape[1]] / ideal
