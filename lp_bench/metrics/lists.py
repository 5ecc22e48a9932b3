"""Recall@K and NDCG@K of recommendation lists, averaged over the nodes that have a link to find."""

import re

import torch
from torch import Tensor


def is_list_metric(name: object) -> bool:
    return bool(re.fullmatch(r"(recall|ndcg)@[1-9]\d{0,3}", str(name)))


def list_length(name: str) -> int:
    return int(name.partition("@")[2])


def list_metric(name: str, hits: Tensor, relevant: Tensor) -> float:
    """`hits` [B, K] marks the right places of each list, and `relevant` [B] counts the links."""
    hits = hits[:, : list_length(name)].double()
    if name.startswith("recall"):
        return float((hits.sum(1) / relevant).mean())
    gains = 1 / torch.arange(2, hits.shape[1] + 2, dtype=torch.float64).log2()
    return float((hits @ gains / gains.cumsum(0)[relevant.clamp(max=len(gains)) - 1]).mean())
