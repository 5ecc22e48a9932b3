import torch
from graphs import communities, pair_set, random_graph
from hypothesis import given
from hypothesis import strategies as st

from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import (
    RandomSplit,
)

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


def test_without_a_trainer_the_loader_gives_all_training_edges():
    split = RandomSplit(Dataset(communities()))
    [batch] = split.train_dataloader()
    assert torch.equal(batch.positives, split.stages.train.edges)


def test_folds_partition_the_edges_outside_the_test_set():
    split = RandomSplit(Dataset(communities()))
    held_out = [pair_set(fold.stages.valid.positives) for fold in split.folds(3)]
    rest = pair_set(split.stages.test.graph.edges)
    assert set.union(*held_out) == rest
    assert sum(map(len, held_out)) == len(rest)
    for fold, own in zip(split.folds(3), held_out, strict=True):
        assert pair_set(fold.stages.train.edges) == rest - own
