"""The readout of DGCNN, which scores whole graphs (Zhang, Cui, Neumann and Chen, 2018)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, pad

from lp_bench.graph.kernels.indexing import offsets
from lp_bench.nn.layers import Linear, mlp

_NODE_CHANNELS = 16
_WINDOW_CHANNELS = 32
_WINDOW = 5
_DENSE_WIDTH = 128
_KEY_STEPS = 2**30  # A key between -1 and 1 is compared as a whole number of such steps.
#: Pooling halves the nodes, and what is left must fill a window.
LEAST_NODES = 2 * _WINDOW


def highest_nodes(keys: Tensor, sizes: Tensor, count: int) -> Tensor:
    """[P, count] places of each graph's nodes with the highest keys, highest first.

    The [M] `keys` lie between -1 and 1, and belong to P consecutive graphs of these `sizes`. Equal
    keys keep their order. A graph with too few nodes is filled up with the place M.
    """
    graphs = torch.repeat_interleave(sizes, output_size=len(keys))
    steps = (keys.detach().float() * _KEY_STEPS).long()
    order = (graphs * (4 * _KEY_STEPS) - steps).argsort(stable=True)
    ranks = torch.arange(count, device=keys.device)
    slots = (offsets(sizes)[:-1, None] + ranks).clamp_(max=len(keys) - 1)
    return torch.where(ranks < sizes[:, None], order.take(slots), len(keys))


class SortPooling(nn.Module):
    """Sorts each graph's nodes by their last column, and reads the first `count` as a sequence.

    The sequence passes a linear layer on each node, max-pooling of neighbouring places, a
    convolution over five places, and an MLP. Missing nodes count as rows of zeros.
    """

    def __init__(self, width: int, count: int, dropout: float) -> None:
        super().__init__()
        self.count = count
        self.node_layer = Linear(width, _NODE_CHANNELS)
        self.window_layer = Linear(_NODE_CHANNELS * _WINDOW, _WINDOW_CHANNELS)
        windows = count // 2 - _WINDOW + 1
        self.mlp = mlp([windows * _WINDOW_CHANNELS, _DENSE_WIDTH, 1], dropout)

    def forward(self, states: Tensor, sizes: Tensor) -> Tensor:
        """[M, width] states of P consecutive graphs of these `sizes` -> [P] logits."""
        places = highest_nodes(states[:, -1], sizes, self.count)
        with_missing_node = pad(self.node_layer.product(states), (0, 0, 0, 1))
        sequence = with_missing_node.index_select(0, places.flatten())
        # Pooling is fastest on images whose channels come last in memory.
        images = sequence.view(len(sizes), 1, self.count, _NODE_CHANNELS)
        maxima = max_pool2d(images.permute(0, 3, 1, 2), (1, 2)).permute(0, 2, 3, 1)
        pooled = self.node_layer.add_bias_(maxima).relu()
        windows = pooled.flatten(1).unfold(1, _WINDOW * _NODE_CHANNELS, _NODE_CHANNELS)
        convolved = self.window_layer(windows.flatten(0, 1)).relu()
        return self.mlp(convolved.reshape(len(sizes), -1)).squeeze(1)
