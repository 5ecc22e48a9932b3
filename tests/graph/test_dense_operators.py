"""Message passing on graphs that are about half full."""

import pytest
import torch
from graphs import dense
from torch.testing import assert_close

from lp_bench.graph import Graph
from lp_bench.graph.propagation import DenseOperator, operator, propagate


@pytest.mark.parametrize(("edges", "is_dense"), [(99, False), (100, True)])
def test_both_sides_of_the_switch_give_the_mean_of_the_neighbours(edges, is_dense):
    generator = torch.Generator().manual_seed(0)
    pairs = torch.combinations(torch.arange(20)).T
    graph = Graph.of(20, pairs[:, torch.randperm(190, generator=generator)[:edges]])
    matrix = operator(graph, "mean", loops=False)
    assert isinstance(matrix, DenseOperator) == is_dense

    x = torch.randn(20, 3, dtype=torch.float64, generator=generator, requires_grad=True)
    mean = dense(graph) / dense(graph).sum(1, keepdim=True)
    results = [propagate(matrix, x, steps=2), mean @ mean @ x]
    assert_close(*results, rtol=1e-5, atol=1e-6)
    gradients = [torch.autograd.grad(result.square().sum(), x) for result in results]
    assert_close(*gradients, rtol=1e-5, atol=1e-6)
    with torch.autocast("cpu"):
        assert (matrix @ x.bfloat16()).dtype == torch.float32
