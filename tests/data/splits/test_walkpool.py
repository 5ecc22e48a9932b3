"""WalkPool's splits, on small files in their layout."""

import numpy as np
import pytest
import scipy.io
from graphs import all_pairs, pair_set, random_graph

from lp_bench import LPBenchError
from lp_bench.data.dataset import Dataset
from lp_bench.data.splits import WalkPoolSplit

GRAPH = random_graph(30, 120)


def write(path, graph, seed):
    rng = np.random.default_rng(seed)
    edges = graph.edges[:, rng.permutation(graph.num_edges)].flip(0)
    pairs = all_pairs(graph)
    others = pairs[:, ~graph.has_edges(pairs)][:, rng.permutation(graph.num_edges)]
    parts = {"test_pos": edges[:, :10], "train_pos": edges[:, 10:]}
    parts |= {"test_neg": others[:, :10], "train_neg": others[:, 10:]}
    rows = {name: part.T.numpy().astype(np.uint16) + 1 for name, part in parts.items()}
    scipy.io.savemat(path, rows)
    return {name: pair_set(part) for name, part in parts.items()}


@pytest.mark.parametrize("valid_edges_at_test", [True, False])
def test_the_seed_chooses_the_split_and_the_edges_choose_the_graph(tmp_path, valid_edges_at_test):
    for seed in (0, 1):
        write(tmp_path / f"Larger_split_{seed + 1}.mat", random_graph(50, 120), seed)
        write(tmp_path / f"Other_split_{seed + 1}.mat", random_graph(30, 120, seed=1), seed)
        parts = write(tmp_path / f"Ours_split_{seed + 1}.mat", GRAPH, seed)
        split = WalkPoolSplit(Dataset(GRAPH), seed, str(tmp_path), 0.1, valid_edges_at_test)
        valid, test = split.stages.scored
        assert pair_set(test.positives) == parts["test_pos"]
        assert pair_set(test.negatives) == parts["test_neg"]
        assert valid.positives.shape == valid.negatives.shape == (2, len(parts["train_pos"]) // 10)
        assert pair_set(valid.negatives) < parts["train_neg"]
        trained = parts["train_pos"] - pair_set(valid.positives)
        assert pair_set(valid.graph.edges) == trained
        seen = parts["train_pos"] if valid_edges_at_test else trained
        assert pair_set(test.graph.edges) == seen


def test_each_mistake_gets_its_remedy(tmp_path):
    def refused(message, graph=GRAPH, **settings):
        with pytest.raises(LPBenchError, match=message):
            WalkPoolSplit(Dataset(graph), **{"files": str(tmp_path)} | settings)

    refused("reads your copy", files=None)
    refused("holds no splits")
    path = tmp_path / "Ours_split_1.mat"
    write(path, GRAPH, seed=0)
    refused("seeds 0 to 9", seed=10)
    refused("one of WalkPool's graphs", random_graph(seed=5))
    path.write_bytes(path.read_bytes()[:200])
    refused("Cannot read")
    scipy.io.savemat(path, {"net": np.eye(2)})
    refused("Cannot read")
