"""The size of a graph, and masks of its nodes."""

from typing import NamedTuple

import torch
from torch import Tensor


class Shape(NamedTuple):
    """What a model must know about a graph to size its weights."""

    num_nodes: int
    num_features: int  # 0 without features
    bipartite: bool = False
    directed: bool = False

    @property
    def width(self) -> int:
        """The input width: one-hot features stand in for missing ones."""
        return self.num_features or self.num_nodes


def new_numbers(mask: Tensor) -> Tensor:
    """[N] mask -> [N] the number that each of its nodes has once the others are removed."""
    return mask.cumsum(0) - 1


def nodes_in(pairs: Tensor, num_nodes: int) -> Tensor:
    """[2, P] pairs -> the [N] mask of their nodes."""
    mask = torch.zeros(num_nodes, dtype=torch.bool, device=pairs.device)
    mask[pairs.flatten()] = True
    return mask
