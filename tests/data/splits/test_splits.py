from dataclasses import replace

import numpy as np
import pytest
import torch
from graphs import communities, dense, pair_set, random_graph
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset, Events
from lp_bench.data.splits import (
    ColdStartSplit,
    HeartSplit,
    ProductionSplit,
    RandomSplit,
    TemporalSplit,
)
from lp_bench.data.splits.batches import EdgeBatches
from lp_bench.data.splits.stages import check_leaks
from lp_bench.graph import Graph, Stage
from lp_bench.runs.training.evaluation import evaluate

seeds, sides = st.integers(0, 999), st.sampled_from([None, 40])


@given(seeds, st.booleans(), sides)
def test_random_split_partitions_edges_and_negatives(seed, used, left):
    graph = random_graph(100, 300, seed, features=3, left=left)
    valid, test, _ = RandomSplit(Dataset(graph), seed, valid_edges_at_test=used).stages
    parts = [
        pair_set(x)
        for x in (
            valid.graph.edges,
            valid.positives,
            test.positives,
            valid.negatives,
            test.negatives,
        )
    ]
    tenth, fifth = graph.num_edges // 10, graph.num_edges // 5
    assert list(map(len, parts[1:])) == [tenth, fifth, tenth, fifth]
    assert len(set.union(*parts)) == sum(map(len, parts))
    assert set.union(*parts[:3]) == pair_set(graph.edges)
    assert pair_set(test.graph.edges) == parts[0] | (parts[1] if used else set())
    assert left is None or all(u < left <= v for u, v in parts[3] | parts[4])


def test_the_hash_follows_the_seed():
    hashes = [RandomSplit(Dataset(communities()), seed).hash for seed in (0, 0, 1)]
    assert hashes[0] == hashes[1] != hashes[2]


def test_training_negatives_do_not_avoid_held_out_edges():
    valid, test, _ = RandomSplit(Dataset(random_graph())).stages
    assert pair_set(test.positives) <= pair_set(valid.graph.non_edges.sample(20_000))


@pytest.mark.parametrize(
    "fault", ["training graph", "test message graph", "are test negatives", "are edges"]
)
def test_the_leak_check_sees_reversed_pairs(fault):
    stages = RandomSplit(Dataset(communities())).stages
    valid, test, _ = stages
    wrong = {
        "training graph": Stage(test.graph, valid.graph.edges[:, :1].flip(0), test.negatives),
        "test message graph": Stage(communities(), test.positives.flip(0), test.negatives),
        "are test negatives": Stage(test.graph, test.positives, valid.negatives.flip(0)),
        "are edges": Stage(test.graph, test.positives, test.positives.flip(0)),
    }
    with pytest.raises(LPBenchError, match=fault):
        check_leaks(stages._replace(test=wrong[fault]))


def test_batches_cover_each_edge_once():
    graph = communities()
    batches = [batch.positives for batch in EdgeBatches(graph, 50)]
    assert max(batch.shape[1] for batch in batches) <= 50
    assert sorted(torch.cat(batches, dim=1).T.tolist()) == graph.edges.T.tolist()


def test_folds_partition_the_edges_outside_the_test_set():
    split = RandomSplit(Dataset(communities()))
    held_out = [pair_set(fold.stages.valid.positives) for fold in split.folds(3)]
    rest = pair_set(split.stages.test.graph.edges)
    assert set.union(*held_out) == rest
    assert sum(map(len, held_out)) == len(rest)
    for fold, own in zip(split.folds(3), held_out, strict=True):
        assert pair_set(fold.stages.train.edges) == rest - own


@pytest.mark.parametrize("protocol", [ProductionSplit, ColdStartSplit])
@given(seeds, sides)
def test_no_new_node_or_edge_reaches_training(protocol, seed, left):
    graph = replace(random_graph(100, 400, seed, left=left), features=torch.arange(100.0)[:, None])
    valid, test, _ = (split := protocol(Dataset(graph), seed, new=0.3)).stages
    old = valid.graph.features.flatten().long()  # Each feature is its node's number.
    new = set(range(100)) - set(old.tolist())
    assert len(new) == 30
    assert new == set(split.new.nonzero().flatten().tolist())
    learned, edges = (
        pair_set(old[valid.graph.edges]) | pair_set(old[valid.positives]),
        pair_set(graph.edges),
    )
    assert learned <= edges - pair_set(test.positives)
    assert not pair_set(test.negatives) & edges
    visible = pair_set(test.graph.edges)
    assert visible == (learned if protocol is ColdStartSplit else edges - pair_set(test.positives))
    assert left is None or all(u < left <= v for u, v in pair_set(test.negatives))


def test_counting_new_nodes_tells_nothing_under_matched_negatives():
    def auc(negatives):
        split = ColdStartSplit(Dataset(communities(300)), new=0.3, negatives=negatives)
        test = split.stages.test
        return evaluate(test, split.new[test.pairs].sum(0).float(), ["auc"])

    assert auc("matched") == dict.fromkeys(
        ["auc", "old_old/auc", "old_new/auc", "new_new/auc"], 0.5
    )
    assert auc("shared")["auc"] > 0.65


def test_temporal_split_keeps_later_weights_and_equal_times_out():
    rng = np.random.default_rng(0)
    edges, times = torch.from_numpy(rng.integers(40, size=(2, 500))), torch.arange(500) // 7
    weights = torch.from_numpy(rng.random(500))
    graph = Graph.of(40, edges, weights)
    valid, test, _ = TemporalSplit(Dataset(graph, events=Events(edges, weights, times))).stages
    assert torch.equal(dense(valid.graph), dense(Graph.of(40, edges[:, :350], weights[:350])))
    assert torch.equal(dense(test.graph), dense(Graph.of(40, edges[:, :399], weights[:399])))
    assert pair_set(test.positives) == pair_set(graph.edges) - pair_set(edges[:, :399])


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
