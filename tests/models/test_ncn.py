import pytest
import torch
from graphs import all_pairs, as_networkx, communities, model_for, pair_set, random_graph
from torch.testing import assert_close

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import HeartSplit, RandomSplit
from lp_bench.graph import Pairs
from lp_bench.sampling import Training


def brute_force(model, graph, pairs, offset=0.2):
    """The paper's equations on sets, with gradients through all but the completion's weights."""
    near, head, h = as_networkx(graph), model.decoder, model.embeddings(graph)
    pooled = h + head.node(h)

    def logit(u, v, complete):
        c = sum((pooled[w] for w in set(near[u]) & set(near[v])), torch.zeros(h.shape[1]))
        for own, other in ((u, v), (v, u)) if complete else ():
            for w in set(near[own]) - set(near[other]):
                p = torch.sigmoid(5 * (logit(other, w, False).detach() - offset))
                c = c + 0.5 * 0.5 * p / (0.5 * p + 1 - p) * pooled[w]
        return head.output(
            head.beta * head.common(c[None]) + head.ends((h[u] * h[v])[None])
        ).squeeze()

    head.completion = head.completion and head.completion._replace(offset=offset)
    return torch.stack([logit(u, v, bool(head.completion)) for u, v in pairs.T.tolist()])


@pytest.mark.parametrize("name", ["ncn", "ncnc", "sncnc"])
@torch.no_grad()
def test_scores_equal_a_set_based_brute_force(name):
    graph = random_graph(14, 30, features=5)
    model = model_for(name, graph, hidden=8)
    wanted = brute_force(model, graph, all_pairs(graph))
    assert_close(model.score(graph, all_pairs(graph)), wanted, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["ncn", "sncnc"])
def test_a_steps_logits_and_gradients_equal_the_brute_force(name):
    graph = random_graph(14, 24, features=5)
    model = model_for(name, graph, hidden=8, dropout={}).train()
    pairs = all_pairs(graph)[:, ::3]
    wanted = brute_force(model, graph, pairs, offset=-0.5)
    found = model.decode(model.encode(graph), Pairs(pairs, 14))
    assert_close(found, wanted, atol=1e-4, rtol=1e-4)
    grads = [torch.autograd.grad(y.sum(), list(model.parameters())) for y in (found, wanted)]
    assert_close(*grads, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("training", [False, True])
def test_logits_do_not_depend_on_the_other_pairs_of_a_chunk(training):
    graph = communities()
    model = model_for("ncn", graph, hidden=8, dropout={}).train(training)
    nodes, pairs = model.encode(graph), all_pairs(graph)
    together = model.decode(nodes, Pairs(pairs, graph.num_nodes))
    apart = [model.decode(nodes, Pairs(part, graph.num_nodes)) for part in pairs.split(900, dim=1)]
    assert len(together) > 3 * 2048
    assert_close(together, torch.cat(apart), atol=1e-5, rtol=1e-4)


def test_a_step_transforms_only_the_nodes_that_it_sums():
    graph, rows = random_graph(200, 300, features=5), []
    model = model_for("ncn", graph, hidden=8).train()
    model.decoder.node.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    batch = next(iter(model.sampler(Training(graph))))
    model.loss(batch).backward()
    near = as_networkx(batch.graph)
    summed = [set(near[u]) & set(near[v]) for u, v in batch.pairs.index.T.tolist()]
    assert rows == [len(set().union(*summed))]


def test_many_validation_pairs_are_scored_less_often():
    data = Dataset(communities())
    hard, usual = HeartSplit(data, negatives=100).stages.valid, RandomSplit(data).stages.valid
    epochs_of_pairs = hard.pairs.shape[1] / (2 * hard.graph.num_edges)
    model = model_for("ncn", data.graph)
    assert model.validation_interval(usual) == 1
    assert 2 < epochs_of_pairs <= model.validation_interval(hard) < epochs_of_pairs + 1
    assert model_for("ncn", data.graph, validate_every=1).validation_interval(hard) == 1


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
