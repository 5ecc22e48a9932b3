import numpy as np
import pytest
import torch
from graphs import communities, dense, pair_set, random_graph
from sklearn.metrics.pairwise import cosine_similarity

from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset, Events, Official
from lp_bench.data.splits import (
    HeartSplit,
    RandomSplit,
)
from lp_bench.graph import Graph


@pytest.mark.parametrize("zeros", ["shared", "unranked"])
@pytest.mark.parametrize("seed", range(3))
def test_heart_equals_brute_force(zeros, seed):
    graph = random_graph(60, 130, seed, features=8, density=0.35)
    valid, test, _ = HeartSplit(Dataset(graph), seed, negatives=24, zeros=zeros).stages
    adjacency = dense(valid.graph).numpy()
    walk = adjacency / np.maximum(adjacency.sum(1, keepdims=True), 1)
    rooted = sum(0.15 * np.linalg.matrix_power(0.85 * walk, steps) for steps in range(44))
    similarities = [adjacency @ walk, rooted, cosine_similarity(graph.features.to_dense().double())]
    for stage, known in (
        (valid, valid.graph),
        (test, graph.keep_edges(~graph.with_edges(test.positives).has_edges(graph.edges))),
    ):
        for (u, v), (first, second) in zip(
            stage.positives.T.tolist(), stage.negatives.transpose(0, 1), strict=True
        ):
            assert (first[:12] == u).all() and (second[12:] == v).all()
            for end, chosen in ((u, second[:12].tolist()), (v, first[12:].tolist())):
                allowed = [w for w in range(60) if w not in (u, v) and not dense(known)[end, w]]
                best = dict.fromkeys(allowed, 9999)
                for matrix in similarities:
                    row = matrix[end, allowed].round(9)
                    for w, x in zip(allowed, row, strict=True):
                        if x > 0:
                            best[w] = min(best[w], (row >= x).sum() - (row == row.max()).sum() + 1)
                        elif zeros == "shared":
                            best[w] = min(
                                best[w], ((row > 0) & (row < row.max())).sum() + 1 + row.any()
                            )
                assert len(set(chosen)) == 12
                assert sorted(best[w] for w in chosen) == sorted(best.values())[:12]


def test_heart_negatives_are_cached_and_cross_a_bipartite_graph(monkeypatch):
    dataset = Dataset(random_graph(60, 150, left=25))
    first = HeartSplit(dataset, negatives=10)
    assert all(u < 25 <= v for u, v in pair_set(first.stages.test.negatives))
    monkeypatch.setattr("lp_bench.data.splits.heart.hardest", None)
    assert HeartSplit(dataset, negatives=10).hash == first.hash


def test_heart_reads_its_own_folder_layout(tmp_path):
    graph = communities()
    made = HeartSplit(Dataset(graph), negatives=8)
    valid, test, _ = made.stages
    with_loop = torch.cat([valid.graph.edges, torch.tensor([[3], [3]])], dim=1)
    for name, pairs in {
        "train": with_loop,
        "valid": valid.positives,
        "test": test.positives,
    }.items():
        np.savetxt(f"{name}_pos.txt", pairs.T, "%d", "\t")
    for name, stage in {"valid": valid, "test": test}.items():
        np.save(f"heart_{name}_samples.npy", stage.negatives.permute(1, 2, 0))
    torch.save({"entity_embedding": graph.features.to_dense()}, "gnn_feature")
    read = HeartSplit(Dataset(random_graph(120)), files=str(tmp_path)).stages
    assert read.train.fingerprint == valid.graph.fingerprint
    assert torch.equal(read.test.pairs, test.pairs)
    with pytest.raises(LPBenchError, match="not a split of this dataset"):
        HeartSplit(Dataset(random_graph(50)), files=str(tmp_path))


def published(recurring, timed):
    """A dataset with an official split, as ogbl-citation2 is, or with times as ogbl-collab is."""
    graph = communities()
    valid, test, _ = RandomSplit(Dataset(graph), valid=0.3).stages
    pairs = {"valid": valid.positives, "test": test.positives}
    events = Events(graph.edges, None, torch.zeros(graph.num_edges)) if timed else None
    official = Official(valid.graph, pairs, "mrr")
    return Dataset(graph, official=official, events=events, recurring=recurring)


@pytest.mark.parametrize("timed", [False, True])
def test_earlier_links_are_negatives_only_where_links_recur_over_time(timed):
    valid, test, _ = HeartSplit(published(recurring=True, timed=timed), negatives=20).stages
    earlier = pair_set(valid.graph.edges) | pair_set(valid.positives)
    assert bool(pair_set(valid.negatives) & pair_set(valid.graph.edges)) == timed
    assert bool(pair_set(test.negatives) & earlier) == timed
    assert (test.graph.num_edges == len(earlier)) == timed


def test_test_negatives_are_ranked_on_the_graph_with_the_validation_edges():
    # Only a validation edge ties node 0 to the triangle 2, 3, 4, and the ring is far from both.
    ring = [[node, 5 + (node - 4) % 55] for node in range(5, 60)]
    train = Graph.of(60, torch.tensor([[2, 3], [3, 4], [2, 4], *ring]).T)
    pairs = {"valid": torch.tensor([[0], [2]]), "test": torch.tensor([[0], [1]])}
    whole = train.with_edges(torch.cat([train.edges, *pairs.values()], dim=1))
    dataset = Dataset(whole, official=Official(train, pairs, "mrr"))
    split = HeartSplit(dataset, negatives=4, zeros="unranked", valid_edges_at_test=True)
    assert pair_set(split.stages.test.negatives[:, :, :2]) == {(0, 3), (0, 4)}


def test_shares_that_an_official_split_would_ignore_are_refused():
    with pytest.raises(LPBenchError, match=r"leave out split\.valid"):
        HeartSplit(published(recurring=False, timed=False), test=0.3)


def test_more_negatives_than_memory_holds_are_refused_before_any_is_made():
    with pytest.raises(LPBenchError, match=r"lower split\.negatives"):
        HeartSplit(Dataset(random_graph(20_000, 100_000)), test=0.8, negatives=4000).stages  # noqa: B018
