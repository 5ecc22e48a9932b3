import pytest
import torch
from graphs import all_pairs, as_networkx, communities, model_for, pair_set, random_graph
from torch.testing import assert_close

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import HeartSplit
from lp_bench.sampling import Training


@pytest.mark.parametrize("name", ["ncn", "ncnc", "sncnc"])
@torch.no_grad()
def test_scores_equal_a_set_based_brute_force(name):
    graph = random_graph(14, 30, features=5)
    model = model_for(name, graph, hidden=8)
    near, head, h = as_networkx(graph), model.decoder, model.embeddings(graph)
    pooled = h + head.node(h)

    def logit(u, v, complete):
        c = sum((pooled[w] for w in set(near[u]) & set(near[v])), torch.zeros(8))
        for own, other in ((u, v), (v, u)) if complete else ():
            for w in set(near[own]) - set(near[other]):
                p = torch.sigmoid(5 * (logit(other, w, False) - 0.2))
                c = c + 0.5 * 0.5 * p / (0.5 * p + 1 - p) * pooled[w]
        return head.output(
            head.beta * head.common(c[None]) + head.ends((h[u] * h[v])[None])
        ).squeeze()

    head.completion = head.completion and head.completion._replace(offset=0.2)
    wanted = torch.stack([logit(u, v, name != "ncn") for u, v in all_pairs(graph).T.tolist()])
    assert_close(model.score(graph, all_pairs(graph)), wanted, atol=1e-4, rtol=1e-4)


def test_a_batchs_targets_are_absent_in_both_directions():
    graph, seen = communities(), []
    model = model_for("sncnc", graph, hidden=8).train()
    model.encoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[1]))
    model.decoder.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].graph))
    for batch in model.sampler(Training(graph)):
        model.loss(batch)
        for used in (seen.pop(), seen.pop()):
            matrix = used.adjacency.to_dense()
            assert (
                not matrix[tuple(batch.positives)].any()
                and not matrix[tuple(batch.positives.flip(0))].any()
            )
            assert used.num_edges == graph.num_edges - batch.positives.shape[1]


def test_capped_evaluation_is_repeatable_and_scores_each_pair_once():
    stage, decoded = HeartSplit(Dataset(communities()), negatives=100).stages.test, []
    model = model_for("sncnc", stage.graph, hidden=8)
    model.decoder.completion = model.decoder.completion._replace(max_neighbours=2)
    model.decoder.register_forward_pre_hook(lambda _, inputs: decoded.append(len(inputs[1])))
    first = model.score_stage(stage)
    assert sum(decoded) == len(pair_set(stage.pairs)) < len(first)
    assert torch.equal(first, model.score_stage(stage))
