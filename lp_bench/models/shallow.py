"""Models that keep a free vector per node, and ignore features."""

from typing import Any

import torch
from torch import Tensor, nn

from lp_bench.checks import count
from lp_bench.graph import Graph, Pairs, Shape
from lp_bench.graph.walks import random_walks
from lp_bench.models.embedding import EmbeddingModel
from lp_bench.nn.losses import label_loss

_SKIP_GRAM_PAIRS = 2**21
_SKIP_GRAM_LR = 0.05


class MatrixFactorization(EmbeddingModel):
    """z_v is a parameter."""

    reads_features = False

    def __init__(self, shape: Shape, **settings: Any) -> None:
        super().__init__(shape, **settings)
        self.refuse_idle_dropout()
        self.vectors = nn.Parameter(
            0.1 * torch.randn(shape.num_nodes, self.hidden) / self.hidden**0.5
        )
        self.repeatable = not self.has_dropout

    def encode(self, graph: Graph) -> Tensor:
        return self.vectors

    def why_not_new_nodes(self) -> str:
        return "it learns a vector for each training node"


class Node2Vec(MatrixFactorization):
    """Skip-gram on uniform walks (Grover and Leskovec, p = q = 1). Then the decoder alone trains."""

    def __init__(
        self, shape: Shape, walks: int = 40, length: int = 12, window: int = 5, **settings: Any
    ) -> None:
        super().__init__(shape, **settings)
        self.walks, self.length = (
            count("model.walks", walks),
            count("model.length", length, most=1000),
        )
        self.window = count("model.window", window, most=length)
        self.vectors.requires_grad_(False)

    def prepare(self, graph: Graph) -> None:
        steps = torch.combinations(torch.arange(self.length + 1, device=graph.device))
        first, second = steps[steps[:, 1] - steps[:, 0] <= self.window].T
        linked = graph.degrees.nonzero().squeeze(1)
        optimizer = torch.optim.Adam([self.vectors.requires_grad_()], lr=_SKIP_GRAM_LR, fused=True)
        for _ in range(self.walks):
            for starts in linked[torch.randperm(len(linked))].split(_SKIP_GRAM_PAIRS // len(first)):
                walks = torch.cat(
                    [starts[:, None], random_walks(graph, starts, self.length)], dim=1
                )
                centres, near = walks[:, first].flatten(), walks[:, second].flatten()
                others = torch.cat([near, torch.randint_like(near, graph.num_nodes)])
                pairs = Pairs(torch.stack([centres.repeat(2), others]), graph.num_nodes)
                label_loss(pairs.dot(self.vectors), len(near)).backward()
                optimizer.step()
                optimizer.zero_grad()
        self.vectors.requires_grad_(False)
