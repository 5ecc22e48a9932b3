"""A user's own model or sampler that returns the wrong thing is named, and nothing crashes."""

import pytest
import torch
from graphs import communities, model_for

import lp_bench
from lp_bench import LPBenchError
from lp_bench.graph import Pairs
from lp_bench.sampling import Batch, NegativeSampler, Training

GRAPH = communities()


@pytest.mark.parametrize("decoder", ["dot", "mlp"])
@pytest.mark.parametrize("spoil", [lambda z: z.T, lambda z: z[:100], lambda z: (z, z)])
def test_node_vectors_of_the_wrong_shape(decoder, spoil):
    model = model_for("sgcn", GRAPH, decoder=decoder)
    z = model.encode(GRAPH)
    model.encode = lambda _: spoil(z)
    with pytest.raises(LPBenchError, match=r"SimplifiedGNN.encode must return .* \[120, 128\]"):
        model.loss(Batch(Training(GRAPH)))


def test_inner_products_of_too_few_rows():
    with pytest.raises(LPBenchError, match="a row for each"):
        Pairs(GRAPH.edges, GRAPH.num_nodes).dot(torch.ones(8, GRAPH.num_nodes))


def test_scores_of_the_wrong_shape():
    model = model_for("sgcn", GRAPH)
    model.decode = lambda _, pairs: torch.zeros(len(pairs), 1)
    with pytest.raises(LPBenchError, match="decode must return"):
        model.score(GRAPH, GRAPH.edges)


@pytest.mark.parametrize("spoil", [lambda p: p.T, lambda p: p[:, :10], lambda p: p + 120])
def test_negatives_of_the_wrong_shape_or_range(spoil):
    class Mine(NegativeSampler):
        def sample(self, graph, positives, per_positive=1):
            return spoil(positives)

    with pytest.raises(LPBenchError, match=r"Mine.sample must return"):
        Training(GRAPH, negatives=Mine()).draw_negatives(GRAPH, GRAPH.edges)


def test_a_views_setting_comes_from_python_and_is_checked():
    with pytest.raises(LPBenchError, match="clustering's wedges=many is not possible"):
        lp_bench.train(
            "fusion", "cora", model__extra_views=[{"name": "clustering", "wedges": "many"}]
        )
